//! Orphan checks: finding and deleting the duplicates that a repeated create has made.
//!
//! A database cannot stop a request that is already on its way to a cloud. So when a create went
//! unanswered, an object with its marker may turn up at any later time. An orphan check is a point
//! that belongs to no traversal, outlives the resource and even the stack, and deletes such objects.
//! One runs as soon as the create has ended, before the stack completes, and another much later.
//! A delete searches by itself, so only the late check follows it.

use std::time::Duration;

use settle_schema::{
    Action, Deletion, Map, Object, PointId, Resource, Stack, State, Status, SyncPoint, Task,
    TraversalMode, Work,
};

use super::{Cause, begin, event, point, revoke};
use crate::tree::{Result, Tree};

/// The time until the late check: longer than any API or proxy holds a request.
const LATE: Duration = Duration::from_secs(10 * 60);

/// The time that one check may take, with the deletions that follow from it.
const TIMEOUT: Duration = Duration::from_secs(60 * 60);

/// Starts a check if an action that has just completed calls for one.
pub(super) fn after(tree: &mut Tree, work: Work, resource: &Resource) -> Result<()> {
    match work {
        Work::Create if resource.object.in_doubt => check_now(tree, resource, None, &[]),
        Work::Delete if resource.object.in_doubt => check_later(tree, resource),

        _ => Ok(()),
    }
}

/// Starts a check if a point that is failing was a create in doubt. What it may have made would
/// stand in the way of a replacement, so whatever waited for the point waits for the check.
pub(super) fn after_failure(tree: &mut Tree, point: &SyncPoint) -> Result<()> {
    let Some(begun) = point.begun.as_ref().filter(|begun| begun.work == Work::Create) else {
        return Ok(());
    };
    let resource = tree.resource(begun.resource)?;
    let deleting = tree.stack(point.stack)?.state.action == Action::Delete;
    if resource.object.in_doubt && !deleting {
        check_now(tree, &resource, None, &point.dependents)?;
    }
    Ok(())
}

/// Starts a check for the object that a worker made after it had lost its claim.
pub(super) fn after_lost_claim(tree: &mut Tree, made: &Resource) -> Result<()> {
    let physical_id = &made.object.physical_id;
    let harmless = match tree.find_resource(made.id)? {
        Some(resource) => resource.object.physical_id == *physical_id,
        // It may be the very object that was left behind on purpose.
        None => {
            made.options.deletion == Deletion::Retain
                || tree.stack(made.stack)?.traversal.mode == TraversalMode::Abandoning
        }
    };
    if harmless {
        return Ok(());
    }
    check_now(tree, made, Some(&made.object), &[])
}

/// Adds a first check, which holds up these points and the completion of the stack.
fn check_now(
    tree: &mut Tree,
    resource: &Resource,
    known: Option<&Object>,
    waiting: &[PointId],
) -> Result<()> {
    let stack = tree.stack(resource.stack)?;
    let check = new(tree, &stack, resource, known, false);
    let waiting = waiting.iter().copied().chain([point::final_id(&stack)]).collect();
    point::add_ahead_of(tree, &stack, check, waiting)
}

fn check_later(tree: &mut Tree, resource: &Resource) -> Result<()> {
    let stack = tree.stack(resource.stack)?;
    let check = new(tree, &stack, resource, None, true);
    tree.add_point(check);
    Ok(())
}

fn new(
    tree: &mut Tree,
    stack: &Stack,
    resource: &Resource,
    known: Option<&Object>,
    last: bool,
) -> SyncPoint {
    let unknown = Object { marker: resource.object.marker.clone(), ..Object::default() };
    let target = Box::new(Resource {
        object: Object { in_doubt: true, ..known.cloned().unwrap_or(unknown) },
        // A copy of a long reason could keep the failure that holds it from being stored.
        state: State { action: Action::Delete, status: Status::InProgress },
        attributes: Map::new(),
        ..resource.clone()
    });
    let due = if last { tree.now() + LATE } else { tree.now() };
    SyncPoint {
        deadline: due + TIMEOUT,
        detached: true,
        begun: Some(begin::new(resource.id, Work::Delete, true, due)),
        ..point::new(tree.new_id(), stack, Task::OrphanCheck { target, last }, due)
    }
}

/// Ends a check. The first one schedules the late one.
pub(super) fn end(tree: &mut Tree, id: PointId) -> Result<()> {
    let point = tree.point(id)?;
    point::end(tree, id)?;
    match &point.task {
        Task::OrphanCheck { target, last: false } => check_later(tree, target),
        _ => revoke::when_idle(tree),
    }
}

/// Ends a check that failed. No stack fails for it, but an event says what may be left.
pub(super) fn fail(tree: &mut Tree, id: PointId, cause: &Cause) -> Result<()> {
    let point = tree.point(id)?;
    if let Task::OrphanCheck { target, .. } = &point.task {
        let marker = target.object.marker.as_deref().unwrap_or_default();
        let message =
            format!("A duplicate marked {marker} may be left in the cloud: {}", cause.message);
        let cause = Cause { path: vec![target.name.clone()], message, ..cause.clone() };
        let status = Status::Failed(cause.into_failure(Action::Delete));
        let state = State { action: Action::Delete, status };
        event::record(tree, &Resource { state, ..(**target).clone() })?;
    }
    end(tree, id)
}
