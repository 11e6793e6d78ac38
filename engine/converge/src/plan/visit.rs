//! What a suspension, a resumption or a check does about one resource.

use settle_resources::Provider;
use settle_schema::{Action, Resource, Status, Work};

use super::{Intent, has_object};

/// Stored as a failed check's message, and the only trace there that the create never completed.
const HALF_MADE: &str = "its creation has failed";

/// Whether a resource's create has not completed, even if a check has said so since.
pub(super) fn is_half_made(resource: &Resource) -> bool {
    let state = &resource.state;
    (state.action == Action::Create && state.status != Status::Complete)
        || (resource.is_found_broken() && state.failure().is_some_and(|it| it.message == HALF_MADE))
}

/// What a visit does about a resource.
pub enum VisitStep {
    /// Nothing needs doing.
    Skip,
    /// This action begins.
    Act(Box<Intent>),
    /// A check finds it unhealthy for this reason, with no need to ask the cloud.
    Unhealthy(&'static str),
    /// The visit fails for this reason, and the resource keeps its state.
    Refuse(String),
}

/// Decides a visit.
///
/// A visit overwrites the resource's state. So one that would erase the record of a failure, which
/// the next update needs, is refused.
pub fn visit(action: Action, resource: Resource, implementation: &dyn Provider) -> VisitStep {
    let state = &resource.state;
    let complete = state.status == Status::Complete;
    let work = match (action, state.action) {
        (Action::Check, _) => Work::Check,
        // Nobody asked Settle to manage it.
        _ if resource.options.external_id.is_some() => return VisitStep::Skip,
        (Action::Suspend, Action::Suspend) if complete => return VisitStep::Skip,
        (Action::Suspend, _) => Work::Suspend,
        (_, Action::Suspend) => Work::Resume,
        (_, Action::Resume) if !complete => Work::Resume,
        _ => return VisitStep::Skip,
    };
    let half_made = work == Work::Check && is_half_made(&resource);
    if half_made && !(implementation.descriptor().holds_stack() && has_object(&resource)) {
        return VisitStep::Unhealthy(HALF_MADE);
    }
    let unhealthy = resource.is_marked_unhealthy() || resource.is_found_broken();
    let overwritable =
        complete || half_made || (state.action.is_visit() && (work == Work::Check || !unhealthy));
    // A check would find a paused object broken.
    let paused = state.action == Action::Suspend || (state.action == Action::Resume && !complete);
    let remedy = match work {
        _ if !has_object(&resource) || !overwritable => Some("updated"),
        Work::Check if paused => Some("resumed"),
        _ => None,
    };
    if let Some(remedy) = remedy {
        let message = format!("a resource that is {state} must be {remedy} before a {action}");
        return VisitStep::Refuse(message);
    }
    VisitStep::Act(Intent::new(resource, work, implementation.descriptor().acts_outside()).into())
}
