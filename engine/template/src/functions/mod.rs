//! The intrinsic functions. The [`table`] says which versions have each and how it is written, and
//! the other files hold one family each of the functions that depend only on their arguments.
//!
//! Their errors name types and never values, since any argument may come from a secret.

mod digest;
mod legacy;
mod lists;
mod maps;
mod repeat;
mod replace;
mod strings;
mod table;
mod url;
mod yaql;

use std::fmt;

use crate::limits::Budget;
use crate::template::Form;
use crate::{Error, ErrorKind, Expr, Map, Value, Version, python};

pub(crate) struct Function {
    name: &'static str,
    /// The first version that allows it in a value, if any does.
    in_values: Option<Version>,
    /// The first version that allows it in a condition, if any does.
    in_conditions: Option<Version>,
    /// The first version in which calling it is an error.
    removed: Option<Version>,
    shape: Shape,
    usage: &'static str,
    pub(crate) action: Action,
}

/// How the arguments must be written, whatever they evaluate to.
#[derive(Clone, Copy)]
enum Shape {
    Any,
    Yaql,
    /// A list of exactly this many.
    Tuple(usize),
    /// A list of this many or more.
    AtLeast(usize),
    /// A map with these keys.
    Map(&'static [&'static str]),
    /// One of these words.
    Word(&'static [&'static str]),
}

#[derive(Clone, Copy)]
pub(crate) enum Action {
    Pure(fn(&mut Call<'_>, Value) -> Result<Value, Error>),
    Read(Input),
    If,
    Not,
    /// `and` or `or`: looks at conditions until one has this value.
    Connect {
        until: bool,
    },
    Unsupported,
}

#[derive(Clone, Copy)]
pub(crate) enum Input {
    Parameter,
    File,
    Resource,
    Attribute,
    /// A resource, or else a parameter.
    Either,
    /// The resource that holds the stack.
    Facade,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Value,
    Condition,
}

/// The function that a map with the single key `name` calls. `None` if such a map is data.
pub(crate) fn find(
    name: &str,
    version: Version,
    place: Place,
) -> Result<Option<&'static Function>, Error> {
    let Some(function) = table::FUNCTIONS.iter().find(|function| function.name == name) else {
        return Ok(None);
    };
    let reached = |since: Option<Version>| since.is_some_and(|since| since <= version);
    if reached(function.removed) {
        let message = format!("{name} is no longer a function in version {version}");
        return Err(Error::new(ErrorKind::InvalidTemplateVersion, message));
    }
    let allowed =
        reached(if place == Place::Value { function.in_values } else { function.in_conditions });
    match function.action {
        Action::Unsupported if allowed => Err(Error::unsupported(format!("the function {name}"))),
        _ if allowed => Ok(Some(function)),
        _ if reached(function.in_values) => {
            Err(Error::invalid(format!("{name} cannot be used in a condition")))
        }
        _ => Ok(None),
    }
}

impl Version {
    /// The name and the arguments of each function that can be used in a value, and with
    /// `conditions` also of those that only a condition can use.
    pub fn functions(self, conditions: bool) -> impl Iterator<Item = (&'static str, &'static str)> {
        let reached = move |since: Option<Version>| since.is_some_and(|since| since <= self);
        let usable = table::FUNCTIONS.iter().filter(move |function| {
            (reached(function.in_values) || conditions && reached(function.in_conditions))
                && !reached(function.removed)
                && !matches!(function.action, Action::Unsupported)
        });
        usable.map(|function| (function.name, function.usage))
    }
}

impl Function {
    pub(crate) fn check(&self, arguments: &Expr) -> Result<(), Error> {
        let fits = match (self.shape, &arguments.form) {
            (Shape::Any, _) => true,
            (Shape::Yaql, _) => return yaql::check(self, arguments),
            (Shape::Tuple(length), Form::List(items)) => items.len() == length,
            (Shape::AtLeast(length), Form::List(items)) => items.len() >= length,
            (Shape::Map(keys), Form::Map(entries)) => {
                keys.iter().all(|key| entries.contains_key(*key))
            }
            (Shape::Word(words), Form::Scalar(Value::String(word))) => words.contains(&&**word),
            _ => false,
        };
        if fits { Ok(()) } else { Err(self.malformed()) }
    }

    pub(crate) fn is_positional(&self) -> bool {
        matches!(self.shape, Shape::Tuple(_))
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
/// The evaluator pays for the result. A function whose result can dwarf its arguments asks the
/// budget first, and one that goes over them repeatedly pays for that itself.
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
