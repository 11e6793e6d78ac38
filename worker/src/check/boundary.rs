//! The error boundary: every error of a check is logged, and stored in some form.

use std::time::Duration;

use settle_converge::transition::{Cause, Next, Report};
use settle_converge::{FailureKind, catch};
use settle_schema::{Task, Work};

use super::action::RunningAction;
use super::{Check, Stop};

/// Short and plain, so that it fits wherever the real reason did not.
const FIXED_REASON: &str = "The reason could not be stored. The worker's log has it.";

const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// What follows a failure.
#[derive(Clone, Copy)]
enum Recovery {
    /// The step is tried again after a pause.
    RepeatStep,
    /// The object is deleted, and another is made.
    Recreate,
    /// Nothing: the point fails.
    None,
}

impl Check {
    pub(super) async fn guarded(mut self) {
        let stop = match catch(self.run()).await {
            Ok(Ok(())) => return,
            Ok(Err(stop)) => stop,
            Err(panic) => panic.into(),
        };
        // An action whose intent is not stored has had no effect, and leaves no trace.
        self.action.take_if(|action| action.intent.is_some());
        let (cause, recovery) = match stop {
            Stop::Over => return,

            Stop::ChildFailed(cause) => (cause, Recovery::None),
            Stop::Failed(failure) => {
                let kind = FailureKind::of(&failure.kind);
                let recovery =
                    if failure.transient { Recovery::RepeatStep } else { self.recovery(kind) };
                let cause = Cause::new(failure.kind, self.redact(failure.message));
                log(&cause, kind, recovery);
                (cause, recovery)
            }
        };
        Box::pin(self.store(cause, recovery)).await;
    }

    /// A create that went wrong in the cloud may succeed with another object.
    fn recovery(&self, kind: FailureKind) -> Recovery {
        let point = self.point();
        let may_recreate = matches!(point.task, Task::Converge { .. })
            && point.discarded < self.worker.settings.create_retries
            && self.action.as_ref().is_some_and(|action| action.work == Work::Create);
        match kind {
            FailureKind::InError | FailureKind::Conflict if may_recreate => Recovery::Recreate,
            _ => Recovery::None,
        }
    }

    /// Stores the failure. While that is refused and the claim stands, it tries again with less.
    async fn store(&mut self, cause: Cause, recovery: Recovery) {
        let fixed = Cause { message: FIXED_REASON.to_owned(), ..cause.clone() };
        let mut unstored = Some(cause.message.clone());
        let mut next = match recovery {
            Recovery::RepeatStep => {
                let fresh = self.action.as_ref().is_some_and(|action| action.has_stepped);
                Next::Retry { cause, failures: if fresh { 1 } else { self.point().retries + 1 } }
            }
            Recovery::Recreate => Next::Discard(cause),
            Recovery::None => Next::Fail(cause),
        };
        let mut learned = self.action.as_ref().and_then(|action| action.unstored().1);
        let mut least = self.action.as_deref().map(RunningAction::only_id);
        let mut pause = Duration::ZERO;
        loop {
            let (point, acted) = (self.claim.point.clone(), self.acted());
            let report = Report { point, intent: None, learned, acted, next };
            let Err(Stop::Failed(refusal)) = self.send(Box::new(report)).await else { return };
            tracing::error!(error = self.redact(refusal.message), "cannot store a failure");
            if let Some(error) = unstored.take() {
                tracing::error!(kind = fixed.kind, error, "this is the reason that was not stored");
            }
            (learned, next) = (least.take(), Next::Fail(fixed.clone()));
            tokio::time::sleep(pause).await;
            pause = (pause * 2).clamp(Duration::from_millis(50), LONGEST_PAUSE);
        }
    }
}

fn log(cause: &Cause, class: FailureKind, recovery: Recovery) {
    let (kind, error) = (cause.kind.as_str(), cause.message.as_str());
    if class == FailureKind::Internal {
        metrics::counter!("settle_escaped_errors_total").increment(1);
        tracing::error!(kind, error, "an unexpected error escaped from a check");
    } else if matches!(recovery, Recovery::RepeatStep) {
        tracing::info!(kind, error, "a step failed, in a way that may pass");
    } else {
        tracing::info!(kind, error, "a check failed");
    }
}
