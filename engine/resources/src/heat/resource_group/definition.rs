//! What a group's members share, and how each gets its index.

use serde_json::json;
use settle_template::{Partial, Value};

use crate::Fields;
use crate::descriptor::{entries, is_empty};

pub(super) struct Definition {
    pub(super) type_name: String,
    properties: Partial,
    metadata: Option<Value>,
    index_var: String,
}

impl Definition {
    /// None while too little is known to say what a member is.
    pub(super) fn of(group: &Partial) -> Option<Self> {
        let index_var = group.field("index_var").known()?.as_str()?.to_owned();
        let definition = group.field("resource_def").partial()?;
        let type_name = definition.field("type").known()?.as_str()?.to_owned();
        let properties =
            match definition.field("properties").partial().unwrap_or(Value::Null.into()) {
                Partial::Unknown => Partial::Unknown,
                given => {
                    // A null is left out, so that the member's own default applies.
                    let mut given = entries(given).ok()?;
                    given.retain(|_, value| value.known() != Some(&Value::Null));
                    Partial::map(given)
                }
            };
        let metadata = definition.field("metadata").known().filter(|it| !is_empty(it)).cloned();
        Some(Self { type_name, properties, metadata, index_var })
    }

    pub(super) fn properties_of(&self, member: &str) -> Partial {
        let mut properties = self.properties.clone();
        self.number(&mut properties, member);
        properties
    }

    /// A member's entry in the template. Properties with holes are left out. As in Heat, the index
    /// does not go into the metadata.
    pub(super) fn entry(&self, member: &str) -> Value {
        let mut definition = json!({ "type": self.type_name });
        if let Partial::Known(properties) = self.properties_of(member)
            && !is_empty(&properties)
        {
            definition["properties"] = properties;
        }
        if let Some(metadata) = &self.metadata {
            definition["metadata"] = metadata.clone();
        }
        definition
    }

    fn number(&self, value: &mut Partial, index: &str) {
        match value {
            Partial::Known(value) => self.number_known(value, index),
            Partial::List(items) => items.iter_mut().for_each(|item| self.number(item, index)),
            Partial::Map(map) => map.values_mut().for_each(|item| self.number(item, index)),
            Partial::Unknown => {}
        }
    }

    /// Puts the index into every string, but not into keys.
    fn number_known(&self, value: &mut Value, index: &str) {
        match value {
            Value::String(text) => *text = text.replace(&self.index_var, index),
            Value::Array(items) => items.iter_mut().for_each(|item| self.number_known(item, index)),
            Value::Object(map) => map.values_mut().for_each(|item| self.number_known(item, index)),
            _ => {}
        }
    }
}
