//! Undoing the hand-overs between names that a failed operation has left.
//!
//! One point of the root does that, for the resource that made way last and then for the one before,
//! since each may have had to go before the next could. A later operation drops it, and inherits the
//! root's list.

use std::time::Duration;

use settle_schema::{HandOverState, PointId, ResourceId, Stack, SyncPoint, Task};

use super::{deadline, point};
use crate::tree::{Result, Tree};

/// The time that it has, beyond the deadline of the actions that it may have to wait for.
const TIME: Duration = Duration::from_secs(60 * 60);

/// Sees to it that a failed stack has the point, if it is a root that lists hand-overs. Answers
/// whether it is.
pub(super) fn schedule(tree: &mut Tree, stack: &Stack) -> Result<bool> {
    if tree.stack(stack.id)?.hand_overs.is_empty() || !stack.converges() {
        return Ok(false);
    }
    let is_own = |it: &SyncPoint| it.task == Task::GiveBack && it.traversal == stack.traversal.id;
    if !tree.points_of(stack.id)?.iter().any(|point| is_own(point)) {
        let now = tree.now();
        let deadline = stack.traversal.deadline.max(now) + TIME;
        let point = point::new(tree.new_id(), stack, Task::GiveBack, now);
        tree.add_point(SyncPoint { deadline, detached: true, ..point });
    }
    Ok(true)
}

/// Whether a point is such a one, and no later operation has begun.
pub(super) fn goes_on(tree: &mut Tree, point: &SyncPoint) -> Result<bool> {
    Ok(point.task == Task::GiveBack && tree.stack(point.stack)?.traversal.id == point.traversal)
}

/// Notes that nothing more can be done for a resource, and goes on to the next or ends.
pub(super) fn close(
    tree: &mut Tree,
    id: PointId,
    resource: Option<ResourceId>,
    successor: Option<String>,
) -> Result<()> {
    let listed = &mut tree.stack_mut(tree.root())?.hand_overs;
    if let Some(hand_over) = listed.iter_mut().find(|it| Some(it.resource) == resource) {
        hand_over.state = HandOverState::Closed { successor };
    }
    if !listed.iter().any(|it| it.is_open()) {
        listed.clear();
        return point::end(tree, id);
    }
    let point = tree.point_mut(id)?;
    (point.begun, point.awaits, point.retries, point.deaths) = (None, None, 0, 0);
    tree.make_due(id, tree.now())
}

/// That one resource cannot have its claims back is no reason to leave the others without theirs.
pub(super) fn after_failure(tree: &mut Tree, id: PointId) -> Result<()> {
    let point = tree.point(id)?;
    if !goes_on(tree, &point)? || deadline::reason_to_end(tree, &point)?.is_some() {
        return point::end(tree, id);
    }
    let (root, own) = (tree.stack(point.stack)?, point.begun.as_ref().map(|begun| begun.resource));
    let open = root.hand_overs.iter().filter(|it| it.is_open()).map(|it| it.resource);
    close(tree, id, open.max_by_key(|it| Some(*it) == own), None)
}
