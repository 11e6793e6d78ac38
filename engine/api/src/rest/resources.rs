//! The routes of a stack's resources.

use serde_json::{Value, json};
use settle_converge::{ResourceFilter, ResourceView};

use super::{
    body::must_be,
    call::Call,
    fault::Fault,
    query::states,
    reply::{self, Answer, List},
    view,
};
use crate::request::{Error, Member, parse_json};

const LIST_KEYS: [&str; 7] =
    ["type", "status", "name", "action", "physical_resource_id", "nested_depth", "with_detail"];

const MISSING: &str = "ResourceNotFound";

/// How many resources of one list are looked up in the cloud at once.
const AT_ONCE: usize = 8;

pub(super) async fn list(call: Call) -> Answer {
    let (stack, query) = (call.stack().await?, &call.query);
    if let Some(key) = query.keys().find(|key| !LIST_KEYS.contains(key)) {
        let keys = LIST_KEYS.join(", ");
        return Err(Fault::bad_request(format!("Invalid filter {key}. Choose from {keys}.")));
    }
    let depth = query.number("nested_depth")?.unwrap_or(0);
    let with_detail = query.flag("with_detail", false)?;
    let Some((actions, phases)) = states(query.all(&["action"]), query.all(&["status"])) else {
        return reply::ok(json!({ "resources": [] }));
    };
    let filter = ResourceFilter {
        depth,
        names: query.all(&["name"]),
        types: query.all(&["type"]),
        physical_ids: query.all(&["physical_resource_id"]),
        actions,
        phases,
        ..ResourceFilter::default()
    };
    let found = call.context.resources(&stack, &filter).await?.items;
    if with_detail {
        let views = List::read_each(&found, AT_ONCE, |each| in_detail(&call, &stack.project, each));
        return views.await?.under("resources");
    }
    let summary = |each| view::resource::summary(&call.links, &stack.project, &each);
    let mut views = List::default();
    views.extend(found.into_iter().map(summary));
    views.under("resources")
}

async fn in_detail(
    call: &Call,
    project: &str,
    found: &ResourceView,
) -> Result<Option<Value>, Error> {
    let stack = call.context.stack(&found.resource.stack.to_string()).await?;
    Ok(Some(match call.context.resource(&stack, &found.resource.name, &[]).await {
        Ok(detail) if detail.view.resource.id == found.resource.id => {
            view::resource::detail(&call.links, project, detail)
        }
        Err(error) if !error.is_not_found() => return Err(error),
        // It has been replaced or deleted.
        _ => view::resource::summary(&call.links, project, found),
    }))
}

pub(super) async fn show(call: Call) -> Answer {
    let (stack, extra) = (call.stack().await?, call.query.all(&["with_attr"]));
    let detail = call.context.resource(&stack, call.params.get("resource"), &extra).await;
    let detail = detail.map_err(Fault::missing_as(MISSING))?;
    reply::ok(json!({ "resource": view::resource::detail(&call.links, &stack.project, detail) }))
}

pub(super) async fn metadata(call: Call) -> Answer {
    let detail =
        call.context.resource(&call.stack().await?, call.params.get("resource"), &[]).await;
    let detail = detail.map_err(Fault::missing_as(MISSING))?;
    reply::ok(json!({ "metadata": detail.metadata }))
}

pub(super) async fn mark(mut call: Call<Member>) -> Answer {
    let mut fields = call.fields().await?;
    let stack = call.stack().await?;
    let unhealthy = fields.flag("mark_unhealthy")?;
    let unhealthy = unhealthy.ok_or_else(|| must_be("mark_unhealthy", "true or false"))?;
    let reason = fields.text("resource_status_reason")?.unwrap_or_default();
    if let Some(key) = fields.0.keys().next() {
        return Err(Fault::bad_request(format!(
            "Invalid key {key} in a request to mark a resource."
        )));
    }
    let marked = call.context.mark(&stack, call.params.get("resource"), unhealthy, &reason);
    marked.await.map_err(Fault::missing_as(MISSING))?;
    reply::ok(json!(null))
}

pub(super) async fn signal(call: Call<Member>) -> Answer {
    let stack = call.stack().await?;
    let details = parse_json("The body", call.body).await?;
    let signalled = call.context.signal(&stack, call.params.get("resource"), &details);
    signalled.await.map_err(Fault::missing_as(MISSING))?;
    reply::ok(json!(null))
}
