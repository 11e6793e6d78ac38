//! How a command that changes a stack ends: it prints the stack, and fails if the operation did.

use serde_json::Value;
use settle_proto::v1;

use crate::{
    client::{Outcome, Session},
    error::Error,
    options::Global,
    ui::{Terminal, json, state, text},
};

/// A reason can be megabytes long. `settle show` has it whole.
const REASON_CHARS: usize = 4000;

pub(super) fn json(outcome: &Outcome) -> Value {
    let mut stack = json::stack(&outcome.stack);
    stack["superseded"] = outcome.superseded.into();
    stack["rollback_cause"] = outcome.rollback_cause.as_deref().into();
    stack
}

/// The result of a command. A failed operation wins over an error in printing.
pub(super) fn result(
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
        // The stack's reason now belongs to the other operation.
        message += ", after another operation took over; this one was superseded";
        return Err(Error::Failed(message));
    }
    let cause = outcome.rollback_cause.as_deref().unwrap_or_default();
    for reason in [cause, state::failure_reason(&stack.state)].into_iter().filter(|r| !r.is_empty())
    {
        message += &format!("\n{}", text::cut(reason, REASON_CHARS));
    }
    Err(Error::Failed(message))
}

/// What to do after a signal has ended a command whose operation a repeat would not join.
pub(super) fn advice(stack: &str) -> String {
    format!("`settle show {stack}` shows its state, and `settle cancel {stack}` ends it")
}

/// Follows an operation that is meant to complete.
pub(super) async fn wait_for_completion(
    session: &Session,
    operation: Option<v1::Operation>,
    global: &Global,
    terminal: &Terminal,
) -> Result<(), Error> {
    let outcome = session.follow(operation.unwrap_or_default()).await?;
    let printed = terminal.print_json_if(global.json, &json(&outcome));
    let complete = state::status(&outcome.stack.state) == v1::Status::Complete;
    result(&outcome, complete && !outcome.superseded, printed)
}
