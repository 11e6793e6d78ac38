//! Which calls are retried, and for how long.

use std::{error::Error as _, time::Duration};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use settle_api::STACK_IN_PROGRESS;
use tokio::time::{Instant, sleep};
use tonic::{Code, Status};
use tonic_types::StatusExt;

use crate::{error::Error, ui::Terminal};

/// Long enough for a server to restart or a database to fail over.
const LIMIT: Duration = Duration::from_secs(30);
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(50))
    .with_max_delay(Duration::from_secs(2))
    .without_max_times();

/// The retries after one run of errors.
pub(super) struct RetryPolicy<'a> {
    terminal: &'a Terminal,
    delays: ExponentialBackoff,
    /// When the first error came. The limit counts the time in calls too, not only the delays.
    since: Option<Instant>,
    has_waited_for_stack: bool,
}

impl<'a> RetryPolicy<'a> {
    pub(super) fn new(terminal: &'a Terminal) -> Self {
        Self { terminal, delays: BACKOFF.build(), since: None, has_waited_for_stack: false }
    }

    /// Waits until the next try is due, or gives the status back if there should be none.
    pub(super) async fn wait(&mut self, status: Status) -> Result<(), Status> {
        // This needs no limit, since every stack settles.
        if status.get_details_error_info().is_some_and(|it| it.reason == STACK_IN_PROGRESS) {
            if !std::mem::replace(&mut self.has_waited_for_stack, true) {
                self.terminal.inform(&format!("waiting: {}", status.message()));
            }
            self.since = None;
            sleep(self.delays.next().unwrap_or_default()).await;
            return Ok(());
        }
        // A connection that breaks is reported under several codes, but always with a source.
        let is_transient =
            matches!(status.code(), Code::Unavailable | Code::Unknown | Code::Cancelled)
                || status.source().is_some();
        let in_time = self.since.is_none_or(|since| since.elapsed() < LIMIT);
        let Some(delay) = self.delays.next().filter(|_| is_transient && in_time) else {
            return Err(status);
        };
        if self.since.is_none() {
            self.since = Some(Instant::now());
            let (cause, limit) =
                (Error::from(status).to_string(), humantime::format_duration(LIMIT));
            self.terminal
                .warn(&format!("{}; trying again for {limit}", cause.trim_end_matches('.')));
        }
        sleep(delay).await;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_transient_errors_are_retried_and_not_for_ever() {
        let terminal = Terminal::new();
        let after = |waited| RetryPolicy {
            since: Some(Instant::now() - waited),
            ..RetryPolicy::new(&terminal)
        };
        assert!(after(Duration::ZERO).wait(Status::unavailable("")).await.is_ok());
        assert!(after(Duration::ZERO).wait(Status::internal("")).await.is_err());
        assert!(after(LIMIT).wait(Status::unavailable("")).await.is_err());
        let info = tonic_types::ErrorDetails::with_error_info(STACK_IN_PROGRESS, "", []);
        let not_yet = Status::with_error_details(Code::Unavailable, "", info);
        assert!(after(LIMIT).wait(not_yet).await.is_ok());
    }
}
