//! An object with an id in a REST collection.
//!
//! Unless its declaration says otherwise, each property is sent as the field of the same name, with
//! ids in place of names, and each attribute is the field of the same name. An update sends what
//! has changed in one PUT. A type with more to it than data can say also has [`Hooks`].

mod additions;
mod api;
mod create;
mod drift;
mod hand_over;
mod hooks;
mod owner;
mod provider;
mod request;

use std::sync::Arc;

use serde_json::Value;
use settle_resources::{Descriptor, Provider, Signals};

use super::child::Parent;
use super::in_service;
use crate::client::{Collection, NEUTRON};

pub(crate) use additions::{added_keys, among, own_keys};
pub(crate) use api::Api;
pub(crate) use create::{Created, Proof};
pub(crate) use drift::{differences, fulfils};
pub(crate) use hooks::{Condition, Hooks};
pub(crate) use owner::Owner;
pub(crate) use request::without_blanks;

/// The key, in a resource's data, of what `get_resource` gives where that is not its id. A stored name.
const REFERENCE: &str = "reference";

impl From<Object> for Arc<dyn Provider> {
    fn from(object: Object) -> Self {
        Arc::new(object)
    }
}

/// The declaration of a type whose resources are objects.
pub(crate) struct Object {
    descriptor: Descriptor,
    collection: Collection,
    parent: Option<Parent>,
    owner: Option<&'static Owner>,
    parts: Vec<Parts>,
    renames: Vec<(&'static str, &'static str)>,
    renames_in_update: Vec<(&'static str, &'static str)>,
    cleared: Vec<(&'static str, Value)>,
    apart: Vec<&'static str>,
    marker: &'static str,
    exclusive: &'static [&'static str],
    has_unique_name: bool,
    /// Each a property, and the field that shows it.
    additive: Vec<(&'static str, &'static str)>,
    together: &'static [&'static str],
    shared: (&'static [&'static str], &'static [(&'static str, &'static str)]),
    live: Vec<&'static str>,
    copied: Option<(&'static str, &'static str)>,
    exported_id: Option<&'static str>,
    reference: Option<&'static str>,
    signals: &'static (dyn Signals + Send),
    hooks: Box<dyn Hooks>,
}

/// Where to find the objects that the cloud deletes along with one.
enum Parts {
    /// In this list of its own, and called so.
    Listed(&'static str, &'static str),
    /// In this collection, with its id in this field.
    Naming(Collection, &'static str),
}

impl Object {
    pub(crate) fn new(collection: Collection, mut descriptor: Descriptor) -> Self {
        if let Some(constraint) = collection.constraint() {
            descriptor = descriptor.provides(constraint, Some("name"));
        }
        Self {
            additive: Vec::from_iter(descriptor.property("tags").map(|_| ("tags", "tags"))),
            has_unique_name: false,
            descriptor: in_service(collection.service, descriptor),
            collection,
            parent: None,
            owner: None,
            parts: Vec::new(),
            renames: Vec::new(),
            renames_in_update: Vec::new(),
            cleared: Vec::new(),
            // Neutron has a call of its own for tags.
            apart: if collection.service == NEUTRON {
                vec!["tags", "value_specs"]
            } else {
                vec!["value_specs"]
            },
            marker: collection.service.marker,
            exclusive: &[],
            together: &[],
            shared: (&[], &[]),
            live: Vec::new(),
            copied: None,
            exported_id: None,
            reference: None,
            signals: &(),
            hooks: Box::new(()),
        }
    }

    /// Makes it a [child](super::child) of the object that this property names.
    pub(crate) fn child_of(mut self, property: &'static str, collection: Collection) -> Self {
        self.parent = Some(Parent { property, collection });
        self.descriptor.is_part = true;
        self.apart([property])
    }

    /// It is an [`Owner`] that takes one change at a time, or is within one.
    pub(crate) fn owned_by(self, owner: &'static Owner) -> Self {
        Self { owner: Some(owner), ..self }
    }

    /// The cloud deletes along with it what this field lists. `noun` is the word for one of those.
    pub(crate) fn holds(mut self, field: &'static str, noun: &'static str) -> Self {
        self.parts.push(Parts::Listed(field, noun));
        self
    }

    /// The cloud deletes along with it the objects of a collection that have its id in this field.
    pub(crate) fn holds_all(mut self, among: Collection, field: &'static str) -> Self {
        self.parts.push(Parts::Naming(among, field));
        self
    }

    /// Sends a property as a field of another name. A key within a property is given by its path,
    /// as in `fixed_ips.subnet`, where a list stands for each of its items.
    pub(crate) fn rename(mut self, property: &'static str, field: &'static str) -> Self {
        self.renames.push((property, field));
        self
    }

    /// An update has another name for this field.
    pub(crate) fn rename_in_update(mut self, field: &'static str, name: &'static str) -> Self {
        self.renames_in_update.push((field, name));
        self
    }

    /// What an update sends for a property that is no longer given. Any other field is left as it is.
    pub(crate) fn clear(mut self, property: &'static str, value: impl Into<Value>) -> Self {
        self.cleared.push((property, value.into()));
        self
    }

    /// These properties are not fields of a request. Its hooks see to them.
    pub(crate) fn apart(mut self, properties: impl IntoIterator<Item = &'static str>) -> Self {
        self.apart.extend(properties);
        self
    }

    /// The service takes these properties only together.
    pub(crate) fn together(self, together: &'static [&'static str]) -> Self {
        Self { together, ..self }
    }

    /// Resources of other types can set these fields too. Each type comes with its property that
    /// holds this object's id. An update does not clear the fields while the template has one.
    pub(crate) fn shares(
        self,
        fields: &'static [&'static str],
        with: &'static [(&'static str, &'static str)],
    ) -> Self {
        Self { shared: (fields, with), ..self }
    }

    /// These attributes are read when asked for, and not stored: they change by themselves, or
    /// cost calls of their own.
    pub(crate) fn live(mut self, attributes: impl IntoIterator<Item = &'static str>) -> Self {
        self.live.extend(attributes);
        self
    }

    /// This property carries the marker until the id is stored, in place of the service's usual one.
    pub(crate) fn marked_in(self, marker: &'static str) -> Self {
        Self { marker, ..self }
    }

    /// Others may add items or keys to this list or map, which this field shows. Those stay.
    pub(crate) fn additive(mut self, property: &'static str, field: &'static str) -> Self {
        self.additive.push((property, field));
        self
    }

    /// No two objects can have the same name. It takes another while it makes way.
    pub(crate) fn uniquely_named(self) -> Self {
        Self { has_unique_name: true, ..self.released_by_deletion() }
    }

    /// No two objects can be equal in all of these properties. So it is
    /// [released by deletion](Self::released_by_deletion) to another resource that is.
    pub(crate) fn exclusive(self, exclusive: &'static [&'static str]) -> Self {
        Self { exclusive, ..self.released_by_deletion() }
    }

    /// No two objects can be equal in all of these properties, and only a delete frees them. Unlike
    /// an [exclusive](Self::exclusive) one, it is lost by that, and may have other claims.
    pub(crate) fn known_by(self, exclusive: &'static [&'static str]) -> Self {
        Self { exclusive, ..self }
    }

    /// No field keeps the whole marker, so the engine deletes nothing that it finds as a duplicate.
    pub(crate) fn unmarked(mut self) -> Self {
        self.descriptor.carries_marker = false;
        self
    }

    /// It gives up its claims by being deleted, and is made again to take them back.
    pub(crate) fn released_by_deletion(mut self) -> Self {
        self.descriptor.release_deletes = true;
        self
    }

    /// A snapshot keeps its contents as a copy of this type, which a restore puts into this property.
    pub(crate) fn copied_as(mut self, type_name: &'static str, property: &'static str) -> Self {
        self.descriptor.can_snapshot_on_delete = true;
        Self { copied: Some((type_name, property)), ..self }
    }

    /// An export has its id under this key of the resource's data.
    pub(crate) fn exports_id_as(self, key: &'static str) -> Self {
        Self { exported_id: Some(key), ..self }
    }

    /// `get_resource` gives this field, which never changes, in place of the id.
    pub(crate) fn referred_to_by(self, field: &'static str) -> Self {
        Self { reference: Some(field), ..self }
    }

    pub(crate) fn signals(self, signals: &'static (dyn Signals + Send)) -> Self {
        Self { signals, ..self }
    }

    pub(crate) fn hooks(self, hooks: impl Hooks + 'static) -> Self {
        Self { hooks: Box::new(hooks), ..self }
    }
}
