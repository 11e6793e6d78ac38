//! Timers for the points that this worker has parked.
//!
//! They make a wait end on time, where the sweep would add up to an interval. Losing them costs no
//! more than that.

use std::time::Duration;

use futures::{FutureExt, StreamExt};
use settle_converge::{Engine, PointRef};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::time::DelayQueue;

/// Beyond this many timers, waits are left to the sweep.
const CAPACITY: usize = 1 << 18;

/// Covers the rounding of the database's clock: a claim that comes early is refused.
const MARGIN: Duration = Duration::from_millis(5);

/// `DelayQueue` panics at a delay of about two years.
const LONGEST: Duration = Duration::from_hours(366 * 24);

/// Dispatches each parked task again when its pause has passed.
pub(crate) async fn run(engine: Engine, mut parked: UnboundedReceiver<(PointRef, Duration)>) {
    let mut timers = DelayQueue::new();
    loop {
        tokio::select! {
            biased;
            Some(first) = timers.next() => {
                // Tasks that are due together share a message, and so a commit.
                let due = std::iter::successors(Some(first), |_| timers.next().now_or_never()?);
                engine.dispatch(due.map(|timer| timer.into_inner()).collect());
            }
            Some((task, pause)) = parked.recv() => {
                if timers.len() < CAPACITY {
                    timers.insert(task, pause.min(LONGEST) + MARGIN);
                }
            }
            else => return,
        }
    }
}
