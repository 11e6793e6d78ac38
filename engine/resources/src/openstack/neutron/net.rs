//! `OS::Neutron::Net`.

use async_trait::async_trait;
use settle_template::Value;

use super::agents::Agents;
use super::entity::{self, Entity, Rename};
use crate::openstack::Cloud;
use crate::openstack::given::formatted;
use crate::openstack::lookup::Collection;
use crate::openstack::steps::{physical_id, tag_set, value};
use crate::{Context, Failure, Property, Run, Schema, Step};

pub(super) const COMMON_ATTRIBUTES: [(&str, &str); 3] = [
    ("segments", "Its segments, the unnamed ones first."),
    ("status", "Its status."),
    ("subnets", "The ids of its subnets."),
];

const AGENTS: &str = "dhcp_agent_ids";

pub(super) struct Net;

#[async_trait]
impl Entity for Net {
    const COLLECTION: Collection = Collection::NETWORKS;
    const RENAMES: &'static [Rename] = &[entity::QOS_POLICY];
    const APART: &'static [&'static str] = &[AGENTS];
    const LIVE: &'static [&'static str] = &["subnets", "segments"];

    fn schema(&self) -> Schema {
        Schema::new("OS::Neutron::Net", "A layer 2 network.")
            .properties(common_properties())
            .properties([
                entity::shared(false).updatable(),
                entity::availability_zone_hints().any_if_absent(),
                entity::qos_policy(),
                Property::list_of(AGENTS, Property::string(""))
                    .about("The ids of the agents that serve its DHCP. For administrators.")
                    .updatable(),
                entity::value_specs().updatable(),
            ])
            .attributes([
                ("admin_state_up", "Whether it is switched on."),
                ("l2_adjacency", "Whether all its ports reach each other at layer 2."),
                ("mtu", "The size of its largest packet."),
                ("name", "Its name."),
                ("port_security_enabled", "Whether its ports filter traffic by default."),
                ("qos_policy_id", "The id of its QoS policy."),
                ("tenant_id", "The id of its project."),
            ])
            .attributes(COMMON_ATTRIBUTES)
    }

    fn cleared(&self, property: &str) -> Option<Value> {
        match property {
            "port_security_enabled" => Some(true.into()),
            "dns_domain" => Some("".into()),
            "qos_policy" => Some(Value::Null),
            _ => None,
        }
    }

    async fn before_delete(
        &self,
        cx: &dyn Context,
        cloud: &Cloud,
        run: &Run,
    ) -> Result<Option<Step>, Failure> {
        super::blockers::await_subnets(cx, cloud, run).await
    }

    async fn complete(
        &self,
        _: &dyn Context,
        cloud: &Cloud,
        run: &mut Run,
        _: &Value,
    ) -> Result<(), Failure> {
        let agents = Vec::from_iter(tag_set(value(&run.instance.properties, AGENTS)));
        if agents.is_empty() && !run.changes(AGENTS) {
            return Ok(());
        }
        Agents::DHCP.assign(cloud, &physical_id(&run.instance)?, &agents).await
    }

    async fn live(&self, cloud: &Cloud, network: &Value, name: &str) -> Result<Value, Failure> {
        let Some(id) = network["id"].as_str().filter(|_| name == "segments") else {
            return Ok(network[name].clone());
        };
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

pub(super) fn common_properties() -> [Property; 6] {
    [
        entity::name(),
        entity::admin_state_up(),
        Property::boolean("port_security_enabled")
            .about("Whether its ports filter traffic by default.")
            .updatable(),
        formatted("dns_domain", "dns_domain").about("The DNS domain of its ports.").updatable(),
        entity::tags(),
        entity::tenant_id(),
    ]
}
