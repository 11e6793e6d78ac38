//! From bytes to a tree of values that remember where they were written.
//!
//! Heat reads a document as JSON if it can, and otherwise as YAML 1.1. The two disagree (on `1e3`,
//! on tabs, on surrogate pairs), so we keep both readers and that order. Each feeds one [`builder`],
//! which applies the limits, so the code that walks a finished tree can recurse freely.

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

/// Decodes a file written in UTF-8 or UTF-16, with or without a byte order mark.
pub fn decode(bytes: &[u8]) -> Result<String, Error> {
    match bytes {
        [0xff, 0xfe, rest @ ..] => decode_utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => decode_utf16(rest, u16::from_be_bytes),
        // Without a mark, YAML tells UTF-16 by the zero half of its first character, which is ASCII.
        [1..=0x7f, 0, ..] => decode_utf16(bytes, u16::from_le_bytes),
        [0, 1..=0x7f, ..] => decode_utf16(bytes, u16::from_be_bytes),
        _ => match str::from_utf8(bytes) {
            Ok(text) => Ok(without_mark(text).to_owned()),
            Err(error) => Err(not_text(&String::from_utf8_lossy(&bytes[..error.valid_up_to()]))),
        },
    }
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Error> {
    let (pairs, odd) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for decoded in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(decoded.map_err(|_| not_text(&text))?);
    }
    if odd.is_empty() { Ok(text) } else { Err(not_text(&text)) }
}

fn not_text(readable: &str) -> Error {
    Error::invalid("this is not UTF-8 or UTF-16 text").at(Position::START.after(readable))
}

/// Reads any YAML 1.1 or JSON document. An empty one is null.
pub fn parse_document(file: &str, text: &str) -> Result<Value, Error> {
    read(text).map(|node| node.to_value()).map_err(|error| error.in_file(file))
}

/// Reads a document. The spans of its nodes index the text [`without_mark`].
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
    let text = without_mark(text);
    if json::check(text).is_ok() { json::read(text) } else { yaml::read(text) }
}

/// Reads JSON that was passed as a string. The error does not quote it.
pub(crate) fn parse_json(text: &str) -> Result<Value, String> {
    json::check(text).map_err(|error| error.to_string())?;
    json::read(text).map(|(node, _)| node.to_value()).map_err(|error| error.message)
}

pub(crate) fn without_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}
