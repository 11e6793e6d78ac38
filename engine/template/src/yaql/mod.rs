//! yaql, the query language behind the template function of that name.
//!
//! The reference is the Python package, whose values and habits show through: a template that
//! works with Heat must give the same result here.
//!
//! The [`lexer`] and the [`parser`] make a tree, and the [`machine`] walks it. Queries are lazy
//! [`streams`], so an expression can take the start of an endless one. A function of the
//! [`library`] is a Rust function whose parameter types are its [`signature`], and [`calls`] picks
//! the first overload that the arguments fit.
//!
//! The language has recursion and endless streams, so every step and every allocation is charged
//! to the caller's [`Budget`]. Errors name types and never data, which may be secret.

mod calls;
mod convert;
mod lexer;
mod library;
mod machine;
mod number;
mod operators;
mod parser;
mod regex;
mod scopes;
mod signature;
mod streams;
mod value;

use std::fmt::Display;

use crate::limits::{self, Budget};
use crate::{Error, ErrorKind};

type Result<T> = std::result::Result<T, Error>;

/// Finds the faults that an expression has whatever its data.
pub(crate) fn check(expression: &str) -> Result<()> {
    parser::parse(expression).map(drop)
}

/// The value of `expression` when `$` is `input`.
pub(crate) fn evaluate(
    expression: &str,
    input: &crate::Value,
    budget: &mut Budget,
) -> Result<crate::Value> {
    let tree = parser::parse(expression)?;
    let mut machine = machine::Machine::new(budget);
    machine.spend(expression.len() * 4)?;
    let input = machine.import(input)?;
    let scope = machine.scope(None, vec![input], Vec::new())?;
    let result = machine.evaluate(&tree, scope)?;
    let result = machine.export(&result)?;
    limits::check_depth(&result).map(|()| result)
}

/// A value of the wrong type.
fn mismatch(why: impl Display) -> Error {
    Error::new(ErrorKind::TypeError, format!("yaql: {why}"))
}

/// A wrong value of the right type.
fn refuse(why: impl Display) -> Error {
    Error::new(ErrorKind::ValueError, format!("yaql: {why}"))
}

fn exceeded(why: impl Display) -> Error {
    limits::exceeded(format!("yaql: {why}"))
}

fn unsupported(what: impl Display) -> Error {
    Error::unsupported(format!("yaql: {what}"))
}
