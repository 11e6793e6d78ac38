//! What a tree has been before: the revisions of its root, and the moves of its resources.

use serde::{Deserialize, Serialize};

use super::{Digest, Position, Requester, StackId, State, Timestamp, TraversalId, is_default};

/// One definition that a root has been asked to converge on, and what came of that.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    /// Its number. The first is 1.
    pub number: u64,
    /// The operation that converged on it.
    pub traversal: TraversalId,
    /// Who asked for it.
    pub requester: Requester,
    /// When.
    pub created_at: Timestamp,
    /// The position after which its events lie.
    pub after: Position,
    /// The state in which its operation or its rollback left the root. `None` while that is the
    /// root's latest operation. It is in progress if a later operation took over.
    pub result: Option<State>,
    /// Why it was rolled back.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rollback_cause: Option<String>,
    /// The revision that it goes back to.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reverts_to: Option<u64>,
    /// The content that holds its definition as JSON. `None` while that is the root's own.
    pub definition: Option<Digest>,
}

/// One change of a resource's path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moved {
    /// The position of its event.
    pub at: Position,
    /// The stack that held the resource until then.
    pub stack: StackId,
    /// The names that led to the resource from the root, joined by `/`.
    pub from: String,
    /// Those that led to it afterwards.
    pub to: String,
}

impl Moved {
    /// The resource's name until then.
    pub fn name(&self) -> &str {
        self.from.rsplit_once('/').map_or(&self.from, |(_, name)| name)
    }
}
