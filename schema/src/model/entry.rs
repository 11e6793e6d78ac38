//! Entries: an index of what must be found by project rather than by stack.
//!
//! A deployment names its server by id, and the two may be in different trees. Most entries only
//! point at a resource, and are written in the commit that changes it, so they cannot disagree
//! with it or outlive it.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{EntryId, ResourceId, StackId};

/// One thing that is found from outside its stack.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Its id.
    pub id: EntryId,
    /// The tree whose lock guards it.
    pub root: StackId,
    /// The only project in which it is found.
    pub project: String,
    /// What it is.
    pub kind: EntryKind,
    /// The id of the server or the handle that it is about.
    pub subject: Option<String>,
    /// Where its contents are.
    pub contents: Contents,
}

/// What an entry is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EntryKind {
    /// A software config.
    Config,
    /// A software deployment. Its subject is its server.
    Deployment,
    /// A server. Its subject is its own physical id.
    Server,
    /// A wait condition that is waiting. Its subject is its handle.
    Wait,
    /// The login that Heat has given a resource's guest. Its subject is the user's id, or an access key.
    HeatLogin,
    /// A change in a stack's state that has yet to reach the message broker. Its project is empty.
    Notification,
    /// A resource that reads another stack's outputs. Its subject is that stack's id.
    Reference,
    /// A resource that has imported its object. Its subject is a digest of its physical id.
    Import,
    /// A plug-in's object that stays in its tree. Its subject is a digest of its id, its name or its
    /// properties, or says that it is protected.
    Object,
}

impl EntryKind {
    pub(crate) fn as_str(self) -> &'static str {
        self.into()
    }
}

/// Where an entry's contents are.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Contents {
    /// In this resource.
    Resource(ResourceId),
    /// Here, since it belongs to no stack.
    Own(Value),
}

impl fmt::Debug for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Resource(id) => f.debug_tuple("Resource").field(id).finish(),
            Self::Own(_) => f.debug_tuple("Own").finish_non_exhaustive(),
        }
    }
}
