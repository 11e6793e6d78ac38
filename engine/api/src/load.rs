//! Refusing overload, with a hint of when to come back, before it can cost memory.

use std::{sync::Arc, time::Duration};

use axum::{
    body::{Body, HttpBody},
    extract::Request,
    http::Method,
    middleware::Next,
    response::Response,
};
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use settle_template::Limits;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::task::TaskTracker;

use crate::{grpc, rest};

pub(crate) const RETRY_AFTER: Duration = Duration::from_secs(1);
pub(crate) const OVERLOADED: &str = "The service has too many requests. Try again in a moment.";

/// So much of each body costs nothing, so that large requests cannot crowd out ordinary ones.
const FREE_BYTES: usize = 128 << 10;

/// Streams and guests' signals are light, and there may be this many for each request.
const LIGHT: usize = 16;

/// What one port has room for.
#[derive(Clone)]
pub(crate) struct Load {
    ordinary: Room,
    /// Apart from the rest, because an agent does not send a signal again.
    signals: Room,
    streams: Arc<Semaphore>,
}

#[derive(Clone)]
struct Room {
    most: usize,
    requests: Arc<Semaphore>,
    bytes: Arc<Semaphore>,
    /// The changes that are under way. They run on when their clients hang up.
    changes: TaskTracker,
}

/// What one request's body has taken so far.
enum Bill {
    Open(Option<OwnedSemaphorePermit>),
    Overdrawn,
    /// It is answered, and whatever still arrives is discarded.
    Closed,
}

impl Load {
    pub(crate) fn new(requests: usize, changes: TaskTracker, signals: TaskTracker) -> Self {
        let places = |count: usize| Arc::new(Semaphore::new(count.min(Semaphore::MAX_PERMITS)));
        let bytes = Limits::get().request.saturating_mul(2);
        let room =
            |most, changes| Room { most, requests: places(most), bytes: places(bytes), changes };
        let light = requests.saturating_mul(LIGHT);
        Self {
            ordinary: room(requests, changes),
            signals: room(light, signals),
            streams: places(light),
        }
    }

    /// The right to keep a stream open, if there is room for another.
    pub(crate) fn stream(&self) -> Option<OwnedSemaphorePermit> {
        self.streams.clone().try_acquire_owned().ok()
    }

    pub(crate) async fn admit(self, request: Request, next: Next) -> Response {
        let is_grpc = grpc::is_call(request.headers());
        let refuse = || {
            metrics::counter!("settle_refused_requests_total").increment(1);
            if is_grpc { grpc::overloaded().into_http() } else { rest::overloaded() }
        };
        let is_signal =
            request.uri().path().starts_with("/guest/") && request.method() != Method::GET;
        let room = if is_signal { self.signals } else { self.ordinary };
        let place = room.requests.try_acquire().ok().filter(|_| room.changes.len() < room.most * 2);
        if place.is_none() {
            rest::discard(request.into_body());
            return refuse();
        }

        let bill = Arc::new(Mutex::new(Bill::Open(None)));
        let response =
            next.run(request.map(|body| metered(body, room.bytes.clone(), bill.clone()))).await;
        let bill = std::mem::replace(&mut *bill.lock(), Bill::Closed);
        if matches!(bill, Bill::Overdrawn) { refuse() } else { response }
    }
}

/// A body that pays for its bytes as they arrive, and breaks off when it cannot.
fn metered(body: Body, bytes: Arc<Semaphore>, bill: Arc<Mutex<Bill>>) -> Body {
    // One that is small, or is about to be refused for its length, goes as it is.
    let charged = FREE_BYTES as u64..=Limits::get().request as u64;
    if body.size_hint().exact().is_some_and(|length| !charged.contains(&length)) {
        return body;
    }
    let pay = move |amount: usize| {
        let mut bill = bill.lock();
        let Bill::Open(paid) = &mut *bill else { return true };
        let permit =
            u32::try_from(amount).ok().and_then(|n| bytes.clone().try_acquire_many_owned(n).ok());
        match (permit, paid.as_mut()) {
            (Some(permit), Some(earlier)) => earlier.merge(permit),
            (Some(permit), None) => *paid = Some(permit),
            (None, _) => *bill = Bill::Overdrawn,
        }
        matches!(*bill, Bill::Open(_))
    };
    let start = (body.into_data_stream(), FREE_BYTES, pay);
    Body::from_stream(stream::try_unfold(start, |(mut chunks, free, pay)| async move {
        let Some(chunk) = chunks.next().await.transpose()? else { return Ok(None) };
        if !pay(chunk.len().saturating_sub(free)) {
            rest::discard(Body::from_stream(chunks));
            return Err(axum::Error::new(OVERLOADED));
        }
        let free = free.saturating_sub(chunk.len());
        Ok(Some((chunk, (chunks, free, pay))))
    }))
}
