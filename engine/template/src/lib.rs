//! The template language, in HOT's format and in CloudFormation's.
//!
//! | to | use |
//! |---|---|
//! | read a file | [`decode`], then [`Template::parse`], [`Environment::parse`] or [`parse_document`] |
//! | find the files that it names | [`links()`], [`relink`] |
//! | give parameters their values | [`Template::bind`], which makes [`Parameters`] |
//! | find a resource's type | [`Environment::resolve`] |
//! | find a resource's dependencies | [`Scope::references`] |
//! | evaluate an [`Expr`] | [`Scope::evaluate`]; before resources exist, [`Scope::preview`] |
//! | check a value | [`Constraint`] |
//! | keep secrets out of sight | [`Scope::marks`] and [`Marks`]; in messages, [`redact()`] |
//! | report errors | [`Error`], [`Faults`], [`suggestion`] |
//! | bound memory and time | [`Limits`] |
//!
//! Nothing here does I/O. An evaluation that needs a resource's id or attribute returns the
//! [`Lookup`]s that it lacks, and is run again with their [`Answers`]:
//!
//! ```
//! use settle_template::{Answers, Environment, Evaluated, Files, Scope, Template};
//!
//! let text = "
//! heat_template_version: wallaby
//! resources:
//!   web: {type: OS::Nova::Server}
//! outputs:
//!   url:
//!     value: {make_url: {scheme: https, host: {get_attr: [web, first_address]}}}";
//! let template = Template::parse("web.yaml", text)?;
//! let parameters = template.bind(&Default::default(), &Environment::default(), None)?;
//! let scope = Scope { template: &template, parameters: &parameters, files: &Files::new() };
//! let url = &template.outputs["url"].value;
//!
//! let Evaluated::Needs(lookups) = scope.evaluate(url, &Answers::new())? else { panic!() };
//! let answers = lookups.into_iter().map(|lookup| (lookup, "192.0.2.7".into())).collect();
//! assert_eq!(scope.evaluate(url, &answers)?, Evaluated::Value("https://192.0.2.7".into()));
//! # Ok::<(), settle_template::Error>(())
//! ```

mod constraint;
mod document;
mod environment;
mod error;
mod eval;
mod faults;
mod functions;
mod limits;
mod links;
mod lint;
mod marks;
mod parameter_type;
mod parameters;
mod partial;
pub mod python;
mod redact;
mod template;
mod version;
mod yaql;

pub use constraint::Constraint;
pub use document::{decode, parse_document, to_yaml};
pub use environment::{Environment, EventSink, Resolved, RestrictedAction};
pub use error::{Error, ErrorKind, Position};
pub use eval::{Answers, Evaluated, Files, InputMarks, Lookup, Reference, Scope, select};
pub use faults::{Faults, suggestion};
pub use functions::Expr;
pub use limits::{Limits, MAX_DEPTH, if_cheap, size};
pub use links::{Document, Link, links, relink};
pub use lint::{ResourceNames, function_hint, lint_environment, lint_template};
pub use marks::Marks;
pub use parameter_type::ParameterType;
pub use parameters::{CustomCheck, Identity, Parameters};
pub use partial::Partial;
pub use redact::{MASK, Redactor, redact};
pub use template::{
    DeletionPolicy, Move, Output, Parameter, ParameterGroup, ResourceDefinition, Template,
};
pub use version::Version;

/// Any value of the language. Maps keep the order in which they were written.
pub type Value = serde_json::Value;

/// A map of values.
pub type Map = serde_json::Map<String, Value>;
