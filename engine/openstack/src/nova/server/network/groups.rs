//! A server's `security_groups`, which are those of the ports that were made for it.

use std::collections::BTreeSet;

use serde_json::json;
use settle_resources::{Claim, Fields, Instance, Result, Run};
use settle_template::{Map, Value};

use super::nic::{Nic, assign, is_automatic};
use super::plan;
use crate::claims::{self, id_if_known};
use crate::client::{Cloud, Collection, NEUTRON};
use crate::shape::object::among;
use crate::shape::steps::physical_id;

const KEY: &str = "security_groups";

/// The ids of the groups that properties ask for. Without any, that is the project's default one.
async fn asked(cloud: &Cloud, properties: &Map) -> Result<BTreeSet<String>> {
    let mut names = properties.field(KEY).strings();
    if names.is_empty() {
        names.insert("default".to_owned());
    }
    let mut ids = BTreeSet::new();
    for name in names {
        ids.insert(id_if_known(cloud, Collection::SECURITY_GROUPS, &name).await?.unwrap_or(name));
    }
    Ok(ids)
}

/// The ports that were made for the server and filter traffic, and those that no NIC stands for.
async fn ports(cloud: &Cloud, instance: &Instance) -> Result<(Vec<Value>, Vec<Value>)> {
    let nics = Nic::held(cloud, &instance.properties).await?;
    let all = plan::attached(cloud, &physical_id(instance)?).await?;
    let assigned = Vec::from_iter(nics.iter().zip(assign(&nics, &all, |_, _| true)));
    let (mut own, mut others) = (Vec::new(), Vec::new());
    for (place, port) in all.iter().enumerate() {
        let is_chosen = |nic: &Nic| {
            nic.port.is_some() || nic.extras.field("value_specs").field(KEY).known().is_some()
        };
        match assigned.iter().find(|(_, it)| *it == Some(port)) {
            Some((nic, _)) if is_chosen(nic) => {}
            None if place > 0 || !is_automatic(&instance.properties) => others.push(port.clone()),
            _ if port["port_security_enabled"] == false || port.get(KEY).is_none() => {}
            _ => own.push(port.clone()),
        }
    }
    Ok((own, others))
}

/// Gives those ports the groups of the run's properties. One that someone has added stays.
pub(in crate::nova::server) async fn update(cloud: &Cloud, run: &Run) -> Result<()> {
    let mut former = BTreeSet::new();
    for properties in &run.former_properties {
        former.extend(asked(cloud, properties).await?);
    }
    let wanted = asked(cloud, &run.instance.properties).await?;
    for port in ports(cloud, &run.instance).await?.0 {
        let held = port.field(KEY).strings();
        let groups = &(&held - &former) | &wanted;
        if groups != held {
            let call = cloud.put(NEUTRON, &["ports", port.field("id").str()]);
            call.body(json!({"port": {KEY: groups}})).send().await?;
        }
    }
    Ok(())
}

/// What the ports have in place of the property's value, if one of them lacks a group.
pub(in crate::nova::server) async fn observe(
    cloud: &Cloud,
    instance: &Instance,
) -> Result<Option<Value>> {
    let (own, _) = ports(cloud, instance).await?;
    if own.is_empty() {
        return Ok(None);
    }
    let wanted = asked(cloud, &instance.properties).await?;
    let mut left = wanted.clone();
    left.retain(|id| own.iter().all(|port| port.field(KEY).texts().contains(id.as_str())));
    // An empty list would stand for the default group, which may be the very one that is missing.
    let none = instance.property(KEY).is_unset().then(|| "(none)".to_owned());
    Ok((left != wanted).then(|| left.into_iter().chain(none).collect()))
}

/// The groups and the ports that others have given the server.
pub(in crate::nova::server) async fn undeclared(
    cloud: &Cloud,
    instance: &Instance,
) -> Result<Vec<Claim>> {
    let (own, others) = ports(cloud, instance).await?;
    let mut found = Vec::from_iter(others.iter().map(|port| claims::port(port.field("id").str())));
    let held = BTreeSet::from_iter(own.iter().flat_map(|port| port.field(KEY).strings()));
    if !held.is_empty() {
        found.extend(
            (&held - &asked(cloud, &instance.properties).await?).iter().map(|id| among(id, KEY)),
        );
    }
    Ok(found)
}
