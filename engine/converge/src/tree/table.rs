//! The records of one table that a process has in hand.
//!
//! They change in place, and the table keeps what they were. So an attempt, its undoing and a
//! commit each cost what was touched, however much has been read.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;
use settle_schema::{Delta, PointId, Resource, ResourceId, Stack, StackId, SyncPoint};
use uuid::Uuid;

/// A record with an id, and a stack and a name that only [`Table::put`] may change.
pub(super) trait Record: Clone + PartialEq {
    type Id: Copy + Ord + Hash + From<Uuid>;

    fn id(&self) -> Self::Id;
    fn place(&self) -> (StackId, &str);
}

impl Record for Stack {
    type Id = StackId;

    fn id(&self) -> StackId {
        self.id
    }

    fn place(&self) -> (StackId, &str) {
        (self.id, "")
    }
}

impl Record for Resource {
    type Id = ResourceId;

    fn id(&self) -> ResourceId {
        self.id
    }

    fn place(&self) -> (StackId, &str) {
        (self.stack, &self.name)
    }
}

impl Record for SyncPoint {
    type Id = PointId;

    fn id(&self) -> PointId {
        self.id
    }

    fn place(&self) -> (StackId, &str) {
        (self.stack, "")
    }
}

/// One version of a record, or its absence.
type Version<R> = Option<Arc<R>>;

/// What a record was, and what it is.
pub(super) type Difference<R> = (Version<R>, Version<R>);

/// The records of one stack.
type ByName<Id> = BTreeSet<(Box<str>, Id)>;

/// Records by id and by place. Whatever it lists has a fixed order, so that a run can be replayed.
pub(super) struct Table<R: Record> {
    records: HashMap<R::Id, Arc<R>>,
    places: HashMap<StackId, ByName<R::Id>>,
    /// Those that the present attempt has touched, as they were before it.
    undo: HashMap<R::Id, Version<R>>,
    /// Those that earlier attempts of the transaction have touched, as the database has them.
    stored: HashMap<R::Id, Version<R>>,
}

impl<R: Record> Default for Table<R> {
    fn default() -> Self {
        let (records, places, undo, stored) = Default::default();
        Self { records, places, undo, stored }
    }
}

impl<R: Record> Table<R> {
    /// Takes in what the database has, unless the table knows better.
    pub(super) fn load(&mut self, record: R) {
        if !self.knows(record.id()) {
            self.set(record.id(), Some(Arc::new(record)));
        }
    }

    /// Whether it has the record, or has removed it.
    pub(super) fn knows(&self, id: R::Id) -> bool {
        self.records.contains_key(&id)
            || self.undo.contains_key(&id)
            || self.stored.contains_key(&id)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    pub(super) fn get(&self, id: R::Id) -> Option<&Arc<R>> {
        self.records.get(&id)
    }

    /// A record as the database has it.
    pub(super) fn stored(&self, id: R::Id) -> Option<&Arc<R>> {
        self.stored.get(&id).or(self.undo.get(&id)).map_or(self.get(id), Option::as_ref)
    }

    pub(super) fn get_mut(&mut self, id: R::Id) -> Option<&mut R> {
        let record = self.records.get_mut(&id)?;
        self.undo.entry(id).or_insert_with(|| Some(record.clone()));
        Some(Arc::make_mut(record))
    }

    pub(super) fn put(&mut self, record: R) {
        let id = record.id();
        let old = self.set(id, Some(Arc::new(record)));
        self.undo.entry(id).or_insert(old);
    }

    pub(super) fn remove(&mut self, id: R::Id) {
        if let old @ Some(_) = self.set(id, None) {
            self.undo.entry(id).or_insert(old);
        }
    }

    fn set(&mut self, id: R::Id, new: Version<R>) -> Version<R> {
        let old = match new.clone() {
            Some(record) => self.records.insert(id, record),
            None => self.records.remove(&id),
        };
        let (from, to) = (old.as_deref().map(R::place), new.as_deref().map(R::place));
        if from != to {
            if let Some((stack, name)) = from {
                self.places.entry(stack).or_default().remove(&(name.into(), id));
            }
            if let Some((stack, name)) = to {
                self.places.entry(stack).or_default().insert((name.into(), id));
            }
        }
        old
    }

    /// Adds up something of each record.
    pub(super) fn sum(&self, of: impl Fn(&R) -> usize) -> usize {
        self.records.values().map(|record| of(record)).sum()
    }

    pub(super) fn all(&self) -> Vec<Arc<R>> {
        let mut all: Vec<_> = self.records.values().cloned().collect();
        all.sort_unstable_by_key(|record| record.id());
        all
    }

    /// The records of a stack, or only those that have this name.
    pub(super) fn within(&self, stack: StackId, name: Option<&str>) -> Vec<Arc<R>> {
        let Some(places) = self.places.get(&stack) else { return Vec::new() };
        places
            .range((name.unwrap_or_default().into(), Uuid::nil().into())..)
            .take_while(|place| name.is_none_or(|name| name == &*place.0))
            .filter_map(|place| self.records.get(&place.1).cloned())
            .collect()
    }

    pub(super) fn has_any_of(&self, stack: StackId) -> bool {
        self.places.get(&stack).is_some_and(|places| !places.is_empty())
    }

    /// Between transactions, forgets the records of all other stacks. Answers whether there were any.
    pub(super) fn retain(&mut self, keeps: impl Fn(StackId) -> bool) -> bool {
        let before = self.records.len();
        for (_, id) in self.places.extract_if(|stack, _| !keeps(*stack)).flat_map(|(_, it)| it) {
            self.records.remove(&id);
        }
        self.records.len() < before
    }

    /// The stacks of the records that the transaction has touched, with repeats.
    pub(super) fn touched_stacks(&self) -> impl Iterator<Item = StackId> {
        let versions = self.stored.iter().filter_map(|(id, old)| old.as_ref().or(self.get(*id)));
        versions.map(|record| record.place().0)
    }

    /// Ends an attempt, and keeps what it did.
    pub(super) fn keep(&mut self) {
        for (id, old) in std::mem::take(&mut self.undo) {
            self.stored.entry(id).or_insert(old);
        }
    }

    /// Ends an attempt as if it had not been made.
    pub(super) fn undo(&mut self) {
        for (id, old) in std::mem::take(&mut self.undo) {
            self.set(id, old);
        }
    }

    /// Each record that the transaction may have changed.
    pub(super) fn differences(&self) -> Vec<Difference<R>> {
        let mut ids: Vec<_> = self.stored.keys().collect();
        ids.sort_unstable();
        ids.into_iter().map(|id| (self.stored[id].clone(), self.get(*id).cloned())).collect()
    }

    /// Ends the transaction, and answers with what to write. A record that came and went, or that
    /// was written back as it was, is left out. The records are lent, to spare a copy of each.
    pub(super) fn lend_changes(&mut self) -> Delta<R::Id, R> {
        let (mut delta, differences) = (Delta::default(), self.differences());
        // Records are large, and a list that grows would move them again and again.
        let count = |was_there| {
            differences
                .iter()
                .filter(|(old, new)| new.is_some() && old.is_some() == was_there)
                .count()
        };
        delta.inserted.reserve(count(false));
        delta.updated.reserve(count(true));
        self.stored = HashMap::default();
        for difference in differences {
            let (list, new) = match difference {
                (None, Some(new)) => (&mut delta.inserted, new),
                (Some(old), Some(new)) if *old != *new => (&mut delta.updated, new),
                (Some(old), None) => {
                    delta.removed.push(old.id());
                    continue;
                }
                _ => continue,
            };
            self.records.remove(&new.id());
            list.push(Arc::unwrap_or_clone(new));
        }
        delta
    }

    pub(super) fn take_back(&mut self, lent: Delta<R::Id, R>) {
        let records = lent.inserted.into_iter().chain(lent.updated);
        self.records.extend(records.map(|record| (record.id(), Arc::new(record))));
    }
}
