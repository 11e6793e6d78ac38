//! Laying one environment over another. The first file to set a parameter decides whether later
//! values replace its value or are added to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Environment, registry};
use crate::document::{Fields, Node};
use crate::error::quoted;
use crate::limits::exceeded;
use crate::{Error, ErrorKind, Limits, Map, ParameterType, Template, Value, python};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Strategy {
    Overwrite,
    Merge,
    DeepMerge,
}

#[derive(Clone, Copy)]
pub(super) struct Choice {
    strategy: Strategy,
    /// Whether the file named the parameter, and did not leave it to a default.
    explicit: bool,
}

/// The strategy that a file gives to each of `names`, the parameters that it sets.
pub(super) fn read<'a>(
    section: Option<&Node>,
    names: impl Iterator<Item = &'a String>,
) -> Result<BTreeMap<String, Choice>, Error> {
    let section =
        section.map(|node| node.map("parameter_merge_strategies").map(Fields)).transpose()?;
    let named = |name: &str| match section.and_then(|section| section.get(name)?.as_str()) {
        Some("overwrite") => Some(Strategy::Overwrite),
        Some("merge") => Some(Strategy::Merge),
        Some("deep_merge") => Some(Strategy::DeepMerge),
        // Heat takes any other word for none.
        _ => None,
    };
    let undecided = section.and_then(|section| section.get("default")).is_some_and(Node::is_null);
    let default = named("default").or((!undecided).then_some(Strategy::Overwrite));
    let choice = |name: &String| {
        let strategy = named(name);
        Some((
            name.clone(),
            Choice { strategy: strategy.or(default)?, explicit: strategy.is_some() },
        ))
    };
    Ok(names.filter_map(choice).collect())
}

impl Environment {
    /// Lays `later` over this environment, taking each parameter's type from the first of
    /// `templates` that declares it, or else from its values.
    ///
    /// As in Heat, a file that adds to earlier `parameters` may have some that nothing declares.
    pub fn merge(&mut self, templates: &[Arc<Template>], mut later: Self) -> Result<(), Error> {
        let kind = |name: &str| Some(templates.iter().find_map(|it| it.parameters.get(name))?.kind);
        if !self.parameters.is_empty() {
            later.parameters.retain(|name, _| kind(name).is_some());
        }
        self.size += later.size;
        if self.size > Limits::get().parsed() {
            let limit = Limits::get().parsed() >> 20;
            return Err(exceeded(format!("the environments expand to more than {limit} MiB")));
        }
        for (name, choice) in later.strategies {
            let first = self.strategies.entry(name.clone()).or_insert(choice);
            if choice.explicit && first.strategy != choice.strategy {
                let message = format!(
                    "parameter {} has another merge strategy in an earlier environment",
                    quoted(&name)
                );
                return Err(Error::new(ErrorKind::ConflictingMergeStrategyForParam, message));
            }
        }
        let sections = [
            (&mut self.parameters, later.parameters),
            (&mut self.parameter_defaults, later.parameter_defaults),
        ];
        for (values, later) in sections {
            for (name, new) in later.into_iter().filter(|(_, value)| !value.is_null()) {
                let strategy = self
                    .strategies
                    .get(&name)
                    .map_or(Strategy::Overwrite, |choice| choice.strategy);
                let merged = match values
                    .get(&name)
                    .filter(|old| !old.is_null() && strategy != Strategy::Overwrite)
                {
                    Some(old) => combine(old, &new, kind(&name), strategy).ok_or_else(|| {
                        let message =
                            format!("the values of parameter {} cannot be merged", quoted(&name));
                        Error::new(ErrorKind::InvalidMergeStrategyForParam, message)
                    })?,
                    None => new,
                };
                values.insert(name, merged);
            }
        }
        self.encrypted_param_names.extend(later.encrypted_param_names);
        if !later.event_sinks.is_empty() {
            self.event_sinks = later.event_sinks;
        }
        self.places.extend(later.places);
        registry::overlay(&mut self.resource_registry, later.resource_registry);
        Ok(())
    }
}

fn combine(
    old: &Value,
    new: &Value,
    kind: Option<ParameterType>,
    strategy: Strategy,
) -> Option<Value> {
    let typed =
        |value: &Value| kind.map_or_else(|| Some(value.clone()), |kind| kind.convert(value).ok());
    match (typed(old)?, typed(new)?) {
        (Value::Number(_) | Value::Bool(_), _) | (_, Value::Number(_) | Value::Bool(_)) => None,
        (old, new) if python::is_falsy(&old) => Some(new),
        (old, new) => append(old, new, strategy).ok(),
    }
}

/// Adds `new` to `old` if both are strings, lists or maps, and otherwise gives `new` back.
fn append(old: Value, new: Value, strategy: Strategy) -> Result<Value, Value> {
    match (old, new) {
        (Value::Object(old), new @ Value::Object(_)) if old.is_empty() => Ok(new),
        (Value::String(old), Value::String(new)) => Ok((old + &new).into()),
        (Value::Array(old), Value::Array(new)) => Ok(old.into_iter().chain(new).collect()),
        (Value::Object(old), Value::Object(new)) => Ok(append_map(old, new, strategy).into()),
        (_, new) => Err(new),
    }
}

fn append_map(mut map: Map, later: Map, strategy: Strategy) -> Map {
    for (key, new) in later.into_iter().filter(|(_, value)| !value.is_null()) {
        let slot = map.entry(key).or_insert(Value::Null);
        *slot = match strategy {
            Strategy::DeepMerge => append(slot.take(), new, strategy).unwrap_or_else(|new| new),
            _ => new,
        };
    }
    map
}
