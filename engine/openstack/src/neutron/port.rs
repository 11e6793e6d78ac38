//! `OS::Neutron::Port`.
//!
//! A replacement is made while the old port still exists, so the old one first gives up its
//! addresses, and takes them back if it is put to use again.

use std::net::IpAddr;

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{Descriptor, Field, Fields, Property, Result, Run, Step};
use settle_template::{Map, Value};

use super::common;
use crate::client::lookup::pluck;
use crate::client::{Cloud, Collection, NEUTRON};
use crate::properties::{VNIC_TYPES, formatted, one_of};
use crate::shape::dependencies::subnets_of;
use crate::shape::object::{Api, Hooks, Object};
use crate::shape::steps::{physical_id, store};

/// The key, in the resource's data, of the addresses that it gave up. A stored name.
const RELEASED: &str = "released_fixed_ips";

const PROFILE: &str = "binding:profile";

pub(super) fn resource_type() -> Object {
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
    let descriptor =
        Descriptor::new("OS::Neutron::Port", "A connection to a network, with its addresses.")
            .properties([
                common::name(),
                common::admin_state_up(),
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
                common::qos_policy(),
                common::tags(),
                common::value_specs().updatable(),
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
            .depends_on(|me, siblings| subnets_of(me, &["network"], siblings));
    Object::new(Collection::PORTS, descriptor)
        .rename("network", "network_id")
        .rename("fixed_ips.subnet", "subnet_id")
        .rename("qos_policy", "qos_policy_id")
        .clear("qos_policy", Value::Null)
        .clear("allowed_address_pairs", json!([]))
        .clear("security_groups", ["default"])
        .clear("port_security_enabled", true)
        .clear("device_id", "")
        .clear("device_owner", "")
        .clear("dns_name", "")
        .apart(["replacement_policy"])
        .live(["network", "subnets"])
        .hooks(Port)
}

struct Port;

#[async_trait]
impl Hooks for Port {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        given.not_both("fixed_ips", "no_fixed_ips")
    }

    fn adjust(&self, body: &mut Map, run: &Run, held: Option<&Value>) -> Result<()> {
        if let Some((Value::Object(profile), held)) = body.get_mut(PROFILE).zip(held) {
            merge_profile(profile, &held[PROFILE], run);
        }
        // To Neutron an empty list means no address; in a template it means any.
        body.retain(|key, value| key != "fixed_ips" || Field::from(&*value).is_set());
        if body.remove("no_fixed_ips") == Some(true.into()) {
            body.insert("fixed_ips".to_owned(), json!([]));
        }
        Ok(())
    }

    fn always_replaces(&self, properties: &Map) -> bool {
        properties.field("replacement_policy").value() == "REPLACE_ALWAYS"
    }

    async fn attribute(&self, api: &Api<'_>, port: &Value, name: &str) -> Result<Value> {
        match (name, port["network_id"].as_str()) {
            ("network", Some(id)) => Ok(Collection::NETWORKS.show(&api.cloud, id).await?.into()),
            ("subnets", _) => {
                let ids = pluck(port.field("fixed_ips").list(), "subnet_id");
                let subnets = Collection::SUBNETS.with_ids(&api.cloud, &ids).await?;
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

    async fn release(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        let id = physical_id(&run.instance)?;
        if run.instance.data.contains_key(RELEASED) {
            set_addresses(&api.cloud, &id, &json!([])).await?;
            return Ok(Step::Done);
        }
        let Some(port) = api.collection().show(&api.cloud, &id).await? else {
            return Ok(Step::Done);
        };
        // A step of its own, so that the addresses are stored before they are lost.
        run.instance.data.insert(RELEASED.to_owned(), port["fixed_ips"].clone());
        Ok(store("the port to give up its addresses"))
    }

    async fn reclaim(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        if let Some(addresses) = run.instance.data.get(RELEASED) {
            set_addresses(&api.cloud, &physical_id(&run.instance)?, addresses).await?;
            run.instance.data.remove(RELEASED);
        }
        Ok(Step::Done)
    }
}

/// For each of a port's `fixed_ips`, its subnet.
pub(crate) fn subnet_of_each(addresses: &Value, subnets: &[Value]) -> Value {
    let subnet =
        |address: &Value| subnets.iter().find(|subnet| subnet["id"] == address["subnet_id"]);
    Field::from(addresses).list().iter().filter_map(subnet).cloned().collect()
}

/// Neutron replaces a profile whole, and Nova keeps keys of its own there. So those that the
/// template has never named stay. One that it sets to null goes.
fn merge_profile(profile: &mut Map, held: &Value, run: &Run) {
    let named = |key: &str| {
        run.former_properties
            .iter()
            .any(|it| it.field("value_specs").value()[PROFILE].get(key).is_some())
    };
    for (key, held) in held.as_object().into_iter().flatten().filter(|(key, _)| !named(key)) {
        profile.entry(key).or_insert_with(|| held.clone());
    }
    profile.retain(|_, value| !value.is_null());
}

async fn set_addresses(cloud: &Cloud, id: &str, addresses: &Value) -> Result<()> {
    let body = json!({"port": {"fixed_ips": addresses}});
    cloud.put(NEUTRON, &Collection::PORTS.at(&[id])).body(body).send_if_present().await.map(drop)
}

/// What a port's properties tell of its addresses.
struct Addresses {
    chosen: Vec<IpAddr>,
    /// Whether Neutron picks any.
    open: bool,
}

impl Addresses {
    fn of(properties: &Map) -> Self {
        let entries = properties.field("fixed_ips").list();
        let chosen = Vec::from_iter(
            pluck(entries, "ip_address").iter().filter_map(|text| text.parse().ok()),
        );
        let open = chosen.len() < entries.len()
            || (entries.is_empty() && properties.field("no_fixed_ips").value() != true);
        Self { chosen, open }
    }

    fn may_include_one_of(&self, other: &Self) -> bool {
        other.chosen.iter().any(|address| self.open || self.chosen.contains(address))
    }
}
