//! A constraint as a template writes it, and whether it makes sense for its parameter's type.

use super::{Bounds, Constraint, Pattern, PatternBudget, Rule, formats};
use crate::ParameterType::{self, CommaDelimitedList, Json, Number, String};
use crate::document::{Fields, Node};
use crate::error::quoted;
use crate::{Error, Value, Version, python};

/// In the order in which Heat picks one, should an entry hold several.
const KEYS: &[(&str, Version)] = &[
    ("modulo", Version::Ocata),
    ("range", Version::Icehouse),
    ("length", Version::Icehouse),
    ("allowed_values", Version::Icehouse),
    ("allowed_pattern", Version::Icehouse),
    ("custom_constraint", Version::Icehouse),
    ("description", Version::Icehouse),
];

impl Constraint {
    pub(crate) fn read(
        node: &Node,
        kind: ParameterType,
        version: Version,
        patterns: &mut PatternBudget,
    ) -> Result<Self, Error> {
        let keys = version.keys(KEYS);
        let fields = node.fields("a constraint", &keys)?;
        let rule = keys
            .iter()
            .filter(|key| **key != "description")
            .find_map(|key| Some((*key, fields.get(key)?)));
        let (key, body) =
            rule.ok_or_else(|| Error::invalid("this constraint has no rule").at(node.position))?;
        let rule = match (key, kind) {
            ("modulo", Number) => modulo(body),
            ("range", Number) => bounds(key, body).map(Rule::Range),
            ("length", String | CommaDelimitedList | Json) => length(body),
            ("allowed_values", _) if kind != Json => allowed_values(body, kind),
            ("allowed_pattern", String) => {
                Pattern::new(body.string(key)?, patterns).map(Rule::AllowedPattern)
            }
            ("custom_constraint", _) if kind != Json => custom(body.string(key)?),
            _ => {
                Err(Error::invalid(format!("{key} does not apply to a {} parameter", kind.name()))
                    .at(node.position))
            }
        };
        let description =
            fields.get("description").filter(|node| !node.is_falsy()).map(Node::to_text);
        Ok(Self { rule: rule.map_err(|error| error.at(body.position))?, description })
    }
}

fn number(fields: Fields<'_>, key: &str) -> Result<Option<f64>, Error> {
    let read = |node: &Node| {
        python::to_number(&node.to_value())
            .and_then(|number| number.as_f64())
            .ok_or_else(|| node.mismatch(key, "a number"))
    };
    fields.given(key).map(read).transpose()
}

fn bounds(what: &str, node: &Node) -> Result<Bounds, Error> {
    let fields = node.fields(what, &["min", "max"])?;
    match (number(fields, "min")?, number(fields, "max")?) {
        (None, None) => Err(Error::invalid(format!("{what} needs a min or a max"))),
        (min, max) => Ok(Bounds { min, max }),
    }
}

fn length(node: &Node) -> Result<Rule, Error> {
    let bounds = bounds("length", node)?;
    if [bounds.min, bounds.max].into_iter().flatten().any(|bound| bound.fract() != 0.0) {
        return Err(Error::invalid("the min and max of a length must be integers"));
    }
    Ok(Rule::Length(bounds))
}

fn modulo(node: &Node) -> Result<Rule, Error> {
    let fields = node.fields("modulo", &["step", "offset"])?;
    let integer = |key| match number(fields, key)? {
        Some(number) if number.fract() == 0.0 => Ok(number as i64),
        _ => Err(Error::invalid(format!("modulo needs an integer {key}"))),
    };
    let (step, offset) = (integer("step")?, integer("offset")?);
    if offset.unsigned_abs() >= step.unsigned_abs() || step.signum() * offset.signum() < 0 {
        return Err(Error::invalid(
            "the offset of a modulo must be from 0 up to, but short of, its step",
        ));
    }
    Ok(Rule::Modulo { step, offset })
}

/// The values are converted like the parameter's own, so that `[1, 2]` allows the string `"1"`.
fn allowed_values(node: &Node, kind: ParameterType) -> Result<Rule, Error> {
    let kind = if kind == CommaDelimitedList { String } else { kind };
    let convert = |item: &Node| -> Result<Value, Error> {
        kind.convert(&item.to_value())
            .map_err(|why| Error::invalid(format!("this allowed value {why}")).at(item.position))
    };
    node.list("allowed_values")?
        .iter()
        .map(|item| convert(item))
        .collect::<Result<_, _>>()
        .map(Rule::AllowedValues)
}

/// A cloud's constraints are all named `service.thing`, and it is for the cloud to know them.
fn custom(name: &str) -> Result<Rule, Error> {
    if name.contains('.') || formats::find(name).is_some() {
        Ok(Rule::Custom(name.to_owned()))
    } else {
        Err(Error::unsupported(format!("the custom constraint {}", quoted(name))))
    }
}
