//! The template language, in HOT's format and in CloudFormation's: documents, parameters, functions and environments.
//!
//! A [`Template`] is parsed once. [`Template::bind`] gives it [`Parameters`], and a [`Scope`] over
//! both evaluates its expressions. Nothing here does I/O: an evaluation that needs a resource's id
//! or attribute returns the [`Lookup`]s that it lacks, and is run again with their [`Answers`].

mod constraint;
mod document;
mod environment;
mod error;
mod eval;
mod faults;
mod functions;
mod limits;
mod links;
mod marks;
mod parameters;
mod partial;
pub mod python;
mod redact;
mod template;
mod version;
mod yaql;

pub use constraint::Constraint;
pub use document::{decode, parse_document, to_yaml};
pub use environment::{Environment, Resolved};
pub use error::{Error, ErrorKind, Position};
pub use eval::{Answers, Evaluated, Files, InputMarks, Lookup, Reference, Scope, select};
pub use faults::{Faults, suggestion};
pub use limits::{Limits, MAX_DEPTH, size};
pub use links::{Document, Link, links, relink};
pub use marks::Marks;
pub use parameters::{CustomCheck, Identity, MASK, Parameter, ParameterType, Parameters};
pub use partial::Partial;
pub use redact::{Redactor, redact};
pub use template::{DeletionPolicy, Expr, Output, ParameterGroup, ResourceDefinition, Template};
pub use version::Version;

/// Any value of the language. Maps keep the order in which they were written.
pub type Value = serde_json::Value;

/// A map of values.
pub type Map = serde_json::Map<String, Value>;
