//! What `--json` prints. Scripts rely on it: a key may be added, but none renamed or removed.

use prost_types::Timestamp;
use serde_json::{Value, json};
use settle_proto::v1;

use super::state;

pub(crate) fn stack(stack: &v1::Stack) -> Value {
    json!({
        "id": stack.id,
        "name": stack.name,
        "project": stack.project,
        "tags": stack.tags,
        "parent_id": optional(&stack.parent_id),
        "status": state::name(&stack.state),
        "reason": state::reason(&stack.state),
        "failure": failure(&stack.state),
        "settled": stack.settled,
        "protected": stack.protected,
        "operation_id": stack.operation_id,
        "timeout_seconds": stack.timeout.map(|timeout| timeout.seconds),
        "rollback_on_failure": stack.rollback_on_failure,
        "create_time": time(stack.create_time),
        "update_time": time(stack.update_time),
        "delete_time": time(stack.delete_time),
    })
}

pub(crate) fn snapshot(snapshot: &v1::Snapshot) -> Value {
    json!({
        "id": snapshot.id,
        "name": optional(&snapshot.name),
        "status": state::name(&snapshot.state),
        "reason": state::reason(&snapshot.state),
        "create_time": time(snapshot.create_time),
    })
}

pub(crate) fn outputs(outputs: &[v1::Output]) -> Value {
    outputs.iter().map(|output| (output.name.clone(), value(output))).collect()
}

pub(crate) fn value(output: &v1::Output) -> Value {
    serde_json::from_str(&output.value_json).unwrap_or_else(|_| output.value_json.as_str().into())
}

pub(crate) fn resource(resource: &v1::Resource) -> Value {
    json!({
        "id": resource.id,
        "name": resource.name,
        "stack_id": resource.stack_id,
        "stack_path": resource.stack_path,
        "type": resource.r#type,
        "physical_id": optional(&resource.physical_id),
        "status": state::name(&resource.state),
        "reason": state::reason(&resource.state),
        "failure": failure(&resource.state),
        "current": resource.current,
        "protected": resource.protected,
        "waiting_for": optional(&resource.waiting_for),
        "create_time": time(resource.create_time),
        "update_time": time(resource.update_time),
    })
}

pub(crate) fn event(event: &v1::Event) -> Value {
    json!({
        "cursor": event.cursor,
        "stack_id": event.stack_id,
        "stack_path": event.stack_path,
        "resource_name": event.resource_name,
        "resource_type": optional(&event.resource_type),
        "physical_id": optional(&event.physical_id),
        "status": state::name(&event.state),
        "reason": state::reason(&event.state),
        "create_time": time(event.create_time),
        "requester": event.requester.as_ref().map(requester),
    })
}

pub(super) fn requester(it: &v1::Requester) -> Value {
    json!({
        "request_id": it.request_id,
        "user_id": optional(&it.user_id),
        "user_name": optional(&it.user_name),
        "project": optional(&it.project),
    })
}

pub(crate) fn worker(worker: &v1::Worker) -> Value {
    json!({
        "id": worker.id,
        "address": optional(&worker.address),
        "start_time": time(worker.start_time),
    })
}

pub(crate) fn optional(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

fn failure(state: &Option<v1::State>) -> Option<Value> {
    let v1::Failure { kind, path, message } = state.as_ref()?.failure.as_ref()?;
    Some(json!({ "kind": kind, "path": path, "message": message }))
}

pub(crate) fn time(time: Option<Timestamp>) -> Option<String> {
    Some(humantime::format_rfc3339_millis(state::time(time)?).to_string())
}
