//! How a call must be written, whatever its arguments evaluate to.
//!
//! A call of the wrong shape has its template refused, while one that is given wrong values fails
//! only its own output. So the line between the two is drawn exactly where Heat draws it.

use super::Form;
use super::{Function, url};
use crate::{Error, Expr, Value, Version, python};

#[derive(Clone, Copy)]
pub(super) enum Shape {
    Any,
    /// A list of exactly this many, which passes the test.
    Tuple(usize, fn(&[Expr]) -> bool),
    /// A list of this many or more.
    AtLeast(usize),
    /// A map with these keys.
    Map(&'static [&'static str]),
    /// One of these words.
    Word(&'static [&'static str]),
    Where(fn(&Form, Version) -> bool),
    /// A check that has an error of its own.
    Checked(fn(&Function, &Expr) -> Result<(), Error>),
}

impl Shape {
    pub(super) const fn tuple(length: usize) -> Self {
        Self::Tuple(length, |_| true)
    }

    pub(super) fn check(
        self,
        function: &Function,
        arguments: &Expr,
        version: Version,
    ) -> Result<(), Error> {
        match self {
            Self::Checked(check) => check(function, arguments),
            _ if self.fits(&arguments.form, version) => Ok(()),
            _ => Err(function.malformed()),
        }
    }

    fn fits(self, arguments: &Form, version: Version) -> bool {
        match (self, arguments) {
            (Self::Any, _) => true,
            (Self::Tuple(length, test), Form::List(items)) => items.len() == length && test(items),
            (Self::AtLeast(length), Form::List(items)) => items.len() >= length,
            (Self::Map(keys), Form::Map(entries)) => {
                keys.iter().all(|key| entries.contains_key(*key))
            }
            (Self::Word(words), Form::Scalar(Value::String(word))) => words.contains(&&**word),
            (Self::Where(test), _) => test(arguments, version),
            _ => false,
        }
    }
}

pub(super) const SCALAR: Shape = Shape::Where(|form, _| matches!(form, Form::Scalar(_)));

pub(super) const NOT_NULL: Shape =
    Shape::Where(|form, _| !matches!(form, Form::Scalar(Value::Null)));

pub(super) const GET_ATTR: Shape = Shape::Where(|form, version| {
    Shape::AtLeast(if version >= Version::Liberty { 1 } else { 2 }).fits(form, version)
});

pub(super) const LIST_JOIN: Shape = Shape::Where(|form, version| {
    if version >= Version::Liberty { Shape::AtLeast(2) } else { Shape::tuple(2) }
        .fits(form, version)
});

pub(super) const STR_SPLIT: Shape =
    Shape::Where(|form, _| !is_string(form) && !matches!(form, Form::Map(_)));

pub(super) const STR_REPLACE: Shape = Shape::Where(|form, _| {
    field(form, "template").is_some() && field(form, "params").is_some_and(may_be_map)
});

pub(super) const FN_REPLACE: Shape = Shape::Tuple(2, |items| may_be_map(&items[0].form));

pub(super) const MEMBER_LIST: Shape =
    Shape::Tuple(3, |items| items[..2].iter().all(|name| is_string(&name.form)));

pub(super) const REPEAT: Shape = Shape::Where(|form, version| {
    let is_flag = |form: &Form| matches!(form, Form::Scalar(Value::Bool(_)));
    Shape::Map(&["template", "for_each"]).fits(form, version)
        && (version < Version::Pike || field(form, "permutations").is_none_or(is_flag))
});

pub(super) const FOR_EACH: Shape =
    Shape::Where(|form, _| field(form, "for_each").is_none_or(may_be_map));

pub(super) const URL_PARTS: Shape = Shape::Where(|form, _| {
    let Form::Map(parts) = form else { return false };
    parts.iter().all(|(key, (_, part))| match (key.as_str(), &part.form) {
        (key, _) if !url::KEYS.contains(&key) => false,
        ("query", query) => may_be_map(query),
        ("port", Form::Scalar(port)) => python::to_integer(port).is_some_and(url::is_port),
        // Heat stops looking at the query.
        ("fragment", _) if parts.contains_key("query") => true,
        (_, part) => is_string(part) || is_computed(part),
    })
});

pub(super) const YAQL: Shape = Shape::Where(|form, _| {
    matches!(form, Form::Map(map) if map.len() == 1 + usize::from(map.contains_key("data")))
        && field(form, "expression").is_some()
});

fn field<'a>(form: &'a Form, key: &str) -> Option<&'a Form> {
    let Form::Map(entries) = form else { return None };
    entries.get(key).map(|(_, field)| &field.form)
}

fn is_string(form: &Form) -> bool {
    matches!(form, Form::Scalar(Value::String(_)))
}

fn is_computed(form: &Form) -> bool {
    matches!(form, Form::Call(..) | Form::If(_) | Form::Fault(_))
}

fn may_be_map(form: &Form) -> bool {
    matches!(form, Form::Map(_)) || is_computed(form)
}
