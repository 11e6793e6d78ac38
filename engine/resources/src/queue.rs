//! Waiting for a turn, which costs a step neither its slot nor its time.
//!
//! Whatever a step queues for, it awaits through [`wait`]. The worker that runs the step is told.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

/// Is told when its step waits for a turn. A step may be in several queues at once.
pub trait Observer: Send + Sync {
    /// The step has joined a queue.
    fn joined(&self);
    /// It has left one, with its turn or without.
    fn left(&self);
}

tokio::task_local! {
    static OBSERVER: Arc<dyn Observer>;
}

/// Runs a step whose waits this observer is to be told of.
pub fn observed<F: Future>(
    observer: Arc<dyn Observer>,
    step: F,
) -> impl Future<Output = F::Output> {
    OBSERVER.scope(observer, step)
}

/// Awaits a turn. One that is free at once is no wait.
pub async fn wait<T>(turn: impl Future<Output = T>) -> T {
    let mut turn = pin!(turn);
    if let Poll::Ready(turn) = poll_fn(|cx| Poll::Ready(turn.as_mut().poll(cx))).await {
        return turn;
    }
    let _waiting = OBSERVER.try_with(|observer| {
        observer.joined();
        Waiting(observer.clone())
    });
    turn.await
}

struct Waiting(Arc<dyn Observer>);

impl Drop for Waiting {
    fn drop(&mut self) {
        self.0.left();
    }
}
