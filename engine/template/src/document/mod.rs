//! From bytes to a tree of values that remember where they were written.
//!
//! Heat reads a document as JSON if it can, and otherwise as YAML 1.1. The two disagree (on `1e3`,
//! on tabs, on surrogate pairs), so we keep both readers and that order. Each feeds one
//! [`builder`], which applies the limits, so the code that walks a finished tree can recurse
//! freely.

mod builder;
mod emit;
mod json;
mod libyaml;
mod node;
mod scalar;
mod yaml;

use std::rc::Rc;

pub use emit::to_yaml;
pub(crate) use node::{Content, Entries, Entry, Fields, Node};

use crate::limits::{self, Limits};
use crate::{Error, Position, Value};

/// Decodes a file in UTF-8, or in UTF-16 with a byte order mark.
pub fn decode(bytes: &[u8]) -> Result<String, Error> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    // No document holds a NUL, and UTF-16 without its byte order mark is full of them.
    let Some(end) = text.find(|c| c == '\0' || is_malformed && c == char::REPLACEMENT_CHARACTER)
    else {
        return Ok(text.into_owned());
    };
    let message = "this is not UTF-8 text, or UTF-16 with a byte order mark; save it as UTF-8";
    Err(Error::invalid(message).at(Position::START.after(&text[..end])))
}

/// Reads any YAML 1.1 or JSON document. An empty one is null.
pub fn parse_document(file: &str, text: &str) -> Result<Value, Error> {
    read(text).map(|node| node.to_value()).map_err(|error| error.in_file(file))
}

/// Reads a document. The spans of its nodes index the text after [`without_bom`].
pub(crate) fn read(text: &str) -> Result<Rc<Node>, Error> {
    read_sized(text).map(|(root, _)| root)
}

/// [`read`], and what the document counts for against the limits.
pub(crate) fn read_sized(text: &str) -> Result<(Rc<Node>, usize), Error> {
    if text.len() > Limits::get().document {
        let limit = Limits::get().document >> 20;
        return Err(limits::exceeded(format!(
            "the document is longer than the limit of {limit} MiB"
        )));
    }
    let text = without_bom(text);
    if json::check(text).is_ok() { json::read(text) } else { yaml::read(text) }
}

/// Reads JSON that was passed as a string. The error does not quote it.
pub(crate) fn parse_json(text: &str) -> Result<Value, String> {
    json::check(text).map_err(|error| error.to_string())?;
    json::read(text).map(|(node, _)| node.to_value()).map_err(|error| error.message)
}

/// A text that came as a string in a request, and not through [`decode`], may still have one.
pub(crate) fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}
