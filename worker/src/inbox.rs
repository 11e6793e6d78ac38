//! Tasks that wait for a free slot. Trees take turns, so that a huge one cannot starve a small one.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use parking_lot::Mutex;
use settle_converge::Task;
use settle_schema::{PointId, StackId};
use tokio::sync::Notify;

use crate::{committer::Job, worker::Shared};

/// Beyond this, a tree that has tasks here leaves its further ones to the sweep.
const CAPACITY: usize = 1 << 20;

/// How a task has reached the worker.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    /// From the commit that made it ready, or the reminder of that commit. Each comes once.
    Message,
    /// From the database, which goes on bringing it until it is claimed.
    Sweep,
}

/// A queue for each tree, which holds no task twice.
#[derive(Default)]
pub(crate) struct Inbox {
    queues: Mutex<Queues>,
    arrived: Notify,
}

#[derive(Default)]
struct Queues {
    /// The trees that have a queue, in the order of their turns.
    turns: VecDeque<StackId>,
    /// None is empty.
    by_tree: HashMap<StackId, VecDeque<PointId>>,
    present: HashMap<Task, Source>,
}

impl Inbox {
    pub(crate) fn len(&self) -> usize {
        self.queues.lock().present.len()
    }

    /// Whether another tree waits for a slot, so that this one should not cling to its own.
    pub(crate) fn has_rival(&self, root: StackId) -> bool {
        self.queues.lock().turns.iter().any(|other| *other != root)
    }

    pub(crate) fn push(&self, tasks: Vec<Task>, source: Source) {
        let Queues { turns, by_tree, present } = &mut *self.queues.lock();
        for task in tasks {
            let is_first = !by_tree.contains_key(&task.root);
            if (is_first || present.len() < CAPACITY) && !present.contains_key(&task) {
                present.insert(task, source);
                turns.extend(is_first.then_some(task.root));
                by_tree.entry(task.root).or_default().push_back(task.point);
            }
        }
        self.arrived.notify_one();
    }

    fn pop(&self) -> Option<(Task, Source)> {
        let Queues { turns, by_tree, present } = &mut *self.queues.lock();
        let root = turns.pop_front()?;
        let queue = by_tree.get_mut(&root)?;
        let task = Task { root, point: queue.pop_front()? };
        if queue.is_empty() {
            by_tree.remove(&root);
        } else {
            turns.push_back(root);
        }
        present.remove_entry(&task)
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
            while let Some((free, (task, source))) =
                slot.and_then(|free| Some((free, worker.inbox.pop()?)))
            {
                jobs.push((task.root, Job::Claim(task.point, free, source)));
                slot = worker.claims.try_slot();
            }
            worker.submit(jobs);
        }
    };
    worker.draining.run_until_cancelled(work).await;
    worker.engine.dispatch(std::iter::from_fn(|| Some(worker.inbox.pop()?.0)).collect());
}

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;

    #[test]
    fn trees_take_turns_and_no_task_waits_twice() {
        let task = |(root, point)| Task {
            root: Uuid::from_u128(root).into(),
            point: Uuid::from_u128(point).into(),
        };
        let inbox = Inbox::default();
        inbox.push([(1, 1), (1, 2), (1, 3), (1, 2)].map(task).into(), Source::Message);
        assert!(!inbox.has_rival(task((1, 0)).root) && inbox.has_rival(task((2, 0)).root));
        inbox.push([(2, 4), (2, 5), (3, 6)].map(task).into(), Source::Message);
        let order = Vec::from_iter(std::iter::from_fn(|| Some(inbox.pop()?.0)));
        assert_eq!(order, [(1, 1), (2, 4), (3, 6), (1, 2), (2, 5), (1, 3)].map(task));
        assert!(!inbox.has_rival(task((2, 0)).root));
    }
}
