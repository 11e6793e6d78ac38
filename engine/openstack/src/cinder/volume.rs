//! `OS::Cinder::Volume`.
//!
//! Its marker is a key of its metadata, which goes as soon as the volume is on record. A backup
//! carries metadata along, so the marker would otherwise turn up on volumes that are no duplicates.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Claim, Descriptor, Existing, Failure, Field, Fields, Finding, Instance, Property, Result, Run,
    Step,
};
use settle_template::{Constraint, Map, Value, python};

use super::backup::{self, VolumeBackup};
use super::volume_change;
use crate::client::lookup::pluck;
use crate::client::{CINDER, Collection, Feature};
use crate::shape::compare::{as_wanted, fields};
use crate::shape::object::{
    Api, Condition, Created, Hooks, Object, Proof, added_keys, among, own_keys,
};
use crate::shape::snapshot_copy::{cannot_keep, keep_before_delete};
use crate::shape::steps::{self, name, note, noted, physical_id, wait};

/// The key of the marker in the metadata.
pub(super) const MARKER: &str = "settle_marker";
/// The keys that Cinder itself puts into the metadata.
pub(super) const CINDERS_KEYS: [&str; 3] = ["readonly", "attached_mode", "src_backup_id"];
/// A note that Cinder has accepted the delete.
const DELETING: &str = "deleting";

/// What a volume can be filled from: the property, the field, and where its name is looked up.
const SOURCES: [(&str, &str, Collection); 4] = [
    ("backup_id", "backup_id", Collection::VOLUME_BACKUPS),
    ("image", "imageRef", Collection::IMAGES),
    ("snapshot_id", "snapshot_id", Collection::VOLUME_SNAPSHOTS),
    ("source_volid", "source_volid", Collection::VOLUMES),
];

pub(crate) fn resource_type() -> Object {
    let descriptor = Descriptor::new("OS::Cinder::Volume", "A disk that outlives servers.")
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
            ]);
    let updatable =
        ["name", "description", "size", "volume_type", "backup_id", "metadata", "read_only"];
    Object::new(Collection::VOLUMES, descriptor)
        .apart(updatable)
        .live(["attachments", "attachments_list", "status"])
        .copied_as(backup::NAME, "backup_id")
        .hooks(Volume)
}

struct Volume;

#[async_trait]
impl Hooks for Volume {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        if given.field("backup_id").is_unset() {
            given.not_both("image", "snapshot_id")?;
            given.not_both("image", "source_volid")?;
            given.not_both("snapshot_id", "source_volid")?;
        }
        given.at_least_one(&["size", "snapshot_id", "source_volid", "backup_id"])
    }

    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        Proof::marker(MARKER, run, None)
    }

    async fn create(&self, api: &Api<'_>, run: &Run) -> Result<Created> {
        let properties = &run.instance.properties;
        let mut volume =
            json!({"name": name(run), "metadata": properties.field("metadata").text_map()});
        volume["metadata"][MARKER] = run.marker.as_str().into();
        volume["size"] = properties.field("size").value().clone();
        for key in ["availability_zone", "description"] {
            volume[key] = properties.field(key).text().into();
        }
        if let Some(kind) = properties.field("volume_type").text() {
            volume["volume_type"] =
                Collection::VOLUME_TYPES.resolve(&api.cloud, kind).await?.into();
        }
        let mut call = api.cloud.post(CINDER, &["volumes"]);
        let source =
            SOURCES.iter().find_map(|it| Some((properties.field(it.0).text()?, it.1, it.2)));
        if let Some((source, field, among)) = source {
            volume[field] = among.resolve(&api.cloud, source).await?.into();
            if field == "backup_id" {
                call = call.needs(Feature::VOLUME_FROM_BACKUP);
            }
        }
        let mut body = json!({"volume": volume});
        if let Some(hints) = properties.get("scheduler_hints") {
            body["OS-SCH-HNT:scheduler_hints"] = hints.clone();
        }
        Ok(call.body(body).object("volume").await?.id.into())
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        let filter = json!({MARKER: run.marker}).to_string();
        let call = api.cloud.get(CINDER, &["volumes", "detail"]).query("metadata", &filter);
        let mut volumes = call.list("volumes").await?;
        volumes.retain(|volume| volume["metadata"][MARKER] == run.marker);
        Ok(volumes)
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, it: &mut Value) -> Result<Step> {
        let step = volume_change::step(&api.cloud, &physical_id(&run.instance)?, run, it).await?;
        if step == Step::Done {
            *it = api.existing(&run.instance).await?;
        }
        Ok(step)
    }

    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        let Some(volume) = api.show(&run.instance).await? else { return Ok(Step::Done) };
        let (id, it) = (&physical_id(&run.instance)?, &volume);
        // One that never worked has nothing to keep.
        let keeps = run.instance.snapshot_on_delete && volume_change::has_worked(&run.instance, it);
        if keeps && status(it) != "deleting" && !noted(run, DELETING) {
            if status(it).starts_with("error") {
                return Err(cannot_keep("volume", id, status(it)));
            }
            match keep_before_delete::<VolumeBackup>(&api.cloud, run).await? {
                Step::Done => {}
                step => return Ok(step),
            }
        }
        match status(it) {
            // A server that has just gone may take a moment more to let go.
            status @ ("in-use" | "attaching" | "detaching" | "reserved") => {
                let servers = pluck(it.field("attachments").list(), "server_id").join(", ");
                let by = if servers.is_empty() { servers } else { format!(" by server {servers}") };
                let message = format!("Volume in use{by}: the status of {id} is {status}");
                return Err(Failure::transient("Error", message));
            }
            "awaiting-transfer" => {
                return Err(Failure::new(
                    "Error",
                    format!(
                        "The volume {id} is on offer to another project; delete that transfer first"
                    ),
                ));
            }
            status if is_busy(status) => {}
            status if noted(run, DELETING) => return Err(steps::in_error(status, "delete")),
            _ if !api.cloud.delete(CINDER, &["volumes", id]).send_if_present().await? => {
                return Ok(Step::Done);
            }
            _ => note(run, DELETING),
        }
        Ok(wait(run, "the volume to go"))
    }

    fn condition(&self, _: &Api<'_>, instance: &Instance, volume: &Value) -> Condition {
        match status(volume) {
            "deleting" => Condition::Deleting,
            "error" if !volume_change::has_worked(instance, volume) => Condition::NeverWorked,
            status if status.starts_with("error") => Condition::Broken,
            _ => Condition::Ready,
        }
    }

    async fn actual(
        &self,
        _: &Api<'_>,
        held: &mut Existing,
        volume: &Value,
        wanted: &Map,
    ) -> Result<Map> {
        let mut actual = fields([
            ("backup_id", &volume_change::backup_held(held)),
            ("image", &volume["volume_image_metadata"]["image_id"]),
        ]);
        // Beside a backup, the template's other sources have no effect.
        let has_backup = |properties: &Map| properties.field("backup_id").text().is_some();
        if has_backup(wanted) && has_backup(&held.instance.properties) {
            actual.extend(as_wanted(wanted, &["image", "snapshot_id", "source_volid"]));
        }
        Ok(actual)
    }

    async fn preview(&self, api: &Api<'_>, run: &Run, volume: &Value) -> Result<Finding> {
        volume_change::preview(&api.cloud, run, volume).await
    }

    async fn drift(&self, api: &Api<'_>, instance: &Instance, volume: &Value) -> Result<Map> {
        let properties = &instance.properties;
        let mut actual = json!({});
        for key in ["description", "name", "size", "volume_type"] {
            if properties.contains_key(key) || key == "description" {
                actual[key] = volume[key].clone();
            }
        }
        if properties.contains_key("read_only") {
            actual["read_only"] = is_read_only(volume).into();
        }
        let mut drift = api.drift_from(instance, actual).await?;
        let metadata = volume["metadata"]
            .as_object()
            .and_then(|held| own_keys(held, instance.property("metadata")));
        drift.extend(metadata.map(|held| ("metadata".to_owned(), held)));
        Ok(drift)
    }

    async fn undeclared(
        &self,
        _: &Api<'_>,
        instance: &Instance,
        volume: &Value,
    ) -> Result<Vec<Claim>> {
        let mut found = Vec::new();
        // Only a volume that Settle has made tells which keys its storage driver gave it.
        if let Some(usual) = instance.data.get(volume_change::DRIVERS_KEYS).map(Field::from) {
            let mut added = added_keys(&volume["metadata"], instance.property("metadata"));
            added.retain(|key| {
                !CINDERS_KEYS.contains(&key.as_str()) && !usual.texts().contains(key.as_str())
            });
            found.extend(added.iter().map(|key| among(key, "metadata")));
        }
        found.extend(
            matches!(status(volume), "awaiting-transfer" | "maintenance")
                .then(|| Claim::new(format!("the status {}", status(volume)))),
        );
        Ok(found)
    }

    /// Heat gives most of them as Python would print them, and templates depend on that.
    async fn attribute(&self, _: &Api<'_>, volume: &Value, name: &str) -> Result<Value> {
        Ok(match name {
            "attachments_list" => volume["attachments"].clone(),
            "display_description" => volume["description"].clone(),
            "display_name" => volume["name"].clone(),
            "metadata" => python::to_json(&volume["metadata"], false).into(),
            "metadata_values" => volume["metadata"].clone(),
            _ => python::to_text(&volume[name]).into(),
        })
    }
}

pub(super) fn status(volume: &Value) -> &str {
    volume.field("status").str()
}

/// Whether Cinder will end this status by itself.
pub(super) fn is_busy(status: &str) -> bool {
    !matches!(status, "available" | "in-use") && !status.starts_with("error")
}

pub(super) fn is_read_only(volume: &Value) -> bool {
    volume["metadata"]["readonly"] == "True"
}
