//! Values from Rust's types, from and to the template's values, and to text.

use serde_json::Number as JsonNumber;

use super::machine::{Machine, STEP};
use super::number::Number;
use super::streams::Items;
use super::value::{Collection, Entries, Members, Text, Value};
use super::{Result, exceeded, mismatch, refuse};
use crate::limits::VALUE_SIZE;
use crate::{Value as Json, python};

/// What can become a value, once it is charged to the budget.
pub(super) trait Outcome {
    fn build(self, m: &mut Machine<'_>) -> Result<Value>;
}

macro_rules! outcomes {
    ($($type:ty => |$m:pat_param, $it:ident| $value:expr;)*) => {$(
        impl Outcome for $type {
            fn build(self, $m: &mut Machine<'_>) -> Result<Value> {
                let $it = self;
                Ok($value)
            }
        }
    )*};
}

outcomes! {
    Value => |_, value| value;
    bool => |_, flag| Value::Bool(flag);
    i128 => |_, int| Value::Int(int);
    usize => |_, count| Value::Int(count as i128);
    f64 => |_, float| Value::Float(float);
    Number => |_, number| match number {
        Number::Int(int) => Value::Int(int),
        Number::Float(float) => Value::Float(float),
    };
    &str => |m, text| m.spend(STEP + text.len()).map(|()| Value::Text(text.into()))?;
    String => |m, text| m.make(text.as_str())?;
    Vec<Value> => |m, items| {
        m.spend(STEP * (2 + items.len()))?;
        Value::Tuple(items.measured()?)
    };
    Entries => |m, entries| {
        m.spend(STEP * (4 + 2 * entries.len()))?;
        Value::Map(entries.measured()?)
    };
    Members => |m, members| {
        let mut members = members;
        m.spend(STEP * (4 + 2 * members.len()))?;
        // Python's order is arbitrary, except that small integers always come out ascending.
        if members.iter().all(|member| member.int().is_some()) {
            members.sort_by(|a, b| a.int().cmp(&b.int()));
        }
        Value::Set(members.measured()?)
    };
}

impl<T: Outcome> Outcome for Option<T> {
    fn build(self, m: &mut Machine<'_>) -> Result<Value> {
        self.map_or(Ok(Value::Null), |outcome| outcome.build(m))
    }
}

impl<T: Outcome> Outcome for Result<T> {
    fn build(self, m: &mut Machine<'_>) -> Result<Value> {
        self?.build(m)
    }
}

impl Machine<'_> {
    pub(super) fn make(&mut self, outcome: impl Outcome) -> Result<Value> {
        outcome.build(self)
    }

    /// A [`Value::List`], where Python makes no tuple.
    pub(super) fn list(&mut self, items: Vec<Value>) -> Result<Value> {
        self.spend(STEP * (2 + items.len()))?;
        items.measured().map(Value::List)
    }

    pub(super) fn texts<'t>(&mut self, texts: impl Iterator<Item = &'t str>) -> Result<Vec<Value>> {
        texts.map(|text| self.make(text)).collect()
    }

    pub(super) fn characters(&mut self, text: &str) -> Result<Vec<Value>> {
        self.texts(text.split_inclusive(|_| true))
    }

    pub(super) fn import(&mut self, json: &Json) -> Result<Value> {
        self.nested(|m| match json {
            Json::Null => Ok(Value::Null),
            Json::Bool(flag) => Ok(Value::Bool(*flag)),
            Json::Number(number) => match number.as_i128() {
                Some(int) => m.make(int),
                None => m.make(number.as_f64()),
            },
            Json::String(text) => m.make(text.as_str()),
            Json::Array(items) => {
                let items: Result<Vec<_>> = items.iter().map(|item| m.import(item)).collect();
                m.make(items)
            }
            Json::Object(map) => {
                let mut entries = Entries::with_capacity(map.len());
                for (key, item) in map {
                    entries.insert(m.make(key.as_str())?, m.import(item)?);
                }
                m.make(entries)
            }
        })
    }

    /// Reads every stream to its end.
    pub(super) fn export(&mut self, value: &Value) -> Result<Json> {
        self.spend(VALUE_SIZE - STEP)?;
        self.nested(|m| match value {
            Value::Map(map) => m.export_map(map),
            _ => match Items::of(value) {
                Some(items) => m.export_items(items),
                None => m.export_scalar(value),
            },
        })
    }

    fn export_scalar(&mut self, value: &Value) -> Result<Json> {
        match value {
            Value::Null => Ok(Json::Null),
            Value::Bool(flag) => Ok(Json::Bool(*flag)),
            Value::Int(int) => JsonNumber::from_i128(*int).map(Json::Number).ok_or_else(|| {
                exceeded("the result has an integer that is larger than the limit of 64 bits")
            }),
            Value::Float(float) => JsonNumber::from_f64(*float)
                .map(Json::Number)
                .ok_or_else(|| refuse("the result has a float that is not finite")),
            Value::Text(text) => self.spend(text.len()).map(|()| Json::from(&**text)),
            _ => Err(mismatch(format!("the result cannot hold {}", value.type_name()))),
        }
    }

    fn export_items(&mut self, mut items: Items) -> Result<Json> {
        let mut list = Vec::new();
        while let Some(item) = items.next(self)? {
            let item = self.export(&item)?;
            if items.source.set().is_some() && (item.is_array() || item.is_object()) {
                return Err(mismatch(
                    "the result cannot hold a set of lists or maps: use toList()",
                ));
            }
            list.push(item);
        }
        Ok(Json::Array(list))
    }

    fn export_map(&mut self, entries: &Entries) -> Result<Json> {
        let mut map = crate::Map::new();
        for (key, item) in entries {
            let key = python::to_key(&self.export(key)?)
                .ok_or_else(|| mismatch("a key in the result cannot be a list or a map"))?;
            map.insert(key, self.export(item)?);
        }
        Ok(Json::Object(map))
    }

    /// yaql's `str`: its own words for null and the booleans, and Python's for all else.
    pub(super) fn text(&mut self, value: &Value) -> Result<Text> {
        let mut text = String::new();
        match value {
            Value::Text(text) => return Ok(text.clone()),
            Value::Null => text.push_str("null"),
            Value::Bool(flag) => text.push_str(if *flag { "true" } else { "false" }),
            _ => self.spend(value.measure().0).and_then(|()| represent(value, &mut text))?,
        }
        self.spend(text.len()).map(|()| text.into())
    }
}

/// Python's `repr`.
fn represent(value: &Value, out: &mut String) -> Result<()> {
    match value {
        Value::Null => out.push_str("None"),
        Value::Bool(flag) => out.push_str(if *flag { "True" } else { "False" }),
        Value::Int(int) => out.push_str(&int.to_string()),
        Value::Float(float) if float.is_finite() => {
            out.push_str(&python::to_text(&(*float).into()))
        }
        Value::Float(float) => out.push_str(&float.to_string().to_lowercase()),
        Value::Text(text) => {
            let in_brackets = python::to_text(&Json::from([&**text]));
            out.push_str(&in_brackets[1..in_brackets.len() - 1]);
        }
        Value::Tuple(list) => {
            enclose("(", list.iter(), if list.len() == 1 { ",)" } else { ")" }, out)?
        }
        Value::List(list) => enclose("[", list.iter(), "]", out)?,
        Value::Set(set) if set.is_empty() => out.push_str("frozenset()"),
        Value::Set(set) => enclose("frozenset({", set.iter(), "})", out)?,
        Value::Map(map) => {
            out.push('{');
            for (index, (key, item)) in map.iter().enumerate() {
                out.push_str(if index > 0 { ", " } else { "" });
                represent(key, out)?;
                out.push_str(": ");
                represent(item, out)?;
            }
            out.push('}');
        }
        _ => return Err(mismatch(format!("{} cannot be made a string", value.type_name()))),
    }
    Ok(())
}

fn enclose<'v>(
    open: &str,
    items: impl Iterator<Item = &'v Value>,
    close: &str,
    out: &mut String,
) -> Result<()> {
    out.push_str(open);
    for (index, item) in items.enumerate() {
        out.push_str(if index > 0 { ", " } else { "" });
        represent(item, out)?;
    }
    out.push_str(close);
    Ok(())
}
