//! About how much memory a record takes once it is opened.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Definition, Map, Resource, Rows, Stack};

/// A record with nothing of its user's in it, and its place in the tables that hold it.
const RECORD: usize = 2 << 10;

fn of_value(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(of_value).sum(),
            Value::Object(map) => of_map(map),
            Value::Null | Value::Bool(_) | Value::Number(_) => 0,
        }
}

fn of_map(map: &Map) -> usize {
    map.iter().map(|(key, value)| key.len() + of_value(value)).sum()
}

impl Resource {
    /// About how many bytes it takes in memory. A failure does not change that.
    pub fn footprint(&self) -> usize {
        let Self { properties, former_properties, attributes, object, options, inbox, .. } = self;
        let maps = [&**properties, attributes, &object.data, &options.metadata, inbox].into_iter();
        RECORD + maps.chain(former_properties.iter().map(|it| &**it)).map(of_map).sum::<usize>()
    }
}

impl Stack {
    /// About how many bytes it takes in memory.
    pub fn footprint(&self) -> usize {
        let of_definition = |it: &Definition| {
            let secrets = it.secrets.0.iter().map(String::len).sum::<usize>();
            of_map(&it.parameters) + it.facade.as_ref().map_or(0, of_value) + secrets
        };
        let outputs = self.outputs.iter().flatten().map(|it| of_value(&it.value));
        let definitions = self.definitions().map(of_definition);
        RECORD + outputs.chain(definitions).sum::<usize>()
    }
}

impl Rows {
    /// About how many bytes its stacks and resources take in memory.
    pub fn footprint(&self) -> usize {
        let stacks = self.stacks.iter().map(Stack::footprint);
        stacks.chain(self.resources.iter().map(Resource::footprint)).sum()
    }
}

/// How much memory a stack's resources take together, as far as that is more than usual.
///
/// Only what a resource takes beyond its allowance is counted, so that ordinary changes to resources
/// need not write their stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bulk {
    /// The allowance of each, in a stack that has too many for the usual one.
    pub allowance: Option<usize>,
    /// What they take beyond that.
    pub excess: usize,
}
