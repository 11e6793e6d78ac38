//! A template, checked as far as it can be without its parameters' values or any resource type.

mod cloudformation;
mod groups;
mod keys;
mod moved;
mod parameter;
mod resource;

use indexmap::IndexMap;

pub use groups::ParameterGroup;
use keys::{Keyed, Keys};
pub use moved::Move;
pub(crate) use parameter::PSEUDO_PARAMETERS;
pub use parameter::Parameter;
pub use resource::{DeletionPolicy, ResourceDefinition};

use crate::constraint::PatternBudget;
use crate::document::{self, Entry, Node};
use crate::error::quoted;
use crate::functions::{Form, Grammar};
use crate::{Error, ErrorKind, Expr, Faults, Position, Value, Version};

const SECTIONS: Keys = Keys {
    hot: &[
        ("description", Version::Icehouse),
        ("parameter_groups", Version::Icehouse),
        ("parameters", Version::Icehouse),
        ("resources", Version::Icehouse),
        ("outputs", Version::Icehouse),
        ("conditions", Version::Newton),
        ("moved", Version::Icehouse),
    ],
    cloudformation: &[
        ("description", Version::HeatFormat),
        ("mappings", Version::HeatFormat),
        ("parameters", Version::HeatFormat),
        ("resources", Version::HeatFormat),
        ("outputs", Version::HeatFormat),
        ("conditions", Version::AwsFormat),
        ("moved", Version::HeatFormat),
    ],
};

const OUTPUT_KEYS: Keys = Keys {
    hot: &[
        ("description", Version::Icehouse),
        ("value", Version::Icehouse),
        ("condition", Version::Newton),
    ],
    cloudformation: &[
        ("description", Version::HeatFormat),
        ("value", Version::HeatFormat),
        ("condition", Version::AwsFormat),
    ],
};

/// A parsed template. Its sections keep the order in which they were written.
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
    /// The resources that have had another path.
    pub moved: Vec<Move>,
    /// What `Fn::FindInMap` reads.
    pub(crate) mappings: Value,
    size: usize,
    pattern_size: usize,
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
    /// Parses a template written in YAML or JSON. `file` is its name in errors.
    ///
    /// ```
    /// use settle_template::Template;
    ///
    /// let text = "heat_template_version: wallaby\nparamters: {}";
    /// let error = Template::parse("web.yaml", text).unwrap_err().to_string();
    /// assert!(error.starts_with("web.yaml:2:1: "));
    /// assert!(error.ends_with(r#"did you mean "parameters"?"#));
    /// ```
    pub fn parse(file: &str, text: &str) -> Result<Self, Error> {
        Self::read(file, text, false).map_err(|error| error.in_file(file))
    }

    /// Parses a template that is the type of a resource. As in Heat, an unknown key in an output is
    /// an error only in a nested template.
    pub fn parse_nested(file: &str, text: &str) -> Result<Self, Error> {
        Self::read(file, text, true).map_err(|error| error.in_file(file))
    }

    /// What it counts for against the [`Limits`](crate::Limits), with its aliases expanded.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Its [`size`](Self::size), and the memory that its large patterns take.
    pub fn footprint(&self) -> usize {
        self.size + self.pattern_size
    }

    /// Whether it calls `Fn::GetAZs`, and so needs a cloud whatever its resources are.
    pub fn asks_for_zones(&self) -> bool {
        let resources =
            self.resources.values().flat_map(|it| it.metadata.iter().chain([&it.properties]));
        let mut all = resources.chain(self.outputs.values().map(|output| &output.value));
        self.version <= Version::Icehouse && all.any(Expr::asks_for_zones)
    }

    fn read(file: &str, text: &str, nested: bool) -> Result<Self, Error> {
        let (root, size) = document::read_sized(text)?;
        let version = version(&root)?;
        let what = format!("a template of version {version}");
        let sections = SECTIONS.of(&root, &what, version)?;
        sections
            .check(&what, &[version.section()])
            .map_err(|error| Error { kind: ErrorKind::InvalidTemplateSection, ..error })?;
        // This section alone may not be left empty.
        sections.get("conditions").map(|node| node.map("the conditions")).transpose()?;
        let (mut patterns, mut faults) = (PatternBudget::default(), Faults::default());
        let parameters = section(&sections, "parameters", &mut faults, |name, entry| {
            Parameter::read(name, entry, version, &mut patterns)
        })?;
        // A group may name a parameter that is left out for its fault.
        let groups = sections.get("parameter_groups").filter(|_| faults.is_empty());
        let template = Self {
            file: file.to_owned(),
            version,
            description: sections.given("description").map(Node::to_text),
            parameter_groups: faults.note(groups::read(groups, &parameters))?.unwrap_or_default(),
            parameters,
            conditions: section(&sections, "conditions", &mut faults, |name, entry| {
                condition(name, &entry.value, version)
            })?,
            resources: section(&sections, "resources", &mut faults, |name, entry| {
                let resource = ResourceDefinition::read(name, entry, version)?;
                resource.refuse_octal(entry, text).map(|()| resource)
            })?,
            outputs: section(&sections, "outputs", &mut faults, |name, entry| {
                Output::read(name, entry, version, nested)
            })?,
            moved: faults.note(moved::read(sections.given("moved")))?.unwrap_or_default(),
            mappings: sections.get("mappings").map(Node::to_value).unwrap_or_default(),
            size,
            pattern_size: patterns.large,
        };
        faults.into_result().map(|()| template)
    }
}

impl Output {
    fn read(name: &str, entry: &Entry, version: Version, nested: bool) -> Result<Self, Error> {
        let what = format!("output {}", quoted(name));
        let fields = OUTPUT_KEYS.of(&entry.value, &what, version)?;
        if nested && version.is_hot() {
            fields.check(&what, &[])?;
        }
        let value = fields.get("value");
        let value = value
            .ok_or_else(|| Error::invalid(format!("{what} has no {}", fields.spell("value"))))?;
        let condition =
            fields.given("condition").map(|node| Grammar::conditions(version).compile(node));
        let values = Grammar::values(version);
        Ok(Self {
            description: fields.given("description").map(Node::to_text),
            value: match condition {
                Some(_) => values.compile_if_reached(value)?,
                None => values.compile(value)?,
            },
            condition: condition.transpose()?,
            position: entry.position,
        })
    }
}

fn version(root: &Node) -> Result<Version, Error> {
    if root.is_null() {
        return Err(Error::invalid("the template is empty").at(root.position));
    }
    // Heat's clients look for the first words.
    let refuse = |why: String| {
        let message = format!("The template version is invalid: {why}");
        Error::new(ErrorKind::InvalidTemplateVersion, message)
    };
    let in_section = |name| Version::ALL.into_iter().filter(move |it| it.section() == name);
    let mut named =
        root.map("a template")?.iter().filter(|&(name, _)| in_section(name).count() > 0);
    let Some((section, entry)) = named.next() else {
        return Err(refuse("the template has no heat_template_version".into()).at(root.position));
    };
    if let Some((other, entry)) = named.next() {
        return Err(
            refuse(format!("the template has both {section} and {other}")).at(entry.position)
        );
    }
    let text = entry.value.to_text();
    Version::find(&text).filter(|version| version.section() == section).ok_or_else(|| {
        let dates = in_section(section).map(Version::date);
        let known: Vec<_> = dates.chain(in_section(section).filter_map(Version::name)).collect();
        refuse(format!("{section} {} is unknown; use one of {}", quoted(&text), known.join(", ")))
            .at(entry.value.position)
    })
}

fn section<T>(
    sections: &Keyed<'_>,
    name: &str,
    faults: &mut Faults,
    mut read: impl FnMut(&str, &Entry) -> Result<T, Error>,
) -> Result<IndexMap<String, T>, Error> {
    let Some(node) = sections.get(name).filter(|node| !node.is_falsy()) else {
        return Ok(IndexMap::new());
    };
    let mut valid = IndexMap::new();
    for (name, entry) in faults.note(node.map(&sections.spell(name)))?.into_iter().flatten() {
        let item = faults.note(read(name, entry).map_err(|error| error.at(entry.position)))?;
        valid.extend(item.map(|item| (name.clone(), item)));
    }
    Ok(valid)
}

fn condition(name: &str, node: &Node, version: Version) -> Result<Expr, Error> {
    let expr = Grammar::conditions(version).compile(node)?;
    match expr.form {
        Form::Scalar(Value::Bool(_)) | Form::Call(..) => Ok(expr),
        _ => Err(node
            .mismatch(&format!("condition {}", quoted(name)), "a boolean or a condition function")),
    }
}
