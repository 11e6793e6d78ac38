//! Snapshots. Each is a hidden stack whose resources are the copies, so making and deleting them are
//! traversals like any other, with intents, markers and orphan checks.
//!
//! Where the root's operation depends on a snapshot's, the root's final point waits for the
//! snapshot's.

use settle_schema::{
    Action, FailureReason, Key, Map, Resource, SnapshotOf, Stack, StackId, Traversal,
};

use super::{NewStack, Start, fail, launch, point, start};
use crate::plan::{self, Node};
use crate::tree::{Result, Tree};

/// A snapshot that has been planned, outside the lock.
pub(crate) struct Planned {
    pub(crate) id: StackId,
    pub(crate) of: SnapshotOf,
    /// The name, the type and the properties of each copy.
    pub(crate) parts: Vec<(Node, Map)>,
}

/// Starts the making of a snapshot, for which the root's new traversal waits.
pub(crate) fn take(tree: &mut Tree, planned: &Planned) -> Result<()> {
    let root = tree.stack(tree.root())?;
    tree.stack_mut(root.id)?.snapshots.push(planned.id);
    let start =
        Start { id: tree.new_id(), definition: Some(root.definition.clone()), ..Start::bare() };
    let new_stack = NewStack::below(&root, planned.id, &root.name, Vec::new());
    start::insert_stack(tree, new_stack, &start, for_root(&root, &start))?;
    let (position, snapshot) = (tree.position(), tree.stack_mut(planned.id)?);
    (snapshot.snapshot, snapshot.history.previous_until) = (Some(planned.of.clone()), position);
    for (node, properties) in &planned.parts {
        let part = plan::unbuilt(tree.new_id(), root.id, planned.id, node, tree.now());
        tree.put_resource(Resource { properties: properties.clone().into(), ..part });
    }
    launch::launch(tree, planned.id, Action::Create, &start)?;
    make_root_wait(tree, &root, planned.id)
}

/// Starts the deletion of every snapshot, for which the root's final point waits.
///
/// It is tried before the root's resources go, since a copy may hold on to a volume. What fails then
/// is tried again after them, since a server may hold on to the image that it was restored from.
pub(super) fn delete_all(tree: &mut Tree, root: &Stack) -> Result<()> {
    let keys = |&id| [Key::Stack(id), Key::ResourcesOfStack(id), Key::PointsOfStack(id)];
    tree.need(root.snapshots.iter().flat_map(keys))?;
    for &id in &root.snapshots {
        let start = Start { id: tree.new_id(), ..Start::bare() };
        start::restart(tree, id, Action::Delete, &start, for_root(root, &start))?;
        make_root_wait(tree, root, id)?;
    }
    Ok(())
}

/// Fails the root's operation, if that waits for the snapshot's.
pub(super) fn tell_root(tree: &mut Tree, snapshot: &Stack, failure: FailureReason) -> Result<()> {
    let root = tree.stack(snapshot.root)?;
    if snapshot.traversal.waiter != Some(point::final_id(&root)) || !root.state.is_in_progress() {
        return Ok(());
    }
    if root.state.action == Action::Delete && !tree.resources_of(root.id)?.is_empty() {
        return point::report_to(tree, &[point::final_id(&root)]);
    }
    let origins = snapshot.snapshot.as_ref().map(|of| &of.origins);
    let origin = origins.zip(failure.path.first()).and_then(|(origins, part)| origins.get(part));
    let action = root.state.action;
    let message = match action {
        Action::Delete => {
            format!("its copy in snapshot {} is left: {}", snapshot.id, failure.message)
        }
        _ => failure.message,
    };
    let path = origin.map(|origin| origin.path.clone()).unwrap_or_default();
    let failure = FailureReason { kind: failure.kind, path, message, action };
    fail::fail_stack(tree, root.id, action, failure, false)
}

/// Whether a stack is a snapshot that is being deleted on its own, which no operation stops.
pub(super) fn is_deleted_alone(stack: &Stack) -> bool {
    stack.snapshot.is_some() && stack.traversal.waiter.is_none()
}

fn for_root(root: &Stack, start: &Start) -> Traversal {
    let Traversal { request, deadline, mode, .. } = &root.traversal;
    let own = start::traversal(start, request, *deadline);
    Traversal { mode: *mode, waiter: Some(point::final_id(root)), ..own }
}

fn make_root_wait(tree: &mut Tree, root: &Stack, snapshot: StackId) -> Result<()> {
    let (awaited, waiter) = (point::final_id(&*tree.stack(snapshot)?), point::final_id(root));
    tree.point_mut(awaited)?.dependents.push(waiter);
    point::block(tree.point_mut(waiter)?);
    Ok(())
}
