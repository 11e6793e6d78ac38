//! One entry of the `parameters` section, and how its type turns what users give into a value.

use std::fmt;
use std::rc::Rc;

use super::cloudformation;
use crate::constraint::PatternBudget;
use crate::document::{self, Entry, Node};
use crate::error::quoted;
use crate::limits::Budget;
use crate::{Constraint, Error, ErrorKind, Position, Value, Version, python};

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
    /// It counts unless an environment's `parameter_defaults` replaces the default.
    pub(super) default_fault: Option<Error>,
}

/// The type of a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterType {
    /// Text. Any other value is turned into its text.
    String,
    /// An integer or a float, or text that spells one.
    Number,
    /// A boolean, or text that spells one.
    Boolean,
    /// A list of strings, or text with commas between them.
    CommaDelimitedList,
    /// Any value, or text that holds its JSON.
    Json,
}

impl ParameterType {
    const ALL: [Self; 5] =
        [Self::String, Self::Number, Self::Boolean, Self::CommaDelimitedList, Self::Json];

    /// The type's name in a template.
    pub fn name(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::Number => "number",
            Self::Boolean => "boolean",
            Self::CommaDelimitedList => "comma_delimited_list",
            Self::Json => "json",
        }
    }

    /// The type's name in CloudFormation's format.
    pub fn cloudformation_name(self) -> &'static str {
        match self {
            Self::String => "String",
            Self::Number => "Number",
            Self::Boolean => "Boolean",
            Self::CommaDelimitedList => "CommaDelimitedList",
            Self::Json => "Json",
        }
    }

    /// Converts a value to this type. The error says what the value is not, and does not hold it.
    pub fn convert(self, value: &Value) -> Result<Value, String> {
        match (self, value) {
            (Self::String, _) => Ok(python::to_text(value).into()),
            // For Python a boolean is a number already.
            (Self::Number, Value::Bool(_)) => Ok(value.clone()),
            (Self::Number, _) => python::to_number(value).ok_or_else(|| "is not a number".into()),
            (Self::Boolean, _) => {
                python::to_bool(value).map(Value::Bool).ok_or_else(|| "is not a boolean".into())
            }
            (Self::CommaDelimitedList, Value::Array(items)) => {
                Ok(items.iter().map(python::to_text).collect())
            }
            (Self::CommaDelimitedList, Value::String(text)) if text.is_empty() => {
                Ok(Value::Array(Vec::new()))
            }
            (Self::CommaDelimitedList, Value::String(text)) => {
                let items = Budget::default().collect(text.split(','));
                items.map(Value::from).map_err(|_| "has too many items".into())
            }
            (Self::CommaDelimitedList, _) => Err("is neither a list nor a string".into()),
            (Self::Json, Value::String(text)) if !text.is_empty() => {
                document::parse_json(text).map_err(|why| format!("cannot be read as JSON: {why}"))
            }
            (Self::Json, _) => Ok(value.clone()),
        }
    }

    pub(super) fn show(self, value: &Value) -> String {
        match (self, value) {
            (Self::Json, _) => python::to_json(value, false),
            (_, Value::Array(items)) => {
                items.iter().map(python::to_text).collect::<Vec<_>>().join(",")
            }
            _ => python::to_text(value),
        }
    }

    pub(super) fn read(node: &Node, version: Version) -> Result<Self, Error> {
        let spell = if version.is_hot() { Self::name } else { Self::cloudformation_name };
        let name = node.string("a parameter's type")?;
        Self::ALL.into_iter().find(|kind| spell(*kind) == name).ok_or_else(|| {
            let known = Self::ALL.map(spell).join(", ");
            Error::invalid(format!(
                "the parameter type {} is unknown; use one of {known}",
                quoted(name)
            ))
            .at(node.position)
        })
    }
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

    /// Like Heat, holds an unused default only to the built-in constraints. Templates rely on it for
    /// placeholders, such as '' for a number or an address.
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

    pub(super) fn pseudo() -> Self {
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
    pub(super) fn accept(&self, value: &Value) -> Result<Value, String> {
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
