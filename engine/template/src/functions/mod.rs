//! The intrinsic functions. [`expr`] finds their calls in a document, and the [`table`] says which
//! versions have each and how it is written. Each other file holds one family of the functions that
//! depend only on their arguments.
//!
//! Their errors name types and never values, since any argument may come from a secret.

mod digest;
mod expr;
mod legacy;
mod lists;
mod maps;
mod repeat;
mod replace;
mod shape;
mod strings;
mod table;
mod url;
mod yaql;

use std::collections::HashSet;
use std::fmt;

pub use expr::Expr;
pub(crate) use expr::{Form, Grammar};
use shape::Shape;

use crate::limits::Budget;
use crate::{Error, ErrorKind, Map, Value, Version, python};

pub(crate) struct Function {
    name: &'static str,
    /// The first version that allows it in a value, if any does.
    in_values: Option<Version>,
    /// The first version that allows it in a condition, if any does.
    in_conditions: Option<Version>,
    /// The first version in which calling it is an error.
    removed: Option<Version>,
    /// Whether only CloudFormation's format has it.
    cloudformation: bool,
    /// What every call must look like.
    shape: Shape,
    /// What a call must look like unless its resource is turned off.
    enabled_shape: Shape,
    usage: &'static str,
    /// Which arguments it does not evaluate, so that an error in them does not count.
    pub(crate) skips: Skips,
    /// Whether its result has the items of its arguments, each as it was.
    pub(crate) keeps_items: bool,
    pub(crate) kind: Kind,
}

#[derive(Clone, Copy)]
pub(crate) enum Skips {
    Nothing,
    /// The first, if the second is empty.
    FirstForEmpty,
    /// Those under any keys but these.
    AllBut(&'static [&'static str]),
}

/// How the evaluator gets a function's result.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Pure(fn(&mut Call<'_>, Value) -> Result<Value, Error>),
    Read(Input),
    If,
    Not,
    /// `and` or `or`: looks at conditions until one has this value.
    AndOr {
        until: bool,
    },
}

#[derive(Clone, Copy)]
pub(crate) enum Input {
    Parameter,
    File,
    Resource,
    Attribute,
    /// What `Ref` reads. A resource comes before a parameter of the same name.
    ResourceOrParameter,
    /// The resource that holds the stack.
    Facade,
    /// The template's `Mappings`.
    Mapping,
    /// The cloud's availability zones.
    Zones,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Value,
    Condition,
}

/// The function that a map with the single key `name` calls. `None` if such a map is data.
fn find(name: &str, version: Version, place: Place) -> Result<Option<&'static Function>, Error> {
    let named = || version.known().filter(|function| function.name == name);
    let usable = |function: &&Function| function.is_usable(version, place);
    match named().find(|function| usable(function) || function.is_removed(version)) {
        None if named().any(|function| function.is_usable(version, Place::Value)) => {
            Err(Error::invalid(format!("{name} cannot be used in a condition")))
        }
        found => Ok(found),
    }
}

/// The names of the functions of all versions.
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    table::FUNCTIONS.iter().map(|function| function.name)
}

/// Whether a version knows a function of this name, if only to refuse it.
pub(crate) fn is_in(name: &str, version: Version) -> bool {
    [Place::Value, Place::Condition]
        .into_iter()
        .any(|place| !matches!(find(name, version, place), Ok(None)))
}

impl Version {
    /// The name and the arguments of each function that can be used in a value, and with
    /// `conditions` also of those that only a condition can use.
    pub fn functions(self, conditions: bool) -> impl Iterator<Item = (&'static str, &'static str)> {
        let usable = self.known().filter(move |function| {
            function.is_usable(self, Place::Value)
                || conditions && function.is_usable(self, Place::Condition)
        });
        let mut names = HashSet::new();
        usable.map(|it| (it.name, it.usage)).filter(move |(name, _)| names.insert(*name))
    }

    /// The functions of its format.
    fn known(self) -> impl Iterator<Item = &'static Function> {
        table::FUNCTIONS.iter().filter(move |function| !(function.cloudformation && self.is_hot()))
    }
}

impl Function {
    fn is_usable(&self, version: Version, place: Place) -> bool {
        let since = if place == Place::Value { self.in_values } else { self.in_conditions };
        since.is_some_and(|since| since <= version) && !self.is_removed(version)
    }

    fn is_removed(&self, version: Version) -> bool {
        self.removed.is_some_and(|since| since <= version)
    }

    /// The checks that every call must pass.
    pub(crate) fn check(&self, arguments: &Expr, version: Version) -> Result<(), Error> {
        if self.is_removed(version) { Ok(()) } else { self.shape.check(self, arguments, version) }
    }

    /// The checks that are skipped if a condition turns the call's resource off.
    pub(crate) fn validate(&self, arguments: &Expr, version: Version) -> Result<(), Error> {
        if self.is_removed(version) {
            let message = format!("{} is no longer a function in version {version}", self.name);
            return Err(Error::new(ErrorKind::InvalidTemplateVersion, message));
        }
        self.enabled_shape.check(self, arguments, version)
    }

    pub(crate) fn is_positional(&self) -> bool {
        matches!(self.shape, Shape::Tuple(..))
    }

    /// The arguments are written in the wrong shape.
    pub(crate) fn malformed(&self) -> Error {
        Error::invalid(format!("{} takes {}", self.name, self.usage))
    }

    /// The arguments evaluated to the wrong shape.
    pub(crate) fn misused(&self) -> Error {
        Error { kind: ErrorKind::TypeError, ..self.malformed() }
    }
}

/// One call of a pure function.
///
/// The evaluator charges the result to the budget. A function whose result can be far larger than
/// its arguments asks the budget first, and one that reads them repeatedly charges for that itself.
pub(crate) struct Call<'a> {
    pub(crate) function: &'static Function,
    pub(crate) version: Version,
    pub(crate) budget: &'a mut Budget,
}

impl Call<'_> {
    fn tuple<const N: usize>(&self, arguments: Value) -> Result<[Value; N], Error> {
        self.items(arguments)?.try_into().map_err(|_| self.function.misused())
    }

    fn items(&self, arguments: Value) -> Result<Vec<Value>, Error> {
        match arguments {
            Value::Array(items) => Ok(items),
            _ => Err(self.function.misused()),
        }
    }

    fn string<'v>(&self, what: &str, value: &'v Value) -> Result<&'v str, Error> {
        value.as_str().ok_or_else(|| self.mismatch(what, "a string", value))
    }

    /// Null is an empty list: it is what a missing attribute gives.
    fn list(&self, what: &str, value: Value) -> Result<Vec<Value>, Error> {
        match value {
            Value::Array(items) => Ok(items),
            Value::Null => Ok(Vec::new()),
            _ => Err(self.mismatch(what, "a list", &value)),
        }
    }

    /// Null is an empty map.
    fn map(&self, what: &str, value: Value) -> Result<Map, Error> {
        match value {
            Value::Object(map) => Ok(map),
            Value::Null => Ok(Map::new()),
            _ => Err(self.mismatch(what, "a map", &value)),
        }
    }

    fn mismatch(&self, what: &str, expected: &str, found: &Value) -> Error {
        let (name, found) = (self.function.name, python::type_name(found));
        Error::new(ErrorKind::TypeError, format!("{name}: {what} must be {expected}, not {found}"))
    }

    fn refuse(&self, why: impl fmt::Display) -> Error {
        Error::new(ErrorKind::ValueError, format!("{}: {why}", self.function.name))
    }
}
