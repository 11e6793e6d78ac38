//! The routes of a stack's resources.

use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use settle_converge::{Error, ResourceFilter, ResourceView};

use super::{
    body::{self, must_be},
    call::Call,
    fault::Fault,
    filter,
    reply::{self, Answer, List},
    view,
};

const LIST_KEYS: [&str; 7] =
    ["type", "status", "name", "action", "physical_resource_id", "nested_depth", "with_detail"];

const MISSING: &str = "ResourceNotFound";

/// How many resources of one list are looked up in the cloud at once.
const AT_ONCE: usize = 8;

pub(super) async fn list(call: Call) -> Answer {
    let (stack, asked) = (call.stack().await?, &call.query);
    if let Some(key) = asked.keys().find(|key| !LIST_KEYS.contains(key)) {
        let keys = LIST_KEYS.join(", ");
        return Err(Fault::bad_request(format!("Invalid filter {key}. Choose from {keys}.")));
    }
    let depth = asked.number("nested_depth")?.unwrap_or(0);
    let with_detail = asked.flag("with_detail", false)?;
    let Some((actions, phases)) = filter::states(asked.all(&["action"]), asked.all(&["status"]))
    else {
        return reply::ok(json!({ "resources": [] }));
    };
    let filter = ResourceFilter {
        depth,
        names: asked.all(&["name"]),
        types: asked.all(&["type"]),
        physical_ids: asked.all(&["physical_resource_id"]),
        actions,
        phases,
        ..ResourceFilter::default()
    };
    let found = call.engine.resources(&stack, &filter).await?.items;
    let views = stream::iter(found).map(|each| listed(&call, &stack.project, each, with_detail));
    views.buffered(AT_ONCE).try_collect::<List>().await?.under("resources")
}

async fn listed(
    call: &Call,
    project: &str,
    found: ResourceView,
    with_detail: bool,
) -> Result<Value, Error> {
    if with_detail {
        let holder = call.engine.stack_anywhere(found.resource.stack).await?;
        match call.engine.resource(&holder, &found.resource.name, &[]).await {
            Ok(detail) if detail.view.resource.id == found.resource.id => {
                return Ok(view::resource::detail(&call.links, project, detail));
            }
            // It has been replaced or deleted.
            Ok(_) | Err(Error::NotFound(_)) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(view::resource::summary(&call.links, project, &found))
}

pub(super) async fn show(call: Call) -> Answer {
    let (stack, extra) = (call.stack().await?, call.query.all(&["with_attr"]));
    let detail = call.engine.resource(&stack, call.names.get("resource"), &extra).await;
    let detail = detail.map_err(Fault::missing_as(MISSING))?;
    reply::ok(json!({ "resource": view::resource::detail(&call.links, &stack.project, detail) }))
}

pub(super) async fn metadata(call: Call) -> Answer {
    let detail = call.engine.resource(&call.stack().await?, call.names.get("resource"), &[]).await;
    let detail = detail.map_err(Fault::missing_as(MISSING))?;
    reply::ok(json!({ "metadata": detail.metadata }))
}

pub(super) async fn mark(mut call: Call) -> Answer {
    let mut fields = call.fields().await?;
    let stack = call.stack().await?;
    let unhealthy = fields.flag("mark_unhealthy")?;
    let unhealthy = unhealthy.ok_or_else(|| must_be("mark_unhealthy", "true or false"))?;
    let reason = fields.text("resource_status_reason")?.filter(|reason| !reason.is_empty());
    if let Some(key) = fields.0.keys().next() {
        return Err(Fault::bad_request(format!(
            "Invalid key {key} in a request to mark a resource."
        )));
    }
    let reason = unhealthy.then(|| reason.as_deref().unwrap_or("state changed by api"));
    let request = call.request_on(&stack)?;
    let marked = call.engine.mark_unhealthy(&request, &stack, call.names.get("resource"), reason);
    marked.await.map_err(Fault::missing_as(MISSING))?;
    reply::ok(json!(null))
}

pub(super) async fn signal(mut call: Call) -> Answer {
    let stack = call.stack().await?;
    let details = body::json(std::mem::take(&mut call.body)).await?;
    let request = call.request_on(&stack)?;
    let signalled = call.engine.signal(&request, &stack, call.names.get("resource"), &details);
    signalled.await.map_err(Fault::missing_as(MISSING))?;
    reply::ok(json!(null))
}
