//! Taking and giving up sync points.

use std::sync::Arc;
use std::time::Duration;

use settle_schema::{PointId, Schedule, SyncPoint, Task, Timestamp, WorkerId};

use super::{Cause, adjust, batch, deadline, fail, repair, skip, wait};
use crate::tree::{Result, Tree};

/// From this many deaths in a row, a point pauses before it is claimed again. The pauses differ,
/// which separates a task that kills its worker from those that only ran beside it.
const DEATHS_BEFORE_BACKOFF: u32 = 3;

/// At this many deaths in a row, a point fails.
const MAX_DEATHS: u32 = 10;

/// A claim: a point as it stood when a worker took it or last committed to it.
#[derive(Clone, Debug)]
pub struct Assignment {
    /// The point. Its worker and epoch are the condition of the next commit.
    pub point: Arc<SyncPoint>,
    /// The database's time then.
    pub now: Timestamp,
    /// Whether it has just been taken from a dead worker.
    pub taken_over: bool,
}

/// Claims a point for a worker, if it is due or its holder is dead.
///
/// A point that is interrupted or out of time is ended here, so ending it needs no step that could
/// itself fail.
pub fn claim(tree: &mut Tree, id: PointId, worker: WorkerId) -> Result<Option<Assignment>> {
    let Some(point) = tree.find_point(id)? else { return Ok(None) };
    let holder_died = match point.schedule {
        Schedule::Due(time) if time <= tree.now() => false,
        Schedule::Claimed(holder) if holder != worker && !tree.has_heartbeat(holder)? => true,
        _ => return Ok(None),
    };
    if point.skipped {
        return skip::skip(tree, id).map(|()| None);
    }
    if let Some(cause) = deadline::reason_to_end(tree, &point)? {
        return fail::fail(tree, id, &cause).map(|()| None);
    }
    if let Task::NextBatch(between) = &point.task {
        return batch::advance(tree, id, between).map(|()| None);
    }
    if let (Task::Adjust { name, .. }, None) = (&point.task, &point.begun)
        && !adjust::begin(tree, &point, name)?
    {
        return Ok(None);
    }
    if repair::is_repair(&point) && point.begun.is_none() && !repair::take_turn(tree, id)? {
        return Ok(None);
    }
    let deaths = point.deaths + u32::from(holder_died);
    tree.point_mut(id)?.deaths = deaths;
    if holder_died && deaths >= MAX_DEATHS {
        let message = format!("{deaths} workers in a row died while working on this");
        fail::fail(tree, id, &Cause::new("WorkerLost", message))?;
        return Ok(None);
    }
    if holder_died && deaths >= DEATHS_BEFORE_BACKOFF {
        let pause = Duration::from_secs(1 << (deaths - DEATHS_BEFORE_BACKOFF));
        wait::sleep(tree, id, wait::jittered(pause, &point))?;
        return Ok(None);
    }
    let point = tree.point_mut(id)?;
    point.schedule = Schedule::Claimed(worker);
    point.woken = false;
    Ok(Some(Assignment { taken_over: holder_died, ..renew(tree, id)? }))
}

/// Raises the epoch of a claim, so that no earlier assignment can commit.
pub(super) fn renew(tree: &mut Tree, id: PointId) -> Result<Assignment> {
    tree.point_mut(id)?.epoch += 1;
    Ok(Assignment { point: tree.point(id)?, now: tree.now(), taken_over: false })
}

/// Gives up a claim that a worker holds in the database but not in memory.
pub fn release(tree: &mut Tree, id: PointId, worker: WorkerId) -> Result<()> {
    if tree.find_point(id)?.is_some_and(|point| point.schedule == Schedule::Claimed(worker)) {
        tree.make_due(id, tree.now())?;
    }
    Ok(())
}
