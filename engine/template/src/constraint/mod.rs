//! Constraints on a value, shared by parameters and by the properties of resource types.

mod cron;
mod formats;
pub(crate) mod pattern;
mod read;
mod time;

use std::collections::HashSet;
use std::time::SystemTime;

use pattern::Pattern;
pub(crate) use pattern::PatternBudget;

use crate::error::quoted;
use crate::{Error, Value, python};

/// A rule that a value must satisfy.
#[derive(Clone, Debug)]
pub struct Constraint {
    rule: Rule,
    description: Option<String>,
}

#[derive(Clone, Debug)]
enum Rule {
    Length(Bounds),
    Range(Bounds),
    Modulo { step: i64, offset: i64 },
    AllowedValues(Vec<Value>),
    AllowedPattern(Pattern),
    Custom(String),
}

#[derive(Clone, Copy, Debug)]
struct Bounds {
    min: Option<f64>,
    max: Option<f64>,
}

impl Constraint {
    /// Bounds, both included, on the characters of a string or the items of a list or map.
    pub fn length(min: Option<usize>, max: Option<usize>) -> Self {
        Self::new(Rule::Length(Bounds {
            min: min.map(|min| min as f64),
            max: max.map(|max| max as f64),
        }))
    }

    /// Bounds, both included, on a number.
    pub fn range(min: Option<f64>, max: Option<f64>) -> Self {
        Self::new(Rule::Range(Bounds { min, max }))
    }

    /// One of these values, or a list of them.
    pub fn allowed_values(values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Self::new(Rule::AllowedValues(values.into_iter().map(Into::into).collect()))
    }

    /// A string that this Python regular expression matches from its start to its end.
    pub fn allowed_pattern(pattern: &str) -> Result<Self, Error> {
        Pattern::new(pattern, &mut PatternBudget::default())
            .map(Rule::AllowedPattern)
            .map(Self::new)
    }

    /// A named check: a format such as `net_cidr`, or else one that is [`remote`](Self::remote).
    pub fn custom(name: impl Into<String>) -> Self {
        Self::new(Rule::Custom(name.into()))
    }

    /// The constraint's name, if only a cloud can check it. [`check`](Self::check) skips it.
    pub fn remote(&self) -> Option<&str> {
        match &self.rule {
            Rule::Custom(name) if formats::find(name).is_none() => Some(name),
            _ => None,
        }
    }

    /// The constraint as a template writes it, such as `{"range": {"min": 1}}`.
    pub fn as_written(&self) -> Value {
        let (key, rule) = match &self.rule {
            Rule::Length(bounds) => ("length", bounds.as_written()),
            Rule::Range(bounds) => ("range", bounds.as_written()),
            Rule::Modulo { step, offset } => {
                ("modulo", Value::from_iter([("step", *step), ("offset", *offset)]))
            }
            Rule::AllowedValues(values) => ("allowed_values", values.clone().into()),
            Rule::AllowedPattern(pattern) => ("allowed_pattern", pattern.source().into()),
            Rule::Custom(name) => ("custom_constraint", name.as_str().into()),
        };
        let description = self.description.as_deref().map(|text| ("description", text.into()));
        [(key, rule)].into_iter().chain(description).collect()
    }

    /// Checks a value that already has the right type. The error quotes the value.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        self.check_value(value, false)
    }

    pub(crate) fn check_value(&self, value: &Value, hidden: bool) -> Result<(), String> {
        let Some(fault) = self.rule.fault(value) else { return Ok(()) };
        let subject = Self::subject(value, hidden);
        Err(match &self.description {
            Some(description) => format!("{} ({subject} {fault})", description.trim()),
            None => format!("{subject} {fault}"),
        })
    }

    /// How a message refers to a value. Long ones are left out, not cut: a part of a secret would
    /// get past whoever redacts the whole.
    pub(crate) fn subject(value: &Value, hidden: bool) -> String {
        let text = value.to_string();
        let verbatim = !text.contains('\\') && !text.contains(char::is_control);
        if hidden || text.len() > 200 || !verbatim { "the value".to_owned() } else { text }
    }

    pub(crate) fn is_custom(&self) -> bool {
        matches!(self.rule, Rule::Custom(_))
    }

    /// Whether it makes no sense for a number or a boolean.
    pub(crate) fn needs_text(&self) -> bool {
        matches!(self.rule, Rule::Length(_) | Rule::AllowedPattern(_))
    }

    pub(crate) fn has_expired(&self, value: &Value, now: SystemTime) -> bool {
        let Rule::Custom(name) = &self.rule else { return false };
        formats::find(name).is_some_and(|format| format.has_expired(value, now))
    }

    fn new(rule: Rule) -> Self {
        Self { rule, description: None }
    }
}

impl Rule {
    /// What is wrong with `value`, in words that do not hold it.
    fn fault(&self, value: &Value) -> Option<String> {
        let number = || python::to_number(value)?.as_f64();
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        match self {
            Self::Length(bounds) => {
                let length = match value {
                    Value::String(text) => Some(text.chars().count()),
                    Value::Array(items) => Some(items.len()),
                    Value::Object(map) => Some(map.len()),
                    _ => None,
                };
                bounds
                    .missed(length.map(|length| length as f64))
                    .map(|range| format!("must have a length of {range}"))
            }
            Self::Range(bounds) => bounds.missed(number()).map(|range| format!("must be {range}")),
            Self::Modulo { step, offset } => {
                let integer = python::to_number(value).map(|number| python::canonical(&number));
                let integer = integer.and_then(|integer| integer.as_number()?.as_i128());
                let rest = integer.and_then(|integer| {
                    (integer - i128::from(*offset)).checked_rem((*step).into())
                });
                (rest != Some(0)).then(|| format!("must be a multiple of {step}, plus {offset}"))
            }
            Self::AllowedValues(allowed) => {
                let set: HashSet<_> = allowed.iter().map(python::canonical).collect();
                let fits = items.iter().all(|item| set.contains(&python::canonical(item)));
                (!fits).then(|| {
                    format!(
                        "is not among the allowed values {}",
                        python::to_json(&allowed.clone().into(), false)
                    )
                })
            }
            Self::AllowedPattern(pattern) => match pattern.matches(&python::to_text(value)) {
                Some(true) => None,
                Some(false) => {
                    Some(format!("does not match the pattern {}", quoted(pattern.source())))
                }
                None => {
                    Some(format!("takes too long to match against {}", quoted(pattern.source())))
                }
            },
            Self::Custom(name) => {
                let format = formats::find(name)?;
                let fits = items.iter().all(|item| format.fits(item));
                (!fits).then(|| format!("is not {} ({name})", format.noun))
            }
        }
    }
}

impl Bounds {
    fn as_written(self) -> Value {
        let bound = |(key, bound): (_, Option<f64>)| Some((key, python::canonical(&bound?.into())));
        [("min", self.min), ("max", self.max)].into_iter().filter_map(bound).collect()
    }

    /// The bounds in words, if `number` is missing or outside them.
    fn missed(self, number: Option<f64>) -> Option<String> {
        let (min, max) = (self.min.unwrap_or(f64::NEG_INFINITY), self.max.unwrap_or(f64::INFINITY));
        if number.is_some_and(|number| (min..=max).contains(&number)) {
            return None;
        }
        Some(match (self.min, self.max) {
            (Some(_), Some(_)) => format!("at least {min} and at most {max}"),
            (Some(_), None) => format!("at least {min}"),
            (None, _) => format!("at most {max}"),
        })
    }
}
