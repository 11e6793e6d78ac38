//! Admission control: overload is refused before it can cost memory.

use std::{sync::Arc, time::Duration};

use axum::{
    body::{Body, HttpBody},
    extract::Request,
    response::Response,
};
use futures::{StreamExt, future::join_all, stream};
use parking_lot::Mutex;
use settle_schema::memory::Scope;
use settle_template::Limits;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use super::{
    Error,
    body::discard,
    responses::Responses,
    shares::{Share, Shares},
};

/// This much of each body is not counted, so that large requests cannot crowd out ordinary ones.
const FREE_BYTES: usize = 128 << 10;
/// Streams and guests' signals are cheap, so their limits are this many times that of requests.
const CHEAP_FACTOR: usize = 16;
/// A change that takes longer is waiting for a cloud or a database. It commits whole or not at all.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(3);

/// The capacity of one port.
pub(super) struct Load {
    pub(super) requests: Pool,
    /// Apart from other requests, because an agent does not send a refused signal again.
    pub(super) signals: Pool,
    pub(super) responses: Responses,
    streams: Shares,
    /// For requests of which it is not known yet whose they are.
    unidentified: Semaphore,
}

/// The capacity for one class of requests.
pub(super) struct Pool {
    limit: usize,
    slots: Shares,
    bytes: Shares,
    /// Handlers that run on when their clients hang up, and so may hold no slot.
    detached: TaskTracker,
}

/// The share of a pool's bytes that one body holds.
enum Reservation {
    Held(Share),
    Denied,
    /// The request is answered, and whatever still arrives is discarded.
    Released,
}

impl Load {
    pub(super) fn new(requests: usize) -> Self {
        let cheap = requests.saturating_mul(CHEAP_FACTOR);
        Self {
            requests: Pool::new(requests),
            signals: Pool::new(cheap),
            responses: Responses::new(Limits::get().memory / 16),
            streams: Shares::new(cheap),
            unidentified: Semaphore::new(cheap.min(Semaphore::MAX_PERMITS)),
        }
    }

    /// The permit to keep one stream open.
    pub(super) fn stream(&self, project: &str) -> Result<Share, Error> {
        self.streams.take_one(project).ok_or_else(overloaded)
    }

    /// The permit to ask Keystone whose a request is.
    pub(super) fn identification(&self) -> Result<SemaphorePermit<'_>, Error> {
        self.unidentified.try_acquire().map_err(|_| overloaded())
    }

    pub(super) async fn drain(&self) {
        let trackers = [&self.requests.detached, &self.signals.detached];
        trackers.iter().for_each(|tracker| _ = tracker.close());
        _ = timeout(DRAIN_TIMEOUT, join_all(trackers.map(TaskTracker::wait))).await;
    }
}

impl Pool {
    fn new(limit: usize) -> Self {
        let Limits { request, memory, .. } = *Limits::get();
        let bytes = Shares::new((memory / 16).clamp(request, request.saturating_mul(2)));
        Self { limit, slots: Shares::new(limit), bytes, detached: TaskTracker::new() }
    }

    /// Serves a request if there is a slot for it, and memory for its body.
    pub(super) async fn admit<F: Future<Output = Result<Response, Error>>>(
        &self,
        project: &str,
        request: Request,
        serve: impl FnOnce(Request) -> F,
    ) -> Result<Response, Error> {
        let slot = self.slots.take_one(project).filter(|_| self.detached.len() / 3 < self.limit);
        if slot.is_none() {
            discard(request.into_body());
            return Err(overloaded());
        }
        let reservation = Arc::new(Mutex::new(Reservation::Held(self.bytes.empty(project))));
        let request = request.map(|body| metered(body, reservation.clone()));
        let response = serve(request).await;
        let reservation = std::mem::replace(&mut *reservation.lock(), Reservation::Released);
        if matches!(reservation, Reservation::Denied) { Err(overloaded()) } else { response }
    }

    /// Runs a handler to its end, even if its client hangs up.
    ///
    /// One that was dropped after its commit would never dispatch its tasks, and with the sweep off
    /// nothing else would.
    pub(super) async fn run_detached<T: Send + 'static>(
        &self,
        handler: impl Future<Output = T> + Send + 'static,
    ) -> Result<T, Error> {
        self.detached
            .spawn(Scope::current().run(handler).in_current_span())
            .await
            .map_err(|_| Error::shutting_down())
    }
}

fn overloaded() -> Error {
    metrics::counter!("settle_refused_requests_total").increment(1);
    Error::Overloaded
}

/// A body that reserves its bytes as they arrive, and fails when it cannot.
fn metered(body: Body, reservation: Arc<Mutex<Reservation>>) -> Body {
    // One that is small, or is about to be refused for its length, needs no reservation.
    let counted = FREE_BYTES as u64..=Limits::get().request as u64;
    if body.size_hint().exact().is_some_and(|length| !counted.contains(&length)) {
        return body;
    }
    let reserve = move |amount: usize| {
        let mut reservation = reservation.lock();
        let Reservation::Held(held) = &mut *reservation else { return true };
        if !held.grow(amount) {
            *reservation = Reservation::Denied;
        }
        matches!(*reservation, Reservation::Held(_))
    };
    let start = (body.into_data_stream(), FREE_BYTES, reserve);
    Body::from_stream(stream::try_unfold(start, |(mut chunks, free, reserve)| async move {
        let Some(chunk) = chunks.next().await.transpose()? else { return Ok(None) };
        if !reserve(chunk.len().saturating_sub(free)) {
            discard(Body::from_stream(chunks));
            return Err(axum::Error::new(Error::Overloaded));
        }
        let free = free.saturating_sub(chunk.len());
        Ok(Some((chunk, (chunks, free, reserve))))
    }))
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test]
    async fn a_change_runs_on_when_its_client_hangs_up() {
        let (release, released) = oneshot::channel();
        let (report, reported) = oneshot::channel();
        let pool = Pool::new(1);
        let answer = pool.run_detached(async move { report.send(released.await).unwrap() });
        assert!(answer.now_or_never().is_none());
        release.send("committed").unwrap();
        assert_eq!(reported.await.unwrap(), Ok("committed"));
    }
}
