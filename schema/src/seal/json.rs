//! JSON that is sure to read back: the writer refuses whatever the reader could not take.

use std::io::{self, Write};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Deserializer, Serializer, ser::Formatter};

/// The deepest nesting in a record. Functions can put one deep value inside another.
const MAX_DEPTH: usize = 256;

/// Depending on its features, serde_json reads an object with such a key as something else.
const RESERVED_KEY: &str = "$serde_json::private::";

/// The error completes a sentence that begins with "a record".
pub(super) fn encode(record: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut text = Vec::with_capacity(1024);
    record.serialize(&mut Serializer::with_formatter(&mut text, Guard::default()))?;
    Ok(text)
}

pub(super) fn decode<T: DeserializeOwned>(text: &[u8]) -> serde_json::Result<T> {
    let mut reader = Deserializer::from_slice(text);
    // The seal proves that `encode` wrote this, within its limit.
    reader.disable_recursion_limit();
    T::deserialize(&mut reader)
}

#[derive(Default)]
struct Guard {
    depth: usize,
    in_key: bool,
}

impl Guard {
    fn descend(&mut self) -> io::Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(io::Error::other(format!("is nested more than {MAX_DEPTH} deep")));
        }
        Ok(())
    }
}

impl Formatter for Guard {
    fn begin_array<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.descend()?;
        out.write_all(b"[")
    }

    fn end_array<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth -= 1;
        out.write_all(b"]")
    }

    fn begin_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.descend()?;
        out.write_all(b"{")
    }

    fn end_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth -= 1;
        out.write_all(b"}")
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.in_key = true;
        if first { Ok(()) } else { out.write_all(b",") }
    }

    fn end_object_key<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        self.in_key = false;
        Ok(())
    }

    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        if self.in_key && text.starts_with(RESERVED_KEY) {
            return Err(io::Error::other(format!("has a key that begins with {RESERVED_KEY}")));
        }
        out.write_all(text.as_bytes())
    }
}
