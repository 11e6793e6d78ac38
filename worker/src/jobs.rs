//! What is sent to a tree's committer, and the queues in which it waits.

use std::{
    collections::{HashMap, VecDeque, hash_map::Entry},
    sync::Arc,
};

use parking_lot::Mutex;
use settle_converge::{
    Error, View,
    transition::{Assignment, Report},
};
use settle_schema::{PointId, StackId};
use tokio::sync::oneshot;

use crate::{claims::HeldClaim, inbox::Source, slots::Slot};

/// The most weight in one commit, which bounds the time that a tree stays locked.
const BATCH: usize = 1024;

/// Something to do under a tree's lock.
pub(crate) enum Job {
    /// Claim a point, into this slot.
    Claim(PointId, Slot, Source),
    /// Give up a claim, unless it turns out to be held in memory.
    Release(PointId),
    /// Store a result. The hold comes back if the claim goes on, or if the result is refused.
    Report(Box<Report>, HeldClaim, oneshot::Sender<CommitOutcome>),
}

impl Job {
    fn weight(&self) -> usize {
        if let Self::Report(report, ..) = self { report.weight() } else { 1 }
    }
}

/// What became of a report.
pub(crate) enum CommitOutcome {
    /// It is stored, and the claim goes on.
    Kept(Assignment, HeldClaim),
    /// The claim is over: by this report, or before it.
    Over,
    /// It cannot be stored, and nothing has changed.
    Refused(Error, HeldClaim),
}

/// Sends a pipelined check's report to the transaction that is still open.
#[derive(Clone)]
pub(crate) struct Pipeline {
    pub(crate) view: View,
    /// The report of the check that has just been run.
    pub(crate) report: Arc<Mutex<Option<Job>>>,
}

impl Pipeline {
    /// Takes a report into the transaction, or gives it back if that has ended.
    pub(crate) fn take(&self, job: Job) -> Option<Job> {
        if !self.view.is_open() {
            return Some(job);
        }
        *self.report.lock() = Some(job);
        None
    }
}

/// The jobs that wait, for each tree that has a committer.
#[derive(Default)]
pub(crate) struct JobQueues(Mutex<HashMap<StackId, VecDeque<Job>>>);

impl JobQueues {
    pub(crate) fn busy_trees(&self) -> u32 {
        u32::try_from(self.0.lock().len()).unwrap_or(u32::MAX)
    }

    pub(crate) fn is_busy(&self, root: StackId) -> bool {
        self.0.lock().contains_key(&root)
    }

    /// Queues jobs, and returns the trees for which a committer must now be started.
    pub(crate) fn push(&self, jobs: impl IntoIterator<Item = (StackId, Job)>) -> Vec<StackId> {
        let (mut queues, mut idle) = (self.0.lock(), Vec::new());
        for (root, job) in jobs {
            let entry = queues.entry(root);
            idle.extend(matches!(entry, Entry::Vacant(_)).then_some(root));
            entry.or_default().push_back(job);
        }
        idle
    }

    /// Whether jobs wait. If none does, the tree has no committer from this moment.
    pub(crate) fn has_more(&self, root: StackId) -> bool {
        let mut queues = self.0.lock();
        let has_more = queues.get(&root).is_some_and(|queue| !queue.is_empty());
        if !has_more {
            queues.remove(&root);
        }
        has_more
    }

    /// Takes the jobs for one commit.
    pub(crate) fn next_batch(&self, root: StackId) -> Vec<Job> {
        let mut queues = self.0.lock();
        let Some(queue) = queues.get_mut(&root).filter(|queue| !queue.is_empty()) else {
            return Vec::new();
        };
        // Stacks that have begun go before new ones, so that few are under way at once, and their
        // records stay cached. The oldest job goes in any case.
        queue.make_contiguous()[1..].sort_by_key(|job| job.weight() > 1);
        let mut weight = 0;
        let fits = |job: &&Job| {
            weight += job.weight();
            weight - job.weight() < BATCH
        };
        let mut batch: Vec<_> = queue.drain(..queue.iter().take_while(fits).count()).collect();
        // A claim is held in memory only after its commit, so a release must not come behind it.
        batch.sort_by_key(|job| !matches!(job, Job::Release(_)));
        batch
    }
}
