//! `OS::Neutron::Router`.

use serde_json::json;
use settle_template::Value;

use super::entity::{self, Entity, Link};
use crate::openstack::dependencies::subnets_of;
use crate::openstack::given::{Given, formatted};
use crate::openstack::lookup::Collection;
use crate::{Failure, Property, Schema, Sibling, Siblings};

pub(super) const NAME: &str = "OS::Neutron::Router";
pub(super) const GATEWAY_NETWORK: &[&str] = &["external_gateway_info", "network"];

pub(super) struct Router;

impl Entity for Router {
    const COLLECTION: Collection = Collection::ROUTERS;
    const LINKS: &'static [Link] = &[
        Link::new(GATEWAY_NETWORK, "network_id", Collection::NETWORKS),
        Link::new(
            &["external_gateway_info", "external_fixed_ips", "subnet"],
            "subnet_id",
            Collection::SUBNETS,
        ),
    ];

    fn schema(&self) -> Schema {
        let address = [formatted("ip_address", "ip_addr"), Property::string("subnet")];
        let gateway = [
            Property::string("network").about("The name or id of an external network.").required(),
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
                Property::boolean("distributed").about("Whether it runs on every compute host."),
                Property::boolean("ha").about("Whether it has a standby."),
                Property::list("availability_zone_hints").about("The zones to prefer.").updatable(),
                entity::tags(),
                entity::tenant_id(),
                entity::value_specs().updatable(),
                Property::string("l3_agent_id").unsupported(),
                Property::list("l3_agent_ids").unsupported(),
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
}
