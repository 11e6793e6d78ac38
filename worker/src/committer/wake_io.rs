//! Keeping a process's sockets served while a committer computes.
//!
//! Only an idle thread of the runtime watches the sockets. When that one is woken to run a task, no
//! other takes its place. So behind a large commit, each read of each request would wait its turn.

use std::{future::poll_fn, pin::pin, time::Duration};

use tokio::time::Instant;

/// Waking a thread costs too much to do for work that pauses more often than this.
const LONG: Duration = Duration::from_millis(2);

/// Runs `work`. Once a poll of it has been slow, another thread is woken before each further poll.
pub(super) async fn with_io_wakeups(work: impl Future<Output = ()>) {
    let (mut work, mut is_heavy) = (pin!(work), false);
    poll_fn(|cx| {
        if is_heavy {
            // A thread keeps its newest task to itself, and shares the one before.
            drop([tokio::spawn(async {}), tokio::spawn(async {})]);
        }
        let began = Instant::now();
        let poll = work.as_mut().poll(cx);
        is_heavy |= began.elapsed() > LONG;
        poll
    })
    .await;
}
