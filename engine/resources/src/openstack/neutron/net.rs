//! `OS::Neutron::Net`.

use async_trait::async_trait;
use settle_template::Value;

use super::entity::{self, Entity, Link};
use crate::openstack::Cloud;
use crate::openstack::lookup::Collection;
use crate::{Failure, Instance, Property, Schema};

pub(super) struct Net;

#[async_trait]
impl Entity for Net {
    const COLLECTION: Collection = Collection::NETWORKS;
    const LINKS: &'static [Link] = &[entity::QOS_POLICY];
    const LIVE: &'static [&'static str] = &["subnets", "segments"];

    fn schema(&self) -> Schema {
        Schema::new("OS::Neutron::Net", "A layer 2 network.")
            .properties([
                entity::name(),
                entity::admin_state_up(),
                Property::boolean("shared")
                    .about("Whether every project may use it.")
                    .default(false)
                    .updatable(),
                Property::boolean("port_security_enabled")
                    .about("Whether its ports filter traffic by default.")
                    .updatable(),
                Property::string("dns_domain").about("The DNS domain of its ports.").updatable(),
                Property::list("availability_zone_hints").about("The zones to prefer."),
                entity::qos_policy(),
                entity::tags(),
                entity::tenant_id(),
                entity::value_specs().updatable(),
                Property::list("dhcp_agent_ids").unsupported(),
            ])
            .attributes([
                ("admin_state_up", "Whether it is switched on."),
                ("l2_adjacency", "Whether all its ports reach each other at layer 2."),
                ("mtu", "The size of its largest packet."),
                ("name", "Its name."),
                ("port_security_enabled", "Whether its ports filter traffic by default."),
                ("qos_policy_id", "The id of its QoS policy."),
                ("segments", "Its segments, the unnamed ones first."),
                ("status", "Its status."),
                ("subnets", "The ids of its subnets."),
                ("tenant_id", "The id of its project."),
            ])
    }

    fn cleared(&self, property: &str) -> Option<Value> {
        match property {
            "port_security_enabled" => Some(true.into()),
            "dns_domain" => Some("".into()),
            "qos_policy" => Some(Value::Null),
            _ => None,
        }
    }

    async fn live(
        &self,
        cloud: &Cloud,
        id: &str,
        _: &Instance,
        name: &str,
    ) -> Result<Value, Failure> {
        if name != "segments" {
            return entity::field(Self::COLLECTION, cloud, id, name).await;
        }
        match Collection::SEGMENTS.having(cloud, "network_id", id).await {
            Ok(mut segments) => {
                segments.sort_by_key(|segment| !segment["name"].is_null());
                Ok(segments.into())
            }
            // Segments are an extension, and "all attributes" must work without it.
            Err(failure) if failure.kind == "NotFound" => Ok(Value::Null),
            Err(failure) => Err(failure),
        }
    }
}
