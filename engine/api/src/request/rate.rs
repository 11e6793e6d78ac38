//! The limit on each project's requests in a second.

use std::{sync::Arc, time::Duration};

use moka::future::Cache;
use parking_lot::Mutex;
use tokio::time::Instant;

/// A project that has been quiet may send this much time's worth at once.
const BURST: Duration = Duration::from_secs(10);

/// For each project, the time until which its requests so far have used up its rate.
pub(super) struct Rates(Cache<String, Arc<Mutex<Instant>>>);

impl Rates {
    pub(super) fn new() -> Self {
        Self(Cache::builder().max_capacity(100_000).time_to_idle(BURST).build())
    }

    /// Counts a request, unless it is one too many.
    pub(super) async fn allows(&self, project: &str, per_second: u64) -> bool {
        let Some(cost) = 1_000_000_000_u64.checked_div(per_second) else { return false };
        let now = Instant::now();
        let used = self.0.get_with_by_ref(project, async { Arc::new(Mutex::new(now)) }).await;
        let mut used = used.lock();
        let until = now.max(*used) + Duration::from_nanos(cost);
        let is_allowed = until <= now + BURST;
        if is_allowed {
            *used = until;
        }
        is_allowed
    }
}
