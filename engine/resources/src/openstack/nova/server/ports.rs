//! The ports that a template gives a server, which pass to its replacement and back.
//!
//! Neutron's `device_id` says who has a port. Each step moves one port, in the template's order,
//! so that the guest finds its cards in the order that it knew.

use serde_json::json;
use settle_template::{Map, Value};

use super::show;
use crate::openstack::Cloud;
use crate::openstack::client::Service::{Compute, Network};
use crate::openstack::lookup::{Collection, NOT_FOUND, items};
use crate::openstack::steps::{physical_id, text, value, wait};
use crate::{Failure, Run, Step};

pub(super) fn any(properties: &Map) -> bool {
    cards(properties).next().is_some()
}

pub(super) fn are_shared(held: &Map, wanted: &Map) -> bool {
    cards(held).any(|(port, _)| cards(wanted).any(|(other, _)| port == other))
}

pub(super) async fn detach(cloud: &Cloud, run: &mut Run) -> Result<Step, Failure> {
    let id = physical_id(&run.instance)?;
    let Some(server) = show(cloud, &id).await? else { return Ok(Step::Done) };
    if server["status"] == "BUILD" {
        return Ok(wait(run, "the server to be built"));
    }
    let Some((port, _)) = first_port(cloud, run, |device| *device == id).await? else {
        return Ok(Step::Done);
    };
    if server["status"] == "ERROR" {
        // Nova detaches nothing from a broken server.
        let body = json!({"port": {"device_id": "", "device_owner": ""}});
        cloud.put(Network, &Collection::PORTS.at(&[&port])).body(body).send_if_present().await?;
    } else if run.progress["detaching"] != port {
        cloud.delete(Compute, &["servers", &id, "os-interface", &port]).send_if_present().await?;
        run.progress = json!({"detaching": port});
    }
    Ok(wait(run, format!("the server to give up port {port}")))
}

pub(super) async fn attach(cloud: &Cloud, run: &mut Run) -> Result<Step, Failure> {
    let id = physical_id(&run.instance)?;
    if show(cloud, &id).await?.is_none_or(|server| server["status"] == "ERROR") {
        return Ok(Step::Done);
    }
    let Some((port, tag)) = first_port(cloud, run, |device| *device != id).await? else {
        return Ok(Step::Done);
    };
    let mut attachment = json!({"port_id": port});
    if let Some(tag) = tag {
        attachment["tag"] = tag.into();
    }
    cloud
        .post(Compute, &["servers", &id, "os-interface"])
        .body(json!({"interfaceAttachment": attachment}))
        .send()
        .await?;
    Ok(wait(run, format!("the server to take back port {port}")))
}

/// The port, and the tag, of each card that has a port.
fn cards(properties: &Map) -> impl Iterator<Item = (&str, Option<&str>)> {
    let entries = items(value(properties, "networks")).iter().filter_map(Value::as_object);
    entries.filter_map(|entry| Some((text(entry, "port")?, text(entry, "tag"))))
}

/// The id and tag of the first port that still exists and whose `device_id` passes the test.
async fn first_port(
    cloud: &Cloud,
    run: &Run,
    test: impl Fn(&Value) -> bool,
) -> Result<Option<(String, Option<String>)>, Failure> {
    for (name, tag) in Vec::from_iter(cards(&run.instance.properties)) {
        let id = match Collection::PORTS.resolve(cloud, name).await {
            Err(failure) if failure.kind == NOT_FOUND => continue,
            outcome => outcome?,
        };
        if Collection::PORTS.show(cloud, &id).await?.is_some_and(|port| test(&port["device_id"])) {
            return Ok(Some((id, tag.map(str::to_owned))));
        }
    }
    Ok(None)
}
