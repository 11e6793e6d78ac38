//! Reading what a transaction is about to commit.

use std::collections::BTreeSet;
use std::mem::take;
use std::sync::Arc;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use settle_schema::{Key, Resource, Rows, Stack, StackId};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::tree::WorkingSet;

/// The records of a [`Draft`](super::Draft), for pipelined checks, which run before its commit.
///
/// Those checks belong to the draft's owner, who runs them between its own calls and drops them if
/// it does not commit. After the commit the view is closed, and they read the database.
#[derive(Clone)]
pub struct View(Arc<Inner>);

struct Inner {
    records: Mutex<Option<WorkingSet>>,
    /// What readers have asked for and the working set lacks.
    wanted: Mutex<BTreeSet<Key>>,
    /// Told when the working set has grown, or has gone.
    changed: Notify,
    closed: CancellationToken,
}

const OPEN: &str = "a view is open for as long as its draft lives";

impl View {
    pub(super) fn new(records: WorkingSet) -> Self {
        let (wanted, changed, closed) = Default::default();
        Self(Arc::new(Inner { records: Mutex::new(Some(records)), wanted, changed, closed }))
    }

    pub(super) fn records(&self) -> MappedMutexGuard<'_, WorkingSet> {
        MutexGuard::map(self.0.records.lock(), |records| records.as_mut().expect(OPEN))
    }

    pub(super) fn take_wanted(&self) -> Vec<Key> {
        take(&mut *self.0.wanted.lock()).into_iter().collect()
    }

    pub(super) fn announce(&self) {
        self.0.changed.notify_waiters();
    }

    pub(super) fn close(&self) -> WorkingSet {
        let records = self.0.records.lock().take().expect(OPEN);
        self.0.closed.cancel();
        self.announce();
        records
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
        self.with(keys, |records| records.rows(keys)).await
    }

    /// The same for resources, without copies.
    pub(crate) async fn resources(&self, keys: &[Key]) -> Option<Vec<Arc<Resource>>> {
        self.with(keys, |records| Some(records.resources(keys))).await
    }

    /// The same for one stack.
    pub(crate) async fn stack(&self, id: StackId) -> Option<Arc<Stack>> {
        self.with(&[Key::Stack(id)], |records| records.stack(id)).await
    }

    /// A stack, if that needs no read.
    pub(crate) fn cached_stack(&self, id: StackId) -> Option<Arc<Stack>> {
        self.0.records.lock().as_ref()?.stack(id)
    }

    /// What `look` cannot answer is left to the database.
    async fn with<T>(&self, keys: &[Key], look: impl Fn(&WorkingSet) -> Option<T>) -> Option<T> {
        loop {
            let changed = self.0.changed.notified();
            {
                let records = self.0.records.lock();
                let records = records.as_ref()?;
                let mut lacking = keys.iter().filter(|key| !records.has(key)).peekable();
                if lacking.peek().is_some() {
                    self.0.wanted.lock().extend(lacking.cloned());
                } else if let found @ Some(_) = look(records) {
                    return found;
                }
            }
            changed.await;
        }
    }
}
