//! Sends the stored notifications to RabbitMQ, oldest first.
//!
//! One is removed only after the broker has confirmed it. So after a crash it may arrive twice, with the
//! same `message_id`. Of the processes that have a broker, one sends at a time.

mod address;
mod publisher;

use std::{sync::Arc, time::Duration};

pub(crate) use address::Broker;
use rustls::ClientConfig;
use settle_converge::Engine;
use tokio::time::{Instant, sleep, timeout};
use uuid::Uuid;

use publisher::Publisher;

const BATCH: usize = 100;
const PAUSE: Duration = Duration::from_secs(1);
/// The pause after a failure.
const LONG_PAUSE: Duration = Duration::from_secs(5);
/// How long a broker may take to connect, or to confirm.
const TIMEOUT: Duration = Duration::from_secs(5);
/// How long a process stays the sender. It sends for a third of that, and then asks again.
const TERM: Duration = Duration::from_secs(20);

pub(crate) struct Notifier {
    engine: Engine,
    broker: Broker,
    tls: Arc<ClientConfig>,
    id: Uuid,
    publisher: Option<Publisher>,
}

impl Notifier {
    pub(crate) fn new(engine: Engine, broker: Broker, tls: ClientConfig) -> Self {
        Self { engine, broker, tls: tls.into(), id: Uuid::new_v4(), publisher: None }
    }

    pub(crate) async fn run(mut self) -> ! {
        let mut last_failure = None;
        loop {
            match self.send_some().await {
                Ok(true) => last_failure = None,
                Ok(false) => sleep(PAUSE).await,
                Err(why) => {
                    if last_failure.replace(why.clone()).as_ref() != Some(&why) {
                        tracing::warn!(why, "notifications are kept until they can be sent");
                    }
                    self.publisher = None;
                    sleep(LONG_PAUSE).await;
                }
            }
        }
    }

    /// False if there was nothing for this process to send.
    async fn send_some(&mut self) -> Result<bool, String> {
        let store = self.engine.store().clone();
        if store.notifications(1).await.map_err(text)?.is_empty() {
            return Ok(false);
        }
        // Before it asks to be the sender, so that one that reaches no broker holds up no other.
        let mut publisher = match self.publisher.take() {
            Some(publisher) => publisher,
            None => self.connect().await?,
        };
        let (mut sent, mut outcome, end) = (Vec::new(), Ok(()), Instant::now() + TERM / 3);
        if store.become_sender(self.id, TERM).await.map_err(text)? {
            for (id, mut message) in self.engine.unsent_notifications(BATCH).await.map_err(text)? {
                message["publisher_id"] = "orchestration.settle".into();
                outcome = within_time(publisher.send(&self.broker, &message)).await;
                sent.extend(outcome.is_ok().then_some(id));
                if outcome.is_err() || Instant::now() > end {
                    break;
                }
            }
            store.remove_notifications(&sent).await.map_err(text)?;
        }
        self.publisher = Some(publisher);
        outcome.map(|()| !sent.is_empty())
    }

    async fn connect(&self) -> Result<Publisher, String> {
        let mut failures = Vec::new();
        for host in &self.broker.hosts {
            match within_time(Publisher::connect(&self.broker, host, &self.tls)).await {
                Ok(publisher) => return Ok(publisher),
                Err(why) => failures.push(format!("{}: {why}", host.name)),
            }
        }
        Err(failures.join("; "))
    }
}

async fn within_time<T>(
    call: impl Future<Output = Result<T, amqprs::error::Error>>,
) -> Result<T, String> {
    timeout(TIMEOUT, call).await.map_err(|_| "the broker gave no answer")?.map_err(text)
}

fn text(error: impl std::fmt::Display) -> String {
    error.to_string()
}
