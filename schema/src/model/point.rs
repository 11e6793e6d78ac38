//! Sync points: the nodes of a traversal's graph, and the only record of work still to do.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    FailureReason, Hook, PointId, Resource, ResourceId, StackId, Timestamp, TraversalId, WorkerId,
    is_default,
};

/// A task, and how far it has come. The record is deleted when the task ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SyncPoint {
    /// Its id.
    pub id: PointId,
    /// The root of its tree.
    pub root: StackId,
    /// The stack that it works on.
    pub stack: StackId,
    /// The operation that planned it.
    pub traversal: TraversalId,
    /// What it is to do.
    pub task: Task,
    /// What must happen for it to advance.
    pub schedule: Schedule,
    /// The points to report to when it ends.
    #[serde(default, skip_serializing_if = "is_default")]
    pub dependents: Vec<PointId>,
    /// Rises at every claim and every commit, so that a stale or repeated commit changes nothing.
    pub epoch: u64,
    /// How many workers in a row have died holding it, without progress.
    #[serde(default, skip_serializing_if = "is_default")]
    pub deaths: u32,
    /// How many steps in a row have had a transient failure.
    #[serde(default, skip_serializing_if = "is_default")]
    pub retries: u32,
    /// When it is out of time.
    pub deadline: Timestamp,
    /// The action that it has begun.
    #[serde(default, skip_serializing_if = "is_default")]
    pub begun: Option<Begun>,
    /// Whether its traversal has failed or been superseded, so that it only ends its action.
    #[serde(default, skip_serializing_if = "is_default")]
    pub detached: bool,
    /// Why its action must end at once. Never cleared.
    #[serde(default, skip_serializing_if = "is_default")]
    pub interrupt: Option<Interrupt>,
    /// Whether an update found that it could not be made in place.
    #[serde(default, skip_serializing_if = "is_default")]
    pub must_replace: bool,
    /// Whether a wake arrived while it was claimed, so that it must not park.
    #[serde(default, skip_serializing_if = "is_default")]
    pub woken: bool,
    /// Where it stands with its resource's hooks.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pause: Pause,
    /// How many of its creates have failed and been discarded.
    #[serde(default, skip_serializing_if = "is_default")]
    pub discarded: u32,
    /// Whether a predecessor has failed in a traversal that goes on, so that it must do nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub skipped: bool,
    /// Whether it has begun a release or a reclaim, which must be undone unless it succeeds.
    #[serde(default, skip_serializing_if = "is_default")]
    pub handed_over: bool,
    /// Whether other resources may use what is in its resource's nested stack.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_users: bool,
    /// What its resource's [inputs](Resource::inputs) are once it has ended well.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inputs: Option<uuid::Uuid>,
    /// The point that it waits for before it begins an action.
    #[serde(default, skip_serializing_if = "is_default")]
    pub awaits: Option<Box<super::Awaited>>,
}

impl SyncPoint {
    /// Whether a worker is on it.
    pub fn is_claimed(&self) -> bool {
        matches!(self.schedule, Schedule::Claimed(_))
    }

    /// What it has said that it waits for.
    pub fn waiting_for(&self) -> Option<String> {
        if let Task::NextBatch(between) = &self.task {
            let (done, total) = between.progress;
            return Some(format!(
                "the pause between batches to end, with {done} of {total} members done"
            ));
        }
        let said = self.begun.as_ref().and_then(|begun| begun.waiting_for.clone());
        said.or_else(|| Some(self.awaits.as_ref()?.what.clone()))
    }

    /// Whether it still has the claim that it had in `earlier`.
    pub fn is_claimed_as(&self, earlier: &Self) -> bool {
        (self.schedule, self.epoch) == (earlier.schedule, earlier.epoch)
    }
}

/// Where a point stands with its resource's hooks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pause {
    /// It has reached none.
    #[default]
    None,
    /// It waits for this hook of this resource to be cleared. It has no action under way.
    At(Hook, ResourceId),
    /// The hook before its action has been cleared.
    Cleared,
}

/// What must happen for a sync point to advance. No variant lets a point be forgotten.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Schedule {
    /// This many predecessors, at least one, have yet to report.
    Blocked(u32),
    /// Any worker may claim it from this time on.
    Due(Timestamp),
    /// This worker is on it, for as long as the worker has a heartbeat.
    Claimed(WorkerId),
}

/// What a sync point is to do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    /// Make the resource of this name match its definition.
    Converge {
        /// The name in the template.
        name: String,
    },
    /// Delete a resource that was replaced or removed.
    CleanUp {
        /// The resource.
        resource: ResourceId,
    },
    /// Have a resource's nested stack do the clean-up that it has put off.
    #[serde(rename = "clean_up_within")]
    CleanUpNested {
        /// The resource.
        resource: ResourceId,
    },
    /// Undo an unfinished hand-over, or the effect of a call that arrived after its claim had
    /// ended. It belongs to no traversal.
    Repair {
        /// The name in the template.
        name: String,
        /// The work whose call may have arrived late, unless that was a hand-over or a delete.
        late: Option<Work>,
        /// The resources whose ownership of something exclusive a late call may have changed.
        unsettled: Vec<ResourceId>,
    },
    /// Undo the hand-overs between names that a failed operation has left in its tree.
    GiveBack,
    /// Converge the root once more, for the resources that have made way after their own turn. The
    /// final point is this for a moment.
    Revisit,
    /// Suspend, resume or check a resource, whichever is its stack's action.
    Visit {
        /// The resource.
        resource: ResourceId,
    },
    /// Make a part of a snapshot, from the properties on its record.
    Copy {
        /// The part.
        resource: ResourceId,
    },
    /// Scale the group of this name, once nothing else works on it. It belongs to no traversal.
    Adjust {
        /// The name in the template.
        name: String,
        /// What a signal has asked for.
        request: Value,
    },
    /// Plan what clean-up is left or, if there is none, evaluate the outputs and complete the
    /// stack.
    Finish,
    /// Clean up after one batch of a group's members, pause, and let the next begin.
    NextBatch(Box<BetweenBatches>),
    /// Begin the rollback of a failed operation.
    Rollback,
    /// Send a range of the tree's events to its sinks. It belongs to no traversal.
    Publish {
        /// The position after which the range begins.
        after: super::Position,
        /// That of its last event.
        until: super::Position,
    },
    /// Revoke the credential of a deleted tree, and forget it.
    Revoke,
    /// Fail the stack, if its operation is still running when this is due.
    #[serde(rename = "alarm")]
    Timeout,
    /// Delete every duplicate: an object that has a resource's marker and is not the one on record.
    #[serde(rename = "hunt")]
    OrphanCheck {
        /// A copy of the resource, which may have been deleted. Its physical id is the duplicate
        /// that is being deleted, and its external id is the object that was retained, if any.
        #[serde(rename = "quarry")]
        target: Box<Resource>,
        /// Whether no further check follows.
        last: bool,
    },
}

/// What lies between two batches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BetweenBatches {
    /// The members of the one that has ended.
    pub ended: Vec<String>,
    /// Those of the next.
    pub next: Vec<String>,
    /// The pause, until it has begun.
    pub pause: Option<std::time::Duration>,
    /// How many members are done by then, and how many there are to be.
    pub progress: (usize, usize),
}

/// An action under way. It belongs to its resource, and outlives the traversal that began it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Begun {
    /// The resource.
    pub resource: ResourceId,
    /// What is being done to it.
    pub work: Work,
    /// Whether it acts on the outside world, so that an update lets it finish.
    pub outside: bool,
    /// When it began.
    pub since: Timestamp,
    /// What the resource must require once the action completes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub requires: Vec<ResourceId>,
    /// In a release, the claims to give up.
    #[serde(default, skip_serializing_if = "is_default")]
    pub claims: Vec<Value>,
    /// How far its type's state machine has come.
    #[serde(default, skip_serializing_if = "is_default")]
    pub progress: Value,
    /// What it waits for, in words for the user.
    #[serde(default, skip_serializing_if = "is_default")]
    pub waiting_for: Option<String>,
    /// The operation that it began on its nested stack.
    #[serde(default, skip_serializing_if = "is_default")]
    pub child: Option<ChildWait>,
}

/// What an action does to its resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    /// Makes its object.
    Create,
    /// Changes its object in place.
    Update,
    /// Removes its object.
    Delete,
    /// Gives up what another resource needs.
    Release,
    /// Takes back what it released.
    Reclaim,
    /// After a release, takes what its new properties claim. An update follows.
    Acquire,
    /// Removes the object of a failed create, to make way for another try.
    Discard,
    /// Forgets its object, which stays in the cloud.
    Abandon,
    /// Takes over an object that exists.
    Adopt,
    /// Pauses its object.
    Suspend,
    /// Ends that pause.
    Resume,
    /// Looks at its object's health.
    Check,
    /// Has its nested stack delete its old resources.
    CleanUp,
    /// Scales its nested stack.
    Adjust,
}

impl Work {
    /// Whether it is a part of a hand-over, and so leaves its resource's state as it is.
    pub fn is_hand_over(self) -> bool {
        matches!(self, Self::Release | Self::Reclaim | Self::Acquire)
    }
}

/// The operation that an action began on its nested stack.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChildWait {
    /// It runs.
    Running {
        /// The nested stack.
        stack: StackId,
        /// The operation. The end of any other does not wake the waiter.
        traversal: TraversalId,
    },
    /// It completed.
    Complete,
    /// It failed.
    Failed(FailureReason),
}

/// Why an action must end at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Interrupt {
    /// A later operation took over.
    Superseded,
    /// A user cancelled its operation.
    Cancelled,
}
