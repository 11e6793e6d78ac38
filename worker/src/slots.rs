//! How many claims a worker may hold, in all and for each tree.
//!
//! A step that has to queue for something, such as a slow service, gives up its slot, so that other
//! trees go on. It still counts against its own tree, which therefore gains nothing by that. While
//! many have given theirs up, each tree may hold fewer, and so their number stays bounded.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use settle_schema::StackId;
use tokio::sync::Notify;

/// A tree may hold this many claims, however many others queue.
const LEAST_SHARE: usize = 8;

#[derive(Clone)]
pub(crate) struct SlotPool(Arc<Inner>);

struct Inner {
    size: usize,
    counts: Mutex<Counts>,
    freed: Notify,
}

#[derive(Default)]
struct Counts {
    all: Count,
    by_tree: HashMap<StackId, Count>,
    /// How many trees have given up a slot.
    queuing_trees: usize,
}

#[derive(Clone, Copy, Default)]
struct Count {
    claims: usize,
    /// How many of those have given up their slot.
    given_up: usize,
}

/// The permission to hold one claim of one tree. The claims that follow from it inherit it.
pub(crate) struct Slot {
    pool: Arc<Inner>,
    root: StackId,
    is_given_up: bool,
}

impl Inner {
    fn free(&self, counts: &Counts) -> usize {
        self.size - (counts.all.claims - counts.all.given_up)
    }
}

impl SlotPool {
    pub(crate) fn new(size: usize) -> Self {
        let (counts, freed) = Default::default();
        Self(Arc::new(Inner { size: size.clamp(1, 1 << 20), counts, freed }))
    }

    pub(crate) fn free(&self) -> usize {
        self.0.free(&self.0.counts.lock())
    }

    /// A slot, if one is free and the tree has less than its share.
    pub(crate) fn try_take(&self, root: StackId) -> Option<Slot> {
        let (size, mut counts) = (self.0.size, self.0.counts.lock());
        let share = match counts.all.given_up < size {
            true => size,
            false => (size / (counts.queuing_trees + 1)).max(LEAST_SHARE).min(size),
        };
        let held = counts.by_tree.get(&root).map_or(0, |count| count.claims);
        if self.0.free(&counts) == 0 || held >= share {
            return None;
        }
        counts.all.claims += 1;
        counts.by_tree.entry(root).or_default().claims += 1;
        Some(Slot { pool: self.0.clone(), root, is_given_up: false })
    }

    /// Ends when a slot has been freed or given up since this was called.
    pub(crate) fn freed(&self) -> impl Future<Output = ()> + '_ {
        self.0.freed.notified()
    }

    /// Waits until no claim is held.
    pub(crate) async fn all_free(&self) {
        loop {
            let freed = self.freed();
            if self.0.counts.lock().all.claims == 0 {
                return;
            }
            freed.await;
        }
    }
}

impl Slot {
    pub(crate) fn give_up(&mut self) {
        if std::mem::replace(&mut self.is_given_up, true) {
            return;
        }
        let Counts { all, by_tree, queuing_trees } = &mut *self.pool.counts.lock();
        let own = by_tree.entry(self.root).or_default();
        *queuing_trees += usize::from(own.given_up == 0);
        own.given_up += 1;
        all.given_up += 1;
        self.pool.freed.notify_waiters();
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let Counts { all, by_tree, queuing_trees } = &mut *self.pool.counts.lock();
        let own = by_tree.entry(self.root).or_default();
        for count in [all, &mut *own] {
            count.claims -= 1;
            count.given_up -= usize::from(self.is_given_up);
        }
        *queuing_trees -= usize::from(self.is_given_up && own.given_up == 0);
        if own.claims == 0 {
            by_tree.remove(&self.root);
        }
        self.pool.freed.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use uuid::Uuid;

    use super::*;

    /// All the slots that a tree can get, if each of its steps then queues.
    fn queued(pool: &SlotPool, tree: u128) -> Vec<Slot> {
        let take = || pool.try_take(Uuid::from_u128(tree).into());
        let given_up = |mut slot: Slot| {
            slot.give_up();
            slot
        };
        std::iter::from_fn(take).map(given_up).collect()
    }

    #[test]
    fn trees_that_queue_leave_every_slot_to_others_and_hold_ever_fewer_claims() {
        let pool = SlotPool::new(64);
        let trees = Vec::from_iter((0..12).map(|tree| queued(&pool, tree)));
        let held = Vec::from_iter(trees.iter().map(Vec::len));
        assert_eq!(held, [64, 21, 16, 12, 10, 9, 8, 8, 8, 8, 8, 8]);
        assert_eq!(pool.free(), 64);
        assert!(pool.all_free().now_or_never().is_none());
        drop(trees);
        assert!(pool.all_free().now_or_never().is_some());
        assert_eq!(queued(&pool, 0).len(), 64);
    }
}
