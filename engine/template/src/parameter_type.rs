//! The types of parameters, and how each turns what users give into a value.

use crate::document::{self, Node};
use crate::error::quoted;
use crate::limits::Budget;
use crate::{Error, Value, Version, python};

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

    pub(crate) fn show(self, value: &Value) -> String {
        match (self, value) {
            (Self::Json, _) => python::to_json(value, false),
            (_, Value::Array(items)) => {
                items.iter().map(python::to_text).collect::<Vec<_>>().join(",")
            }
            _ => python::to_text(value),
        }
    }

    pub(crate) fn read(node: &Node, version: Version) -> Result<Self, Error> {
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
