//! What to try after each kind of failure.

use settle_schema::{Action, FailureReason, Stack};

use crate::FailureKind as Kind;

/// The failure's path starts at `root`.
pub(super) fn advice(root: &Stack, failure: &FailureReason) -> String {
    let stack = &root.name;
    if root.state.action == Action::Adopt {
        return format!(
            "It takes no update. Run `settle down {stack}`, which leaves every object, and adopt a mended export."
        );
    }
    let FailureReason { kind, path, message, action } = failure;
    let is_about_quota = message.to_lowercase().contains("quota");
    let first = match if is_about_quota { Kind::OverLimit } else { Kind::of(kind) } {
        Kind::OverLimit => "Raise the project's quota, or free some of it",
        Kind::Timeout => "Look at what it waited for, or give the stack a longer --timeout",
        Kind::GuestSilent => {
            "See in the guest's log why it sent no signal, and whether it can reach --public-url"
        }
        Kind::GuestFailed => "The guest sent this message: see its log",
        Kind::InError => "The cloud took the request and then gave up: its operator can see why",
        Kind::Denied => "Check the cloud credentials, and their roles",
        Kind::NotFound => "Check that what it names exists in this project",
        Kind::Conflict if *action == Action::Delete => "Remove what still uses it",
        Kind::Conflict => "See what else uses it, or has its name or its address",
        Kind::Interrupted => "Somebody stopped the operation: see that they are done",
        Kind::WorkerLost => "See in the workers' logs why they died",
        Kind::ProviderError if *action == Action::Create => {
            "Mend the template. If the object exists and is this resource's, give its id as import_id"
        }
        Kind::OutcomeUnknown => "Look whether the object exists, and do as the message says",
        Kind::Internal => "This is a fault in Settle: report it, with the worker's log",
        Kind::NoConsent => "The stack changed after its plan was made: look at the new plan",
        Kind::Protected if *action == Action::Delete => {
            "Keep it, or let it go with `settle unprotect STACK --resource PATH`"
        }
        Kind::Protected => {
            "Keep it in the template as it was, or drop `protect: true` in an update of its own"
        }
        Kind::Unhealthy => {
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
