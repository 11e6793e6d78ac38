//! What a template and its environment say of a resource, besides its type and its properties.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Map, Secrets, is_default};

/// The terms on which a stack holds a resource. They are stored with it, so that a delete needs
/// nothing of the template.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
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
    /// Where its actions pause.
    #[serde(skip_serializing_if = "is_default")]
    pub hooks: Vec<Hook>,
    /// What is secret in its properties and in these terms.
    #[serde(skip_serializing_if = "is_default")]
    pub sensitive: Option<Sensitive>,
}

/// What is secret in a record. An empty one says that nothing is. A record that has none at all
/// may be older than marks, and says nothing.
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

/// A place before or after an action at which a point pauses until a user lets it go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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
    const NAMES: [(Self, &str); 6] = [
        (Self::PreCreate, "pre-create"),
        (Self::PreUpdate, "pre-update"),
        (Self::PreDelete, "pre-delete"),
        (Self::PostCreate, "post-create"),
        (Self::PostUpdate, "post-update"),
        (Self::PostDelete, "post-delete"),
    ];

    /// The hook that Heat spells so, such as `pre-create`.
    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(_, each)| *each == name).map(|(hook, _)| *hook)
    }
}

impl fmt::Display for Hook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize].1)
    }
}
