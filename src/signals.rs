//! SIGINT and SIGTERM, which both ask for a clean stop.

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::error::Error;

/// While this exists, and afterwards, those signals no longer end the process by themselves.
pub(crate) struct Signals {
    interrupt: Signal,
    terminate: Signal,
}

impl Signals {
    pub(crate) fn catch() -> Result<Self, Error> {
        let catch = |kind| {
            signal(kind)
                .map_err(|error| Error::Unreachable(format!("cannot catch signals: {error}")))
        };
        Ok(Self {
            interrupt: catch(SignalKind::interrupt())?,
            terminate: catch(SignalKind::terminate())?,
        })
    }

    /// Waits for one, and gives its number.
    pub(crate) async fn next(&mut self) -> u8 {
        tokio::select! {
            _ = self.interrupt.recv() => 2,
            _ = self.terminate.recv() => 15,
        }
    }

    /// Runs a clean-up, unless another signal cuts it short. That is as safe as a crash.
    pub(crate) async fn unless_signalled(&mut self, clean_up: impl Future<Output = ()>) {
        tokio::select! {
            () = clean_up => {}
            _ = self.next() => {}
        }
    }
}
