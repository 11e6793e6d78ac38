//! Comparing a server with new properties, and saying what an update would erase.

use serde_json::json;
use settle_resources::{Descriptor, Existing, Fields, Finding, Instance, Provider, Result};
use settle_template::{Map, Value};

use super::{disks, flavor_id, has_worked, is_lost, network, show, update};
use crate::client::lookup::{is_uuid, pluck};
use crate::client::{Cloud, Collection};
use crate::server_status::Change;
use crate::shape::compare::{all, as_wanted, fields, meaning, next_update, normalize};
use crate::shape::restore;
use crate::shape::steps::physical_id;

pub(super) async fn compare(
    kind: &dyn Provider,
    cloud: &Cloud,
    held: &mut Existing,
    wanted: &Map,
) -> Result<Finding> {
    let server = show(cloud, &physical_id(&held.instance)?).await?;
    let Some(server) = server.filter(|server| !is_lost(server)) else { return Ok(Finding::Gone) };
    let is_broken = server["status"] == "ERROR";
    if is_broken && !has_worked(&held.instance, &server) {
        return Ok(Finding::NeverWorked);
    }
    restore::reconcile(held, "image", wanted);
    if held
        .former_properties
        .iter()
        .all(|it| it.get("image") == held.instance.properties.get("image"))
    {
        infer_image(cloud, &held.instance, &server);
    }
    infer_names(cloud, &held.instance, &server).await?;
    let actual = actual(kind.descriptor(), cloud, held, &server, wanted).await?;
    normalize(kind.descriptor(), cloud, held, wanted, &actual).await?;
    let Some(run) = next_update(kind, held, wanted) else { return Ok(Finding::Usable) };

    // The update begins by ending these two, with a rebuild or with the confirmation of its resize.
    let is_ended = is_broken || (server["status"] == "VERIFY_RESIZE" && run.changes("flavor"));
    let is_open = |change| matches!(change, Change::Rebuild) && run.property("image").has_unknown();
    let require =
        |change: Change| if is_ended || is_open(change) { Ok(()) } else { change.check(&server) };
    let mut losses = Vec::new();
    match update::rebuild_due(cloud, &run, &server).await? {
        Some(rebuild) => {
            require(Change::Rebuild)?;
            losses.push(format!("{} erases its root disk", rebuild.reason));
        }
        None if is_broken => return Err(super::kept(&run.instance, &server)),
        None if update::password_due(&run).is_some() => require(Change::Password)?,
        None => {}
    }
    if run.changes("flavor") {
        require(Change::Resize)?;
    }
    if run.changes("metadata") || run.changes("tags") {
        require(Change::Labels)?;
    }
    if run.changes("networks")
        && let Some(plan) = network::intended(cloud, &run).await?
    {
        if plan.rewires() {
            require(Change::Ports)?;
        }
        losses.extend(network::losses(&run, plan));
    }
    Ok(if losses.is_empty() { Finding::Usable } else { Finding::Erased(losses.join("; ")) })
}

/// Takes an image's name that is not on record, as after an adoption, to mean the server's image.
pub(super) fn infer_image(cloud: &Cloud, instance: &Instance, server: &Value) {
    let (image, among) = (&server["image"]["id"], Collection::IMAGES);
    if let Some((name, id)) = instance.property("image").text().zip(image.as_str())
        && !is_uuid(name)
        && cloud.recall(among, name).is_none()
        && restore::stands_for(instance, image) == image
    {
        cloud.remember(among, name, id);
    }
}

/// Likewise for its flavor and networks. Nova shows what the flavor was called, and the stored
/// addresses what the networks were.
pub(super) async fn infer_names(cloud: &Cloud, instance: &Instance, server: &Value) -> Result<()> {
    if let Some(name) = instance.property("flavor").text()
        && server["flavor"]["original_name"] == name
        && cloud.recall(Collection::FLAVORS, name).is_none()
        && let Value::String(id) = flavor_id(cloud, &physical_id(instance)?).await?
    {
        cloud.remember(Collection::FLAVORS, name, &id);
    }
    for name in pluck(instance.property("networks").list(), "network") {
        let mac =
            &instance.attributes.field("addresses").value()[name][0]["OS-EXT-IPS-MAC:mac_addr"];
        if let Some(mac) =
            mac.as_str().filter(|_| cloud.recall(Collection::NETWORKS, name).is_none())
        {
            let ports = Collection::PORTS.having(cloud, "mac_address", mac).await?;
            let own = ports.iter().filter(|port| port["device_id"] == server["id"]);
            if let [id] = pluck(own, "network_id")[..] {
                cloud.remember(Collection::NETWORKS, name, id);
            }
        }
    }
    Ok(())
}

/// What Nova shows of the properties that are fixed at the boot.
pub(super) fn fixed(server: &Value, wanted: &Map) -> Map {
    let mut actual = fields([
        ("availability_zone", &server["OS-EXT-AZ:availability_zone"]),
        ("config_drive", &json!(server["config_drive"] == "True")),
        ("diskConfig", &server["OS-DCF:diskConfig"]),
    ]);
    // `ZONE:HOST` asks for more than the zone, so only the record can tell whether it is new.
    if wanted.field("availability_zone").text().is_some_and(|zone| zone.contains(':')) {
        actual.shift_remove("availability_zone");
    }
    actual
}

/// The properties whose change would cost the server its disk, as it has them.
async fn actual(
    descriptor: &Descriptor,
    cloud: &Cloud,
    held: &Existing,
    server: &Value,
    wanted: &Map,
) -> Result<Map> {
    let id = physical_id(&held.instance)?;
    let changes = |key: &str| {
        all(held).any(|it| it.get(key) != wanted.get(key)) && !wanted.field(key).has_unknown()
    };
    let mut actual = fixed(server, wanted);
    // While a resize awaits its confirmation, Nova shows a flavor that the server may yet lose.
    if changes("flavor") && server["status"] != "VERIFY_RESIZE" && !super::is_busy(server) {
        actual.insert("flavor".to_owned(), flavor_id(cloud, &id).await?);
    }
    if changes("image") {
        let image = &server["image"]["id"];
        let is_wanted =
            meaning(descriptor, cloud, "image", wanted.field("image").value()).await? == *image;
        let image = if is_wanted { image } else { restore::stands_for(&held.instance, image) };
        actual.insert("image".to_owned(), image.clone());
    }
    if disks::FORMS.into_iter().any(changes)
        && !disks::FORMS.iter().any(|form| wanted.field(form).has_unknown())
        && disks::are_same(descriptor, cloud, &held.instance.properties, wanted, server).await?
    {
        actual.extend(as_wanted(wanted, &disks::FORMS));
    }
    Ok(actual)
}
