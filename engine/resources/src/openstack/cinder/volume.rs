//! `OS::Cinder::Volume`.
//!
//! Its marker is a key of its metadata, which goes as soon as the volume is on record. A backup
//! carries metadata along, so the marker would otherwise turn up on volumes that are no twins.

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Constraint, Map, Value, python};

use super::backup::VolumeBackup;
use super::volume_change;
use crate::openstack::Cloud;
use crate::openstack::client::Service::Volume as Cinder;
use crate::openstack::compare::{as_wanted, fields};
use crate::openstack::given::Given;
use crate::openstack::lifecycle::{
    Keepsake, Object, cannot_keep, keep_before_delete, name, note, noted, text_map,
};
use crate::openstack::lookup::{Collection, items, oldest_first, texts};
use crate::openstack::steps::{self, text, value, wait};
use crate::{Failure, Finding, Held, Instance, Part, Property, Run, Schema, Step};

/// The key of the marker in the metadata.
pub(super) const MARKER: &str = "settle_marker";
/// The keys that Cinder itself puts into the metadata.
const CINDERS_KEYS: [&str; 3] = ["readonly", "attached_mode", "src_backup_id"];
/// A note that Cinder has accepted the delete.
const DELETING: &str = "deleting";

/// What a volume can be filled from: the property, the field, and where its name is looked up.
const SOURCES: [(&str, &str, Collection); 4] = [
    ("backup_id", "backup_id", Collection::VOLUME_BACKUPS),
    ("image", "imageRef", Collection::IMAGES),
    ("snapshot_id", "snapshot_id", Collection::VOLUME_SNAPSHOTS),
    ("source_volid", "source_volid", Collection::VOLUMES),
];

pub(super) struct Volume;

#[async_trait]
impl Object for Volume {
    const COLLECTION: Collection = Collection::VOLUMES;
    const MARKED: bool = true;
    const LIVE: &'static [&'static str] = &["attachments", "attachments_list", "status"];
    const KEEPS_CONTENTS: bool = true;
    const RESTORES: Option<&'static str> = Some("backup_id");

    fn schema(&self) -> Schema {
        Schema::new("OS::Cinder::Volume", "A disk that outlives servers.")
            .properties([
                Property::string("name").about("Its name. One is made up if none is given.").updatable(),
                Property::string("description").about("What it is for.").updatable(),
                Property::integer("size")
                    .about("Its size in GiB, which can only grow.")
                    .constraint(Constraint::range(Some(1.0), None))
                    .updatable(),
                Collection::VOLUME_TYPES
                    .property("volume_type")
                    .about("The name or id of its type.")
                    .updatable(),
                Property::string("availability_zone").about("The zone to make it in.").any_if_absent(),
                Collection::IMAGES
                    .property("image")
                    .about("The name or id of an image to fill it from.")
                    .alias("imageRef")
                    .any_if_absent(),
                Collection::VOLUME_SNAPSHOTS.property("snapshot_id").about("A snapshot to fill it from.").any_if_absent(),
                Collection::VOLUMES.property("source_volid").about("A volume to copy.").any_if_absent(),
                Collection::VOLUME_BACKUPS
                    .property("backup_id")
                    .about("A backup to fill it from, in place of any other source. A change overwrites it.")
                    .any_if_absent()
                    .updatable(),
                Property::map("metadata")
                    .about("Keys and values. Values other than text become JSON.")
                    .default(Map::new())
                    .updatable(),
                Property::boolean("read_only").about("Whether servers may only read it.").updatable(),
                Property::map("scheduler_hints").about("Hints on where to put it.").any_if_absent(),
                // Cinder takes this from the volume's type.
                Property::boolean("multiattach").default(false).unsupported(),
            ])
            .attributes([
                ("attachments", "Its attachments, as text."),
                ("attachments_list", "Its attachments."),
                ("availability_zone", "Its zone."),
                ("bootable", "Whether a server can boot from it, as text."),
                ("created_at", "When it was made."),
                ("display_description", "What it is for."),
                ("display_name", "Its name."),
                ("encrypted", "Whether it is encrypted, as text."),
                ("metadata", "Its keys and values, as JSON text."),
                ("metadata_values", "Its keys and values."),
                ("multiattach", "Whether several servers can use it at once, as text."),
                ("size", "Its size in GiB, as text."),
                ("snapshot_id", "The id of the snapshot that it was filled from."),
                ("source_volid", "The id of the volume that it is a copy of."),
                ("status", "Its status."),
                ("volume_type", "The name of its type."),
            ])
    }

    fn validate(&self, given: Given<'_>) -> Result<(), Failure> {
        if given.get("backup_id").is_unset() {
            given.not_both("image", "snapshot_id")?;
            given.not_both("image", "source_volid")?;
            given.not_both("snapshot_id", "source_volid")?;
        }
        given.at_least_one(&["size", "snapshot_id", "source_volid", "backup_id"])
    }

    async fn make(&self, cloud: &Cloud, run: &mut Run) -> Result<String, Failure> {
        let properties = &run.instance.properties;
        let mut volume = json!({"name": name(run), "metadata": text_map(properties, "metadata")});
        volume["metadata"][MARKER] = run.marker.as_str().into();
        volume["size"] = value(properties, "size").clone();
        for key in ["availability_zone", "description"] {
            volume[key] = text(properties, key).into();
        }
        if let Some(kind) = text(properties, "volume_type") {
            volume["volume_type"] = Collection::VOLUME_TYPES.resolve(cloud, kind).await?.into();
        }
        let mut call = cloud.post(Cinder, &["volumes"]);
        let source = SOURCES.iter().find_map(|it| Some((text(properties, it.0)?, it.1, it.2)));
        if let Some((source, field, among)) = source {
            volume[field] = among.resolve(cloud, source).await?.into();
            if field == "backup_id" {
                call = call.microversion("3.47");
            }
        }
        let mut body = json!({"volume": volume});
        if let Some(hints) = properties.get("scheduler_hints") {
            body["OS-SCH-HNT:scheduler_hints"] = hints.clone();
        }
        Ok(call.body(body).object("volume").await?.id)
    }

    async fn candidates(&self, cloud: &Cloud, run: &Run) -> Result<Vec<String>, Failure> {
        let filter = json!({MARKER: run.marker}).to_string();
        let call = cloud.get(Cinder, &["volumes", "detail"]).query("metadata", &filter);
        let mut volumes = call.list("volumes").await?;
        volumes.retain(|volume| volume["metadata"][MARKER] == run.marker);
        Ok(oldest_first(volumes, "created_at"))
    }

    async fn shape(
        &self,
        cloud: &Cloud,
        id: &str,
        run: &mut Run,
        it: &Value,
    ) -> Result<Step, Failure> {
        volume_change::step(cloud, id, run, it).await
    }

    async fn remove(
        &self,
        cloud: &Cloud,
        id: &str,
        run: &mut Run,
        it: &Value,
    ) -> Result<Step, Failure> {
        // One that never worked has nothing to keep.
        let keeps = run.instance.snapshot_on_delete && volume_change::has_worked(&run.instance, it);
        if keeps && status(it) != "deleting" && !noted(run, DELETING) {
            if status(it).starts_with("error") {
                return Err(cannot_keep("volume", id, status(it)));
            }
            match keep_before_delete::<VolumeBackup>(cloud, run).await? {
                Step::Done => {}
                step => return Ok(step),
            }
        }
        match status(it) {
            // A server that has just gone may take a moment more to let go.
            status @ ("in-use" | "attaching" | "detaching" | "reserved") => {
                let servers = texts(items(&it["attachments"]), "server_id").join(", ");
                let by = if servers.is_empty() { servers } else { format!(" by server {servers}") };
                let message = format!("Volume in use{by}: the status of {id} is {status}");
                return Err(Failure::transient("Error", message));
            }
            status if is_busy(status) => {}
            status if noted(run, DELETING) => return Err(steps::in_error(status, "delete")),
            _ if !cloud.delete(Cinder, &["volumes", id]).send_if_present().await? => {
                return Ok(Step::Done);
            }
            _ => note(run, DELETING),
        }
        Ok(wait(run, "the volume to go"))
    }

    fn defect(&self, volume: &Value) -> Option<String> {
        let status = status(volume);

        (status.starts_with("error") || status == "deleting")
            .then(|| format!("The volume's status is {status}"))
    }

    fn loss(&self, volume: &Value, instance: &Instance) -> Option<Finding> {
        match status(volume) {
            "deleting" => Some(Finding::Gone),
            "error" if !volume_change::has_worked(instance, volume) => Some(Finding::NeverWorked),
            _ => None,
        }
    }

    async fn fixed(
        &self,
        _: &Cloud,
        volume: &Value,
        held: &mut Held,
        wanted: &Map,
    ) -> Result<Map, Failure> {
        let mut actual = fields([
            ("availability_zone", &volume["availability_zone"]),
            ("backup_id", &volume_change::backup_held(held)),
            ("image", &volume["volume_image_metadata"]["image_id"]),
            ("snapshot_id", &volume["snapshot_id"]),
            ("source_volid", &volume["source_volid"]),
        ]);
        // Beside a backup, the template's other sources have no effect.
        let has_backup = |properties| text(properties, "backup_id").is_some();
        if has_backup(wanted) && has_backup(&held.instance.properties) {
            actual.extend(as_wanted(wanted, &["image", "snapshot_id", "source_volid"]));
        }
        Ok(actual)
    }

    async fn foresee(&self, cloud: &Cloud, run: &Run, volume: &Value) -> Result<Finding, Failure> {
        volume_change::foresee(cloud, run, volume).await
    }

    fn actual(&self, volume: &Value, properties: &Map) -> Value {
        let mut actual = json!({"metadata": own_metadata(volume, properties)});
        for key in ["description", "name", "size", "volume_type"] {
            if properties.contains_key(key) || key == "description" {
                actual[key] = volume[key].clone();
            }
        }
        if properties.contains_key("read_only") {
            actual["read_only"] = is_read_only(volume).into();
        }
        actual
    }

    /// Heat gives most of them as Python would print them, and templates depend on that.
    fn attribute(&self, volume: &Value, name: &str) -> Value {
        match name {
            "attachments_list" => volume["attachments"].clone(),
            "display_description" => volume["description"].clone(),
            "display_name" => volume["name"].clone(),
            "metadata" => python::to_json(&volume["metadata"], false).into(),
            "metadata_values" => volume["metadata"].clone(),
            _ => python::to_text(&volume[name]).into(),
        }
    }

    fn snapshot_part(&self, instance: &Instance) -> Option<Part> {
        VolumeBackup::part(instance)
    }
}

pub(super) fn status(volume: &Value) -> &str {
    volume["status"].as_str().unwrap_or_default()
}

/// Whether Cinder will end this status by itself.
pub(super) fn is_busy(status: &str) -> bool {
    !matches!(status, "available" | "in-use") && !status.starts_with("error")
}

pub(super) fn is_read_only(volume: &Value) -> bool {
    volume["metadata"]["readonly"] == "True"
}

/// The metadata, without what Cinder has added to the template's.
pub(super) fn own_metadata(volume: &Value, properties: &Map) -> Map {
    let mut metadata = volume["metadata"].as_object().cloned().unwrap_or_default();
    metadata.retain(|key, _| {
        !CINDERS_KEYS.contains(&&**key) || value(properties, "metadata").get(key).is_some()
    });
    metadata
}
