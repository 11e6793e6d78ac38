//! Waiting and waking. A parked point is a row with a due time, and has no worker.

use std::time::Duration;

use settle_schema::{ChildWait, PointId, Resource, Schedule, SyncPoint};

use super::{Cause, deadline, fail};
use crate::text::abridge;
use crate::tree::{Result, Tree};

/// How many steps in a row may fail in a way that may pass. Their pauses add up to 1.5 to 3 minutes.
const MAX_FAILURES: u32 = 9;
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(30);

/// The most bytes of a description of a wait.
const MAX_WORDS: usize = 1024;

/// Notes what a point waits for, and answers whether it may go on. If not, it has been failed.
pub(super) fn go_on(tree: &mut Tree, id: PointId, on: Option<&str>) -> Result<bool> {
    if let Some((begun, on)) = tree.point_mut(id)?.begun.as_mut().zip(on) {
        begun.waiting_for = Some(abridge(on, MAX_WORDS).into_owned());
    }
    let point = tree.point(id)?;
    match deadline::reason_to_end(tree, &point)? {
        Some(cause) => fail::fail(tree, id, &cause).map(|()| false),
        None => Ok(true),
    }
}

/// Notes that a step has heard of the end of its nested stack's operation, and waits for something
/// else now. A point that only had to pass that end on may run late; this one may not.
pub(super) fn move_on(tree: &mut Tree, id: PointId) -> Result<()> {
    if let Some(begun) = &mut tree.point_mut(id)?.begun {
        begun.child.take_if(|child| *child == ChildWait::Complete);
    }
    Ok(())
}

/// Parks a point whose step went well.
pub(super) fn park(tree: &mut Tree, id: PointId, pause: Duration, on: Option<&str>) -> Result<()> {
    if go_on(tree, id, on)? {
        let point = tree.point_mut(id)?;
        (point.deaths, point.retries) = (0, 0);
        sleep(tree, id, pause)?;
    }
    Ok(())
}

/// Parks a point whose step failed in a way that may pass, or fails it if that keeps happening.
pub(super) fn retry(tree: &mut Tree, id: PointId, cause: &Cause, failures: u32) -> Result<()> {
    if failures >= MAX_FAILURES {
        return fail::fail(tree, id, cause);
    }
    if go_on(tree, id, Some(&format!("another try, after: {}", cause.message)))? {
        let point = tree.point_mut(id)?;
        (point.deaths, point.retries) = (0, failures);
        let pause = (FIRST_RETRY * (1 << failures.saturating_sub(1))).min(LONGEST_RETRY);
        let pause = jittered(pause, point);
        sleep(tree, id, pause)?;
    }
    Ok(())
}

/// Ends a claim, and makes the point due after a pause.
pub(super) fn sleep(tree: &mut Tree, id: PointId, pause: Duration) -> Result<()> {
    let now = tree.now();
    let point = tree.point_mut(id)?;
    // What woke it came after its step had looked, so the step must look again.
    let due = if std::mem::take(&mut point.woken) { now } else { now + pause };
    let due = if deadline::only_concludes(point) { due } else { due.min(point.deadline) };
    tree.make_due(id, due)
}

/// Has a point stepped as soon as can be.
pub(super) fn wake(tree: &mut Tree, id: PointId) -> Result<()> {
    let now = tree.now();
    match tree.point(id)?.schedule {
        Schedule::Due(time) => tree.make_due(id, time.min(now))?,
        Schedule::Claimed(_) => {
            tree.point_mut(id)?.woken = true;
            tree.announce(id, now);
        }
        Schedule::Blocked(_) => {}
    }
    Ok(())
}

/// Has the action on a resource stepped as soon as can be, if one is under way.
pub(crate) fn wake_action(tree: &mut Tree, resource: &Resource) -> Result<()> {
    let Some(id) = resource.active_point else { return Ok(()) };
    if tree.find_point(id)?.is_some_and(|point| point.begun.is_some()) {
        wake(tree, id)?;
    }
    Ok(())
}

/// One to two times the pause, by the random bits of the point's id.
pub(super) fn jittered(pause: Duration, point: &SyncPoint) -> Duration {
    let chance = point.id.0.as_bytes()[12 + (point.epoch % 4) as usize];
    pause + pause * u32::from(chance) / 256
}
