//! `check_resource`: advancing one claimed sync point, inside one error boundary.
//!
//! Everything that a check does, from its first read to its last commit, happens inside [`Check::run`].
//! Whatever comes out of it other than success, a panic included, is logged and stored as the
//! point's failure. The check's state lives outside that call, so that a physical id learned just
//! before a panic is stored with the failure.
//!
//! A check is made for every point, and a future is as large as its largest branch. So the branches
//! are boxed, and the wrappers are not `async fn`, which would hold its argument twice.

mod action;
mod boundary;
mod converge;
mod gate;
mod plan;
mod repair;
mod step;
mod timeout;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use futures::future::BoxFuture;
use settle_converge::transition::{Acted, Assignment, Cause, Next, Report};
use settle_converge::{Error, Result, StackContext, physical_name};
use settle_resources::Failure;
use settle_schema::memory::Account;
use settle_schema::{SyncPoint, Task, Timestamp};
use tokio::sync::oneshot;
use tokio::time::Instant;
use tokio_util::task::task_tracker::TaskTrackerToken;
use tracing::{Instrument, Span};

use crate::Stage;
use crate::claims::HeldClaim;
use crate::jobs::{CommitOutcome, Job, Pipeline};
use crate::shared::Shared;
use action::RunningAction;

/// Why a check stopped short.
enum Stop {
    /// Its claim is over, and there is nothing more for it to do.
    Over,
    /// Its point fails, or is to be tried again.
    Failed(Failure),
    /// Its nested stack has failed.
    ChildFailed(Cause),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error.into())
    }
}

struct Check {
    worker: Arc<Shared>,
    claim: Assignment,
    claimed_at: Instant,
    /// Whether a call has changed something since the database last showed that the claim stands.
    acted: Arc<AtomicBool>,
    /// `None` while a report is with the committer, and once the claim is over.
    hold: Option<HeldClaim>,
    /// Set if it has begun before its claim was committed.
    pipeline: Option<Pipeline>,
    context: Option<Arc<StackContext>>,
    action: Option<Box<RunningAction>>,
    /// Keeps the worker from stopping, once the action has prepared a call that cannot be repeated.
    unrepeatable: Option<TaskTrackerToken>,
}

/// Advances a point until its claim is over.
pub(crate) fn check_resource(
    worker: Arc<Shared>,
    claim: Assignment,
    hold: HeldClaim,
    account: &Account,
    pipeline: Option<Pipeline>,
) -> BoxFuture<'static, ()> {
    // A field that is added later has the whole span formatted again.
    let from_view =
        |pipeline: &Pipeline| StackContext::from_view(&worker.engine, &claim.point, &pipeline.view);
    let context = pipeline.as_ref().and_then(from_view).map(Arc::new);
    // At the level of errors, so that no filter can part an error from its ids.
    let span = tracing::error_span!(
        "check",
        stack = %claim.point.stack,
        resource = if let Task::Converge { name } = &claim.point.task { Some(name) } else { None },
        request = context.as_ref().map(|it| &it.record().traversal.request),
    );
    let claimed_at = Instant::now();
    let check = Check {
        worker,
        claim,
        claimed_at,
        acted: Arc::default(),
        hold: Some(hold),
        pipeline,
        context,
        action: None,
        unrepeatable: None,
    };
    Box::pin(account.run(check.guarded()).instrument(span))
}

impl Check {
    async fn run(&mut self) -> Result<(), Stop> {
        let point = self.claim.point.clone();
        let context = match &self.context {
            Some(context) => context.clone(),
            None => {
                let view = self.pipeline.as_ref().map(|pipeline| pipeline.view.clone());
                let context = StackContext::of_point(&self.worker.engine, &point, view).await?;
                Span::current().record("request", &context.record().traversal.request);
                self.context.insert(Arc::new(context)).clone()
            }
        };
        Account::current().inspect(|account| account.assign(&context.record().project));
        tracing::debug!(worker = %self.worker.id, "check_resource");
        self.probe(Stage::Load)?;

        let plan = Box::pin(plan::plan(&self.worker, &context, &point));
        match self.timeout().run(plan).await? {
            plan::Plan::Report(next) => self.commit(next).await,
            plan::Plan::Act(mut action) => {
                // In a hand-over, the resource may be of another stack than the point.
                let context = match Box::pin(context.of_other_stack(&action.resource)).await? {
                    Some(own) => {
                        action.run.physical_name =
                            physical_name(&own.record().name, &action.resource);
                        Arc::new(own)
                    }
                    None => context,
                };
                if !matches!(point.task, Task::Converge { .. }) {
                    Span::current().record("resource", &action.resource.name);
                }
                self.action = Some(action);
                let mut outcome = Box::pin(self.act(&context)).await;
                if let Err(stop) = &mut outcome {
                    Box::pin(self.name_retained_dependents(&context, stop)).await;
                }
                outcome
            }
        }
    }

    /// Adds to the failure of a delete the retained resources that may still use the object.
    async fn name_retained_dependents(&self, context: &StackContext, stop: &mut Stop) {
        let (message, within) = match stop {
            Stop::Failed(failure) if !failure.transient => (&mut failure.message, &[][..]),
            Stop::ChildFailed(cause) => (&mut cause.message, &cause.path[..]),
            Stop::Failed(_) | Stop::Over => return,
        };
        let (Task::CleanUp { .. }, Some(action)) = (&self.point().task, &self.action) else {
            return;
        };
        // The failure is stored all the same if this cannot be found out.
        let retained = context.retained_dependents(&action.resource).await.unwrap_or_default();
        let Some(first) = retained.first() else { return };
        let more = match retained.len() - 1 {
            0 => String::new(),
            more => format!(" (and {more} more)"),
        };
        let path = [context.path(), std::slice::from_ref(&action.resource.name), within].concat();
        *message = format!(
            "{}. The retained resource {first}{more} depends on it. Retain {} too, or delete what was retained",
            message.trim_end_matches('.'),
            path.join("/"),
        );
    }

    fn point(&self) -> &SyncPoint {
        &self.claim.point
    }

    /// The time on the database's clock.
    fn now(&self) -> Timestamp {
        self.claim.now + self.claimed_at.elapsed()
    }

    fn probe(&self, stage: Stage) -> Result<()> {
        self.worker.probe(stage, self.point())
    }

    fn redact(&self, message: String) -> String {
        match &self.context {
            Some(context) => context.redact(message),
            None => message,
        }
    }

    /// What the engine must look into if the next report is refused.
    fn acted(&self) -> Option<Box<Acted>> {
        let is_orphan_check = matches!(self.point().task, Task::OrphanCheck { .. });
        let action =
            self.action.as_ref().filter(|_| self.acted.load(Relaxed) && !is_orphan_check)?;
        Some(Box::new(Acted { resource: action.only_id().resource, work: action.work }))
    }

    /// Stores what the action has learned, and what is to happen next. `Ok` if the claim goes on.
    async fn commit(&mut self, next: Next) -> Result<(), Stop> {
        let report = {
            let (intent, learned) =
                self.action.as_deref().map(RunningAction::unstored).unwrap_or_default();
            Box::new(Report {
                point: self.claim.point.clone(),
                intent,
                learned,
                acted: self.acted(),
                next,
            })
        };
        self.send(report).await?;
        if let Some(action) = &mut self.action {
            action.mark_stored();
        }
        Ok(())
    }

    async fn send(&mut self, report: Box<Report>) -> Result<(), Stop> {
        let hold = self.hold.take().ok_or(Stop::Over)?;
        let (reply, outcome) = oneshot::channel();
        let (root, job) = (report.point.root, Job::Report(report, hold, reply));
        let job = match &self.pipeline {
            Some(pipeline) => pipeline.take(job),
            None => Some(job),
        };
        self.worker.submit(job.map(|job| (root, job)));
        match outcome.await.unwrap_or(CommitOutcome::Over) {
            CommitOutcome::Kept(claim, hold) => {
                (self.claim, self.claimed_at, self.hold) = (claim, Instant::now(), Some(hold));
                self.acted.store(false, Relaxed);
                Ok(())
            }
            CommitOutcome::Over => Err(Stop::Over),
            CommitOutcome::Refused(error, hold) => {
                self.hold = Some(hold);
                Err(error.into())
            }
        }
    }
}
