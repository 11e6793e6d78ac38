//! The values that plug-ins exchange: their types, and their forms as MessagePack and as JSON.
//!
//! In memory a value has the JSON form of OpenTofu's state, in which a dynamic value is a map of its
//! `value` and its `type`. One that is not known yet is the engine's placeholder. A set is sorted, so
//! that equal values compare as equal.

use rmpv::Value as Packed;
use serde_json::{Number, json};
use settle_resources::{Failure, Invalid, has_unknown, is_unknown, unknown};
use settle_template::{Map, Value, python};

/// The type of a value.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Type {
    String,
    Number,
    Bool,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Object(Vec<(String, Type)>),
    Tuple(Vec<Type>),
    /// Each value brings its own.
    Dynamic,
}

impl Type {
    /// Reads the JSON form of a type, such as `["list", "string"]`.
    pub(crate) fn parse(json: &Value) -> Option<Self> {
        let item = || Self::parse(&json[1]).map(Box::new);
        let key = |(name, kind): (&String, _)| Some((name.clone(), Self::parse(kind)?));
        Some(match json.as_str().or(json[0].as_str())? {
            "string" => Self::String,
            "number" => Self::Number,
            "bool" => Self::Bool,
            "dynamic" => Self::Dynamic,
            "list" => Self::List(item()?),
            "set" => Self::Set(item()?),
            "map" => Self::Map(item()?),
            "object" => Self::Object(json[1].as_object()?.iter().map(key).collect::<Option<_>>()?),
            "tuple" => {
                Self::Tuple(json[1].as_array()?.iter().map(Self::parse).collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }

    /// The type of the part at a key or an index.
    fn part(&self, key: &str, index: usize) -> Option<&Self> {
        match self {
            Self::List(item) | Self::Set(item) | Self::Map(item) => Some(item),
            Self::Object(keys) => keys.iter().find(|it| it.0 == key).map(|it| &it.1),
            Self::Tuple(items) => items.get(index),
            _ => None,
        }
    }

    pub(crate) fn encode(&self, value: &Value) -> Vec<u8> {
        let mut bytes = Vec::new();
        // A vector takes all that is written to it.
        _ = rmpv::encode::write_value(&mut bytes, &self.pack(value));
        bytes
    }

    fn pack(&self, value: &Value) -> Packed {
        let part =
            |key, index, value| self.part(key, index).map_or(Packed::Nil, |it| it.pack(value));
        match (self, value) {
            (_, Value::Null) => Packed::Nil,
            _ if is_unknown(value) => Packed::Ext(0, vec![0]),
            (Self::Dynamic, _) => Self::parse(&value["type"]).map_or(Packed::Nil, |own| {
                let name = Packed::Binary(value["type"].to_string().into());
                Packed::Array(vec![name, own.pack(&value["value"])])
            }),
            (_, Value::Bool(flag)) => (*flag).into(),
            (_, Value::String(text)) => text.as_str().into(),
            // A plug-in's numbers are more exact than a float, so 0.1 is 0.1 only as text.
            (_, Value::Number(number)) => {
                number.as_i64().map_or_else(|| number.to_string().into(), Packed::from)
            }
            (_, Value::Array(items)) => {
                Packed::Array(items.iter().enumerate().map(|(at, it)| part("", at, it)).collect())
            }
            (Self::Object(keys), Value::Object(_)) => Packed::Map(
                keys.iter()
                    .map(|(key, own)| (key.as_str().into(), own.pack(&value[key])))
                    .collect(),
            ),
            (_, Value::Object(map)) => Packed::Map(
                map.iter().map(|(key, it)| (key.as_str().into(), part(key, 0, it))).collect(),
            ),
        }
    }

    /// `None` if the bytes are no value of this type.
    pub(crate) fn decode(&self, mut bytes: &[u8]) -> Option<Value> {
        self.unpack(&rmpv::decode::read_value_with_max_depth(&mut bytes, 256).ok()?)
    }

    fn unpack(&self, packed: &Packed) -> Option<Value> {
        Some(match (self, packed) {
            (_, Packed::Nil) => Value::Null,
            (_, Packed::Ext(..)) => unknown(),
            (Self::String, Packed::String(text)) => String::from_utf8_lossy(text.as_bytes()).into(),
            (Self::Bool, Packed::Boolean(flag)) => (*flag).into(),
            (Self::Number, Packed::Integer(number)) => exact(&number.to_string()),
            (Self::Number, Packed::F32(_) | Packed::F64(_)) => exact(&packed.as_f64()?.to_string()),
            (Self::Number, Packed::String(text)) => exact(text.as_str()?),
            (Self::Dynamic, Packed::Array(pair)) => {
                let name: Value = serde_json::from_slice(pair.first()?.as_slice()?).ok()?;
                json!({"value": Self::parse(&name)?.unpack(pair.get(1)?)?, "type": name})
            }
            (Self::List(_) | Self::Set(_) | Self::Tuple(_), Packed::Array(items)) => {
                let item = |(at, it)| self.part("", at)?.unpack(it);
                self.collected(items.iter().enumerate().map(item).collect::<Option<_>>()?)
            }
            (Self::Map(_) | Self::Object(_), Packed::Map(entries)) => {
                let entry = |(key, it): &(Packed, _)| {
                    Some((key.as_str()?.to_owned(), self.part(key.as_str()?, 0)?.unpack(it)?))
                };
                let mut map = entries.iter().map(entry).collect::<Option<Map>>()?;
                map.sort_keys();
                map.into()
            }
            _ => return None,
        })
    }

    /// A list, a set or a tuple of these items.
    pub(crate) fn collected(&self, mut items: Vec<Value>) -> Value {
        if let Self::Set(_) = self {
            items.sort_by_cached_key(Value::to_string);
            items.dedup_by(|a, b| a == b && !has_unknown(a));
        }
        items.into()
    }

    /// A value as a template sees it.
    pub(crate) fn plain(&self, value: &Value) -> Value {
        let part =
            |key, index, value| self.part(key, index).map_or(Value::Null, |it| it.plain(value));
        match (self, value) {
            (Self::Dynamic, Value::Object(_)) => {
                Self::parse(&value["type"]).map_or(Value::Null, |own| own.plain(&value["value"]))
            }
            (_, Value::Array(items)) => {
                items.iter().enumerate().map(|(at, it)| part("", at, it)).collect()
            }
            (_, Value::Object(map)) => {
                map.iter().map(|(key, it)| (key, part(key, 0, it))).collect()
            }
            _ => value.clone(),
        }
    }

    /// A template's value, converted as OpenTofu would. An error does not quote it.
    pub(crate) fn accept(&self, given: &Value) -> Result<Value, Invalid> {
        let converted = match (self, given) {
            _ if given.is_null() || is_unknown(given) => Some(given.clone()),
            (Self::Dynamic, _) => Some(json!({"value": given, "type": inferred(given)})),
            (Self::String, Value::String(_)) | (Self::Bool, Value::Bool(_)) => Some(given.clone()),
            (Self::String, Value::Bool(flag)) => Some(flag.to_string().into()),
            // YAML has made 1.1 of 1.10 by now.
            (Self::String, Value::Number(it)) => (!it.is_f64()).then(|| it.to_string().into()),
            (Self::Bool, Value::String(text)) => text.to_lowercase().parse().ok().map(Value::Bool),
            (Self::Number, Value::Number(_) | Value::String(_)) => python::to_number(given),
            (Self::Tuple(types), Value::Array(items)) if types.len() != items.len() => None,
            (Self::List(_) | Self::Set(_) | Self::Tuple(_), Value::Array(items)) => {
                let item = |(at, it): (usize, _)| self.accept_part(&at.to_string(), at, it);
                Some(self.collected(items.iter().enumerate().map(item).collect::<Result<_, _>>()?))
            }
            (Self::Map(_) | Self::Object(_), Value::Object(map)) => {
                let entry =
                    |(key, it): (&String, _)| Ok((key.clone(), self.accept_part(key, 0, it)?));
                Some(map.iter().map(entry).collect::<Result<Map, Invalid>>()?.into())
            }
            _ => None,
        };
        converted.ok_or_else(|| Failure::invalid(format!("expected {}", self.words())).into())
    }

    fn accept_part(&self, key: &str, index: usize, given: &Value) -> Result<Value, Invalid> {
        let own = self.part(key, index).ok_or_else(|| Failure::invalid("unknown key").into());
        own.and_then(|it| it.accept(given)).map_err(|invalid| invalid.under(key))
    }

    fn words(&self) -> String {
        match self {
            Self::String => "a string".into(),
            Self::Number => "a number".into(),
            Self::Bool => "true or false".into(),
            Self::List(_) | Self::Set(_) => "a list".into(),
            Self::Tuple(items) => format!("a list of {} items", items.len()),
            Self::Map(_) | Self::Object(_) | Self::Dynamic => "a map".into(),
        }
    }
}

/// A number, or its text if JSON would round it.
fn exact(text: &str) -> Value {
    let is_same = |it: &Number| {
        it.to_string() == text || it.as_f64().is_some_and(|it| it.to_string() == text)
    };
    text.parse().ok().filter(is_same).map_or_else(|| text.into(), Value::Number)
}

/// The JSON form of the type that a template's value has.
fn inferred(value: &Value) -> Value {
    match value {
        _ if is_unknown(value) => "dynamic".into(),
        Value::Null => "dynamic".into(),
        Value::Bool(_) => "bool".into(),
        Value::Number(_) => "number".into(),
        Value::String(_) => "string".into(),
        Value::Array(items) => json!(["tuple", Value::from_iter(items.iter().map(inferred))]),
        Value::Object(map) => {
            json!(["object", Value::from_iter(map.iter().map(|(key, it)| (key, inferred(it))))])
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind(json: Value) -> Type {
        Type::parse(&json).unwrap()
    }

    #[test]
    fn a_templates_value_comes_back_from_the_wire_as_the_type_reads_it() {
        let any = json!({"a": [1, "b", null], "c": unknown()});
        for (of, given, expected) in [
            (json!(["map", "string"]), json!({"a": true, "b": 7}), json!({"a": "true", "b": "7"})),
            (json!(["set", "number"]), json!([2, "1", 2, 0.1]), json!([0.1, 1, 2])),
            (
                json!(["set", "string"]),
                json!([unknown(), unknown()]),
                json!([unknown(), unknown()]),
            ),
            (json!("number"), json!(u64::MAX), json!(u64::MAX)),
            (
                json!(["object", {"a": "bool", "b": "bool"}]),
                json!({"a": "True"}),
                json!({"a": true, "b": null}),
            ),
            (json!(["tuple", ["string", "number"]]), json!([1, "2"]), json!(["1", 2])),
            (json!("dynamic"), any.clone(), any),
        ] {
            let of = kind(of);
            let sent = of.encode(&of.accept(&given).unwrap());
            assert_eq!(of.plain(&of.decode(&sent).unwrap()), expected);
        }
    }

    #[test]
    fn a_number_that_json_would_round_keeps_its_digits() {
        let long = json!("123456789012345678901234567890.5");
        assert_eq!(Type::Number.decode(&Type::Number.encode(&long)), Some(long));
    }

    #[test]
    fn a_wrong_value_is_named_by_its_place_and_not_quoted() {
        let of = kind(json!(["map", ["list", "number"]]));
        let Invalid { path, failure } = of.accept(&json!({"a": [1, "hunter2"]})).unwrap_err();
        assert_eq!((path.join("."), &*failure.message), ("a.1".into(), "expected a number"));
    }

    #[test]
    fn bytes_of_another_type_are_no_value() {
        let of = kind(json!(["object", {"a": "string"}]));
        let other = |of: Value, value| kind(of).encode(&value);
        for bytes in [
            other(json!(["map", "bool"]), json!({"a": true})),
            other(json!(["map", "string"]), json!({"b": "c"})),
            vec![0x91; 100_000],
            vec![0xdf, 0xff, 0xff, 0xff, 0xff],
            Vec::new(),
        ] {
            assert_eq!(of.decode(&bytes), None);
        }
    }
}
