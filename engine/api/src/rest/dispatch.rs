//! The entry of every request that no gRPC service takes.

use std::{
    sync::{Arc, OnceLock},
    time::Instant,
};

use axum::{
    extract::Request,
    http::{HeaderValue, Method, StatusCode, header::CACHE_CONTROL},
    response::Response,
};
use serde_json::json;
use settle_converge::ACCESS_KEY;
use tracing::{Instrument, Span};

use super::{
    call::{Incoming, logged},
    fault::Fault,
    heat_guests,
    links::Links,
    query::Query,
    reply::{self, Answer, respond},
    routes::{self, Address},
    view,
};
use crate::prometheus::record_request;
use crate::request::{Error, Reader, RequestId, RequestLayer, UnreadBody};

pub(crate) async fn answer(layer: Arc<RequestLayer>, request: Request) -> Response {
    let id = RequestId::new(None);
    let span = id.span(request.method().as_str());
    let (began, method, route) = (Instant::now(), method_name(request.method()), OnceLock::new());
    let response = respond(dispatch(layer, id.clone(), request, &route)).instrument(span).await;
    let route = route.get().copied().unwrap_or("other");
    record_request(method, route, response.status().as_str().to_owned(), began);
    with_id(response, &id)
}

/// A client may make up any method, and a label must have few values.
fn method_name(method: &Method) -> &'static str {
    let known = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"];
    known.into_iter().find(|name| name == method).unwrap_or("other")
}

/// The answer to a request that was not admitted.
pub(crate) fn refuse(error: Error) -> Response {
    let id = RequestId::new(None);
    with_id(id.span("REST").in_scope(|| Fault::from(error).report()), &id)
}

/// Puts the pattern of the request's route into `pattern`.
async fn dispatch(
    layer: Arc<RequestLayer>,
    id: RequestId,
    request: Request,
    pattern: &OnceLock<&'static str>,
) -> Answer {
    let note = |route| _ = Span::current().record("route", *pattern.get_or_init(|| route));
    let (head, body) = request.into_parts();
    let (body, links) = (UnreadBody(body), Links::new(&head, layer.has_tls())?);
    let (project, path) = match Address::parse(head.uri.path())? {
        Address::Versions => {
            return Ok(reply::json(StatusCode::MULTIPLE_CHOICES, &view::versions(&links)));
        }
        Address::V1 { path, .. } if path.is_empty() && head.method == Method::GET => {
            let query = Query::parse(head.uri.query())?;
            if query.one(ACCESS_KEY).is_some() {
                note("DescribeStackResource");
                return heat_guests::signed_poll(&layer, &head, &query).await;
            }
            return reply::ok(view::version(&links));
        }
        Address::Signed(arn) => {
            note("signal/{arn}");
            return heat_guests::signed_signal(layer, head, &arn, body).await;
        }
        Address::Guest { token, endpoint } => {
            let query = Query::parse(head.uri.query())?;
            note(if endpoint == "signal" {
                "guest/{token}/signal"
            } else {
                "guest/{token}/metadata"
            });
            return guest(layer, head.method, &token, &endpoint, query, body).await;
        }
        Address::V1 { project, path } => (project, path),
        Address::Unknown => (None, Vec::new()),
    };
    let Some((route, params)) = routes::find(&head.method, &path) else {
        // Which routes exist is told only to those who may read.
        layer.authorize::<Reader>(id, head.headers, project.as_deref(), "").await?;
        return Err(match routes::methods(&path).join(",").as_str() {
            "" => Fault::not_found("There is no such route. Stacks are at /v1/PROJECT/stacks."),
            allowed => Fault::wrong_method(&head.method, allowed),
        });
    };
    pattern.get_or_init(|| params.pattern);
    let actions = route.actions;
    if let Some(caller) = layer.stack_user(&head.headers, actions, !head.method.is_safe()).await? {
        note(params.pattern);
        return heat_guests::as_stack_user(layer, caller, (&head.method, &path), body).await;
    }
    (route.serve)(Incoming { layer, id, head, body, links, project, actions, params }).await
}

fn with_id(mut response: Response, id: &RequestId) -> Response {
    let id = HeaderValue::try_from(id.printable()).expect("visible ASCII is a valid value");
    response.headers_mut().insert("x-openstack-request-id", id);
    response
}

/// The secret URLs, `/guest/TOKEN/metadata` and `/guest/TOKEN/signal`. The token is the only
/// credential. It is checked before a body is read, and never logged.
async fn guest(
    layer: Arc<RequestLayer>,
    method: Method,
    token: &str,
    endpoint: &str,
    query: Query,
    body: UnreadBody,
) -> Answer {
    let unknown = || Fault::not_found("This is not a URL that was given to a guest.");
    match endpoint {
        "metadata" => {
            let pass = layer.authorize_poll(token).ok_or_else(unknown)?;
            let mut response = match method {
                // The agent asks this before each poll, for a Last-Modified that it can do without.
                Method::HEAD => reply::empty(StatusCode::OK)?,
                Method::GET => reply::ok(layer.guest_metadata(pass).await?)?,
                _ => return Err(Fault::wrong_method(&method, "GET,HEAD")),
            };
            response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
            Ok(response)
        }
        "signal" => {
            let config = query.one("config").map(|id| id.parse().map_err(|_| unknown()));
            let pass = layer.authorize_signal(token, config.transpose()?).ok_or_else(unknown)?;
            if method != Method::POST && method != Method::PUT {
                return Err(Fault::wrong_method(&method, "POST,PUT"));
            }
            let own = layer.clone();
            let signal = Box::pin(async move {
                let reason = "It is a repeat, or nothing waits for it.";
                reply::ok(match own.guest_signal(pass, body).await? {
                    true => json!({ "stored": true }),
                    false => json!({ "stored": false, "reason": reason }),
                })
            });
            Ok(layer.run_signal(respond(logged(true, signal))).await?)
        }
        _ => Err(unknown()),
    }
}
