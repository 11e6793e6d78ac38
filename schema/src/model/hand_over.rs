//! What is stored of a hand-over, in which one resource gives up something that another needs.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{PointId, ResourceId, StackId, Timestamp};

/// What a resource has given up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Release {
    /// The point that last had it give something up or take that back.
    pub point: PointId,
    /// The claims that it is known to have given up.
    pub claims: Vec<Value>,
    /// Whether another name is involved, so that only the whole tree's hand-overs can be undone.
    pub across_names: bool,
}

/// One resource that has made way, as its root lists it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HandOver {
    /// The resource.
    pub resource: ResourceId,
    /// The id of its object, if that is deleted to make way. Other resources may still have it among
    /// their properties.
    pub physical_id: Option<String>,
    /// The stack and the name that it has made way for, unless that was for a delete.
    pub newcomer: Option<(StackId, String)>,
    /// When it did.
    pub since: Timestamp,
    /// What has been done about it.
    pub state: HandOverState,
}

/// What has been done about a [`HandOver`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HandOverState {
    /// Nothing yet.
    Open,
    /// The root has been converged once more since.
    Revisited,
    /// After a failure, the resource has been given back all that it can have.
    Closed {
        /// The id of the object that now does its work: its own, or a newcomer's.
        successor: Option<String>,
    },
}

impl HandOver {
    /// Whether it has yet to be undone, if its operation has failed.
    pub fn is_open(&self) -> bool {
        !matches!(self.state, HandOverState::Closed { .. })
    }
}

/// A sync point that another waits for, since its resource has what the other needs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Awaited {
    /// The point.
    pub point: PointId,
    /// What for, to follow the words "waiting for".
    pub what: String,
    /// Whether the point that waits has decided to replace its resource.
    pub replaces: bool,
}
