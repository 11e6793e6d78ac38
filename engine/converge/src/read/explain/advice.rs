//! What to try after each kind of failure.

use settle_schema::{Action, Failure, Resource};

use crate::transition::{Cause, INTERNAL_ERROR};

/// `stack` is the root's name, and the failure's path starts there.
pub(super) fn advice(stack: &str, failure: &Failure) -> String {
    let Failure { kind, path, message, action } = failure;
    let first = match kind.as_str() {
        "OverLimit" => "Raise the project's quota, or free some of it",
        _ if message.to_lowercase().contains("quota") => {
            "Raise the project's quota, or free some of it"
        }
        "Timeout" => "Look at what it waited for, or give the stack a longer --timeout",
        "WaitConditionTimeout" => {
            "See in the guest's log why it sent no signal, and whether it can reach --public-url"
        }
        "WaitConditionFailure" => "The guest sent this message: see its log",
        "ResourceInError" => {
            "The cloud took the request and then gave up: its operator can see why"
        }
        "AuthorizationFailure" | "Unauthorized" | "Forbidden" => {
            "Check the cloud credentials, and their roles"
        }
        "EntityNotFound" | "NotFound" => "Check that what it names exists in this project",
        "Conflict" => "See what else uses it, or has its name or its address",
        "Cancelled" | "Superseded" => "Somebody stopped the operation: see that they are done",
        "WorkerLost" => "See in the workers' logs why they died",
        INTERNAL_ERROR => "This is a fault in Settle: report it, with the worker's log",
        Cause::NO_CONSENT => "The stack changed after its plan was made: look at the new plan",
        Resource::UNHEALTHY => {
            "Mend the object in the cloud, or ask for a new one with `settle up --replace PATH`"
        }
        _ if *action == Action::Delete => "Remove what stands in its way",
        _ => "Mend the template or its parameters",
    };
    match action {
        Action::Delete if !path.is_empty() => format!(
            "{first}. Then try again; to delete the stack without it, give `settle down {stack}` a --retain for it."
        ),
        Action::Delete => format!("{first}. Then run `settle down {stack}` again."),
        Action::Suspend | Action::Resume | Action::Snapshot => format!("{first}. Then try again."),
        _ => format!("{first}. Then run `settle up` again: what is complete stays."),
    }
}
