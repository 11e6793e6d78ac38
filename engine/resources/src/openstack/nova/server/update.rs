//! Changing a server.
//!
//! A server holds data, so it is replaced only where the template says so or where it is lost
//! already. A change that needs a resize, a rebuild or new network cards is refused.

use serde_json::json;
use settle_template::{Map, Value};

use super::{BUILT_FROM, SOUND, broken, finish, request, show};
use crate::openstack::Cloud;
use crate::openstack::client::Service::Compute;
use crate::openstack::given::unsupported;
use crate::openstack::steps::{self, is_changed, tag_set, value};
use crate::{Before, Change, Failure, Run, Schema, Step};

/// The properties that Heat changes in place and we cannot.
const FIXED: [&str; 4] = ["admin_pass", "flavor", "image", "networks"];

pub(super) fn change(
    schema: &Schema,
    before: Before<'_>,
    properties: &Map,
) -> Result<Change, Failure> {
    let differs =
        |key: &str| before.properties.iter().any(|held| held.get(key) != properties.get(key));
    let asks =
        |key, policy| differs(key) && value(properties, &format!("{key}_update_policy")) == policy;
    if ["flavor", "image", "user_data"].into_iter().any(|key| asks(key, "REPLACE")) {
        return Ok(Change::Replace);
    }
    match steps::change(schema, before, properties) {
        Ok(Change::Replace) => Ok(Change::Replace),
        _ if asks("user_data", "REBUILD") => Err(unsupported(
            "changing user_data with user_data_update_policy REBUILD is not supported",
        )),
        // A server that never booted is mended by just such a change. The update will see.
        Err(_) if before.failed => Ok(Change::InPlace),
        Err(refusal) => Err(with_remedy(refusal, differs)),
        change => change,
    }
}

/// The values that no update can change.
pub(super) fn fixed(properties: &Map) -> Value {
    FIXED.into_iter().filter_map(|key| Some((key, properties.get(key)?.clone()))).collect()
}

pub(super) async fn step(cloud: &Cloud, run: &mut Run) -> Result<Step, Failure> {
    let Some(id) = run.instance.physical_id.clone() else { return Ok(Step::Replace) };
    let Some(mut server) = show(cloud, &id).await? else { return Ok(Step::Replace) };
    match server["status"].as_str().unwrap_or_default() {
        _ if super::is_going(&server) => return Ok(Step::Replace),
        "SOFT_DELETED" => return Ok(Step::Replace),
        "BUILD" => return Ok(steps::wait(run, "the server to be built")),
        // Its disk may be worth saving: the user hears first, and the next update replaces it.
        "ERROR" if run.instance.data.remove(SOUND).is_some() => return Err(broken(&server)),
        "ERROR" => return Ok(Step::Replace),
        _ => {}
    }
    refuse_fixed_changes(run)?;

    if is_changed(run, "name") {
        server["name"] = request::name(run).into();
        cloud
            .put(Compute, &["servers", &id])
            .body(json!({"server": {"name": server["name"]}}))
            .send()
            .await?;
    }
    if is_changed(run, "metadata") {
        let body = json!({"metadata": request::metadata(&run.instance.properties)});
        cloud.put(Compute, &["servers", &id, "metadata"]).body(body).send().await?;
    }
    if is_changed(run, "tags") && request::tags(run) != tag_set(&server["tags"]) {
        server["tags"] = json!(request::tags(run));
        cloud
            .put(Compute, &["servers", &id, "tags"])
            .body(json!({"tags": server["tags"]}))
            .send()
            .await?;
    }
    Ok(finish(run, &server))
}

/// Compares with what the server was built from. Its former properties would not do: they include
/// those of a refused update, and so would refuse the way back too.
fn refuse_fixed_changes(run: &Run) -> Result<(), Failure> {
    let differs = |key: &str| match run.instance.data.get(BUILT_FROM) {
        Some(built) => built.get(key) != run.instance.properties.get(key),
        None => run
            .former_properties
            .iter()
            .all(|held| held.get(key) != run.instance.properties.get(key)),
    };
    let changed = Vec::from_iter(FIXED.into_iter().filter(|key| differs(key)));
    if changed.is_empty() {
        return Ok(());
    }
    let message =
        format!("changing {} of an existing OS::Nova::Server is not supported", changed.join(", "));
    Err(with_remedy(unsupported(message), differs))
}

fn with_remedy(mut refusal: Failure, differs: impl Fn(&str) -> bool) -> Failure {
    if let Some(key) = ["flavor", "image"].into_iter().find(|key| differs(key)) {
        refusal.message += &format!("; {key}_update_policy: REPLACE makes a new one");
    }
    refusal
}
