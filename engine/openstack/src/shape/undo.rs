//! Taking back the first half of an update whose second half fails.
//!
//! Some changes must take a thing away before they can put another in its place. If that then
//! fails, the failure is kept in the progress, further steps put the old thing back, and only then
//! does the action fail.

use serde_json::json;
use settle_resources::{Failure, Result, Run, Step};

use super::steps::store;

/// Keys of the progress.
const CAUSE: &str = "undoing";
const FAILURES: &str = "failures";

/// One fewer than the engine allows, since its last failure leaves no step to undo anything in.
const TRIES: u64 = 8;

/// Whether the action is to give up for this failure, which it counts.
pub(crate) fn is_final(run: &mut Run, failure: &Failure) -> bool {
    let failures = run.progress[FAILURES].as_u64().unwrap_or_default() + 1;
    run.progress[FAILURES] = failures.into();
    !failure.transient || failures >= TRIES
}

/// Forgets the action's progress, and begins to undo it.
pub(crate) fn begin(run: &mut Run, cause: &Failure) -> Step {
    run.progress = json!({CAUSE: {"kind": cause.kind, "message": cause.message}});
    store("the failed change to be undone")
}

/// The failure for which the action is being undone, if it is.
pub(crate) fn cause(run: &Run) -> Option<Failure> {
    let text = |key| run.progress[CAUSE][key].as_str().map(str::to_owned);
    Some(Failure::new(text("kind")?, text("message")?))
}

/// What comes of one step of undoing.
pub(crate) fn conclude(cause: Failure, step: Result<Step>) -> Result<Step> {
    match step {
        Ok(Step::Done) => Err(cause),
        Ok(step) => Ok(step),
        Err(failure) => {
            let message = format!("{}; nor could it be undone: {}", cause.message, failure.message);
            Err(Failure { message, transient: failure.transient, ..cause })
        }
    }
}
