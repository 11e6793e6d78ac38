//! Turns at objects that take one change at a time.
//!
//! They order only the calls of one login in one process, which is where a tree's work mostly is.
//! Other callers meet the service's own refusal, and wait after that.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use tokio::sync::{Mutex, OwnedMutexGuard};

use super::Cloud;

/// It passes to the next caller when it is dropped.
pub(crate) type Turn = OwnedMutexGuard<()>;

/// The queue of each object that someone has or awaits the turn at, by the object's id.
#[derive(Default)]
pub(super) struct Turns(parking_lot::Mutex<HashMap<String, Weak<Mutex<()>>>>);

impl Cloud {
    /// Waits for those who have asked before.
    pub(crate) async fn turn_at(&self, id: &str) -> Turn {
        let queue = {
            let mut queues = self.shared.turns.0.lock();
            queues.retain(|_, queue| queue.strong_count() > 0);
            let queue = queues.get(id).and_then(Weak::upgrade).unwrap_or_default();
            queues.insert(id.to_owned(), Arc::downgrade(&queue));
            queue
        };
        settle_resources::queue::wait(queue.lock_owned()).await
    }
}
