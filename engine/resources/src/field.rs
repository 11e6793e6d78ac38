//! The one way to read properties, stored data and a service's replies.
//!
//! Properties have been converted to their declared types, so a read cannot fail: a value that is
//! missing reads as empty. While a template is validated, a value may also be a hole, which is
//! neither set nor unset. A rule fails only on what is certain, and is asked again without holes.

use std::collections::BTreeSet;

use settle_template::{Map, Partial, Value, python};

use crate::{Failure, Result};

/// Stands for a hole in a preview, where types are given whole values. It equals no real value.
pub(crate) const PLACEHOLDER: &str = "\u{e000}not known yet\u{e000}";

/// Whether a preview does not know this value yet.
pub fn is_unknown(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.contains(PLACEHOLDER))
}

/// Whether that is so of any part of it.
pub fn has_unknown(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_unknown),
        Value::Object(map) => map.values().any(has_unknown),
        _ => is_unknown(value),
    }
}

/// A value that a preview does not know yet.
pub fn unknown() -> Value {
    PLACEHOLDER.into()
}

/// A value with an [unknown] one in each of its holes.
pub fn filled(value: Partial) -> Value {
    match value {
        Partial::Known(value) => value,
        Partial::Unknown => unknown(),
        Partial::List(items) => items.into_iter().map(filled).collect(),
        Partial::Map(map) => Value::Object(map.into_iter().map(|(k, v)| (k, filled(v))).collect()),
    }
}

/// A map whose entries can be read as [`Field`]s.
///
/// ```
/// use serde_json::json;
/// use settle_resources::Fields;
///
/// let port = json!({"name": "", "fixed_ips": [{"subnet": "lan"}], "mtu": 1400});
/// assert_eq!(port.field("name").text(), None);
/// assert_eq!(port.field("mtu").count(), Some(1400));
/// assert_eq!(port.field("fixed_ips").items()[0].field("subnet").str(), "lan");
/// assert!(port.field("tags").list().is_empty());
/// ```
pub trait Fields {
    /// The entry with this key, which is null if it is missing.
    fn field(&self, key: &str) -> Field<'_>;
}

impl Fields for Map {
    fn field(&self, key: &str) -> Field<'_> {
        self.get(key).unwrap_or(&Value::Null).into()
    }
}

impl Fields for Value {
    fn field(&self, key: &str) -> Field<'_> {
        (&self[key]).into()
    }
}

impl Fields for Partial {
    fn field(&self, key: &str) -> Field<'_> {
        Field::from(self).field(key)
    }
}

/// One value, or a part of one.
#[derive(Clone, Copy)]
pub enum Field<'a> {
    /// It has no holes.
    Known(&'a Value),
    /// It is a hole, or has some.
    Partly(&'a Partial),
}

impl<'a> From<&'a Value> for Field<'a> {
    fn from(value: &'a Value) -> Self {
        Self::Known(value)
    }
}

impl<'a> From<&'a Partial> for Field<'a> {
    fn from(partial: &'a Partial) -> Self {
        partial.known().map_or(Self::Partly(partial), Self::Known)
    }
}

impl<'a> Field<'a> {
    /// The entry with this key. Every entry of a hole is a hole.
    pub fn field(self, key: &str) -> Self {
        match self {
            Self::Known(value) => value.field(key),
            Self::Partly(Partial::Map(map)) => {
                map.get(key).map_or(Self::Known(&Value::Null), Self::from)
            }
            Self::Partly(_) => Self::Partly(&Partial::Unknown),
        }
    }

    /// The items of a list, each of which may have holes.
    pub fn items(self) -> Vec<Self> {
        match self {
            Self::Partly(Partial::List(items)) => items.iter().map(Self::from).collect(),
            _ => self.list().iter().map(Self::Known).collect(),
        }
    }

    /// Its value, which is null if it has holes.
    pub fn value(self) -> &'a Value {
        match self {
            Self::Known(value) => value,
            Self::Partly(_) => &Value::Null,
        }
    }

    /// Its value, if it is given and has no holes.
    pub fn known(self) -> Option<&'a Value> {
        Some(self.value()).filter(|value| !value.is_null())
    }

    /// A copy with its holes, if it is given or may be.
    pub fn partial(self) -> Option<Partial> {
        match self {
            Self::Known(_) => self.known().cloned().map(Partial::Known),
            Self::Partly(partial) => Some(partial.clone()),
        }
    }

    /// Its text, which is empty if it has none.
    pub fn str(self) -> &'a str {
        self.value().as_str().unwrap_or_default()
    }

    /// Its text, unless that is empty, which is how templates say "not given".
    pub fn text(self) -> Option<&'a str> {
        Some(self.str()).filter(|text| !text.is_empty())
    }

    /// Its value, if that is a whole number and not negative.
    pub fn count(self) -> Option<u64> {
        self.value().as_u64()
    }

    /// Its number, which is zero if it has none.
    pub fn number(self) -> f64 {
        self.value().as_f64().unwrap_or_default()
    }

    /// The items of a list that has no holes.
    pub fn list(self) -> &'a [Value] {
        self.value().as_array().map_or(&[], Vec::as_slice)
    }

    /// The entries of a map that has no holes.
    pub fn entries(self) -> impl Iterator<Item = (&'a String, &'a Value)> {
        self.value().as_object().into_iter().flatten()
    }

    /// The texts in a list, without empty ones.
    pub fn texts(self) -> BTreeSet<&'a str> {
        self.list().iter().filter_map(|item| Field::Known(item).text()).collect()
    }

    /// A copy of [`Self::texts`].
    pub fn strings(self) -> BTreeSet<String> {
        self.texts().into_iter().map(str::to_owned).collect()
    }

    /// A map as services take metadata: values other than text become JSON.
    pub fn text_map(self) -> Map {
        let text = |item: &Value| match item {
            Value::String(_) => item.clone(),
            _ => python::to_json(item, false).into(),
        };
        self.entries().map(|(key, item)| (key.clone(), text(item))).collect()
    }

    /// Whether it surely asks for something: it is not null, false, zero or empty.
    pub fn is_set(self) -> bool {
        !self.is_hole() && !self.is_unset()
    }

    /// Whether it surely asks for nothing.
    pub fn is_unset(self) -> bool {
        matches!(self, Self::Known(value) if python::is_falsy(value))
    }

    /// Whether validation knows nothing of it yet.
    pub fn is_hole(self) -> bool {
        matches!(self, Self::Partly(Partial::Unknown))
    }

    /// Whether a preview [does not know](is_unknown) some part of it yet.
    pub fn has_unknown(self) -> bool {
        let mut parts = self.list().iter().chain(self.entries().map(|(_, item)| item));
        is_unknown(self.value()) || parts.any(|part| Field::Known(part).has_unknown())
    }

    /// Refuses a map that sets both of these keys.
    pub fn not_both(self, a: &str, b: &str) -> Result<()> {
        match self.field(a).is_set() && self.field(b).is_set() {
            true => Err(Failure::conflict(a, b)),
            false => Ok(()),
        }
    }

    /// Refuses a map that sets none of these keys.
    pub fn at_least_one(self, keys: &[&str]) -> Result<()> {
        if keys.iter().all(|key| self.field(key).is_unset()) {
            let message = format!("give one of {}", keys.join(", "));
            return Err(Failure::new("PropertyUnspecifiedError", message));
        }
        Ok(())
    }
}
