//! Typed fields of a request's JSON body.
//!
//! A field that is null counts as absent, since clients send null for what their user left out.

use serde_json::Value;
use settle_template::Map;

use super::{fault::Fault, query};
use crate::request::{Error, parse_json};

/// The fields of a body that have not been taken yet.
pub(super) struct Fields(pub(super) Map);

impl Fields {
    pub(super) async fn parse(bytes: Vec<u8>) -> Result<Self, Error> {
        if bytes.is_empty() {
            return Ok(Self(Map::new()));
        }
        match parse_json("The body", bytes).await? {
            Value::Object(fields) => Ok(Self(fields)),
            _ => Err(Error::malformed("The body must be a JSON object.")),
        }
    }

    pub(super) fn take(&mut self, name: &str) -> Option<Value> {
        self.0.swap_remove(name).filter(|value| !value.is_null())
    }

    pub(super) fn text(&mut self, name: &str) -> Result<Option<String>, Fault> {
        match self.take(name) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text)),
            Some(_) => Err(must_be(name, "a string")),
        }
    }

    pub(super) fn map(&mut self, name: &str) -> Result<Map, Fault> {
        match self.take(name) {
            None => Ok(Map::new()),
            Some(Value::Object(map)) => Ok(map),
            Some(_) => Err(must_be(name, "an object")),
        }
    }

    /// A list of strings, or one string with commas between them.
    pub(super) fn list(&mut self, name: &str) -> Result<Option<Vec<String>>, Fault> {
        let wrong = |_| must_be(name, "a list of strings");
        match self.take(name) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(query::split(&text))),
            Some(list) => serde_json::from_value(list).map_err(wrong),
        }
    }

    pub(super) fn flag(&mut self, name: &str) -> Result<Option<bool>, Fault> {
        self.take(name).map(|value| query::flag(name, &into_text(value))).transpose()
    }

    pub(super) fn number(&mut self, name: &str) -> Result<Option<usize>, Fault> {
        self.take(name).map(|value| query::number(name, &into_text(value))).transpose()
    }
}

/// A string as it is, and anything else as JSON with its keys in order.
pub(super) fn into_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

pub(super) fn must_be(name: &str, what: &str) -> Fault {
    Fault::bad_request(format!("\"{name}\" must be {what}."))
}
