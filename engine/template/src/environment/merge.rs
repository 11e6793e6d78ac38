//! Laying one environment over another. The first file to set a parameter decides whether later
//! values replace its value or are added to it.

use std::collections::BTreeMap;

use super::{Environment, registry};
use crate::document::{Fields, Node};
use crate::error::quoted;
use crate::{Error, ErrorKind, Map, ParameterType, Template, Value, python};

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
    let named = |name: &str| {
        let Some(node) = section.and_then(|section| section.given(name)) else { return Ok(None) };
        match node.as_str() {
            Some("overwrite") => Ok(Some(Strategy::Overwrite)),
            Some("merge") => Ok(Some(Strategy::Merge)),
            Some("deep_merge") => Ok(Some(Strategy::DeepMerge)),
            _ => Err(Error::invalid("a merge strategy must be overwrite, merge or deep_merge")
                .at(node.position)),
        }
    };
    let default = named("default")?.unwrap_or(Strategy::Overwrite);
    let choice = |strategy: Option<_>| Choice {
        strategy: strategy.unwrap_or(default),
        explicit: strategy.is_some(),
    };
    names.map(|name| Ok((name.clone(), choice(named(name)?)))).collect()
}

impl Environment {
    /// Lays `later` over this environment, taking each parameter's type from its values.
    ///
    /// Prefer [`merge_for`](Self::merge_for): only a template can tell that two strings are lists or JSON.
    pub fn merge(&mut self, later: Self) -> Result<(), Error> {
        self.merge_typed(later, &|_| None)
    }

    /// Lays `later` over this environment, taking each parameter's type from `template` if it is there.
    pub fn merge_for(&mut self, template: &Template, later: Self) -> Result<(), Error> {
        self.merge_typed(later, &|name| Some(template.parameters.get(name)?.kind))
    }

    fn merge_typed(
        &mut self,
        later: Self,
        kind: &dyn Fn(&str) -> Option<ParameterType>,
    ) -> Result<(), Error> {
        for (name, choice) in &later.strategies {
            if choice.explicit
                && self.strategies.get(name).is_some_and(|first| first.strategy != choice.strategy)
            {
                let message = format!(
                    "parameter {} has another merge strategy in an earlier environment",
                    quoted(name)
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
        for (name, choice) in later.strategies {
            self.strategies.entry(name).or_insert(choice);
        }
        self.encrypted_param_names.extend(later.encrypted_param_names);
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
        (Value::Number(old), Value::Number(new)) => match (old.as_i64(), new.as_i64()) {
            (Some(old), Some(new)) => old.checked_add(new).map(Value::from),
            _ => serde_json::Number::from_f64(old.as_f64()? + new.as_f64()?).map(Value::Number),
        },
        (Value::Bool(_), _) | (_, Value::Bool(_)) => None,
        (old, new) if python::is_falsy(&old) => Some(new),
        (old, new) => append(old, new, strategy).ok(),
    }
}

/// Adds `new` to `old` if both are strings, lists or maps, and otherwise gives `new` back.
fn append(old: Value, new: Value, strategy: Strategy) -> Result<Value, Value> {
    match (old, new) {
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
