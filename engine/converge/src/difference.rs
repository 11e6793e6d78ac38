//! How two sets of properties differ, in a form that may be shown.

use serde_json::Value;
use settle_resources::{Before, Change, Provider, has_unknown, is_unknown};
use settle_schema::Map;
use settle_template::{MASK, Marks};

use crate::Error;

/// A property that has one value, and would have or has got another. Secrets are masked.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// Its name.
    pub name: String,
    /// The value on record, if it has one.
    pub old: Option<Value>,
    /// The other value, if there is one. What is not known of it yet is null.
    pub new: Option<Value>,
    /// JSON pointers to those parts of the new value.
    pub unknown: Vec<String>,
    /// JSON pointers to the masked parts that differ, though they look the same.
    pub hidden: Vec<String>,
    /// Whether it is for this that the resource is replaced.
    pub forces_replacement: bool,
}

/// What `marks` marks is masked on both sides: a place that holds a secret on one side is likely to
/// hold it on the other, as when a parameter becomes hidden.
pub(crate) fn differences(old: &Map, new: &Map, marks: &Marks) -> Vec<Difference> {
    let names = new.keys().chain(old.keys().filter(|name| !new.contains_key(*name)));
    let difference = |name: &String| {
        let bare = [old, new].map(|side| side.get(name));
        let [old, new] = bare.map(|side| Some(covered(side?.clone(), marks.part(name))));
        let (mut unknown, mut hidden) = (Vec::new(), Vec::new());
        if let ([Some(was), Some(is)], Some(old), Some(new)) = (bare, &old, &new) {
            find_hidden([old, new], [was, is], "", &mut hidden);
        }
        new.iter().for_each(|value| find_unknown(value, "", &mut unknown));
        let [old, new] = [old, new].map(|side| side.map(without_unknown));
        Difference { name: name.clone(), old, new, unknown, hidden, forces_replacement: false }
    };
    names.filter(|name| old.get(*name) != new.get(*name)).map(difference).collect()
}

/// Marks those that call for a replacement by themselves, or without which there would be none.
pub(crate) fn mark_replacing(
    differences: &mut [Difference],
    kind: &dyn Provider,
    old: &Map,
    new: &Map,
) {
    let held = [old.clone().into()];
    let replaces = |wanted: &Map| {
        kind.change(Before { properties: &held, failed: false }, wanted) == Ok(Change::Replace)
    };
    if !replaces(new) {
        return;
    }
    for Difference { name, forces_replacement, .. } in differences {
        let mixed = |base: &Map, other: &Map| {
            let mut mixed = base.clone();
            match other.get(name) {
                Some(value) => mixed.insert(name.clone(), value.clone()),
                None => mixed.shift_remove(name),
            };
            mixed
        };
        *forces_replacement = replaces(&mixed(old, new)) || !replaces(&mixed(new, old));
    }
}

/// The new properties, but with its old value for each that is not wholly known.
pub(crate) fn as_far_as_known(old: &Map, new: &Map) -> Map {
    let known = |(name, value): (&String, &Value)| {
        Some((name.clone(), if has_unknown(value) { old.get(name)? } else { value }.clone()))
    };
    new.iter().filter_map(known).collect()
}

/// An error may quote a secret.
pub(crate) fn masked(mut error: Error, redact: impl Fn(String) -> String) -> Error {
    let mask = |text: &mut String| *text = redact(std::mem::take(text));
    match &mut error {
        Error::Template(first) => {
            mask(&mut first.message);
            first.others.iter_mut().for_each(|other| mask(&mut other.message));
        }
        Error::Refused(failure) => mask(&mut failure.message),
        Error::Invalid(text)
        | Error::Forbidden(text)
        | Error::NotFound(text)
        | Error::Exists(text)
        | Error::Precondition(text)
        | Error::Busy(text)
        | Error::LimitReached(text)
        | Error::NotYet(text)
        | Error::Unavailable(text)
        | Error::Internal(text) => mask(text),
    }
    error
}

/// A value with its secret parts masked, and its unknown ones null.
pub(crate) fn shown(value: Value, marks: &Marks) -> Value {
    without_unknown(covered(value, marks))
}

/// The same for each property.
pub(crate) fn all_shown(properties: Map, marks: &Marks) -> Map {
    let one = |(name, value): (String, Value)| {
        let value = shown(value, marks.part(&name));
        (name, value)
    };
    properties.into_iter().map(one).collect()
}

/// Masks the secret parts. One that is not wholly known becomes unknown whole, since the way to the
/// unknown within it would tell its keys.
fn covered(value: Value, marks: &Marks) -> Value {
    match (marks, value) {
        (Marks::None, value) | (_, value @ Value::Null) => value,
        (Marks::Parts(_), Value::Object(map)) => {
            let one = |(key, item): (String, Value)| {
                let item = covered(item, marks.part(&key));
                (key, item)
            };
            map.into_iter().map(one).collect()
        }
        (Marks::Parts(_), Value::Array(items)) => {
            (0..).zip(items).map(|(at, item)| covered(item, marks.part(&at.to_string()))).collect()
        }
        (_, value) => {
            let mut unknown = Vec::new();
            find_unknown(&value, "", &mut unknown);
            unknown.first().and_then(|at| value.pointer(at)).cloned().unwrap_or_else(|| MASK.into())
        }
    }
}

fn without_unknown(value: Value) -> Value {
    match value {
        _ if is_unknown(&value) => Value::Null,
        Value::Array(items) => items.into_iter().map(without_unknown).collect(),
        Value::Object(map) => map.into_iter().map(|(key, it)| (key, without_unknown(it))).collect(),
        other => other,
    }
}

fn find_unknown(value: &Value, pointer: &str, found: &mut Vec<String>) {
    match value {
        Value::Array(items) => {
            for (at, item) in items.iter().enumerate() {
                find_unknown(item, &format!("{pointer}/{at}"), found);
            }
        }
        Value::Object(map) => {
            for (key, item) in map {
                find_unknown(item, &below(pointer, key), found);
            }
        }
        _ => found.extend(is_unknown(value).then(|| pointer.to_owned())),
    }
}

/// The places at which two masked values are alike, and the `bare` ones are not.
fn find_hidden(masked: [&Value; 2], bare: [&Value; 2], pointer: &str, found: &mut Vec<String>) {
    match masked {
        [Value::Array(old), Value::Array(new)] => {
            for (at, (old, new)) in old.iter().zip(new).enumerate() {
                find_hidden([old, new], bare.map(|it| &it[at]), &format!("{pointer}/{at}"), found);
            }
        }
        [Value::Object(old), Value::Object(new)] => {
            for (key, new) in new.iter().filter(|(key, _)| old.contains_key(*key)) {
                find_hidden([&old[key], new], bare.map(|it| &it[key]), &below(pointer, key), found);
            }
        }
        [old, new] => found.extend((old == new && bare[0] != bare[1]).then(|| pointer.to_owned())),
    }
}

fn below(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_masked_parts_that_differ_are_pointed_at() {
        let masked = |size| json!({"size": size, "a/b": [MASK, MASK], "salt": MASK});
        let bare = |size, key| json!({"size": size, "a/b": ["same", key], "salt": "same"});
        let mut found = Vec::new();
        find_hidden([&masked(1), &masked(2)], [&bare(1, "old"), &bare(2, "new")], "", &mut found);
        assert_eq!(found, ["/a~1b/1"]);
    }
}
