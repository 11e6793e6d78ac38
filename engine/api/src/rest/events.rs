//! The routes of a stack's events.

use std::collections::HashMap;

use serde_json::{Value, json};
use settle_converge::{Error, EventFilter, EventId, ResourceFilter, physical_name};
use settle_schema::{Action, Event, Phase, Stack};

use super::{
    call::Call,
    fault::Fault,
    filter,
    reply::{self, Answer},
    view,
};

pub(super) async fn of_stack(call: Call) -> Answer {
    reply::ok(json!({ "events": list(&call, call.query.all(&["resource_name"])).await? }))
}

pub(super) async fn of_resource(call: Call) -> Answer {
    let name = call.names.get("resource");
    let events = list(&call, vec![name.to_owned()]).await?;
    if events.is_empty() {
        return Err(Fault::not_found(format!("No events found for resource {name}")));
    }
    reply::ok(json!({ "events": events }))
}

async fn list(call: &Call, names: Vec<String>) -> Result<Vec<Value>, Fault> {
    let (stack, asked) = (call.stack().await?, &call.query);
    if asked.all(&["sort_keys"]).iter().any(|key| key == "resource_type") {
        return Err(Fault::not_supported("Sorting events by resource_type"));
    }
    let (depth, limit) = (asked.number("nested_depth")?.unwrap_or(0), asked.number("limit")?);
    let newest_first = asked.descending()?;
    // As in Heat, a marker that means nothing here starts the list over.
    let marker = asked.one("marker").and_then(|id| EventId::position(stack.root, id));
    let (after, before) = if newest_first { (None, marker) } else { (marker, None) };
    let states = filter::states(asked.all(&["resource_action"]), asked.all(&["resource_status"]));
    let Some((actions, phases)) = states else { return Ok(Vec::new()) };
    let types = asked.all(&["resource_type"]);
    let filter =
        EventFilter { depth, names, types, actions, phases, after, before, newest_first, limit };

    let mut events = call.engine.events(&stack, &filter).await?.items;
    name_the_unborn(call, &stack, depth, &mut events).await?;
    let names = call.engine.stack_names(&events).await?;
    let views = events.iter().filter_map(|event| {
        let name = names.get(&event.stack)?;
        Some(view::event::summary(&call.links, &stack, name, event, depth > 0))
    });
    Ok(views.collect())
}

pub(super) async fn show(call: Call) -> Answer {
    let (stack, id) = (call.stack().await?, call.names.get("event"));
    let mut event = call.engine.event(&stack, id).await?;
    name_the_unborn(&call, &stack, 0, std::slice::from_mut(&mut event)).await?;
    let name = event.resource.as_ref().unwrap_or(&stack.name);
    if event.stack != stack.id || name != call.names.get("resource") {
        return Err(Fault::no_such("Event", id));
    }
    reply::ok(json!({ "event": view::event::detail(&call.links, &stack, &event) }))
}

/// Gives the start of a create its resource's generated name in place of a physical id, as Heat
/// does. A nested stack bears that name, by which heatclient ties its events to their parent.
async fn name_the_unborn(
    call: &Call,
    stack: &Stack,
    depth: usize,
    events: &mut [Event],
) -> Result<(), Error> {
    let unborn = |event: &Event| {
        (event.action, event.phase) == (Action::Create, Phase::InProgress)
            && event.physical_id.is_none()
    };
    if !events.iter().any(unborn) {
        return Ok(());
    }
    let filter = ResourceFilter { depth, ..ResourceFilter::default() };
    let found = call.engine.resources(stack, &filter).await?.items;
    let found: HashMap<_, _> =
        found.iter().map(|it| ((it.resource.stack, it.resource.name.clone()), it)).collect();
    for event in events.iter_mut().filter(|event| unborn(event)) {
        let view = event.resource.clone().and_then(|name| found.get(&(event.stack, name)));
        // An older event is that of a resource which has been replaced.
        let view = view.filter(|view| view.resource.created_at <= event.time);
        event.physical_id = view.map(|view| physical_name(&view.stack_name, &view.resource));
    }
    Ok(())
}
