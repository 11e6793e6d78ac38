//! Notifications of a stack's state, for billing and telemetry.
//!
//! Each is stored in the commit that changes the state, so no crash loses one, and no stack waits for a
//! broker. It is removed once a broker has confirmed it.

use serde_json::json;
use settle_schema::{Contents, Entry, EntryId, EntryKind, Phase, Stack, Timestamp};

use crate::tree::Tree;

/// Leaves a notification of the state that a stack has just been given, in Heat's form.
pub(super) fn leave(tree: &mut Tree, stack: &Stack, reason: &str) {
    let seconds = |time: Timestamp| humantime::format_rfc3339_seconds(time.into()).to_string();
    let (suffix, priority) = match stack.state.status.phase() {
        Phase::InProgress => ("start", "INFO"),
        Phase::Complete => ("end", "INFO"),
        Phase::Failed => ("error", "ERROR"),
    };
    let (id, user) = (tree.new_id::<EntryId>(), stack.traversal.user.as_ref());
    let action = stack.state.action.as_str().to_lowercase();
    let time = humantime::format_rfc3339_micros(tree.now().into()).to_string();
    let message = json!({
        "message_id": id,
        "event_type": format!("orchestration.stack.{action}.{suffix}"),
        "priority": priority,
        "timestamp": time.trim_end_matches('Z').replace('T', " "),
        "payload": {
            "tenant_id": stack.project,
            "user_id": user.map(|it| &it.name),
            "user_identity": user.map(|it| &it.id),
            "username": user.map(|it| &it.name),
            "stack_identity": stack.id,
            "stack_name": stack.name,
            "state": stack.state.to_string(),
            "state_reason": reason,
            "create_at": seconds(stack.created_at),
            "updated_at": stack.updated_at.map(seconds),
            "tags": stack.tags,
        },
        "_unique_id": id.0.simple().to_string(),
        "_context_request_id": stack.traversal.request,
        "_context_project_id": stack.project,
        "_context_user_id": user.map(|it| &it.id),
    });
    let (root, project, contents) = (stack.root, String::new(), Contents::Own(message));
    tree.add_entry(Entry {
        id,
        root,
        project,
        kind: EntryKind::Notification,
        subject: None,
        contents,
    });
}
