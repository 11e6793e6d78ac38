//! Events: the history of a tree, in one total order.

use serde::{Deserialize, Serialize};

use super::{Action, Phase, StackId, Timestamp};

/// A place in a tree's history.
///
/// It is made of the tree's revision, which only the holder of the tree's lock can raise, and a
/// count within that transaction. So no event can appear behind a position that a reader has seen.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct Position(pub i64);

impl Position {
    /// The place just before the events of the transaction that made this revision.
    pub fn before(revision: i64) -> Self {
        Self(revision << 24)
    }

    /// The following place.
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// A queue in the cloud that gets a copy of each event.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EventSink {
    /// Its name.
    pub queue: String,
    /// For how long it keeps each.
    pub ttl_secs: u64,
}

/// Someone whom Keystone has confirmed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct User {
    /// The user's id.
    pub id: String,
    /// The user's name.
    pub name: String,
    /// The project of the user's token, which for an admin may not be the stack's.
    pub project: String,
}

/// Who has asked for a change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Requester {
    /// The request's id.
    pub request: String,
    /// Its sender, where users have names.
    pub user: Option<User>,
}

/// A change in the state of a stack or of a resource.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// The root of its tree.
    pub root: StackId,
    /// Its place in the tree's history.
    pub position: Position,
    /// The stack in which it happened.
    pub stack: StackId,
    /// The names of the resources that lead to that stack from the root.
    pub stack_path: Vec<String>,
    /// The resource that changed, or `None` if the stack itself did.
    pub resource: Option<String>,
    /// The resource's type as the template spells it.
    pub type_name: Option<String>,
    /// The resource's physical id at the time.
    pub physical_id: Option<String>,
    /// The action of the new state.
    pub action: Action,
    /// The phase of the new state.
    pub phase: Phase,
    /// The reason for the new state.
    pub reason: String,
    /// Whether it is of a delete that leaves the objects in the cloud.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub abandons: bool,
    /// The request behind it. A stack's own events have one, and those that a request makes itself.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub requester: Option<Box<Requester>>,
    /// The id that Heat gave it, if it has come from there.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub heat_id: Option<uuid::Uuid>,
    /// When it was committed.
    pub time: Timestamp,
}
