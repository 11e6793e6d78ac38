//! Running out of time.
//!
//! A parked point is due at its deadline at the latest, so a wait ends even if nothing ever wakes
//! it. A blocked point has no due time, and relies on those that block it. Where these are not of
//! its own traversal, and so have other deadlines, the traversal gets a timeout point, which does
//! nothing but run out of time.

use settle_schema::{ChildWait, Key, Pause, PointId, Stack, StackId, SyncPoint, Task, TraversalId};
use uuid::Uuid;

use super::{Cause, point};
use crate::tree::{Result, Tree};

/// Follows from the traversal's id, so that one key finds it.
fn timeout_id(traversal: TraversalId) -> PointId {
    PointId(Uuid::from_u128(traversal.0.as_u128() ^ (1 << 31)))
}

/// Makes sure that a stack's traversal ends by its deadline, although it waits for this point.
pub(super) fn guard(tree: &mut Tree, stack: &Stack, awaited: &SyncPoint) -> Result<()> {
    let (id, deadline) = (timeout_id(stack.traversal.id), stack.traversal.deadline);
    if awaited.deadline > deadline && tree.find_point(id)?.is_none() {
        tree.add_point(point::new(id, stack, Task::Timeout, deadline));
    }
    Ok(())
}

/// Removes the timeout point of a traversal that has completed, if it has one.
pub(super) fn remove_timeout(tree: &mut Tree, stack: &Stack) -> Result<()> {
    tree.need([Key::PointsOfStack(stack.id)])?;
    tree.remove_point(timeout_id(stack.traversal.id));
    Ok(())
}

/// Whether a point only passes on an outcome that is there already. That says more than "Timed
/// out", so the point may run late.
pub(crate) fn only_concludes(point: &SyncPoint) -> bool {
    let child = point.begun.as_ref().and_then(|begun| begun.child.as_ref());
    matches!(point.task, Task::Finish | Task::Rollback | Task::Revoke)
        || matches!(child, Some(ChildWait::Complete | ChildWait::Failed(_)))
}

/// Why a point may not go on, if it is interrupted or out of time.
pub(super) fn reason_to_end(tree: &mut Tree, point: &SyncPoint) -> Result<Option<Cause>> {
    if let Some(interrupt) = point.interrupt {
        return Ok(Some(interrupt.into()));
    }
    if only_concludes(point) || tree.now() < point.deadline {
        return Ok(None);
    }
    timeout(tree, point).map(Some)
}

/// Names what a point was waiting for, through any depth of nested stacks.
fn timeout(tree: &mut Tree, point: &SyncPoint) -> Result<Cause> {
    if let Pause::At(hook, _) = point.pause {
        let message = format!("Timed out waiting for hook {hook} to be cleared");
        return Ok(Cause::new("Timeout", message));
    }
    if let Some(awaited) = &point.awaits {
        return Ok(Cause::new("Timeout", format!("Timed out waiting for {}", awaited.what)));
    }
    let begun = point.begun.as_ref();
    let within = match (&point.task, begun.and_then(|begun| begun.child.as_ref())) {
        (Task::Timeout, _) => slowest(tree, point.stack)?,
        (_, Some(ChildWait::Running { stack, .. })) => slowest(tree, *stack)?,
        _ => None,
    };
    Ok(within.unwrap_or_else(|| match point.waiting_for() {
        Some(what) => Cause::new("Timeout", format!("Timed out waiting for {what}")),
        None => Cause::new("Timeout", "Timed out"),
    }))
}

/// The timeout of the oldest action that something in a stack waits for.
fn slowest(tree: &mut Tree, stack: StackId) -> Result<Option<Cause>> {
    for point in tree.points_of(stack)?.iter().filter(|point| !point.dependents.is_empty()) {
        let paused = match point.pause {
            Pause::At(_, resource) => Some(tree.resource(resource)?.name.clone()),
            Pause::None | Pause::Cleared => None,
        };
        if let Some(name) = point::busy_with(tree, point)?.or(paused) {
            let mut cause = timeout(tree, point)?;
            cause.path.insert(0, name);
            return Ok(Some(cause));
        }
    }
    Ok(None)
}
