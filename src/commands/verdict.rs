//! How `up`, `down` and `cancel` end: with a result, and an error unless they got what they asked.

use serde_json::Value;

use crate::{
    client::Outcome,
    error::Error,
    ui::{json, state, text},
};

/// A reason can be megabytes long. `settle show` has it whole.
const REASON_CHARS: usize = 4000;

pub(super) fn json(outcome: &Outcome) -> Value {
    let mut stack = json::stack(&outcome.stack);
    stack["rollback_cause"] = outcome.rollback_cause.as_deref().into();
    stack
}

/// The end of a command. That nobody read its result must not hide that it failed.
pub(super) fn of(
    outcome: &Outcome,
    succeeded: bool,
    printed: Result<(), Error>,
) -> Result<(), Error> {
    if succeeded {
        return printed;
    }
    let stack = &outcome.stack;
    let mut message = format!("stack {} is {}", stack.name, state::name(&stack.state));
    if outcome.superseded {
        message += ", after another operation took over";
    }
    let cause = outcome.rollback_cause.as_deref().unwrap_or_default();
    for reason in [cause, state::trouble(&stack.state)].into_iter().filter(|r| !r.is_empty()) {
        message += &format!("\n{}", text::cut(reason, REASON_CHARS));
    }
    Err(Error::Failed(message))
}
