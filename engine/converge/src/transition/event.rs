//! Changing a state and recording it, always together.

use settle_schema::{
    Action, Event, Phase, Requester, Resource, ResourceId, Stack, StackId, State, Status,
    TraversalMode,
};

use super::{notify, publish};
use crate::sensitivity::shown_id;
use crate::text::{abridge, path};
use crate::tree::{Result, Tree};

/// How much of a reason an event keeps, in bytes. The stack and the resource keep the rest.
const MAX_REASON: usize = 8 * 1024;

pub(super) fn set_stack(tree: &mut Tree, id: StackId, state: State) -> Result<()> {
    tree.stack_mut(id)?.state = state;
    let stack = tree.stack(id)?;
    if stack.snapshot.is_some() {
        return Ok(());
    }
    let event = Event {
        physical_id: Some(id.to_string()),
        requester: Some(Box::new(tree.requester().cloned().unwrap_or_else(|| Requester {
            request: stack.traversal.request.clone(),
            user: stack.traversal.user.clone(),
        }))),
        ..blank(tree, &stack, &stack.state, &stack.reason())
    };
    if tree.notifies {
        notify::leave(tree, &stack, &event.reason);
    }
    add(tree, &stack, event)
}

/// Records something that a user has done to a stack, and that is no change of its state.
pub(super) fn tell_of_stack(tree: &mut Tree, stack: &Stack, reason: &str) -> Result<()> {
    let state = State { action: Action::Signal, status: Status::Complete };
    let event =
        Event { physical_id: Some(stack.id.to_string()), ..blank(tree, stack, &state, reason) };
    add(tree, stack, event)
}

pub(super) fn set_resource(tree: &mut Tree, id: ResourceId, state: State) -> Result<()> {
    remark_on(tree, id, state, None)
}

/// Sets a resource's state, with a remark in place of the usual reason.
pub(super) fn remark_on(
    tree: &mut Tree,
    id: ResourceId,
    state: State,
    remark: Option<String>,
) -> Result<()> {
    let now = tree.now();
    let resource = tree.resource_mut(id)?;
    (resource.state, resource.remark, resource.updated_at) = (state, remark, now);
    let resource = tree.resource(id)?;
    record(tree, &resource)
}

/// Records a resource's state, whether or not the resource is still on record.
pub(super) fn record(tree: &mut Tree, resource: &Resource) -> Result<()> {
    tell(tree, resource, (resource.state.action, resource.state.status.phase()), &resource.reason())
}

/// Records something about a resource that is no change of its state.
pub(super) fn tell(
    tree: &mut Tree,
    resource: &Resource,
    (mut action, phase): (Action, Phase),
    reason: &str,
) -> Result<()> {
    let mut stack = tree.stack(resource.stack)?;
    // Users know nothing of a snapshot's own stack. Its root tells of the copies that are made, and
    // of those that are left behind.
    if stack.snapshot.is_some() {
        if action != Action::Create && phase != Phase::Failed {
            return Ok(());
        }
        (stack, action) = (tree.stack(stack.root)?, Action::Snapshot);
    }
    let blank = blank(tree, &stack, &resource.state, reason);
    let event = Event {
        abandons: action == Action::Delete && (blank.abandons || resource.retains_object()),
        resource: Some(resource.name.clone()),
        type_name: Some(resource.type_name.clone()),
        physical_id: shown_id(tree.catalog(), resource),
        action,
        phase,
        ..blank
    };
    add(tree, &stack, event)
}

fn add(tree: &mut Tree, stack: &Stack, event: Event) -> Result<()> {
    publish::schedule(tree, stack, event.position)?;
    tree.add_event(event);
    Ok(())
}

fn blank(tree: &Tree, stack: &Stack, state: &State, reason: &str) -> Event {
    Event {
        root: stack.root,
        position: tree.position().next(),
        stack: stack.id,
        stack_path: path(stack).to_vec(),
        resource: None,
        type_name: None,
        physical_id: None,
        action: state.action,
        phase: state.status.phase(),
        reason: abridge(reason, MAX_REASON).into_owned(),
        abandons: stack.traversal.mode == TraversalMode::Abandoning,
        requester: tree.requester().cloned().map(Box::new),
        heat_id: None,
        time: tree.now(),
    }
}
