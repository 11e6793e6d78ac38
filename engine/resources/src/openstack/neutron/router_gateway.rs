//! `OS::Neutron::RouterGateway`, the old way to give a router its `external_gateway_info`.

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Map, Value};

use super::relation::{Relation, share};
use super::router_interface;
use crate::openstack::Cloud;
use crate::openstack::client::Call;
use crate::openstack::client::Service::Network;
use crate::openstack::compare::fields;
use crate::openstack::dependencies::{pointing_at, subnets_of};
use crate::openstack::given::is_set;
use crate::openstack::lookup::Collection;
use crate::openstack::steps::{text, value};
use crate::openstack::takeover;
use crate::{Context, Failure, Instance, Run, Schema, Sibling, Siblings};

pub(super) const NAME: &str = "OS::Neutron::RouterGateway";

/// The type, and its property that names its router.
pub(super) const PART: (&str, &str) = (NAME, "router_id");

pub(super) struct RouterGateway;

#[async_trait]
impl Relation for RouterGateway {
    const WHAT: &'static str = "router gateway";

    fn schema(&self) -> Schema {
        let about = "A router's way out. The router's own external_gateway_info does the same.";
        Schema::new(NAME, about).properties([
            Collection::ROUTERS.property("router_id").about("The router.").required(),
            Collection::NETWORKS
                .property("network")
                .about("An external network.")
                .alias("network_id")
                .required(),
        ])
    }

    fn hidden_dependencies(&self, me: Sibling<'_>, siblings: &Siblings<'_>) -> Vec<String> {
        let router = me.targets(&["router_id"]);
        let interfaces = pointing_at(&router, router_interface::NAME, &["router"], siblings);
        [interfaces, subnets_of(me, &["network"], siblings)].concat()
    }

    async fn identify(&self, cloud: &Cloud, instance: &Instance) -> Result<String, Failure> {
        let name = |key| text(&instance.properties, key).unwrap_or_default();
        let router = Collection::ROUTERS.resolve(cloud, name("router_id")).await?;
        let network = Collection::NETWORKS.resolve(cloud, name("network")).await?;
        Ok(format!("{router}:{network}"))
    }

    /// It takes the place of any gateway that the router has.
    async fn claim(&self, _: &Cloud, _: &mut Instance, _: bool) -> Result<(), Failure> {
        Ok(())
    }

    fn actual(&self, instance: &Instance) -> Map {
        let (router, network) = ends(instance);
        fields([("router_id", &router.into()), ("network", &network.into())])
    }

    async fn is_taken_over(&self, cx: &dyn Context, me: &Instance) -> Result<bool, Failure> {
        let has_gateway = |router: &Map| is_set(value(router, "external_gateway_info"));
        takeover::is_taken_over(cx, me, ends(me).0, has_gateway, &[PART]).await
    }

    async fn holds(&self, cloud: &Cloud, instance: &Instance) -> Result<bool, Failure> {
        let (router, network) = ends(instance);
        let router = Collection::ROUTERS.show(cloud, router).await?.unwrap_or_default();
        Ok(router["external_gateway_info"]["network_id"] == network)
    }

    async fn make(&self, cloud: &Cloud, run: &mut Run) -> Result<(), Failure> {
        let (router, network) = ends(&run.instance);
        set(cloud, router, json!({"network_id": network})).send().await
    }

    async fn undo(&self, cloud: &Cloud, run: &Run) -> Result<(), Failure> {
        if self.holds(cloud, &run.instance).await? {
            set(cloud, ends(&run.instance).0, json!({})).send_if_present().await?;
        }
        Ok(())
    }

    fn clashes(&self, held: &Map, wanted: &Map) -> bool {
        share(held, wanted, "router_id")
    }
}

/// The ids of the router and the network.
fn ends(instance: &Instance) -> (&str, &str) {
    instance.physical_id.as_deref().and_then(|id| id.split_once(':')).unwrap_or_default()
}

fn set<'a>(cloud: &'a Cloud, router: &str, gateway: Value) -> Call<'a> {
    let body = json!({"router": {"external_gateway_info": gateway}});
    cloud.put(Network, &Collection::ROUTERS.at(&[router])).body(body)
}
