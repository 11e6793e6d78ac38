//! `OS::Neutron::ExtraRouteSet`.
//!
//! It keeps a list of the routes that are its own. A route goes on that list before it is added and
//! only if the router lacks it, so no failure can leave the resource with another's route to delete.

use async_trait::async_trait;
use serde_json::json;
use settle_template::Map;

use super::extra_route::{Routes, Table, router_of, routes, ways_of};
use super::relation::{Relation, share, taken};
use crate::openstack::Cloud;
use crate::openstack::compare::fields;
use crate::openstack::given::formatted;
use crate::openstack::lookup::Collection;
use crate::openstack::steps::{text, value};
use crate::{Failure, Instance, Observed, Property, Run, Schema, Sibling, Siblings};

/// The key, in the resource's data, of the routes that are its own. A stored name.
const OWNED: &str = "routes";

pub(super) struct ExtraRouteSet;

#[async_trait]
impl Relation for ExtraRouteSet {
    const WHAT: &'static str = "set of routes";

    fn schema(&self) -> Schema {
        let route = [
            formatted("destination", "net_cidr").about("The network that it leads to.").required(),
            formatted("nexthop", "ip_addr").about("The address to send by.").required(),
        ];
        Schema::new("OS::Neutron::ExtraRouteSet", "Static routes of a router.").properties([
            Collection::ROUTERS.property("router").about("The router.").required(),
            Property::list_of_maps("routes", route)
                .about("The routes. The router's others stay.")
                .default(json!([]))
                .updatable(),
        ])
    }

    fn hidden_dependencies(&self, me: Sibling<'_>, siblings: &Siblings<'_>) -> Vec<String> {
        ways_of(&me.targets(&["router"]), siblings)
    }

    async fn identify(&self, cloud: &Cloud, instance: &Instance) -> Result<String, Failure> {
        let router = text(&instance.properties, "router").unwrap_or_default();
        Collection::ROUTERS.resolve(cloud, router).await
    }

    fn actual(&self, instance: &Instance) -> Map {
        fields([("router", &router_of(instance).into())])
    }

    fn adopt(&self, instance: &mut Instance) {
        own(instance, &wanted(&instance.properties));
    }

    async fn claim(&self, cloud: &Cloud, instance: &mut Instance, _: bool) -> Result<(), Failure> {
        let (owned, wanted) = (owned(instance), wanted(&instance.properties));
        let others = &Table::of(cloud, instance).read().await? - &owned;
        if let Some(route) = others.intersection(&wanted).next() {
            return Err(taken("route", &format!("to {} by {}", route.destination, route.nexthop)));
        }
        own(instance, &(&owned | &wanted));
        Ok(())
    }

    async fn holds(&self, cloud: &Cloud, instance: &Instance) -> Result<bool, Failure> {
        Ok(Table::of(cloud, instance).read().await?.is_superset(&wanted(&instance.properties)))
    }

    /// A missing route is put back in place: a replacement would drop the others for a moment.
    async fn observe(&self, cloud: &Cloud, instance: &Instance) -> Result<Observed, Failure> {
        let wanted = wanted(&instance.properties);
        let present = &Table::of(cloud, instance).read().await? & &wanted;
        let drift = (present != wanted).then(|| ("routes".to_owned(), json!(present)));
        Ok(Observed::Differs(Map::from_iter(drift)))
    }

    async fn make(&self, cloud: &Cloud, run: &mut Run) -> Result<(), Failure> {
        let (table, wanted) = (Table::of(cloud, &run.instance), wanted(&run.instance.properties));
        table.add(&wanted).await?;
        table.remove(&(&owned(&run.instance) - &wanted)).await?;
        own(&mut run.instance, &wanted);
        Ok(())
    }

    async fn undo(&self, cloud: &Cloud, run: &Run) -> Result<(), Failure> {
        Table::of(cloud, &run.instance).remove(&owned(&run.instance)).await
    }

    fn clashes(&self, held: &Map, wanted: &Map) -> bool {
        share(held, wanted, "router")
    }
}

fn wanted(properties: &Map) -> Routes {
    routes(value(properties, "routes"))
}

fn owned(instance: &Instance) -> Routes {
    routes(value(&instance.data, OWNED))
}

fn own(instance: &mut Instance, routes: &Routes) {
    instance.data.insert(OWNED.to_owned(), json!(routes));
}
