//! `OS::Neutron::Port`.
//!
//! A replacement is made while the old port still exists, so the old one first gives up its
//! addresses, and takes them back if it is put to use again.

use std::net::IpAddr;

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Map, Value};

use super::entity::{self, Entity, Rename};
use crate::openstack::Cloud;
use crate::openstack::client::Service::Network;
use crate::openstack::dependencies::subnets_of;
use crate::openstack::given::{Given, VNIC_TYPES, formatted, is_set, one_of};
use crate::openstack::lookup::{Collection, items, texts};
use crate::openstack::steps::{physical_id, store, value};
use crate::{Failure, Property, Run, Schema, Sibling, Siblings, Step};

/// The key, in the resource's data, of the addresses that it gave up. A stored name.
const RELEASED: &str = "released_fixed_ips";

const PROFILE: &str = "binding:profile";

pub(super) struct Port;

#[async_trait]
impl Entity for Port {
    const COLLECTION: Collection = Collection::PORTS;
    const RENAMES: &'static [Rename] = &[
        (&["network"], "network_id"),
        (&["fixed_ips", "subnet"], "subnet_id"),
        entity::QOS_POLICY,
    ];
    const APART: &'static [&'static str] = &["replacement_policy"];
    const LIVE: &'static [&'static str] = &["network", "subnets"];

    fn schema(&self) -> Schema {
        let address = [
            Collection::SUBNETS
                .property("subnet")
                .about("The subnet to take it from.")
                .alias("subnet_id"),
            formatted("ip_address", "ip_addr").about("The address."),
        ];
        let pair = [
            formatted("ip_address", "ip_or_cidr").about("An address or a network.").required(),
            formatted("mac_address", "mac_addr").about("The MAC address that goes with it."),
        ];
        Schema::new("OS::Neutron::Port", "A connection to a network, with its addresses.")
            .properties([
                entity::name(),
                entity::admin_state_up(),
                Collection::NETWORKS
                    .property("network")
                    .about("Its network.")
                    .alias("network_id")
                    .required(),
                Property::list_of_maps("fixed_ips", address)
                    .about("Its addresses, or the subnets to take them from.")
                    .updatable(),
                Property::boolean("no_fixed_ips")
                    .about("Whether it has no address.")
                    .default(false)
                    .updatable(),
                formatted("mac_address", "mac_addr").about("Its MAC address.").any_if_absent(),
                Property::list_of("security_groups", Collection::SECURITY_GROUPS.property(""))
                    .about("Its security groups.")
                    .unordered()
                    .empty_counts()
                    .updatable(),
                Property::boolean("port_security_enabled")
                    .about("Whether it filters traffic.")
                    .updatable(),
                Property::list_of_maps("allowed_address_pairs", pair)
                    .about("Other addresses that it may send from.")
                    .updatable(),
                one_of("binding:vnic_type", VNIC_TYPES)
                    .about("The kind of network card.")
                    .default("normal")
                    .updatable(),
                Property::boolean("propagate_uplink_status")
                    .about("Whether its link follows the physical one.")
                    .updatable(),
                Property::string("device_id")
                    .about("The id of what uses it.")
                    .default("")
                    .updatable(),
                Property::string("device_owner")
                    .about("The kind of thing that uses it.")
                    .default("")
                    .updatable(),
                formatted("dns_name", "dns_name").about("Its name in DNS.").updatable(),
                one_of("replacement_policy", ["AUTO", "REPLACE_ALWAYS"])
                    .about("REPLACE_ALWAYS makes a new port at every update.")
                    .default("AUTO")
                    .updatable(),
                entity::qos_policy(),
                entity::tags(),
                entity::value_specs().updatable(),
            ])
            .attributes([
                ("admin_state_up", "Whether it is switched on."),
                ("allowed_address_pairs", "Other addresses that it may send from."),
                ("device_id", "The id of what uses it."),
                ("device_owner", "The kind of thing that uses it."),
                ("dns_assignment", "Its names in DNS."),
                ("fixed_ips", "Its addresses, each with the id of its subnet."),
                ("mac_address", "Its MAC address."),
                ("name", "Its name."),
                ("network", "Its network, in full."),
                ("network_id", "The id of its network."),
                ("port_security_enabled", "Whether it filters traffic."),
                ("propagate_uplink_status", "Whether its link follows the physical one."),
                ("qos_policy_id", "The id of its QoS policy."),
                ("security_groups", "The ids of its security groups."),
                ("status", "Its status."),
                ("subnets", "The subnet of each of its addresses, in full."),
                ("tenant_id", "The id of its project."),
            ])
    }

    fn validate(&self, given: Given<'_>) -> Result<(), Failure> {
        given.not_both("fixed_ips", "no_fixed_ips")
    }

    fn hidden_dependencies(&self, me: Sibling<'_>, siblings: &Siblings<'_>) -> Vec<String> {
        subnets_of(me, &["network"], siblings)
    }

    fn cleared(&self, property: &str) -> Option<Value> {
        match property {
            "allowed_address_pairs" => Some(json!([])),
            "security_groups" => Some(json!(["default"])),
            "port_security_enabled" => Some(true.into()),
            "device_id" | "device_owner" | "dns_name" => Some("".into()),
            "qos_policy" => Some(Value::Null),
            _ => None,
        }
    }

    fn adjust(&self, body: &mut Map, run: &Run, held: Option<&Value>) -> Result<(), Failure> {
        if let Some((Value::Object(profile), held)) = body.get_mut(PROFILE).zip(held) {
            merge_profile(profile, &held[PROFILE], run);
        }
        // To Neutron an empty list means no address; in a template it means any.
        body.retain(|key, value| key != "fixed_ips" || is_set(value));
        if body.remove("no_fixed_ips") == Some(true.into()) {
            body.insert("fixed_ips".to_owned(), json!([]));
        }
        Ok(())
    }

    fn always_replaces(&self, properties: &Map) -> bool {
        value(properties, "replacement_policy") == "REPLACE_ALWAYS"
    }

    async fn live(&self, cloud: &Cloud, port: &Value, name: &str) -> Result<Value, Failure> {
        match (name, port["network_id"].as_str()) {
            ("network", Some(id)) => Ok(Collection::NETWORKS.show(cloud, id).await?.into()),
            ("subnets", _) => {
                let ids = texts(items(&port["fixed_ips"]), "subnet_id");
                let subnets = Collection::SUBNETS.with_ids(cloud, &ids).await?;
                Ok(subnet_of_each(&port["fixed_ips"], &subnets))
            }
            _ => Ok(port[name].clone()),
        }
    }

    /// The same both ways round, since a rollback must undo whatever a replacement did.
    fn hands_over(&self, held: &Map, wanted: &Map) -> bool {
        let (held, wanted) = (Addresses::of(held), Addresses::of(wanted));
        held.may_include_one_of(&wanted) || wanted.may_include_one_of(&held)
    }

    async fn release(&self, cloud: &Cloud, run: &mut Run) -> Result<Step, Failure> {
        let id = physical_id(&run.instance)?;
        if run.instance.data.contains_key(RELEASED) {
            set_addresses(cloud, &id, &json!([])).await?;
            return Ok(Step::Done);
        }
        let Some(port) = Self::COLLECTION.show(cloud, &id).await? else { return Ok(Step::Done) };
        // A step of its own, so that the addresses are stored before they are lost.
        run.instance.data.insert(RELEASED.to_owned(), port["fixed_ips"].clone());
        Ok(store("the port to give up its addresses"))
    }

    async fn reclaim(&self, cloud: &Cloud, run: &mut Run) -> Result<Step, Failure> {
        if let Some(addresses) = run.instance.data.get(RELEASED) {
            set_addresses(cloud, &physical_id(&run.instance)?, addresses).await?;
            run.instance.data.remove(RELEASED);
        }
        Ok(Step::Done)
    }
}

/// For each of a port's `fixed_ips`, its subnet.
pub(in crate::openstack) fn subnet_of_each(addresses: &Value, subnets: &[Value]) -> Value {
    let subnet =
        |address: &Value| subnets.iter().find(|subnet| subnet["id"] == address["subnet_id"]);
    items(addresses).iter().filter_map(subnet).cloned().collect()
}

/// Neutron replaces a profile whole, and Nova keeps keys of its own there. So those that the
/// template has never named stay. One that it sets to null goes.
fn merge_profile(profile: &mut Map, held: &Value, run: &Run) {
    let named = |key: &str| {
        run.former_properties.iter().any(|it| value(it, "value_specs")[PROFILE].get(key).is_some())
    };
    for (key, held) in held.as_object().into_iter().flatten().filter(|(key, _)| !named(key)) {
        profile.entry(key).or_insert_with(|| held.clone());
    }
    profile.retain(|_, value| !value.is_null());
}

async fn set_addresses(cloud: &Cloud, id: &str, addresses: &Value) -> Result<(), Failure> {
    let body = json!({"port": {"fixed_ips": addresses}});
    cloud.put(Network, &Collection::PORTS.at(&[id])).body(body).send_if_present().await.map(drop)
}

/// What a port's properties tell of its addresses.
struct Addresses {
    chosen: Vec<IpAddr>,
    /// Whether Neutron picks any.
    open: bool,
}

impl Addresses {
    fn of(properties: &Map) -> Self {
        let entries = items(value(properties, "fixed_ips"));
        let chosen = Vec::from_iter(
            texts(entries, "ip_address").iter().filter_map(|text| text.parse().ok()),
        );
        let open = chosen.len() < entries.len()
            || (entries.is_empty() && value(properties, "no_fixed_ips") != true);
        Self { chosen, open }
    }

    fn may_include_one_of(&self, other: &Self) -> bool {
        other.chosen.iter().any(|address| self.open || self.chosen.contains(address))
    }
}
