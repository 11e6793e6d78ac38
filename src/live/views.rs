//! What the page asks for.

use serde_json::{Value, json};
use settle_proto::v1;

use crate::{
    client::{Client, Stub},
    error::Error,
    ui::{graph::Graph, history, json, state, text, views, why},
};

/// How many of the latest events are shown.
const EVENTS: i32 = 300;
/// How much of a reason is.
const REASON_CHARS: usize = 1000;

pub(super) async fn stacks(client: &Client) -> Result<Value, Error> {
    let all = client.stacks(v1::ListStacksRequest::default()).await?;
    Ok(json!({ "stacks": Value::from_iter(all.iter().map(summary)) }))
}

fn summary(stack: &v1::Stack) -> Value {
    json!({
        "id": stack.id,
        "name": stack.name,
        "status": state::name(&stack.state),
        "reason": text::cut(state::failure_reason(&stack.state), REASON_CHARS),
        "protected": stack.protected,
        "changed": json::time(stack.update_time.or(stack.create_time)),
    })
}

/// One view of a stack. If that is settled and still has the version that the page has `seen`, the
/// answer is null.
pub(super) async fn stack(
    client: &Client,
    id: &str,
    view: &str,
    seen: Option<&str>,
) -> Result<Value, Error> {
    let stack = client.stack(id).await?;
    let latest = latest_events(client, &stack, if view == "events" { EVENTS } else { 1 }).await?;
    let version = latest.first().map_or("", |it| &it.id);
    if stack.settled && seen == Some(version) {
        return Ok(Value::Null);
    }
    let shown = match view {
        "graph" => {
            let events = client.last_operation(&stack, true).await?;
            Graph::of_stack(&stack, client.resources(&stack.id, true).await?, &events).json()
        }
        "why" => {
            let request =
                v1::ExplainStackRequest { project: client.project(), stack: stack.id.clone() };
            let mut found = client.call(request, Stub::explain_stack).await?;
            for cause in &mut found.causes {
                cause.physical_id.clear();
                cause
                    .failure
                    .iter_mut()
                    .for_each(|it| it.message = text::cut(&it.message, 4 * REASON_CHARS));
            }
            why::json(&v1::ExplainStackResponse { stack: None, ..found })
        }
        "events" => latest.iter().map(event).collect(),
        "history" => client.revisions(&stack.id, None).await?.iter().map(revision).collect(),
        _ => return Err(Error::Input("there is no such view".into())),
    };
    // One that is seen while it runs must be asked for again.
    Ok(
        json!({ "stack": summary(&stack), "version": stack.settled.then_some(version), view: shown }),
    )
}

async fn latest_events(
    client: &Client,
    stack: &v1::Stack,
    page_size: i32,
) -> Result<Vec<v1::Event>, Error> {
    let request = v1::ListEventsRequest {
        project: client.project(),
        stack: stack.id.clone(),
        show_nested: true,
        newest_first: true,
        page_size,
        ..Default::default()
    };
    Ok(client.call(request, Stub::list_events).await?.events)
}

fn event(it: &v1::Event) -> Value {
    let path = match &it.resource_name {
        Some(name) => views::path(&it.stack_path, name),
        None => it.stack_path.join("/"),
    };
    json!({
        "time": json::time(it.create_time),
        "path": path,
        "status": state::name(&it.state),
        "reason": text::cut(state::reason(&it.state), REASON_CHARS),
        "user": it.requester.as_ref().map(|it| &it.user_name),
    })
}

fn revision(it: &v1::Revision) -> Value {
    let mut shown = history::json(it);
    shown["differences"] =
        anstream::adapter::strip_str(&history::differences(it)).to_string().into();
    shown
}
