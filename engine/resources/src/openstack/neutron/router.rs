//! `OS::Neutron::Router`.

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Map, Value};

use super::agents::Agents;
use super::entity::{self, Entity, Rename};
use crate::openstack::Cloud;
use crate::openstack::dependencies::subnets_of;
use crate::openstack::given::{Given, formatted, invalid};
use crate::openstack::lookup::Collection;
use crate::openstack::steps::{physical_id, tag_set, text, value};
use crate::{Context, Failure, Instance, Property, Run, Schema, Sibling, Siblings};

pub(super) const NAME: &str = "OS::Neutron::Router";
pub(super) const GATEWAY_NETWORK: &[&str] = &["external_gateway_info", "network"];

const AGENT: &str = "l3_agent_id";
const AGENTS: &str = "l3_agent_ids";

pub(super) struct Router;

#[async_trait]
impl Entity for Router {
    const COLLECTION: Collection = Collection::ROUTERS;
    const RENAMES: &'static [Rename] = &[
        (GATEWAY_NETWORK, "network_id"),
        (&["external_gateway_info", "external_fixed_ips", "subnet"], "subnet_id"),
    ];
    const APART: &'static [&'static str] = &[AGENT, AGENTS];
    const SHARED_WITH: (&'static [&'static str], &'static [(&'static str, &'static str)]) =
        (&["external_gateway_info"], &[super::router_gateway::PART]);

    fn schema(&self) -> Schema {
        let address = [
            formatted("ip_address", "ip_addr").about("The address."),
            Collection::SUBNETS.property("subnet").about("The subnet to take it from."),
        ];
        let gateway = [
            Collection::NETWORKS.property("network").about("An external network.").required(),
            Property::boolean("enable_snat")
                .about("Whether to translate the source of outgoing traffic."),
            Property::list_of_maps("external_fixed_ips", address).about("Its addresses there."),
        ];
        Schema::new(NAME, "A router between subnets, and to the outside.")
            .properties([
                entity::name(),
                entity::admin_state_up(),
                Property::map_of("external_gateway_info", gateway)
                    .about("Its way out.")
                    .updatable(),
                Property::boolean("distributed")
                    .about("Whether it runs on every compute host.")
                    .any_if_absent(),
                Property::boolean("ha").about("Whether it has a standby.").any_if_absent(),
                entity::availability_zone_hints().updatable(),
                entity::tags(),
                entity::tenant_id(),
                entity::value_specs().updatable(),
                Property::list_of(AGENTS, Property::string(""))
                    .about("The ids of the agents that host it. For administrators.")
                    .updatable(),
                Property::string(AGENT).about("The old form of a single l3_agent_ids.").updatable(),
            ])
            .attributes([
                ("admin_state_up", "Whether it is switched on."),
                ("external_gateway_info", "Its way out."),
                ("name", "Its name."),
                ("status", "Its status."),
                ("tenant_id", "The id of its project."),
            ])
    }

    fn validate(&self, given: Given<'_>) -> Result<(), Failure> {
        for (a, b) in [(AGENT, AGENTS), ("distributed", AGENT), ("distributed", AGENTS)] {
            given.not_both(a, b)?;
        }
        if given.get(AGENTS).items().len() > 1 && given.get("ha").is_unset() {
            return Err(invalid("only a router with ha can have several l3_agent_ids"));
        }
        given.not_both("distributed", "ha")
    }

    fn hidden_dependencies(&self, me: Sibling<'_>, siblings: &Siblings<'_>) -> Vec<String> {
        subnets_of(me, GATEWAY_NETWORK, siblings)
    }

    fn cleared(&self, property: &str) -> Option<Value> {
        match property {
            "external_gateway_info" => Some(json!({})),
            "availability_zone_hints" => Some(json!([])),
            _ => None,
        }
    }

    /// Only administrators see these two, and only they can make a router that differs in them.
    async fn actual(
        &self,
        _: &Cloud,
        _: &Instance,
        router: &Value,
        _: &Map,
    ) -> Result<Map, Failure> {
        Ok(["distributed", "ha"]
            .map(|key| (key.to_owned(), json!(router[key] == true)))
            .into_iter()
            .collect())
    }

    async fn complete(
        &self,
        _: &dyn Context,
        cloud: &Cloud,
        run: &mut Run,
        _: &Value,
    ) -> Result<(), Failure> {
        let properties = &run.instance.properties;
        let agents = tag_set(value(properties, AGENTS)).into_iter().chain(text(properties, AGENT));
        let agents = Vec::from_iter(agents);
        if agents.is_empty() && !run.changes(AGENTS) && !run.changes(AGENT) {
            return Ok(());
        }
        Agents::L3.assign(cloud, &physical_id(&run.instance)?, &agents).await
    }
}
