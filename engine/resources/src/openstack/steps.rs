//! What the steps of every cloud type share.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;
use settle_template::{Map, Value};

use super::lookup::items;
use crate::{Before, Change, Failure, Instance, Run, Schema, Step};

const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// Polls again after a fifth of the time waited so far, which is the most that polling then adds.
pub(super) fn wait(run: &Run, on: impl Into<String>) -> Step {
    Step::Wait { pause: (run.elapsed / 5).clamp(SHORTEST_PAUSE, LONGEST_PAUSE), on: on.into() }
}

/// Steps again as soon as what this step has learned is stored.
pub(super) fn store(on: impl Into<String>) -> Step {
    Step::Wait { pause: Duration::ZERO, on: on.into() }
}

/// Ends a create or an update, and keeps what it last saw, so that reading costs no call.
pub(super) fn done(run: &mut Run, attributes: Map) -> Step {
    run.progress = json!({"attributes": attributes});
    Step::Done
}

/// The attributes that [`done`] kept.
pub(super) fn kept_attributes(run: &Run) -> Option<Map> {
    run.progress["attributes"].as_object().cloned()
}

/// An object whose last action failed may be sound, so an update goes and looks.
pub(super) fn change(
    schema: &Schema,
    before: Before<'_>,
    properties: &Map,
) -> Result<Change, Failure> {
    let least = if before.failed { Change::InPlace } else { Change::None };
    Ok(schema.change(before, properties)?.max(least))
}

/// A property, which is null if it is missing.
pub(super) fn value<'a>(properties: &'a Map, key: &str) -> &'a Value {
    properties.get(key).unwrap_or(&Value::Null)
}

/// A property's text, unless it is missing or empty.
pub(super) fn text<'a>(properties: &'a Map, key: &str) -> Option<&'a str> {
    value(properties, key).as_str().filter(|text| !text.is_empty())
}

pub(super) fn tag_set(tags: &Value) -> BTreeSet<&str> {
    items(tags).iter().filter_map(Value::as_str).collect()
}

pub(super) fn generated_name(run: &Run, limit: usize) -> String {
    crate::shorten_name(&run.physical_name, limit)
}

pub(super) fn physical_id(instance: &Instance) -> Result<String, Failure> {
    instance
        .physical_id
        .clone()
        .ok_or_else(|| Failure::new("NotFound", "The object was never made"))
}

pub(super) fn vanished(what: &str, id: &str) -> Failure {
    Failure::new("NotFound", format!("The {what} {id} no longer exists"))
}

pub(super) fn in_error(status: &str, reason: &str) -> Failure {
    Failure::new("ResourceInError", format!("Went to status {status} due to \"{reason}\""))
}

/// Whether a create, an update or an adoption of the object has ever completed. Only those store
/// attributes, and every type whose object has a status has some.
pub(super) fn has_worked(instance: &Instance) -> bool {
    !instance.attributes.is_empty()
}

/// The failure of an update that meets an object in error. What it holds may be worth saving.
pub(super) fn kept_in_error(what: &str, instance: &Instance, cause: Failure) -> Failure {
    let id = instance.physical_id.as_deref().unwrap_or_default();
    let message = format!(
        "{}. The {what} {id} of resource {} is kept as it is. Repair it and update again, or ask \
         for a new one with `settle up --replace PATH` or by marking the resource unhealthy",
        cause.message, instance.name
    );
    Failure { message, ..cause }
}

/// Settles a create that was refused. What stood in its way may be its own earlier try, which
/// held the address or the port but was not yet listed when the engine looked.
pub(super) async fn own_or(
    refusal: Failure,
    find: impl Future<Output = Result<Vec<String>, Failure>>,
) -> Result<String, Failure> {
    if !matches!(&*refusal.kind, "BadRequest" | "Conflict" | "Forbidden") || refusal.transient {
        return Err(refusal);
    }
    match find.await {
        Ok(found) => found.into_iter().next().ok_or(refusal),
        Err(failure) => Err(Failure { transient: failure.transient, ..refusal }),
    }
}
