//! The worker's side of the gate: a call leaves only while its claim stands.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use settle_converge::StackContext;
use settle_converge::memory::uncharged;
use settle_resources::Failure;
use settle_resources::gate::{Access, Gate};
use settle_schema::{Key, SyncPoint};
use tokio::time::Instant;

use crate::shared::Shared;

/// The gate of one step.
pub(super) struct ClaimGate {
    pub(super) worker: Arc<Shared>,
    pub(super) context: Arc<StackContext>,
    pub(super) claim: Arc<SyncPoint>,
    /// Set when a call that may change something has passed.
    pub(super) acted: Arc<AtomicBool>,
}

#[tonic::async_trait]
impl Gate for ClaimGate {
    async fn pass(&self, access: Access) -> Result<(), Failure> {
        self.context.committed().await;
        loop {
            self.worker.lease.wait_until_safe().await;
            let asked = Instant::now();
            // The step has its turn at the service by now.
            let key = [Key::Point(self.claim.id)];
            let stored = uncharged(self.context.read(&key)).await?.points.pop();
            let is_wanted = |it: SyncPoint| it.is_claimed_as(&self.claim) && it.interrupt.is_none();
            if !stored.is_some_and(is_wanted) {
                // Transient, since earlier calls of the step may have had their effect. The commit
                // of this failure finds the real cause under the lock.
                return Err(Failure::transient("Interrupted", "The action is no longer wanted"));
            }
            // If the process was paused during the read, its answer may be out of date.
            if self.worker.lease.is_safe_since(asked) {
                self.acted.fetch_or(access == Access::Write, Relaxed);
                return Ok(());
            }
        }
    }
}
