//! Making sync points, joining them, and reporting to them.

use std::collections::BTreeSet;

use settle_schema::{Key, Pause, PointId, ResourceId, Schedule, Stack, SyncPoint, Task, Timestamp};

use crate::tree::{Result, Tree};

/// A point of a stack's current traversal, due now.
pub(super) fn new(id: PointId, stack: &Stack, task: Task, now: Timestamp) -> SyncPoint {
    SyncPoint {
        id,
        root: stack.root,
        stack: stack.id,
        traversal: stack.traversal.id,
        task,
        schedule: Schedule::Due(now),
        dependents: Vec::new(),
        epoch: 0,
        deaths: 0,
        retries: 0,
        deadline: stack.traversal.deadline,
        begun: None,
        detached: false,
        interrupt: None,
        must_replace: false,
        woken: false,
        pause: Pause::None,
        discarded: 0,
        skipped: false,
        handed_over: false,
        has_users: false,
        inputs: None,
        awaits: None,
    }
}

/// What a task names to work on.
pub(crate) enum Subject<'a> {
    /// Whichever resource has this name.
    Name(&'a String),
    Record(ResourceId),
    None,
}

pub(crate) fn subject(task: &Task) -> Subject<'_> {
    match task {
        Task::Converge { name } | Task::Adjust { name, .. } | Task::Repair { name, .. } => {
            Subject::Name(name)
        }
        Task::CleanUp { resource }
        | Task::CleanUpNested { resource }
        | Task::Visit { resource }
        | Task::Copy { resource } => Subject::Record(*resource),
        _ => Subject::None,
    }
}

/// The id of the final point of a stack's current traversal.
pub(super) fn final_id(stack: &Stack) -> PointId {
    PointId(stack.traversal.id.0)
}

/// Makes a point wait for one more report.
pub(super) fn block(point: &mut SyncPoint) {
    point.schedule = match point.schedule {
        Schedule::Blocked(count) => Schedule::Blocked(count + 1),
        Schedule::Due(_) | Schedule::Claimed(_) => Schedule::Blocked(1),
    };
}

/// Adds the edges among new points, and from those that have none to the final point.
pub(super) fn join(
    points: &mut [SyncPoint],
    edges: impl IntoIterator<Item = (usize, usize)>,
    last: &mut SyncPoint,
) {
    for (first, then) in edges {
        let id = points[then].id;
        points[first].dependents.push(id);
        block(&mut points[then]);
    }
    for leaf in points.iter_mut().filter(|point| point.dependents.is_empty()) {
        leaf.dependents.push(last.id);
        block(last);
    }
}

/// Adds a point that belongs to no traversal, for which those of these that are blocked wait too.
pub(super) fn add_ahead_of(
    tree: &mut Tree,
    stack: &Stack,
    mut point: SyncPoint,
    waiting: BTreeSet<PointId>,
) -> Result<()> {
    tree.need(waiting.iter().copied().map(Key::Point))?;
    for id in waiting {
        if tree.find_point(id)?.is_some_and(|it| matches!(it.schedule, Schedule::Blocked(_))) {
            block(tree.point_mut(id)?);
            point.dependents.push(id);
            super::deadline::guard(tree, stack, &point)?;
        }
    }
    tree.add_point(point);
    Ok(())
}

/// Tells each of these points that a predecessor has ended. One that was dropped is passed over.
pub(super) fn report_to(tree: &mut Tree, dependents: &[PointId]) -> Result<()> {
    tree.need(dependents.iter().copied().map(Key::Point))?;
    for &id in dependents {
        match tree.find_point(id)?.map(|point| point.schedule) {
            Some(Schedule::Blocked(count @ 2..)) => {
                tree.point_mut(id)?.schedule = Schedule::Blocked(count - 1);
            }
            Some(Schedule::Blocked(_)) => tree.make_due(id, tree.now())?,
            _ => {}
        }
    }
    Ok(())
}

/// Removes a point, and lets its dependents go on.
pub(super) fn end(tree: &mut Tree, id: PointId) -> Result<()> {
    let point = tree.point(id)?;
    tree.remove_point(id);
    report_to(tree, &point.dependents)
}

/// The name of the resource whose object a point has begun to work on. A late orphan check
/// counts as no work: nothing should wait for it.
pub(super) fn busy_with(tree: &mut Tree, point: &SyncPoint) -> Result<Option<String>> {
    Ok(match (&point.task, &point.begun) {
        (Task::OrphanCheck { target, last }, _) => (!last).then(|| target.name.clone()),
        (Task::Repair { name, .. }, _) => Some(name.clone()),
        (_, Some(begun)) => Some(tree.resource(begun.resource)?.name.clone()),
        (_, None) => None,
    })
}
