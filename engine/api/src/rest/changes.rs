//! The routes that change a stack, or preview that. A change is answered once it is committed.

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
use crate::request::{Member, Operation, Update};

/// Reads the body of a PUT, or of a PATCH.
type ParseUpdate = fn(Fields) -> Result<Update, Fault>;

pub(super) async fn create(mut call: Call<Member>) -> Answer {
    let mut fields = call.fields().await?;
    let export = definition::export(&mut fields)?;
    let stack = call.context.create(definition::create(fields)?, export).await?.stack;
    let address = call.links.stack(&stack);
    let body = json!({ "stack": { "id": stack.id, "links": [view::link("self", &address)] } });
    reply::located(address, reply::json(StatusCode::CREATED, &body))
}

pub(super) async fn preview_create(mut call: Call) -> Answer {
    let create = definition::create(call.fields().await?)?;
    let (name, policy) = (create.name.clone(), create.policy.clone());
    let preview = call.context.preview_create(create).await?;
    let stack = view::preview::stack(&call.links, &call.context, &name, policy, preview);
    reply::ok(json!({ "stack": stack }))
}

pub(super) async fn update(mut call: Call<Member>, parse: ParseUpdate) -> Answer {
    let fields = call.fields().await?;
    call.context.update(call.target().await?, parse(fields)?).await?;
    reply::empty(StatusCode::ACCEPTED)
}

pub(super) async fn preview_update(mut call: Call<Member>, parse: ParseUpdate) -> Answer {
    let fields = call.fields().await?;
    let (stack, nested) = (call.stack().await?, call.query.flag("show_nested", false)?);
    let target = call.context.target_of(&stack)?;
    let preview = call.context.preview_update(target, parse(fields)?).await?;
    reply::ok(view::preview::changes(&stack, &preview, nested))
}

pub(super) async fn delete(call: Call<Member>) -> Answer {
    call.context.start(call.target().await?, Operation::Delete { retain: &[] }).await?;
    reply::empty(StatusCode::NO_CONTENT)
}

pub(super) async fn action(mut call: Call<Member>) -> Answer {
    let (Fields(fields), target) = (call.fields().await?, call.target().await?);
    let operation = match fields.keys().map(String::as_str).collect::<Vec<_>>()[..] {
        ["cancel_update"] => Operation::Cancel { rollback: true },
        ["cancel_without_rollback"] => Operation::Stop,
        ["suspend"] => Operation::Suspend,
        ["resume"] => Operation::Resume,
        ["check"] => Operation::Check,
        [] => return Err(Fault::bad_request("No action specified")),
        [other] => return Err(Fault::bad_request(format!("Invalid action {other} specified"))),
        _ => return Err(Fault::bad_request("Multiple actions specified")),
    };
    call.context.start(target, operation).await?;
    reply::ok(json!(null))
}

pub(super) async fn abandon(call: Call<Member>) -> Answer {
    let (_, export) = call.context.abandon(call.target().await?).await?;
    reply::ok(export.unwrap_or_default())
}
