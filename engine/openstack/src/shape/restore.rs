//! Restoring a snapshot, and keeping what was restored.
//!
//! A restore points one property at the snapshot's copy. The next update brings the template's own
//! value again, and that must not count as a change: it would erase what was restored. So the
//! restore puts that value aside, and from then on the object's contents stand for it.

use std::sync::Arc;

use serde_json::json;
use settle_resources::{Before, Change, Existing, Fields, Instance};
use settle_template::{Map, Value};

use super::compare::{all, all_mut};

/// The key among the properties that differs with each restore, since contents can need putting
/// back although nothing else has changed. In a resource's data, the key of its latest restore.
/// A stored name.
pub(crate) const RESTORED: &str = "restored";

/// The key, in a resource's data, of the template's value that each restored copy stands for. A
/// restore that fails leaves the contents of the one before. A stored name.
const COPIES: &str = "restored_copies";

/// The key among the properties of the template's values that a restore has put aside. A stored name.
const OWN_VALUES: &str = "restored_over";

/// Points a property at the copy that a snapshot has made.
pub(crate) fn point_at(properties: &mut Map, key: &str, part: &Instance) {
    if let Some(id) = &part.physical_id {
        let own = properties.insert(key.to_owned(), id.as_str().into());
        properties.insert(OWN_VALUES.to_owned(), json!({key: own}));
        properties.insert(RESTORED.to_owned(), part.id.as_str().into());
    }
}

pub(crate) fn own_values(properties: &Map) -> Map {
    properties.field(OWN_VALUES).value().as_object().cloned().unwrap_or_default()
}

/// The least change that a restore among these properties calls for.
pub(crate) fn change(before: Before<'_>, properties: &Map) -> Change {
    if is_asked(before, properties) { Change::InPlace } else { Change::None }
}

/// Whether these properties ask for a restore that the object may not have had.
pub(crate) fn is_asked(before: Before<'_>, properties: &Map) -> bool {
    properties.contains_key(RESTORED)
        && before.properties.iter().any(|held| held.get(RESTORED) != properties.get(RESTORED))
}

/// Moves a restore from the record's properties into its data, and back for a rollback to the very
/// definition that the restore brought.
pub(crate) fn reconcile(held: &mut Existing, key: &str, wanted: &Map) {
    if let Some(id) = wanted.get(RESTORED) {
        let latest = held.instance.data.field(RESTORED).value().clone();
        let is_same =
            |it: &&mut Arc<Map>| latest["id"] == *id && latest["own"] == *it.field(key).value();
        for properties in all_mut(held).filter(is_same) {
            for key in [key, RESTORED] {
                Arc::make_mut(properties).insert(key.to_owned(), wanted.field(key).value().clone());
            }
        }
        return;
    }
    let is_complete = all(held).all(|properties| properties.contains_key(RESTORED));
    let (mut latest, mut copies) = (None, held.instance.data.field(COPIES).value().clone());
    for properties in all_mut(held).filter(|it| it.contains_key(RESTORED)) {
        let properties = Arc::make_mut(properties);
        let id = properties.shift_remove(RESTORED).filter(|_| is_complete);
        // An older record does not say what the template had, so that is taken to be unchanged.
        let own = match properties.shift_remove(OWN_VALUES) {
            Some(own) => own[key].clone(),
            None => wanted.field(key).value().clone(),
        };
        latest = Some(json!({"id": id, "own": own}));
        if let Some(copy) = properties.field(key).value().as_str() {
            copies[copy] = own.clone();
        }
        match own {
            Value::Null => properties.shift_remove(key),
            own => properties.insert(key.to_owned(), own),
        };
    }
    if let Some(latest) = latest {
        held.instance.data.extend([(RESTORED.to_owned(), latest), (COPIES.to_owned(), copies)]);
    }
}

/// The template's value that contents from this source stand for: the source itself, unless it is
/// a copy that has been restored.
pub(crate) fn stands_for<'a>(instance: &'a Instance, source: &'a Value) -> &'a Value {
    source.as_str().and_then(|id| instance.data.field(COPIES).value().get(id)).unwrap_or(source)
}
