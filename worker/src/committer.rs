//! One committer for each tree that this worker is changing.
//!
//! A tree has one lock, so a process gains nothing by queueing for it twice. Whatever arrives while
//! a commit is under way shares the next one. No timer is involved: a lone result is committed at
//! once, and a thousand cost little more than one.

use std::{
    collections::{HashMap, VecDeque, hash_map::Entry},
    sync::Arc,
};

use parking_lot::Mutex;
use settle_converge::{
    Error, Halt, Patience, Tree, catch,
    transition::{self, Assignment, Next, Report},
};
use settle_schema::{PointId, StackId};
use tokio::{sync::oneshot, time::Instant};

use crate::{
    Stage, check,
    claims::{Hold, Slot},
    worker::Shared,
};

/// The most jobs in one commit, which bounds the time that a tree stays locked.
const BATCH: usize = 512;

/// Something to do under a tree's lock.
pub(crate) enum Job {
    /// Claim a point, into this slot.
    Claim(PointId, Slot),
    /// Give up a claim, unless it turns out to be held in memory.
    Release(PointId),
    /// Store a result. The hold comes back if the claim goes on, or if the result is refused.
    Report(Box<Report>, Hold, oneshot::Sender<Verdict>),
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

/// What a batch comes to.
struct Applied {
    /// For each job, the claim that it made or renewed.
    claims: Vec<Option<Assignment>>,
    /// The claims on points that the batch made ready.
    followers: Vec<Assignment>,
    /// The points that it made ready and leaves to be dispatched.
    passed_on: Vec<PointId>,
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
        idle.into_iter().for_each(|root| self.spawn(self.clone().commit_all(root)));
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
        let mut batch: Vec<_> = queue.drain(..queue.len().min(BATCH)).collect();
        // A claim is held in memory only after its commit, so a release must not come behind it.
        batch.sort_by_key(|job| !matches!(job, Job::Release(_)));
        Some(batch)
    }

    async fn commit(
        self: &Arc<Self>,
        root: StackId,
        jobs: Vec<Job>,
    ) -> Result<(), (Error, Vec<Job>)> {
        let (mut spare, asked) = (Vec::new(), Instant::now());
        let change = |tree: &mut Tree<'_>| self.apply(tree, &jobs, &mut spare);
        let committed = match catch(self.engine.transact(root, Patience::Endless, change)).await {
            Ok(Ok(committed)) => committed,
            // The tree has been purged, and every claim on it is over.
            Ok(Err(Error::NotFound(_))) => {
                jobs.iter().for_each(warn_of_stray);
                return Ok(());
            }
            Ok(Err(error)) | Err(error) => return Err((error, jobs)),
        };
        let Applied { claims, followers, passed_on } = committed.value;
        let mut fresh = followers;
        for (job, claim) in jobs.into_iter().zip(claims) {
            match (job, claim) {
                (Job::Claim(_, slot), claim) => {
                    spare.push(slot);
                    fresh.extend(claim);
                }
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
            let hold = self.claims.hold(claim.point.id, spare.pop());
            self.spawn(check::check_resource(self.clone(), claim, hold, asked));
        }
        drop(spare);
        self.timers.add(committed.parked);
        let tasks = passed_on.into_iter().map(|point| settle_converge::Task { root, point });
        self.engine.dispatch(tasks.collect());
        Ok(())
    }

    /// Runs a batch's transitions, and claims as many of the points that they ready as slots allow.
    fn apply(
        &self,
        tree: &mut Tree<'_>,
        jobs: &[Job],
        spare: &mut Vec<Slot>,
    ) -> Result<Applied, Halt> {
        // Every job runs although one may halt, so that their reads are made together.
        let claims: Vec<_> = jobs.iter().map(|job| self.apply_one(tree, job)).collect();
        let claims: Vec<_> = claims.into_iter().collect::<Result<_, _>>()?;

        let with_slots = jobs.iter().filter(|job| !matches!(job, Job::Release(_))).count();
        let freed = with_slots - claims.iter().flatten().count();
        let keeps =
            self.router.keeps_tasks() && self.lease.is_safe() && !self.should_yield(tree.root());
        let (mut followers, mut passed_on) = (Vec::new(), Vec::new());
        loop {
            let ready = tree.take_ready();
            if ready.is_empty() {
                return Ok(Applied { claims, followers, passed_on });
            }
            let mut halt = Ok(());
            for point in ready {
                if keeps && followers.len() >= freed + spare.len() {
                    spare.extend(self.claims.try_slot());
                }
                let room = keeps && followers.len() < freed + spare.len();
                match if room { transition::claim(tree, point, self.id) } else { Ok(None) } {
                    Ok(Some(claim)) => followers.push(claim),
                    Ok(None) if tree.has_point(point) => passed_on.push(point),
                    Ok(None) => {}
                    Err(why) => halt = Err(why),
                }
            }
            halt?;
        }
    }

    fn apply_one(&self, tree: &mut Tree<'_>, job: &Job) -> Result<Option<Assignment>, Halt> {
        match job {
            Job::Claim(point, _) => transition::claim(tree, *point, self.id),
            Job::Release(point) if self.claims.holds(*point) => Ok(None),
            Job::Release(point) => transition::release(tree, *point, self.id).map(|()| None),
            Job::Report(report, ..) => {
                let claim = transition::report(tree, report)?;
                let stage = match report.next {
                    Next::Finish(_) => Stage::CompleteStack,
                    Next::Fail(_) => Stage::WriteFailure,
                    _ => Stage::Report,
                };
                self.probe(stage, &report.point)?;
                Ok(claim)
            }
        }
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
        Job::Claim(point, _) | Job::Release(point) => {
            tracing::error!(%root, %point, %error, "cannot claim or release a sync point");
        }
    }
}
