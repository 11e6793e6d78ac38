//! Putting right what an action has left wrong, outside any operation.
//!
//! There are two causes. A resource has given up an address or a port for a replacement that then
//! did not come to work; or a worker's call arrived after its claim had ended, and perhaps after
//! later calls. Either leaves a point that belongs to no traversal. Only a delete stops it, it
//! begins when nothing else is at work on its name, and later operations wait for it.

use std::time::Duration;

use settle_schema::{Action, Ownership, PointId, Resource, Stack, Status, SyncPoint, Task, Work};

use super::{orphan, point, wait};
use crate::plan;
use crate::tree::{Result, Tree};

/// How often a point looks whether the others have left its name.
const POLL: Duration = Duration::from_secs(1);
/// The time that a repair has, beyond the deadline of an operation that it may have to wait for.
const TIME: Duration = Duration::from_secs(60 * 60);

/// An action of which a call that may have changed something has passed the gate.
#[derive(Debug)]
pub struct Acted {
    /// The worker's copy of the resource.
    pub resource: Resource,
    /// What was being done to it.
    pub work: Work,
}

pub(super) fn is_repair(point: &SyncPoint) -> bool {
    matches!(point.task, Task::Repair { .. })
}

/// Adds a repair if a point that is ending without success has begun a hand-over. Later operations
/// that waited for the point wait for the repair.
pub(super) fn after_failure(tree: &mut Tree, ending: &SyncPoint) -> Result<()> {
    let (Task::Converge { name }, true) = (&ending.task, ending.handed_over) else { return Ok(()) };
    let stack = tree.stack(ending.stack)?;
    let task = Task::Repair { name: name.clone(), late: None, unsettled: Vec::new() };
    let repair = new(tree, &stack, task);
    let waiting = ending.dependents.iter().copied().filter(|_| ending.detached);
    point::add_ahead_of(tree, &stack, repair, waiting.collect())
}

/// Adds a repair for a call whose worker has had its result refused.
pub(super) fn after_late_call(tree: &mut Tree, acted: &Acted) -> Result<()> {
    let Acted { resource, work } = acted;
    // Such objects are known by what they say, so a late call hits that of a replacement too.
    let is_exclusive = tree.type_is(resource, |kind| kind.release_deletes);
    let removes = matches!(work, Work::Delete | Work::Discard);
    let remakes = is_exclusive && !removes && *work != Work::Release;
    if remakes && tree.find_resource(resource.id)?.is_none() {
        orphan::after_lost_claim(tree, resource)?;
    }
    let named = tree.resources_named(resource.stack, &resource.name)?;
    let Some(current) = named.iter().find(|it| !it.is_stale()) else { return Ok(()) };
    let (late, unsettled) = match work {
        Work::Release | Work::Reclaim | Work::Acquire => (None, vec![resource.id, current.id]),
        _ if removes && is_exclusive => (None, vec![current.id]),
        _ if removes => return Ok(()),
        _ if current.id != resource.id => {
            let Some(old) = named.iter().find(|it| it.id == resource.id) else { return Ok(()) };
            // A rollback may want it back, and it may have taken what it had handed over.
            tree.resource_mut(old.id)?.must_observe = true;
            if old.ownership == Ownership::Held {
                return Ok(());
            }
            (None, vec![old.id, current.id])
        }
        _ => (Some(*work), Vec::new()),
    };
    let stack = tree.stack(resource.stack)?;
    let repair = new(tree, &stack, Task::Repair { name: resource.name.clone(), late, unsettled });
    tree.add_point(repair);
    Ok(())
}

fn new(tree: &mut Tree, stack: &Stack, task: Task) -> SyncPoint {
    let now = tree.now();
    let deadline = stack.traversal.deadline.max(now) + TIME;
    SyncPoint { deadline, detached: true, ..point::new(tree.new_id(), stack, task, now) }
}

/// Whether a repair that has no action under way may be claimed. If not, it has been parked or ended.
pub(super) fn take_turn(tree: &mut Tree, id: PointId) -> Result<bool> {
    let own = tree.point(id)?;
    let Task::Repair { name, late, unsettled } = &own.task else { return Ok(true) };
    let named = tree.resources_named(own.stack, name)?;
    let deleting = tree.stack(tree.root())?.state.action == Action::Delete;
    let Some(current) = named.iter().find(|it| !it.is_stale() && !deleting) else {
        // Its name has left the template. It needs its claims back only if that update fails.
        if let Some(owner) =
            plan::in_service(&named).filter(|it| it.ownership != Ownership::Held && !deleting)
        {
            super::hand_over::leave_to_root(tree, owner)?;
        }
        return point::end(tree, id).map(|()| false);
    };
    let is_named = |id| named.iter().any(|resource| resource.id == id);
    let points = tree.points_of(own.stack)?;
    let behind = plan::behind(id, points.iter().map(|it| &**it));
    let is_ahead = |other: &SyncPoint| match (&other.task, &other.begun) {
        _ if behind.contains(&other.id) => false,
        (Task::OrphanCheck { target, last }, _) => !last && target.name == *name,
        (_, Some(begun)) => is_named(begun.resource),
        (Task::Converge { name: theirs }, None) => theirs == name,
        (Task::Repair { name: theirs, .. }, None) => theirs == name && other.is_claimed(),
        (Task::CleanUp { resource } | Task::Visit { resource }, None) => is_named(*resource),
        _ => false,
    };
    if points.iter().any(|other| is_ahead(other)) {
        return wait::sleep(tree, id, POLL).map(|()| false);
    }
    for resource in named.iter().filter(|it| unsettled.contains(&it.id) && plan::has_object(it)) {
        let resource = tree.resource_mut(resource.id)?;
        resource.ownership = Ownership::Unknown;
        resource.release.iter_mut().for_each(|release| release.claims.clear());
    }
    // An action here would overwrite the record of a failure or of a suspension.
    let is_visit = matches!(late, Some(Work::Suspend | Work::Resume));
    let may_act = current.state.status == Status::Complete
        && (is_visit || current.state.action != Action::Suspend);
    if late.is_some() && !may_act {
        tree.resource_mut(current.id)?.must_observe = true;
    }
    let late = late.filter(|_| may_act);
    tree.point_mut(id)?.task = Task::Repair { name: name.clone(), late, unsettled: Vec::new() };
    Ok(true)
}
