//! Retrying while the database is unavailable, or there is no memory for what it would answer.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::memory::{self, Level};
use crate::{Error, Result};

/// A retry policy: how long to wait for the database.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    /// A few seconds, enough for a deadlock or a lost connection: a caller is waiting.
    Brief,
    /// For as long as it takes: an outage must delay a worker's results, never fail them.
    Forever,
}

const BRIEF: Duration = Duration::from_secs(5);
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// The pauses between the tries of one call.
pub(crate) struct Backoff {
    until: Option<Instant>,
    pause: Duration,
    /// What the caller had been charged before its first try.
    level: Level,
}

impl Backoff {
    /// Pauses if the error is worth another try, and otherwise gives it back.
    pub(crate) async fn after(&mut self, error: Error) -> Result<()> {
        self.level.restore();
        if matches!(error, Error::Unavailable(_)) && Box::pin(memory::wait()).await {
            return Ok(());
        }
        let in_time = self.until.is_none_or(|until| Instant::now() < until);
        if !(in_time && matches!(error, Error::Unavailable(_))) {
            return Err(error);
        }
        tracing::debug!(%error, "trying the database again");
        sleep(self.pause).await;
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        Ok(())
    }
}

impl Retry {
    pub(crate) fn backoff(self) -> Backoff {
        let until = (self == Self::Brief).then(|| Instant::now() + BRIEF);
        Backoff { until, pause: FIRST_PAUSE, level: Level::now() }
    }

    /// Repeats a call to the store while the database is unavailable.
    pub async fn run<T, F>(self, mut call: impl FnMut() -> F) -> Result<T>
    where
        F: Future<Output = Result<T, settle_schema::Error>>,
    {
        let mut backoff = self.backoff();
        loop {
            match call().await {
                Ok(value) => return Ok(value),
                Err(error) => backoff.after(error.into()).await?,
            }
        }
    }
}
