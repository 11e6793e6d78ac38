//! Parameters: their declarations, and the values that one stack binds to them.
//!
//! A hidden value appears in no error and no `Debug` output.

mod declaration;

use std::fmt;

use indexmap::IndexMap;

pub use declaration::{Parameter, ParameterType};

use crate::error::quoted;
use crate::{Environment, Error, ErrorKind, Partial, Position, Template, Value, limits, python};

pub(crate) const PSEUDO_PARAMETERS: [&str; 3] =
    ["OS::stack_id", "OS::project_id", "OS::stack_name"];

const MASK: &str = "******";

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
    /// A given value with holes stays unknown, and so do the pseudo-parameters without `identity`.
    /// That lets a nested template be checked before the resources that feed it exist.
    pub fn bind(
        &self,
        given: &IndexMap<String, Partial>,
        env: &Environment,
        identity: Option<&Identity>,
    ) -> Result<Parameters, Error> {
        if let Some(name) = given
            .keys()
            .chain(env.parameters.keys())
            .find(|name| !self.parameters.contains_key(*name))
        {
            let message =
                format!("parameter {} is given a value, but is not declared", quoted(name));
            return Err(Error::new(ErrorKind::UnknownUserParameter, message).in_file(&self.file));
        }
        let own = identity.map(|own| [&own.stack_id, &own.project_id, &own.stack_name]);
        let mut bound = IndexMap::new();
        for (index, name) in PSEUDO_PARAMETERS.into_iter().enumerate() {
            let value = own.map(|own| own[index].as_str().into());
            bound.insert(name.to_owned(), Bound { value, declaration: Parameter::pseudo() });
        }
        for (name, declaration) in &self.parameters {
            let value = choose(name, declaration, given.get(name), env)
                .map_err(|error| error.at(declaration.position).in_file(&self.file))?;
            bound.insert(name.clone(), Bound { value, declaration: declaration.clone() });
        }
        Ok(Parameters { file: self.file.clone(), bound })
    }
}

fn choose(
    name: &str,
    declaration: &Parameter,
    given: Option<&Partial>,
    env: &Environment,
) -> Result<Option<Value>, Error> {
    let given = match given.map(Partial::known) {
        Some(None) => return Ok(None),
        known => known.flatten(),
    };
    let candidates = [
        given,
        env.parameters.get(name),
        env.parameter_defaults.get(name),
        declaration.default.as_ref(),
    ];
    let Some(value) = candidates.into_iter().flatten().find(|value| !value.is_null()) else {
        let message = format!("parameter {} has no value and no default", quoted(name));
        return Err(Error::new(ErrorKind::UserParameterMissing, message));
    };
    limits::check_depth(value)?;
    let accepted = declaration.accept(value);
    accepted
        .map(Some)
        .map_err(|why| Error::invalid(format!("parameter {} is invalid: {why}", quoted(name))))
}

impl Parameters {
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

    /// The texts that would give a hidden value away, for redacting messages.
    pub fn secrets(&self) -> Vec<String> {
        fn leaves(value: &Value, found: &mut Vec<String>) {
            match value {
                Value::String(text) if !text.is_empty() => found.push(text.clone()),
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
