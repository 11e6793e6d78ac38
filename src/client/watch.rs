//! A stream of events that reconnects, and resumes from its cursor.

use std::time::{Duration, Instant};

use settle_proto::v1;

use super::{Client, RetryPolicy, Stub};
use crate::error::Error;

/// A stream that stayed open this long resets the retry policy, even if it sent no event.
const STABLE_AFTER: Duration = Duration::from_secs(5);

impl Client {
    /// Shows each event after `cursor` once, until the stack is settled, and advances the cursor.
    ///
    /// `stack` is an id: a name stops working when its stack is deleted.
    pub(crate) async fn watch(
        &self,
        stack: &str,
        show_nested: bool,
        cursor: &mut String,
        mut show: impl FnMut(&[v1::Event]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut retry = RetryPolicy::new(&self.terminal);
        'connect: loop {
            let request = v1::WatchEventsRequest {
                project: self.project(),
                stack: stack.to_owned(),
                show_nested,
                cursor: cursor.clone(),
                until_settled: true,
            };
            let broken = match Stub::watch_events(&mut self.stub.clone(), request).await {
                Ok(response) => {
                    let (mut stream, opened) = (response.into_inner(), Instant::now());
                    let mut advanced = false;
                    let broken = loop {
                        match stream.message().await {
                            Ok(Some(v1::WatchEventsResponse { mut events })) => {
                                show(&events)?;
                                if let Some(last) = events.pop() {
                                    (*cursor, advanced) = (last.cursor, true);
                                }
                            }
                            Ok(None) => return Ok(()),
                            // The stream has outlived its token. The next call brings a new one.
                            Err(status) if status.code() == tonic::Code::Unauthenticated => {
                                continue 'connect;
                            }
                            Err(status) => break status,
                        }
                    };
                    if advanced || opened.elapsed() >= STABLE_AFTER {
                        retry = RetryPolicy::new(&self.terminal);
                    }
                    broken
                }
                Err(status) => status,
            };
            retry.wait(broken).await?;
        }
    }
}
