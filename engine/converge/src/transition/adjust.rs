//! Scaling a group at a signal, outside any operation.
//!
//! The signal leaves a point that belongs to no traversal. The point begins its action under the
//! lock, as it is claimed, and only when nothing else is at work on the group. From then on a later
//! operation interrupts it and waits for it like any other action. Until then, nothing drops it.

use std::time::Duration;

use serde_json::Value;
use settle_schema::{Action, PointId, Resource, StackId, SyncPoint, Task, Work};

use super::{begin, limit, point, revoke, wait};
use crate::Error;
use crate::plan::{self, Intent};
use crate::tree::{Result, Tree};

/// How often a point looks whether the operation that it waits for has left its group.
const POLL: Duration = Duration::from_secs(1);

/// How many adjustments may wait in one stack.
const MAX_WAITING: usize = 100;

pub(super) fn is_waiting(point: &SyncPoint) -> bool {
    matches!(point.task, Task::Adjust { .. }) && point.begun.is_none()
}

/// Adds the point that carries out a request.
pub(super) fn enqueue(tree: &mut Tree, group: &Resource, request: Value) -> Result<()> {
    limit::check("The signal", &request, limit::PROGRESS)?;
    if tree.points_of(group.stack)?.iter().filter(|point| is_waiting(point)).count() >= MAX_WAITING
    {
        let message = format!("{MAX_WAITING} signals wait to scale this stack. Try again later.");
        return Err(Error::Busy(message).into());
    }
    let (stack, now) = (tree.stack(group.stack)?, tree.now());
    let task = Task::Adjust { name: group.name.clone(), request };
    let point = SyncPoint {
        traversal: tree.new_id(),
        deadline: now + Duration::from_secs(stack.timeout_secs),
        detached: true,
        ..point::new(tree.new_id(), &stack, task, now)
    };
    tree.add_point(point);
    Ok(())
}

/// Begins a waiting point's action if it may, and answers whether it has.
pub(super) fn begin(tree: &mut Tree, point: &SyncPoint, name: &str) -> Result<bool> {
    let (root, stack) = (tree.stack(point.root)?, tree.stack(point.stack)?);
    let named = tree.resources_named(stack.id, name)?;
    let group = named.iter().find(|it| !it.is_stale() && plan::has_object(it));
    let is_stopped = |action| matches!(action, Action::Delete | Action::Suspend);
    let Some(group) =
        group.filter(|_| !is_stopped(root.state.action) && !is_stopped(stack.state.action))
    else {
        return end(tree, point.id).map(|()| false);
    };
    let is_ahead = |other: &SyncPoint| match (&other.task, &other.begun) {
        (_, Some(begun)) => begun.resource == group.id,
        (Task::Converge { name: theirs }, None) => theirs == name,
        (Task::CleanUpNested { resource }, None) => *resource == group.id,
        (Task::Adjust { name: theirs, .. }, None) => theirs == name && other.id < point.id,
        _ => false,
    };
    let visited = root.state.is_in_progress() && !root.converges();
    if visited || tree.points_of(stack.id)?.iter().any(|other| is_ahead(other)) {
        return wait::sleep(tree, point.id, POLL).map(|()| false);
    }
    begin::begin(tree, point.id, &Intent::new((**group).clone(), Work::Adjust, false))?;
    Ok(true)
}

/// Ends a point, well or not, and lets the next have its turn.
pub(super) fn end(tree: &mut Tree, id: PointId) -> Result<()> {
    let stack = tree.point(id)?.stack;
    point::end(tree, id)?;
    tree.stack_mut(tree.root())?.scalings += 1;
    forget_outputs(tree, stack)?;
    for next in tree.points_of(stack)?.iter().filter(|point| is_waiting(point)) {
        wait::wake(tree, next.id)?;
    }
    revoke::when_idle(tree)
}

/// Has the outputs of a stack and its ancestors worked out when they are read, since what they
/// were made from has changed.
pub(super) fn forget_outputs(tree: &mut Tree, stack: StackId) -> Result<()> {
    let mut next = Some(stack);
    while let Some(id) = next {
        let stack = tree.stack(id)?;
        if stack.outputs.is_some() {
            tree.stack_mut(id)?.outputs = None;
        }
        next = stack.parent.as_ref().map(|parent| parent.stack);
    }
    Ok(())
}
