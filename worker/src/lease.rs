//! The heartbeat that keeps a worker's claims alive.
//!
//! It has its own thread and its own connection, so that neither a busy runtime nor an exhausted
//! pool can make a healthy worker look dead.

use std::{ops::Range, sync::Arc, time::Duration};

use parking_lot::Mutex;
use settle_schema::{Error, Heartbeat, host};
use tokio::{
    sync::{Notify, oneshot, watch},
    time::Instant,
};

use crate::Settings;

/// For how long the first heartbeat is tried.
const START_TIMEOUT: Duration = Duration::from_secs(10);

/// What the heartbeat's thread is to do.
#[derive(Clone, Copy, PartialEq)]
enum Command {
    Renew,
    Retire,
    Abandon,
}

/// A worker's knowledge of whether its claims are safe from takeover.
pub(crate) struct Lease {
    validity: Arc<Validity>,
    commands: watch::Sender<Command>,
}

struct Validity {
    /// The time in which no other worker can have taken a claim from this one.
    safe: Mutex<Range<Instant>>,
    renewed: Notify,
}

struct HeartbeatLoop {
    heartbeat: Heartbeat,
    lease: Duration,
    interval: Duration,
    validity: Arc<Validity>,
    evicted: Arc<Notify>,
    renewing_since: Instant,
}

impl Lease {
    /// Starts the heartbeat, and waits for the first. `evicted` is told when a dead peer is found.
    pub(crate) async fn take(
        heartbeat: Heartbeat,
        settings: &Settings,
        evicted: Arc<Notify>,
    ) -> Result<Self, Error> {
        let now = Instant::now();
        let validity = Arc::new(Validity { safe: Mutex::new(now..now), renewed: Notify::new() });
        let (commands, command) = watch::channel(Command::Renew);
        let (first, started) = oneshot::channel();
        let (lease, interval) = (settings.lease, settings.heartbeat_interval());
        let heartbeats = HeartbeatLoop {
            heartbeat,
            lease,
            interval,
            validity: validity.clone(),
            evicted,
            renewing_since: now,
        };
        let no_thread = |why: String| Error::Setup(format!("cannot start the heartbeat: {why}"));
        on_own_thread(heartbeats.run(first, command))
            .map_err(|error| no_thread(error.to_string()))?;
        started.await.map_err(|error| no_thread(error.to_string()))??;
        Ok(Self { validity, commands })
    }

    pub(crate) fn is_safe(&self) -> bool {
        Instant::now() < self.validity.safe.lock().end
    }

    /// Whether the lease has held without a break since then, so that no claim can have been lost.
    pub(crate) fn is_safe_since(&self, then: Instant) -> bool {
        let safe = self.validity.safe.lock();
        safe.start <= then && Instant::now() < safe.end
    }

    /// Waits until the lease is renewed, if it has run out.
    pub(crate) async fn wait_until_safe(&self) {
        loop {
            let renewed = self.validity.renewed.notified();
            if self.is_safe() {
                return;
            }
            renewed.await;
        }
    }

    /// Waits until the heartbeat has ended, for whatever reason.
    pub(crate) async fn ended(&self) {
        self.commands.closed().await;
    }

    /// Ends the heartbeat and removes its row, which frees every claim at once.
    pub(crate) async fn retire(&self) {
        self.commands.send_replace(Command::Retire);
        self.commands.closed().await;
    }

    /// Ends the heartbeat, and leaves its row to expire.
    pub(crate) fn abandon(&self) {
        self.commands.send_replace(Command::Abandon);
    }
}

fn on_own_thread(work: impl Future<Output = ()> + Send + 'static) -> std::io::Result<()> {
    if !host::has_threads() {
        tokio::spawn(work);
        return Ok(());
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    std::thread::Builder::new()
        .name("heartbeat".into())
        .spawn(move || runtime.block_on(work))
        .map(drop)
}

impl HeartbeatLoop {
    async fn run(
        mut self,
        first: oneshot::Sender<Result<(), Error>>,
        mut commands: watch::Receiver<Command>,
    ) {
        // A database that is slow for a moment must not keep a worker from starting.
        let give_up = Instant::now() + START_TIMEOUT;
        let started = loop {
            match self.renew().await {
                Err(error) if error.is_transient() && Instant::now() < give_up => {
                    tokio::time::sleep(self.interval).await;
                }
                result => break result.map(drop),
            }
        };
        let failed = started.is_err();
        if first.send(started).is_err() || failed {
            return;
        }
        let mut healthy = true;
        while tokio::time::timeout(self.interval, commands.changed()).await.is_err() {
            let result = self.renew_and_evict().await;
            match &result {
                Err(error) if healthy => tracing::warn!(%error, "cannot renew the worker's lease"),
                Ok(()) if !healthy => tracing::info!("the worker's lease is renewed"),
                _ => {}
            }
            healthy = result.is_ok();
        }
        if *commands.borrow() == Command::Retire
            && let Err(error) = self.heartbeat.retire().await
        {
            tracing::warn!(%error, "cannot retire the worker; its lease will run out instead");
        }
    }

    /// Renews, and answers for how long it has done so without a break.
    async fn renew(&mut self) -> Result<Duration, Error> {
        // The database starts the new lease later than this, so the worker gives up first.
        let asked = Instant::now();
        let row_existed = self.heartbeat.renew().await.inspect_err(|_| {
            self.renewing_since = Instant::now();
        })?;
        let (mut safe, now) = (self.validity.safe.lock(), Instant::now());
        if safe.end <= now || !row_existed {
            (safe.start, self.renewing_since) = (now, now);
        }
        safe.end = asked + self.lease;
        self.validity.renewed.notify_waiters();
        Ok(self.renewing_since.elapsed())
    }

    /// After an outage every row has expired, though every worker lives. So only a worker that has
    /// itself been able to renew for a whole lease may declare others dead.
    async fn renew_and_evict(&mut self) -> Result<(), Error> {
        if self.renew().await? >= self.lease {
            let dead = self.heartbeat.evict_expired().await?;
            if dead > 0 {
                tracing::warn!(dead, "taking over from workers whose lease has run out");
                self.evicted.notify_one();
            }
        }
        Ok(())
    }
}
