//! Operations that go on after a failure, and end with the first.
//!
//! A delete removes all that it can, a check looks at everything, and a snapshot copies what it can.
//! What had to wait for the failed point is skipped, so the order of deletion still holds.

use settle_schema::{Action, FailureReason, Key, PointId, Stack, SyncPoint, Task};

use super::point;
use crate::tree::{Result, Tree};

/// Whether the rest of a stack's traversal goes on when this point fails.
pub(super) fn continues_after_failure(stack: &Stack, point: &SyncPoint) -> bool {
    !matches!(point.task, Task::Finish | Task::Timeout | Task::Rollback)
        && (stack.snapshot.is_some()
            || matches!(stack.state.action, Action::Delete | Action::Check))
}

/// Keeps a point's failure for the end of its traversal, and ends the point.
pub(super) fn after_failure(tree: &mut Tree, id: PointId, failure: FailureReason) -> Result<()> {
    let stack = tree.point(id)?.stack;
    if tree.stack(stack)?.traversal.failure.is_none() {
        tree.stack_mut(stack)?.traversal.failure = Some(failure);
    }
    skip(tree, id)
}

/// Ends a point so that its dependents do nothing either. The final point still runs.
pub(super) fn skip(tree: &mut Tree, id: PointId) -> Result<()> {
    let point = tree.point(id)?;
    // One read for a whole chain of skips, not one for each link.
    if point.skipped {
        tree.need([Key::PointsOfStack(point.stack)])?;
    }
    tree.need(point.dependents.iter().copied().map(Key::Point))?;
    for &dependent in &point.dependents {
        if tree.find_point(dependent)?.is_some_and(|point| point.task != Task::Finish) {
            tree.point_mut(dependent)?.skipped = true;
        }
    }
    point::end(tree, id)
}
