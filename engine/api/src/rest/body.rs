//! A request's body: reading it within limits, and taking typed fields out of it.
//!
//! A field that is null counts as absent, since clients send null for what their user left out.

use std::time::Duration;

use axum::{
    body::{Body, HttpBody},
    http::StatusCode,
};
use futures::StreamExt;
use serde_json::Value;
use settle_template::{Limits, Map};
use tokio::{task::spawn_blocking, time::timeout};

use super::{fault::Fault, query};

/// Parsed, a value takes some forty times the room of its shortest text.
const MAX_VALUES: usize = 1 << 20;
const MAX_SILENCE: Duration = Duration::from_secs(60);
const LINGER: Duration = Duration::from_secs(5);

/// A body that has yet to be read.
///
/// If it never is, it is discarded for a moment as it arrives. Most clients send all of it before
/// they read, and would meet a reset connection in place of the refusal.
pub(super) struct Unread(Body);

impl Unread {
    pub(super) fn new(body: Body) -> Self {
        Self(body)
    }

    pub(super) async fn read(self) -> Result<Vec<u8>, Fault> {
        self.read_at_most(Limits::get().request).await
    }

    pub(super) async fn read_at_most(mut self, limit: usize) -> Result<Vec<u8>, Fault> {
        let too_large = || Fault::too_large(format!("A request has at most {} MiB.", limit >> 20));
        let silent = |_| {
            Fault::new(StatusCode::REQUEST_TIMEOUT, "HTTPRequestTimeout", "The body stopped short.")
        };
        if self.0.size_hint().lower() > limit as u64 {
            return Err(too_large());
        }
        let mut chunks = std::mem::take(&mut self.0).into_data_stream();
        let mut bytes = Vec::new();
        while let Some(chunk) = timeout(MAX_SILENCE, chunks.next()).await.map_err(silent)? {
            let chunk = chunk.map_err(|_| Fault::bad_request("The body could not be read."))?;
            if bytes.len() + chunk.len() > limit {
                self.0 = Body::from_stream(chunks);
                return Err(too_large());
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }
}

impl Drop for Unread {
    fn drop(&mut self) {
        discard(std::mem::take(&mut self.0));
    }
}

/// Lets a body go on arriving for a moment, and keeps none of it.
pub(crate) fn discard(body: Body) {
    if !body.is_end_stream() {
        let mut chunks = body.into_data_stream();
        tokio::spawn(timeout(
            LINGER,
            async move { while let Some(Ok(_)) = chunks.next().await {} },
        ));
    }
}

/// A body as any JSON value. An empty one is null.
pub(super) async fn json(bytes: Vec<u8>) -> Result<Value, Fault> {
    let parse = move || {
        if bytes.is_empty() {
            return Ok(Value::Null);
        }
        parse_json(&bytes).map_err(|why| match count_values(&bytes) {
            ..=MAX_VALUES => Fault::bad_request(format!("The body cannot be read: {why}.")),
            _ => Fault::too_large(format!("A body has at most {MAX_VALUES} JSON values.")),
        })
    };
    spawn_blocking(parse).await.map_err(|_| Fault::panicked())?
}

/// The fields of a body that have not been taken yet.
pub(super) struct Fields(pub(super) Map);

impl Fields {
    pub(super) async fn parse(bytes: Vec<u8>) -> Result<Self, Fault> {
        if bytes.is_empty() {
            return Ok(Self(Map::new()));
        }
        match json(bytes).await? {
            Value::Object(fields) => Ok(Self(fields)),
            _ => Err(Fault::bad_request("The body must be a JSON object.")),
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

/// Any JSON text from a caller, within the limit on values.
pub(crate) fn parse_json(bytes: &[u8]) -> Result<Value, String> {
    // A file that was saved on Windows and sent as it is has a mark, or is in UTF-16.
    let decoded = matches!(bytes, [0xef | 0xfe | 0xff | 0, ..] | [_, 0, ..])
        .then(|| settle_template::decode(bytes).map_err(|_| "it is not UTF-8 or UTF-16 text"))
        .transpose()?;
    let bytes = decoded.as_ref().map_or(bytes, String::as_bytes);
    if count_values(bytes) > MAX_VALUES {
        return Err(format!("it has more than {MAX_VALUES} JSON values"));
    }
    serde_json::from_slice(bytes).map_err(|error| format!("it is not valid JSON: {error}"))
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

/// About how many values a JSON text holds.
fn count_values(json: &[u8]) -> usize {
    let (mut count, mut quoted) = (0, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => quoted = !quoted,
            b',' | b'[' | b'{' if !quoted => count += 1,
            _ => {}
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_may_have_a_mark_and_be_in_utf_16() {
        let text = "\u{feff}{\"a\": \"é\"}";
        for bytes in [text.into(), Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes))] {
            assert_eq!(parse_json(&bytes), Ok(serde_json::json!({"a": "é"})));
        }
    }

    #[test]
    fn what_is_inside_a_string_is_not_counted_as_values() {
        assert_eq!(count_values(br#"{"a": ",\",[{\\", "b": [1, 2]}"#), 4);
    }
}
