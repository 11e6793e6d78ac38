//! A schema as users are told of it. What would be refused is left out.

use settle_template::{Constraint, Value};

use super::property::{Kind, Update};
use crate::{Descriptor, Property};

/// A property, or one key or item within a property.
#[derive(Clone, Debug)]
pub struct PropertyInfo {
    /// Its name. That of a list's item is `*`.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// Its deprecated spellings.
    pub aliases: Vec<String>,
    /// Its type.
    pub kind: PropertyType,
    /// Whether it must be given.
    pub required: bool,
    /// Its value when it is not given.
    pub default: Option<Value>,
    /// What its value must satisfy.
    pub constraints: Vec<Constraint>,
    /// Whether it can be changed in place.
    pub updatable: bool,
    /// Whether a change to it is refused. If neither, a change replaces the resource.
    pub immutable: bool,
    /// Whether a plug-in decides what a change does. It then counts as updatable.
    pub is_planned: bool,
    /// The keys of a map or the item of a list, if they are declared.
    pub children: Vec<PropertyInfo>,
}

/// The type of a property.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PropertyType {
    /// Any value.
    Any,
    /// Text.
    String,
    /// A whole number.
    Integer,
    /// A number.
    Number,
    /// A boolean.
    Boolean,
    /// A list.
    List,
    /// A map.
    Map,
}

impl PropertyType {
    /// Its name in lower case, such as `string`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Any => "any",
            Self::String => "string",
            Self::Integer => "integer",
            Self::Number => "number",
            Self::Boolean => "boolean",
            Self::List => "list",
            Self::Map => "map",
        }
    }
}

impl Descriptor {
    /// The properties that a template can set.
    pub fn describe_properties(&self) -> Vec<PropertyInfo> {
        describe_all(&self.properties, None)
    }

    /// Every spelling of every property, with its type and whether that spelling must be given.
    pub(crate) fn signature(&self) -> impl Iterator<Item = (&str, PropertyType, bool)> {
        self.properties.iter().flat_map(|property| {
            let kind = describe(property, "", property.update).kind;
            let required = property.required && property.aliases.is_empty();
            property.spellings().map(move |name| (name, kind, required))
        })
    }

    /// The keys of its `update_policy`.
    pub fn describe_update_policy(&self) -> Vec<PropertyInfo> {
        describe_all(&self.update_policy, None)
    }

    /// The paths of the properties, and of the keys within them, that Heat has and we refuse.
    pub fn refused_properties(&self) -> Vec<String> {
        fn refused(property: &Property, path: String) -> Vec<String> {
            let key = |key: &Property| refused(key, format!("{path}.{}", key.name()));
            match &property.kind {
                _ if !property.supported => vec![path],
                Kind::List(Some(item)) => refused(item, format!("{path}[]")),
                Kind::Map(Some(keys)) => keys.iter().flat_map(key).collect(),
                _ => Vec::new(),
            }
        }
        self.properties.iter().flat_map(|it| refused(it, it.name().to_owned())).collect()
    }
}

/// Within a property, that property's update rule holds: it is the `outer` one.
fn describe_all(properties: &[Property], outer: Option<Update>) -> Vec<PropertyInfo> {
    let supported = properties.iter().filter(|property| property.supported);
    supported.map(|it| describe(it, it.name(), outer.unwrap_or(it.update))).collect()
}

fn describe(property: &Property, name: &str, update: Update) -> PropertyInfo {
    let (kind, children) = match &property.kind {
        Kind::Any => (PropertyType::Any, Vec::new()),
        Kind::String => (PropertyType::String, Vec::new()),
        Kind::Integer => (PropertyType::Integer, Vec::new()),
        Kind::Number => (PropertyType::Number, Vec::new()),
        Kind::Boolean => (PropertyType::Boolean, Vec::new()),
        Kind::List(item) => {
            (PropertyType::List, item.iter().map(|item| describe(item, "*", update)).collect())
        }
        Kind::Map(keys) => {
            (PropertyType::Map, describe_all(keys.as_deref().unwrap_or_default(), Some(update)))
        }
    };
    PropertyInfo {
        name: name.to_owned(),
        description: property.description().to_owned(),
        aliases: property.aliases.clone(),
        kind,
        required: property.required,
        default: property.default.clone(),
        constraints: property.constraints.clone(),
        updatable: matches!(update, Update::InPlace | Update::Planned),
        is_planned: matches!(update, Update::Planned),
        immutable: matches!(update, Update::Immutable | Update::Unsupported),
        children,
    }
}

impl PropertyInfo {
    /// Its type, its default, its constraints, and what a change to it does, in one line.
    pub fn facts(&self) -> String {
        let mut facts = vec![self.kind.name().to_owned()];
        facts.extend(self.required.then(|| "required".to_owned()));
        facts.extend(self.default.as_ref().map(|it| format!("default {it}")));
        for constraint in &self.constraints {
            let written = constraint.as_written();
            let rule = written.as_object().and_then(|it| it.iter().next());
            facts.extend(rule.map(|(name, rule)| format!("{name} {rule}")));
        }
        facts.push(match (self.updatable, self.immutable) {
            _ if self.is_planned => "the provider decides what a change does".into(),
            (true, _) => "a change is made in place".into(),
            (_, true) => "a change is refused".into(),
            _ => "a change replaces the resource".into(),
        });
        facts.join("; ")
    }
}
