//! The routes that change a stack. Each answers once its operation is committed.

use axum::http::StatusCode;
use serde_json::json;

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
    let spec = definition::spec(&mut fields, &call.settings.fetch).await?;
    let stack = call.engine.create(&call.request()?, &name, &spec, policy).await?.stack;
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
    let rollback = match fields.keys().map(String::as_str).collect::<Vec<_>>()[..] {
        ["cancel_update"] => true,
        ["cancel_without_rollback"] => false,
        ["suspend"] => return Err(Fault::not_supported("Stack Suspend")),
        ["resume"] => return Err(Fault::not_supported("Stack Resume")),
        ["check"] => return Err(Fault::not_supported("Stack Check")),
        [] => return Err(Fault::bad_request("No action specified")),
        [other] => return Err(Fault::bad_request(format!("Invalid action {other} specified"))),
        _ => return Err(Fault::bad_request("Multiple actions specified")),
    };
    call.engine.cancel(&call.request_on(&stack)?, &stack.id.to_string(), rollback).await?;
    reply::ok(json!(null))
}
