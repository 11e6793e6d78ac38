//! The boundary around one request: its id, its admission, and what becomes of a panic or a
//! hang-up.

use std::{panic::AssertUnwindSafe, sync::Arc};

use axum::{
    body::Body,
    extract::Request,
    http::{HeaderValue, Method, StatusCode, request::Parts},
    response::Response,
};
use futures::FutureExt;
use settle_converge::Engine;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::{Instrument, Span, field};
use uuid::Uuid;

use super::{
    body::Unread,
    call::Call,
    fault::Fault,
    guest,
    links::Links,
    query::Query,
    reply::{self, Answer},
    routes::{Address, Route},
    view,
};
use crate::{
    ApiSettings,
    auth::{Auth, Caller, Need, Refusal},
    grpc,
};

const REQUEST_ID: &str = "x-openstack-request-id";

/// The door for every request that no gRPC service claims.
#[derive(Clone)]
pub(crate) struct Door {
    pub(crate) engine: Engine,
    pub(crate) settings: Arc<ApiSettings>,
    pub(crate) closing: CancellationToken,
    pub(crate) changes: TaskTracker,
    /// Those of guests.
    pub(crate) signals: TaskTracker,
}

impl Door {
    pub(crate) async fn answer(self, request: Request) -> Response {
        if grpc::is_call(request.headers()) {
            return tonic::Status::unimplemented("no such service").into_http();
        }
        let id = request_id();
        let (head, body) = request.into_parts();
        // At the highest level, so that no log filter separates an error from its id.
        let span = tracing::error_span!("request", method = %head.method, route = field::Empty, request = id);
        identified(guard(self.dispatch(id.clone(), head, body)).instrument(span).await, id)
    }

    async fn dispatch(self, id: String, head: Parts, body: Body) -> Answer {
        let body = Unread::new(body);
        let links = Links::new(&head, self.settings.tls)?;
        let address = Address::parse(head.uri.path())?;
        if address.is_versions() {
            return Ok(reply::json(StatusCode::MULTIPLE_CHOICES, &view::versions(&links)));
        }
        if address.is_version() && head.method == Method::GET {
            return reply::ok(view::version(&links));
        }
        if let Some(url) = address.guest() {
            // Also while closing: an agent would not send its signal again.
            let is_poll = head.method.is_safe();
            let query = Query::parse(head.uri.query().unwrap_or_default())?;
            let answer = Box::pin(guest::answer(self.engine, head.method, url, query, body));
            return if is_poll { answer.await } else { finish(&self.signals, answer).await };
        }
        let found = address.route(&head.method);
        let need = found.as_ref().map_or(Need::Read, |(route, _)| route.need);
        let caller = self.admit(&head, &address, need).await?;
        let (route, names) = found.ok_or_else(|| no_route(&head.method, &address))?;
        Span::current().record("route", route.pattern);

        let query = Query::parse(head.uri.query().unwrap_or_default())?;
        let body = body.read().await?;
        let (engine, settings) = (caller.engine(&self.engine), self.settings.clone());
        self.run(route, Call { engine, settings, id, caller, links, names, query, body }).await
    }

    async fn admit(&self, head: &Parts, address: &Address, need: Need) -> Result<Caller, Fault> {
        let auth = &self.settings.auth;
        let admitted = auth.admit(&head.headers, address.project(), need).await;
        admitted.map_err(|refusal| Fault::refused(refusal, auth))
    }

    async fn run(&self, route: &'static Route, call: Call) -> Answer {
        let handler = (route.handler)(call);
        if !matches!(route.need, Need::Write) {
            return handler.await.inspect(|_| tracing::debug!("answered"));
        }
        if self.closing.is_cancelled() {
            return Err(Fault::closing());
        }
        finish(&self.changes, handler).await
    }
}

/// The answer to a request for which there is no room.
pub(crate) fn overloaded() -> Response {
    turned_away(Fault::overloaded())
}

/// The answer to a request that is refused before it reaches the door.
pub(crate) fn refused(refusal: Refusal, auth: &Auth) -> Response {
    turned_away(Fault::refused(refusal, auth))
}

fn turned_away(fault: Fault) -> Response {
    let id = request_id();
    identified(tracing::error_span!("request", request = id).in_scope(|| fault.report()), id)
}

fn request_id() -> String {
    format!("req-{}", Uuid::new_v4())
}

fn identified(mut response: Response, id: String) -> Response {
    let id = HeaderValue::try_from(id).expect("a UUID is a valid header value");
    response.headers_mut().insert(REQUEST_ID, id);
    response
}

fn no_route(method: &Method, address: &Address) -> Fault {
    let allowed = address.methods().join(",");
    if allowed.is_empty() {
        return Fault::not_found("There is no such route. Stacks are at /v1/PROJECT/stacks.");
    }
    Fault::wrong_method(method, &allowed)
}

/// Makes an answer of whatever becomes of a handler.
async fn guard(handler: impl Future<Output = Answer>) -> Response {
    let outcome = AssertUnwindSafe(handler).catch_unwind().await;
    outcome.unwrap_or_else(|_| Err(Fault::panicked())).unwrap_or_else(Fault::report)
}

/// Runs a handler to its end, even if its client hangs up.
///
/// One that was dropped after its commit would never dispatch its tasks, and with the sweep off
/// nothing else would.
async fn finish(
    tasks: &TaskTracker,
    handler: impl Future<Output = Answer> + Send + 'static,
) -> Answer {
    let handler = handler
        .map(|answer| answer.inspect(|r| tracing::info!(code = r.status().as_u16(), "answered")));
    tasks.spawn(guard(handler).in_current_span()).await.map_err(|_| Fault::closing())
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test]
    async fn a_panic_is_answered_in_heats_shape_and_without_its_text() {
        let response = finish(&TaskTracker::new(), async { panic!("hunter2") }).await.unwrap();
        assert_eq!(response.status(), StatusCode::INTERNAL_SERVER_ERROR);
        let body = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap();
        let body: serde_json::Value = serde_json::from_slice(&body).unwrap();
        assert_eq!(body["error"]["type"], "InternalError");
        assert!(!body.to_string().contains("hunter2"));
    }

    #[tokio::test]
    async fn a_change_runs_on_when_its_client_hangs_up() {
        let (release, released) = oneshot::channel();
        let (report, reported) = oneshot::channel();
        let tasks = TaskTracker::new();
        let answer = finish(&tasks, async move {
            report.send(released.await).unwrap();
            reply::empty(StatusCode::ACCEPTED)
        });
        assert!(answer.now_or_never().is_none());

        release.send("committed").unwrap();
        assert_eq!(reported.await.unwrap(), Ok("committed"));
    }
}
