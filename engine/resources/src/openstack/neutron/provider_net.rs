//! `OS::Neutron::ProviderNet`.

use async_trait::async_trait;
use settle_template::Value;

use super::entity::{self, Entity, Rename};
use super::net::{self, Net};
use crate::openstack::Cloud;
use crate::openstack::given::{Given, invalid, one_of};
use crate::openstack::lookup::Collection;
use crate::{Context, Failure, Property, Run, Schema, Step};

pub(super) struct ProviderNet;

#[async_trait]
impl Entity for ProviderNet {
    const COLLECTION: Collection = Collection::NETWORKS;
    const RENAMES: &'static [Rename] = &[
        (&["network_type"], "provider:network_type"),
        (&["physical_network"], "provider:physical_network"),
        (&["segmentation_id"], "provider:segmentation_id"),
        (&["router_external"], "router:external"),
    ];
    const LIVE: &'static [&'static str] = Net::LIVE;
    const ROLE: Option<&'static str> = Some("admin");

    fn schema(&self) -> Schema {
        Schema::new("OS::Neutron::ProviderNet", "A network that maps to a physical one.")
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
                entity::shared(true).updatable(),
                entity::availability_zone_hints().updatable(),
            ])
            .attributes(net::COMMON_ATTRIBUTES)
    }

    fn validate(&self, given: Given<'_>) -> Result<(), Failure> {
        let Some(kind) = given.get("network_type").text() else { return Ok(()) };
        for (key, allowed) in [
            ("segmentation_id", !matches!(kind, "local" | "flat")),
            ("physical_network", matches!(kind, "vlan" | "flat")),
        ] {
            if !allowed && given.get(key).is_set() {
                return Err(invalid(format!("a {kind} network has no {key}")));
            }
        }
        Ok(())
    }

    fn cleared(&self, property: &str) -> Option<Value> {
        Net.cleared(property)
    }

    async fn before_delete(
        &self,
        cx: &dyn Context,
        cloud: &Cloud,
        run: &Run,
    ) -> Result<Option<Step>, Failure> {
        Net.before_delete(cx, cloud, run).await
    }

    async fn live(&self, cloud: &Cloud, network: &Value, name: &str) -> Result<Value, Failure> {
        Net.live(cloud, network, name).await
    }
}
