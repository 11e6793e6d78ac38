//! Passing a tree's waiting tasks on to other workers, but only when that helps.
//!
//! A tree has one lock. While its commits follow each other without a pause, more workers would only
//! queue for that lock, and each would have to read what the others have written. So a full worker
//! keeps what it has no slots for, and spills it only if the tree's committer is mostly idle.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use settle_schema::StackId;
use tokio::sync::mpsc::UnboundedReceiver;

use crate::shared::Shared;

/// How often a committer is looked at.
const SAMPLE: Duration = Duration::from_millis(5);

/// A tree spills once its committer has been seen idle this many times more than busy.
const IDLE_SAMPLES: u8 = 4;

/// `overflowing` names a tree whenever it has got tasks for which there is no slot.
pub(crate) async fn run(worker: Arc<Shared>, mut overflowing: UnboundedReceiver<StackId>) {
    let mut idle = BTreeMap::<StackId, u8>::new();
    while let Some(first) = overflowing.recv().await {
        idle.insert(first, 0);
        while !idle.is_empty() {
            tokio::time::sleep(SAMPLE).await;
            while let Ok(root) = overflowing.try_recv() {
                idle.entry(root).or_default();
            }
            if worker.router.ring().await.len() < 2 {
                idle.clear();
            }
            idle.retain(|root, _| worker.inbox.has_tasks_of(*root));
            for (root, samples) in &mut idle {
                *samples = if worker.jobs.is_busy(*root) {
                    samples.saturating_sub(1)
                } else {
                    *samples + 1
                };
            }
            let held_up = idle.extract_if(.., |_, samples| *samples == IDLE_SAMPLES);
            let roots = Vec::from_iter(held_up.map(|(root, _)| root));
            if !roots.is_empty() {
                worker.router.spill(worker.inbox.take_overflow(&roots));
            }
        }
    }
}
