//! `OS::Neutron::Net`.

use async_trait::async_trait;
use settle_resources::{Claim, Descriptor, Fields, Instance, Property, Result, Run, Step};
use settle_template::Value;

use super::agents::Agents;
use super::{blockers, common};
use crate::claims;
use crate::client::Collection;
use crate::properties::formatted;
use crate::shape::object::{Api, Hooks, Object};
use crate::shape::steps::physical_id;

pub(super) const COMMON_ATTRIBUTES: [(&str, &str); 3] = [
    ("segments", "Its segments, the unnamed ones first."),
    ("status", "Its status."),
    ("subnets", "The ids of its subnets."),
];

const AGENTS: &str = "dhcp_agent_ids";

pub(super) fn resource_type() -> Object {
    let descriptor = Descriptor::new("OS::Neutron::Net", "A layer 2 network.")
        .properties(common_properties())
        .properties([
            common::shared(false).updatable(),
            common::availability_zone_hints().any_if_absent(),
            common::qos_policy(),
            Property::list_of(AGENTS, Property::string(""))
                .about("The ids of the agents that serve its DHCP. For administrators.")
                .updatable(),
            common::value_specs().updatable(),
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
        .attributes(COMMON_ATTRIBUTES);
    networks(descriptor)
        .rename("qos_policy", "qos_policy_id")
        .clear("qos_policy", Value::Null)
        .apart([AGENTS])
        .hooks(Net)
}

/// What it shares with a provider network.
pub(super) fn networks(descriptor: Descriptor) -> Object {
    Object::new(Collection::NETWORKS, descriptor)
        .clear("port_security_enabled", true)
        .clear("dns_domain", "")
        .live(["subnets", "segments"])
}

pub(super) struct Net;

#[async_trait]
impl Hooks for Net {
    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        blockers::delete_network(api, run).await
    }
    async fn undeclared(&self, api: &Api<'_>, _: &Instance, network: &Value) -> Result<Vec<Claim>> {
        let id = network.field("id").str();
        let subnets = Collection::SUBNETS
            .with_ids(&api.cloud, &Vec::from_iter(network.field("subnets").texts()))
            .await?;
        Ok(subnets
            .iter()
            .filter_map(|subnet| claims::range(id, subnet.field("cidr").str()))
            .collect())
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, _: &mut Value) -> Result<Step> {
        let agents = Vec::from_iter(run.property(AGENTS).texts());
        if agents.is_empty() && !run.changes(AGENTS) {
            return Ok(Step::Done);
        }
        Agents::DHCP.assign(&api.cloud, &physical_id(&run.instance)?, &agents).await
    }

    async fn attribute(&self, api: &Api<'_>, network: &Value, name: &str) -> Result<Value> {
        let Some(id) = network["id"].as_str().filter(|_| name == "segments") else {
            return Ok(network[name].clone());
        };
        match Collection::SEGMENTS.having(&api.cloud, "network_id", id).await {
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
        common::name(),
        common::admin_state_up(),
        Property::boolean("port_security_enabled")
            .about("Whether its ports filter traffic by default.")
            .updatable(),
        formatted("dns_domain", "dns_domain").about("The DNS domain of its ports.").updatable(),
        common::tags(),
        common::tenant_id(),
    ]
}
