//! Conversion and checking of property values, by Heat's rules.
//!
//! One walk serves values with holes and without, so the early check and the final one cannot
//! disagree. Messages name a value's kind and never the value, which may be a secret.

use indexmap::IndexMap;
use settle_template::{Map, Partial, Value, python, suggestion};

use super::property::Kind;
use crate::{Failure, Property, Result};

/// Why properties were refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invalid {
    /// The keys and indexes that lead to the fault, as the template spells them.
    pub path: Vec<String>,
    /// The class of the error and its cause.
    pub failure: Failure,
}

impl Invalid {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Failure::invalid(message).into()
    }

    /// The same fault, seen from one level further out.
    pub fn under(mut self, key: impl Into<String>) -> Self {
        self.path.insert(0, key.into());
        self
    }

    fn expected(what: &str, found: &Partial) -> Self {
        let only_key = match found {
            Partial::Known(Value::Object(map)) if map.len() == 1 => map.keys().next(),
            Partial::Map(map) if map.len() == 1 => map.keys().next(),
            _ => None,
        };
        let hint = only_key.and_then(|key| settle_template::function_hint(key));
        let hint = hint.map(|hint| format!("; {hint}")).unwrap_or_default();
        let found = match found {
            Partial::Known(Value::Null) | Partial::Unknown => "nothing",
            Partial::Known(Value::Bool(_)) => "a boolean",
            Partial::Known(Value::Number(number)) if number.is_f64() => "a decimal number",
            Partial::Known(Value::Number(_)) => "an integer",
            Partial::Known(Value::String(_)) => "text that is not one",
            Partial::Known(Value::Array(_)) | Partial::List(_) => "a list",
            Partial::Known(Value::Object(_)) | Partial::Map(_) => "a map",
        };
        Self::new(format!("expected {what}, found {found}{hint}"))
    }
}

impl From<Failure> for Invalid {
    fn from(failure: Failure) -> Self {
        Self { path: Vec::new(), failure }
    }
}

/// Converts a map that has these keys and no others.
pub(super) fn convert_map(keys: &[Property], value: Partial) -> Result<Partial, Invalid> {
    if matches!(value, Partial::Unknown) {
        return Ok(value);
    }
    let mut given = entries(value)?;
    let mut claimed = Vec::with_capacity(keys.len());
    for property in keys {
        let is_absent = |it: &Partial| property.is_of_plugin && *it == Partial::Known(Value::Null);
        claimed.push(property.claim(&mut given)?.filter(|(_, value)| !is_absent(value)));
    }
    // A misspelt name explains a missing property, so it is reported first.
    if let Some(name) = given.keys().next() {
        return Err(unknown(name, keys));
    }
    let mut converted = Vec::with_capacity(keys.len());
    for (property, claimed) in keys.iter().zip(claimed) {
        let (spelling, value) = match claimed {
            Some((spelling, value)) if !property.supported && !property.is_idle(&value) => {
                let failure = Failure::unsupported("this property is not supported");
                return Err(Invalid::from(failure).under(spelling));
            }
            _ if !property.supported => continue,
            Some(claimed) => claimed,
            None if property.default.is_some() => (property.name(), Partial::Known(Value::Null)),
            None if property.required => {
                return Err(Invalid::new("this property is required").under(property.name()));
            }
            None => continue,
        };
        let value = property.convert(value).map_err(|invalid| invalid.under(spelling))?;
        converted.push((property.name().to_owned(), value));
    }
    Ok(Partial::pairs(converted))
}

fn unknown(name: &str, keys: &[Property]) -> Invalid {
    let known: Vec<_> = keys.iter().filter(|key| key.supported).map(Property::name).collect();
    let message = match suggestion(name, known.iter().copied()) {
        _ if known.is_empty() => "unknown property; there are none here".to_owned(),
        guess if guess.is_empty() => {
            format!("unknown property; expected one of {}", known.join(", "))
        }
        guess => format!("unknown property{guess}"),
    };
    Invalid::new(message).under(name)
}

impl Property {
    /// Takes its value out of `given`, with the spelling that was used. Null gives way to a value
    /// under another spelling, and so might a hole.
    fn claim(
        &self,
        given: &mut IndexMap<String, Partial>,
    ) -> Result<Option<(&str, Partial)>, Invalid> {
        let mut found = None;
        for spelling in self.spellings() {
            let Some(value) = given.swap_remove(spelling) else { continue };
            match (&found, &value) {
                (Some(_), Partial::Known(Value::Null)) => {}
                (None | Some((_, Partial::Known(Value::Null) | Partial::Unknown)), _) => {
                    found = Some((spelling, value));
                }
                (Some(_), Partial::Unknown) => {}
                (Some((first, _)), _) => {
                    let message = format!("this is another name for {first}; give only one");
                    return Err(Invalid::new(message).under(spelling));
                }
            }
        }
        Ok(found)
    }

    /// Whether the value asks for nothing, or may yet turn out to.
    fn is_idle(&self, value: &Partial) -> bool {
        match value {
            Partial::Unknown => true,
            Partial::List(_) | Partial::Map(_) => false,
            Partial::Known(known) if is_empty(known) => true,
            Partial::Known(_) => match (self.convert(value.clone()), &self.default) {
                (Ok(Partial::Known(converted)), Some(default)) => converted == *default,
                _ => false,
            },
        }
    }

    /// Converts one value to the declared type, and checks it against the constraints.
    pub(crate) fn convert(&self, value: Partial) -> Result<Partial, Invalid> {
        let value = match value {
            Partial::Unknown => return Ok(value),
            Partial::Known(Value::Null) if self.is_of_plugin => return Ok(value),
            Partial::Known(Value::Bool(flag))
                if self.is_of_plugin && matches!(self.kind, Kind::String) =>
            {
                Partial::Known(flag.to_string().into())
            }
            value if self.is_of_plugin => self.kind.as_block(value),
            Partial::Known(Value::Null) => {
                Partial::Known(self.default.clone().unwrap_or_else(|| self.kind.empty()))
            }
            value => value,
        };
        let value = self.kind.convert(value)?;
        if let Partial::Known(known) = &value {
            for constraint in &self.constraints {
                let unquoted = |why: String| why.replacen(&known.to_string(), "the value", 1);
                constraint.check(known).map_err(unquoted).map_err(Invalid::new)?;
            }
        }
        Ok(value)
    }
}

impl Kind {
    fn empty(&self) -> Value {
        match self {
            Self::Any => Value::Null,
            Self::String => "".into(),
            Self::Integer | Self::Number => 0.into(),
            Self::Boolean => false.into(),
            Self::List(_) => Value::Array(Vec::new()),
            Self::Map(_) => Value::Object(Map::new()),
        }
    }

    /// One nested block may be written as a map or as a list of one. Many plug-ins' schemas do not
    /// tell where there can be only one.
    fn as_block(&self, value: Partial) -> Partial {
        use Partial::Known;
        match (self, value) {
            (Self::List(Some(item)), one @ (Known(Value::Object(_)) | Partial::Map(_)))
                if matches!(item.kind, Self::Map(Some(_))) =>
            {
                Partial::list(vec![one])
            }
            (Self::Map(Some(_)), Known(Value::Array(mut all))) if all.len() == 1 => {
                Known(all.remove(0))
            }
            (Self::Map(Some(_)), Partial::List(mut all)) if all.len() == 1 => all.remove(0),
            (_, value) => value,
        }
    }

    fn convert(&self, value: Partial) -> Result<Partial, Invalid> {
        use Partial::Known;
        match (self, value) {
            (Self::Any, value)
            | (Self::String, value @ Known(Value::String(_)))
            | (Self::List(None), value @ (Known(Value::Array(_)) | Partial::List(_)))
            | (Self::Map(None), value @ (Known(Value::Object(_)) | Partial::Map(_))) => Ok(value),
            (Self::String, value) => scalar("a string", &value, to_string),
            (Self::Integer, value) => scalar("an integer", &value, to_integer),
            (Self::Number, value) => scalar("a number", &value, python::to_number),
            (Self::Boolean, value) => scalar("true or false", &value, to_boolean),
            (Self::List(Some(item)), Known(Value::Array(items))) => {
                convert_list(item, items.into_iter().map(Known))
            }
            (Self::List(Some(item)), Partial::List(items)) => convert_list(item, items.into_iter()),
            (Self::List(_), value) => Err(Invalid::expected("a list", &value)),
            (Self::Map(Some(keys)), value) => convert_map(keys, value),
            (Self::Map(None), value) => Err(Invalid::expected("a map", &value)),
        }
    }
}

fn scalar(
    what: &str,
    value: &Partial,
    convert: fn(&Value) -> Option<Value>,
) -> Result<Partial, Invalid> {
    let converted = if let Partial::Known(known) = value { convert(known) } else { None };
    converted.map(Partial::Known).ok_or_else(|| Invalid::expected(what, value))
}

/// Decimals are refused, since `1.10` would silently become `1.1`.
fn to_string(value: &Value) -> Option<Value> {
    (value.is_boolean() || value.is_i64() || value.is_u64()).then(|| python::to_text(value).into())
}

fn to_integer(value: &Value) -> Option<Value> {
    match value {
        Value::Bool(flag) => Some(i64::from(*flag).into()),
        Value::Number(number) if number.is_f64() => {
            let whole = number.as_f64()?.trunc();
            (whole.abs() < i64::MAX as f64).then(|| (whole as i64).into())
        }
        Value::Number(_) => Some(value.clone()),
        Value::String(_) => python::to_number(value).filter(|number| !number.is_f64()),
        _ => None,
    }
}

fn to_boolean(value: &Value) -> Option<Value> {
    match value {
        Value::Bool(_) => Some(value.clone()),
        Value::String(text) => text.to_lowercase().parse::<bool>().ok().map(Value::from),
        _ => None,
    }
}

fn convert_list(item: &Property, items: impl Iterator<Item = Partial>) -> Result<Partial, Invalid> {
    let convert = |(index, value): (usize, _)| {
        item.convert(value).map_err(|invalid| invalid.under(index.to_string()))
    };
    Ok(Partial::list(items.enumerate().map(convert).collect::<Result<_, _>>()?))
}

/// Whether it is null, or an empty text, list or map.
pub(crate) fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(map) => map.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// The entries of a map. Null has none.
pub(crate) fn entries(value: Partial) -> Result<IndexMap<String, Partial>, Invalid> {
    match value {
        Partial::Map(entries) => Ok(entries),
        Partial::Known(Value::Null) => Ok(IndexMap::new()),
        Partial::Known(Value::Object(map)) => {
            Ok(map.into_iter().map(|(key, value)| (key, Partial::Known(value))).collect())
        }
        value => Err(Invalid::expected("a map", &value)),
    }
}
