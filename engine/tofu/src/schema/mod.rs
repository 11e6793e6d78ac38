//! A plug-in's schemas, and the step from a template's properties to a plug-in's values and back.
//!
//! Both have the same keys. But a template writes a block of which there can be only one as a map,
//! where a plug-in may have a list, and it leaves out what is null.

mod describe;
mod propose;
mod read;
mod select;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use settle_resources::{Failure, Invalid, is_unknown};
use settle_template::{Map, Marks, Value};

use crate::value::Type;
pub(crate) use select::LONGEST_NAME;

/// The attributes of a resource, a configuration or a nested object. A nested block is one of them.
pub(crate) struct Block {
    pub(crate) about: String,
    pub(crate) attributes: Vec<Attribute>,
    /// That of its values.
    pub(crate) kind: Type,
}

pub(crate) struct Attribute {
    pub(crate) name: String,
    about: String,
    kind: Type,
    pub(crate) is_required: bool,
    /// Whether a template may give it.
    pub(crate) is_settable: bool,
    /// Whether the plug-in may fill it in.
    is_computed: bool,
    /// Whether it, or anything in it, is a secret.
    pub(crate) is_sensitive: bool,
    nested: Option<Nested>,
}

struct Nested {
    block: Block,
    nesting: Nesting,
    /// Whether it is a block, which is empty where an attribute would be null.
    is_block: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Nesting {
    Single,
    /// A single one that is there even if it is left out.
    Group,
    /// A list or a set with at most one.
    Lone,
    /// A list or a set.
    Many,
    Map,
}

impl Block {
    pub(crate) fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|it| it.name == name)
    }

    /// The configuration that these properties stand for. It ignores keys that it does not have.
    pub(crate) fn config(&self, properties: &Map) -> Result<Value, Invalid> {
        let one = |it: &Attribute| {
            let given = properties.get(&it.name).unwrap_or(&Value::Null);
            Ok((it.name.clone(), it.config(given).map_err(|invalid| invalid.under(&it.name))?))
        };
        self.attributes.iter().map(one).collect::<Result<Map, _>>().map(Value::Object)
    }

    /// A state as `get_attr` reads it.
    pub(crate) fn attributes(&self, state: &Value) -> Value {
        self.shown(state, Shown::All)
    }

    fn shown(&self, state: &Value, shown: Shown) -> Value {
        if !state.is_object() {
            return state.clone();
        }
        let all = self.attributes.iter().map(|it| (it, it.shown(&state[&it.name], shown)));
        let all =
            all.filter(|(it, value)| shown == Shown::All || (it.is_settable && !value.is_null()));
        all.map(|(it, value)| (&it.name, value)).collect()
    }

    /// The texts that would give away a secret of this state or configuration.
    pub(crate) fn secrets(&self, value: &Value, found: &mut BTreeSet<String>) {
        for it in self.attributes.iter().filter(|it| it.is_sensitive) {
            Marks::Whole.texts(&it.kind.plain(&value[&it.name]), found);
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Shown {
    All,
    /// Only what a template could have given.
    Settable,
}

impl Attribute {
    fn config(&self, given: &Value) -> Result<Value, Invalid> {
        let Some(Nested { block, nesting, is_block }) = &self.nested else {
            return self.kind.accept(given);
        };
        let expected = |what| Invalid::from(Failure::invalid(format!("expected {what}")));
        let one = |given: &Value| match given {
            Value::Object(map) => block.config(map),
            _ if is_unknown(given) => Ok(given.clone()),
            _ => Err(expected("a map")),
        };
        let under = |key: String, given| one(given).map_err(|invalid| invalid.under(key));
        Ok(match (nesting, given) {
            _ if is_unknown(given) => given.clone(),
            (Nesting::Group, Value::Null) => block.config(&Map::new())?,
            (Nesting::Lone | Nesting::Many, Value::Null) if *is_block => Value::Array(Vec::new()),
            (Nesting::Map, Value::Null) if *is_block => Map::new().into(),
            (_, Value::Null) => Value::Null,
            (Nesting::Single | Nesting::Group, _) => one(given)?,
            (Nesting::Lone, _) => [one(given)?].into(),
            (Nesting::Many, Value::Array(items)) => {
                let items = items.iter().enumerate().map(|(at, it)| under(at.to_string(), it));
                self.kind.collected(items.collect::<Result<_, _>>()?)
            }
            (Nesting::Many, _) => return Err(expected("a list")),
            (Nesting::Map, Value::Object(map)) => {
                let entry = |(key, it): (&String, _)| Ok((key.clone(), under(key.clone(), it)?));
                map.iter().map(entry).collect::<Result<Map, Invalid>>()?.into()
            }
            (Nesting::Map, _) => return Err(expected("a map")),
        })
    }

    /// Its value in a state, as a template would give it.
    pub(crate) fn property(&self, state: &Value) -> Value {
        self.shown(&state[&self.name], Shown::Settable)
    }

    fn shown(&self, value: &Value, shown: Shown) -> Value {
        let Some(Nested { block, nesting, .. }) = &self.nested else {
            return self.kind.plain(value);
        };
        match (nesting, value) {
            (Nesting::Lone, Value::Array(_)) => block.shown(&value[0], shown),
            (_, Value::Array(items)) => items.iter().map(|it| block.shown(it, shown)).collect(),
            (Nesting::Map, Value::Object(map)) => {
                map.iter().map(|(key, it)| (key, block.shown(it, shown))).collect()
            }
            _ => block.shown(value, shown),
        }
    }
}
