//! The engine's answers, with the keys and the spellings that Heat gives them.

pub(super) mod catalog;
pub(super) mod event;
pub(super) mod preview;
pub(super) mod resource;
pub(super) mod stack;
pub(super) mod validated;

use serde_json::{Value, json};
use settle_schema::Timestamp;

use super::links::Links;

pub(super) fn versions(links: &Links) -> Value {
    json!({ "versions": [v1(links)] })
}

pub(super) fn version(links: &Links) -> Value {
    json!({ "version": v1(links) })
}

/// Its link has no project: clients add their own.
fn v1(links: &Links) -> Value {
    json!({ "id": "v1.0", "status": "CURRENT", "links": [link("self", &links.version())] })
}

pub(super) fn link(relation: &str, address: &str) -> Value {
    json!({ "href": address, "rel": relation })
}

pub(super) fn time(time: Timestamp) -> String {
    humantime::format_rfc3339_seconds(time.into()).to_string()
}

/// An object with another's keys laid over its own.
fn merged(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}
