//! Bounds on the memory, time and stack that a document can make us spend.
//!
//! Aliases, `repeat` and `str_replace` let a few lines describe gigabytes. So sizes are worked out
//! before anything is built, in one unit: bytes of text, plus a fixed amount for each value.

use crate::{Error, ErrorKind, Value};

/// The longest document, in bytes.
pub const MAX_DOCUMENT_BYTES: usize = 16 << 20;

/// The deepest nesting of lists and maps, in a document and in any result.
///
/// It is half of what `serde_json` reads, so a stored record can wrap a value and be read back.
pub const MAX_DEPTH: usize = 64;

/// What one value counts for, apart from its text.
pub(crate) const VALUE_SIZE: usize = 64;

const MAX_SIZE: usize = 64 << 20;

/// What has been spent on expanding one document, or on evaluating one expression.
#[derive(Default)]
pub(crate) struct Budget {
    spent: usize,
}

impl Budget {
    pub(crate) fn spent(&self) -> usize {
        self.spent
    }

    /// Fails if `size` more could not be spent. Call it before building something that large.
    pub(crate) fn afford(&self, size: usize) -> Result<(), Error> {
        if size > MAX_SIZE - self.spent {
            let limit = MAX_SIZE >> 20;
            return Err(exceeded(format!("this expands to more than the limit of {limit} MiB")));
        }
        Ok(())
    }

    pub(crate) fn spend(&mut self, size: usize) -> Result<(), Error> {
        self.afford(size)?;
        self.spent += size;
        Ok(())
    }

    /// Collects the parts of a text, unless there are too many of them to become values.
    pub(crate) fn collect<'a>(
        &self,
        parts: impl Iterator<Item = &'a str>,
    ) -> Result<Vec<&'a str>, Error> {
        parts
            .enumerate()
            .map(|(count, part)| self.afford(count * VALUE_SIZE).map(|()| part))
            .collect()
    }

    /// Pays for searching `text`, which takes time even when nothing is found.
    pub(crate) fn search(&mut self, text: &str) -> Result<(), Error> {
        self.spend(4 + text.len() / 16)
    }
}

/// What `value` counts for in a [`Budget`].
pub(crate) fn size(value: &Value) -> usize {
    VALUE_SIZE
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(size).sum(),
            Value::Object(map) => map.iter().map(|(key, value)| key.len() + size(value)).sum(),
            _ => 0,
        }
}

pub(crate) fn check_depth(value: &Value) -> Result<(), Error> {
    fn fits(value: &Value, room: usize) -> bool {
        match value {
            Value::Array(items) => room > 0 && items.iter().all(|item| fits(item, room - 1)),
            Value::Object(map) => room > 0 && map.values().all(|item| fits(item, room - 1)),
            _ => true,
        }
    }
    if fits(value, MAX_DEPTH) { Ok(()) } else { Err(too_deep()) }
}

pub(crate) fn too_deep() -> Error {
    exceeded(format!("lists and maps are nested deeper than the limit of {MAX_DEPTH}"))
}

pub(crate) fn exceeded(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::RequestLimitExceeded, message)
}
