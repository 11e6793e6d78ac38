//! From records to messages.

use std::time::SystemTime;

use serde_json::Value;
use settle_converge::{Accepted, Difference, EventId, ResourceView};
use settle_proto::v1;
use settle_schema::{
    Action, Event, Output, Phase, Requester, StackSummary, State, Timestamp, User,
};
use settle_template::Constraint;

use super::page::Listing;
use crate::text::cut;

/// A state holds its cause twice, rendered and in parts. Together they stay under 4 MiB.
const MAX_REASON_BYTES: usize = 2560 << 10;
const MAX_CAUSE_BYTES: usize = 1280 << 10;

pub(super) fn operation(Accepted { stack, traversal, after }: Accepted) -> v1::Operation {
    v1::Operation {
        id: traversal.to_string(),
        cursor: Listing::Events(stack.root).token(after),
        stack: Some(self::stack(stack.summary())),
    }
}

pub(super) fn stack(stack: StackSummary) -> v1::Stack {
    let seconds = stack.timeout_secs.try_into().unwrap_or(i64::MAX);
    v1::Stack {
        id: stack.id.to_string(),
        parent_id: stack.parent.as_ref().map(|parent| parent.stack.to_string()).unwrap_or_default(),
        settled: stack.is_settled,
        state: Some(state(stack.reason(), stack.state)),
        operation_id: stack.traversal.to_string(),
        request_id: stack.request,
        retained_ids: stack.retained,
        protected: stack.is_protected,
        name: stack.name,
        project: stack.project,
        timeout: Some(prost_types::Duration { seconds, nanos: 0 }),
        rollback_on_failure: stack.rollback_on_failure,
        create_time: Some(time(stack.created_at)),
        update_time: stack.updated_at.map(time),
        delete_time: stack.deleted_at.map(time),
        // Only REST has the empty tag.
        tags: stack.tags.into_iter().filter(|tag| !tag.is_empty()).collect(),
        owner: stack.owner.unwrap_or_default(),
    }
}

pub(super) fn output(output: Output) -> v1::Output {
    v1::Output {
        name: output.key,
        description: output.description.unwrap_or_default(),
        value_json: output.value.to_string(),
        error: cut(output.error.unwrap_or_default(), MAX_CAUSE_BYTES),
    }
}

pub(super) fn resource(view: ResourceView) -> v1::Resource {
    let ResourceView { resource, stack_name, stack_path, required_by, nested, waiting_for } = view;
    v1::Resource {
        id: resource.id.to_string(),
        protected: resource.is_protected(),
        state: Some(state(resource.reason(), resource.state)),
        name: resource.name,
        stack_id: resource.stack.to_string(),
        stack_path,
        r#type: resource.type_name,
        physical_id: resource.object.physical_id.unwrap_or_default(),
        current: resource.current,
        waiting_for: cut(waiting_for.unwrap_or_default(), MAX_CAUSE_BYTES),
        create_time: Some(time(resource.created_at)),
        update_time: Some(time(resource.updated_at)),
        stack_name,
        required_by,
        nested_stack_id: nested.map(|(id, _)| id.to_string()).unwrap_or_default(),
    }
}

pub(super) fn event(event: Event) -> v1::Event {
    v1::Event {
        id: EventId::of(&event).to_string(),
        cursor: Listing::Events(event.root).token(event.position),
        stack_id: event.stack.to_string(),
        stack_path: event.stack_path,
        resource_name: event.resource,
        resource_type: event.type_name.unwrap_or_default(),
        physical_id: event.physical_id.unwrap_or_default(),
        state: Some(bare_state(event.action, event.phase, event.reason)),
        create_time: Some(time(event.time)),
        abandons: event.abandons,
        requester: event.requester.map(|it| requester(*it)),
    }
}

pub(super) fn requester(Requester { request, user }: Requester) -> v1::Requester {
    let User { id: user_id, name: user_name, project } = user.unwrap_or_default();
    v1::Requester { request_id: request, user_id, user_name, project }
}

pub(super) fn warnings(all: Vec<settle_template::Error>) -> Vec<v1::Warning> {
    let warning = |it: settle_template::Error| v1::Warning {
        file: it.file.unwrap_or_default(),
        line: it.position.map_or(0, |it| it.line),
        column: it.position.map_or(0, |it| it.column),
        message: it.message,
    };
    all.into_iter().map(warning).collect()
}

pub(super) fn state(reason: String, state: State) -> v1::State {
    let failure = state.failure().cloned().map(|failure| v1::Failure {
        kind: failure.kind,
        path: failure.path,
        message: cut(failure.message, MAX_CAUSE_BYTES),
    });
    v1::State { failure, ..bare_state(state.action, state.status.phase(), reason) }
}

/// Defines the conversions to and from a protobuf enum whose variants have the same names.
macro_rules! same_variants {
    ($to:ident, $from:ident: $own:ident = $wire:ident { $($variant:ident),* }) => {
        pub(super) fn $to(value: $own) -> v1::$wire {
            match value { $($own::$variant => v1::$wire::$variant),* }
        }

        pub(super) fn $from(value: v1::$wire) -> Option<$own> {
            match value {
                v1::$wire::Unspecified => None,
                $(v1::$wire::$variant => Some($own::$variant)),*
            }
        }
    };
}

same_variants!(status, from_status: Phase = Status { InProgress, Complete, Failed });
same_variants!(action, from_action: Action = Action {
    Init, Create, Update, Delete, Rollback, Check, Suspend, Resume, Snapshot, Restore, Adopt, Signal
});

fn bare_state(action: Action, phase: Phase, reason: String) -> v1::State {
    let (status, reason) = (status(phase), cut(reason, MAX_REASON_BYTES));
    v1::State { action: self::action(action).into(), status: status.into(), reason, failure: None }
}

pub(super) fn difference(difference: Difference) -> v1::Difference {
    let Difference { name, old, new, unknown, hidden, forces_replacement } = difference;
    v1::Difference {
        name,
        old_json: json(old),
        new_json: json(new),
        unknown,
        hidden,
        forces_replacement,
    }
}

pub(super) fn export(export: Value) -> v1::Document {
    v1::Document { name: "export.json".to_owned(), text: export.to_string() }
}

pub(super) fn parameters(values: Vec<(String, String)>) -> Vec<v1::Parameter> {
    values.into_iter().map(|(name, value)| v1::Parameter { name, value }).collect()
}

pub(super) fn constraints(constraints: &[Constraint]) -> Vec<String> {
    constraints.iter().map(|constraint| constraint.as_written().to_string()).collect()
}

/// A value as JSON, which is never empty, or else nothing.
pub(super) fn json(value: Option<Value>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

pub(super) fn time(time: Timestamp) -> prost_types::Timestamp {
    SystemTime::from(time).into()
}

#[cfg(test)]
mod tests {
    use prost::Message;
    use settle_schema::{FailureReason, Status};

    use super::*;

    #[test]
    fn a_state_fits_a_default_client_whatever_its_reason() {
        let message = format!("x{}", "\u{1f980}".repeat(2 << 20));
        let action = Action::Create;
        let failure = FailureReason { kind: "Error".into(), path: vec![], message, action };
        let state = state(failure.to_string(), State { action, status: Status::Failed(failure) });
        assert!(state.encoded_len() < (4 << 20) - (128 << 10));
        assert!(state.reason.ends_with("\u{1f980}…"));
    }
}
