//! The values that one stack binds to its template's parameters.
//!
//! A hidden value appears in no error and no `Debug` output.

mod bind;
mod pseudo;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use indexmap::IndexMap;

pub use pseudo::Identity;

use crate::error::quoted;
use crate::{Error, ErrorKind, MASK, Parameter, Partial, Value, python};

/// The values of a template's parameters, converted to their types and checked.
#[derive(Clone)]
pub struct Parameters {
    file: String,
    bound: IndexMap<String, Bound>,
    /// `None` in a stack that has no parent.
    facade: Option<Partial>,
    effort: Arc<AtomicUsize>,
}

#[derive(Clone)]
struct Bound {
    /// `None` while it is unknown.
    value: Option<Value>,
    declaration: Parameter,
}

/// A constraint that only a cloud can check, such as `nova.flavor`.
#[derive(Clone, PartialEq, Eq)]
pub struct CustomCheck {
    /// The parameter's name.
    pub parameter: String,
    /// The constraint's name.
    pub constraint: String,
    /// The value to check. A list gets one check for each item.
    pub value: Value,
    /// Whether the value must be kept out of messages.
    pub hidden: bool,
}

impl Parameters {
    /// Sets what `resource_facade` reads: a map of the `metadata`, `deletion_policy` and
    /// `update_policy` of the resource that holds this stack. One that is missing or null has its
    /// default.
    #[must_use]
    pub fn with_facade(self, facade: impl Into<Partial>) -> Self {
        Self { facade: Some(facade.into()), ..self }
    }

    /// The [`size`](crate::size) of their values and their defaults.
    pub fn footprint(&self) -> usize {
        let values = self.bound.values().flat_map(|it| [&it.value, &it.declaration.default]);
        values.flatten().map(crate::size).sum()
    }

    /// What all evaluations with these parameters have spent so far, counted as by
    /// [`size`](crate::size). Each has a budget of its own, so whoever runs many adds them up by
    /// this.
    pub fn effort(&self) -> usize {
        self.effort.load(Ordering::Relaxed)
    }

    pub(crate) fn record_effort(&self, spent: usize) {
        self.effort.fetch_add(spent, Ordering::Relaxed);
    }

    pub(crate) fn facade(&self) -> Option<&Partial> {
        self.facade.as_ref()
    }

    /// A parameter's value, if it is declared and known.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.bound.get(name)?.value.as_ref()
    }

    pub(crate) fn contains(&self, name: &str) -> bool {
        self.bound.contains_key(name)
    }

    /// The names of the parameters that the template or the environment hides.
    pub fn hidden(&self) -> impl Iterator<Item = &String> {
        self.bound.iter().filter(|(_, bound)| bound.declaration.hidden).map(|(name, _)| name)
    }

    pub(crate) fn is_hidden(&self, name: &str) -> bool {
        self.bound.get(name).is_some_and(|bound| bound.declaration.hidden)
    }

    /// The known values as Heat shows them, pseudo-parameters included and hidden ones masked.
    pub fn shown(&self) -> IndexMap<String, String> {
        let text = |value, declaration: &Parameter| {
            if declaration.hidden { MASK.to_owned() } else { declaration.kind.show(value) }
        };
        self.known()
            .map(|(name, value, declaration)| (name.clone(), text(value, declaration)))
            .collect()
    }

    /// [`Self::shown`], with other secrets masked too, before any escaping can disguise them.
    pub fn shown_without(&self, secrets: &crate::Redactor) -> IndexMap<String, String> {
        let mut shown = self.shown();
        for (name, value, declaration) in self.known().filter(|(.., known)| !known.hidden) {
            let mut masked = value.clone();
            secrets.mask(&mut masked);
            if masked != *value {
                let text =
                    masked.as_str().map_or_else(|| declaration.kind.show(&masked), String::from);
                shown.insert(name.clone(), text);
            }
        }
        shown
    }

    /// The texts that would give a hidden value away, for redacting messages.
    pub fn secrets(&self) -> Vec<String> {
        fn leaves(value: &Value, found: &mut Vec<String>) {
            match value {
                Value::String(text) if !text.is_empty() => found.push(text.clone()),
                // A small number inside a hidden value is a flag or a count, and is everywhere.
                Value::Number(_) if python::to_text(value).len() >= crate::Redactor::SHORTEST => {
                    found.push(python::to_text(value));
                }
                Value::Array(items) => items.iter().for_each(|item| leaves(item, found)),
                Value::Object(map) => map.values().for_each(|item| leaves(item, found)),
                _ => {}
            }
        }
        let mut found = Vec::new();
        for (_, value, _) in self.known().filter(|(.., declaration)| declaration.hidden) {
            match value {
                Value::Number(_) => found.push(python::to_text(value)),
                _ => leaves(value, &mut found),
            }
        }
        found
    }

    /// The checks that [`bind`](crate::Template::bind) has left to a cloud.
    pub fn custom_constraints(&self) -> Vec<CustomCheck> {
        let mut checks = Vec::new();
        for (name, value, declaration) in self.known() {
            let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            for constraint in
                declaration.constraints.iter().filter_map(|constraint| constraint.remote())
            {
                checks.extend(values.iter().map(|value| CustomCheck {
                    parameter: name.clone(),
                    constraint: constraint.to_owned(),
                    value: value.clone(),
                    hidden: declaration.hidden,
                }));
            }
        }
        checks
    }

    /// Refuses an `expiration` that has passed. [`bind`](crate::Template::bind) cannot, since a
    /// stack is bound again for as long as it lives.
    pub fn check_expirations(&self, now: SystemTime) -> Result<(), Error> {
        for (name, value, declaration) in self.known() {
            if declaration.constraints.iter().any(|constraint| constraint.has_expired(value, now)) {
                let message = format!("parameter {} is invalid: its time has passed", quoted(name));
                return Err(Error::invalid(message).at(declaration.position).in_file(&self.file));
            }
        }
        Ok(())
    }

    /// Refuses a change since `previous` to any parameter that is now declared immutable.
    pub fn check_immutable(&self, previous: &Self) -> Result<(), Error> {
        let changed = self.known().filter(|(name, value, declaration)| {
            declaration.immutable
                && previous.get(name).is_some_and(|old| !python::equal(old, value))
        });
        let changed: Vec<_> = changed.take(20).collect();
        let Some((.., first)) = changed.first() else { return Ok(()) };
        let names = changed.iter().map(|(name, ..)| quoted(name).trim_matches('"').to_owned());
        // Heat's clients look for these words.
        let message = format!(
            "The following parameters are immutable and may not be updated: {}",
            Vec::from_iter(names).join(", ")
        );
        let error = Error::new(ErrorKind::ImmutableParameterModified, message);
        Err(error.at(first.position).in_file(&self.file))
    }

    fn known(&self) -> impl Iterator<Item = (&String, &Value, &Parameter)> {
        self.bound
            .iter()
            .filter_map(|(name, bound)| Some((name, bound.value.as_ref()?, &bound.declaration)))
    }
}

impl fmt::Debug for Parameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.shown()).finish()
    }
}

impl fmt::Debug for CustomCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CustomCheck")
            .field("parameter", &self.parameter)
            .field("constraint", &self.constraint)
            .finish_non_exhaustive()
    }
}
