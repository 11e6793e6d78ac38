//! One entry of the `parameters` section.

use std::fmt;
use std::rc::Rc;

use super::cloudformation;
use crate::constraint::PatternBudget;
use crate::document::{Entry, Node};
use crate::error::quoted;
use crate::{Constraint, Error, ErrorKind, ParameterType, Position, Value, Version};

/// The parameters that every HOT template has without declaring them.
pub(crate) const PSEUDO_PARAMETERS: [&str; 3] =
    ["OS::stack_id", "OS::project_id", "OS::stack_name"];

const KEYS: &[(&str, Version)] = &[
    ("type", Version::Icehouse),
    ("label", Version::Icehouse),
    ("description", Version::Icehouse),
    ("default", Version::Icehouse),
    ("hidden", Version::Icehouse),
    ("immutable", Version::Icehouse),
    ("constraints", Version::Icehouse),
    // Heat allows this key and gives it no meaning.
    ("schema", Version::Icehouse),
    ("tags", Version::Queens),
];

/// A parameter as the template declares it.
#[derive(Clone)]
pub struct Parameter {
    /// Its type.
    pub kind: ParameterType,
    /// A name for forms.
    pub label: Option<String>,
    /// What it is for.
    pub description: Option<String>,
    /// The default as written, not yet converted to the type.
    pub default: Option<Value>,
    /// Whether its value is a secret.
    pub hidden: bool,
    /// Whether an update may not change it.
    pub immutable: bool,
    /// What its value must satisfy.
    pub constraints: Vec<Constraint>,
    /// Labels for other tools.
    pub tags: Vec<String>,
    /// Where its name is.
    pub position: Position,
    /// What is wrong with the default. It counts unless an environment's `parameter_defaults`
    /// replaces the default.
    pub(crate) default_fault: Option<Error>,
}

impl Parameter {
    pub(crate) fn read(
        name: &str,
        entry: &Entry,
        version: Version,
        patterns: &mut PatternBudget,
    ) -> Result<Self, Error> {
        let read = if version.is_hot() { Self::read_hot } else { cloudformation::read };
        read(&format!("parameter {}", quoted(name)), entry, version, patterns).map_err(|error| {
            match error.kind {
                ErrorKind::StackValidationFailed => {
                    Error { kind: ErrorKind::InvalidSchemaError, ..error }
                }
                _ => error,
            }
        })
    }

    fn read_hot(
        what: &str,
        entry: &Entry,
        version: Version,
        patterns: &mut PatternBudget,
    ) -> Result<Self, Error> {
        let fields = entry.value.fields(what, &version.keys(KEYS))?;
        let kind =
            fields.get("type").ok_or_else(|| Error::invalid(format!("{what} has no type")))?;
        let kind = ParameterType::read(kind, version)?;
        let flag = |key| fields.get(key).is_some_and(|node| !node.is_falsy());
        let constraints = list(fields.given("constraints"), "constraints", what)?.iter();
        let constraints = constraints.map(|node| Constraint::read(node, kind, version, patterns));
        let parameter = Self {
            kind,
            label: fields.given("label").map(Node::to_text),
            description: fields.given("description").map(Node::to_text),
            default: fields.given("default").map(Node::to_value),
            hidden: flag("hidden"),
            immutable: flag("immutable"),
            constraints: constraints.collect::<Result<_, _>>()?,
            tags: list(fields.get("tags"), "tags", what)?
                .iter()
                .map(|node| node.to_text())
                .collect(),
            position: entry.position,
            default_fault: None,
        };
        let default_fault = parameter.check_default(what, fields.given("default")).err();
        Ok(Self { default_fault, ..parameter })
    }

    /// Like Heat, holds an unused default only to the built-in constraints. Templates rely on it
    /// for placeholders, such as '' for a number or an address.
    pub(super) fn check_default(&self, what: &str, node: Option<&Node>) -> Result<(), Error> {
        let (Some(node), Some(default)) = (node, &self.default) else { return Ok(()) };
        let built_in: Vec<_> = self.constraints.iter().filter(|it| !it.is_custom()).collect();
        let is_list = self.kind == ParameterType::CommaDelimitedList;
        let checked = match default {
            _ if built_in.is_empty() && !is_list => Ok(()),
            Value::Number(_) | Value::Bool(_) if built_in.iter().any(|it| it.needs_text()) => {
                Err("its constraints are for a string, so put it in quotes".to_owned())
            }
            // Here Heat takes an empty text for one empty item.
            _ if is_list && default == "" => {
                self.accept_under(&vec![""].into(), built_in).map(drop)
            }
            _ => self.accept_under(default, built_in).map(drop),
        };
        checked.map_err(|why| {
            Error::invalid(format!("the default of {what} is invalid: {why}")).at(node.position)
        })
    }

    pub(crate) fn pseudo() -> Self {
        Self {
            kind: ParameterType::String,
            label: None,
            description: None,
            default: None,
            hidden: false,
            immutable: false,
            constraints: Vec::new(),
            tags: Vec::new(),
            position: Position::START,
            default_fault: None,
        }
    }

    /// Converts and checks a value.
    pub(crate) fn accept(&self, value: &Value) -> Result<Value, String> {
        self.accept_under(value, &self.constraints)
    }

    fn accept_under<'a>(
        &self,
        given: &Value,
        constraints: impl IntoIterator<Item = &'a Constraint>,
    ) -> Result<Value, String> {
        let subject = |value| Constraint::subject(value, self.hidden);
        let value = self.kind.convert(given).map_err(|why| format!("{} {why}", subject(given)))?;
        constraints
            .into_iter()
            .try_for_each(|constraint| constraint.check_value(&value, self.hidden))?;
        Ok(value)
    }
}

fn list<'a>(node: Option<&'a Node>, key: &str, what: &str) -> Result<&'a [Rc<Node>], Error> {
    node.map_or(Ok(&[]), |node| node.list(&format!("the {key} of {what}")))
}

impl fmt::Debug for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Parameter")
            .field("kind", &self.kind)
            .field("hidden", &self.hidden)
            .finish_non_exhaustive()
    }
}
