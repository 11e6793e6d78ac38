//! A server as it really is, and as Heat exports it.

use serde_json::json;
use settle_resources::{Claim, Failure, Field, Fields, Health, Instance, Observed, Result};
use settle_template::{Map, Value, python};

use super::network::own::INTERNAL_PORTS;
use super::{
    DISKS, SOUND, attributes, broken, compare, disks, flavor_id, is_lost, network, request, show,
    update,
};
use crate::claims;
use crate::client::lookup::{pluck, unless_missing};
use crate::client::{Cloud, Collection};
use crate::shape::object::{added_keys, among, differences, own_keys};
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
    let mut actual = json!({"tags": server.field("tags").texts().intersection(&properties.field("tags").texts()).collect::<Vec<_>>()});
    if properties.field("name").text().is_some() {
        actual["name"] = server["name"].clone();
    }
    let mut differing = differences(actual, properties);
    let metadata = server["metadata"]
        .as_object()
        .and_then(|held| own_keys(held, properties.field("metadata")));
    differing.extend(metadata.map(|held| ("metadata".to_owned(), held)));
    differing.extend(
        network::groups::observe(cloud, instance)
            .await?
            .map(|it| ("security_groups".to_owned(), it)),
    );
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

/// For an import, the properties that it has otherwise, and that no update would change without a loss.
pub(super) async fn identify(cloud: &Cloud, instance: &Instance) -> Result<Observed> {
    let (id, wanted) = (physical_id(instance)?, &*instance.properties);
    let server = show(cloud, &id).await?.filter(|server| !is_lost(server));
    let Some(server) = server else { return Ok(Observed::Gone) };
    if server["id"] != id {
        return Err(Failure::invalid(format!(
            "the id of that server is {}",
            server.field("id").str()
        )));
    }
    let mut fixed = compare::fixed(&server, wanted);
    fixed.insert("key_name".to_owned(), server["key_name"].clone());
    fixed.retain(|key, actual| wanted.field(key).is_set() && wanted[key] != *actual);

    // An image that is gone has no name left to compare.
    let image = server.field("image").field("id").str();
    if let Some(name) = wanted.field("image").text().filter(|name| *name != image)
        && (image.is_empty()
            || Collection::IMAGES.show(cloud, image).await?.is_some_and(|it| it["name"] != name))
    {
        fixed.insert("image".to_owned(), image.into());
    }
    let attached = pluck(server.field("os-extended-volumes:volumes_attached").list(), "id");
    if disks::given_volumes(cloud, wanted).await?.iter().any(|id| !attached.contains(&id.as_str()))
    {
        let forms = disks::FORMS.into_iter().filter(|form| !wanted.field(form).list().is_empty());
        fixed.extend(forms.map(|form| (form.to_owned(), json!(attached))));
    }
    Ok(Observed::Differs(fixed))
}

pub(super) async fn undeclared(cloud: &Cloud, instance: &Instance) -> Result<Vec<Claim>> {
    let Some(server) = show(cloud, &physical_id(instance)?).await? else { return Ok(Vec::new()) };
    let (status, mut found) = (server.field("status").str(), Vec::new());
    let is_as_left = status == "SUSPENDED" && instance.data.contains_key(super::power::SUSPENDED);
    if !matches!(status, "ACTIVE" | "MIGRATING" | "PASSWORD") && !is_as_left {
        found.push(Claim::new(format!("the status {status}")));
    }
    if let Some(name) = instance
        .attributes
        .get("name")
        .filter(|it| instance.property("name").is_unset() && **it != server["name"])
    {
        found.push(Claim::new(format!(
            "{} as its name, and had {}",
            server.field("name").str(),
            python::to_text(name)
        )));
    }
    found.extend(
        added_keys(&server["metadata"], instance.property("metadata"))
            .iter()
            .map(|key| among(key, "metadata")),
    );
    let tags = Field::from(&attributes::tags(&server, "")).strings();
    found.extend(
        tags.difference(&instance.property("tags").strings()).map(|tag| among(tag, "tags")),
    );
    found.extend(network::groups::undeclared(cloud, instance).await?);

    let attached = pluck(server.field("os-extended-volumes:volumes_attached").list(), "id");
    let mut own = instance.data.field(DISKS).strings();
    // An older record does not tell the volumes that Nova has made from those that others attached.
    let can_tell = !own.is_empty() || !disks::makes_volumes(&instance.properties);
    own.extend(disks::given_volumes(cloud, &instance.properties).await?);
    found.extend(
        attached.iter().filter(|id| can_tell && !own.contains(**id)).map(|id| claims::volume(id)),
    );
    found.extend(
        own.iter()
            .filter(|id| !attached.contains(&id.as_str()))
            .map(|id| Claim::new(format!("lost the volume {id}"))),
    );
    Ok(found)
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

pub(super) fn import(
    instance: &mut Instance,
    exported: settle_resources::Exported<'_>,
) -> Result<()> {
    if let Some(ports) = exported.data.field(INTERNAL_PORTS).text() {
        let ports: Value = serde_json::from_str(ports)
            .map_err(|_| Failure::invalid(format!("{INTERNAL_PORTS} is not JSON")))?;
        instance
            .data
            .insert(INTERNAL_PORTS.to_owned(), pluck(Field::from(&ports).list(), "id").into());
    }
    if exported.has_worked {
        instance.data.insert(SOUND.to_owned(), true.into());
        update::remember(instance, &update::UNSEEN);
    }
    crate::shape::steps::note_imported(instance, exported);
    Ok(())
}
