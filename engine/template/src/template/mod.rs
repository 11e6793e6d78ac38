//! A template, checked as far as it can be without its parameters' values or any resource type.

mod expr;
mod groups;
mod resource;

use indexmap::IndexMap;

pub use expr::Expr;
pub(crate) use expr::{Form, Grammar};
pub use groups::ParameterGroup;
pub use resource::{DeletionPolicy, ResourceDefinition};

use crate::constraint::PatternBudget;
use crate::document::{self, Entry, Fields, Node};
use crate::error::quoted;
use crate::{Error, ErrorKind, Parameter, Position, Version};

const VERSION: &str = "heat_template_version";

const SECTIONS: &[(&str, Version)] = &[
    (VERSION, Version::Icehouse),
    ("description", Version::Icehouse),
    ("parameter_groups", Version::Icehouse),
    ("parameters", Version::Icehouse),
    ("resources", Version::Icehouse),
    ("outputs", Version::Icehouse),
    ("conditions", Version::Newton),
];

const OUTPUT_KEYS: &[(&str, Version)] = &[
    ("description", Version::Icehouse),
    ("value", Version::Icehouse),
    ("condition", Version::Newton),
];

/// A parsed HOT template. Its sections keep the order in which they were written.
#[derive(Clone, Debug)]
pub struct Template {
    /// The name under which its errors are reported.
    pub file: String,
    /// The version, which decides the functions and keys that it may use.
    pub version: Version,
    /// What the template is for.
    pub description: Option<String>,
    /// How a form should arrange the parameters.
    pub parameter_groups: Vec<ParameterGroup>,
    /// The declared parameters.
    pub parameters: IndexMap<String, Parameter>,
    /// The named conditions.
    pub conditions: IndexMap<String, Expr>,
    /// Every resource, also those that a condition turns off.
    pub resources: IndexMap<String, ResourceDefinition>,
    /// Every output, also those that a condition turns off.
    pub outputs: IndexMap<String, Output>,
}

/// A value that a stack reports.
#[derive(Clone, Debug)]
pub struct Output {
    /// What the value is.
    pub description: Option<String>,
    /// How it is computed.
    pub value: Expr,
    /// When this is false, the value is null.
    pub condition: Option<Expr>,
    /// Where the output's name is.
    pub position: Position,
}

impl Template {
    /// Parses a template written in YAML or JSON.
    pub fn parse(file: &str, text: &str) -> Result<Self, Error> {
        document::read(text)
            .and_then(|root| Self::read(file, &root))
            .map_err(|error| error.in_file(file))
    }

    fn read(file: &str, root: &Node) -> Result<Self, Error> {
        let version = version(root)?;
        let sections = root
            .fields(&format!("a template of version {version}"), &version.keys(SECTIONS))
            .map_err(|error| Error { kind: ErrorKind::InvalidTemplateSection, ..error })?;
        let mut patterns = PatternBudget::default();
        let parameters = section(sections, "parameters", |name, entry| {
            Parameter::read(name, entry, version, &mut patterns)
        })?;
        Ok(Self {
            file: file.to_owned(),
            version,
            description: sections.given("description").map(Node::to_text),
            parameter_groups: groups::read(sections.get("parameter_groups"), &parameters)?,
            parameters,
            conditions: section(sections, "conditions", |name, entry| {
                condition(name, &entry.value, version)
            })?,
            resources: section(sections, "resources", |name, entry| {
                ResourceDefinition::read(name, entry, version)
            })?,
            outputs: section(sections, "outputs", |name, entry| {
                Output::read(name, entry, version)
            })?,
        })
    }
}

impl Output {
    fn read(name: &str, entry: &Entry, version: Version) -> Result<Self, Error> {
        let what = format!("output {}", quoted(name));
        let fields = entry.value.fields(&what, &version.keys(OUTPUT_KEYS))?;
        let value =
            fields.get("value").ok_or_else(|| Error::invalid(format!("{what} has no value")))?;
        let condition =
            fields.given("condition").map(|node| Grammar::conditions(version).compile(node));
        Ok(Self {
            description: fields.given("description").map(Node::to_text),
            value: Grammar::values(version).compile(value)?,
            condition: condition.transpose()?,
            position: entry.position,
        })
    }
}

fn version(root: &Node) -> Result<Version, Error> {
    if root.is_null() {
        return Err(Error::invalid("the template is empty").at(root.position));
    }
    let sections = root.map("a template")?;
    for key in ["AWSTemplateFormatVersion", "HeatTemplateFormatVersion"] {
        if let Some(entry) = sections.get(key) {
            return Err(
                Error::unsupported(format!("the CloudFormation format ({key})")).at(entry.position)
            );
        }
    }
    let refuse = |message: String| Error::new(ErrorKind::InvalidTemplateVersion, message);
    let node = Fields(sections).get(VERSION);
    let node =
        node.ok_or_else(|| refuse(format!("the template has no {VERSION}")).at(root.position))?;
    let text = node.to_text();
    Version::find(&text).ok_or_else(|| {
        let known = Version::ALL.iter().map(|version| version.date());
        let known: Vec<_> =
            known.chain(Version::ALL.iter().filter_map(|version| version.name())).collect();
        refuse(format!("{VERSION} {} is unknown; use one of {}", quoted(&text), known.join(", ")))
            .at(node.position)
    })
}

fn section<T>(
    sections: Fields<'_>,
    name: &str,
    mut read: impl FnMut(&str, &Entry) -> Result<T, Error>,
) -> Result<IndexMap<String, T>, Error> {
    let Some(node) = sections.get(name).filter(|node| !node.is_falsy()) else {
        return Ok(IndexMap::new());
    };
    node.map(name)?
        .iter()
        .map(|(name, entry)| {
            Ok((name.clone(), read(name, entry).map_err(|error| error.at(entry.position))?))
        })
        .collect()
}

fn condition(name: &str, node: &Node, version: Version) -> Result<Expr, Error> {
    let expr = Grammar::conditions(version).compile(node)?;
    match expr.form {
        Form::Scalar(serde_json::Value::Bool(_)) | Form::Call(..) => Ok(expr),
        _ => Err(node
            .mismatch(&format!("condition {}", quoted(name)), "a boolean or a condition function")),
    }
}
