//! A server as it really is, and as Heat exports it.

use serde_json::json;
use settle_template::{Map, Value, python};

use super::network::own::INTERNAL_PORTS;
use super::{
    SOUND, attributes, broken, compare, flavor_id, is_lost, network, request, show, update,
};
use crate::openstack::Cloud;
use crate::openstack::lifecycle::{differences, text_set};
use crate::openstack::lookup::{items, texts, unless_missing};
use crate::openstack::restore;
use crate::openstack::steps::{self, physical_id, text, value};
use crate::{Failure, Health, Instance, Observed};

pub(super) async fn check(cloud: &Cloud, instance: &Instance) -> Result<Health, Failure> {
    let id = physical_id(instance)?;
    let Some(server) = show(cloud, &id).await? else {
        return Ok(Health::Broken(steps::vanished("server", &id).message));
    };
    Ok(match server["status"].as_str().unwrap_or_default() {
        "ACTIVE" | "MIGRATING" | "PASSWORD" => Health::Sound,
        "ERROR" => Health::Broken(broken(&server).message),
        status => Health::Broken(format!("The server's status is {status}, not ACTIVE")),
    })
}

pub(super) async fn observe(cloud: &Cloud, instance: &Instance) -> Result<Observed, Failure> {
    let (id, properties) = (physical_id(instance)?, &instance.properties);
    let server = show(cloud, &id).await?.filter(|server| !is_lost(server));
    let Some(server) = server else { return Ok(Observed::Gone) };
    compare::infer_image(cloud, instance, &server);
    compare::infer_names(cloud, instance, &server).await?;
    let mut actual = json!({"metadata": server["metadata"], "tags": attributes::tags(&server, "")});
    if text(properties, "name").is_some() {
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
    let internal = Vec::from_iter(text_set(value(&instance.data, INTERNAL_PORTS)));
    let external = network::named_ports(&instance.properties).map(str::to_owned).collect();
    let lists = [(INTERNAL_PORTS, internal), ("external_ports", external)];
    let lists = lists.into_iter().filter(|(_, ids)| !ids.is_empty());
    Map::from_iter(lists.map(|(key, ids)| {
        let ports = ids.iter().map(|id| json!({"id": id})).collect();
        (key.to_owned(), python::to_json(&ports, false).into())
    }))
}

pub(super) fn import(instance: &mut Instance, data: &Map) -> Result<(), Failure> {
    if let Some(ports) = text(data, INTERNAL_PORTS) {
        let ports: Value = serde_json::from_str(ports).map_err(|_| {
            Failure::new("StackValidationFailed", format!("{INTERNAL_PORTS} is not JSON"))
        })?;
        instance.data.insert(INTERNAL_PORTS.to_owned(), texts(items(&ports), "id").into());
    }
    instance.data.insert(SOUND.to_owned(), true.into());
    update::remember(instance, &update::UNSEEN);
    Ok(())
}
