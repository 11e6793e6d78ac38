//! Changing a server.
//!
//! A server holds data, so it is replaced only where the template says so or where it is lost
//! already, and rebuilt only for a change that it has not had. Each step waits until the server is
//! idle, compares it with the template, and asks for the first thing that is missing.

use serde_json::json;
use settle_template::{Map, Value};

use super::{
    IDLE, SOUND, failure_of, finish, flavor_id, is_busy, is_going, network, request, show,
};
use crate::openstack::Cloud;
use crate::openstack::client::Service::Compute;
use crate::openstack::given::unsupported;
use crate::openstack::lifecycle::{RESTORED, asks_restore, note, noted, text_map};
use crate::openstack::steps::{self, tag_set, text, value, wait};
use crate::{Before, Change, Context, Failure, Instance, Run, Schema, Step};

/// The key, in the resource's data, of what the server was given and does not show. A stored name.
const GIVEN: &str = "given";

/// Notes of the progress.
const RESIZING: &str = "resizing";
const CONFIRMING: &str = "confirming";
const REBUILDING: &str = "rebuilding";

pub(super) fn change(
    schema: &Schema,
    before: Before<'_>,
    properties: &Map,
) -> Result<Change, Failure> {
    let restores = asks_restore(before, properties);
    let replaces = |key: &str| {
        let differs = before.properties.iter().any(|held| held.get(key) != properties.get(key));
        (differs || (restores && key == "image"))
            && value(properties, &format!("{key}_update_policy")) == "REPLACE"
    };
    if ["flavor", "image", "user_data"].into_iter().any(replaces) {
        return Ok(Change::Replace);
    }
    let least = if restores { Change::InPlace } else { Change::None };
    Ok(steps::change(schema, before, properties)?.max(least))
}

/// Records that the server has these of its properties.
pub(super) fn remember(instance: &mut Instance, keys: &[&str]) {
    let given = instance.data.entry(GIVEN).or_insert(Value::Null);
    for &key in keys {
        given[key] = value(&instance.properties, key).clone();
    }
}

/// The properties that [`remember`] is for.
pub(super) const UNSEEN: [&str; 3] = ["admin_pass", "user_data", RESTORED];

/// Former properties alone would not do: they include those of an update that failed before it got
/// this far, and the way back from that must not cost the server its disk.
fn lacks(run: &Run, key: &str) -> bool {
    run.changes(key)
        && value(&run.instance.data, GIVEN)[key] != *value(&run.instance.properties, key)
}

pub(super) async fn step(cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
    let cloud = &*cx.cloud().await?;
    let Some(id) = run.instance.physical_id.clone() else { return Ok(Step::Replace) };
    let Some(mut server) = show(cloud, &id).await? else { return Ok(Step::Replace) };
    match server["status"].as_str().unwrap_or_default() {
        _ if is_going(&server) => return Ok(Step::Replace),
        "SOFT_DELETED" => return Ok(Step::Replace),
        // Its disk may be worth saving: the user hears first, and the next update replaces it.
        "ERROR" if run.instance.data.contains_key(SOUND) => {
            let Some(failure) = failure_of(run, &server) else { return Ok(wait(run, IDLE)) };
            run.instance.data.remove(SOUND);
            return Err(failure);
        }
        "ERROR" => return Ok(Step::Replace),
        _ if is_busy(&server) => return Ok(wait(run, IDLE)),
        "VERIFY_RESIZE" if run.changes("flavor") => return confirm(cloud, &id, run).await,
        _ => {}
    }
    if run.changes("networks") {
        match network::update(cloud, run, &server).await? {
            Step::Done => {}
            step => return Ok(step),
        }
    }
    if resize(cloud, &id, run).await? || rebuild(cx, cloud, run, &server).await? {
        return Ok(wait(run, IDLE));
    }
    if let Some(password) = text(&run.instance.properties, "admin_pass")
        && lacks(run, "admin_pass")
    {
        let call = cloud.post(Compute, &["servers", &id, "action"]).secrets([password.to_owned()]);
        call.body(json!({"changePassword": {"adminPass": password}})).send().await?;
        remember(&mut run.instance, &["admin_pass"]);
    }
    relabel(cloud, &id, run, &mut server).await?;
    Ok(finish(run, &server))
}

/// Asks for a resize if one is needed, and answers whether it did.
async fn resize(cloud: &Cloud, id: &str, run: &mut Run) -> Result<bool, Failure> {
    if !run.changes("flavor") {
        return Ok(false);
    }
    let flavor = request::flavor(cloud, &run.instance.properties).await?;
    if flavor_id(cloud, id).await? == flavor {
        return Ok(false);
    }
    if noted(run, RESIZING) {
        let flavor = text(&run.instance.properties, "flavor").unwrap_or_default();
        let cause = cause(cloud, id, "resize").await;
        return Err(Failure::new("Error", format!("Resizing to '{flavor}' failed: {cause}")));
    }
    let call = cloud.post(Compute, &["servers", id, "action"]);
    call.body(json!({"resize": {"flavorRef": flavor}})).send().await?;
    note(run, RESIZING);
    run.progress[CONFIRMING] = false.into();
    Ok(true)
}

async fn confirm(cloud: &Cloud, id: &str, run: &mut Run) -> Result<Step, Failure> {
    if !noted(run, CONFIRMING) {
        let call = cloud.post(Compute, &["servers", id, "action"]);
        match call.body(json!({"confirmResize": null})).send().await {
            // The status stays for a moment after a confirmation, ours or the cloud's own.
            Err(refusal) if refusal.message.contains("has not been resized") => {}
            outcome => outcome?,
        }
        note(run, CONFIRMING);
    }
    Ok(wait(run, IDLE))
}

/// Asks for a rebuild if one is needed, and answers whether it did.
async fn rebuild(
    cx: &dyn Context,
    cloud: &Cloud,
    run: &mut Run,
    server: &Value,
) -> Result<bool, Failure> {
    let properties = &run.instance.properties;
    let held = server["image"]["id"].as_str();
    let restores = properties.contains_key(RESTORED) && lacks(run, RESTORED);
    let new_data =
        value(properties, "user_data_update_policy") == "REBUILD" && lacks(run, "user_data");
    let wanted = match run.changes("image") || restores {
        true => request::image(cloud, properties).await?,
        false => None,
    };
    if !restores && !new_data && (wanted.is_none() || wanted.as_deref() == held) {
        return Ok(false);
    }
    let Some(held) = held else {
        return Err(unsupported("a server that boots from a volume cannot be rebuilt"));
    };
    if noted(run, REBUILDING) {
        let cause = cause(cloud, &steps::physical_id(&run.instance)?, "rebuild").await;
        return Err(Failure::new("Error", format!("Rebuilding server failed: {cause}")));
    }
    request::rebuild(cx, cloud, run, wanted.as_deref().unwrap_or(held), new_data).await?;
    remember(&mut run.instance, if new_data { &UNSEEN } else { &["admin_pass", RESTORED] });
    note(run, REBUILDING);
    Ok(true)
}

/// Sets the name, the metadata and the tags.
async fn relabel(cloud: &Cloud, id: &str, run: &Run, server: &mut Value) -> Result<(), Failure> {
    if run.changes("name") {
        server["name"] = request::name(run).into();
        let body = json!({"server": {"name": server["name"]}});
        cloud.put(Compute, &["servers", id]).body(body).send().await?;
    }
    if run.changes("metadata") {
        let body = json!({"metadata": text_map(&run.instance.properties, "metadata")});
        cloud.put(Compute, &["servers", id, "metadata"]).body(body).send().await?;
    }
    if run.changes("tags") && request::tags(run) != tag_set(&server["tags"]) {
        server["tags"] = json!(request::tags(run));
        let body = json!({"tags": server["tags"]});
        cloud.put(Compute, &["servers", id, "tags"]).body(body).send().await?;
    }
    Ok(())
}

/// Why the server's latest action of this kind failed. One that leaves the server as it was has no
/// fault, only a record, which most clouds show only to administrators.
async fn cause(cloud: &Cloud, id: &str, action: &str) -> String {
    let details = async {
        let call = cloud.get(Compute, &["servers", id, "os-instance-actions"]);
        let actions = call.list("instanceActions").await.ok()?;
        let request = actions.iter().find(|it| it["action"] == action)?["request_id"].as_str()?;
        let call = cloud.get(Compute, &["servers", id, "os-instance-actions", request]);
        let record = call.microversion("2.84").json().await.ok()?;
        let events = record["instanceAction"]["events"].as_array()?;
        events.iter().find_map(|event| event["details"].as_str()).map(str::to_owned)
    };
    details.await.unwrap_or_else(|| {
        format!("Nova left the server as it was; `openstack server event list {id}` leads to why")
    })
}
