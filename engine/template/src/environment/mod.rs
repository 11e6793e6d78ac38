//! Environments: values for parameters, and a registry that says what each type name means.

mod hooks;
mod merge;
mod registry;
mod sinks;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

pub use hooks::RestrictedAction;
use merge::Choice;
pub use registry::Resolved;
pub(crate) use registry::glob;
pub(crate) use registry::{BASE_URL, is_template};
pub use sinks::EventSink;

use crate::document::{self, Node};
use crate::{Error, Map, Position};

const SECTIONS: &[&str] = &[
    "parameters",
    "parameter_defaults",
    "resource_registry",
    "parameter_merge_strategies",
    "encrypted_param_names",
    "event_sinks",
];

/// One environment, or several merged. It serializes as an environment document, and is stored so.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Environment {
    /// Values for the parameters of the top template.
    pub parameters: Map,
    /// Defaults for the parameters of every template, nested ones too.
    pub parameter_defaults: Map,
    /// Parameters that are hidden whatever their templates say.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub encrypted_param_names: BTreeSet<String>,
    /// The queues that get the events of the whole tree.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub event_sinks: Vec<EventSink>,
    resource_registry: Map,
    /// These govern only the files of one request. Were they stored, sending a file again would
    /// append its values to themselves.
    #[serde(skip)]
    strategies: BTreeMap<String, Choice>,
    /// The file and position that last set each value, by section and name. Only for messages.
    #[serde(skip)]
    places: BTreeMap<(Section, String), (String, Position)>,
    /// What its documents count for against the limits.
    #[serde(skip)]
    size: usize,
}

/// The sections that hold values of parameters.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Section {
    Parameters,
    Defaults,
}

impl Environment {
    /// The [`size`](crate::size) of all that it holds.
    pub fn footprint(&self) -> usize {
        let sections = [&self.parameters, &self.parameter_defaults, &self.resource_registry];
        sections.into_iter().flatten().map(|(key, value)| key.len() + crate::size(value)).sum()
    }

    /// Parses an environment written in YAML or JSON.
    pub fn parse(file: &str, text: &str) -> Result<Self, Error> {
        document::read_sized(text)
            .and_then(|(root, size)| Ok(Self { size, ..Self::read(file, &root)? }))
            .map_err(|error| error.in_file(file))
    }

    /// Places an error at the line that gave a parameter its value, if that is known.
    pub(crate) fn locate(&self, section: Section, name: &str, error: Error) -> Error {
        match self.places.get(&(section, name.to_owned())) {
            Some((file, position)) => error.at(*position).in_file(file),
            None => error,
        }
    }

    fn read(file: &str, root: &Node) -> Result<Self, Error> {
        if root.is_null() {
            return Ok(Self::default());
        }
        let sections = root.fields("an environment", SECTIONS)?;
        let event_sinks = sections.get("event_sinks").map(sinks::read).transpose()?;
        let encrypted = sections.get("encrypted_param_names");
        let encrypted = encrypted.map(|names| names.list("encrypted_param_names")).transpose()?;

        let mut places = BTreeMap::new();
        let mut values = |section, key| -> Result<Map, Error> {
            let entries = sections.get(key).map(|node| node.map(key)).transpose()?;
            let mut values = Map::new();
            for (name, entry) in entries.into_iter().flatten() {
                if !entry.value.is_null() {
                    places.insert((section, name.clone()), (file.to_owned(), entry.position));
                }
                values.insert(name.clone(), entry.value.to_value());
            }
            Ok(values)
        };
        let parameters = values(Section::Parameters, "parameters")?;
        let parameter_defaults = values(Section::Defaults, "parameter_defaults")?;
        let names = parameters
            .iter()
            .chain(&parameter_defaults)
            .filter(|(_, value)| !value.is_null())
            .map(|(name, _)| name);
        Ok(Self {
            strategies: merge::read(sections.get("parameter_merge_strategies"), names)?,
            resource_registry: sections
                .get("resource_registry")
                .map(registry::read)
                .transpose()?
                .unwrap_or_default(),
            parameters,
            parameter_defaults,
            encrypted_param_names: encrypted.into_iter().flatten().map(|n| n.to_text()).collect(),
            event_sinks: event_sinks.unwrap_or_default(),
            places,
            size: 0,
        })
    }
}

impl PartialEq for Environment {
    fn eq(&self, other: &Self) -> bool {
        self.parameters == other.parameters
            && self.parameter_defaults == other.parameter_defaults
            && self.encrypted_param_names == other.encrypted_param_names
            && self.event_sinks == other.event_sinks
            && self.resource_registry == other.resource_registry
    }
}

/// Shows no values: only a template knows which of them are hidden.
impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Environment")
            .field("parameters", &Vec::from_iter(self.parameters.keys()))
            .field("parameter_defaults", &Vec::from_iter(self.parameter_defaults.keys()))
            .field("resource_registry", &self.resource_registry)
            .finish()
    }
}
