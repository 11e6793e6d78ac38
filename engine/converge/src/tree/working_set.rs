//! What a process knows of a tree: the records that it has read, and what it has done to them.

use std::mem::take;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use settle_schema::{
    Changes, Digest, Entry, Key, PointId, Receipt, Resource, Rows, Stack, StackId, SyncPoint,
    Timestamp, WorkerId,
};

use super::table::Table;

/// Part of a tree. Only a commit changes a tree, and every commit raises its revision. So this
/// serves one transaction after another, for as long as no other commit comes between them.
pub(crate) struct WorkingSet {
    pub(super) root: StackId,
    pub(super) asked: HashSet<Key>,
    pub(super) stacks: Table<Stack>,
    pub(super) resources: Table<Resource>,
    pub(super) points: Table<SyncPoint>,
    /// The contents that the tree is known to have.
    pub(super) digests: HashSet<Digest>,
    /// When each stack was last worked on.
    pub(super) used: HashMap<StackId, Timestamp>,
    /// When it last [evicted](Self::evict) what it no longer needs.
    pub(super) evicted_at: Timestamp,
    /// How much memory it took when it was last [measured](Self::footprint), and the most that it has
    /// grown by since.
    pub(super) measured: usize,
    pub(super) growth: usize,
    pub(super) locked: Locked,
}

/// What holds for one transaction only.
pub(super) struct Locked {
    pub(super) now: Timestamp,
    pub(super) revision: i64,
    pub(super) asked: HashSet<Key>,
    pub(super) workers: HashSet<WorkerId>,
    pub(super) receipts: Vec<Receipt>,
    pub(super) entries: Vec<Entry>,
    /// What is to be written beside the tables.
    pub(super) additions: Changes,
}

impl Locked {
    fn new(now: Timestamp, revision: i64) -> Self {
        let (asked, workers, receipts, entries, additions) = Default::default();
        Self { now, revision, asked, workers, receipts, entries, additions }
    }
}

impl WorkingSet {
    /// For a transaction that has the lock since this time, and will give the tree this revision.
    /// It carries on from `earlier`, if nothing has been committed since that.
    pub(crate) fn new(root: StackId, now: Timestamp, revision: i64, earlier: Option<Self>) -> Self {
        let locked = Locked::new(now, revision);
        if let Some(earlier) = earlier.filter(|it| it.locked.revision + 1 == revision) {
            return Self { locked, ..earlier };
        }
        let (asked, stacks, resources, points, digests, used, measured, growth) =
            Default::default();
        Self {
            root,
            asked,
            stacks,
            resources,
            points,
            digests,
            used,
            evicted_at: now,
            measured,
            growth,
            locked,
        }
    }

    /// Takes in the answer to some keys.
    ///
    /// Ids come over the network, so a key may name a record of another tree. This lock does not
    /// cover such a record, and it is left out.
    pub(crate) fn add(&mut self, keys: Vec<Key>, rows: Rows) {
        let root = self.root;
        self.growth += rows.footprint();
        for key in keys {
            match key {
                Key::Waits(_) | Key::Worker(_) | Key::Receipt { .. } => {
                    self.locked.asked.insert(key)
                }
                _ => self.asked.insert(key),
            };
        }
        rows.stacks.into_iter().filter(|r| r.root == root).for_each(|r| self.stacks.load(r));
        rows.resources.into_iter().filter(|r| r.root == root).for_each(|r| self.resources.load(r));
        rows.points.into_iter().filter(|r| r.root == root).for_each(|r| self.points.load(r));
        self.locked.workers.extend(rows.workers);
        self.locked.receipts.extend(rows.receipts);
        self.locked.entries.extend(rows.entries.into_iter().filter(|r| r.root == root));
    }

    /// Whether it has every record that a key names.
    pub(crate) fn has(&self, key: &Key) -> bool {
        let all_points = || self.asked.contains(&Key::PointsOfTree(self.root));
        let implied = match *key {
            Key::Waits(_) | Key::Worker(_) | Key::Receipt { .. } => {
                return self.locked.asked.contains(key);
            }
            Key::Stack(id) => self.stacks.knows(id),
            Key::Resource(id) => self.resources.knows(id),
            Key::ResourcesNamed(stack, _) => self.asked.contains(&Key::ResourcesOfStack(stack)),
            Key::Point(id) => self.points.knows(id) || all_points(),
            Key::PointsOfStack(_) => all_points(),
            Key::ResourcesOfStack(_) | Key::PointsOfTree(_) => false,
        };
        implied || self.asked.contains(key)
    }

    /// What the store would answer for these keys after the commit, if they name only stacks,
    /// resources and points, and it [has](Self::has) them.
    pub(crate) fn rows(&self, keys: &[Key]) -> Option<Rows> {
        let (mut stacks, mut points) = (Vec::new(), Vec::new());
        for key in keys {
            match key {
                Key::Stack(id) => stacks.extend(self.stacks.get(*id).cloned()),
                Key::Point(id) => points.extend(self.points.get(*id).cloned()),
                Key::Resource(_) | Key::ResourcesOfStack(_) | Key::ResourcesNamed(..) => {}
                _ => return None,
            }
        }
        let (stacks, points) = (copies(by_id(stacks)), copies(by_id(points)));
        Some(Rows { stacks, resources: copies(self.resources(keys)), points, ..Rows::default() })
    }

    /// The resources among those rows.
    pub(crate) fn resources(&self, keys: &[Key]) -> Vec<Arc<Resource>> {
        let mut found = Vec::new();
        for key in keys {
            match key {
                Key::Resource(id) => found.extend(self.resources.get(*id).cloned()),
                Key::ResourcesOfStack(id) => found.extend(self.resources.within(*id, None)),
                Key::ResourcesNamed(id, name) => {
                    found.extend(self.resources.within(*id, Some(name)));
                }
                _ => {}
            }
        }
        by_id(found)
    }

    pub(crate) fn stack(&self, id: StackId) -> Option<Arc<Stack>> {
        self.stacks.get(id).cloned()
    }

    /// Whether it knows of a sync point, and so of a transaction to come.
    pub(crate) fn has_points(&self) -> bool {
        !self.points.is_empty()
    }

    pub(crate) fn has_point(&self, id: PointId) -> bool {
        self.points.get(id).is_some()
    }

    /// Ends the transaction, and answers with what to write. Until it has that
    /// [back](Self::take_back), it is of no use.
    pub(crate) fn lend_changes(&mut self) -> Changes {
        self.used.extend(self.points.touched_stacks().map(|stack| (stack, self.locked.now)));
        Changes {
            stacks: self.stacks.lend_changes(),
            resources: self.resources.lend_changes(),
            points: self.points.lend_changes(),
            ..take(&mut self.locked.additions)
        }
    }

    /// If the changes are none, they have had no commit, and the revision has stayed.
    pub(crate) fn take_back(&mut self, committed: Changes) {
        self.locked.revision -= i64::from(committed.is_empty());
        self.stacks.take_back(committed.stacks);
        self.resources.take_back(committed.resources);
        self.points.take_back(committed.points);
    }
}

fn by_id<R: super::table::Record>(mut records: Vec<Arc<R>>) -> Vec<Arc<R>> {
    records.sort_unstable_by_key(|record| record.id());
    records.dedup_by_key(|record| record.id());
    records
}

fn copies<R: Clone>(records: Vec<Arc<R>>) -> Vec<R> {
    records.into_iter().map(Arc::unwrap_or_clone).collect()
}
