//! When to try again, and when to give up.

use std::{error::Error as _, time::Duration};

use tokio::time::{Instant, sleep};
use tonic::{Code, Status};

use crate::{error::Error, ui::Terminal};

/// Long enough for a server to restart or a database to fail over.
const LIMIT: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// One run of failures.
pub(super) struct Patience<'a> {
    terminal: &'a Terminal,
    since: Option<Instant>,
}

impl<'a> Patience<'a> {
    pub(super) fn new(terminal: &'a Terminal) -> Self {
        Self { terminal, since: None }
    }

    /// Waits until the next try is due, or gives the status back if there should be none.
    pub(super) async fn endure(&mut self, status: Status) -> Result<(), Status> {
        // A connection that breaks is reported under several codes, but always with a source.
        let may_pass = matches!(status.code(), Code::Unavailable | Code::Unknown | Code::Cancelled)
            || status.source().is_some();
        let waited = self.since.map(|since| since.elapsed());
        if !may_pass || waited.is_some_and(|waited| waited >= LIMIT) {
            return Err(status);
        }
        if waited.is_none() {
            self.since = Some(Instant::now());
            let limit = humantime::format_duration(LIMIT);
            self.terminal.warn(&format!("{}; trying again for {limit}", Error::from(status)));
        }
        sleep(waited.unwrap_or_default().clamp(FIRST_PAUSE, LONGEST_PAUSE)).await;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_what_may_pass_is_endured_and_not_for_ever() {
        let terminal = Terminal::new();
        let after = |waited| Patience { terminal: &terminal, since: Some(Instant::now() - waited) };
        assert!(after(Duration::ZERO).endure(Status::unavailable("")).await.is_ok());
        assert!(after(Duration::ZERO).endure(Status::internal("")).await.is_err());
        assert!(after(LIMIT).endure(Status::unavailable("")).await.is_err());
    }
}
