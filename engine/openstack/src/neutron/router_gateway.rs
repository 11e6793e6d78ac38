//! `OS::Neutron::RouterGateway`, the old way to give a router its `external_gateway_info`.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Claim, Context, Descriptor, Fields, Goal, Instance, Provider, Result, Run, Sibling, Siblings,
    Step,
};
use settle_template::{Map, Value};

use super::{router_interface, routing};
use crate::claims::{self, id_if_known};
use crate::client::{Call, Cloud, Collection, NEUTRON};
use crate::shape::compare::fields;
use crate::shape::dependencies::{pointing_at, subnets_of};
use crate::shape::link::{Link, link};
use crate::shape::takeover;

pub(super) const NAME: &str = "OS::Neutron::RouterGateway";

/// The type, and its property that names its router.
pub(super) const PART: (&str, &str) = (NAME, "router_id");

pub(super) fn resource_type() -> Arc<dyn Provider> {
    let about = "A router's way out. The router's own external_gateway_info does the same.";
    let descriptor = Descriptor::new(NAME, about)
        .properties([
            Collection::ROUTERS.property("router_id").about("The router.").required(),
            Collection::NETWORKS
                .property("network")
                .about("An external network.")
                .alias("network_id")
                .required(),
        ])
        .part()
        .depends_on(dependencies);
    link(NEUTRON, descriptor, RouterGateway)
}

fn dependencies(me: Sibling<'_>, siblings: &Siblings<'_>) -> Vec<String> {
    let router = me.targets(&["router_id"]);
    let interfaces = pointing_at(&router, router_interface::NAME, &["router"], siblings);
    [interfaces, subnets_of(me, &["network"], siblings)].concat()
}

struct RouterGateway;

#[async_trait]
impl Link for RouterGateway {
    const NOUN: &'static str = "router gateway";

    async fn id(&self, cloud: &Cloud, instance: &Instance) -> Result<String> {
        let name = |key| instance.property(key).str();
        let router = Collection::ROUTERS.resolve(cloud, name("router_id")).await?;
        let network = Collection::NETWORKS.resolve(cloud, name("network")).await?;
        Ok(format!("{router}:{network}"))
    }

    /// It takes the place of any gateway that the router has.
    async fn reserve(&self, _: &Cloud, _: &mut Instance, _: bool) -> Result<()> {
        Ok(())
    }

    async fn actual(&self, _: &Cloud, instance: &Instance) -> Result<Map> {
        let (router, network) = ends(instance);
        Ok(fields([("router_id", &router.into()), ("network", &network.into())]))
    }

    async fn is_left(&self, cx: &dyn Context, me: &Instance) -> Result<bool> {
        let has_gateway = |router: &Map| router.field("external_gateway_info").is_set();
        takeover::is_taken_over(cx, me, ends(me).0, has_gateway, &[PART]).await
    }

    async fn exists(&self, cloud: &Cloud, instance: &Instance) -> Result<bool> {
        let (router, network) = ends(instance);
        let router = Collection::ROUTERS.show(cloud, router).await?.unwrap_or_default();
        Ok(router["external_gateway_info"]["network_id"] == network)
    }

    async fn connect(&self, cloud: &Cloud, run: &mut Run) -> Result<Step> {
        let (router, network) = ends(&run.instance);
        set(cloud, router, json!({"network_id": network})).send().await.map(|()| Step::Done)
    }

    async fn disconnect(&self, cloud: &Cloud, run: &mut Run, _: &Map) -> Result<Step> {
        if self.exists(cloud, &run.instance).await? {
            set(cloud, ends(&run.instance).0, json!({})).send_if_present().await?;
        }
        Ok(Step::Done)
    }

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        vec![claims::gateway(instance.property("router_id").str()).identifying().yielding()]
    }

    async fn blockers(
        &self,
        _: &dyn Context,
        cloud: &Cloud,
        run: &Run,
        goal: Goal,
    ) -> Result<Vec<Claim>> {
        let given = |key| run.property(key).str();
        let network = match goal {
            Goal::Converge => id_if_known(cloud, Collection::NETWORKS, given("network")).await?,
            Goal::Release if !run.claims.is_empty() => None,
            _ => return Ok(Vec::new()),
        };
        let Some(id) = id_if_known(cloud, Collection::ROUTERS, given("router_id")).await? else {
            return Ok(Vec::new());
        };
        let router = Collection::ROUTERS.show(cloud, &id).await?.unwrap_or_default();
        routing::gateway_users(cloud, &router, network.as_deref()).await
    }
}

/// The ids of the router and the network.
fn ends(instance: &Instance) -> (&str, &str) {
    instance.physical_id.as_deref().and_then(|id| id.split_once(':')).unwrap_or_default()
}

fn set<'a>(cloud: &'a Cloud, router: &str, gateway: Value) -> Call<'a> {
    let body = json!({"router": {"external_gateway_info": gateway}});
    cloud.put(NEUTRON, &Collection::ROUTERS.at(&[router])).body(body)
}
