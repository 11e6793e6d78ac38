//! The declaration of one property.

use std::borrow::Cow;

use settle_template::{Constraint, Map, Value};

use super::spelling::Spelling;

/// One property of a resource type, or one key or item within a property.
///
/// Unless it says otherwise, a property is optional, and changing it replaces the resource. Update
/// rules count only at the top level.
#[derive(Clone, Debug)]
pub struct Property {
    name: Cow<'static, str>,
    description: Cow<'static, str>,
    pub(super) kind: Kind,
    pub(super) required: bool,
    pub(super) default: Option<Value>,
    pub(super) constraints: Vec<Constraint>,
    pub(super) refers_to: Option<String>,
    /// A service that it calls for, and the only value with which it does.
    pub(crate) service: Option<(String, Option<String>)>,
    pub(super) aliases: Vec<String>,
    pub(super) supported: bool,
    pub(super) update: Update,
    pub(super) spelling: Spelling,
    pub(super) is_of_plugin: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    Any,
    String,
    Integer,
    Number,
    Boolean,
    /// With the rule for each item, if there is one.
    List(Option<Box<Property>>),
    /// With the only keys allowed, if they are declared.
    Map(Option<Vec<Property>>),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Update {
    InPlace,
    Replace,
    Unsupported,
    Immutable,
    /// Its plug-in's plan decides.
    Planned,
}

impl Property {
    fn new(name: impl Into<Cow<'static, str>>, kind: Kind) -> Self {
        Self {
            name: name.into(),
            description: "".into(),
            refers_to: None,
            service: None,
            kind,
            required: false,
            default: None,
            constraints: Vec::new(),
            aliases: Vec::new(),
            supported: true,
            update: Update::Replace,
            spelling: Spelling::default(),
            is_of_plugin: false,
        }
    }

    /// Any value, taken as it is.
    pub fn any(name: impl Into<Cow<'static, str>>) -> Self {
        Self::new(name, Kind::Any)
    }

    /// Text. Integers and booleans are converted.
    pub fn string(name: impl Into<Cow<'static, str>>) -> Self {
        Self::new(name, Kind::String)
    }

    /// A whole number. Text is parsed, and a fraction is cut off.
    pub fn integer(name: impl Into<Cow<'static, str>>) -> Self {
        Self::new(name, Kind::Integer)
    }

    /// A number. Text is parsed.
    pub fn number(name: impl Into<Cow<'static, str>>) -> Self {
        Self::new(name, Kind::Number)
    }

    /// A boolean, or the text `true` or `false` in any case.
    pub fn boolean(name: impl Into<Cow<'static, str>>) -> Self {
        Self::new(name, Kind::Boolean)
    }

    /// A list of anything.
    pub fn list(name: impl Into<Cow<'static, str>>) -> Self {
        Self::new(name, Kind::List(None))
    }

    /// A list whose items each follow `item`. The item's own name is not used.
    pub fn list_of(name: impl Into<Cow<'static, str>>, item: Property) -> Self {
        Self::new(name, Kind::List(Some(Box::new(item))))
    }

    /// A list of maps with these keys.
    pub fn list_of_maps(
        name: impl Into<Cow<'static, str>>,
        keys: impl IntoIterator<Item = Property>,
    ) -> Self {
        Self::list_of(name, Self::map_of("", keys))
    }

    /// A map of anything.
    pub fn map(name: impl Into<Cow<'static, str>>) -> Self {
        Self::new(name, Kind::Map(None))
    }

    /// A map with these keys and no others.
    pub fn map_of(
        name: impl Into<Cow<'static, str>>,
        keys: impl IntoIterator<Item = Property>,
    ) -> Self {
        Self::new(name, Kind::Map(Some(keys.into_iter().collect())))
    }

    /// Says what it is for.
    pub fn about(self, description: impl Into<Cow<'static, str>>) -> Self {
        Self { description: description.into(), ..self }
    }

    /// It must be given.
    pub fn required(self) -> Self {
        Self { required: true, ..self }
    }

    /// Its value when it is missing or null.
    pub fn default(self, value: impl Into<Value>) -> Self {
        Self { default: Some(value.into()), ..self }
    }

    /// A rule for its converted value.
    pub fn constraint(mut self, constraint: Constraint) -> Self {
        self.constraints.push(constraint);
        self
    }

    /// It names something of this kind in the cloud, for which Heat has no custom constraint.
    pub fn refers_to(self, kind: &str) -> Self {
        Self { refers_to: Some(kind.into()), ..self }
    }

    /// If it is given, its resource needs this service of the cloud, whatever its type needs.
    pub fn calls(self, service: &str) -> Self {
        Self { service: Some((service.into(), None)), ..self }
    }

    /// The same, if it has this value.
    pub fn calls_if(self, value: &str, service: &str) -> Self {
        Self { service: Some((service.into(), Some(value.into()))), ..self }
    }

    /// A deprecated spelling, which is folded into this name. Giving both is an error.
    pub fn alias(mut self, name: &str) -> Self {
        self.aliases.push(name.into());
        self
    }

    /// Heat has it and we cannot honour it, so it is refused by name. A value that asks for
    /// nothing is let through: null, an empty text, list or map, or the declared default. The
    /// property is always absent from the result.
    pub fn unsupported(self) -> Self {
        Self { supported: false, ..self }
    }

    /// It can be changed in place.
    pub fn updatable(self) -> Self {
        Self { update: Update::InPlace, ..self }
    }

    /// Heat changes it in place and we cannot, so a change is refused by name. Replacing the
    /// resource instead would destroy what the user expects to keep.
    pub fn update_unsupported(self) -> Self {
        Self { update: Update::Unsupported, ..self }
    }

    /// It can never be changed.
    pub fn immutable(self) -> Self {
        Self { update: Update::Immutable, ..self }
    }

    /// A plug-in decides what a change to it does. As in OpenTofu, null is the same as leaving it
    /// out, and a boolean as text is in lower case.
    pub fn of_plugin(self) -> Self {
        Self { update: Update::Planned, is_of_plugin: true, ..self }
    }

    /// A change to it replaces the resource, as it does unless something else has been said.
    pub fn replacing(self) -> Self {
        Self { update: Update::Replace, ..self }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it is for.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// Its name, then its deprecated spellings.
    pub(super) fn spellings(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.name()).chain(self.aliases.iter().map(String::as_str))
    }

    /// Its value among converted properties. The default stands in for a missing one, so that a
    /// release that adds a property does not thereby change every stored resource.
    pub(super) fn value_in<'a>(&'a self, properties: &'a Map) -> Option<&'a Value> {
        properties.get(self.name()).or(self.default.as_ref())
    }
}
