//! The error boundary: no error goes unheard, and no error can keep itself from being stored.

use std::time::Duration;

use settle_converge::{
    catch,
    transition::{Cause, INTERNAL_ERROR, Next, Report},
};
use settle_schema::{Task, Work};

use super::{Check, Stop, action::Action};

/// Short and plain, so that it fits wherever the real reason did not.
const FIXED_REASON: &str = "The reason could not be stored. The worker's log has it.";

const LONGEST_PAUSE: Duration = Duration::from_secs(5);

impl Check {
    pub(super) async fn guarded(mut self) {
        let stop = match catch(self.run()).await {
            Ok(Ok(()) | Err(Stop::Over)) => return,
            Ok(Err(stop)) => stop,
            Err(panic) => panic.into(),
        };
        let (cause, transient) = match stop {
            Stop::Over => return,
            Stop::ChildFailed(cause) => (cause, false),
            Stop::Failed(failure) => {
                let cause = Cause::new(failure.kind, self.redact(failure.message));
                log(&cause, failure.transient);
                (cause, failure.transient)
            }
        };
        Box::pin(self.store(cause, transient)).await;
    }

    /// Whether a create went wrong in the cloud, in a way that another object may not.
    fn deserves_another_try(&self, cause: &Cause) -> bool {
        let point = self.point();
        matches!(point.task, Task::Converge { .. })
            && point.discarded < self.worker.settings.create_retries
            && self.action.as_ref().is_some_and(|action| action.work == Work::Create)
            && cause.path.is_empty()
            && matches!(cause.kind.as_str(), "ResourceInError" | "Conflict")
    }

    /// Tries the whole truth, then less and less of it, and never gives up while the claim stands.
    async fn store(&mut self, cause: Cause, transient: bool) {
        // An action whose intent is not stored has had no effect, and leaves no trace.
        self.action.take_if(|action| action.intent.is_some());
        let fixed = Cause { message: FIXED_REASON.to_owned(), ..cause.clone() };
        let mut unstored = Some(cause.message.clone());
        let mut next = if transient {
            let fresh = self.action.as_ref().is_some_and(|action| action.has_stepped);
            Next::Retry { cause, failures: if fresh { 1 } else { self.point().retries + 1 } }
        } else if self.deserves_another_try(&cause) {
            Next::Discard(cause)
        } else {
            Next::Fail(cause)
        };
        let mut learned = self.action.as_ref().and_then(|action| action.unstored().1);
        let mut least = self.action.as_deref().map(Action::only_id);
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

fn log(cause: &Cause, transient: bool) {
    let (kind, error) = (cause.kind.as_str(), cause.message.as_str());
    if kind == INTERNAL_ERROR {
        metrics::counter!("settle_escaped_errors_total").increment(1);
        tracing::error!(kind, error, "an unexpected error escaped from a check");
    } else if transient {
        tracing::info!(kind, error, "a step failed, in a way that may pass");
    } else {
        tracing::info!(kind, error, "a check failed");
    }
}
