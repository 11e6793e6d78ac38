//! Changing a server.
//!
//! A server holds data, so it is replaced only where the template says so or where it is lost
//! already, and rebuilt only for a change that it has not had. Each step waits until the server is
//! idle, compares it with the template, and asks for the first thing that is missing.

use serde_json::json;
use settle_resources::{
    Before, Change, Context, Descriptor, Failure, Fields, Instance, Result, Run, Step, is_unknown,
};
use settle_template::{Map, Value};

use super::{IDLE, failure_of, finish, flavor_id, is_busy, is_lost, kept, network, request, show};
use crate::client::{Cloud, Collection, Feature, NOVA};
use crate::shape::restore::{self, RESTORED};
use crate::shape::steps::{self, note, noted, wait, was_given};

/// The key, in the resource's data, of what the server was given and does not show. A stored name.
const GIVEN: &str = "given";

/// Notes of the progress.
const RESIZING: &str = "resizing";
const CONFIRMING: &str = "confirming";
const REGROUPED: &str = "regrouped";
const REBUILDING: &str = "rebuilding";

pub(super) fn change(
    descriptor: &Descriptor,
    before: Before<'_>,
    properties: &Map,
) -> Result<Change> {
    let restores = restore::is_asked(before, properties);
    let replaces = |key: &str| {
        let differs = before.properties.iter().any(|held| held.get(key) != properties.get(key));
        (differs || (restores && key == "image"))
            && may_be(properties.field(&format!("{key}_update_policy")).value(), "REPLACE")
    };
    if ["flavor", "image", "user_data"].into_iter().any(replaces) {
        return Ok(Change::Replace);
    }
    Ok(descriptor.change(before, properties)?.max(restore::change(before, properties)))
}

fn may_be(policy: &Value, word: &str) -> bool {
    policy == word || is_unknown(policy)
}

/// Records that the server has these of its properties.
pub(super) fn remember(instance: &mut Instance, keys: &[&str]) {
    let given = instance.data.entry(GIVEN).or_insert(Value::Null);
    for &key in keys {
        given[key] = instance.properties.field(key).value().clone();
    }
}

/// The properties that [`remember`] is for.
pub(super) const UNSEEN: [&str; 3] = ["admin_pass", "user_data", RESTORED];

/// Former properties alone would not do: they include those of an update that failed before it got
/// this far, and the way back from that must not cost the server its disk.
fn lacks(run: &Run, key: &str) -> bool {
    run.changes(key) && run.instance.data.field(GIVEN).value()[key] != *run.property(key).value()
}

pub(super) async fn step(cx: &dyn Context, cloud: &Cloud, run: &mut Run) -> Result<Step> {
    let Some(id) = run.instance.physical_id.clone() else { return Ok(Step::Replace) };
    let server = show(cloud, &id).await?.filter(|server| !is_lost(server));
    let Some(mut server) = server else { return Ok(Step::Replace) };
    match server.field("status").str() {
        "ERROR" => {
            // A rebuild is the one change that Nova takes, and it may mend the server.
            let is_rebuilding = match noted(run, REBUILDING) {
                true => is_busy(&server),
                false => rebuild(cx, cloud, run, &server).await?,
            };
            return match is_rebuilding || failure_of(run, &server).is_none() {
                true => Ok(wait(run, IDLE)),
                false => Err(kept(&run.instance, &server)),
            };
        }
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
    if run.changes("security_groups") && !noted(run, REGROUPED) {
        network::groups::update(cloud, run).await?;
        note(run, REGROUPED);
    }
    if resize(cloud, &id, run).await? || rebuild(cx, cloud, run, &server).await? {
        return Ok(wait(run, IDLE));
    }
    if let Some(password) = password_due(run) {
        let call = cloud.post(NOVA, &["servers", &id, "action"]).secrets([password.to_owned()]);
        call.body(json!({"changePassword": {"adminPass": password}})).send().await?;
        remember(&mut run.instance, &["admin_pass"]);
    }
    set_labels(cloud, &id, run, &mut server).await?;
    Ok(finish(run, &server))
}

/// Asks for a resize if one is needed, and answers whether it did.
async fn resize(cloud: &Cloud, id: &str, run: &mut Run) -> Result<bool> {
    if !run.changes("flavor") {
        return Ok(false);
    }
    let flavor = request::flavor(cloud, &run.instance.properties).await?;
    if flavor_id(cloud, id).await? == flavor {
        return Ok(false);
    }
    if noted(run, RESIZING) {
        let flavor = run.property("flavor").str();
        let cause = cause(cloud, id, "resize").await;
        return Err(Failure::new("Error", format!("Resizing to '{flavor}' failed: {cause}")));
    }
    let call = cloud.post(NOVA, &["servers", id, "action"]);
    call.body(json!({"resize": {"flavorRef": flavor}})).send().await?;
    note(run, RESIZING);
    run.progress[CONFIRMING] = false.into();
    Ok(true)
}

async fn confirm(cloud: &Cloud, id: &str, run: &mut Run) -> Result<Step> {
    if !noted(run, CONFIRMING) {
        let call = cloud.post(NOVA, &["servers", id, "action"]);
        match call.body(json!({"confirmResize": null})).send().await {
            // The status stays for a moment after a confirmation, ours or the cloud's own.
            Err(refusal) if refusal.message.contains("has not been resized") => {}
            outcome => outcome?,
        }
        note(run, CONFIRMING);
    }
    Ok(wait(run, IDLE))
}

pub(super) fn password_due(run: &Run) -> Option<&str> {
    run.property("admin_pass").text().filter(|_| lacks(run, "admin_pass"))
}

/// A rebuild that an update calls for.
pub(super) struct Rebuild {
    /// What calls for it, in words for the plan.
    pub(super) reason: &'static str,
    /// The id of the image, which in a plan may not be known.
    image: Option<String>,
    with_user_data: bool,
}

/// The rebuild that the server has yet to have. A plan asks this too, with values that are not known.
pub(super) async fn rebuild_due(
    cloud: &Cloud,
    run: &Run,
    server: &Value,
) -> Result<Option<Rebuild>> {
    let properties = &run.instance.properties;
    let held = server["image"]["id"].as_str();
    let restores = properties.contains_key(RESTORED) && lacks(run, RESTORED);
    let with_user_data = may_be(properties.field("user_data_update_policy").value(), "REBUILD")
        && lacks(run, "user_data");
    let is_open = is_unknown(properties.field("image").value());
    let wanted = match (run.changes("image") || restores) && !is_open {
        true => request::image(cloud, properties).await?,
        false => None,
    };
    let (reason, is_sure) = match () {
        () if restores => ("restoring the snapshot", true),
        () if wanted.is_some() && wanted.as_deref() != held => ("a new image", true),
        () if with_user_data => {
            ("new user_data", !is_unknown(properties.field("user_data").value()))
        }
        () if is_open => ("an image that is not known yet, if it is a new one,", false),
        () => return Ok(None),
    };
    let Some(held) = held else {
        let refusal = Failure::unsupported("a server that boots from a volume cannot be rebuilt");
        return if is_sure { Err(refusal) } else { Ok(None) };
    };
    let image = (!is_open).then(|| wanted.unwrap_or_else(|| held.to_owned()));
    if let Some(id) = image.as_ref().filter(|_| is_sure)
        && !Collection::IMAGES.has(cloud, id).await?
    {
        return Err(Failure::unsupported(format!(
            "the server must be rebuilt, and its image {id} is gone"
        )));
    }
    Ok(Some(Rebuild { reason, image, with_user_data }))
}

/// Asks for a rebuild if one is needed, and answers whether it did.
async fn rebuild(cx: &dyn Context, cloud: &Cloud, run: &mut Run, server: &Value) -> Result<bool> {
    let due = rebuild_due(cloud, run, server).await?;
    let Some(Rebuild { image: Some(image), with_user_data, .. }) = due else { return Ok(false) };
    if noted(run, REBUILDING) {
        let cause = cause(cloud, &steps::physical_id(&run.instance)?, "rebuild").await;
        return Err(Failure::new("Error", format!("Rebuilding server failed: {cause}")));
    }
    request::rebuild(cx, cloud, run, &image, with_user_data).await?;
    remember(&mut run.instance, if with_user_data { &UNSEEN } else { &["admin_pass", RESTORED] });
    note(run, REBUILDING);
    Ok(true)
}

/// Sets the name, the metadata and the tags. Keys and tags that the template has never given stay.
async fn set_labels(cloud: &Cloud, id: &str, run: &Run, server: &mut Value) -> Result<()> {
    if run.changes("name") {
        server["name"] = request::name(run).into();
        let body = json!({"server": {"name": server["name"]}});
        cloud.put(NOVA, &["servers", id]).body(body).send().await?;
    }
    if run.changes("metadata") {
        let mut metadata = server["metadata"].as_object().cloned().unwrap_or_default();
        metadata.retain(|key, _| !was_given(run, "metadata", key));
        metadata.extend(run.property("metadata").text_map());
        let body = json!({"metadata": metadata});
        cloud.put(NOVA, &["servers", id, "metadata"]).body(body).send().await?;
    }
    let (mut tags, held) = (request::tags(run), server.field("tags").texts());
    tags.extend(held.iter().filter(|tag| !was_given(run, "tags", tag)));
    if run.changes("tags") && tags != held {
        server["tags"] = json!(tags);
        let body = json!({"tags": server["tags"]});
        cloud.put(NOVA, &["servers", id, "tags"]).body(body).send().await?;
    }
    Ok(())
}

/// Why the server's latest action of this kind failed. One that leaves the server as it was has no
/// fault, only a record, which most clouds show only to administrators.
async fn cause(cloud: &Cloud, id: &str, action: &str) -> String {
    let details = async {
        let call = cloud.get(NOVA, &["servers", id, "os-instance-actions"]);
        let actions = call.list("instanceActions").await.ok()?;
        let request = actions.iter().find(|it| it["action"] == action)?["request_id"].as_str()?;
        let call = cloud.get(NOVA, &["servers", id, "os-instance-actions", request]);
        let record = call.needs(Feature::ACTION_DETAILS).json().await.ok()?;
        let events = record["instanceAction"]["events"].as_array()?;
        events.iter().find_map(|event| event["details"].as_str()).map(str::to_owned)
    };
    details.await.unwrap_or_else(|| {
        format!("Nova left the server as it was; `openstack server event list {id}` leads to why")
    })
}
