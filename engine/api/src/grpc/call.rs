//! Takes a call through the request layer, and turns its outcome into a response or a status.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Instant};

use axum::{extract, middleware::Next, response::Response as HttpResponse};
use futures::{FutureExt, Stream, StreamExt, stream};
use settle_proto::v1::orchestration_server::SERVICE_NAME;
use tonic::{Code, Request, Response, Status, metadata::MetadataMap};
use tracing::{Instrument, Span};

use crate::prometheus::record_request;
use crate::request::{Context, Error, RequestId, RequestLayer, RequiredRole, catch_panic};

const REQUEST_ID: &str = "x-request-id";

/// What the table of methods reads from a message before its handler runs.
pub(super) struct Call {
    pub(super) method: &'static str,
    pub(super) id: RequestId,
    pub(super) actions: &'static str,
    /// Empty for the caller's own.
    pub(super) project: String,
}

impl Call {
    /// Runs a handler, if the caller has the role that its context needs.
    pub(super) async fn answer<R: RequiredRole, M, T: Send + 'static, F>(
        self,
        layer: Arc<RequestLayer>,
        request: Request<M>,
        handler: impl FnOnce(Context<R>, M) -> F,
    ) -> Result<Response<T>, Status>
    where
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        let (Self { method, id, actions, project }, (metadata, _, message)) =
            (self, request.into_parts());
        let began = Instant::now();
        let run = async {
            let headers = metadata.into_headers();
            let context = layer.authorize(id.clone(), headers, Some(&project), actions).await?;
            // An operation's future is large, and would be copied at each level around it.
            context
                .run(|context| reply(id.clone(), R::CHANGES, Box::pin(handler(context, message))))
                .await
        };
        let answer = catch_panic(run).map(|run| run.map_err(|error| report(&id, error))?);
        let answer = answer.instrument(id.span(method)).await;
        let code = answer.as_ref().map_or_else(Status::code, |_| Code::Ok);
        record_request("gRPC", method, format!("{code:?}"), began);
        answer
    }
}

/// Refuses a caller who may do nothing, before tonic reads and decodes the message.
pub(crate) async fn check_token(
    extract::State(layer): extract::State<Arc<RequestLayer>>,
    request: extract::Request,
    next: Next,
) -> HttpResponse {
    let (began, (head, body)) = (Instant::now(), request.into_parts());
    if head.uri.path().split('/').nth(1) == Some(SERVICE_NAME)
        && let Err(error) = layer.check_token(&head.headers).await
    {
        let id = RequestId::new(None);
        let status = id.span("Orchestration").in_scope(|| report(&id, error));
        record_request("gRPC", "other", format!("{:?}", status.code()), began);
        return status.into_http();
    }
    next.run(extract::Request::from_parts(head, body)).await
}

/// The answer to a call that is refused before its message is read.
pub(crate) fn refuse(error: Error) -> HttpResponse {
    let id = RequestId::new(None);
    id.span("Orchestration").in_scope(|| report(&id, error)).into_http()
}

/// Gives each item of a response stream the span, the id and the panic handling of its call.
pub(super) fn reply_stream<T>(
    id: RequestId,
    items: impl Stream<Item = Result<T, Error>>,
) -> impl Stream<Item = Result<T, Status>> {
    let items = AssertUnwindSafe(items).catch_unwind();
    let items = items.map(|item| item.unwrap_or_else(|_| Err(Error::panicked())));
    let mut items = Box::pin(items.map(move |item| item.map_err(|error| report(&id, error))));
    let span = Span::current();
    stream::poll_fn(move |context| span.in_scope(|| items.poll_next_unpin(context)))
}

async fn reply<T>(
    id: RequestId,
    is_change: bool,
    handler: impl Future<Output = Result<T, Error>>,
) -> Result<Response<T>, Status> {
    let mut response = Response::new(catch_panic(handler).await.map_err(|e| report(&id, e))?);
    match is_change {
        true => tracing::info!("answered"),
        false => tracing::debug!("answered"),
    }
    add_id(response.metadata_mut(), &id);
    Ok(response)
}

/// Logs an error, and makes it a status.
fn report(id: &RequestId, error: Error) -> Status {
    let mut status = Status::from(error);
    match status.code() {
        Code::Internal => tracing::error!(error = status.message(), "the call failed"),
        // The message may quote the request, so it is not logged.
        code => tracing::info!(?code, "refused"),
    }
    add_id(status.metadata_mut(), id);
    status
}

fn add_id(metadata: &mut MetadataMap, id: &RequestId) {
    metadata.insert(REQUEST_ID, id.printable().parse().expect("visible ASCII is a valid value"));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn buggy() -> Result<(), Error> {
        panic!("hunter2")
    }

    #[tokio::test]
    async fn a_panic_is_answered_as_internal_with_the_request_id() {
        let status =
            reply(RequestId::new(Some("mine")), false, async { buggy() }).await.unwrap_err();
        assert_eq!(status.code(), Code::Internal);
        assert_eq!(status.metadata().get(REQUEST_ID).unwrap(), "mine");
        assert!(!status.message().contains("hunter2"));
    }

    #[tokio::test]
    async fn a_panic_ends_a_stream_with_internal() {
        let items = stream::iter([true, false, true]).map(|ok| if ok { Ok(()) } else { buggy() });
        let codes =
            reply_stream(RequestId::new(None), items).map(|item| item.map_err(|s| s.code()));
        assert_eq!(codes.collect::<Vec<_>>().await, [Ok(()), Err(Code::Internal)]);
    }
}
