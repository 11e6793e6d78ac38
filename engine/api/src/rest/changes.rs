//! The routes that change a stack. Each answers once its operation is committed.

use axum::http::StatusCode;
use serde_json::json;
use settle_converge::Visit;

use super::{
    body::Fields,
    call::Call,
    definition,
    fault::Fault,
    reply::{self, Answer},
    view,
};

pub(super) async fn create(mut call: Call) -> Answer {
    let mut fields = call.fields().await?;
    let name = new_name(&mut fields)?;
    let policy = definition::policy(&mut fields)?;
    let accepted = match definition::export(&mut fields)? {
        Some(export) => {
            let given = definition::patch(&mut fields, &call.settings.fetch).await?;
            call.engine.adopt(&call.request()?, &name, export, given, policy).await
        }
        None => {
            let spec = definition::spec(&mut fields, &call.settings.fetch).await?;
            call.engine.create(&call.request()?, &name, &spec, policy).await
        }
    };
    let stack = accepted?.stack;
    let address = call.links.stack(&stack);
    let body = json!({ "stack": { "id": stack.id, "links": [view::link("self", &address)] } });
    reply::located(address, reply::json(StatusCode::CREATED, &body))
}

/// The name in the body of a create, or of its preview.
pub(super) fn new_name(fields: &mut Fields) -> Result<String, Fault> {
    if fields.take("converge").is_some() {
        return Err(Fault::bad_request("\"converge\" belongs to an update, not to a create."));
    }
    fields.text("stack_name")?.ok_or_else(|| Fault::bad_request("No stack name specified"))
}

pub(super) async fn update(mut call: Call) -> Answer {
    let mut fields = call.fields().await?;
    let stack = call.stack().await?;
    let mut policy = definition::policy(&mut fields)?;
    // Unlike the timeout and the rollback, tags that a PUT leaves out are dropped.
    policy.tags.get_or_insert_default();
    let spec = definition::spec(&mut fields, &call.settings.fetch).await?;
    let request = call.request_on(&stack)?;
    call.engine.update(&request, &stack.id.to_string(), &spec, policy, false).await?;
    reply::empty(StatusCode::ACCEPTED)
}

pub(super) async fn patch(mut call: Call) -> Answer {
    let mut fields = call.fields().await?;
    let stack = call.stack().await?;
    let policy = definition::policy(&mut fields)?;
    let patch = definition::patch(&mut fields, &call.settings.fetch).await?;
    call.engine.patch(&call.request_on(&stack)?, &stack.id.to_string(), &patch, policy).await?;
    reply::empty(StatusCode::ACCEPTED)
}

pub(super) async fn delete(call: Call) -> Answer {
    let stack = call.stack().await?;
    call.engine.delete(&call.request_on(&stack)?, &stack.id.to_string()).await?;
    reply::empty(StatusCode::NO_CONTENT)
}

pub(super) async fn act(mut call: Call) -> Answer {
    let Fields(fields) = call.fields().await?;
    let stack = call.stack().await?;
    let (engine, request, id) = (&call.engine, call.request_on(&stack)?, stack.id.to_string());
    match fields.keys().map(String::as_str).collect::<Vec<_>>()[..] {
        ["cancel_update"] => engine.cancel(&request, &id, true).await?,
        ["cancel_without_rollback"] => engine.cancel(&request, &id, false).await?,
        ["suspend"] => engine.visit(&request, &id, Visit::Suspend).await?,
        ["resume"] => engine.visit(&request, &id, Visit::Resume).await?,
        ["check"] => engine.visit(&request, &id, Visit::Check).await?,
        [] => return Err(Fault::bad_request("No action specified")),
        [other] => return Err(Fault::bad_request(format!("Invalid action {other} specified"))),
        _ => return Err(Fault::bad_request("Multiple actions specified")),
    };
    reply::ok(json!(null))
}

pub(super) async fn abandon(call: Call) -> Answer {
    let stack = call.stack().await?;
    let (_, export) = call.engine.abandon(&call.request_on(&stack)?, &stack.id.to_string()).await?;
    reply::ok(export.unwrap_or_default())
}
