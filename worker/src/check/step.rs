//! Stepping an action until it ends, parks, or goes down into its nested stack.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use settle_converge::memory::{self, Level};
use settle_converge::transition::{Cause, Next};
use settle_converge::{Error, StackContext, check_external};
use settle_resources::gate::guarded;
use settle_resources::{Failure, Health, Step};
use settle_schema::memory::Account;
use settle_schema::{Action, ChildWait, Key, Map, Resource, Timestamp, Work};
use tokio::time::Instant;

use super::action::RunningAction;
use super::gate::ClaimGate;
use super::{Check, Stop};
use crate::Stage;

/// A longer pause parks. A shorter one would spend more on parking and claiming than it saves.
const LONGEST_HOLD: Duration = Duration::from_secs(2);

/// A step that writes a template for which there is no room is taken again when there is.
async fn step_with_room(
    action: &mut RunningAction,
    context: &StackContext,
    grace: Duration,
) -> Result<Step, Failure> {
    loop {
        match action.step(context, grace).await? {
            Step::Converge(child) if !memory::try_charge(child.template.footprint())? => {}
            step => return Ok(step),
        }
        Box::pin(memory::wait()).await;
    }
}

impl Check {
    pub(super) async fn act(&mut self, context: &Arc<StackContext>) -> Result<(), Stop> {
        match self.point().begun.as_ref().and_then(|begun| begun.child.clone()) {
            Some(ChildWait::Failed(failure)) => return Err(Stop::ChildFailed(failure.into())),
            Some(ChildWait::Running { .. }) => {
                let pause = self.point().deadline.since(self.now());
                return self.commit(Next::Park { pause, on: None }).await;
            }
            Some(ChildWait::Complete) | None => {}
        }
        let action = self.action()?;
        if let Some(visit) = action.visit_within() {
            let next = match action.run.child_complete {
                true => Next::Done(Map::new()),
                false => {
                    Next::StartNested(Box::new(context.start_nested(&action.resource, visit)?))
                }
            };
            return self.commit(next).await;
        }
        if self.action()?.intent.as_ref().is_some_and(|intent| intent.outside) {
            self.commit(Next::Hold(None)).await?;
        }
        if self.point().begun.as_ref().is_some_and(|begun| begun.outside) {
            context.committed().await;
        }
        let level = Level::now();
        let next = loop {
            level.restore();
            match self.step(context).await? {
                Step::Wait { pause, on } => self.wait(context, pause, context.redact(on)).await?,
                Step::Done => break self.conclude(context).await?,
                Step::Replace if self.action()?.work == Work::Update => break Next::Replace,
                Step::Replace => {
                    let message = "only an update can ask for a replacement";
                    return Err(Error::Internal(message.into()).into());
                }
                Step::Converge(child) => {
                    let RunningAction { resource, work, .. } = &*self.action()?;
                    let nested_start = context.converge_child(resource, *work, child).await?;
                    break Next::StartNested(Box::new(nested_start));
                }
                Step::DeleteChild => {
                    let nested_start =
                        context.start_nested(&self.action()?.resource, Action::Delete)?;
                    break Next::StartNested(Box::new(nested_start));
                }
            }
        };
        self.commit(next).await
    }

    fn action(&mut self) -> Result<&mut RunningAction, Stop> {
        let missing = || Error::Internal("there is no action to step".into()).into();
        self.action.as_deref_mut().ok_or_else(missing)
    }

    async fn step(&mut self, context: &Arc<StackContext>) -> Result<Step, Stop> {
        self.probe(Stage::Act)?;
        let (limit, grace) = (self.timeout(), self.worker.settings.marker_grace);
        let elapsed = self.point().begun.as_ref().map(|begun| self.now().since(begun.since));
        let now = self.now().since(Timestamp(0));
        let time_left = self.point().deadline.since(self.now());
        let gate = Arc::new(ClaimGate {
            worker: self.worker.clone(),
            context: context.clone(),
            claim: self.claim.point.clone(),
            acted: self.acted.clone(),
        });
        let action = self.action()?;
        (action.run.elapsed, action.run.now) = (elapsed.unwrap_or_default(), now);
        action.run.time_left = time_left;
        let started = Instant::now();
        let step = limit.run(guarded(gate, step_with_room(action, context, grace))).await;
        metrics::histogram!("settle_step_seconds").record(started.elapsed());
        let step = step?;
        action.run.child_complete = false;
        Ok(step)
    }

    /// What to report of an action whose steps are done.
    async fn conclude(&mut self, context: &StackContext) -> Result<Next, Stop> {
        let limit = self.timeout();
        let RunningAction { work, implementation, run, resource, .. } = &*self.action()?;
        if *work == Work::Adopt && resource.options.external_id.is_some() {
            limit.run(check_external(context, &**implementation, &run.instance)).await?;
        } else if *work == Work::Adopt && resource.must_observe {
            limit.run(context.require_sole_import(resource)).await?;
        } else if *work == Work::Adopt && implementation.descriptor().acts_outside() {
            limit.run(context.require_sole_adoption(resource)).await?;
        } else if *work == Work::Check {
            match limit
                .run(implementation.extensions().observer.check(context, &run.instance))
                .await?
            {
                Health::Broken(why) => {
                    return Ok(Next::Fail(Cause::new(Resource::UNHEALTHY, context.redact(why))));
                }
                Health::Unchecked => return Ok(Next::Unchecked),
                Health::Healthy => {}
            }
        }
        Ok(Next::Done(self.read_attributes(context).await?))
    }

    async fn read_attributes(&mut self, context: &StackContext) -> Result<Map, Stop> {
        let reclaims = matches!(self.action()?.work, Work::Reclaim | Work::Acquire);
        if !reclaims && !matches!(self.action()?.work, Work::Create | Work::Update | Work::Adopt) {
            return Ok(Map::new());
        }
        self.probe(Stage::ReadAttributes)?;
        let limit = self.timeout();
        let action = self.action()?;
        match limit.run(action.implementation.read_attributes(context, &action.run)).await {
            // An object that is lost is left to the update that follows.
            Err(failure) if reclaims && !failure.transient => Ok(Map::new()),
            outcome => Ok(outcome?),
        }
    }

    /// Waits in memory, or parks and so ends the check.
    async fn wait(
        &mut self,
        context: &StackContext,
        pause: Duration,
        on: String,
    ) -> Result<(), Stop> {
        if self.action()?.run.prepared.is_some() {
            self.unrepeatable = Some(self.worker.unrepeatable.token());
            if !self.worker.draining.is_cancelled() {
                return self.commit(Next::Hold(Some(on))).await;
            }
            self.action()?.forget_unstored();
        }
        // The grace is always held: only this check knows that it has been waited out.
        let longest = LONGEST_HOLD.max(self.worker.settings.marker_grace);
        let may_yield = !pause.is_zero() && self.action()?.can_be_resumed();
        let is_in_the_way = || Account::current().is_some_and(|it| it.is_in_the_way());
        let yields = may_yield && (self.worker.should_yield(self.point().root) || is_in_the_way());
        if pause > longest || yields || self.worker.draining.is_cancelled() {
            return self.commit(Next::Park { pause, on: Some(on) }).await;
        }
        let begun = self.point().begun.as_ref().filter(|begun| begun.child.is_none());
        let said = begun.and_then(|begun| begun.waiting_for.as_ref());
        if said != Some(&on) || self.action()?.has_unstored() {
            self.commit(Next::Hold(Some(on))).await?;
        }

        let until = self.now() + pause;
        loop {
            let pause = until.min(self.point().deadline).since(self.now());
            let hold = self.hold.as_ref().ok_or(Stop::Over)?;
            tokio::select! {
                biased;
                () = tokio::time::sleep(pause) => {}
                () = hold.woken() => {}
                () = self.worker.draining.cancelled() => {}
            }
            let woken = self.confirm_claim(context).await?;
            let pause = until.since(self.now());
            if woken || self.now() >= self.point().deadline || self.worker.draining.is_cancelled() {
                // Parking settles these under the lock: it ends the point, or makes it due.
                return self.commit(Next::Park { pause, on: None }).await;
            }
            if pause.is_zero() {
                return Ok(());
            }
        }
    }

    /// Reads the point again, without the lock. Answers whether it has been woken or interrupted.
    async fn confirm_claim(&mut self, context: &StackContext) -> Result<bool, Stop> {
        let stored = context.read(&[Key::Point(self.point().id)]).await?.points.pop();
        if let Some(point) = stored.filter(|point| point.is_claimed_as(self.point())) {
            self.acted.store(false, Relaxed);
            return Ok(point.woken);
        }
        if self.acted.load(Relaxed) {
            // It is refused, and so tells the engine of a call that may have come late.
            self.commit(Next::Hold(None)).await?;
        }
        Err(Stop::Over)
    }
}
