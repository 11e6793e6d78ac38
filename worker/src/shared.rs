//! The state that a worker's checks, committers and background loops share.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
    time::Duration,
};

use futures::FutureExt;
use parking_lot::Mutex;
use settle_converge::{Engine, Error, PointRef, Turns, catch};
use settle_schema::{StackId, SyncPoint, WorkerId};
use tokio::sync::{Notify, mpsc::UnboundedSender, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Router, Settings, Stage,
    claims::Claims,
    dispatch::{IfFull, LocalWorker},
    inbox::{Inbox, Source},
    jobs::{Job, JobQueues},
    lease::Lease,
    slots::SlotPool,
};

/// The trees that a worker serves.
pub(crate) enum Trees {
    All,
    Only(Mutex<HashSet<StackId>>),
}

pub(crate) struct Shared {
    pub(crate) id: WorkerId,
    pub(crate) engine: Engine,
    pub(crate) router: Arc<Router>,
    pub(crate) settings: Settings,
    pub(crate) lease: Lease,
    pub(crate) inbox: Inbox,
    pub(crate) claims: Claims,
    pub(crate) slots: SlotPool,
    pub(crate) jobs: JobQueues,
    /// The committers' turns at the database.
    pub(crate) commits: Turns,
    /// A committer starts checks, which report to it. This keeps them from depending on its code.
    pub(crate) start_committer: fn(&Arc<Self>, StackId),
    /// Takes each task that has been parked, with its pause.
    pub(crate) timers: UnboundedSender<(PointRef, Duration)>,
    pub(crate) trees: Trees,
    /// Takes each tree that has got tasks which may be spilled.
    pub(crate) overflowing: UnboundedSender<StackId>,
    /// Asks for a sweep ahead of its time.
    pub(crate) sweep_now: Arc<Notify>,
    /// From here on nothing is claimed, and waits are parked.
    pub(crate) draining: CancellationToken,
    /// The checks whose call cannot be repeated, so that a stop would lose its answer.
    pub(crate) unrepeatable: TaskTracker,
    pub(crate) stopped: CancellationToken,
    /// The name of a loop that has panicked, without which the worker cannot keep its guarantees.
    pub(crate) dead: watch::Sender<Option<&'static str>>,
}

impl Shared {
    /// Runs a future until the worker stops. If it panics, the worker has
    /// [died](crate::Worker::died).
    pub(crate) fn spawn(
        &self,
        name: &'static str,
        work: impl Future<Output = ()> + Send + 'static,
    ) {
        let dead = self.dead.clone();
        let watched = catch(work).map(move |outcome| {
            if let Err(error) = outcome {
                tracing::error!(task = name, %error, "a task of the worker has died");
                dead.send_replace(Some(name));
            }
        });
        tokio::spawn(self.stopped.clone().run_until_cancelled_owned(watched));
    }

    /// Gives each job to its tree's committer.
    pub(crate) fn submit(self: &Arc<Self>, jobs: impl IntoIterator<Item = (StackId, Job)>) {
        self.jobs.push(jobs).into_iter().for_each(|root| (self.start_committer)(self, root));
    }

    /// Whether a tree should leave to others the slots that it frees, or in which it only waits.
    pub(crate) fn should_yield(&self, root: StackId) -> bool {
        self.draining.is_cancelled() || (self.slots.free() == 0 && self.inbox.has_contender(root))
    }

    pub(crate) fn probe(&self, stage: Stage, point: &SyncPoint) -> Result<(), Error> {
        match &self.settings.probe {
            Some(probe) => probe.at(stage, point).map_err(Error::Internal),
            None => Ok(()),
        }
    }
}

impl LocalWorker for Shared {
    fn id(&self) -> WorkerId {
        self.id
    }

    fn is_private(&self) -> bool {
        matches!(self.trees, Trees::Only(_))
    }

    fn serve_tree(&self, root: StackId) {
        if let Trees::Only(roots) = &self.trees {
            roots.lock().insert(root);
        }
    }

    fn offer(&self, mut tasks: Vec<PointRef>, if_full: IfFull) -> Vec<PointRef> {
        if self.draining.is_cancelled() {
            return tasks;
        }
        tasks.iter().for_each(|task| self.claims.wake(task.point));
        let room = self.slots.free().saturating_sub(self.inbox.len());
        let rest = tasks.split_off(room.min(tasks.len()));
        self.inbox.push(tasks, Source::Message);
        match if_full {
            IfFull::Decline => return rest,
            IfFull::Keep => self.inbox.push(rest, Source::Message),
            IfFull::Hold => {
                let roots = BTreeSet::from_iter(rest.iter().map(|task| task.root));
                self.inbox.push(rest, Source::Overflow);
                // If nothing spills any more, the worker has stopped.
                let _ = roots.into_iter().try_for_each(|root| self.overflowing.send(root));
            }
        }
        Vec::new()
    }
}
