//! Sending a tree's events to the sinks that its environment names.
//!
//! One point holds the range of events that are still to be sent. It is made or extended in the commit
//! that stores an event, so no crash loses one. It belongs to no traversal, and nothing waits for it.

use std::time::Duration;

use settle_schema::{PointId, Position, Stack, SyncPoint, Task};
use uuid::Uuid;

use super::{point, revoke};
use crate::tree::{Result, Tree};

/// How long after the latest event the sending may go on.
const TIMEOUT: Duration = Duration::from_secs(60 * 60);

/// Has the event at this position sent, if its stack has sinks.
pub(super) fn schedule(tree: &mut Tree, stack: &Stack, position: Position) -> Result<()> {
    if stack.definition.event_sinks.is_empty() {
        return Ok(());
    }
    // It follows from the root's id, so that one key finds it.
    let id = PointId(Uuid::from_u128(stack.root.0.as_u128() ^ (1 << 30)));
    let deadline = tree.now() + TIMEOUT;
    if tree.find_point(id)?.is_none() {
        let task = Task::Publish { after: Position(position.0 - 1), until: position };
        let point = point::new(id, &*tree.stack(stack.root)?, task, tree.now());
        tree.add_point(SyncPoint { deadline, detached: true, ..point });
    } else if let SyncPoint { task: Task::Publish { until, .. }, deadline: own, .. } =
        tree.point_mut(id)?
    {
        (*until, *own) = (position, deadline);
    }
    Ok(())
}

/// Notes that the events up to this position have been sent.
pub(super) fn advance(tree: &mut Tree, id: PointId, sent: Position) -> Result<()> {
    let point = tree.point_mut(id)?;
    match &mut point.task {
        Task::Publish { after, until } if sent < *until => {
            (*after, point.retries, point.deaths) = (sent, 0, 0);
            tree.make_due(id, tree.now())
        }
        _ => end(tree, id),
    }
}

/// Ends the sending, whether or not all has been sent. The next event begins it anew.
pub(super) fn end(tree: &mut Tree, id: PointId) -> Result<()> {
    tree.remove_point(id);
    revoke::when_idle(tree)
}
