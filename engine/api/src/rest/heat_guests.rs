//! The addresses that Heat has given to guests and alarms: those of its CloudFormation API, which are
//! signed, and those of its own API, which a stack's user calls with a token.

use std::sync::Arc;

use axum::{
    http::{Method, header, request::Parts},
    response::IntoResponse,
};
use serde_json::{Value, json};
use settle_converge::{HeatCaller, Signed};

use super::{
    call::logged,
    fault::Fault,
    query::{Query, unescape},
    reply::{self, Answer, respond},
};
use crate::request::{Error, RequestLayer, UnreadBody};

fn denied() -> Fault {
    Error::forbidden("This login does not open that resource.").into()
}

async fn signer(layer: &RequestLayer, head: &Parts, query: &Query) -> Result<HeatCaller, Fault> {
    let host = head.headers.get(header::HOST).and_then(|host| host.to_str().ok());
    let host = host.or(head.uri.authority().map(|it| it.as_str())).unwrap_or_default();
    let path = &unescape(head.uri.path())?;
    let request = Signed { method: head.method.as_str(), host, path, query: query.pairs() };
    layer.signed_by(request, !head.method.is_safe()).await?.ok_or_else(denied)
}

/// `POST /v1/signal/ARN`, and `PUT /v1/waitcondition/ARN`. The signature covers the method.
pub(super) async fn signed_signal(
    layer: Arc<RequestLayer>,
    head: Parts,
    arn: &str,
    body: UnreadBody,
) -> Answer {
    let caller = signer(&layer, &head, &Query::parse(head.uri.query())?).await?;
    if head.method.is_safe()
        || !caller
            .places()
            .any(|(stack, name)| arn.ends_with(&format!("/{stack}/resources/{name}")))
    {
        return Err(denied());
    }
    let answer = (head.method == Method::PUT).then(|| json!({ "resource": caller.resource.name }));
    signal(layer, &caller, body, answer.unwrap_or_default()).await
}

/// `DescribeStackResource`, which is all of that API that a guest could call.
pub(super) async fn signed_poll(layer: &RequestLayer, head: &Parts, query: &Query) -> Answer {
    let caller = signer(layer, head, query).await?;
    let HeatCaller { stack, resource } = &caller;
    // The name of a stack that it has left is not kept.
    let names_stack = |it: &str| {
        it == stack.name
            || it.ends_with(&stack.id.to_string())
            || caller.places().any(|it| it.0 != stack.id)
    };
    if query.one("Action") != Some("DescribeStackResource")
        || !query.one("StackName").is_some_and(names_stack)
        || !caller.places().any(|(_, name)| query.one("LogicalResourceId") == Some(name))
    {
        return Err(denied());
    }
    let detail = json!({
        "StackName": stack.name,
        "LogicalResourceId": resource.name,
        "PhysicalResourceId": resource.object.physical_id,
        "ResourceType": resource.type_name,
        "ResourceStatus": resource.state.to_string(),
        "Metadata": layer.guest_metadata(caller.metadata_grant()).await?,
    });
    let names =
        ["StackResourceDetail", "DescribeStackResourceResult", "DescribeStackResourceResponse"];
    let (kind, text) = match query.one("ContentType") {
        Some("JSON") => (
            "application/json",
            names.iter().fold(detail, |inner, name| json!({ *name: inner })).to_string(),
        ),
        _ => (
            "application/xml",
            names.iter().fold(elements(&detail), |inner, name| element(name, &inner)),
        ),
    };
    Ok(([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "no-store")], text).into_response())
}

/// A request with the token of a user whom Heat has made for this caller's resource.
pub(super) async fn as_stack_user(
    layer: Arc<RequestLayer>,
    caller: HeatCaller,
    (method, path): (&Method, &[String]),
    body: UnreadBody,
) -> Answer {
    let is_own =
        |id: &str, name: &str| caller.places().any(|it| (id.parse(), name) == (Ok(it.0), it.1));
    match (method, &Vec::from_iter(path.iter().map(String::as_str))[..]) {
        (_, ["stacks", _, id, "resources", resource, _]) if !is_own(id, resource) => Err(denied()),
        (&Method::GET, ["stacks", _, _, "resources", _, "metadata"]) => {
            reply::ok(json!({ "metadata": layer.guest_metadata(caller.metadata_grant()).await? }))
        }
        (&Method::POST, ["stacks", _, _, "resources", _, "signal"]) => {
            signal(layer, &caller, body, Value::Null).await
        }
        _ => Err(denied()),
    }
}

async fn signal(
    layer: Arc<RequestLayer>,
    caller: &HeatCaller,
    body: UnreadBody,
    answer: Value,
) -> Answer {
    let (own, grant) = (layer.clone(), caller.signal_grant());
    let signal = Box::pin(async move {
        own.guest_signal(grant, body).await?;
        reply::ok(answer)
    });
    Ok(layer.run_signal(respond(logged(true, signal))).await?)
}

/// An element for each entry. One that is a map holds that as JSON.
fn elements(fields: &Value) -> String {
    let field = |(name, value): (&String, &Value)| {
        let text = match value {
            Value::Null => String::new(),
            Value::String(text) => text.replace(char::is_control, " "),
            other => settle_template::python::to_json(other, false),
        };
        element(name, &text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
    };
    fields.as_object().into_iter().flatten().map(field).collect()
}

fn element(name: &str, contents: &str) -> String {
    format!("<{name}>{contents}</{name}>")
}
