//! Events. Clients know a stack's own event by its name, and by a physical id that is the end of
//! its `stack` link.

use serde_json::{Value, json};
use settle_converge::{EventId, STACK_TYPE};
use settle_schema::{Event, Requester, Stack, User};

use super::{link, merged, time};
use crate::rest::links::{self, Links};

/// An event in the list of `top`, which happened in the stack named `stack_name`.
pub(in crate::rest) fn summary(
    links: &Links,
    top: &Stack,
    stack_name: &str,
    event: &Event,
    nested: bool,
) -> Value {
    let (name, physical_id) = match &event.resource {
        Some(name) => (name.as_str(), event.physical_id.clone().unwrap_or_default()),
        None => (stack_name, event.stack.to_string()),
    };
    let id = EventId::of(event).to_string();
    let stack = links.stack_named(&top.project, stack_name, event.stack);
    let resource = links::resource(&stack, name);
    let mut related = vec![
        link("self", &format!("{resource}/events/{id}")),
        link("resource", &resource),
        link("stack", &stack),
    ];
    // Without this link, heatclient crawls the nested stacks itself.
    related.extend(nested.then(|| link("root_stack", &links.stack(top))));
    let shown = json!({
        "id": id,
        "links": related,
        "event_time": time(event.time),
        "resource_name": name,
        "logical_resource_id": name,
        "physical_resource_id": physical_id,
        "resource_status": format!("{}_{}", event.action, event.phase.as_str()),
        "resource_status_reason": event.reason,
    });
    match event.requester.as_deref() {
        Some(Requester { request, user: Some(User { id, name, project }) }) => {
            let more = json!({ "request_id": request, "user_id": id, "user_name": name, "user_project_id": project });
            merged(shown, more)
        }
        _ => shown,
    }
}

/// An event by itself. Events keep no properties, since those may hold secrets.
pub(in crate::rest) fn detail(links: &Links, stack: &Stack, event: &Event) -> Value {
    let type_name = event.resource.as_ref().and(event.type_name.as_deref()).unwrap_or(STACK_TYPE);
    let more = json!({ "resource_type": type_name, "resource_properties": {} });
    merged(summary(links, stack, &stack.name, event, false), more)
}
