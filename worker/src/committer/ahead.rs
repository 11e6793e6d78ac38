//! Running checks ahead of the commit that claims their points.
//!
//! Most of a check needs only records: loading, evaluating, deciding, and the steps of a type
//! without outside effects. The committer runs that part itself, on the records as its transaction
//! has left them, and stores the reports in the same transaction. So a result shares a commit with
//! the intents that follow from it, a chain of unchanged resources takes one commit, and a point that
//! begins and ends within a commit is never written.
//!
//! It is the same check as any other. When it needs more than the view has, or has reported and
//! goes on, it waits, and becomes a task of its own after the commit. If there is no commit it is
//! dropped, and has had no effect.

use std::{
    mem::take,
    sync::Arc,
    task::{Context, Waker},
    time::Duration,
};

use futures::future::BoxFuture;
use parking_lot::Mutex;
use settle_converge::{Committed, Draft, Error, Task, View, transition::Assignment};
use settle_schema::{PointId, StackId};
use tokio::{sync::oneshot, task::unconstrained, time::Instant};

use super::{Job, Room, Round, Verdict};
use crate::{check, claims::Slot, worker::Shared};

/// No check is run further once a tree has been locked for this long, or has had this many.
const LONGEST: Duration = Duration::from_millis(100);
const MOST: usize = 4096;

/// All busy trees share this much for a turn each. On SQLite, the heartbeat waits behind them.
const ALL_TURNS: Duration = Duration::from_secs(1);

/// A check's way to the commit that it runs ahead of.
#[derive(Clone)]
pub(crate) struct Lane {
    pub(crate) view: View,
    /// From the check that has just been run.
    report: Arc<Mutex<Option<Job>>>,
}

impl Lane {
    /// Takes a report into the commit, or gives it back if that has been made.
    pub(crate) fn take(&self, job: Job) -> Option<Job> {
        if !self.view.is_open() {
            return Some(job);
        }
        *self.report.lock() = Some(job);
        None
    }
}

/// A verdict, and the way to the check that waits for it.
type Reply = (oneshot::Sender<Verdict>, Verdict);

struct Runner {
    point: PointId,
    check: BoxFuture<'static, ()>,
}

/// The checks that run ahead of one commit.
pub(super) struct Runners<'a> {
    worker: &'a Arc<Shared>,

    begun: usize,
    /// The tasks that have left the inbox for this commit.
    pub(super) drawn: Vec<Task>,
    /// Those that wait for the commit, with what they are then to be told.
    waiting: Vec<(Runner, Option<Reply>)>,
}

impl<'a> Runners<'a> {
    pub(super) fn new(worker: &'a Arc<Shared>) -> Self {
        Self { worker, begun: 0, drawn: Vec::new(), waiting: Vec::new() }
    }

    /// Whether the commit has touched more than its jobs.
    pub(super) fn went_further(&self) -> bool {
        self.begun > 0 || !self.drawn.is_empty()
    }

    /// Commits the jobs, and as much as can be of what follows from them. It tries once.
    pub(super) async fn commit(
        &mut self,
        root: StackId,
        jobs: &[Job],
        room: &mut Room,
    ) -> Result<Committed<Round>, Error> {
        let worker = self.worker;
        let mut draft = worker.engine.draft(root).await?;
        let until = Instant::now() + LONGEST.min(ALL_TURNS / worker.committers.len().max(1));
        let mut all = draft.apply(|tree| worker.round(tree, jobs, &[], room, 0)).await?;
        let lane = Lane { view: draft.view().clone(), report: Arc::default() };
        let kept = all.kept.iter().flatten().count();
        let may = !all.is_suspect;
        let taken = kept + all.fresh.len();
        if may && worker.router.keeps_tasks() {
            // The slots that this commit frees are filled in it too.
            self.drawn = worker.inbox.draw(root, room.size().saturating_sub(taken));
        }
        if !self.drawn.is_empty() {
            let queued = Vec::from_iter(self.drawn.iter().map(|task| task.point));
            all.absorb(draft.apply(|tree| worker.round(tree, &[], &queued, room, taken)).await?);
        }
        let is_clear = |fresh: &[Assignment]| fresh.iter().all(|claim| claim.point.deaths == 0);
        while may
            && !all.fresh.is_empty()
            && is_clear(&all.fresh)
            && self.begun < MOST
            && Instant::now() < until
        {
            let (runners, reports) =
                self.run(&mut draft, &lane, take(&mut all.fresh), until).await?;
            let queued = all.no_room.split_off(all.no_room.len().saturating_sub(reports.len()));
            let taken = kept + self.waiting.len();
            let mut round =
                draft.apply(|tree| worker.round(tree, &reports, &queued, room, taken)).await?;
            for ((runner, job), claim) in
                runners.into_iter().zip(reports).zip(take(&mut round.kept))
            {
                // A check whose claim is over has nothing left to do.
                if let (Job::Report(_, hold, reply), Some(claim)) = (job, claim) {
                    self.waiting.push((runner, Some((reply, Verdict::Kept(claim, hold)))));
                }
            }
            all.absorb(round);
        }
        draft.commit(all).await
    }

    /// Runs checks as far as they go, and answers with those that have reported, and their reports.
    async fn run(
        &mut self,
        draft: &mut Draft,
        lane: &Lane,
        claims: Vec<Assignment>,
        until: Instant,
    ) -> Result<(Vec<Runner>, Vec<Job>), Error> {
        self.begun += claims.len();
        let start = |claim: Assignment| {
            let (point, worker) = (claim.point.id, self.worker.clone());
            let hold = worker.claims.hold(point);
            Runner { point, check: check::check_resource(worker, claim, hold, Some(lane.clone())) }
        };
        let mut running: Vec<_> = claims.into_iter().map(start).collect();
        let (mut reported, mut reports) = (Vec::new(), Vec::new());
        loop {
            for mut runner in take(&mut running) {
                if Instant::now() < until && runner.advance() {
                    continue;
                }
                match lane.report.lock().take() {
                    Some(job) => {
                        reported.push(runner);
                        reports.push(job);
                    }
                    None => running.push(runner),
                }
            }
            if Instant::now() >= until || !draft.serve_view().await? {
                self.waiting.extend(running.into_iter().map(|runner| (runner, None)));
                return Ok((reported, reports));
            }
        }
    }

    /// After the commit, makes a task of each check that goes on.
    pub(super) fn release(self, slots: &mut Vec<Slot>) {
        for (Runner { point, check }, verdict) in self.waiting {
            self.worker.claims.seat(point, slots.pop());
            if let Some((reply, verdict)) = verdict {
                let _ = reply.send(verdict);
            }
            self.worker.spawn("check", check);
        }
    }
}

impl Runner {
    /// Runs the check until it waits, and answers whether it has ended instead.
    fn advance(&mut self) -> bool {
        // The runtime would otherwise have it wait for no reason, once the committer has had its turn.
        let check = std::pin::pin!(unconstrained(&mut self.check));
        check.poll(&mut Context::from_waker(Waker::noop())).is_ready()
    }
}
