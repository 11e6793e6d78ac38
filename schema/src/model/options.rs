//! What a template and its environment say of a resource, besides its type and its properties.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::{Map, Secrets, is_default};

/// A resource's metadata, policies and hooks. They are stored with it, so that a delete needs
/// nothing of the template.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ResourceOptions {
    /// Its resolved `metadata`.
    #[serde(skip_serializing_if = "is_default")]
    pub metadata: Map,
    /// Its resolved `update_policy`.
    #[serde(skip_serializing_if = "is_default")]
    pub update_policy: Map,
    /// Its `deletion_policy`.
    #[serde(skip_serializing_if = "is_default")]
    pub deletion: Deletion,
    /// The id of an object that it only stands for, and never changes or deletes.
    #[serde(skip_serializing_if = "is_default")]
    pub external_id: Option<String>,
    /// The id of the object that it was asked to take under management.
    #[serde(skip_serializing_if = "is_default")]
    pub import_id: Option<String>,
    /// Whether it has `protect: true`, or is within a resource that has.
    #[serde(skip_serializing_if = "is_default")]
    pub protect: bool,
    /// Where its actions pause.
    #[serde(skip_serializing_if = "is_default")]
    pub hooks: Vec<Hook>,
    /// What is secret in its properties and in these options.
    #[serde(skip_serializing_if = "is_default")]
    pub sensitive: Option<Sensitive>,
    /// Whether those may be made of something that a cloud or a guest can change.
    #[serde(skip_serializing_if = "is_default")]
    pub is_live: bool,
}

/// What is secret in a record. An empty one means that nothing is. A record without one was
/// written before marks existed, so its secrets are unknown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sensitive {
    /// The secret parts: `true` for a whole value, or an object of the keys and indexes that lead
    /// to some.
    #[serde(skip_serializing_if = "is_default")]
    pub marks: serde_json::Value,
    /// The secrets that those parts were made from, to be kept out of messages.
    #[serde(skip_serializing_if = "is_default")]
    pub texts: Secrets,
}

/// What becomes of an object when its resource is deleted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Deletion {
    /// It is deleted.
    #[default]
    Delete,
    /// It is left in place.
    Retain,
    /// It is deleted once its contents have been copied.
    Snapshot,
}

/// A breakpoint before or after an action, at which a point pauses until a user clears it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "kebab-case")]
pub enum Hook {
    /// Before a create, in the creation of a stack.
    PreCreate,
    /// Before it is decided whether a resource that exists must change.
    PreUpdate,
    /// Before a delete, in the deletion of a stack.
    PreDelete,
    /// After a create, in the creation of a stack.
    PostCreate,
    /// After an update in place.
    PostUpdate,
    /// After a delete, in the deletion of a stack.
    PostDelete,
}

impl Hook {
    /// The hook that Heat spells so, such as `pre-create`.
    pub fn named(name: &str) -> Option<Self> {
        name.parse().ok()
    }
}
