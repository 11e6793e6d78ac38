//! Completing a traversal, and starting its rollback.

use std::time::Duration;

use settle_resources::GENERATED;
use settle_schema::{
    Action, ChildWait, Output, PointId, Schedule, State, Status, SyncPoint, Task, Traversal,
    TraversalMode,
};

use super::repair::is_repair;
use super::{
    Cause, Start, child, deadline, event, fail, hand_over, launch, limit, moves, point, revoke,
    snapshot, start,
};
use crate::plan::Graph;
use crate::tree::{Result, Tree};

/// Handles a traversal's final point: plans the deletion of what is stale, and when nothing is,
/// completes the stack.
///
/// Stale resources are found from the records alone, so this also catches up on the clean-up that
/// earlier operations failed or were stopped before they reached.
pub(super) fn finish(tree: &mut Tree, id: PointId, outputs: &[Output]) -> Result<()> {
    let point = tree.point(id)?;
    let stack = tree.stack(point.stack)?;
    let (now, action) = (tree.now(), stack.state.action);
    if let Some(failure) = stack.traversal.failure.clone() {
        return fail::fail_stack(tree, stack.id, action, failure, stack.rollback_on_failure);
    }
    // A group's later batches may yet take them in.
    if let Some(path) = stack.arrivals.first()
        && stack.converges()
        && !stack.definition.template_name.starts_with(GENERATED)
    {
        let message = format!(
            "a resource has been moved to {path}, and no template has one there; add it, or move it on"
        );
        let failure = Cause::new("InvalidTemplateReference", message).into_failure(action);
        return fail::fail_stack(tree, stack.id, action, failure, stack.rollback_on_failure);
    }
    let tidies = stack.converges() || action == Action::Delete;
    let mut stale = if tidies { tree.resources_of(stack.id)? } else { Vec::new() };
    stale.retain(|resource| resource.is_stale() || resource.deferred_requires.is_some());
    let to_delete = if stack.traversal.defers_clean_up { &[] } else { &stale[..] };
    if !to_delete.is_empty() || (tidies && tree.points_of(stack.id)?.iter().any(|it| is_repair(it)))
    {
        let mut last = (*point).clone();
        let mut points = launch::clean_up(tree, &stack, to_delete, &mut last)?;
        launch::wait_for_begun(tree, &stack, &mut points, &mut last)?;
        points.into_iter().chain([last]).for_each(|point| tree.add_point(point));
        return Ok(());
    }
    if action == Action::Delete && !stack.snapshots.is_empty() {
        return snapshot::delete_all(tree, &stack);
    }

    if stack.converges() && hand_over::calls_for_revisit(tree, &stack)? {
        tree.point_mut(id)?.task = Task::Revisit;
        return tree.make_due(id, now);
    }
    if stack.converges() && stale.is_empty() {
        child::report_clean(tree, &stack, outputs)?;
    }
    point::end(tree, id)?;
    deadline::remove_timeout(tree, &stack)?;
    let record = tree.stack_mut(stack.id)?;
    if tidies {
        record.previous = None;
        record.hand_overs.clear();
        // A rollback may lead back to a template that failed, and whose resource now has such an object.
        record.history.imported.retain(|_| stack.traversal.mode == TraversalMode::RollingBack);
        // Old resources that are left may hold them.
        record.former_secrets.0.retain(|_| !stale.is_empty());
    }
    if action == Action::Delete {
        record.deleted_at = Some(now);
        if stack.snapshot.is_some() {
            tree.stack_mut(stack.root)?.snapshots.retain(|id| *id != stack.id);
        }
    } else if stack.converges() {
        record.outputs = Some(outputs.to_vec());
        limit::check("The stack's outputs", record, limit::RECORD)?;
    }
    event::set_stack(tree, stack.id, State { action, status: Status::Complete })?;
    if stack.parent.is_none() {
        revoke::when_idle(tree)?;
    }
    child::tell_parent(tree, stack.id, ChildWait::Complete)
}

/// Plans the root's resources once more, ahead of its final point. Those that have made way take
/// their claims back, and whatever depends on their attributes follows.
pub(super) fn revisit(tree: &mut Tree, id: PointId, graph: &Graph) -> Result<()> {
    let point = tree.point(id)?;
    let stack = tree.stack(point.stack)?;
    let mut last =
        SyncPoint { task: Task::Finish, schedule: Schedule::Due(tree.now()), ..(*point).clone() };
    let mut points = launch::converge(tree, &stack, graph, &mut last)?;
    launch::wait_for_begun(tree, &stack, &mut points, &mut last)?;
    points.into_iter().chain([last]).for_each(|point| tree.add_point(point));
    Ok(())
}

/// Starts the rollback that a point stands for. It has a deadline of its own.
pub(super) fn roll_back(tree: &mut Tree, id: PointId, plan: &Start) -> Result<()> {
    let stack = tree.point(id)?.stack;
    let stack = tree.stack(stack)?;
    if moves::hindrance(tree, stack.id, plan)?.is_some() {
        return tree.make_due(id, tree.now() + moves::PAUSE);
    }
    let deadline = tree.now() + Duration::from_secs(stack.timeout_secs);
    let traversal = Traversal {
        mode: TraversalMode::RollingBack,
        consent: stack.traversal.consent,
        replace: stack.traversal.replace.clone(),
        user: stack.traversal.user.clone(),
        ..start::traversal(plan, &stack.traversal.request, deadline)
    };
    start::restart(tree, stack.id, Action::Rollback, plan, traversal)
}
