//! `OS::Neutron::ExtraRouteSet`.
//!
//! It keeps a list of the routes that are its own. A route goes on that list before it is added and
//! only if the router lacks it, so no failure can leave the resource with another's route to delete.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Claim, Descriptor, Fields, Instance, Observed, Property, Provider, Result, Run, Step,
};
use settle_template::Map;

use super::extra_route::{Routes, Table, claims_on, router_of, routes, ways_of};
use crate::client::{Cloud, Collection, NEUTRON};
use crate::properties::formatted;
use crate::shape::compare::fields;
use crate::shape::link::{Link, link, taken};

/// The key, in the resource's data, of the routes that are its own. A stored name.
const OWNED: &str = "routes";

pub(super) fn resource_type() -> Arc<dyn Provider> {
    let route = [
        formatted("destination", "net_cidr").about("The network that it leads to.").required(),
        formatted("nexthop", "ip_addr").about("The address to send by.").required(),
    ];
    let descriptor = Descriptor::new("OS::Neutron::ExtraRouteSet", "Static routes of a router.")
        .properties([
            Collection::ROUTERS.property("router").about("The router.").required(),
            Property::list_of_maps("routes", route)
                .about("The routes. The router's others stay.")
                .default(json!([]))
                .updatable(),
        ])
        .part()
        .depends_on(|me, siblings| ways_of(&me.targets(&["router"]), siblings));
    link(NEUTRON, descriptor, ExtraRouteSet)
}

struct ExtraRouteSet;

#[async_trait]
impl Link for ExtraRouteSet {
    const NOUN: &'static str = "set of routes";

    async fn id(&self, cloud: &Cloud, instance: &Instance) -> Result<String> {
        let router = instance.property("router").str();
        Collection::ROUTERS.resolve(cloud, router).await
    }

    async fn actual(&self, _: &Cloud, instance: &Instance) -> Result<Map> {
        Ok(fields([("router", &router_of(instance).into())]))
    }

    fn adopt(&self, instance: &mut Instance) {
        own(instance, &wanted(&instance.properties));
    }

    async fn reserve(&self, cloud: &Cloud, instance: &mut Instance, _: bool) -> Result<()> {
        let (owned, wanted) = (owned(instance), wanted(&instance.properties));
        let others = &Table::of(cloud, instance).read().await? - &owned;
        if let Some(route) = others.intersection(&wanted).next() {
            return Err(taken("route", &format!("to {} by {}", route.destination, route.nexthop)));
        }
        own(instance, &(&owned | &wanted));
        Ok(())
    }

    async fn exists(&self, cloud: &Cloud, instance: &Instance) -> Result<bool> {
        Ok(Table::of(cloud, instance).read().await?.is_superset(&wanted(&instance.properties)))
    }

    /// A missing route is put back in place: a replacement would drop the others for a moment.
    async fn observe(&self, cloud: &Cloud, instance: &Instance) -> Result<Observed> {
        let wanted = wanted(&instance.properties);
        let present = &Table::of(cloud, instance).read().await? & &wanted;
        let drift = (present != wanted).then(|| ("routes".to_owned(), json!(present)));
        Ok(Observed::Differs(Map::from_iter(drift)))
    }

    async fn connect(&self, cloud: &Cloud, run: &mut Run) -> Result<Step> {
        let (table, wanted) = (Table::of(cloud, &run.instance), wanted(&run.instance.properties));
        table.add(&wanted).await?;
        table.remove(&(&owned(&run.instance) - &wanted)).await?;
        own(&mut run.instance, &wanted);
        Ok(Step::Done)
    }

    async fn disconnect(&self, cloud: &Cloud, run: &mut Run, _: &Map) -> Result<Step> {
        Table::of(cloud, &run.instance).remove(&owned(&run.instance)).await?;
        own(&mut run.instance, &Routes::new());
        Ok(Step::Done)
    }

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        claims_on(instance.property("router").str(), &wanted(&instance.properties))
    }
}

fn wanted(properties: &Map) -> Routes {
    routes(properties.field("routes").value())
}

fn owned(instance: &Instance) -> Routes {
    routes(instance.data.field(OWNED).value())
}

fn own(instance: &mut Instance, routes: &Routes) {
    instance.data.insert(OWNED.to_owned(), json!(routes));
}
