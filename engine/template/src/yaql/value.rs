//! The values of an evaluation, with Python's equality and truth.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Deref;
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};

use super::Result;
use super::number::Number;
use super::regex::Regex;
use super::scopes::Scope;
use crate::limits::{self, MAX_DEPTH, VALUE_SIZE};

pub(super) type Text = Rc<str>;
pub(super) type List = Rc<Measured<Vec<Value>>>;
pub(super) type Entries = IndexMap<Value, Value>;
pub(super) type Map = Rc<Measured<Entries>>;
pub(super) type Members = IndexSet<Value>;
pub(super) type Set = Rc<Measured<Members>>;

#[derive(Clone)]
pub(super) enum Value {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(Text),
    /// The usual list, which is a tuple in Python.
    Tuple(List),
    /// What a few functions return instead. It prints differently, and equals no tuple.
    List(List),
    Map(Map),
    Set(Set),
    /// A map's keys or items: a set that can be compared and searched, but not combined.
    View(Set),
    /// A map's values, which can only be gone through.
    Values(List),
    /// Items that are made on demand, and can be read once.
    Stream(usize),
    /// A stream that each reader starts anew.
    Memo(usize),
    /// Items that are sorted when they are first read.
    Sorted(usize),
    Regex(Rc<Regex>),
    /// Variables and functions, for the right side of `->`.
    Scope(Scope),
}

/// A collection that knows its size and depth.
///
/// Items are shared, so a few steps can make one of any size. With these figures it is charged
/// before it is walked, and no walk can overflow the stack.
pub(super) struct Measured<T> {
    items: T,
    size: usize,
    depth: usize,
}

impl<T> Deref for Measured<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.items
    }
}

pub(super) trait Collection: Sized {
    fn parts(&self) -> impl Iterator<Item = &Value>;

    fn measured(self) -> Result<Rc<Measured<Self>>> {
        let (mut size, mut depth) = (VALUE_SIZE, 1);
        for (part_size, part_depth) in self.parts().map(Value::measure) {
            size = size.saturating_add(part_size);
            depth = depth.max(part_depth + 1);
        }
        // The data may be as deep as a result, and the expression needs room to wrap it.
        if depth > 2 * MAX_DEPTH {
            return Err(limits::too_deep());
        }
        Ok(Rc::new(Measured { items: self, size, depth }))
    }
}

impl Collection for Vec<Value> {
    fn parts(&self) -> impl Iterator<Item = &Value> {
        self.iter()
    }
}

impl Collection for Members {
    fn parts(&self) -> impl Iterator<Item = &Value> {
        self.iter()
    }
}

impl Collection for Entries {
    fn parts(&self) -> impl Iterator<Item = &Value> {
        self.keys().chain(self.values())
    }
}

impl Value {
    /// The size with nothing shared, and the depth.
    pub(super) fn measure(&self) -> (usize, usize) {
        match self {
            Self::Text(text) => (VALUE_SIZE + text.len(), 0),
            Self::Tuple(list) | Self::List(list) | Self::Values(list) => (list.size, list.depth),
            Self::Map(map) => (map.size, map.depth),
            Self::Set(set) | Self::View(set) => (set.size, set.depth),
            _ => (VALUE_SIZE, 0),
        }
    }

    /// A stream is true even if it is empty.
    pub(super) fn is_true(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Bool(flag) => *flag,
            Self::Int(int) => *int != 0,
            Self::Float(float) => *float != 0.0,
            Self::Text(text) => !text.is_empty(),
            Self::Tuple(list) | Self::List(list) | Self::Values(list) => !list.is_empty(),
            Self::Map(map) => !map.is_empty(),
            Self::Set(set) | Self::View(set) => !set.is_empty(),
            _ => true,
        }
    }

    pub(super) fn is_stream(&self) -> bool {
        matches!(self, Self::Stream(_) | Self::Memo(_))
    }

    pub(super) fn list(&self) -> Option<&List> {
        match self {
            Self::Tuple(list) | Self::List(list) => Some(list),
            _ => None,
        }
    }

    pub(super) fn set(&self) -> Option<&Set> {
        match self {
            Self::Set(set) | Self::View(set) => Some(set),
            _ => None,
        }
    }

    /// A boolean is no number for arithmetic.
    pub(super) fn number(&self) -> Option<Number> {
        match self {
            Self::Int(int) => Some(Number::Int(*int)),
            Self::Float(float) => Some(Number::Float(*float)),
            _ => None,
        }
    }

    /// A boolean will do for a count or a position.
    pub(super) fn int(&self) -> Option<i128> {
        match self {
            Self::Int(int) => Some(*int),
            Self::Bool(flag) => Some(i128::from(*flag)),
            _ => None,
        }
    }

    /// The integer that this equals.
    fn whole(&self) -> Option<i128> {
        match self {
            Self::Float(float) if float.fract() == 0.0 => Number::truncate(*float),
            _ => self.int(),
        }
    }

    pub(super) fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Int(_) => "an integer",
            Self::Float(_) => "a float",
            Self::Text(_) => "a string",
            Self::Tuple(_) | Self::List(_) => "a list",
            Self::Map(_) => "a map",
            Self::Set(_) => "a set",
            Self::View(_) => "a map's keys or items",
            Self::Values(_) => "a map's values",
            Self::Stream(_) | Self::Memo(_) => "an iterator",
            Self::Sorted(_) => "a sorted collection",
            Self::Regex(_) => "a regular expression",
            Self::Scope(_) => "a context",
        }
    }
}

/// `1`, `1.0` and `true` are equal, and what is lazy equals only itself.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        if let Some(whole) = self.whole() {
            return other.whole() == Some(whole);
        }
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Tuple(a), Self::Tuple(b)) | (Self::List(a), Self::List(b)) => a.items == b.items,
            (Self::Map(a), Self::Map(b)) => a.items == b.items,
            (Self::Set(a) | Self::View(a), Self::Set(b) | Self::View(b)) => a.items == b.items,
            (Self::Values(a), Self::Values(b)) => Rc::ptr_eq(a, b),
            (Self::Stream(a), Self::Stream(b))
            | (Self::Memo(a), Self::Memo(b))
            | (Self::Sorted(a), Self::Sorted(b)) => a == b,
            (Self::Regex(a), Self::Regex(b)) => Rc::ptr_eq(a, b),
            (Self::Scope(a), Self::Scope(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        fn unordered(items: impl Iterator<Item = impl Hash>) -> u64 {
            items.fold(0, |sum, item| {
                let mut hasher = DefaultHasher::new();
                item.hash(&mut hasher);
                sum.wrapping_add(hasher.finish())
            })
        }
        if let Some(whole) = self.whole() {
            return (0_u8, whole).hash(state);
        }
        match self {
            Self::Null | Self::Bool(_) | Self::Int(_) => 1_u8.hash(state),
            Self::Float(float) => (2_u8, float.to_bits()).hash(state),
            Self::Text(text) => (3_u8, text).hash(state),
            Self::Tuple(list) => (4_u8, &list.items).hash(state),
            Self::List(list) => (5_u8, &list.items).hash(state),
            Self::Map(map) => (6_u8, unordered(map.iter())).hash(state),
            Self::Set(set) | Self::View(set) => (7_u8, unordered(set.iter())).hash(state),
            Self::Values(list) => (8_u8, Rc::as_ptr(list)).hash(state),
            Self::Stream(id) | Self::Memo(id) | Self::Sorted(id) => (9_u8, id).hash(state),
            Self::Regex(regex) => (10_u8, Rc::as_ptr(regex)).hash(state),
            Self::Scope(scope) => (11_u8, scope).hash(state),
        }
    }
}

/// The offset that one end of a Python slice means. A negative one counts from the end.
pub(super) fn bound(index: i128, length: usize) -> usize {
    let length = length as i128;
    (if index < 0 { index + length } else { index }).clamp(0, length) as usize
}
