//! JSON with positions. `serde_json` judges the syntax and decodes the strings, so all that is
//! left here is to find where each token of a valid document starts.

use std::rc::Rc;

use serde::de::IgnoredAny;

use super::builder::Builder;
use super::{Node, scalar};
use crate::{Error, Position, Value};

pub(super) fn check(text: &str) -> Result<(), serde_json::Error> {
    serde_json::from_str::<IgnoredAny>(text).map(drop)
}

/// Reads text that has passed [`check`].
pub(super) fn read(text: &str) -> Result<(Rc<Node>, usize), Error> {
    let mut builder = Builder::new(text);
    let (mut start, mut position) = (0, Position::START);
    while start < text.len() {
        let token = first_token(&text[start..]);
        let span = start..start + token.len();
        start = span.end;
        match token {
            "[" => builder.start_list(position, None),
            "{" => builder.start_map(position, None),
            "]" | "}" => builder.end(),
            "," | ":" | " " | "\t" | "\r" | "\n" => Ok(()),
            _ => value(token).and_then(|value| builder.scalar(value, position, span, None)),
        }
        .map_err(|error| error.at(position))?;
        position = position.after(token);
    }
    Ok(builder.finish())
}

fn first_token(text: &str) -> &str {
    let length = if text.starts_with('"') {
        let mut escaped = true;
        let closes = |byte| {
            let closes = byte == b'"' && !escaped;
            escaped = byte == b'\\' && !escaped;
            closes
        };
        text.bytes().position(closes).map(|last| last + 1)
    } else {
        text.bytes().position(|byte| b"[]{},: \t\r\n".contains(&byte)).map(|end| end.max(1))
    };
    &text[..length.unwrap_or(text.len())]
}

fn value(token: &str) -> Result<Value, Error> {
    if token.starts_with(|c: char| c == '-' || c.is_ascii_digit()) {
        let integer = !token.contains(['.', 'e', 'E']);
        let number = if integer { scalar::integer(token) } else { scalar::float(token) };
        return Ok(number.unwrap_or_else(|| token.into()));
    }
    serde_json::from_str(token)
        .map_err(|_| Error::invalid("this string holds half of a surrogate pair"))
}
