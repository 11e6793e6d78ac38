//! What the latest transactions have read, kept for the next ones.

use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use settle_schema::StackId;
use tokio::time::Instant;

use crate::tree::Snapshot;

/// A stack's records are dropped when it has not been worked on for this long.
const LIFE: Duration = Duration::from_secs(3);

/// For each tree that is being worked on, its snapshot and the time of its last use.
#[derive(Default)]
pub(crate) struct Recent(Mutex<Shelf>);

#[derive(Default)]
struct Shelf {
    snapshots: HashMap<StackId, (Snapshot, Instant)>,
    tidied: Option<Instant>,
}

impl Recent {
    pub(super) fn take(&self, root: StackId) -> Option<Snapshot> {
        let (snapshot, since) = self.0.lock().snapshots.remove(&root)?;
        (since.elapsed() < LIFE).then_some(snapshot)
    }

    pub(super) fn put(&self, root: StackId, mut snapshot: Snapshot) {
        snapshot.forget(LIFE);
        let _replaced = self.0.lock().snapshots.insert(root, (snapshot, Instant::now()));
        self.tidy();
    }

    pub(crate) fn tidy(&self) {
        let mut shelf = self.0.lock();
        if shelf.tidied.is_none_or(|time| time.elapsed() > LIFE / 4) {
            shelf.tidied = Some(Instant::now());
            let old = shelf.snapshots.extract_if(|_, (_, since)| since.elapsed() >= LIFE);
            let old: Vec<_> = old.collect();
            // Freeing them takes time, in which others may want the shelf.
            drop(shelf);
            drop(old);
        }
    }
}
