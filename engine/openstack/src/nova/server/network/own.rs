//! The ports that we make for a server, where Nova's own would not do.
//!
//! They bear the server's marker as their description. Those that an update adds have a suffix, so
//! that a search for what the create left behind never takes one that is about to be attached.

use serde_json::json;
use settle_resources::{Failure, Fields, Instance, Result, Run, shorten_name};
use settle_template::{Map, Value};

use super::nic::Nic;
use crate::client::lookup::{not_found, oldest_first, pluck};
use crate::client::{Cloud, Collection, NEUTRON};
use crate::shape::steps;

/// The key of their ids in the resource's data. A stored name.
pub(in crate::nova::server) const INTERNAL_PORTS: &str = "internal_ports";

/// An adopted server may have no marker.
fn descriptions(run: &Run) -> [String; 2] {
    let marker = match &*run.marker {
        "" => format!("settle-{}", run.instance.id),
        marker => marker.to_owned(),
    };
    let added = format!("{marker}-added");
    [marker, added]
}

pub(super) fn is_own(run: &Run, port: &Value) -> bool {
    run.instance.data.field(INTERNAL_PORTS).list().contains(&port["id"])
        || descriptions(run).iter().any(|description| port["description"] == *description)
}

/// The id of a free port for this NIC, which is made unless an earlier try has made it.
pub(super) async fn obtain(cloud: &Cloud, run: &mut Run, nic: &Nic) -> Result<String> {
    let [first, added] = descriptions(run);
    let description = if run.instance.physical_id.is_some() { added } else { first };
    let name = shorten_name(&format!("{}-port-{}", run.instance.name, nic.index), 255);
    let server = run.instance.physical_id.is_some();
    let find = async || {
        let mut ports = Collection::PORTS.having(cloud, "description", &description).await?;
        // Before there is a server on record, only a duplicate can have taken the port.
        ports.retain(|it| it["name"] == name && nic.fits(it) && (!server || it["device_id"] == ""));
        Ok::<_, Failure>(oldest_first(ports, "created_at"))
    };
    let id = match find().await?.into_iter().next() {
        Some(id) => id,
        None => {
            let mut port = request(cloud, &run.instance, nic).await?;
            port.extend([("name".into(), json!(name)), ("description".into(), json!(description))]);
            match cloud.post(NEUTRON, &["ports"]).body(json!({"port": port})).object("port").await {
                Ok(port) => port.id,
                Err(refusal) => steps::own_or(refusal, find()).await?,
            }
        }
    };
    record(&mut run.instance, &id);
    Ok(id)
}

/// Puts a port on record as one that goes with the server.
pub(super) fn record(instance: &mut Instance, id: &str) {
    let mut ids = instance.data.field(INTERNAL_PORTS).strings();
    ids.insert(id.to_owned());
    instance.data.insert(INTERNAL_PORTS.to_owned(), json!(ids));
}

async fn request(cloud: &Cloud, server: &Instance, nic: &Nic) -> Result<Map> {
    let mut port = extra_fields(cloud, &nic.extras).await?;
    let (mut network, mut address) = (json!(nic.network), Map::new());
    if let Some(id) = &nic.subnet {
        let subnet =
            Collection::SUBNETS.show(cloud, id).await?.ok_or_else(|| not_found("subnet", id))?;
        if nic.network.is_some() && subnet["network_id"] != network {
            return Err(Failure::invalid(format!(
                "the subnet {id} is not on the network {network}"
            )));
        }
        network = subnet["network_id"].clone();
        address.insert("subnet_id".to_owned(), id.as_str().into());
    }
    address.extend(nic.fixed_ip.iter().map(|ip| ("ip_address".to_owned(), ip.as_str().into())));
    port.insert("network_id".to_owned(), network);
    if nic.extras.field("no_fixed_ips").value() == true {
        port.insert("fixed_ips".to_owned(), json!([]));
    } else if !address.is_empty() {
        port.insert("fixed_ips".to_owned(), json!([address]));
    }
    let mut groups = Vec::new();
    for group in server.property("security_groups").strings() {
        groups.push(Collection::SECURITY_GROUPS.resolve(cloud, &group).await?);
    }
    if !groups.is_empty() && nic.extras.field("port_security_enabled").value() != false {
        port.entry("security_groups").or_insert(groups.into());
    }
    Ok(port)
}

/// Neutron's fields for `port_extra_properties`.
async fn extra_fields(cloud: &Cloud, extras: &Map) -> Result<Map> {
    let mut fields = extras.field("value_specs").value().as_object().cloned().unwrap_or_default();
    let apart = ["value_specs", "no_fixed_ips", "qos_policy"];
    let plain = extras.iter().filter(|(key, it)| !apart.contains(&key.as_str()) && *it != "");
    fields.extend(plain.map(|(key, it)| (key.clone(), it.clone())));
    if let Some(policy) = extras.field("qos_policy").text() {
        let id = Collection::QOS_POLICIES.resolve(cloud, policy).await?;
        fields.insert("qos_policy_id".to_owned(), id.into());
    }
    Ok(fields)
}

/// Changes a port from the extra properties of the NICs that it may have stood for, to this one's.
pub(super) async fn update(cloud: &Cloud, port: &Value, former: &[&Nic], nic: &Nic) -> Result<()> {
    if !former.is_empty() && former.iter().all(|held| held.extras == nic.extras) {
        return Ok(());
    }
    let defaults = [
        ("admin_state_up", "admin_state_up", json!(true)),
        ("allowed_address_pairs", "allowed_address_pairs", json!([])),
        ("binding:vnic_type", "binding:vnic_type", json!("normal")),
        ("port_security_enabled", "port_security_enabled", json!(true)),
        ("qos_policy", "qos_policy_id", Value::Null),
    ];
    let mut fields = extra_fields(cloud, &nic.extras).await?;
    for (key, field, default) in defaults {
        if former.iter().any(|held| held.extras.contains_key(key)) {
            fields.entry(field).or_insert(default);
        }
    }
    if fields.get("port_security_enabled") == Some(&false.into()) {
        fields.entry("security_groups").or_insert(json!([]));
    }
    fields.retain(|field, wanted| field != "mac_address" && port[field] != *wanted);
    let Some(id) = port["id"].as_str().filter(|_| !fields.is_empty()) else { return Ok(()) };
    cloud.put(NEUTRON, &["ports", id]).body(json!({"port": fields})).send().await
}

/// Deletes those that no server has, or that the server `gone` still seems to have.
pub(in crate::nova::server) async fn sweep(cloud: &Cloud, run: &mut Run, gone: &str) -> Result<()> {
    let [first, added] = descriptions(run);
    let call = cloud.get(NEUTRON, &["ports"]).query("description", &first);
    let mut ports = call.query("description", &added).list("ports").await?;
    ports.retain(|port| port["description"] == first || port["description"] == added);
    let recorded = run.instance.data.field(INTERNAL_PORTS).strings();
    let others = recorded.iter().map(String::as_str).filter(|id| !pluck(&ports, "id").contains(id));
    let others = Collection::PORTS.with_ids(cloud, &Vec::from_iter(others)).await?;
    ports.extend(others.into_iter().filter(|port| is_own(run, port)));
    let (free, used): (Vec<_>, Vec<_>) =
        ports.iter().partition(|port| port["device_id"] == "" || port["device_id"] == gone);
    delete(cloud, pluck(free, "id")).await?;
    run.instance.data.insert(INTERNAL_PORTS.to_owned(), pluck(used, "id").into());
    Ok(())
}

/// Deletes those that a create has made and no server has.
pub(in crate::nova::server) async fn delete_leftovers(cloud: &Cloud, run: &Run) -> Result<()> {
    let [first, _] = descriptions(run);
    let ports = Collection::PORTS.having(cloud, "description", &first).await?;
    delete(cloud, pluck(ports.iter().filter(|port| port["device_id"] == ""), "id")).await
}

pub(super) async fn delete(cloud: &Cloud, ids: Vec<&str>) -> Result<()> {
    for id in ids {
        cloud.delete(NEUTRON, &["ports", id]).send_if_present().await?;
    }
    Ok(())
}
