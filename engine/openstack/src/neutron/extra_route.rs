//! `OS::Neutron::ExtraRoute`, and the calls on a router's routes.
//!
//! Routes are added and removed one by one, never written as a whole list, so that resources which
//! share a router cannot undo each other's work.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use serde::Serialize;
use serde_json::json;
use settle_resources::{
    Claim, Descriptor, Field, Fields, Instance, Property, Provider, Result, Run, Siblings, Step,
    Target,
};
use settle_template::{Map, Value};

use super::{router_gateway, router_interface};
use crate::address::{self, canonical};
use crate::claims;
use crate::client::{Call, Cloud, Collection, NEUTRON};
use crate::shape::compare::fields;
use crate::shape::dependencies::pointing_at;
use crate::shape::link::{Link, link};

pub(super) fn resource_type() -> Arc<dyn Provider> {
    let descriptor = Descriptor::new("OS::Neutron::ExtraRoute", "One static route of a router.")
        .properties([
            Collection::ROUTERS.property("router_id").about("The router.").required(),
            Property::string("destination")
                .about("The network that it leads to.")
                .required()
                .normalized_by(address::normalize),
            Property::string("nexthop")
                .about("The address to send by.")
                .required()
                .normalized_by(address::normalize),
        ])
        .part()
        .depends_on(|me, siblings| ways_of(&me.targets(&["router_id"]), siblings));
    link(NEUTRON, descriptor, ExtraRoute)
}

struct ExtraRoute;

#[async_trait]
impl Link for ExtraRoute {
    const NOUN: &'static str = "route";

    async fn id(&self, cloud: &Cloud, instance: &Instance) -> Result<String> {
        let given = |key| instance.property(key).str();
        let router = Collection::ROUTERS.resolve(cloud, given("router_id")).await?;
        Ok(format!("{router}:{}:{}", given("destination"), given("nexthop")))
    }

    async fn actual(&self, _: &Cloud, instance: &Instance) -> Result<Map> {
        Ok(fields([("router_id", &router_of(instance).into())]))
    }

    async fn exists(&self, cloud: &Cloud, instance: &Instance) -> Result<bool> {
        Ok(Table::of(cloud, instance).read().await?.is_superset(&own(instance)))
    }

    async fn connect(&self, cloud: &Cloud, run: &mut Run) -> Result<Step> {
        Table::of(cloud, &run.instance).add(&own(&run.instance)).await.map(|()| Step::Done)
    }

    async fn disconnect(&self, cloud: &Cloud, run: &mut Run, _: &Map) -> Result<Step> {
        Table::of(cloud, &run.instance).remove(&own(&run.instance)).await.map(|()| Step::Done)
    }

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        claims_on(instance.property("router_id").str(), &own(instance))
    }
}

pub(super) fn claims_on(router: &str, routes: &Routes) -> Vec<Claim> {
    routes
        .iter()
        .map(|it| claims::route(router, &it.destination, &it.nexthop).identifying())
        .collect()
}

fn own(instance: &Instance) -> Routes {
    routes(&json!([instance.properties]))
}

/// The interfaces and gateways of a router. A next hop must be on one of them.
pub(super) fn ways_of(router: &[Target<'_>], siblings: &Siblings<'_>) -> Vec<String> {
    let interfaces = pointing_at(router, router_interface::NAME, &["router"], siblings);
    [interfaces, pointing_at(router, router_gateway::NAME, &["router_id"], siblings)].concat()
}

/// Its serialised form is Neutron's, and a stored format.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Route {
    pub(super) destination: String,
    pub(super) nexthop: String,
}

pub(super) type Routes = BTreeSet<Route>;

pub(super) fn routes(list: &Value) -> Routes {
    let field = |route: &Value, key: &str| canonical(route.field(key).str());
    let route = |it| Route { destination: field(it, "destination"), nexthop: field(it, "nexthop") };
    Field::from(list).list().iter().map(route).collect()
}

/// The id of the router, with which a physical id begins.
pub(super) fn router_of(instance: &Instance) -> &str {
    instance.physical_id.as_deref().and_then(|id| id.split(':').next()).unwrap_or_default()
}

/// The routes of a resource's router.
pub(super) struct Table<'a> {
    cloud: &'a Cloud,
    router: &'a str,
}

impl<'a> Table<'a> {
    pub(super) fn of(cloud: &'a Cloud, instance: &'a Instance) -> Self {
        Self { cloud, router: router_of(instance) }
    }

    /// A router that is gone has none.
    pub(super) async fn read(&self) -> Result<Routes> {
        let router = Collection::ROUTERS.show(self.cloud, self.router).await?;
        Ok(routes(&router.unwrap_or_default()["routes"]))
    }

    pub(super) async fn add(&self, routes: &Routes) -> Result<()> {
        self.call("add_extraroutes", routes).send().await
    }

    pub(super) async fn remove(&self, routes: &Routes) -> Result<()> {
        if routes.is_empty() {
            return Ok(());
        }
        match self.call("remove_extraroutes", routes).send_if_present().await {
            // Neutron cannot read these routes, so it has never had them.
            Err(failure)
                if failure.kind == "BadRequest" && self.read().await?.is_disjoint(routes) =>
            {
                Ok(())
            }
            outcome => outcome.map(drop),
        }
    }

    fn call(&self, action: &str, routes: &Routes) -> Call<'a> {
        let path = Collection::ROUTERS.at(&[self.router, action]);
        self.cloud.put(NEUTRON, &path).body(json!({"router": {"routes": routes}}))
    }
}
