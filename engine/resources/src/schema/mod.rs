//! What a resource type accepts and offers.
//!
//! A schema turns what a template wrote into what a type may rely on: each value has its declared
//! type, deprecated spellings are folded into the modern one, and defaults are filled in. A
//! property that was not given and has no default is absent from the result, at every depth. A
//! property given as null takes its default, or else its type's empty value, as in Heat.

mod convert;
mod describe;
mod names;
mod property;
mod spelling;
#[cfg(test)]
mod tests;

pub use convert::Invalid;
use convert::convert_map;
pub(crate) use convert::{entries, is_empty};
pub use describe::{PropertyInfo, PropertyType};
pub(crate) use names::NameUse;
pub use property::Property;
use property::Update;
use settle_template::{Map, Partial};

use crate::lifecycle::{Before, Change, Failure};

/// The declaration of a resource type. Each type builds its own once.
#[derive(Clone, Debug)]
pub struct Schema {
    /// The type's name, such as `OS::Heat::Value`. It is stored with each resource.
    pub name: &'static str,
    /// What the type is for.
    pub description: &'static str,
    /// Its properties.
    pub properties: Vec<Property>,
    /// Its attributes, apart from `show`, which every type has.
    pub attributes: Vec<Attribute>,
    /// The keys of its `update_policy`. Without any, a policy is only for `resource_facade`.
    pub update_policy: Vec<Property>,
    /// Whether only the engine may use it. It is then in no list, and no template can name it.
    pub internal: bool,
}

/// Something that `get_attr` can read.
#[derive(Clone, Debug)]
pub struct Attribute {
    /// Its name.
    pub name: &'static str,
    /// What it holds.
    pub description: &'static str,
}

impl Schema {
    /// A type with no properties and no attributes yet.
    pub fn new(name: &'static str, description: &'static str) -> Self {
        let (properties, attributes, update_policy) = Default::default();
        Self { name, description, properties, attributes, update_policy, internal: false }
    }

    /// Makes it [internal](field@Self::internal).
    pub fn internal(self) -> Self {
        Self { internal: true, ..self }
    }

    /// Adds keys of its `update_policy`.
    pub fn update_policy(mut self, keys: impl IntoIterator<Item = Property>) -> Self {
        self.update_policy.extend(keys);
        self
    }

    /// Adds properties.
    pub fn properties(mut self, properties: impl IntoIterator<Item = Property>) -> Self {
        self.properties.extend(properties);
        self
    }

    /// Adds attributes, each as its name and description.
    pub fn attributes(
        mut self,
        attributes: impl IntoIterator<Item = (&'static str, &'static str)>,
    ) -> Self {
        let attribute = |(name, description)| Attribute { name, description };
        self.attributes.extend(attributes.into_iter().map(attribute));
        self
    }

    /// Whether `get_attr` may ask for this name.
    pub fn has_attribute(&self, name: &str) -> bool {
        name == "show" || self.attributes.iter().any(|attribute| attribute.name == name)
    }

    /// Whether a resource's own `description` stands in for a missing property of that name. Heat
    /// has it so only where an edit to it would not replace the resource.
    pub(crate) fn inherits_description(&self) -> bool {
        self.properties.iter().any(|property| {
            property.name() == "description"
                && property.supported
                && matches!(property.update, Update::InPlace | Update::Unsupported)
        })
    }

    /// Converts and checks a resource's properties. Holes pass, and stay holes.
    pub fn convert(&self, properties: Partial) -> Result<Partial, Invalid> {
        convert_map(&self.properties, properties)
    }

    /// Converts and checks an `update_policy`, if the type has rules for one.
    pub fn convert_update_policy(&self, policy: Partial) -> Result<Partial, Invalid> {
        if self.update_policy.is_empty() {
            Ok(policy)
        } else {
            convert_map(&self.update_policy, policy)
        }
    }

    /// The change that the properties' update rules call for.
    ///
    /// A property that cannot be updated refuses the change even if another one replaces the
    /// object, unless it is only [not supported yet](Property::update_unsupported): a replacement
    /// needs no update.
    pub fn change(&self, before: Before<'_>, properties: &Map) -> Result<Change, Failure> {
        let changed = self.properties.iter().filter(|property| {
            let wanted = property.value_in(properties);
            before.properties.iter().any(|held| property.value_in(held) != wanted)
        });
        let mut change = Change::None;
        let mut unsupported = Vec::new();
        for property in changed {
            match property.update {
                Update::InPlace => change = change.max(Change::InPlace),
                Update::Replace => change = Change::Replace,
                Update::Unsupported => unsupported.push(property.name()),
                Update::Immutable => {
                    let message =
                        format!("property {} of {} cannot be changed", property.name(), self.name);
                    return Err(Failure::new("NotSupported", message));
                }
            }
        }
        if change == Change::Replace || unsupported.is_empty() {
            return Ok(change);
        }
        let names = unsupported.join(", ");
        let message = format!("changing {names} of an existing {} is not supported", self.name);
        Err(Failure::new("NotSupported", message))
    }
}
