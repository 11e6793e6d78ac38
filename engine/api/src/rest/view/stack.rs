//! Stacks and their outputs.

use serde_json::{Value, json};
use settle_converge::Description;
use settle_schema::{Map, Output, Stack, StackSummary};

use super::{link, merged, time};
use crate::rest::links::Links;

/// A stack in a list.
pub(in crate::rest) fn summary(links: &Links, stack: &StackSummary) -> Value {
    json!({
        "id": stack.id,
        "links": [link("self", &links.stack_named(&stack.project, &stack.name, stack.id))],
        "stack_name": stack.name,
        "description": "",
        "stack_status": stack.state.to_string(),
        "stack_status_reason": stack.reason(),
        "creation_time": time(stack.created_at),
        "updated_time": stack.updated_at.map(time),
        "deletion_time": stack.deleted_at.map(time),
        "stack_owner": stack.owner,
        "parent": stack.parent.as_ref().map(|parent| parent.stack),
        "stack_user_project_id": null,
        "tags": Some(&stack.tags).filter(|tags| !tags.is_empty()),
    })
}

/// A stack by itself, but for its outputs.
pub(in crate::rest) fn detail(links: &Links, stack: &Stack, description: Description) -> Value {
    let policy = json!({
        "disable_rollback": !stack.rollback_on_failure,
        "timeout_mins": stack.timeout_secs.div_ceil(60),
        "tags": stack.tags,
    });
    merged(merged(summary(links, &stack.summary()), described(description)), policy)
}

/// What a template says about a stack.
pub(super) fn described(Description { description, parameters }: Description) -> Value {
    let description = description.unwrap_or_else(|| "No description".to_owned());
    let parameters: Map = parameters.into_iter().map(|(name, text)| (name, text.into())).collect();
    json!({
        "description": description,
        "template_description": description,
        "parameters": parameters,
        "notification_topics": [],
        "capabilities": [],
    })
}

/// An output in a list, which has no values.
pub(in crate::rest) fn output_summary(output: &Output) -> Value {
    let description = output.description.as_deref().unwrap_or("No description given");
    json!({ "output_key": output.key, "description": description })
}

pub(in crate::rest) fn output(output: Output) -> Value {
    let mut view = output_summary(&output);
    view["output_value"] = output.value;
    if let Some(error) = output.error {
        view["output_error"] = error.into();
    }
    view
}
