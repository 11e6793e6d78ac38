//! `OS::Neutron::ExtraRoute`, and the calls on a router's routes.
//!
//! Routes are added and removed one by one, never written as a whole list, so that resources which
//! share a router cannot undo each other's work.

use std::collections::BTreeSet;

use async_trait::async_trait;
use serde::Serialize;
use serde_json::json;
use settle_template::{Map, Value};

use super::drift::canonical;
use super::relation::{Relation, share};
use super::{router_gateway, router_interface};
use crate::openstack::client::Call;
use crate::openstack::client::Service::Network;
use crate::openstack::compare::fields;
use crate::openstack::dependencies::pointing_at;
use crate::openstack::lookup::{Collection, items};
use crate::openstack::steps::text;
use crate::openstack::{Cloud, address};
use crate::{Failure, Instance, Property, Run, Schema, Sibling, Siblings, Target};

pub(super) struct ExtraRoute;

#[async_trait]
impl Relation for ExtraRoute {
    const WHAT: &'static str = "route";

    fn schema(&self) -> Schema {
        Schema::new("OS::Neutron::ExtraRoute", "One static route of a router.").properties([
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
    }

    fn hidden_dependencies(&self, me: Sibling<'_>, siblings: &Siblings<'_>) -> Vec<String> {
        ways_of(&me.targets(&["router_id"]), siblings)
    }

    async fn identify(&self, cloud: &Cloud, instance: &Instance) -> Result<String, Failure> {
        let given = |key| text(&instance.properties, key).unwrap_or_default();
        let router = Collection::ROUTERS.resolve(cloud, given("router_id")).await?;
        Ok(format!("{router}:{}:{}", given("destination"), given("nexthop")))
    }

    fn actual(&self, instance: &Instance) -> Map {
        fields([("router_id", &router_of(instance).into())])
    }

    async fn holds(&self, cloud: &Cloud, instance: &Instance) -> Result<bool, Failure> {
        Ok(Table::of(cloud, instance).read().await?.is_superset(&own(instance)))
    }

    async fn make(&self, cloud: &Cloud, run: &mut Run) -> Result<(), Failure> {
        Table::of(cloud, &run.instance).add(&own(&run.instance)).await
    }

    async fn undo(&self, cloud: &Cloud, run: &Run) -> Result<(), Failure> {
        Table::of(cloud, &run.instance).remove(&own(&run.instance)).await
    }

    fn clashes(&self, held: &Map, wanted: &Map) -> bool {
        ["router_id", "destination", "nexthop"].iter().all(|key| share(held, wanted, key))
    }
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
    let field = |route: &Value, key: &str| canonical(route[key].as_str().unwrap_or_default());
    let route = |it| Route { destination: field(it, "destination"), nexthop: field(it, "nexthop") };
    items(list).iter().map(route).collect()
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
    pub(super) async fn read(&self) -> Result<Routes, Failure> {
        let router = Collection::ROUTERS.show(self.cloud, self.router).await?;
        Ok(routes(&router.unwrap_or_default()["routes"]))
    }

    pub(super) async fn add(&self, routes: &Routes) -> Result<(), Failure> {
        self.call("add_extraroutes", routes).send().await
    }

    pub(super) async fn remove(&self, routes: &Routes) -> Result<(), Failure> {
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
        self.cloud.put(Network, &path).body(json!({"router": {"routes": routes}}))
    }
}
