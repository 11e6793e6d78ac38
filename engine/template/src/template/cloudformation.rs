//! A parameter as CloudFormation's format declares it, with its constraints among its own keys.

use super::Parameter;
use crate::constraint::PatternBudget;
use crate::document::{Entry, Node};
use crate::{Constraint, Error, ParameterType, Version};

const KEYS: [&str; 12] = [
    "Type",
    "Label",
    "Description",
    "Default",
    "NoEcho",
    "AllowedValues",
    "AllowedPattern",
    "MinLength",
    "MaxLength",
    "MinValue",
    "MaxValue",
    "ConstraintDescription",
];

pub(super) fn read(
    what: &str,
    entry: &Entry,
    version: Version,
    patterns: &mut PatternBudget,
) -> Result<Parameter, Error> {
    let fields = entry.value.fields(what, &KEYS)?;
    let kind = fields.get("Type").ok_or_else(|| Error::invalid(format!("{what} has no Type")))?;
    let kind = ParameterType::read(kind, version)?;
    let parameter = Parameter {
        kind,
        label: fields.given("Label").map(Node::to_text),
        description: fields.given("Description").map(Node::to_text),
        default: fields.given("Default").map(Node::to_value),
        hidden: fields
            .get("NoEcho")
            .is_some_and(|flag| flag.to_text().eq_ignore_ascii_case("true")),
        immutable: false,
        constraints: Constraint::read_cloudformation(fields, kind, patterns)?,
        tags: Vec::new(),
        position: entry.position,
        default_fault: None,
    };
    let default_fault = parameter.check_default(what, fields.given("Default")).err();
    Ok(Parameter { default_fault, ..parameter })
}
