//! Reminders of the points that this worker parked.
//!
//! They make a wait end on time, where the sweep would add up to an interval. Losing them costs no
//! more than that.

use std::{cmp::Reverse, collections::BinaryHeap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use settle_converge::Task;
use tokio::{
    sync::Notify,
    time::{Instant, timeout_at},
};

use crate::worker::Shared;

/// Beyond this, waits are left to the sweep.
const CAPACITY: usize = 1 << 18;

/// Covers the rounding of the database's clock: a claim that comes early is turned away.
const MARGIN: Duration = Duration::from_millis(5);

#[derive(Default)]
pub(crate) struct Timers {
    queue: Mutex<BinaryHeap<Reverse<(Instant, Task)>>>,
    added: Notify,
}

impl Timers {
    pub(crate) fn add(&self, parked: Vec<(Task, Duration)>) {
        if parked.is_empty() {
            return;
        }
        let now = Instant::now() + MARGIN;
        let mut queue = self.queue.lock();
        let room = CAPACITY.saturating_sub(queue.len());
        queue.extend(
            parked.into_iter().take(room).map(|(task, pause)| Reverse((now + pause, task))),
        );
        self.added.notify_one();
    }

    /// The tasks whose time has come, and the time of the next.
    fn take_due(&self) -> (Vec<Task>, Option<Instant>) {
        let (mut queue, now) = (self.queue.lock(), Instant::now());
        let mut due = Vec::new();
        while let Some(&Reverse((time, task))) = queue.peek() {
            if time > now {
                return (due, Some(time));
            }
            queue.pop();
            due.push(task);
        }
        (due, None)
    }
}

pub(crate) async fn run(worker: Arc<Shared>) {
    loop {
        let (due, next) = worker.timers.take_due();
        worker.engine.dispatch(due);
        let added = worker.timers.added.notified();
        match next {
            Some(time) => drop(timeout_at(time, added).await),
            None => added.await,
        }
    }
}
