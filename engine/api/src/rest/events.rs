//! The routes of a stack's events.

use serde_json::json;
use settle_converge::EventFilter;

use super::{
    call::Call,
    fault::Fault,
    query::states,
    reply::{self, Answer, List},
    view,
};

pub(super) async fn of_stack(call: Call) -> Answer {
    list(&call, call.query.all(&["resource_name"])).await?.under("events")
}

pub(super) async fn of_resource(call: Call) -> Answer {
    let name = call.params.get("resource");
    let events = list(&call, vec![name.to_owned()]).await?;
    if events.is_empty() {
        return Err(Fault::not_found(format!("No events found for resource {name}")));
    }
    events.under("events")
}

async fn list(call: &Call, names: Vec<String>) -> Result<List, Fault> {
    let (stack, query) = (call.stack().await?, &call.query);
    if query.all(&["sort_keys"]).iter().any(|key| key == "resource_type") {
        return Err(Fault::not_supported("Sorting events by resource_type"));
    }
    let (depth, limit) = (query.number("nested_depth")?.unwrap_or(0), query.number("limit")?);
    let newest_first = query.descending(|key| key == "event_time")?;
    // As in Heat, a marker that means nothing here starts the list over.
    let marker =
        call.context.event_position(&stack, query.one("marker").unwrap_or_default()).await?;
    let (after, before) = if newest_first { (None, marker) } else { (marker, None) };
    let states = states(query.all(&["resource_action"]), query.all(&["resource_status"]));
    let Some((actions, phases)) = states else { return Ok(List::default()) };
    let types = query.all(&["resource_type"]);
    let filter =
        EventFilter { depth, names, types, actions, phases, after, before, newest_first, limit };

    let mut events = call.context.events(&stack, &filter).await?.items;
    call.context.fill_physical_names(&mut events).await?;
    let names = call.context.stack_names(&events).await?;
    let mut views = List::default();
    views.extend(events.iter().filter_map(|event| {
        let name = names.get(&event.stack)?;
        Some(view::event::summary(&call.links, &stack, name, event, depth > 0))
    }));
    Ok(views)
}

pub(super) async fn show(call: Call) -> Answer {
    let (stack, id) = (call.stack().await?, call.params.get("event"));
    let mut event = call.context.event(&stack, id).await?;
    call.context.fill_physical_names(std::slice::from_mut(&mut event)).await?;
    let name = event.resource.as_ref().unwrap_or(&stack.name);
    if event.stack != stack.id || name != call.params.get("resource") {
        return Err(Fault::no_such("Event", id));
    }
    reply::ok(json!({ "event": view::event::detail(&call.links, &stack, &event) }))
}
