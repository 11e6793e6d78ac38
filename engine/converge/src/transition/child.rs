//! Nested stacks. A child starts, and reports its end, in the same transaction as the change to the
//! point that waits for it, so neither can miss the other.

use std::collections::BTreeSet;
use std::time::Duration;

use settle_schema::{
    Action, ChildWait, Interrupt, Output, PointId, Schedule, Stack, StackId, Traversal,
    TraversalMode, Work,
};

use super::{NewStack, Start, begin, fail, moves, snapshot, start, wait};
use crate::plan;
use crate::text::path;
use crate::tree::{Result, Tree};

/// An operation on a resource's nested stack.
#[derive(Debug)]
pub struct NestedStart {
    /// The nested stack. It is made if the resource has no physical id yet.
    pub(crate) stack: StackId,
    /// Its name, if it is made.
    pub(crate) name: String,
    /// What it does, unless it is made.
    pub(crate) action: Action,
    pub(crate) start: Start,
    /// How long it may take, if that is less than its parent has.
    pub(crate) timeout: Option<Duration>,
}

/// Starts an operation on a point's nested stack, and parks the point until that ends.
pub(super) fn start_nested(tree: &mut Tree, id: PointId, nested: &NestedStart) -> Result<()> {
    let point = tree.point(id)?;
    let parent = tree.stack(point.stack)?;
    let work = begin::begun(&point)?.work;
    let mode = match work {
        Work::Adjust => TraversalMode::Normal,
        _ if parent.traversal.id != point.traversal => {
            return fail::fail(tree, id, &Interrupt::Superseded.into());
        }
        Work::Abandon => TraversalMode::Abandoning,
        Work::CleanUp => TraversalMode::CleaningUp,
        _ => parent.traversal.mode,
    };
    let (child, plan) = (nested.stack, &nested.start);
    begin::begun_mut(tree.point_mut(id)?)?.child = None;
    if !wait::go_on(tree, id, Some("its nested stack"))? {
        return Ok(());
    }

    let is_there = tree.resource(begin::begun(&point)?.resource)?.object.physical_id.is_some();
    if is_there && let Some(why) = moves::hindrance(tree, child, plan)? {
        return wait::park(tree, id, moves::PAUSE, Some(&format!("its turn, since {why}")));
    }

    let deadline = nested.timeout.map_or(point.deadline, |it| point.deadline.min(tree.now() + it));
    let resource = tree.resource_mut(begin::begun(&point)?.resource)?;
    resource.child_is_converged = false;
    let defers_clean_up =
        work == Work::Update && (point.has_users || parent.traversal.defers_clean_up);
    if defers_clean_up {
        // Until its update completes, it still requires all that its old resources may use.
        resource.deferred_requires = Some(Vec::from_iter(BTreeSet::from_iter(resource.uses())));
    }
    let own = start::traversal(plan, &parent.traversal.request, deadline);
    let mut traversal = Traversal { mode, waiter: Some(id), defers_clean_up, ..own };
    if work != Work::Adjust {
        traversal.user.clone_from(&parent.traversal.user);
        traversal.consent = parent.traversal.consent;
        traversal.replace.clone_from(&parent.traversal.replace);
    }
    if resource.object.physical_id.is_none() {
        resource.object.physical_id = Some(child.to_string());
        let path = [path(&parent), std::slice::from_ref(&resource.name)].concat();
        let new_stack = NewStack::below(&parent, child, &nested.name, path);
        start::create_stack(tree, new_stack, plan, traversal)?;
    } else if tree.stack(child)?.deleted_at.is_some() && nested.action == Action::Delete {
        // An earlier delete got this far, and was stopped before it heard so.
        begin::begun_mut(tree.point_mut(id)?)?.child = Some(ChildWait::Complete);
        return tree.make_due(id, tree.now());
    } else {
        tree.stack_mut(child)?.timeout_secs = parent.timeout_secs;
        start::restart(tree, child, nested.action, plan, traversal)?;
    }

    let point = tree.point_mut(id)?;
    begin::begun_mut(point)?.child = Some(ChildWait::Running { stack: child, traversal: plan.id });
    point.schedule = Schedule::Due(point.deadline);
    Ok(())
}

/// Tells the resource that holds a stack that no old resource is left in that, and whether another
/// update would find anything to do.
pub(super) fn report_clean(tree: &mut Tree, stack: &Stack, outputs: &[Output]) -> Result<()> {
    let Some(waiter) = stack.traversal.waiter else { return Ok(()) };
    let Some(point) = tree.find_point(waiter)? else { return Ok(()) };
    let Some(begun) = &point.begun else { return Ok(()) };
    // A group that has been scaled may go back to the size that its template gives.
    let is_converged = matches!(begun.work, Work::Create | Work::Update)
        && plan::has_converged(tree.catalog(), stack, &tree.resources_of(stack.id)?, outputs);
    let holder = tree.resource_mut(begun.resource)?;
    (holder.deferred_requires, holder.child_is_converged) = (None, is_converged);
    Ok(())
}

/// Wakes the point that waits for a stack's traversal, if one still does.
pub(super) fn tell_parent(tree: &mut Tree, stack: StackId, end: ChildWait) -> Result<()> {
    let record = tree.stack(stack)?;
    if let (Some(_), ChildWait::Failed(failure)) = (&record.snapshot, &end) {
        return snapshot::tell_root(tree, &record, failure.clone());
    }
    let traversal = &record.traversal;
    let Some(waiter) = traversal.waiter else { return Ok(()) };
    let Some(point) = tree.find_point(waiter)? else { return Ok(()) };
    let awaited = Some(ChildWait::Running { stack, traversal: traversal.id });
    if point.begun.as_ref().is_some_and(|begun| begun.child == awaited) {
        begin::begun_mut(tree.point_mut(waiter)?)?.child = Some(end);
        wait::wake(tree, waiter)?;
    }
    Ok(())
}
