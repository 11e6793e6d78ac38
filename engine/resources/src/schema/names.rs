//! The names of cloud objects among a resource's properties.

use settle_template::{Constraint, Map, Value};

use super::Schema;
use super::property::{Kind, Property};

/// The name or id of an object, in a property whose constraint only a cloud can check.
pub(crate) struct Name<'a> {
    /// The keys and indexes that lead to it.
    pub(crate) place: String,
    pub(crate) constraint: String,
    /// Never empty.
    pub(crate) text: &'a mut String,
}

/// Such a name, apart from the properties that hold it.
#[derive(Clone, Debug)]
pub(crate) struct NameUse {
    pub(crate) constraint: String,
    pub(crate) text: String,
    /// The first resource and property that have it, for messages.
    pub(crate) place: String,
}

impl Schema {
    /// Every such name in converted properties, at any depth.
    pub(crate) fn names_in<'a>(&self, properties: &'a mut Map) -> Vec<Name<'a>> {
        let mut found = Vec::new();
        in_map(&self.properties, "", properties, &mut found);
        found
    }
}

fn in_map<'a>(keys: &[Property], place: &str, map: &'a mut Map, found: &mut Vec<Name<'a>>) {
    for (key, value) in map {
        if let Some(property) = keys.iter().find(|property| property.name() == key) {
            in_value(property, format!("{place}/{key}"), value, found);
        }
    }
}

fn in_value<'a>(
    property: &Property,
    place: String,
    value: &'a mut Value,
    found: &mut Vec<Name<'a>>,
) {
    match (value, &property.kind) {
        (Value::String(text), _) => {
            let constraint = property.constraints.iter().find_map(Constraint::remote);
            if let Some(constraint) = constraint.filter(|_| !text.is_empty()) {
                found.push(Name { place, constraint: constraint.to_owned(), text });
            }
        }
        (Value::Array(items), Kind::List(Some(item))) => {
            for (index, value) in items.iter_mut().enumerate() {
                in_value(item, format!("{place}/{index}"), value, found);
            }
        }
        (Value::Object(map), Kind::Map(Some(keys))) => in_map(keys, &place, map, found),
        _ => {}
    }
}
