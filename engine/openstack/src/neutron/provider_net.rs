//! `OS::Neutron::ProviderNet`.

use async_trait::async_trait;
use settle_resources::{
    Claim, Descriptor, Failure, Field, Fields, Goal, Instance, Property, Result, Run, Step,
};
use settle_template::Value;

use super::common;
use super::net::{self, Net};
use crate::claims;
use crate::properties::one_of;
use crate::shape::object::{Api, Hooks, Object};

pub(super) fn resource_type() -> Object {
    let descriptor =
        Descriptor::new("OS::Neutron::ProviderNet", "A network that maps to a physical one.")
            .properties(net::common_properties())
            .properties([
                one_of("network_type", ["local", "vlan", "vxlan", "gre", "geneve", "flat"])
                    .about("How its traffic is carried.")
                    .required()
                    .updatable(),
                Property::string("physical_network")
                    .about("The name of the physical network, for flat and vlan.")
                    .updatable(),
                Property::string("segmentation_id")
                    .about("Its VLAN, or its tunnel's id.")
                    .updatable(),
                Property::boolean("router_external")
                    .about("Whether it has floating IPs and router gateways.")
                    .default(false)
                    .updatable(),
                common::shared(true).updatable(),
                common::availability_zone_hints().updatable(),
            ])
            .attributes(net::COMMON_ATTRIBUTES)
            .role("admin");
    net::networks(descriptor)
        .rename("network_type", "provider:network_type")
        .rename("physical_network", "provider:physical_network")
        .rename("segmentation_id", "provider:segmentation_id")
        .rename("router_external", "router:external")
        .hooks(ProviderNet)
}

struct ProviderNet;

#[async_trait]
impl Hooks for ProviderNet {
    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        Net.delete(api, run).await
    }

    async fn attribute(&self, api: &Api<'_>, network: &Value, name: &str) -> Result<Value> {
        Net.attribute(api, network, name).await
    }
    async fn undeclared(
        &self,
        api: &Api<'_>,
        instance: &Instance,
        network: &Value,
    ) -> Result<Vec<Claim>> {
        Net.undeclared(api, instance, network).await
    }

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        Vec::from_iter(claims::segment(&instance.properties))
    }

    async fn blockers(&self, api: &Api<'_>, run: &Run, goal: Goal) -> Result<Vec<Claim>> {
        if goal == Goal::Release
            && api.is_deleted_by(run)
            && api.show(&run.instance).await?.is_some_and(|it| it.field("subnets").is_set())
        {
            return Err(Failure::unsupported(
                "the old network must be deleted to free its segment, and it has subnets; remove those in an update before this one",
            ));
        }
        Ok(Vec::new())
    }

    fn validate(&self, given: Field<'_>) -> Result<()> {
        let Some(kind) = given.field("network_type").text() else { return Ok(()) };
        for (key, allowed) in [
            ("segmentation_id", !matches!(kind, "local" | "flat")),
            ("physical_network", matches!(kind, "vlan" | "flat")),
        ] {
            if !allowed && given.field(key).is_set() {
                return Err(Failure::invalid(format!("a {kind} network has no {key}")));
            }
        }
        Ok(())
    }
}
