//! Stopping traversals.
//!
//! A point that has not begun is dropped, and so can begin nothing: its worker's next commit finds
//! no claim. A point that has begun is detached from its traversal and goes on to end its action,
//! because an object half made must be neither forgotten nor touched by two actions at once.

use std::collections::BTreeSet;
use std::sync::Arc;

use settle_schema::{
    Action, FailureReason, Interrupt, Key, StackId, State, Status, SyncPoint, Task,
};

use super::repair::{self, is_repair};
use super::{Cause, adjust, event, snapshot, wait};
use crate::Error;
use crate::tree::{Result, Tree};

/// Whether a point is an orphan check, which belongs to no traversal and which nothing stops.
pub(super) fn is_orphan_check(point: &SyncPoint) -> bool {
    matches!(point.task, Task::OrphanCheck { .. })
}

/// Whether a point runs beside every operation, and none stops it.
fn runs_beside(point: &SyncPoint) -> bool {
    is_orphan_check(point) || matches!(point.task, Task::Publish { .. })
}

/// Refuses an operation that needs the tree to stand still, unless it does.
pub(crate) fn require_rest(tree: &mut Tree) -> Result<()> {
    let root = tree.stack(tree.root())?;
    let points = tree.all_points()?;
    let works =
        |point: &Arc<SyncPoint>| !runs_beside(point) && !root.snapshots.contains(&point.stack);
    if !root.is_settled() || points.iter().any(works) {
        let message = format!("Stack {} already has an action in progress.", root.name);
        return Err(Error::Busy(message).into());
    }
    Ok(())
}

/// Makes way for a new operation. A delete interrupts every action; others let the cloud finish.
pub(super) fn supersede(tree: &mut Tree, stack: StackId, action: Action) -> Result<()> {
    stop(tree, stack, Interrupt::Superseded, action == Action::Delete)
}

/// Stops the traversals of a stack and its descendants. The descendants are left FAILED.
pub(super) fn stop(
    tree: &mut Tree,
    stack: StackId,
    why: Interrupt,
    even_outside: bool,
) -> Result<()> {
    // An operation on a nested stack is part of one on the root, which has stopped the whole tree.
    let mut points = if stack == tree.root() { tree.all_points()? } else { tree.points_of(stack)? };
    let mut descendants: BTreeSet<_> =
        points.iter().map(|p| p.stack).filter(|s| *s != stack).collect();
    tree.need(descendants.iter().copied().map(Key::Stack))?;
    for id in descendants.clone() {
        if snapshot::is_deleted_alone(&*tree.stack(id)?) {
            descendants.remove(&id);
        }
    }
    points.retain(|point| point.stack == stack || descendants.contains(&point.stack));

    detach(tree, &points)?;
    // A cancel, too, wants the old objects back in service.
    let is_spared = |it: &SyncPoint| {
        runs_beside(it)
            || ((is_repair(it) || it.task == Task::GiveBack) && why == Interrupt::Cancelled)
    };
    for point in points.iter().filter(|point| !is_spared(point) && point.interrupt.is_none()) {
        if point.begun.as_ref().is_some_and(|begun| even_outside || !begun.outside) {
            tree.point_mut(point.id)?.interrupt = Some(why);
            wait::wake(tree, point.id)?;
        }
    }
    for id in descendants {
        let state = tree.stack(id)?.state.clone();
        if state.is_in_progress() {
            let failure: FailureReason = Cause::from(why).into_failure(state.action);
            event::set_stack(tree, id, State { status: Status::Failed(failure), ..state })?;
        }
    }
    Ok(())
}

/// Drops the points that have not begun, and detaches the others from their dependents.
pub(super) fn detach(tree: &mut Tree, points: &[Arc<SyncPoint>]) -> Result<()> {
    for point in points.iter().filter(|point| !runs_beside(point) && !adjust::is_waiting(point)) {
        if point.begun.is_some() || is_repair(point) {
            let point = tree.point_mut(point.id)?;
            point.detached = true;
            point.dependents.clear();
        } else {
            repair::after_failure(tree, point)?;
            tree.remove_point(point.id);
        }
    }
    Ok(())
}
