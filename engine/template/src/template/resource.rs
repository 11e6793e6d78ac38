//! One entry of the `resources` section.

use indexmap::IndexMap;

use super::{Expr, Form, Grammar, Keys};
use crate::document::{Content, Entry, Node};
use crate::error::quoted;
use crate::{Error, Position, Value, Version};

const KEYS: Keys = Keys {
    hot: &[
        ("type", Version::Icehouse),
        ("description", Version::Icehouse),
        ("properties", Version::Icehouse),
        ("metadata", Version::Icehouse),
        ("depends_on", Version::Icehouse),
        ("deletion_policy", Version::Icehouse),
        ("update_policy", Version::Icehouse),
        ("external_id", Version::Newton),
        ("condition", Version::Newton),
        ("import_id", Version::Icehouse),
        ("protect", Version::Icehouse),
    ],
    cloudformation: &[
        ("type", Version::HeatFormat),
        ("description", Version::HeatFormat),
        ("properties", Version::HeatFormat),
        ("metadata", Version::HeatFormat),
        ("depends_on", Version::HeatFormat),
        ("deletion_policy", Version::HeatFormat),
        ("update_policy", Version::HeatFormat),
        ("condition", Version::AwsFormat),
        ("import_id", Version::HeatFormat),
        ("protect", Version::HeatFormat),
    ],
};

/// A resource as the template describes it.
#[derive(Clone, Debug)]
pub struct ResourceDefinition {
    /// The type as written, before the environment's registry is applied.
    pub type_name: String,
    /// Where the resource's name is.
    pub position: Position,
    /// Where its type is.
    pub type_position: Position,
    /// What the resource is for.
    pub description: Option<String>,
    /// A map, or a function that should give one. Empty if the template has none.
    pub properties: Expr,
    /// The resources that it names as coming first. A condition may have turned some of them off.
    pub depends_on: Vec<(String, Position)>,
    /// When this is false, the stack does not have the resource.
    pub condition: Option<Expr>,
    /// A map, or a function that should give one.
    pub metadata: Option<Expr>,
    /// What deleting it does; [`Scope::deletion_policy`](crate::Scope::deletion_policy) reads it.
    pub deletion_policy: Option<Expr>,
    /// A map, or a function that should give one.
    pub update_policy: Option<Expr>,
    /// The id of an existing object that the resource stands for.
    pub external_id: Option<Expr>,
    /// The id of an existing object that the resource takes under management.
    pub import_id: Option<Expr>,
    /// Whether nothing may delete, replace or erase it.
    pub protect: Option<Expr>,
}

/// What becomes of a resource's object when the resource is deleted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeletionPolicy {
    /// It is deleted.
    #[default]
    Delete,
    /// It is left in place.
    Retain,
    /// It is deleted after a snapshot is taken.
    Snapshot,
}

impl DeletionPolicy {
    pub(crate) fn read(value: &Value, version: Version) -> Result<Self, Error> {
        match (value.as_str(), version >= Version::Newton) {
            (None, _) if value.is_null() => Ok(Self::Delete),
            (Some("Delete"), _) | (Some("delete"), true) => Ok(Self::Delete),
            (Some("Retain"), _) | (Some("retain"), true) => Ok(Self::Retain),
            (Some("Snapshot"), _) | (Some("snapshot"), true) => Ok(Self::Snapshot),
            _ => Err(Error::invalid("deletion_policy must be Delete, Retain or Snapshot")),
        }
    }
}

/// The first number in a document that is written with a leading 0, and that changes its value.
fn octal_in(node: &Node, text: &str) -> Option<Position> {
    match &node.content {
        Content::Scalar(value, span) => {
            let is_octal =
                |it: &u64| *it > 7 && text.get(span.clone()) == Some(&format!("0{it:o}"));
            value.as_u64().filter(is_octal).map(|_| node.position)
        }
        Content::List(items) => items.iter().find_map(|it| octal_in(it, text)),
        Content::Map(map) => map.values().find_map(|it| octal_in(&it.value, text)),
    }
}

impl ResourceDefinition {
    /// In OpenTofu `0644` is 644, and so a file's mode. In YAML it is 420, which is another mode.
    pub(super) fn refuse_octal(&self, entry: &Entry, text: &str) -> Result<(), Error> {
        let found = self.type_name.starts_with("Tofu::").then(|| octal_in(&entry.value, text));
        let Some(position) = found.flatten() else { return Ok(()) };
        let message = "YAML reads a number with a leading 0 as octal. For a text such as a file's mode, put it in quotes; otherwise write it in decimal";
        Err(Error::invalid(message).at(position))
    }

    pub(super) fn read(name: &str, entry: &Entry, version: Version) -> Result<Self, Error> {
        let what = format!("resource {}", quoted(name));
        if name.contains('/') {
            return Err(Error::invalid(format!("{what} has a \"/\" in its name")));
        }
        let fields = KEYS.of(&entry.value, &what, version)?;
        if version.is_hot() {
            fields.check(&what, &[])?;
        }
        let type_node = fields.get("type").filter(|node| !node.is_falsy());
        let type_node = type_node.ok_or_else(|| Error::invalid(format!("{what} has no type")))?;

        // A field is either written out in the shape that it needs, or left to a function.
        let field = |key: &str, grammar: Grammar, shape: &str, fits: fn(&Form) -> bool| {
            let Some(node) = fields.get(key) else { return Ok(None) };
            let expr = grammar.compile(node)?;
            if fits(&expr.form)
                || matches!(expr.form, Form::Call(..) | Form::If(..) | Form::Fault(_))
            {
                Ok(Some(expr))
            } else {
                Err(node.mismatch(&format!("the {} of {what}", fields.spell(key)), shape))
            }
        };
        let values = Grammar::values(version).in_optional(fields.get("condition").is_some());
        let map = |key| field(key, values, "a map", |form| matches!(form, Form::Map(_)));
        let string = |key| {
            field(key, values, "a string", |form| matches!(form, Form::Scalar(Value::String(_))))
        };
        let no_properties = || Expr { position: entry.position, form: Form::Map(IndexMap::new()) };

        Ok(Self {
            type_name: type_node.string(&format!("the type of {what}"))?.to_owned(),
            position: entry.position,
            type_position: type_node.position,
            description: (fields.get("description"))
                .map(|node| node.string(&format!("the description of {what}")).map(str::to_owned))
                .transpose()?,
            properties: map("properties")?.unwrap_or_else(no_properties),
            depends_on: fields.get("depends_on").map(depends_on).transpose()?.unwrap_or_default(),
            condition: field(
                "condition",
                Grammar::conditions(version),
                "a name or a boolean",
                |form| matches!(form, Form::Scalar(Value::String(_) | Value::Bool(_))),
            )?,
            metadata: map("metadata")?,
            deletion_policy: string("deletion_policy")?,
            update_policy: map("update_policy")?,
            external_id: string("external_id")?,
            import_id: field("import_id", values, "an id", |form| {
                matches!(form, Form::Scalar(Value::String(_) | Value::Number(_) | Value::Null))
            })?,
            protect: field("protect", values, "true or false", |form| {
                matches!(form, Form::Scalar(Value::Bool(_)))
            })?,
        })
    }
}

fn depends_on(node: &Node) -> Result<Vec<(String, Position)>, Error> {
    let name = |node: &Node| Ok((node.string("a name in depends_on")?.to_owned(), node.position));
    match &node.content {
        Content::List(items) => items.iter().map(|item| name(item)).collect(),
        _ => Ok(vec![name(node)?]),
    }
}
