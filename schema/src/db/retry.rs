//! Tries again what a process writes as it starts, before it has a caller who would.
//!
//! A Galera cluster does not queue writes that reach one row or table through different nodes: it
//! fails all but the first. Processes that start together would otherwise stop each other.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::TIMEOUT;
use crate::error::Result;

const RETRIES: u64 = 10;

/// Repeats an attempt after a transient error, for a few seconds. It must be safe to repeat.
pub(crate) async fn retry<T, F>(mut attempt: impl FnMut() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let deadline = Instant::now() + TIMEOUT;
    for retries in 1..=RETRIES {
        match attempt().await {
            Err(error) if error.is_transient() && Instant::now() < deadline => {
                tracing::debug!(%error, "trying again");
            }
            outcome => return outcome,
        }
        sleep(Duration::from_millis(rand::random_range(0..100 * retries))).await;
    }
    attempt().await
}
