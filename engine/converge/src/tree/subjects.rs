//! The subjects of the entries by which a resource is found through its object. What they take
//! from a record goes into a keyed digest, since the column is not sealed and an id or a property may be a secret.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use settle_resources::{Descriptor, Fields};
use settle_schema::{Keyring, Map, StackId};

/// For a plug-in's object that is on a server, and protected.
pub(crate) const PROTECTED: &str = "protected";

fn subject(keyring: &Keyring, parts: &Value) -> String {
    keyring.digest(parts.to_string().as_bytes()).to_string()
}

/// For an object that has been imported by this id.
pub(crate) fn imported(keyring: &Keyring, id: &str) -> String {
    subject(keyring, &json!(["imported", id]))
}

/// For a plug-in's object that has this id or this name.
pub(crate) fn called(keyring: &Keyring, name: &str) -> String {
    subject(keyring, &json!(["called", name]))
}

/// For a plug-in's object that lies [within](Descriptor::WITHIN) one with this id or this name.
pub(crate) fn within(keyring: &Keyring, name: &str) -> String {
    subject(keyring, &json!(["within", name]))
}

/// For a plug-in's object that [links](Descriptor::ENDS) these two.
pub(crate) fn linked(keyring: &Keyring, mut ends: [&str; 2]) -> String {
    ends.sort_unstable();
    subject(keyring, &json!(["linked", ends]))
}

/// For the objects of a plug-in's type whose properties differ from these at most in lists, in flags,
/// in their configuration, and in which type of thing they are about. Those with [scopes](Descriptor::SCOPES)
/// may be in any tree.
pub(crate) fn alike(
    keyring: &Keyring,
    root: StackId,
    kind: &str,
    properties: &Map,
    data: &Map,
) -> String {
    let root = Some(root).filter(|_| !data.contains_key(Descriptor::SCOPES));
    let mut own = single_values(properties);
    own.retain(|name, _| *name != Descriptor::PROVIDER && !name.ends_with("_type"));
    subject(keyring, &json!(["alike", root, kind, own]))
}

/// For each [scope](Descriptor::SCOPES) of an object, those of the objects that are [`alike`] and have one
/// of its items there. The first is for those that have none, and so cover all.
pub(crate) fn scoped(
    keyring: &Keyring,
    alike: &str,
    properties: &Map,
    data: &Map,
) -> Vec<Vec<String>> {
    let of = |scope: &Value| {
        let items = properties.field(scope.as_str().unwrap_or_default()).list();
        let all = std::iter::once(&Value::Null).chain(items);
        all.map(|item| subject(keyring, &json!([alike, scope, item]))).collect()
    };
    data.field(Descriptor::SCOPES).list().iter().map(of).collect()
}

fn single_values(map: &Map) -> BTreeMap<&str, Value> {
    let single = |value: &Value| match value {
        Value::String(_) | Value::Number(_) => Some(value.clone()),
        Value::Object(map) => {
            Some(single_values(map)).filter(|it| !it.is_empty()).map(|it| json!(it))
        }
        Value::Null | Value::Bool(_) | Value::Array(_) => None,
    };
    map.iter().filter_map(|(key, it)| Some((key.as_str(), single(it)?))).collect()
}
