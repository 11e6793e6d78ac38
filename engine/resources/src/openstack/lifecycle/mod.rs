//! The lifecycles that Nova's and Cinder's types share.
//!
//! An [`Object`] exists by itself, such as a volume. A [`Bond`] is only a relation between two
//! others, such as a volume's attachment. A [`Keepsake`] is a copy of an object's contents.
//!
//! All of them look at what is there and then send what is missing, so a step whose reply was lost
//! can simply be taken again.

mod bond;
mod keepsake;
mod object;

use std::collections::BTreeSet;

pub(super) use bond::{Bond, Bonded};
pub(super) use keepsake::{Keepsake, Kept, cannot_keep, keep_before_delete};
pub(super) use object::{Managed, Object};
use settle_template::{Map, Value, python};

use super::lookup::items;
use super::steps::{generated_name, text, value};
use crate::Run;

const MAX_NAME_CHARS: usize = 255;

/// The key, in a resource's data, that says that what its physical id names is its replacement's
/// now. A stored name.
const RELEASED: &str = "released";

/// Notes in the progress that something has happened.
pub(super) fn note(run: &mut Run, what: &str) {
    run.progress[what] = true.into();
}

pub(super) fn noted(run: &Run, what: &str) -> bool {
    run.progress[what] == true
}

/// Whether this action has to see to a property. An update leaves alone what the template has not
/// changed, since users may have set it by hand.
pub(super) fn is_due(run: &Run, key: &str) -> bool {
    run.former_properties.is_empty() || run.changes(key)
}

/// The template's name for the object, or else one that is made up.
pub(super) fn name(run: &Run) -> String {
    text(&run.instance.properties, "name")
        .map_or_else(|| generated_name(run, MAX_NAME_CHARS), str::to_owned)
}

/// A map property as services take it: values other than text become JSON.
pub(super) fn text_map(properties: &Map, key: &str) -> Map {
    let as_text = |item: &Value| {
        if item.is_string() { item.clone() } else { python::to_json(item, false).into() }
    };
    let entries = value(properties, key).as_object().into_iter().flatten();
    entries.map(|(key, item)| (key.clone(), as_text(item))).collect()
}

/// The texts in a list, without empty ones.
pub(super) fn text_set(list: &Value) -> BTreeSet<String> {
    let texts = items(list).iter().filter_map(Value::as_str);
    texts.filter(|text| !text.is_empty()).map(str::to_owned).collect()
}

/// The keys of a map that `wanted` lacks.
pub(super) fn surplus<'a>(held: &'a Value, wanted: &Map) -> Vec<&'a str> {
    let keys = held.as_object().into_iter().flat_map(Map::keys);
    keys.filter(|key| !wanted.contains_key(*key)).map(String::as_str).collect()
}

/// Those of an object's `actual` properties that differ from what it should have.
pub(super) fn differences(actual: Value, properties: &Map) -> Map {
    let Value::Object(mut actual) = actual else { return Map::new() };
    actual.retain(|key, actual| match actual {
        Value::Object(map) => *map != text_map(properties, key),
        Value::Array(_) => text_set(actual) != text_set(value(properties, key)),
        _ if is_blank(actual) => !is_blank(value(properties, key)),
        _ => actual != value(properties, key),
    });
    actual
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value == ""
}
