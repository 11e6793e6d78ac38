//! The memory of answers that their clients have yet to take.
//!
//! A client may never take one. So that memory is apart from the budget that work waits for, and a
//! project that leaves answers lying holds up only its own.

use std::time::Duration;

use axum::{
    body::{Body, HttpBody},
    http::header::CONTENT_LENGTH,
    response::Response,
};
use bytes::Bytes;
use futures::StreamExt;
use http_body_util::{BodyStream, StreamBody};
use settle_schema::memory::Account;
use tokio::time::{Instant, sleep};

use super::{
    Error,
    shares::{Share, Shares},
};

/// A shorter answer, or message of a stream, is not counted.
const FREE_BYTES: usize = 128 << 10;
/// How long one waits for others to be taken, and how often it looks.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub(super) struct Responses {
    bytes: Shares,
    capacity: usize,
}

/// Bytes that keep their share until they are sent.
struct Unsent {
    bytes: Bytes,
    _share: Share,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Responses {
    pub(super) fn new(capacity: usize) -> Self {
        Self { bytes: Shares::new(capacity), capacity }
    }

    /// Has a response counted here. Until it is, the account of its request stands for it.
    ///
    /// One that finds no room is cut off. A refusal would say that its request had done nothing.
    pub(super) fn hold(
        &self,
        project: String,
        mut response: Response,
        account: Account,
    ) -> Response {
        match response.body().size_hint().exact() {
            Some(length) if length <= FREE_BYTES as u64 => return response,
            Some(length) => _ = response.headers_mut().insert(CONTENT_LENGTH, length.into()),
            None => {}
        }
        let (responses, mut account) = (self.clone(), Some(account));
        response.map(|body| {
            Body::new(StreamBody::new(BodyStream::new(body).then(move |frame| {
                let (responses, project, account) =
                    (responses.clone(), project.clone(), account.take());
                async move {
                    let (mut frame, _until_counted) = (frame?, account);
                    if let Some(bytes) = frame.data_mut().filter(|it| it.len() > FREE_BYTES) {
                        *bytes = responses.count(&project, bytes.clone()).await?;
                    }
                    Ok::<_, axum::Error>(frame)
                }
            })))
        })
    }

    async fn count(&self, project: &str, bytes: Bytes) -> Result<Bytes, axum::Error> {
        let (mut share, deadline) = (self.bytes.empty(project), Instant::now() + LONGEST_WAIT);
        // One that is larger than all there is goes when few others are left.
        while !share.grow(bytes.len().min(self.capacity / 2)) {
            if Instant::now() >= deadline {
                return Err(axum::Error::new(Error::Overloaded));
            }
            sleep(PAUSE).await;
        }
        Ok(Bytes::from_owner(Unsent { bytes, _share: share }))
    }
}

#[cfg(test)]
mod tests {
    use settle_schema::memory::{Budget, Sizes};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn answers_that_nobody_takes_hold_up_only_their_own_project() {
        let responses = Responses::new(16 << 20);
        let begun = async |project: &str, mebibytes: usize| {
            let account = Budget::new(Sizes { capacity: 0, most: 0, free: 0 }).account();
            let response = Response::new(vec![0; mebibytes << 20].into());
            let response = responses.hold(project.to_owned(), response, account);
            response.into_body().into_data_stream().next().await.unwrap()
        };
        let unsent = [begun("a", 8).await.unwrap(), begun("a", 8).await.unwrap()];
        assert!(begun("a", 1).await.is_err());
        assert_eq!(begun("b", 1).await.unwrap().len(), 1 << 20);
        drop(unsent);
        assert!(begun("a", 40).await.is_ok());
    }
}
