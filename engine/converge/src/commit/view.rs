//! Reading what a transaction is about to commit.

use std::{collections::BTreeSet, mem::take, sync::Arc};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use settle_schema::{Key, Resource, Rows, Stack, StackId};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::tree::Snapshot;

/// The records of a [`Draft`](super::Draft), for checks that run ahead of its commit.
///
/// Those checks belong to the draft's owner, who runs them between its own calls and drops them if
/// it does not commit. After the commit the view is closed, and they read the database.
#[derive(Clone)]
pub struct View(Arc<Inner>);

struct Inner {
    snapshot: Mutex<Option<Snapshot>>,
    /// What readers have asked for and the snapshot lacks.
    wanted: Mutex<BTreeSet<Key>>,
    /// Told when the snapshot has grown, or has gone.
    changed: Notify,
    closed: CancellationToken,
}

const OPEN: &str = "a view is open for as long as its draft lives";

impl View {
    pub(super) fn new(snapshot: Snapshot) -> Self {
        let (wanted, changed, closed) = Default::default();
        Self(Arc::new(Inner { snapshot: Mutex::new(Some(snapshot)), wanted, changed, closed }))
    }

    pub(super) fn snapshot(&self) -> MappedMutexGuard<'_, Snapshot> {
        MutexGuard::map(self.0.snapshot.lock(), |snapshot| snapshot.as_mut().expect(OPEN))
    }

    pub(super) fn take_wanted(&self) -> Vec<Key> {
        take(&mut *self.0.wanted.lock()).into_iter().collect()
    }

    pub(super) fn announce(&self) {
        self.0.changed.notify_waiters();
    }

    pub(super) fn close(&self) -> Snapshot {
        let snapshot = self.0.snapshot.lock().take().expect(OPEN);
        self.0.closed.cancel();
        self.announce();
        snapshot
    }

    /// Whether the draft has yet to commit.
    pub fn is_open(&self) -> bool {
        !self.0.closed.is_cancelled()
    }

    /// Waits for the commit. Whatever looks or acts beyond the view must do this first.
    pub(crate) async fn committed(&self) {
        self.0.closed.cancelled().await;
    }

    /// The records that the keys name, or `None` once the database has them.
    pub(crate) async fn read(&self, keys: &[Key]) -> Option<Rows> {
        self.with(keys, |snapshot| snapshot.rows(keys)).await
    }

    /// The same for resources, without copies.
    pub(crate) async fn resources(&self, keys: &[Key]) -> Option<Vec<Arc<Resource>>> {
        self.with(keys, |snapshot| Some(snapshot.resources(keys))).await
    }

    /// The same for one stack.
    pub(crate) async fn stack(&self, id: StackId) -> Option<Arc<Stack>> {
        self.with(&[Key::Stack(id)], |snapshot| snapshot.stack(id)).await
    }

    /// A stack, if that needs no read.
    pub(crate) fn stack_at_hand(&self, id: StackId) -> Option<Arc<Stack>> {
        self.0.snapshot.lock().as_ref()?.stack(id)
    }

    /// What `look` cannot answer is left to the database.
    async fn with<T>(&self, keys: &[Key], look: impl Fn(&Snapshot) -> Option<T>) -> Option<T> {
        loop {
            let changed = self.0.changed.notified();
            {
                let snapshot = self.0.snapshot.lock();
                let snapshot = snapshot.as_ref()?;
                let mut lacking = keys.iter().filter(|key| !snapshot.has(key)).peekable();
                if lacking.peek().is_some() {
                    self.0.wanted.lock().extend(lacking.cloned());
                } else if let found @ Some(_) = look(snapshot) {
                    return found;
                }
            }
            changed.await;
        }
    }
}
