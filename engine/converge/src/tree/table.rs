//! The records of one table that a transaction has in hand.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use settle_schema::{Delta, PointId, Resource, ResourceId, Stack, StackId, SyncPoint};
use uuid::Uuid;

/// A record with an id, and a stack and a name that never change.
pub(super) trait Record: Clone + PartialEq {
    type Id: Copy + Ord + From<Uuid>;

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

type Difference<R> = (Option<Arc<R>>, Option<Arc<R>>);

/// Records by id and by place. A clone shares the records until it writes to them.
#[derive(Clone)]
pub(super) struct Table<R: Record> {
    records: BTreeMap<R::Id, Arc<R>>,
    places: BTreeSet<(StackId, Arc<str>, R::Id)>,
}

impl<R: Record> Default for Table<R> {
    fn default() -> Self {
        Self { records: BTreeMap::new(), places: BTreeSet::new() }
    }
}

impl<R: Record> Table<R> {
    pub(super) fn get(&self, id: R::Id) -> Option<&Arc<R>> {
        self.records.get(&id)
    }

    pub(super) fn get_mut(&mut self, id: R::Id) -> Option<&mut R> {
        self.records.get_mut(&id).map(Arc::make_mut)
    }

    pub(super) fn put(&mut self, record: R) {
        let (stack, name) = record.place();
        self.places.insert((stack, name.into(), record.id()));
        self.records.insert(record.id(), Arc::new(record));
    }

    pub(super) fn remove(&mut self, id: R::Id) {
        if let Some(record) = self.records.remove(&id) {
            let (stack, name) = record.place();
            self.places.remove(&(stack, name.into(), id));
        }
    }

    pub(super) fn all(&self) -> Vec<Arc<R>> {
        self.records.values().cloned().collect()
    }

    /// The records of a stack, or only those that have this name.
    pub(super) fn within(&self, stack: StackId, name: Option<&str>) -> Vec<Arc<R>> {
        self.places
            .range((stack, name.unwrap_or_default().into(), Uuid::nil().into())..)
            .take_while(|place| place.0 == stack && name.is_none_or(|name| name == &*place.1))
            .filter_map(|place| self.records.get(&place.2).cloned())
            .collect()
    }

    /// Each record that may not be as it was in `before`: what it was, and what it is.
    pub(super) fn differences(&self, before: &Self) -> Vec<Difference<R>> {
        let gone = before.records.iter().filter(|(id, _)| !self.records.contains_key(id));
        let present = self.records.iter().map(|(id, new)| (before.records.get(id), new));
        let touched = present.filter(|(old, new)| !old.is_some_and(|old| Arc::ptr_eq(old, new)));
        let touched = touched.map(|(old, new)| (old.cloned(), Some(new.clone())));
        gone.map(|(_, old)| (Some(old.clone()), None)).chain(touched).collect()
    }

    /// What turns `before` into this. A record that was written back as it was is left out.
    pub(super) fn changes_since(self, before: &Self) -> Delta<R::Id, R> {
        let gone = before.records.keys().filter(|id| !self.records.contains_key(id));
        let mut delta = Delta { removed: gone.copied().collect(), ..Delta::default() };
        for (id, record) in self.records {
            match before.records.get(&id) {
                None => delta.inserted.push(Arc::unwrap_or_clone(record)),
                Some(old) if Arc::ptr_eq(old, &record) || *old == record => {}
                Some(_) => delta.updated.push(Arc::unwrap_or_clone(record)),
            }
        }
        delta
    }
}
