//! `OS::Octavia::LoadBalancer`.

use async_trait::async_trait;
use reqwest::Method;
use settle_resources::{Claim, Descriptor, Fields, Instance, Property, Result, Run, Step};
use settle_template::Value;

use super::BALANCER;
use crate::claims;
use crate::client::Collection;
use crate::properties::{admin_state_up, formatted, name};
use crate::shape::object::{Api, Hooks, Object};
use crate::shape::steps::physical_id;

pub(super) fn resource_type() -> Object {
    let about = "An address that spreads its traffic over the members of pools.";
    let descriptor = Descriptor::new("OS::Octavia::LoadBalancer", about)
        .properties([
            name(),
            super::description(),
            admin_state_up(),
            Collection::SUBNETS
                .property("vip_subnet")
                .about("The subnet of its address.")
                .required(),
            formatted("vip_address", "ip_addr").about("Its address.").any_if_absent(),
            Property::string("provider").about("The driver that runs it.").any_if_absent(),
            Collection::BALANCER_FLAVORS.property("flavor").about("Its flavor."),
            Collection::BALANCER_ZONES
                .property("availability_zone")
                .about("Its zone.")
                .any_if_absent(),
            Collection::PROJECTS
                .property("tenant_id")
                .about("The project to make it in. For administrators.")
                .any_if_absent(),
        ])
        .attributes([
            ("vip_address", "Its address."),
            ("vip_port_id", "The id of the port that has that address."),
            ("vip_subnet_id", "The id of that port's subnet."),
            ("flavor_id", "The id of its flavor."),
            ("pools", "Its pools, each as a map with an id."),
        ]);
    Object::new(Collection::LOAD_BALANCERS, descriptor)
        .rename("vip_subnet", "vip_subnet_id")
        .rename("flavor", "flavor_id")
        .rename("tenant_id", "project_id")
        .clear("description", "")
        .live(["pools"])
        .owned_by(&BALANCER)
        .holds("listeners", "listener")
        .holds("pools", "pool")
        .hooks(LoadBalancer)
}

pub(super) fn is_in_error(balancer: &Value) -> bool {
    balancer["provisioning_status"] == "ERROR"
}

struct LoadBalancer;

#[async_trait]
impl Hooks for LoadBalancer {
    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        let address = instance.property("vip_address").text();
        let address = address.unwrap_or(instance.attributes.field("vip_address").str());
        let address = claims::address(instance.property("vip_subnet").str(), address);
        Vec::from_iter(address.map(|it| it.identifying().inseparable()))
    }

    /// Octavia refuses to delete one that holds anything. But nothing can be taken out of one in error.
    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        let id = physical_id(&run.instance)?;
        let cascades = api.get(&id).await?.is_some_and(|it| is_in_error(&it));
        let call = api.call(Method::DELETE, &[&id]);
        api.delete_by(if cascades { call.query("cascade", "true") } else { call }, run).await
    }

    async fn deleted_with(&self, api: &Api<'_>, id: &str) -> Result<Vec<String>> {
        match api.get(id).await?.is_some_and(|it| is_in_error(&it)) {
            true => api.foreign_parts(id).await,
            false => Ok(Vec::new()),
        }
    }
}
