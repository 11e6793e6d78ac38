//! Which parts of a value are secret.
//!
//! Marks are kept beside a value and have its shape, so values stay plain JSON and cost nothing
//! more where there is no secret. They say nothing of what a value is: one byte, a number and a
//! boolean are marked like any text.

use std::collections::{BTreeMap, BTreeSet};

use crate::{MASK, Map, Value, python};

/// A deeper part is stored as wholly secret, so that marks never nest deeper than a record may.
const STORED_DEPTH: usize = 24;

/// The secret parts of one value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Marks {
    /// Nothing in it is secret.
    #[default]
    None,
    /// All of it is, its keys and its length included.
    Whole,
    /// Some of its items are, by key or by index. Never empty, and none of them is `None`.
    Parts(BTreeMap<String, Marks>),
}

impl Marks {
    /// All of a value, or nothing.
    pub fn whole_if(secret: bool) -> Self {
        if secret { Self::Whole } else { Self::None }
    }

    /// The marks of a map or a list, from those of its items.
    pub fn of<K: ToString>(items: impl IntoIterator<Item = (K, Self)>) -> Self {
        let marked = items.into_iter().filter(|(_, marks)| marks.any());
        let parts: BTreeMap<_, _> = marked.map(|(key, marks)| (key.to_string(), marks)).collect();
        if parts.is_empty() { Self::None } else { Self::Parts(parts) }
    }

    /// The texts and other scalars of a value that `is_secret` picks. A key that it picks marks
    /// its whole map.
    pub fn found(value: &Value, is_secret: &impl Fn(&str) -> bool) -> Self {
        match value {
            Value::Null | Value::Bool(_) => Self::None,
            Value::String(text) => Self::whole_if(is_secret(text)),
            Value::Number(_) => Self::whole_if(is_secret(&python::to_text(value))),
            Value::Array(items) => {
                Self::of(items.iter().map(|item| Self::found(item, is_secret)).enumerate())
            }
            Value::Object(map) if map.keys().any(|key| is_secret(key)) => Self::Whole,
            Value::Object(map) => {
                Self::of(map.iter().map(|(key, item)| (key, Self::found(item, is_secret))))
            }
        }
    }

    /// The parts of `value` that `other` does not have.
    pub fn between(value: &Value, other: &Value) -> Self {
        match (value, other) {
            (Value::Object(map), Value::Object(others)) => Self::between_maps(map, others),
            (Value::Array(items), Value::Array(others)) if items.len() == others.len() => {
                Self::of(items.iter().zip(others).map(|(a, b)| Self::between(a, b)).enumerate())
            }
            _ => Self::whole_if(value != other),
        }
    }

    /// The same for two maps.
    pub fn between_maps(map: &Map, others: &Map) -> Self {
        let other = |key| others.get(key).unwrap_or(&Value::Null);
        Self::of(map.iter().map(|(key, item)| (key, Self::between(item, other(key)))))
    }

    /// Whether anything is secret.
    pub fn any(&self) -> bool {
        *self != Self::None
    }

    /// Those of the item with this key or index.
    pub fn part(&self, key: &str) -> &Self {
        match self {
            Self::Parts(parts) => parts.get(key).unwrap_or(&Self::None),
            all => all,
        }
    }

    /// Those of what `get_attr` or `get_param` finds along this path.
    pub fn select(&self, path: &[Value]) -> &Self {
        path.iter().fold(self, |marks, step| {
            let key = python::to_text(step);
            // Which item `-1`, `"01"` or `true` means depends on the value.
            let is_plain = |index: i64| index >= 0 && index.to_string() == key;
            let unclear = step.is_boolean() || !python::to_integer(step).is_none_or(is_plain);
            if unclear && marks.any() { &Self::Whole } else { marks.part(&key) }
        })
    }

    /// Those of a value that has this one at the end of a path of keys.
    #[must_use]
    pub fn under(self, path: &[&str]) -> Self {
        path.iter().rfold(self, |marks, key| Self::of([(key, marks)]))
    }

    /// Those of a value that is computed from this one: all of it, if any of this is secret.
    #[must_use]
    pub fn spread(&self) -> Self {
        Self::whole_if(self.any())
    }

    /// What either marks.
    #[must_use]
    pub fn and(self, other: &Self) -> Self {
        match (self, other) {
            (own, Self::None) => own,
            (Self::None, other) => other.clone(),
            (Self::Whole, _) | (_, Self::Whole) => Self::Whole,
            (Self::Parts(mut parts), Self::Parts(others)) => {
                for (key, other) in others {
                    let own = parts.entry(key.clone()).or_default();
                    *own = std::mem::take(own).and(other);
                }
                Self::Parts(parts)
            }
        }
    }

    /// Without the marks of what this value does not have.
    #[must_use]
    pub fn within(&self, value: &Value) -> Self {
        match (self, value) {
            (Self::None, _) | (_, Value::Null) => Self::None,
            (Self::Parts(parts), Value::Object(_) | Value::Array(_)) => Self::of(
                parts
                    .iter()
                    .filter_map(|(key, marks)| Some((key, marks.within(item(value, key)?)))),
            ),
            _ => Self::Whole,
        }
    }

    /// The marks of `converted`, which a schema has made of `given`, whose marks these are.
    #[must_use]
    pub fn carried(&self, given: &Value, converted: &Value) -> Self {
        let Self::Parts(parts) = self else { return self.clone() };
        match (given, converted) {
            (Value::Object(_), Value::Object(_)) => {}
            (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {}
            _ => return Self::Whole,
        }
        parts.iter().fold(Self::None, |all, (key, marks)| {
            all.and(&match (item(given, key), item(converted, key)) {
                (Some(old), Some(new)) => marks.carried(old, new).under(&[key]),
                (Some(old), None) if !python::is_falsy(old) => renamed(old, given, converted),
                _ => Self::None,
            })
        })
    }

    /// Puts the mask in the place of each secret part. Null hides nothing, and stays.
    pub fn mask(&self, value: &mut Value) {
        match (self, value) {
            (Self::None, _) | (_, Value::Null) => {}
            (Self::Parts(_), Value::Object(map)) => self.mask_values(map),
            (Self::Parts(_), Value::Array(items)) => {
                (0..).zip(items).for_each(|(at, item)| self.part(&at.to_string()).mask(item));
            }
            (_, value) => *value = MASK.into(),
        }
    }

    /// The same for a map whose keys are no secret, such as a resource's properties.
    pub fn mask_values(&self, map: &mut Map) {
        map.iter_mut().for_each(|(key, item)| self.part(key).mask(item));
    }

    /// Adds the texts by which a message could give the secret parts of a value away.
    pub fn texts(&self, value: &Value, found: &mut BTreeSet<String>) {
        match (self, value) {
            (Self::None, _) | (_, Value::Null) => {}
            (_, Value::Object(map)) => {
                map.iter().for_each(|(key, item)| self.part(key).texts(item, found));
            }
            (_, Value::Array(items)) => {
                (0..).zip(items).for_each(|(at, it)| self.part(&at.to_string()).texts(it, found));
            }
            (_, Value::String(text)) => found.extend((!text.is_empty()).then(|| text.clone())),
            (_, scalar) => found.extend([scalar.to_string(), python::to_text(scalar)]),
        }
    }

    /// Its stored form: null, `true`, or an object of its parts.
    pub fn to_json(&self) -> Value {
        self.json_to(STORED_DEPTH)
    }

    fn json_to(&self, depth: usize) -> Value {
        match self {
            Self::None => Value::Null,
            Self::Parts(parts) if depth > 0 => {
                parts.iter().map(|(key, marks)| (key.clone(), marks.json_to(depth - 1))).collect()
            }
            _ => true.into(),
        }
    }

    /// Undoes [`Self::to_json`]. An unknown form counts as secret.
    pub fn from_json(stored: &Value) -> Self {
        match stored {
            Value::Null => Self::None,
            Value::Object(map) => Self::of(map.iter().map(|(key, it)| (key, Self::from_json(it)))),
            _ => Self::Whole,
        }
    }
}

fn item<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
    value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?))
}

/// Where a secret may have gone that is no longer under its key: to the new keys that have its
/// value, or if there is none, to any that the conversion has written.
fn renamed(secret: &Value, given: &Value, converted: &Value) -> Marks {
    let entries = converted.as_object().into_iter().flatten();
    let written = Vec::from_iter(entries.filter(|(key, value)| given.get(key) != Some(value)));
    let is_found = written.iter().any(|(_, value)| *value == secret);
    Marks::of(written.iter().map(|(key, it)| (key, Marks::whole_if(!is_found || *it == secret))))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_mark_survives_a_new_name_and_a_new_shape() {
        let marks = Marks::from_json(&json!({"old": true, "list": {"1": true}}));
        let given = json!({"old": "s", "list": ["a", "s"], "plain": 1});
        let converted = json!({"new": "s", "list": "a,s", "plain": 1, "default": 2});
        assert_eq!(marks.carried(&given, &converted).to_json(), json!({"list": true, "new": true}));
    }

    #[test]
    fn an_index_from_the_end_may_mean_the_secret_item() {
        let marks = Marks::from_json(&json!({"1": true}));
        let secret =
            [json!(0), json!("1"), json!(-1), json!(true)].map(|at| marks.select(&[at]).any());
        assert_eq!(secret, [false, true, true, true]);
    }
}
