//! A stack without the parts that users can make large.

use serde::{Deserialize, Serialize};

use super::{Parent, Stack, StackId, State, Status, Timestamp, TraversalId};

/// What a list shows of a stack. Its fields are those of [`Stack`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "`Stack` and `Traversal` describe them")]
pub struct StackSummary {
    pub id: StackId,
    pub root: StackId,
    pub parent: Option<Parent>,
    pub project: String,
    pub name: String,
    pub owner: Option<String>,
    pub tags: Vec<String>,
    pub state: State,
    pub traversal: TraversalId,
    pub request: String,
    pub is_settled: bool,
    pub timeout_secs: u64,
    pub rollback_on_failure: bool,
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub is_protected: bool,
    /// Empty until it is deleted.
    pub retained: Vec<String>,
    pub created_at: Timestamp,
    pub updated_at: Option<Timestamp>,
    pub deleted_at: Option<Timestamp>,
}

impl Stack {
    /// What a list shows of it.
    pub fn summary(&self) -> StackSummary {
        StackSummary {
            id: self.id,
            root: self.root,
            parent: self.parent.clone(),
            project: self.project.clone(),
            name: self.name.clone(),
            owner: self.owner.clone(),
            tags: self.tags.clone(),
            state: self.state.clone(),
            traversal: self.traversal.id,
            request: self.traversal.request.clone(),
            is_settled: self.is_settled(),
            timeout_secs: self.timeout_secs,
            rollback_on_failure: self.rollback_on_failure,
            is_protected: self.protection.is_set,
            retained: self.deleted_at.map(|_| self.retained.clone()).unwrap_or_default(),
            created_at: self.created_at,
            updated_at: self.updated_at,
            deleted_at: self.deleted_at,
        }
    }

    /// The reason for its state, in the words that Heat's clients expect.
    pub fn reason(&self) -> String {
        self.state.stack_reason()
    }
}

impl StackSummary {
    /// As [`Stack::reason`].
    pub fn reason(&self) -> String {
        self.state.stack_reason()
    }
}

impl State {
    /// The reason for it, if it is that of a stack.
    pub fn stack_reason(&self) -> String {
        let Self { action, status } = self;
        match status {
            Status::InProgress => format!("Stack {action} started"),
            Status::Complete => format!("Stack {action} completed successfully"),
            Status::Failed(failure) if failure.kind.is_empty() => failure.message.clone(),
            Status::Failed(failure) if failure.path.is_empty() => {
                format!("Stack {action} failed: {failure}")
            }
            Status::Failed(failure) => format!("Resource {} failed: {failure}", failure.action),
        }
    }
}
