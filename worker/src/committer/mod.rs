//! One committer for each tree that this worker is changing.
//!
//! A tree has one lock, so a process gains nothing by queueing for it twice. Whatever arrives while
//! a commit is under way shares the next one. No timer is involved: a lone result is committed at
//! once, and a thousand cost little more than one.

mod ahead;
mod courtesy;
mod round;

use std::{
    collections::{HashMap, VecDeque, hash_map::Entry},
    sync::Arc,
};

pub(crate) use ahead::Lane;
use ahead::Runners;
use courtesy::courteously;
use parking_lot::Mutex;
use round::{Room, Round};
use settle_converge::{
    Committed, Error, Patience, Task, Tree, catch,
    transition::{Assignment, Report},
};
use settle_schema::{PointId, StackId};
use tokio::sync::oneshot;

use crate::{
    check,
    claims::{Hold, Slot},
    inbox::Source,
    worker::Shared,
};

/// The most weight in one commit, which bounds the time that a tree stays locked.
const BATCH: usize = 1024;

/// Something to do under a tree's lock.
pub(crate) enum Job {
    /// Claim a point, into this slot.
    Claim(PointId, Slot, Source),
    /// Give up a claim, unless it turns out to be held in memory.
    Release(PointId),
    /// Store a result. The hold comes back if the claim goes on, or if the result is refused.
    Report(Box<Report>, Hold, oneshot::Sender<Verdict>),
}

impl Job {
    fn weight(&self) -> usize {
        if let Self::Report(report, ..) = self { report.weight() } else { 1 }
    }
}

/// What became of a report.
pub(crate) enum Verdict {
    /// It is stored, and the claim goes on.
    Kept(Assignment, Hold),
    /// The claim is over: by this report, or before it.
    Over,
    /// It cannot be stored, and nothing has changed.
    Refused(Error, Hold),
}

/// The jobs that wait, for each tree that has a committer.
#[derive(Default)]
pub(crate) struct Committers(Mutex<HashMap<StackId, VecDeque<Job>>>);

impl Committers {
    fn len(&self) -> u32 {
        u32::try_from(self.0.lock().len()).unwrap_or(u32::MAX)
    }
}

impl Shared {
    pub(crate) fn submit(self: &Arc<Self>, jobs: impl IntoIterator<Item = (StackId, Job)>) {
        let mut idle = Vec::new();
        let mut queues = self.committers.0.lock();
        for (root, job) in jobs {
            let entry = queues.entry(root);
            idle.extend(matches!(entry, Entry::Vacant(_)).then_some(root));
            entry.or_default().push_back(job);
        }
        drop(queues);
        idle.into_iter()
            .for_each(|root| self.spawn("committer", courteously(self.clone().commit_all(root))));
    }

    async fn commit_all(self: Arc<Self>, root: StackId) {
        while let Some(batch) = self.next_batch(root) {
            // One job's bad content must not fail the others, so they are tried alone, in order.
            let refused = match self.commit(root, batch).await {
                Ok(()) => continue,
                Err((error, jobs)) if jobs.len() == 1 => vec![(error, jobs)],
                Err((_, jobs)) => {
                    let mut refused = Vec::new();
                    for job in jobs {
                        refused.extend(self.commit(root, vec![job]).await.err());
                    }
                    refused
                }
            };
            for (error, jobs) in refused {
                jobs.into_iter().for_each(|job| refuse(root, job, error.clone()));
            }
        }
    }

    /// Takes the jobs that wait. If there are none, the tree has no committer from this moment.
    fn next_batch(&self, root: StackId) -> Option<Vec<Job>> {
        let mut queues = self.committers.0.lock();
        let queue = queues.get_mut(&root)?;
        if queue.is_empty() {
            queues.remove(&root);
            return None;
        }
        // Stacks that have begun go before new ones, so that few are under way at once, and their
        // records stay at hand. The oldest job goes in any case.
        queue.make_contiguous()[1..].sort_by_key(|job| job.weight() > 1);
        let mut weight = 0;
        let fits = |job: &&Job| {
            weight += job.weight();
            weight - job.weight() < BATCH
        };
        let mut batch: Vec<_> = queue.drain(..queue.iter().take_while(fits).count()).collect();
        // A claim is held in memory only after its commit, so a release must not come behind it.
        batch.sort_by_key(|job| !matches!(job, Job::Release(_)));
        Some(batch)
    }

    async fn commit(
        self: &Arc<Self>,
        root: StackId,
        jobs: Vec<Job>,
    ) -> Result<(), (Error, Vec<Job>)> {
        let (mut room, mut runners) = (Room::of(&jobs), Runners::new(self));
        let first = catch(runners.commit(root, &jobs, &mut room)).await.flatten();
        let went_further = runners.went_further();
        if first.is_err() {
            self.inbox.push(std::mem::take(&mut runners.drawn), Source::Sweep);
        }
        let outcome = match first {
            // Whatever ran ahead is void, and may have been the cause. This try is without it.
            Err(error) if went_further || matches!(error, Error::Unavailable(_)) => {
                tracing::debug!(%error, "committing again, with no check running ahead");
                runners = Runners::new(self);
                let change = |tree: &mut Tree<'_>| self.round(tree, &jobs, &[], &mut room, 0);
                catch(self.engine.transact(root, Patience::Endless, change)).await.flatten()
            }
            outcome => outcome,
        };
        match outcome {
            Ok(committed) => self.carry_on(root, jobs, committed, runners, room.spare),
            // The tree has been purged, and every claim on it is over.
            Err(Error::NotFound(_)) => jobs.iter().for_each(warn_of_stray),
            Err(error) => return Err((error, jobs)),
        }
        Ok(())
    }

    /// Does what follows from a commit: answers its jobs, and sets the new claims to work.
    fn carry_on(
        self: &Arc<Self>,
        root: StackId,
        jobs: Vec<Job>,
        committed: Committed<Round>,
        runners: Runners<'_>,
        mut spare: Vec<Slot>,
    ) {
        let Round { kept, fresh, no_room, passed_on, .. } = committed.value;
        for (job, claim) in jobs.into_iter().zip(kept) {
            match (job, claim) {
                (Job::Claim(_, slot, _), _) => spare.push(slot),
                (Job::Release(_), _) => {}
                (Job::Report(_, hold, reply), Some(claim)) => {
                    let _ = reply.send(Verdict::Kept(claim, hold));
                }
                (Job::Report(_, hold, reply), None) => {
                    spare.extend(hold.into_slot());
                    let _ = reply.send(Verdict::Over);
                }
            }
        }
        // Held before the next batch, so that no release can take a claim that is on its way.
        for claim in fresh {
            if claim.taken_over {
                metrics::counter!("settle_takeovers_total").increment(1);
            }
            let hold = self.claims.hold(claim.point.id);
            self.claims.seat(claim.point.id, spare.pop());
            self.spawn("check", check::check_resource(self.clone(), claim, hold, None));
        }
        runners.release(&mut spare);
        drop(spare);
        self.timers.add(committed.parked);
        let tasks = no_room.into_iter().chain(passed_on).map(|point| Task { root, point });
        self.engine.dispatch(tasks.collect());
    }
}

fn warn_of_stray(job: &Job) {
    if let Job::Report(report, ..) = job
        && let Some(learned) = report.learned.as_ref().filter(|learned| learned.unrecorded)
    {
        let (resource, id) = (&learned.resource.name, &learned.resource.object.physical_id);
        tracing::error!(resource, id, "an object was made for a stack that has been purged");
    }
}

fn refuse(root: StackId, job: Job, error: Error) {
    match job {
        Job::Report(_, hold, reply) => {
            let _ = reply.send(Verdict::Refused(error, hold));
        }
        Job::Claim(point, ..) | Job::Release(point) => {
            tracing::error!(%root, %point, %error, "cannot claim or release a sync point");
        }
    }
}
