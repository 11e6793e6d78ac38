//! Which values of a property mean the same.

use settle_template::{Map, Value};

use super::is_empty;
use super::property::{Kind, Update};
use crate::Property;

/// How a property's values are compared. Unless it says otherwise, an empty value means the same as
/// none, and the order of a list counts.
#[derive(Clone, Debug, Default)]
pub(super) struct Spelling {
    open: bool,
    implied: Option<Value>,
    empty_counts: bool,
    unordered: bool,
    normalize: Option<fn(&str) -> String>,
}

impl Property {
    /// Without it any value will do, so an object keeps the one that it has.
    pub fn any_if_absent(mut self) -> Self {
        self.spelling.open = true;
        self
    }

    /// Leaving it out means the same as this value. Unlike a default, that is not filled in.
    pub fn implied(mut self, value: impl Into<Value>) -> Self {
        self.spelling.implied = Some(value.into());
        self
    }

    /// An empty value asks for something other than a missing one does.
    pub fn empty_counts(mut self) -> Self {
        self.spelling.empty_counts = true;
        self
    }

    /// The order of its items means nothing, and nor do repeats.
    pub fn unordered(mut self) -> Self {
        self.spelling.unordered = true;
        self
    }

    /// Two texts mean the same if this function makes them equal.
    pub fn normalized_by(mut self, normalize: fn(&str) -> String) -> Self {
        self.spelling.normalize = Some(normalize);
        self
    }

    /// Whether it can be changed in place.
    pub fn is_updatable(&self) -> bool {
        matches!(self.update, Update::InPlace)
    }

    /// Whether these properties accept whatever value an object has for it.
    pub fn is_left_open(&self, properties: &Map) -> bool {
        let is_blank = |value| is_empty(value) && !self.spelling.empty_counts;
        self.spelling.open && properties.get(self.name()).is_none_or(is_blank)
    }

    /// A converted value in the one spelling of all that mean the same. Null stands for none.
    pub fn canonical(&self, value: &Value) -> Value {
        let value = if value.is_null() { self.default.as_ref().unwrap_or(value) } else { value };
        let Spelling { implied, empty_counts, unordered, normalize, .. } = &self.spelling;
        let mut value = match (value, &self.kind, normalize) {
            (Value::String(text), _, Some(normalize)) => normalize(text).into(),
            (Value::Number(number), Kind::Number, _) => number.as_f64().into(),
            (Value::Array(items), Kind::List(Some(item)), _) => {
                items.iter().map(|it| item.canonical(it)).filter(|it| !it.is_null()).collect()
            }
            (Value::Object(_), Kind::Map(Some(keys)), _) => {
                let all = keys.iter().map(|key| (key.name(), key.canonical(&value[key.name()])));
                all.filter(|(_, value)| !value.is_null()).collect()
            }
            _ => value.clone(),
        };
        if let Some(items) = value.as_array_mut().filter(|_| *unordered) {
            items.sort_by_cached_key(Value::to_string);
            items.dedup();
        }
        let is_absent = (is_empty(&value) && !empty_counts) || implied.as_ref() == Some(&value);
        if is_absent { Value::Null } else { value }
    }
}
