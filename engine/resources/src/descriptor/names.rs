//! The names of cloud objects among a resource's properties.

use settle_template::{Constraint, Map, Value};

use super::property::Kind;
use crate::{Descriptor, Property};

/// The name or id of an object, in a property whose constraint only a cloud can check.
pub struct Name<'a> {
    /// The keys and indexes that lead to it.
    pub(crate) place: String,
    /// The custom constraint that it must meet, such as `glance.image`.
    pub constraint: String,
    /// Never empty.
    pub text: &'a mut String,
}

/// Such a name, apart from the properties that hold it.
#[derive(Clone, Debug)]
pub struct NameUse {
    /// The custom constraint that it must meet.
    pub constraint: String,
    /// The name or id.
    pub text: String,
    /// The first resource and property that have it, for messages.
    pub place: String,
}

impl Descriptor {
    /// Every such name in converted properties, at any depth.
    pub fn names_in<'a>(&self, properties: &'a mut Map) -> Vec<Name<'a>> {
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
            let declared = property.constraints.iter().find_map(Constraint::remote);
            let constraint = declared.or(property.refers_to.as_deref());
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
