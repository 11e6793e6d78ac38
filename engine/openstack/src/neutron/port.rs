//! `OS::Neutron::Port`.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Claim, Descriptor, Field, Fields, Goal, Instance, Property, Result, Run, Step,
};
use settle_template::{Map, Value};

use super::{addresses, common, port_hand_over as hand_over};
use crate::client::Collection;
use crate::client::lookup::{not_found, pluck};
use crate::properties::{VNIC_TYPES, formatted, one_of};
use crate::shape::dependencies::subnets_of;
use crate::shape::object::{Api, Created, Hooks, Object};

const SECURITY: &str = "port_security_enabled";

const PROFILE: &str = "binding:profile";

pub(crate) fn resource_type() -> Object {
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
        .additive("security_groups", "security_groups")
        .additive("allowed_address_pairs", "allowed_address_pairs")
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
        if let Some((Value::Array(entries), held)) = body.get_mut("fixed_ips").zip(held) {
            *entries = hand_over::keep_addresses(entries, held);
        }
        // Neutron refuses to stop filtering for a port that has groups, such as the default one.
        if held.is_some()
            && run.property(SECURITY).value() == false
            && run.property("security_groups").is_unset()
        {
            for key in ["security_groups", "allowed_address_pairs"] {
                if body.contains_key(SECURITY) || body.contains_key(key) {
                    body.insert(key.to_owned(), json!([]));
                }
            }
        }
        if body.remove("no_fixed_ips") == Some(true.into()) {
            body.insert("fixed_ips".to_owned(), json!([]));
        }
        Ok(())
    }

    /// An `AWS::EC2::NetworkInterface` names only its subnet.
    async fn create(&self, api: &Api<'_>, run: &Run) -> Result<Created> {
        let mut body = Value::from(api.creation(run).await?);
        if let (None, Some(id)) =
            (body.get("network_id"), body["fixed_ips"][0]["subnet_id"].as_str())
        {
            let subnet = Collection::SUBNETS.show(&api.cloud, id).await?;
            body["network_id"] =
                subnet.ok_or_else(|| not_found("subnet", id))?["network_id"].take();
        }
        api.post(run, body).await
    }

    /// Gives it what a new port would get unasked, and an update does not bring.
    async fn configure(&self, api: &Api<'_>, run: &mut Run, port: &mut Value) -> Result<Step> {
        let is_bare = |key: &str| {
            port.field(key).list().is_empty() && !run.instance.properties.contains_key(key)
        };
        let lacks_address = run.changes("no_fixed_ips")
            && run.property("no_fixed_ips").is_unset()
            && port.field("fixed_ips").is_unset();
        let lacks_group =
            run.changes(SECURITY) && port[SECURITY] == true && is_bare("security_groups");
        if lacks_address {
            addresses::restore(api.cx, &api.cloud, port, &[], &Value::Null).await?;
        }
        if lacks_group && !port.field("device_owner").str().starts_with("network:") {
            let group = Collection::SECURITY_GROUPS.resolve(&api.cloud, "default").await?;
            api.put(port.field("id").str(), json!({"security_groups": [group]})).await?;
        }
        if lacks_address || lacks_group {
            *port = api.existing(&run.instance).await?;
        }
        Ok(Step::Done)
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

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        hand_over::claims(instance)
    }

    async fn needs(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Claim>> {
        hand_over::needs(&api.cloud, run).await
    }

    async fn blockers(&self, api: &Api<'_>, run: &Run, goal: Goal) -> Result<Vec<Claim>> {
        hand_over::blockers(api, run, goal).await
    }

    async fn release(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        hand_over::release(api, run).await
    }

    async fn reclaim(&self, api: &Api<'_>, run: &mut Run, port: &Value) -> Result<Step> {
        hand_over::reclaim(api, run, port).await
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
