//! The routes that tell what a change would do.

use serde_json::json;

use super::{
    call::Call,
    changes, definition,
    reply::{self, Answer},
    view,
};

pub(super) async fn create(mut call: Call) -> Answer {
    let mut fields = call.fields().await?;
    let name = changes::new_name(&mut fields)?;
    let policy = definition::policy(&mut fields)?;
    let spec = definition::spec(&mut fields, &call.settings.fetch).await?;
    let request = call.request()?;
    let preview = call.engine.preview_create(&request, &name, &spec, &policy).await?;
    let stack = view::preview::stack(&call.links, &request, &name, policy, preview);
    reply::ok(json!({ "stack": stack }))
}

pub(super) async fn update(mut call: Call) -> Answer {
    let mut fields = call.fields().await?;
    let (stack, nested) = (call.stack().await?, call.query.flag("show_nested", false)?);
    let policy = definition::policy(&mut fields)?;
    let spec = definition::spec(&mut fields, &call.settings.fetch).await?;
    let request = call.request_on(&stack)?;
    let preview =
        call.engine.preview_update(&request, &stack.id.to_string(), &spec, &policy).await?;
    reply::ok(view::preview::changes(&stack, &preview, nested))
}

pub(super) async fn patch(mut call: Call) -> Answer {
    let mut fields = call.fields().await?;
    let (stack, nested) = (call.stack().await?, call.query.flag("show_nested", false)?);
    let policy = definition::policy(&mut fields)?;
    let patch = definition::patch(&mut fields, &call.settings.fetch).await?;
    let request = call.request_on(&stack)?;
    let preview =
        call.engine.preview_patch(&request, &stack.id.to_string(), &patch, &policy).await?;
    reply::ok(view::preview::changes(&stack, &preview, nested))
}
