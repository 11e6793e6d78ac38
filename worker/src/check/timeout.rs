//! The step timeout, which does not count the time that a step waits for a turn.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use settle_resources::Failure;
use settle_resources::queue::{self, Observer};
use settle_schema::{Key, SyncPoint};
use tokio::time::{Instant, timeout};

use super::Check;
use crate::shared::Shared;

/// The limit on one piece of a check's work.
pub(super) struct StepTimeout {
    worker: Arc<Shared>,
    claim: Arc<SyncPoint>,
    /// How long it is until the point's deadline.
    time_left: Duration,
    /// How much longer work may go on that is to be cut off.
    grace: Duration,
    queued: Mutex<Queued>,
}

/// A plug-in's step ends by itself when it is no longer wanted, and needs this long to learn what
/// its call has done.
const PLUGIN_GRACE: Duration = Duration::from_secs(15);

#[derive(Default)]
struct Queued {
    queues: usize,
    since: Option<Instant>,
    before: Duration,
}

impl Queued {
    fn total(&self) -> Duration {
        self.before + self.since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}

impl Check {
    pub(super) fn timeout(&self) -> Arc<StepTimeout> {
        let kind = self.action.as_ref().map(|it| it.implementation.descriptor());
        let is_of_plugin = kind.is_some_and(|it| it.plugin.is_some());
        Arc::new(StepTimeout {
            grace: if is_of_plugin { PLUGIN_GRACE } else { Duration::ZERO },
            worker: self.worker.clone(),
            claim: self.claim.point.clone(),
            time_left: self.point().deadline.since(self.now()),
            queued: Mutex::default(),
        })
    }
}

impl StepTimeout {
    /// Cuts off work that takes too long. Its outcome is then unknown, as after a crash.
    ///
    /// A queue may be hours long. So work that has queued goes on only while it is still wanted.
    pub(super) async fn run<T, E: From<Failure>>(
        self: Arc<Self>,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let (limit, began) = (self.worker.settings.step_timeout, Instant::now());
        let (mut work, mut left) = (std::pin::pin!(queue::observed(self.clone(), work)), limit);
        loop {
            if let Ok(outcome) = timeout(left, &mut work).await {
                return outcome;
            }
            let worked = began.elapsed().saturating_sub(self.queued.lock().total());
            if worked >= limit || began.elapsed() >= self.time_left || !self.is_wanted().await {
                if !self.grace.is_zero()
                    && let Ok(outcome) = timeout(self.grace, &mut work).await
                {
                    return outcome;
                }
                let message = format!("A step did not end within {limit:?}");
                return Err(Failure::transient("Timeout", message).into());
            }
            left = (limit - worked).max(limit / 16);
        }
    }

    /// The gate decides whether a call leaves, so a read that fails may count as a yes.
    async fn is_wanted(&self) -> bool {
        let key = [Key::Point(self.claim.id)];
        let Ok(mut rows) = self.worker.engine.store().read(&key).await else { return true };
        rows.points.pop().is_some_and(|it| it.is_claimed_as(&self.claim) && it.interrupt.is_none())
    }
}

impl Observer for StepTimeout {
    fn joined(&self) {
        self.worker.claims.give_up_slot(self.claim.id);
        let mut queued = self.queued.lock();
        queued.queues += 1;
        queued.since.get_or_insert_with(Instant::now);
    }

    fn left(&self) {
        let mut queued = self.queued.lock();
        queued.queues -= 1;
        if queued.queues == 0 {
            *queued = Queued { before: queued.total(), ..Queued::default() };
        }
    }
}
