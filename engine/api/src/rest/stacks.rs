//! The routes that find and show one stack.

use axum::{http::StatusCode, response::IntoResponse};
use serde_json::{Value, json};
use settle_converge::Error;
use settle_schema::{Output, Stack};

use super::{
    call::Call,
    fault::Fault,
    links,
    query::unescape,
    reply::{self, Answer},
    view,
};

/// Redirects from a name, an id or an ARN to `path` under the stack's canonical address.
///
/// It must be a 302: heatclient learns a stack's id from it, and follows neither 307 nor 308.
pub(super) async fn look_up(call: Call, path: &str) -> Answer {
    let named = call.names.get("stack");
    let (stack, path) = match arn(named) {
        Some((name, id, path)) => (call.identify(&unescape(name)?, id).await?, path),
        None => (call.find(named).await?, path),
    };
    let location = call.query.append_to(links::below(call.links.stack(&stack), path));
    reply::located(location, StatusCode::FOUND.into_response())
}

/// The name, the id and the path in `arn:openstack:heat::PROJECT:stacks/NAME/ID[/PATH]`.
fn arn(text: &str) -> Option<(&str, &str, &str)> {
    let (_project, rest) = text.strip_prefix("arn:openstack:heat::")?.split_once(':')?;
    let mut parts = rest.strip_prefix("stacks/")?.splitn(3, '/');
    Some((parts.next()?, parts.next()?, parts.next().unwrap_or_default()))
}

pub(super) async fn show(call: Call) -> Answer {
    let stack = call.stack().await?;
    let with_outputs = call.query.flag("resolve_outputs", true)?;
    reply::ok(json!({ "stack": in_detail(&call, &stack, with_outputs).await? }))
}

/// Clients poll this for a stack's state, so neither its template nor its cloud may hide that.
pub(super) async fn in_detail(
    call: &Call,
    stack: &Stack,
    with_outputs: bool,
) -> Result<Value, Error> {
    let description = or_nothing(call.engine.describe(stack).await)?;
    let mut view = view::stack::detail(&call.links, stack, description);
    if with_outputs && stack.deleted_at.is_none() {
        let outputs = match call.engine.outputs(stack).await {
            Ok(outputs) => outputs,
            Err(error) => all_failed(&or_nothing(call.engine.template(stack).await)?, &error),
        };
        view["outputs"] = outputs.into_iter().map(view::stack::output).collect();
    }
    Ok(view)
}

/// A template's outputs, each with this error in place of a value.
fn all_failed(template: &Value, error: &Error) -> Vec<Output> {
    let outputs = template["outputs"].as_object().into_iter().flatten();
    let outputs = outputs.map(|(key, output)| Output {
        key: key.clone(),
        description: output["description"].as_str().map(str::to_owned),
        value: Value::Null,
        error: Some(error.to_string()),
        sensitive: None,
    });
    outputs.collect()
}

fn or_nothing<T: Default>(part: Result<T, Error>) -> Result<T, Error> {
    part.or_else(|error| match error {
        Error::Unavailable(_) => Err(error),
        _ => {
            tracing::warn!(%error, "a stack is shown without what its definition says");
            Ok(T::default())
        }
    })
}

pub(super) async fn outputs(call: Call) -> Answer {
    let outputs = call.engine.outputs(&call.stack().await?).await?;
    let outputs: Value = outputs.iter().map(view::stack::output_summary).collect();
    reply::ok(json!({ "outputs": outputs }))
}

pub(super) async fn output(call: Call) -> Answer {
    let key = call.names.get("output");
    let outputs = call.engine.outputs(&call.stack().await?).await?;
    let output = outputs.into_iter().find(|output| output.key == key).ok_or_else(|| {
        let message = format!("Specified output key {key} not found.");
        Fault::new(StatusCode::NOT_FOUND, "NotFound", message)
    })?;
    reply::ok(json!({ "output": view::stack::output(output) }))
}

pub(super) async fn template(call: Call) -> Answer {
    reply::ok(call.engine.template(&call.stack().await?).await?)
}

pub(super) async fn environment(call: Call) -> Answer {
    reply::ok(call.engine.environment(&call.stack().await?).await?)
}

pub(super) async fn files(call: Call) -> Answer {
    reply::ok(json!(call.engine.files(&call.stack().await?).await?))
}

pub(super) async fn export(call: Call) -> Answer {
    reply::ok(call.engine.export(&call.stack().await?).await?)
}
