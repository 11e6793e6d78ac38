//! What a resource type accepts and offers, and what the engine must know of it, as data.
//!
//! A descriptor turns what a template wrote into what a provider may rely on: each value has its
//! declared type, deprecated spellings are folded into the modern one, and defaults are filled in.
//! A property that was not given and has no default is absent from the result, at every depth. A
//! property given as null takes its default, or else its type's empty value, as in Heat.

mod change;
mod convert;
mod describe;
mod names;
mod property;
mod secrets;
mod siblings;
mod spelling;
#[cfg(test)]
mod tests;

use settle_template::{Partial, Template};

use crate::Result;
use convert::convert_map;
use property::Update;

pub use change::{Before, Change};
pub use convert::Invalid;
pub(crate) use convert::entries;
pub(crate) use convert::is_empty;
pub use describe::{PropertyInfo, PropertyType};
pub use names::NameUse;
pub use property::Property;
pub(crate) use secrets::Passes;
pub use secrets::{Query, SecretFlow};
pub use siblings::{Sibling, Siblings, Target};

/// The declaration of a resource type.
///
/// ```
/// use serde_json::json;
/// use settle_resources::{Descriptor, Property};
///
/// let queue = Descriptor::new("Example::Queue", "A queue of messages.").properties([
///     Property::string("name").required(),
///     Property::integer("days").default(7).updatable(),
/// ]);
/// let converted = queue.convert(json!({"name": 1}).into()).unwrap();
/// assert_eq!(converted.known(), Some(&json!({"name": "1", "days": 7})));
/// assert!(queue.convert(json!({"nmae": "jobs"}).into()).is_err());
/// ```
#[derive(Clone, Debug, Default)]
pub struct Descriptor {
    /// The type's name, such as `OS::Heat::Value`. It is stored with each resource.
    pub name: String,
    /// Its deprecated names. Moving off one replaces nothing.
    pub aliases: Vec<String>,
    /// What the type is for.
    pub description: String,
    /// Its properties.
    pub properties: Vec<Property>,
    /// Its attributes, apart from `show`, which every type has.
    pub attributes: Vec<Attribute>,
    /// Which other names `get_attr` may ask for.
    pub attribute_names: AttributeNames,
    /// The keys of its `update_policy`. Without any, a policy is only for `resource_facade`.
    pub update_policy: Vec<Property>,
    /// Whether only the engine may use it. It is then in no list, and no template can name it.
    pub internal: bool,
    /// What its resources stand for.
    pub backing: Backing,
    /// The catalog's name for the cloud service that it needs, such as `network`.
    pub service: Option<String>,
    /// The role that a caller must have to use it, such as `admin`.
    pub role: Option<String>,
    /// The names that its objects bring into being: each a custom constraint that they meet, and
    /// the property that holds the name. Without a property, it may be any name.
    pub provides: Vec<(String, Option<String>)>,
    /// Finds the siblings that must exist first although the template does not say so, such as the
    /// subnets of a port's network. Repeats, and any that would close a cycle, are dropped.
    pub implicit_dependencies: Option<fn(Sibling<'_>, &Siblings<'_>) -> Vec<String>>,
    /// Where its secrets come from, and where they go.
    pub secrets: SecretFlow,
    /// Whether its object is a part of other objects, as a rule is of its group. The cloud deletes
    /// it with them, and their own resources may declare it too. So an update deletes it only after
    /// what it requires has converged, and it cannot be retained without the objects that it names.
    pub is_part: bool,
    /// Whether whatever [`find`](crate::Provider::find) finds is surely this resource's. If not,
    /// the engine never deletes a find as a duplicate.
    pub carries_marker: bool,
    /// Whether a [release](crate::HandOver::release) deletes the object, which rules one out for
    /// an object that is to be retained.
    pub release_deletes: bool,
    /// Whether its delete honours `deletion_policy: Snapshot`.
    pub can_snapshot_on_delete: bool,
    /// Whether an adoption takes the steps of a create, because the properties say all there is to
    /// know. A type that holds a stack always does.
    pub is_remade_on_adoption: bool,
    /// Whether it reads the stack that one of its properties names. The engine adds what it finds
    /// there to its properties, under the names in [`reference`](crate::reference).
    pub reads_stack: bool,
    /// If a plug-in carries it out, the type that configures that. Its objects take no marker, only
    /// their [comparison](crate::Observe::compare) can tell what a change does, and they are deleted
    /// after all else has converged, since only then is it known whether another resource has them.
    pub plugin: Option<String>,
}

/// What a resource stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backing {
    /// Nothing. Its properties only order it after what they refer to, and are not evaluated.
    Nothing,
    /// Its own record. A step may run before its claim is committed, and be thrown away.
    #[default]
    Record,
    /// A nested stack. The engine suspends, resumes, checks, exports and snapshots that stack, and
    /// asks the provider nothing.
    Stack,
    /// Something outside the database, so that an intent must be stored before each action.
    Outside,
}

/// The names that `get_attr` may ask for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AttributeNames {
    /// The declared ones.
    #[default]
    Declared,
    /// Any, since only the resource can tell.
    Any,
    /// The outputs and the resources of its nested template.
    OfTemplate,
    /// Each output of its nested template, after this prefix.
    OutputsAfter(&'static str),
}

/// Something that `get_attr` can read.
#[derive(Clone, Debug)]
pub struct Attribute {
    /// Its name.
    pub name: String,
    /// What it holds.
    pub description: String,
}

impl Descriptor {
    /// In a plug-in's type, the property that names a configuration. OpenTofu reserves the word, so no schema has it.
    pub const PROVIDER: &str = "provider";
    /// In the data of a plug-in's resource that gives items, as a grant does, the names of the lists that
    /// narrow what it covers.
    pub const SCOPES: &str = "scopes";
    /// In that of one that links two objects, as a membership does, their names.
    pub const ENDS: &str = "ends";
    /// In that of one whose id has more parts than its name, as a schema's has its database, those parts.
    pub const WITHIN: &str = "within";
    /// Set in that of one whose create has taken what may have been there before the operation.
    /// That counts as an import.
    pub const FOUND: &str = "found";
    /// In that of one whose update is about to put it into other objects, or give it to them, their
    /// physical ids. If it has just been imported, no rollback deletes those either.
    pub const TIED_TO: &str = "tied_to";
    /// Set in that of one whose object has been deleted, since the record may outlast that.
    pub const DELETED: &str = "deleted";
    /// Set in that of one that goes into an export with masks. Its properties then come masked.
    pub const MASKED: &str = "masked";

    /// A type that is only a record, with no properties and no attributes yet.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        let (name, description) = (name.into(), description.into());
        Self { name, description, carries_marker: true, ..Self::default() }
    }

    /// Adds properties.
    pub fn properties(mut self, properties: impl IntoIterator<Item = Property>) -> Self {
        self.properties.extend(properties);
        self
    }

    /// Adds attributes, each as its name and description.
    pub fn attributes<'a>(mut self, all: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let attribute = |(name, about): (&str, &str)| Attribute {
            name: name.into(),
            description: about.into(),
        };
        self.attributes.extend(all.into_iter().map(attribute));
        self
    }

    /// Adds keys of its `update_policy`.
    pub fn update_policy(mut self, keys: impl IntoIterator<Item = Property>) -> Self {
        self.update_policy.extend(keys);
        self
    }

    /// Lets `get_attr` ask for [any name](AttributeNames::Any).
    pub fn any_attribute(self) -> Self {
        Self { attribute_names: AttributeNames::Any, ..self }
    }

    /// Sets its [backing](field@Self::backing).
    pub fn backing(self, backing: Backing) -> Self {
        Self { backing, ..self }
    }

    /// Sets the [role](field@Self::role) that it needs.
    pub fn role(self, role: &str) -> Self {
        Self { role: Some(role.into()), ..self }
    }

    /// Adds a name that it [provides](field@Self::provides).
    pub fn provides(mut self, constraint: &str, property: Option<&str>) -> Self {
        self.provides.push((constraint.into(), property.map(String::from)));
        self
    }

    /// Sets its [implicit dependencies](Self::implicit_dependencies).
    pub fn depends_on(self, find: fn(Sibling<'_>, &Siblings<'_>) -> Vec<String>) -> Self {
        Self { implicit_dependencies: Some(find), ..self }
    }

    /// Says what it does with [secrets](field@Self::secrets).
    pub fn secrets(self, secrets: SecretFlow) -> Self {
        Self { secrets, ..self }
    }

    /// Makes its object a [part](Self::is_part) of others.
    pub fn part(self) -> Self {
        Self { is_part: true, ..self }
    }

    /// Whether its steps have effects beyond the database.
    pub fn acts_outside(&self) -> bool {
        self.backing == Backing::Outside
    }

    /// Whether it configures a plug-in.
    pub fn is_configuration(&self) -> bool {
        self.plugin.as_ref() == Some(&self.name)
    }

    /// Whether its object is a nested stack.
    pub fn holds_stack(&self) -> bool {
        self.backing == Backing::Stack
    }

    /// Whether any of these properties makes it [call](Property::calls) a service.
    pub fn calls_for_service(&self, properties: &settle_template::Map) -> bool {
        let is_given = |it: &&Property| properties.get(it.name()).is_some_and(|it| !it.is_null());
        self.properties.iter().filter(is_given).any(|it| it.service.is_some())
    }

    /// Whether its properties are evaluated and checked.
    pub fn reads_properties(&self) -> bool {
        self.backing != Backing::Nothing
    }

    /// The property with this name.
    pub fn property(&self, name: &str) -> Option<&Property> {
        self.properties.iter().find(|property| property.name() == name)
    }

    /// Whether it declares an attribute of this name.
    pub fn declares_attribute(&self, name: &str) -> bool {
        name == "show" || self.attributes.iter().any(|attribute| attribute.name == name)
    }

    /// Whether `get_attr` may ask for this name. `nested` is its nested template, if that is to be
    /// consulted.
    pub fn has_attribute(&self, name: &str, nested: Option<&Template>) -> bool {
        match (self.attribute_names, nested, split_member(name)) {
            (AttributeNames::Declared, ..) => self.declares_attribute(name),
            (AttributeNames::OutputsAfter(prefix), ..) => (name.strip_prefix(prefix))
                .is_some_and(|name| nested.is_none_or(|it| it.outputs.contains_key(name))),
            (AttributeNames::Any, ..) | (_, None, _) => true,
            (_, Some(template), Some((resource, _))) => template.resources.contains_key(resource),
            (_, Some(template), None) => template.outputs.contains_key(name),
        }
    }

    /// Whether a resource's own `description` stands in for a missing property of that name. Heat
    /// has it so only where an edit to it would not replace the resource.
    pub(crate) fn inherits_description(&self) -> bool {
        self.property("description").is_some_and(|property| {
            self.plugin.is_none()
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
}

/// Splits an attribute `resource.NAME` or `resource.NAME.ATTRIBUTE`.
pub(crate) fn split_member(attribute: &str) -> Option<(&str, Option<&str>)> {
    let rest = attribute.strip_prefix("resource.")?;
    Some(rest.split_once('.').map_or((rest, None), |(name, inner)| (name, Some(inner))))
}
