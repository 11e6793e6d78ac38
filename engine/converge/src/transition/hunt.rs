//! Hunting twins.
//!
//! A database cannot stop a request that is already on its way to a cloud. So when a create went
//! unanswered, an object with its marker may turn up at any later time. A hunt is a point that
//! belongs to no traversal, outlives the resource and even the stack, and deletes such objects. It
//! looks once as soon as the create has ended, before the stack completes, and once more much later.
//! After a delete, which does its own looking, only the late look is left.

use std::time::Duration;

use serde_json::Value;
use settle_schema::{
    Action, Begun, Deletion, Map, Object, PointId, Resource, Stack, State, Status, SyncPoint, Task,
    TraversalMode, Work,
};

use super::{Cause, event, point, revoke};
use crate::{Halt, Tree};

/// The time until the late look: longer than any API or proxy holds a request.
const LATE: Duration = Duration::from_secs(10 * 60);

/// The time that one look may take, with the deletions that follow from it.
const LOOK: Duration = Duration::from_secs(60 * 60);

/// Starts a hunt if an action that has just completed calls for one.
pub(super) fn after(tree: &mut Tree<'_>, work: Work, resource: &Resource) -> Result<(), Halt> {
    match work {
        Work::Create if resource.object.in_doubt => look_now(tree, resource, None, &[]),
        Work::Delete if resource.object.in_doubt => look_later(tree, resource),

        _ => Ok(()),
    }
}

/// Starts a hunt if a point that is failing was a create in doubt. What it may have made would
/// stand in the way of a replacement, so whatever waited for the point waits for the hunt.
pub(super) fn after_failure(tree: &mut Tree<'_>, point: &SyncPoint) -> Result<(), Halt> {
    let Some(begun) = point.begun.as_ref().filter(|begun| begun.work == Work::Create) else {
        return Ok(());
    };
    let resource = tree.resource(begun.resource)?;
    let deleting = tree.stack(point.stack)?.state.action == Action::Delete;
    if resource.object.in_doubt && !deleting {
        look_now(tree, &resource, None, &point.dependents)?;
    }
    Ok(())
}

/// Starts a hunt for the object that a worker made after it had lost its claim.
pub(super) fn stray(tree: &mut Tree<'_>, made: &Resource) -> Result<(), Halt> {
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
    look_now(tree, made, Some(&made.object), &[])
}

/// Adds a first look, which holds up these points and the completion of the stack.
fn look_now(
    tree: &mut Tree<'_>,
    resource: &Resource,
    known: Option<&Object>,
    waiting: &[PointId],
) -> Result<(), Halt> {
    let stack = tree.stack(resource.stack)?;
    let hunt = new(tree, &stack, resource, known, false);
    let waiting = waiting.iter().copied().chain([point::final_id(&stack)]).collect();
    point::add_ahead_of(tree, &stack, hunt, waiting)
}

fn look_later(tree: &mut Tree<'_>, resource: &Resource) -> Result<(), Halt> {
    let stack = tree.stack(resource.stack)?;
    let hunt = new(tree, &stack, resource, None, true);
    tree.add_point(hunt);
    Ok(())
}

fn new(
    tree: &mut Tree<'_>,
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
        deadline: due + LOOK,
        detached: true,
        begun: Some(Begun {
            resource: resource.id,
            work: Work::Delete,
            outside: true,
            since: due,
            requires: Vec::new(),
            progress: Value::Null,
            waiting_for: None,
            child: None,
        }),
        ..point::new(tree.new_id(), stack, Task::OrphanCheck { target, last }, due)
    }
}

/// Ends one look, and with the last one the hunt.
pub(super) fn end_look(tree: &mut Tree<'_>, id: PointId) -> Result<(), Halt> {
    let point = tree.point(id)?;
    point::end(tree, id)?;
    match &point.task {
        Task::OrphanCheck { target, last: false } => look_later(tree, target),
        _ => revoke::when_idle(tree),
    }
}

/// Ends a look that failed. No stack fails for it, but an event says what may be left.
pub(super) fn fail(tree: &mut Tree<'_>, id: PointId, cause: &Cause) -> Result<(), Halt> {
    let point = tree.point(id)?;
    if let Task::OrphanCheck { target, .. } = &point.task {
        let marker = target.object.marker.as_deref().unwrap_or_default();
        let message = format!("A twin marked {marker} may be left in the cloud: {}", cause.message);
        let cause = Cause { path: vec![target.name.clone()], message, ..cause.clone() };
        let status = Status::Failed(cause.into_failure(Action::Delete));
        let state = State { action: Action::Delete, status };
        event::record(tree, &Resource { state, ..(**target).clone() })?;
    }
    end_look(tree, id)
}
