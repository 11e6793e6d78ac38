//! The standard library, one family to a file.
//!
//! A function is registered with its name and the names by which a call can give its arguments.
//! Where several have one name, the first that takes the arguments is called.

mod control;
mod edits;
mod folds;
mod generators;
mod groups;
mod maps;
mod math;
mod patterns;
mod queries;
mod sets;
mod sorting;
mod strings;

use std::collections::HashMap;
use std::sync::LazyLock;

pub(super) use maps::updated;
pub(super) use sorting::Sorting;

use super::Result;
use super::convert::Outcome;
use super::machine::Machine;
use super::signature::{Argument, Role, Shape, Signature};
use super::value::Value;

/// The functions of Python's library that are refused: dates, times and chance. An expression is
/// evaluated many times, on any worker, and must give the same result each time.
pub(super) const LACKING: [&str; 8] =
    ["datetime", "timespan", "now", "localtz", "utctz", "isDatetime", "isTimespan", "random"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    /// `name(a, b)`
    Function,
    /// `a.name(b)`
    Method,
    Either,
}

/// Gives `None` if the arguments are of other types.
type Run = dyn Fn(&mut Machine<'_>, &[Argument]) -> Option<Result<Value>> + Send + Sync;

pub(super) struct Overload {
    pub(super) style: Style,
    /// Of the parameters that take one argument each, which come first.
    pub(super) names: Vec<&'static str>,
    pub(super) shapes: &'static [Shape],
    pub(super) run: Box<Run>,
}

#[derive(Default)]
struct Library(HashMap<&'static str, Vec<Overload>>);

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let mut library = Library::default();
    control::register(&mut library);
    edits::register(&mut library);
    folds::register(&mut library);
    generators::register(&mut library);
    groups::register(&mut library);
    maps::register(&mut library);
    math::register(&mut library);
    patterns::register(&mut library);
    queries::register(&mut library);
    sets::register(&mut library);
    sorting::register(&mut library);
    strings::register(&mut library);
    library
});

pub(super) fn overloads(name: &str) -> &'static [Overload] {
    LIBRARY.0.get(name).map_or(&[], Vec::as_slice)
}

macro_rules! styles {
    ($($register:ident $style:ident)*) => {$(
        /// `heading` is like `select|map(collection, selector)`.
        fn $register<A: Signature, R: Outcome>(
            &mut self,
            heading: &'static str,
            function: impl Fn(&mut Machine<'_>, A) -> R + Copy + Send + Sync + 'static,
        ) {
            self.add(Style::$style, heading, A::SHAPES, &|| {
                Box::new(move |m, arguments| Some(function(m, A::read_all(arguments)?).build(m)))
            });
        }
    )*};
}

impl Library {
    styles!(function Function method Method either Either);

    fn add(
        &mut self,
        style: Style,
        heading: &'static str,
        shapes: &'static [Shape],
        run: &dyn Fn() -> Box<Run>,
    ) {
        let mut words = heading.split(['(', ',', ' ', ')']).filter(|word| !word.is_empty());
        let aliases = words.next().unwrap_or_default();
        let names: Vec<_> = words.collect();
        let single = |shape: &&Shape| matches!(shape.role, Role::Required | Role::Optional);
        debug_assert_eq!(names.len(), shapes.iter().take_while(single).count(), "{heading}");
        for alias in aliases.split('|') {
            let overload = Overload { style, names: names.clone(), shapes, run: run() };
            self.0.entry(alias).or_default().push(overload);
        }
    }
}

/// A count that must not be negative.
fn count(number: i128) -> Result<usize> {
    if number < 0 {
        return Err(super::refuse("a count cannot be negative"));
    }
    Ok(usize::try_from(number).unwrap_or(usize::MAX))
}
