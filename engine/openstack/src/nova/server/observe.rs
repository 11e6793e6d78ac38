//! A server as it really is, and as Heat exports it.

use serde_json::json;
use settle_resources::{Failure, Field, Fields, Health, Instance, Observed, Result};
use settle_template::{Map, Value, python};

use super::network::own::INTERNAL_PORTS;
use super::{
    SOUND, attributes, broken, compare, flavor_id, is_lost, network, request, show, update,
};
use crate::client::Cloud;
use crate::client::lookup::{pluck, unless_missing};
use crate::shape::object::differences;
use crate::shape::restore;
use crate::shape::steps::{self, physical_id};

pub(super) async fn check(cloud: &Cloud, instance: &Instance) -> Result<Health> {
    let id = physical_id(instance)?;
    let Some(server) = show(cloud, &id).await? else {
        return Ok(Health::Broken(steps::vanished("server", &id).message));
    };
    Ok(match server.field("status").str() {
        "ACTIVE" | "MIGRATING" | "PASSWORD" => Health::Healthy,
        "ERROR" => Health::Broken(broken(&server).message),
        status => Health::Broken(format!("The server's status is {status}, not ACTIVE")),
    })
}

pub(super) async fn observe(cloud: &Cloud, instance: &Instance) -> Result<Observed> {
    let (id, properties) = (physical_id(instance)?, &instance.properties);
    let server = show(cloud, &id).await?.filter(|server| !is_lost(server));
    let Some(server) = server else { return Ok(Observed::Gone) };
    compare::infer_image(cloud, instance, &server);
    compare::infer_names(cloud, instance, &server).await?;
    let mut actual = json!({"metadata": server["metadata"], "tags": attributes::tags(&server, "")});
    if properties.field("name").text().is_some() {
        actual["name"] = server["name"].clone();
    }
    let mut differing = differences(actual, properties);
    // An image or a flavor that has been retired is no reason to touch the server.
    let flavor = flavor_id(cloud, &id).await?;
    if unless_missing(request::flavor(cloud, properties).await)?.is_some_and(|id| flavor != id) {
        differing.insert("flavor".to_owned(), flavor);
    }
    let image = &server["image"]["id"];
    if restore::stands_for(instance, image) == image
        && unless_missing(request::image(cloud, properties).await)?
            .flatten()
            .is_some_and(|id| *image != id)
    {
        differing.insert("image".to_owned(), image.clone());
    }
    differing
        .extend(network::observe(cloud, instance).await?.map(|it| ("networks".to_owned(), it)));
    Ok(Observed::Differs(differing))
}

/// Heat keeps each list of ports as JSON text.
pub(super) fn export(instance: &Instance) -> Map {
    let internal = Vec::from_iter(instance.data.field(INTERNAL_PORTS).strings());
    let external = network::named_ports(&instance.properties).map(str::to_owned).collect();
    let lists = [(INTERNAL_PORTS, internal), ("external_ports", external)];
    let lists = lists.into_iter().filter(|(_, ids)| !ids.is_empty());
    Map::from_iter(lists.map(|(key, ids)| {
        let ports = ids.iter().map(|id| json!({"id": id})).collect();
        (key.to_owned(), python::to_json(&ports, false).into())
    }))
}

pub(super) fn import(instance: &mut Instance, data: &Map) -> Result<()> {
    if let Some(ports) = data.field(INTERNAL_PORTS).text() {
        let ports: Value = serde_json::from_str(ports)
            .map_err(|_| Failure::invalid(format!("{INTERNAL_PORTS} is not JSON")))?;
        instance
            .data
            .insert(INTERNAL_PORTS.to_owned(), pluck(Field::from(&ports).list(), "id").into());
    }
    instance.data.insert(SOUND.to_owned(), true.into());
    update::remember(instance, &update::UNSEEN);
    Ok(())
}
