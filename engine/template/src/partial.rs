//! Values with holes, which let a template be checked before its resources exist.

use indexmap::IndexMap;

use crate::{Map, Value};

/// A value of which some parts may not be known yet. A list or map without holes is always `Known`.
#[derive(Clone, Debug, PartialEq)]
pub enum Partial {
    /// Known in full.
    Known(Value),
    /// Nothing is known, not even the type.
    Unknown,
    /// A list with at least one hole.
    List(Vec<Partial>),
    /// A map with at least one hole.
    Map(IndexMap<String, Partial>),
}

impl Partial {
    /// A list of these items, which is `Known` if they all are.
    pub fn list(items: Vec<Self>) -> Self {
        if items.iter().all(|item| item.known().is_some()) {
            Self::Known(items.into_iter().filter_map(Self::into_known).collect())
        } else {
            Self::List(items)
        }
    }

    /// A map of these entries, which is `Known` if they all are.
    pub fn map(entries: IndexMap<String, Self>) -> Self {
        if entries.values().all(|item| item.known().is_some()) {
            Self::whole(entries.into_iter())
        } else {
            Self::Map(entries)
        }
    }

    /// The same for entries in a list, so that each key is hashed only once.
    pub fn pairs(entries: Vec<(String, Self)>) -> Self {
        if entries.iter().all(|(_, item)| item.known().is_some()) {
            Self::whole(entries.into_iter())
        } else {
            Self::Map(entries.into_iter().collect())
        }
    }

    fn whole(entries: impl ExactSizeIterator<Item = (String, Self)>) -> Self {
        let mut map = Map::with_capacity(entries.len());
        map.extend(entries.filter_map(|(key, item)| Some((key, item.into_known()?))));
        Self::Known(map.into())
    }

    /// The value, if it has no holes.
    pub fn known(&self) -> Option<&Value> {
        match self {
            Self::Known(value) => Some(value),
            _ => None,
        }
    }

    /// The value, if it has no holes.
    pub fn into_known(self) -> Option<Value> {
        match self {
            Self::Known(value) => Some(value),
            _ => None,
        }
    }
}

impl From<Value> for Partial {
    fn from(value: Value) -> Self {
        Self::Known(value)
    }
}
