//! What a transaction has read so far.

use std::collections::HashSet;

use settle_schema::{
    Entry, Key, Receipt, Resource, Rows, Stack, StackId, SyncPoint, Timestamp, WorkerId,
};

use super::table::Table;

/// The part of a tree that has been read under its lock.
pub struct Snapshot {
    pub(super) root: StackId,
    pub(super) now: Timestamp,
    pub(super) revision: i64,
    pub(super) asked: HashSet<Key>,
    pub(super) stacks: Table<Stack>,
    pub(super) resources: Table<Resource>,
    pub(super) points: Table<SyncPoint>,
    pub(super) workers: HashSet<WorkerId>,
    pub(super) receipts: Vec<Receipt>,
    pub(super) entries: Vec<Entry>,
}

impl Snapshot {
    /// A tree of which nothing has been read, locked at this time and revision.
    pub fn new(root: StackId, now: Timestamp, revision: i64) -> Self {
        Self {
            root,
            now,
            revision,
            asked: HashSet::new(),
            stacks: Table::default(),
            resources: Table::default(),
            points: Table::default(),
            workers: HashSet::new(),
            receipts: Vec::new(),
            entries: Vec::new(),
        }
    }

    /// Takes in the answer to some keys.
    ///
    /// Ids come over the network, so a key may name a record of another tree. This lock does not
    /// cover such a record, and it is left out.
    pub fn add(&mut self, keys: Vec<Key>, rows: Rows) {
        let root = self.root;
        self.asked.extend(keys);
        rows.stacks.into_iter().filter(|r| r.root == root).for_each(|r| self.stacks.put(r));
        rows.resources.into_iter().filter(|r| r.root == root).for_each(|r| self.resources.put(r));
        rows.points.into_iter().filter(|r| r.root == root).for_each(|r| self.points.put(r));
        self.workers.extend(rows.workers);
        self.receipts.extend(rows.receipts);
        self.entries.extend(rows.entries.into_iter().filter(|r| r.root == root));
    }
}
