//! Pipelining: running checks inside the transaction that claims their points.
//!
//! Most of a check needs only records: loading, evaluating, deciding, and the steps of a type
//! without outside effects. The committer runs that part itself, on the records as its transaction
//! has left them, and stores the reports in the same transaction. So a result shares a commit with
//! the intents that follow from it, a chain of unchanged resources takes one commit, and a point
//! that begins and ends within a commit is never written.
//!
//! It is the same check as any other. When it needs more than the view has, or has reported and
//! goes on, it waits, and is spawned on the runtime after the commit. If there is no commit it is
//! dropped, and has had no effect.

use std::{
    mem::take,
    sync::Arc,
    task::{Context, Waker},
    time::Duration,
};

use futures::future::BoxFuture;
use settle_converge::{Committed, Draft, Error, PointRef, transition::Assignment};
use settle_schema::{PointId, StackId, memory::Account};
use tokio::{sync::oneshot, task::unconstrained, time::Instant};

use super::{Round, Slots};
use crate::{
    check,
    jobs::{CommitOutcome, Job, Pipeline},
    shared::Shared,
    slots::Slot,
};

/// No check is run further once a tree has been locked for this long, or has had this many.
const LONGEST: Duration = Duration::from_millis(100);
const MOST: usize = 4096;

/// One transaction of each busy tree fits in this time. On SQLite, the heartbeat waits behind them.
const SHARED_TIME: Duration = Duration::from_secs(1);

/// The outcome of a report, and the channel to the check that waits for it.
type Reply = (oneshot::Sender<CommitOutcome>, CommitOutcome);

struct PipelinedCheck {
    point: PointId,
    check: BoxFuture<'static, ()>,
    account: Account,
}

/// The checks that are pipelined into one commit.
pub(super) struct Pipelined<'a> {
    worker: &'a Arc<Shared>,
    begun: usize,
    /// The tasks that have left the inbox for this commit.
    pub(super) from_inbox: Vec<PointRef>,
    /// Those that wait for the commit, with what they are then to be told.
    waiting: Vec<(PipelinedCheck, Option<Reply>)>,
    /// The accounts of those that have ended. What they have made is in memory until the commit.
    ended: Vec<Account>,
}

impl<'a> Pipelined<'a> {
    pub(super) fn new(worker: &'a Arc<Shared>) -> Self {
        Self { worker, begun: 0, from_inbox: Vec::new(), waiting: Vec::new(), ended: Vec::new() }
    }

    /// Whether the commit has touched more than its jobs.
    pub(super) fn did_more(&self) -> bool {
        self.begun > 0 || !self.from_inbox.is_empty()
    }

    /// Commits the jobs, and as much as possible of the work that they make ready. It tries once.
    pub(super) async fn commit(
        &mut self,
        root: StackId,
        jobs: &[Job],
        slots: &mut Slots,
    ) -> Result<Committed<Round>, Error> {
        let worker = self.worker;
        let mut draft = worker.engine.draft(root).await?;
        let until = Instant::now() + LONGEST.min(SHARED_TIME / worker.jobs.busy_trees().max(1));
        let mut all = draft.apply(|tree| worker.round(tree, jobs, &[], slots, 0)).await?;
        let pipeline = Pipeline { view: draft.view().clone(), report: Arc::default() };
        let kept = all.kept.iter().flatten().count();
        let may_pipeline = !all.may_follow_crash;
        let taken = kept + all.claimed.len();
        if may_pipeline && worker.router.keeps_tasks() {
            // The slots that this commit frees are filled in it too.
            self.from_inbox = worker.inbox.take_next(root, slots.size().saturating_sub(taken));
        }
        if !self.from_inbox.is_empty() {
            let queued = Vec::from_iter(self.from_inbox.iter().map(|task| task.point));
            all.append(draft.apply(|tree| worker.round(tree, &[], &queued, slots, taken)).await?);
        }
        let never_crashed =
            |claims: &[Assignment]| claims.iter().all(|claim| claim.point.deaths == 0);
        while may_pipeline
            && !all.claimed.is_empty()
            && never_crashed(&all.claimed)
            && self.begun < MOST
            && Instant::now() < until
        {
            let (checks, reports) =
                self.run(&mut draft, &pipeline, take(&mut all.claimed), until).await?;
            let queued = all.no_slot.split_off(all.no_slot.len().saturating_sub(reports.len()));
            let taken = kept + self.waiting.len();
            let mut round =
                draft.apply(|tree| worker.round(tree, &reports, &queued, slots, taken)).await?;
            for ((check, job), claim) in checks.into_iter().zip(reports).zip(take(&mut round.kept))
            {
                // A check whose claim is over has nothing left to do.
                if let (Job::Report(_, hold, reply), Some(claim)) = (job, claim) {
                    self.waiting.push((check, Some((reply, CommitOutcome::Kept(claim, hold)))));
                } else if check.account.holds_any() {
                    self.ended.push(check.account);
                }
            }
            all.append(round);
        }
        draft.commit(all).await
    }

    /// Runs checks as far as they go, and answers with those that have reported, and their reports.
    async fn run(
        &mut self,
        draft: &mut Draft,
        pipeline: &Pipeline,
        claims: Vec<Assignment>,
        until: Instant,
    ) -> Result<(Vec<PipelinedCheck>, Vec<Job>), Error> {
        self.begun += claims.len();
        let start = |claim: Assignment| {
            let (point, worker) = (claim.point.id, self.worker.clone());
            let (hold, account) = (worker.claims.hold(point), worker.engine.memory().account());
            let check =
                check::check_resource(worker, claim, hold, &account, Some(pipeline.clone()));
            PipelinedCheck { point, check, account }
        };
        let mut running: Vec<_> = claims.into_iter().map(start).collect();
        let (mut reported, mut reports) = (Vec::new(), Vec::new());
        loop {
            for mut check in take(&mut running) {
                if Instant::now() < until && check.advance() {
                    continue;
                }
                match pipeline.report.lock().take() {
                    Some(job) => {
                        reported.push(check);
                        reports.push(job);
                    }
                    None => running.push(check),
                }
            }
            if Instant::now() >= until || !draft.serve_view().await? {
                self.waiting.extend(running.into_iter().map(|check| (check, None)));
                return Ok((reported, reports));
            }
        }
    }

    /// After the commit, spawns each check that goes on.
    pub(super) fn release(self, slots: &mut Vec<Slot>) {
        for (PipelinedCheck { point, check, .. }, outcome) in self.waiting {
            self.worker.claims.give_slot(point, slots.pop());
            if let Some((reply, outcome)) = outcome {
                let _ = reply.send(outcome);
            }
            self.worker.spawn("check", check);
        }
    }
}

impl PipelinedCheck {
    /// Runs the check until it waits, and answers whether it has ended instead.
    fn advance(&mut self) -> bool {
        // Tokio's cooperative budget is the committer's, and would make it wait for no reason.
        let check = std::pin::pin!(unconstrained(&mut self.check));
        check.poll(&mut Context::from_waker(Waker::noop())).is_ready()
    }
}
