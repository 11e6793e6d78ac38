//! Charging the rows of one read to its caller as they come, so that a huge one ends early.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::fault::Failed;
use crate::memory::Scope;
use crate::sql::Columns;

pub(super) struct Meter {
    scope: Scope,
    total: AtomicUsize,
}

impl Meter {
    /// For the running task.
    pub(super) fn new() -> Self {
        Self { scope: Scope::current(), total: AtomicUsize::new(0) }
    }

    pub(super) fn count<T: Columns>(&self, row: T) -> Result<T, Failed> {
        let bytes = row.bytes();
        let charged = self.scope.charge_row(bytes, self.total.fetch_add(bytes, Relaxed) + bytes);
        charged.map(|()| row).map_err(Failed::Here)
    }
}
