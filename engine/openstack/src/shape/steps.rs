//! What the steps of every cloud type share.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use settle_resources::{Failure, Fields, Instance, Result, Run, Step, shorten_name};
use settle_template::{Map, Value};

pub(crate) const MAX_NAME_CHARS: usize = 255;
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// Polls again after a fifth of the time waited so far, which is the most that polling then adds.
pub(crate) fn wait(run: &Run, on: impl Into<String>) -> Step {
    Step::Wait { pause: (run.elapsed / 5).clamp(SHORTEST_PAUSE, LONGEST_PAUSE), on: on.into() }
}

/// Steps again as soon as what this step has learned is stored.
pub(crate) fn store(on: impl Into<String>) -> Step {
    Step::Wait { pause: Duration::ZERO, on: on.into() }
}

/// Ends a create or an update, and keeps what it last saw, so that reading costs no call.
pub(crate) fn done(run: &mut Run, attributes: Map) -> Step {
    notes(run)["attributes"] = attributes.into();
    Step::Done
}

/// Has the attributes read anew, after a change that came later than [`done`].
pub(crate) fn forget_attributes(run: &mut Run) {
    notes(run).as_object_mut().map(|notes| notes.remove("attributes"));
}

/// Whether this long has passed since the action first asked so about `what`.
pub(crate) fn has_lasted(run: &mut Run, what: &str, span: Duration) -> bool {
    let (key, now) = (format!("{what} since"), run.elapsed.as_secs());
    let since = run.progress[&key].as_u64().unwrap_or(now);
    notes(run)[key] = since.into();
    now.saturating_sub(since) >= span.as_secs()
}

/// Whether the object may have been given this key or item of a property by its template, now or before.
pub(crate) fn was_given(run: &Run, property: &str, item: &str) -> bool {
    all_properties(run).iter().any(|it| {
        it.field(property).value().get(item).is_some() || it.field(property).texts().contains(item)
    })
}

/// The attributes that [`done`] kept.
pub(crate) fn kept_attributes(run: &Run) -> Option<Map> {
    run.progress["attributes"].as_object().cloned()
}

/// The action's progress, as a map. Format 1 stored a single note as plain text.
fn notes(run: &mut Run) -> &mut Value {
    if let Some(only) = run.progress.as_str() {
        run.progress = json!({only: true});
    }
    &mut run.progress
}

/// Notes in the progress that something has happened.
pub(crate) fn note(run: &mut Run, what: &str) {
    notes(run)[what] = true.into();
}

pub(crate) fn noted(run: &Run, what: &str) -> bool {
    run.progress[what] == true || run.progress == what
}

/// Whether this action has to see to a property. An update leaves alone what the template has not
/// changed, since users may have set it by hand.
pub(crate) fn is_due(run: &Run, key: &str) -> bool {
    run.former_properties.is_empty() || run.changes(key)
}

/// Every set of properties that the object may have, or is to have.
pub(crate) fn all_properties(run: &Run) -> Vec<Arc<Map>> {
    run.former_properties.iter().chain([&run.instance.properties]).cloned().collect()
}

/// The template's name for the object, or else one that is made up.
pub(crate) fn name(run: &Run) -> String {
    run.property("name").text().map_or_else(|| generated_name(run, MAX_NAME_CHARS), str::to_owned)
}

/// Has a step tried again if it was refused for a conflict.
pub(crate) fn retry_conflict(failure: Failure) -> Failure {
    Failure { transient: failure.transient || failure.kind == "Conflict", ..failure }
}

pub(crate) fn generated_name(run: &Run, limit: usize) -> String {
    shorten_name(&run.physical_name, limit)
}

pub(crate) fn physical_id(instance: &Instance) -> Result<String> {
    instance
        .physical_id
        .clone()
        .ok_or_else(|| Failure::new("NotFound", "The object was never made"))
}

pub(crate) fn vanished(what: &str, id: &str) -> Failure {
    Failure::new("NotFound", format!("The {what} {id} no longer exists"))
}

pub(crate) fn in_error(status: &str, reason: &str) -> Failure {
    Failure::new("ResourceInError", format!("Went to status {status} due to \"{reason}\""))
}

/// The key, in a resource's data, that says that its object has worked. A stored name.
pub(crate) const WORKED: &str = "worked";

/// Whether a create, an update or an adoption of the object has ever completed. Only those store
/// attributes, or [`WORKED`] for a type that stores none.
pub(crate) fn has_worked(instance: &Instance) -> bool {
    !instance.attributes.is_empty() || instance.data.contains_key(WORKED)
}

/// Notes that an object from Heat's database has worked, since its attributes may not be readable.
pub(crate) fn note_imported(instance: &mut Instance, exported: settle_resources::Exported<'_>) {
    if exported.has_worked && exported.record.is_some() {
        instance.data.insert(WORKED.to_owned(), true.into());
    }
}

/// The failure of an update that meets an object in error. What it holds may be worth saving.
pub(crate) fn kept_in_error(what: &str, instance: &Instance, cause: Failure) -> Failure {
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
pub(crate) async fn own_or(
    refusal: Failure,
    find: impl Future<Output = Result<Vec<String>>>,
) -> Result<String> {
    if !matches!(&*refusal.kind, "BadRequest" | "Conflict" | "Forbidden") || refusal.transient {
        return Err(refusal);
    }
    match find.await {
        Ok(found) => found.into_iter().next().ok_or(refusal),
        Err(failure) => Err(Failure { transient: failure.transient, ..refusal }),
    }
}
