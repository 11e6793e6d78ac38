//! A constraint as a template writes it, and whether it makes sense for its parameter's type.

use strum::{Display, IntoStaticStr, VariantArray};

use super::{Bounds, Constraint, Pattern, PatternBudget, Rule, formats};
use crate::ParameterType::{self, CommaDelimitedList, Json, Number};
use crate::document::{Fields, Node};
use crate::error::quoted;
use crate::{Error, Value, Version, python};

/// The key of a rule, in the order in which Heat picks one from an entry that holds several.
#[derive(Clone, Copy, PartialEq, Display, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Key {
    Modulo,
    Range,
    Length,
    AllowedValues,
    AllowedPattern,
    CustomConstraint,
}

const BOUNDS: [&str; 2] = ["min", "max"];

impl Constraint {
    pub(crate) fn read(
        node: &Node,
        kind: ParameterType,
        version: Version,
        patterns: &mut PatternBudget,
    ) -> Result<Self, Error> {
        let is_known = |key: &Key| *key != Key::Modulo || version >= Version::Ocata;
        let mut keys = Key::VARIANTS.iter().copied().filter(is_known);
        let names = Vec::from_iter(keys.clone().map(Into::into).chain(["description"]));
        let fields = node.fields("a constraint", &names)?;
        let rule = keys.find_map(|key| Some((key, fields.get(key.into())?)));
        let (key, body) =
            rule.ok_or_else(|| Error::invalid("this constraint has no rule").at(node.position))?;
        applies(key, kind).map_err(|error| error.at(node.position))?;
        let bounds = || Bounds::read(key, body.fields(key.into(), &BOUNDS)?, BOUNDS);
        let rule = match key {
            Key::Modulo => modulo(body),
            Key::Range => bounds().map(Rule::Range),
            Key::Length => bounds().map(Rule::Length),
            Key::AllowedValues => allowed_values(body, kind),
            Key::AllowedPattern => allowed_pattern(body, patterns),
            Key::CustomConstraint => custom(body.string(key.into())?),
        };
        let rule = rule.map_err(|error| error.at(body.position))?;
        Ok(Self { rule, description: description(fields.get("description")) })
    }

    /// The constraints among the keys of a parameter in CloudFormation's format.
    pub(crate) fn read_cloudformation(
        fields: Fields<'_>,
        kind: ParameterType,
        patterns: &mut PatternBudget,
    ) -> Result<Vec<Self>, Error> {
        let mut constraints = Vec::new();
        for (key, keys) in [
            (Key::Range, ["MinValue", "MaxValue"]),
            (Key::Length, ["MinLength", "MaxLength"]),
            (Key::AllowedValues, ["AllowedValues"; 2]),
            (Key::AllowedPattern, ["AllowedPattern"; 2]),
        ] {
            let Some(body) = keys.iter().find_map(|key| fields.get(key)) else { continue };
            let rule = applies(key, kind).and_then(|()| match key {
                Key::Range => Bounds::read(key, fields, keys).map(Rule::Range),
                Key::Length => Bounds::read(key, fields, keys).map(Rule::Length),
                Key::AllowedValues => allowed_values(body, kind),
                _ => allowed_pattern(body, patterns),
            });
            constraints.push(Self {
                rule: rule.map_err(|error| error.at(body.position))?,
                description: description(fields.get("ConstraintDescription")),
            });
        }
        Ok(constraints)
    }
}

fn applies(key: Key, kind: ParameterType) -> Result<(), Error> {
    match (key, kind) {
        (Key::Modulo | Key::Range, Number)
        | (Key::Length, ParameterType::String | CommaDelimitedList | Json)
        | (Key::AllowedPattern, ParameterType::String) => Ok(()),
        (Key::AllowedValues | Key::CustomConstraint, _) if kind != Json => Ok(()),
        _ => Err(Error::invalid(format!("{key} does not apply to a {} parameter", kind.name()))),
    }
}

fn description(node: Option<&Node>) -> Option<String> {
    node.filter(|node| !node.is_falsy()).map(Node::to_text)
}

fn number(fields: Fields<'_>, key: &str) -> Result<Option<Value>, Error> {
    let read = |node: &Node| {
        python::to_number(&node.to_value()).ok_or_else(|| node.mismatch(key, "a number"))
    };
    fields.given(key).map(read).transpose()
}

impl Bounds {
    fn read(what: Key, fields: Fields<'_>, [min, max]: [&str; 2]) -> Result<Self, Error> {
        match [number(fields, min)?, number(fields, max)?] {
            [None, None] => Err(Error::invalid(format!("{what} needs a {min} or a {max}"))),
            bounds if what == Key::Length && bounds.iter().flatten().any(Value::is_f64) => {
                Err(Error::invalid(format!("the {min} and {max} of a length must be integers")))
            }
            bounds => {
                let [min, max] = bounds.map(|bound| bound?.as_f64());
                Ok(Self { min, max })
            }
        }
    }
}

fn allowed_pattern(node: &Node, patterns: &mut PatternBudget) -> Result<Rule, Error> {
    Pattern::new(node.string("a pattern")?, patterns).map(Rule::AllowedPattern)
}

fn modulo(node: &Node) -> Result<Rule, Error> {
    let fields = node.fields("modulo", &["step", "offset"])?;
    let integer = |key| match number(fields, key)?.and_then(|number| number.as_f64()) {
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
/// Those for a list are left as they are, as in Heat.
fn allowed_values(node: &Node, kind: ParameterType) -> Result<Rule, Error> {
    let kind = if kind == CommaDelimitedList { None } else { Some(kind) };
    let convert = |item: &Node| -> Result<Value, Error> {
        kind.map_or_else(|| Ok(item.to_value()), |kind| kind.convert(&item.to_value()))
            .map_err(|why| Error::invalid(format!("this allowed value {why}")).at(item.position))
    };
    node.list("allowed_values")?
        .iter()
        .map(|item| convert(item))
        .collect::<Result<_, _>>()
        .map(Rule::AllowedValues)
}

/// A cloud's constraints are all named `service.thing`, and only the cloud can check them.
fn custom(name: &str) -> Result<Rule, Error> {
    if name.contains('.') || formats::find(name).is_some() {
        Ok(Rule::Custom(name.to_owned()))
    } else {
        Err(Error::invalid(format!("the custom constraint {} is unknown", quoted(name))))
    }
}
