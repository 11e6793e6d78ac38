//! The boundary around one call: its id, its span, and what becomes of a panic or a hang-up.

use std::panic::AssertUnwindSafe;

use futures::{FutureExt, Stream, StreamExt, stream};
use tokio_util::task::TaskTracker;
use tonic::{Code, Response, Status, metadata::AsciiMetadataValue};
use tracing::{Instrument, Span};
use uuid::Uuid;

const REQUEST_ID: &str = "x-request-id";

/// One call. Its id is on every line that it logs, and in the metadata of its answer.
#[derive(Clone)]
pub(super) struct Call {
    id: AsciiMetadataValue,
    span: Span,
}

impl Call {
    /// A call whose caller gives it no id.
    pub(super) fn new(method: &'static str) -> Self {
        Self::with_id(method, &mut String::new())
    }

    /// A call that goes by `id`, which is filled in if it is empty.
    pub(super) fn with_id(method: &'static str, id: &mut String) -> Self {
        if id.is_empty() {
            *id = format!("req-{}", Uuid::new_v4());
        }
        // The engine will refuse an id that is unfit for a header or a log. It gets into neither.
        let fit = id.len() <= 128 && id.bytes().all(|byte| byte.is_ascii_graphic());
        let id = if fit { id.as_str() } else { "invalid" };
        Self {
            id: id.parse().expect("visible ASCII is a valid header value"),
            // At the highest level, so that no log filter separates an error from its id.
            span: tracing::error_span!("request", method, request = id),
        }
    }

    pub(super) fn id(&self) -> String {
        String::from_utf8_lossy(self.id.as_bytes()).into_owned()
    }

    /// Runs a handler that may be dropped when its client hangs up.
    pub(super) async fn run<T>(
        self,
        handler: impl Future<Output = Result<T, Status>>,
    ) -> Result<Response<T>, Status> {
        let outcome = AssertUnwindSafe(handler).catch_unwind().instrument(self.span.clone()).await;
        let message = outcome.unwrap_or_else(|_| Err(panicked())).map_err(|s| self.refuse(s))?;
        tracing::debug!(parent: &self.span, "answered");
        let mut response = Response::new(message);
        response.metadata_mut().insert(REQUEST_ID, self.id);
        Ok(response)
    }

    /// Runs a handler to its end, even if its client hangs up.
    ///
    /// One that was dropped after its commit would never dispatch its tasks, and with the sweep
    /// off nothing else would.
    pub(super) async fn finish<T: Send + 'static>(
        self,
        tasks: &TaskTracker,
        handler: impl Future<Output = Result<T, Status>> + Send + 'static,
    ) -> Result<Response<T>, Status> {
        tasks.spawn(self.run(handler)).await.unwrap_or_else(|_| Err(closing()))
    }

    /// Puts the same boundary around each item of a response stream.
    pub(super) fn stream<T>(
        self,
        items: impl Stream<Item = Result<T, Status>>,
    ) -> impl Stream<Item = Result<T, Status>> {
        let mut items = Box::pin(AssertUnwindSafe(items).catch_unwind());
        let span = self.span.clone();
        stream::poll_fn(move |context| span.in_scope(|| items.poll_next_unpin(context)))
            .map(move |item| item.unwrap_or_else(|_| Err(panicked())).map_err(|s| self.refuse(s)))
    }

    pub(super) fn refuse(&self, mut status: Status) -> Status {
        let _span = self.span.enter();
        match status.code() {
            Code::Internal => tracing::error!(error = status.message(), "the call failed"),
            // The message may quote the request, which is not the log's to keep.
            code => tracing::info!(?code, "refused"),
        }
        status.metadata_mut().insert(REQUEST_ID, self.id.clone());
        status
    }
}

/// Runs work whose length a caller decides away from the threads that serve everyone else.
pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Status> + Send + 'static,
) -> Result<T, Status> {
    let span = Span::current();
    tokio::task::spawn_blocking(move || span.in_scope(work)).await.map_err(|_| panicked())?
}

/// The answer of a process that is stopping. The client can go on with another.
pub(super) fn closing() -> Status {
    Status::unavailable("the service is shutting down")
}

/// The panic's own text stays in the log: it may quote data that is not the caller's.
fn panicked() -> Status {
    Status::internal("the service hit a bug; its log has the cause, under this request's id")
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;

    use super::*;

    fn buggy() -> Result<(), Status> {
        panic!("hunter2")
    }

    #[tokio::test]
    async fn a_panic_is_answered_as_internal_with_the_request_id() {
        let call = Call::with_id("Test", &mut "mine".to_owned());
        let status = call.finish(&TaskTracker::new(), async { buggy() }).await.unwrap_err();
        assert_eq!(status.code(), Code::Internal);
        assert_eq!(status.metadata().get(REQUEST_ID).unwrap(), "mine");
        assert!(!status.message().contains("hunter2"));
    }

    #[tokio::test]
    async fn a_panic_ends_a_stream_with_internal() {
        let items = stream::iter([true, false, true]).map(|ok| if ok { Ok(()) } else { buggy() });
        let codes = Call::new("Test").stream(items).map(|item| item.map_err(|s| s.code()));
        assert_eq!(codes.collect::<Vec<_>>().await, [Ok(()), Err(Code::Internal)]);
    }

    #[tokio::test]
    async fn a_change_runs_on_when_its_client_hangs_up() {
        let (release, released) = oneshot::channel();
        let (report, reported) = oneshot::channel();
        let tasks = TaskTracker::new();
        let answer = Call::new("Test").finish(&tasks, async move {
            report.send(released.await).unwrap();
            Ok(())
        });
        assert!(answer.now_or_never().is_none());

        release.send("committed").unwrap();
        assert_eq!(reported.await.unwrap(), Ok("committed"));
    }
}
