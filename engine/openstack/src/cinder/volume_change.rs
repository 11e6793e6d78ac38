//! Bringing a volume to its properties, after it is made and in an update.
//!
//! Cinder restores a volume, or makes it read-only, only while no server has it. So it is taken
//! from its servers for that, and they are kept in the resource's data until it is back with them,
//! also if the change fails.

use serde_json::json;
use settle_resources::{
    Existing, Failure, Fields, Finding, Instance, Result, Run, Step, is_unknown,
};
use settle_template::{Map, Value};

use super::attachment::{attach, detach};
use super::volume::{CINDERS_KEYS, MARKER, is_busy, is_read_only, status};
use crate::client::lookup::pluck;
use crate::client::{CINDER, Cloud, Collection, Feature};
use crate::shape::object::added_keys;
use crate::shape::restore::{self, RESTORED};
use crate::shape::steps::{self, is_due, name, note, noted, store, wait, was_given};
use crate::shape::undo;

/// Keys of the resource's data, and stored names: the attachments to put back, the backup that the
/// volume was last filled from, and a flag that it has once it has worked.
const DETACHED: &str = "detached";
const FILLED_FROM: &str = "filled_from";
const SOUND: &str = "sound";
/// The key, in the resource's data, of the keys that the new volume had in its metadata unasked. A
/// stored name.
pub(super) const DRIVERS_KEYS: &str = "drivers_keys";
/// How long an update waits for a reserved volume to be attached, if it needs more than a new name.
const RESERVED_FOR: std::time::Duration = std::time::Duration::from_secs(120);

/// Notes of the progress.
const RECORDED: &str = "recorded";
const RESTORING: &str = "restoring";
const RETYPING: &str = "retyping";
const EXTENDING: &str = "extending";

const READY: &str = "the volume to be ready";

pub(super) fn has_worked(instance: &Instance, volume: &Value) -> bool {
    steps::has_worked(instance)
        || instance.data.contains_key(SOUND)
        || !volume.field("attachments").list().is_empty()
}

/// The template's `backup_id` that the volume's contents stand for.
pub(super) fn backup_held(held: &mut Existing) -> Value {
    // An adopted volume has only its properties to go by.
    let oldest = held.former_properties.first().unwrap_or(&held.instance.properties);
    let backup = held.instance.data.entry(FILLED_FROM).or_insert(source(oldest))[0].clone();
    restore::stands_for(&held.instance, &backup).clone()
}

/// What an update would erase, or why it would fail.
pub(super) async fn preview(cloud: &Cloud, run: &Run, volume: &Value) -> Result<Finding> {
    if status(volume).starts_with("error") {
        return Err(broken(cloud, run, volume).await);
    }
    require_free_hand(run, volume)?;
    let backup = backup_due(run);
    let is_sure = |key| !is_unknown(run.property(key).value());
    if (backup.is_some() && is_sure("backup_id")) || (flips(run, volume) && is_sure("read_only")) {
        require_detachable(cloud, volume).await?;
    }
    Ok(match backup {
        Some(_) => Finding::Erased("a backup overwrites its contents".to_owned()),
        None => Finding::Usable,
    })
}

/// Whether a status lasts until someone unshelves the volume's server, or ends its transfer.
fn is_held_up(volume: &Value) -> bool {
    matches!(status(volume), "reserved" | "awaiting-transfer")
}

/// Refuses a volume that is held up, unless only its name, description or metadata are to change.
fn require_free_hand(run: &Run, volume: &Value) -> Result<()> {
    let needs_more = size_to_grow_to(run, volume)?.is_some()
        || backup_due(run).is_some()
        || flips(run, volume)
        || run.changes("volume_type");
    if is_held_up(volume) && needs_more {
        let remedy = if status(volume) == "reserved" {
            "unshelve its server"
        } else {
            "delete the transfer"
        };
        let message = format!(
            "Only the name, the description and the metadata of a volume can change while it is {}; {remedy} first",
            status(volume)
        );
        return Err(Failure::unsupported(message));
    }
    Ok(())
}

async fn require_detachable(cloud: &Cloud, volume: &Value) -> Result<()> {
    let attachments = volume.field("attachments").list().iter();
    let first_disks =
        attachments.filter(|it| it["device"].as_str().is_some_and(|it| it.ends_with("da")));
    for id in pluck(first_disks, "server_id") {
        if Collection::SERVERS.show(cloud, id).await?.is_some_and(|it| !it["image"].is_object()) {
            return Err(Failure::unsupported(format!(
                "The volume must be detached to be restored or to change read_only, and the server \
                 {id} boots from it"
            )));
        }
    }
    Ok(())
}

async fn broken(cloud: &Cloud, run: &Run, volume: &Value) -> Failure {
    let id = volume.field("id").str();
    let failure = steps::in_error(status(volume), &cause(cloud, id).await);
    match has_worked(&run.instance, volume) {
        true => steps::kept_in_error("volume", &run.instance, failure),
        false => failure,
    }
}

pub(super) async fn step(cloud: &Cloud, id: &str, run: &mut Run, volume: &Value) -> Result<Step> {
    if let Some(cause) = undo::cause(run) {
        return undo::conclude(cause, attach_again(cloud, id, run).await);
    }
    let step = change(cloud, id, run, volume).await;
    let is_detached = run.instance.data.contains_key(DETACHED) && status(volume) == "available";
    match step {
        Err(failure) if is_detached && undo::is_final(run, &failure) => {
            Ok(undo::begin(run, &failure))
        }
        step => step,
    }
}

async fn change(cloud: &Cloud, id: &str, run: &mut Run, volume: &Value) -> Result<Step> {
    let is_new = run.former_properties.is_empty();
    if is_new && !noted(run, RECORDED) {
        // The marker must stay until the id is stored.
        note(run, RECORDED);
        run.instance.data.insert(FILLED_FROM.to_owned(), source(&run.instance.properties));
        return Ok(wait(run, READY));
    }
    match status(volume) {
        status if status.starts_with("error") => return Err(broken(cloud, run, volume).await),
        _ if is_held_up(volume) && !is_new && !run.instance.data.contains_key(DETACHED) => {
            match require_free_hand(run, volume) {
                Err(_)
                    if status(volume) == "reserved"
                        && !steps::has_lasted(run, "reserved", RESERVED_FOR) =>
                {
                    return Ok(wait(run, READY));
                }
                outcome => outcome?,
            }
        }
        "reserved" if run.instance.data.contains_key(DETACHED) => {}
        status if is_busy(status) => return Ok(wait(run, READY)),
        _ => {}
    }
    let size = size_to_grow_to(run, volume)?;
    if let Some(step) = change_detached(cloud, id, run, volume).await? {
        return Ok(step);
    }
    if let Some(kind) = type_to_take(cloud, run, volume).await? {
        let retype = json!({"os-retype": {"new_type": kind, "migration_policy": "never"}});
        return ask_once(cloud, id, run, RETYPING, retype).await;
    }
    if let Some(size) = size {
        return ask_once(cloud, id, run, EXTENDING, json!({"os-extend": {"new_size": size}})).await;
    }
    match attach_again(cloud, id, run).await? {
        Step::Done => {}
        step => return Ok(step),
    }
    describe(cloud, id, run, volume).await?;
    if is_new {
        let mut keys = added_keys(&volume["metadata"], run.property("metadata"));
        keys.retain(|key| key != MARKER);
        run.instance.data.insert(DRIVERS_KEYS.to_owned(), keys.into());
    }
    run.instance.data.insert(SOUND.to_owned(), true.into());
    Ok(Step::Done)
}

/// One step of giving the volume back to the servers that it was taken from.
async fn attach_again(cloud: &Cloud, id: &str, run: &mut Run) -> Result<Step> {
    for attachment in run.instance.data.field(DETACHED).list().to_vec() {
        let (server, device) = (attachment["server_id"].as_str(), attachment["device"].as_str());
        let Some(server) = server else { continue };
        if Collection::SERVERS.show(cloud, server).await?.is_some() {
            match attach(cloud, run, server, id, device).await? {
                Step::Done => {}
                step => return Ok(step),
            }
        }
    }
    run.instance.data.remove(DETACHED);
    Ok(Step::Done)
}

/// What tells one filling from a backup from another.
fn source(properties: &Map) -> Value {
    json!([properties.field("backup_id").value(), properties.field(RESTORED).value()])
}

/// The backup that this action is to write over the volume, unless it has.
fn backup_due(run: &Run) -> Option<String> {
    let properties = &run.instance.properties;
    let asks_anew =
        run.changes("backup_id") || (properties.contains_key(RESTORED) && run.changes(RESTORED));
    properties.field("backup_id").text().map(str::to_owned).filter(|_| {
        asks_anew && *run.instance.data.field(FILLED_FROM).value() != source(properties)
    })
}

fn flips(run: &Run, volume: &Value) -> bool {
    let read_only = run.property("read_only").value() == true;
    is_due(run, "read_only") && read_only != is_read_only(volume)
}

/// One step of the changes that need the volume to be free, unless there are none left.
async fn change_detached(
    cloud: &Cloud,
    id: &str,
    run: &mut Run,
    volume: &Value,
) -> Result<Option<Step>> {
    let backup = backup_due(run);
    if backup.is_none() && !flips(run, volume) {
        return Ok(None);
    }
    let attachments = volume.field("attachments").list();
    if let Some(server) = pluck(attachments, "server_id").first() {
        if !run.instance.data.contains_key(DETACHED) {
            run.instance.data.insert(DETACHED.to_owned(), attachments.into());
            return Ok(Some(store("the volume to be detached")));
        }
        return Ok(Some(match detach(cloud, run, server, id).await? {
            Step::Done => wait(run, READY),
            step => step,
        }));
    }
    if let Some(backup) = backup {
        let backup = Collection::VOLUME_BACKUPS.resolve(cloud, &backup).await?;
        let call = cloud.post(CINDER, &["backups", &backup, "restore"]);
        call.body(json!({"restore": {"volume_id": id}})).send().await?;
        run.instance.data.insert(FILLED_FROM.to_owned(), source(&run.instance.properties));
        note(run, RESTORING);
    } else {
        let flag = json!({"os-update_readonly_flag": {"readonly": !is_read_only(volume)}});
        cloud.post(CINDER, &["volumes", id, "action"]).body(flag).send().await?;
    }
    Ok(Some(wait(run, READY)))
}

fn size_to_grow_to(run: &Run, volume: &Value) -> Result<Option<u64>> {
    let held = volume["size"].as_u64().unwrap_or_default();
    match run.property("size").count().filter(|_| run.changes("size")) {
        Some(size) if size < held => Err(Failure::unsupported(format!(
            "Shrinking volume is not supported: it has {held} GiB, and size is {size}"
        ))),
        size => Ok(size.filter(|&size| size > held)),
    }
}

async fn type_to_take(cloud: &Cloud, run: &Run, volume: &Value) -> Result<Option<String>> {
    let wanted = run.property("volume_type").text();
    let Some(wanted) = wanted.filter(|_| run.changes("volume_type")) else { return Ok(None) };
    let id = Collection::VOLUME_TYPES.resolve(cloud, wanted).await?;
    let kind = Collection::VOLUME_TYPES.show(cloud, &id).await?.unwrap_or_default();
    Ok((volume["volume_type"] != kind["name"] && volume["volume_type"] != id).then_some(id))
}

/// Cinder accepts these actions at once. One that fails later leaves the volume as it was.
async fn ask_once(
    cloud: &Cloud,
    id: &str,
    run: &mut Run,
    what: &str,
    action: Value,
) -> Result<Step> {
    if noted(run, what) {
        let message = format!("Cinder gave up {what} the volume: {}", cause(cloud, id).await);
        return Err(Failure::new("Error", message));
    }
    let call = cloud.post(CINDER, &["volumes", id, "action"]).needs(Feature::VOLUME_CHANGE);
    call.body(action).send().await?;
    note(run, what);
    Ok(wait(run, READY))
}

/// Sets the name, the description and the metadata. A restore brings those of the backup's volume.
async fn describe(cloud: &Cloud, id: &str, run: &Run, volume: &Value) -> Result<()> {
    let properties = &run.instance.properties;
    let is_due = |key| is_due(run, key) || noted(run, RESTORING);
    let wanted = [
        ("name", json!(name(run))),
        ("description", json!(properties.field("description").text())),
    ];
    let fields = wanted.into_iter().filter(|(key, wanted)| is_due(key) && volume[key] != *wanted);
    let fields = Map::from_iter(fields.map(|(key, wanted)| (key.to_owned(), wanted)));
    if !fields.is_empty() {
        cloud.put(CINDER, &["volumes", id]).body(json!({"volume": fields})).send().await?;
    }
    let metadata = properties.field("metadata").text_map();
    // One by one, since the storage driver keeps keys of its own there.
    let usual = run.instance.data.field(DRIVERS_KEYS);
    let is_restored = |key: &str| {
        noted(run, RESTORING)
            && usual.known().is_some()
            && !usual.texts().contains(key)
            && !CINDERS_KEYS.contains(&key)
    };
    for key in added_keys(&volume["metadata"], run.property("metadata")) {
        if key == MARKER || was_given(run, "metadata", &key) || is_restored(&key) {
            cloud.delete(CINDER, &["volumes", id, "metadata", &key]).send_if_present().await?;
        }
    }
    if is_due("metadata") && metadata.iter().any(|(key, value)| volume["metadata"][key] != *value) {
        let call = cloud.post(CINDER, &["volumes", id, "metadata"]);
        call.body(json!({"metadata": metadata})).send().await?;
    }
    Ok(())
}

/// What Cinder has last told the volume's user. Failing to read that must not hide the failure.
async fn cause(cloud: &Cloud, id: &str) -> String {
    let call = cloud.get(CINDER, &["messages"]).needs(Feature::MESSAGES).query("resource_uuid", id);
    let messages = call.list("messages").await.unwrap_or_default();
    let own = messages.iter().filter(|message| message["resource_uuid"] == id);
    let latest = own.max_by_key(|message| message["created_at"].as_str());
    latest.and_then(|message| message["user_message"].as_str()).unwrap_or("Unknown").to_owned()
}
