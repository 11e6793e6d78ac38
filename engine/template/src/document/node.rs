//! The tree of a document, and the checks of shape that every reader of one needs.

use std::ops::Range;
use std::rc::Rc;

use indexmap::IndexMap;

use crate::error::quoted;
use crate::{Error, Position, Value, python};

/// A value and its place. An alias shares the children of the node that it names.
pub(crate) struct Node {
    pub(crate) position: Position,
    pub(crate) content: Content,
}

pub(crate) enum Content {
    /// A value that is no list or map, and the bytes that spell it.
    Scalar(Value, Range<usize>),
    List(Vec<Rc<Node>>),
    Map(Entries),
}

pub(crate) type Entries = IndexMap<String, Entry>;

#[derive(Clone)]
pub(crate) struct Entry {
    /// Where the key is.
    pub(crate) position: Position,
    pub(crate) value: Rc<Node>,
    /// The line in which its map has had the same key before.
    pub(crate) overrides: Option<u32>,
}

impl Node {
    pub(crate) fn to_value(&self) -> Value {
        match &self.content {
            Content::Scalar(value, _) => value.clone(),
            Content::List(items) => items.iter().map(|item| item.to_value()).collect(),
            Content::Map(map) => {
                map.iter().map(|(key, entry)| (key, entry.value.to_value())).collect()
            }
        }
    }

    /// The text of a description or a label, where any value will do.
    pub(crate) fn to_text(&self) -> String {
        python::to_text(&self.to_value())
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar(value, _) => value.as_str(),
            _ => None,
        }
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self.content, Content::Scalar(Value::Null, _))
    }

    pub(crate) fn is_falsy(&self) -> bool {
        match &self.content {
            Content::Scalar(value, _) => python::is_falsy(value),
            Content::List(items) => items.is_empty(),
            Content::Map(map) => map.is_empty(),
        }
    }

    pub(crate) fn string(&self, what: &str) -> Result<&str, Error> {
        self.as_str().ok_or_else(|| self.mismatch(what, "a string"))
    }

    pub(crate) fn list(&self, what: &str) -> Result<&[Rc<Node>], Error> {
        match &self.content {
            Content::List(items) => Ok(items),
            _ => Err(self.mismatch(what, "a list")),
        }
    }

    pub(crate) fn map(&self, what: &str) -> Result<&Entries, Error> {
        match &self.content {
            Content::Map(map) => Ok(map),
            _ => Err(self.mismatch(what, "a map")),
        }
    }

    /// A map that has no keys but the `known` ones.
    pub(crate) fn fields(&self, what: &str, known: &[&str]) -> Result<Fields<'_>, Error> {
        let map = self.map(what)?;
        match map.iter().find(|(key, _)| !known.contains(&key.as_str())) {
            None => Ok(Fields(map)),
            Some((key, entry)) => {
                let advice = match crate::suggestion(key, known.iter().copied()) {
                    guess if guess.is_empty() => format!("; the keys are {}", known.join(", ")),
                    guess => guess,
                };
                let message = format!("{what} has the unknown key {}{advice}", quoted(key));
                Err(Error::invalid(message).at(entry.position))
            }
        }
    }

    pub(crate) fn mismatch(&self, what: &str, expected: &str) -> Error {
        let found = match &self.content {
            Content::Scalar(Value::String(text), _) if text.contains(":\u{a0}") => {
                "a string; it has a no-break space (U+00A0) after a colon"
            }
            Content::Scalar(value, _) => python::type_name(value),
            Content::List(_) => "a list",
            Content::Map(_) => "a map",
        };
        Error::invalid(format!("{what} must be {expected}, not {found}")).at(self.position)
    }
}

/// A map whose keys belong to the language.
#[derive(Clone, Copy)]
pub(crate) struct Fields<'a>(pub(crate) &'a Entries);

impl<'a> Fields<'a> {
    pub(crate) fn get(self, key: &str) -> Option<&'a Node> {
        self.0.get(key).map(|entry| &*entry.value)
    }

    /// A field for which null means the same as leaving it out.
    pub(crate) fn given(self, key: &str) -> Option<&'a Node> {
        self.get(key).filter(|node| !node.is_null())
    }
}
