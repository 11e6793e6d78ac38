//! Parameters: their declarations, and the values that one stack binds to them.
//!
//! A hidden value appears in no error and no `Debug` output.

mod declaration;

use std::fmt;

use indexmap::IndexMap;

pub use declaration::{Parameter, ParameterType};

use crate::environment::Section;
use crate::error::quoted;
use crate::{Environment, Error, ErrorKind, Partial, Position, Template, Value, limits, python};

pub(crate) const PSEUDO_PARAMETERS: [&str; 3] =
    ["OS::stack_id", "OS::project_id", "OS::stack_name"];

/// What is shown in place of a hidden value.
pub const MASK: &str = "******";

/// What a stack knows about itself: the values of the pseudo-parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    /// `OS::stack_id`
    pub stack_id: String,
    /// `OS::stack_name`
    pub stack_name: String,
    /// `OS::project_id`
    pub project_id: String,
}

/// The values of a template's parameters, converted to their types and checked.
#[derive(Clone)]
pub struct Parameters {
    file: String,
    bound: IndexMap<String, Bound>,
    /// `None` in a stack that has no parent.
    facade: Option<Partial>,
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
    /// Where the parameter is declared.
    pub position: Position,
}

impl Template {
    /// Gives each parameter the first value that is not null among `given`, the environment's
    /// `parameters`, its `parameter_defaults` and the template's default.
    ///
    /// A given value with holes stays unknown, and so do the pseudo-parameters and the facade
    /// without `identity`. That lets a nested template be checked before the resources that feed it
    /// exist.
    pub fn bind(
        &self,
        given: &IndexMap<String, Partial>,
        env: &Environment,
        identity: Option<&Identity>,
    ) -> Result<Parameters, Error> {
        self.check_names(given, env)?;
        let own = identity.map(|own| [&own.stack_id, &own.project_id, &own.stack_name]);
        let mut bound = IndexMap::new();
        for (index, name) in PSEUDO_PARAMETERS.into_iter().enumerate() {
            let value = own.map(|own| own[index].as_str().into());
            bound.insert(name.to_owned(), Bound { value, declaration: Parameter::pseudo() });
        }
        let mut missing = Vec::new();
        for (name, declaration) in &self.parameters {
            let mut declaration = declaration.clone();
            declaration.hidden |= env.encrypted_param_names.contains(name);
            let value = match given.get(name).map(Partial::known) {
                Some(None) => None,
                known => match choose(name, &declaration, known.flatten(), env) {
                    Ok(None) => {
                        missing.push((name, declaration.position));
                        continue;
                    }
                    chosen => chosen
                        .map_err(|error| error.at(declaration.position).in_file(&self.file))?,
                },
            };
            bound.insert(name.clone(), Bound { value, declaration });
        }
        // All are named at once, so that nobody has to find them one run at a time.
        if let [(first, position), others @ ..] = missing.as_slice() {
            let mut message = format!("parameter {} has no value and no default", quoted(first));
            if !others.is_empty() {
                message +=
                    &format!("; the same goes for {}", list(others.iter().map(|other| other.0)));
            }
            let error = Error::new(ErrorKind::UserParameterMissing, message);
            return Err(error.at(*position).in_file(&self.file));
        }
        let facade = identity.is_none().then_some(Partial::Unknown);
        Ok(Parameters { file: self.file.clone(), bound, facade })
    }

    /// Refuses a value for a parameter that is not declared.
    fn check_names(
        &self,
        given: &IndexMap<String, Partial>,
        env: &Environment,
    ) -> Result<(), Error> {
        let mut names = given.keys().chain(env.parameters.keys());
        let Some(name) = names.find(|name| !self.parameters.contains_key(*name)) else {
            return Ok(());
        };
        let message = format!(
            "parameter {} is given a value, but is not declared; the template has {}",
            quoted(name),
            list(self.parameters.keys())
        );
        let error = Error::new(ErrorKind::UnknownUserParameter, message);
        Err(env.blame(Section::Parameters, name, error).in_file(&self.file))
    }
}

/// The first value that is not null, converted and checked.
fn choose(
    name: &str,
    declaration: &Parameter,
    given: Option<&Value>,
    env: &Environment,
) -> Result<Option<Value>, Error> {
    let candidates = [
        (given, None),
        (env.parameters.get(name), Some(Section::Parameters)),
        (env.parameter_defaults.get(name), Some(Section::Defaults)),
        (declaration.default.as_ref(), None),
    ];
    let mut candidates =
        candidates.into_iter().filter_map(|(value, section)| Some((value?, section)));
    let Some((value, section)) = candidates.find(|(value, _)| !value.is_null()) else {
        return Ok(None);
    };
    limits::check_depth(value)?;
    declaration.accept(value).map(Some).map_err(|why| {
        let error = Error::invalid(format!("parameter {} is invalid: {why}", quoted(name)));
        match section {
            Some(section) => env.blame(section, name, error),
            None => error,
        }
    })
}

/// Names for a message, which stays short however many there are.
fn list<'a>(names: impl ExactSizeIterator<Item = &'a String>) -> String {
    const SHOWN: usize = 20;
    let count = names.len();
    let shown = names.take(SHOWN).map(|name| quoted(name)).collect::<Vec<_>>().join(", ");
    match count {
        0 => "none".to_owned(),
        1..=SHOWN => shown,
        _ => format!("{shown} and {} more", count - SHOWN),
    }
}

impl Parameters {
    /// Sets what `resource_facade` reads: a map of the `metadata`, `deletion_policy` and
    /// `update_policy` of the resource that holds this stack. One that is missing or null has its
    /// default.
    #[must_use]
    pub fn with_facade(self, facade: impl Into<Partial>) -> Self {
        Self { facade: Some(facade.into()), ..self }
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

    /// The checks that [`Template::bind`] has left to a cloud.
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
                    position: declaration.position,
                }));
            }
        }
        checks
    }

    /// Refuses a change since `previous` to any parameter that is now declared immutable.
    pub fn check_immutable(&self, previous: &Self) -> Result<(), Error> {
        for (name, value, declaration) in self.known() {
            if declaration.immutable
                && previous.get(name).is_some_and(|old| !python::equal(old, value))
            {
                let message = format!(
                    "parameter {} is immutable, so an update cannot change it",
                    quoted(name)
                );
                let error = Error::new(ErrorKind::ImmutableParameterModified, message);
                return Err(error.at(declaration.position).in_file(&self.file));
            }
        }
        Ok(())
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
