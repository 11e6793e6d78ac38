//! Tasks that wait for a free slot.

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
};

use parking_lot::Mutex;
use settle_converge::Task;
use tokio::sync::Notify;

use crate::{committer::Job, worker::Shared};

/// Beyond this, tasks are dropped and left to the sweep.
const CAPACITY: usize = 1 << 20;

/// A queue that holds no task twice.
#[derive(Default)]
pub(crate) struct Inbox {
    queue: Mutex<(VecDeque<Task>, HashSet<Task>)>,
    arrived: Notify,
}

impl Inbox {
    pub(crate) fn len(&self) -> usize {
        self.queue.lock().0.len()
    }

    pub(crate) fn push(&self, tasks: Vec<Task>) {
        let (order, present) = &mut *self.queue.lock();
        let room = CAPACITY.saturating_sub(order.len());
        order.extend(tasks.into_iter().take(room).filter(|task| present.insert(*task)));
        self.arrived.notify_one();
    }

    fn pop(&self) -> Option<Task> {
        let (order, present) = &mut *self.queue.lock();
        order.pop_front().inspect(|task| {
            present.remove(task);
        })
    }

    async fn not_empty(&self) {
        while self.len() == 0 {
            self.arrived.notified().await;
        }
    }
}

/// Pairs tasks with free slots, and has them claimed.
pub(crate) async fn pump(worker: Arc<Shared>) {
    let work = async {
        loop {
            worker.inbox.not_empty().await;
            worker.lease.regain().await;
            let mut slot = worker.claims.slot().await;
            // All that can go now goes together, so that it shares a commit.
            let mut jobs = Vec::new();
            while let Some((free, task)) = slot.and_then(|free| Some((free, worker.inbox.pop()?))) {
                jobs.push((task.root, Job::Claim(task.point, free)));
                slot = worker.claims.try_slot();
            }
            worker.submit(jobs);
        }
    };
    worker.draining.run_until_cancelled(work).await;
    worker.engine.dispatch(std::iter::from_fn(|| worker.inbox.pop()).collect());
}
