//! One committer for each tree that this worker is changing.
//!
//! A tree has one lock, so a process gains nothing by queueing for it twice. Whatever arrives while
//! a commit is under way shares the next one. No timer is involved: a lone result is committed at
//! once, and a thousand cost little more than one.

mod pipeline;
mod round;
mod wake_io;

use std::sync::Arc;

use pipeline::Pipelined;
use round::{Round, Slots};
use settle_converge::{Committed, Error, PointRef, Retry, Tree, Turn, catch};
use settle_schema::StackId;
use wake_io::with_io_wakeups;

use crate::{
    check,
    inbox::Source,
    jobs::{CommitOutcome, Job},
    shared::Shared,
    slots::Slot,
};

/// Commits a tree's jobs until none is left.
pub(crate) fn start(worker: &Arc<Shared>, root: StackId) {
    worker.spawn("committer", with_io_wakeups(worker.clone().commit_all(root)));
}

impl Shared {
    async fn commit_all(self: Arc<Self>, root: StackId) {
        while self.jobs.has_more(root) {
            // First, so that what arrives meanwhile shares the commit.
            let turn = self.turn_to_commit(root).await;
            let batch = self.jobs.next_batch(root);
            // One job's bad content must not fail the others, so they are tried alone, in order.
            let refused = match self.commit(root, batch, turn).await {
                Ok(()) => continue,
                Err((error, jobs)) if jobs.len() == 1 => vec![(error, jobs)],
                Err((_, jobs)) => {
                    let mut refused = Vec::new();
                    for job in jobs {
                        let turn = self.turn_to_commit(root).await;
                        refused.extend(self.commit(root, vec![job], turn).await.err());
                    }
                    refused
                }
            };
            for (error, jobs) in refused {
                jobs.into_iter().for_each(|job| refuse(root, job, error.clone()));
            }
        }
    }

    async fn turn_to_commit(&self, root: StackId) -> Turn {
        if let Some(turn) = self.commits.try_take() {
            return turn;
        }
        let project = self.engine.projects_of(&[root]).await.remove(&root);
        self.commits.take(project.unwrap_or_default()).await
    }

    async fn commit(
        self: &Arc<Self>,
        root: StackId,
        jobs: Vec<Job>,
        turn: Turn,
    ) -> Result<(), (Error, Vec<Job>)> {
        let (mut slots, mut checks) = (Slots::of(&jobs), Pipelined::new(self));
        let first = catch(checks.commit(root, &jobs, &mut slots)).await.flatten();
        // A second try may go on for as long as an outage, and must hold up no other tree.
        drop(turn);
        let did_more = checks.did_more();
        if first.is_err() {
            self.inbox.push(std::mem::take(&mut checks.from_inbox), Source::Sweep);
        }
        let outcome = match first {
            // The pipelined checks are rolled back, and may have been the cause. Try without them.
            Err(error) if did_more || matches!(error, Error::Unavailable(_)) => {
                tracing::debug!(%error, "committing again, without pipelining");
                checks = Pipelined::new(self);
                let change = |tree: &mut Tree<'_>| self.round(tree, &jobs, &[], &mut slots, 0);
                catch(self.engine.transact(root, Retry::Forever, change)).await.flatten()
            }
            outcome => outcome,
        };
        match outcome {
            Ok(committed) => self.after_commit(root, jobs, committed, checks, slots.spare),
            // The tree has been purged, and every claim on it is over.
            Err(Error::NotFound(_)) => jobs.iter().for_each(log_leaked_object),
            Err(error) => return Err((error, jobs)),
        }
        Ok(())
    }

    /// Does what follows from a commit: answers its jobs, and sets the new claims to work.
    fn after_commit(
        self: &Arc<Self>,
        root: StackId,
        jobs: Vec<Job>,
        committed: Committed<Round>,
        checks: Pipelined<'_>,
        mut spare: Vec<Slot>,
    ) {
        let Round { kept, claimed, no_slot, passed_on, .. } = committed.value;
        for (job, claim) in jobs.into_iter().zip(kept) {
            match (job, claim) {
                (Job::Claim(_, slot, _), _) => spare.push(slot),
                (Job::Release(_), _) => {}
                (Job::Report(_, hold, reply), Some(claim)) => {
                    let _ = reply.send(CommitOutcome::Kept(claim, hold));
                }
                (Job::Report(_, hold, reply), None) => {
                    spare.extend(hold.into_slot());
                    let _ = reply.send(CommitOutcome::Over);
                }
            }
        }
        // Held before the next batch, so that no release can take a claim that is on its way.
        for claim in claimed {
            if claim.taken_over {
                metrics::counter!("settle_takeovers_total").increment(1);
            }
            let hold = self.claims.hold(claim.point.id);
            self.claims.give_slot(claim.point.id, spare.pop());
            let account = self.engine.memory().account();
            self.spawn("check", check::check_resource(self.clone(), claim, hold, &account, None));
        }
        checks.release(&mut spare);
        drop(spare);
        // If the timers have stopped, so has the worker.
        let _ = committed.parked.into_iter().try_for_each(|parked| self.timers.send(parked));
        let tasks = no_slot.into_iter().chain(passed_on).map(|point| PointRef { root, point });
        self.engine.dispatch(tasks.collect());
    }
}

fn log_leaked_object(job: &Job) {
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
            let _ = reply.send(CommitOutcome::Refused(error, hold));
        }
        Job::Claim(point, ..) | Job::Release(point) => {
            tracing::error!(%root, %point, %error, "cannot claim or release a sync point");
        }
    }
}
