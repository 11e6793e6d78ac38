//! The simulated database's records.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use settle_schema::{
    Changes, Delta, Digest, Error, Event, Key, Peer, PointId, Receipt, Resource, ResourceId, Rows,
    Stack, StackId, SyncPoint, Timestamp, WorkerId,
};

/// This database refuses a reason that holds it, as a real one may refuse an emoji.
pub(crate) const POISON: char = '☠';

#[derive(Default)]
pub(crate) struct Tables {
    pub(crate) revisions: BTreeMap<StackId, i64>,
    /// Each tree that is locked: by which transaction, and when that was last heard from.
    pub(crate) locks: BTreeMap<StackId, (u64, Timestamp)>,
    pub(crate) transactions: u64,
    pub(crate) stacks: BTreeMap<StackId, Stack>,
    pub(crate) resources: BTreeMap<ResourceId, Resource>,
    pub(crate) points: BTreeMap<PointId, SyncPoint>,
    pub(crate) events: Vec<Event>,
    pub(crate) receipts: BTreeMap<String, Receipt>,
    pub(crate) contents: HashMap<(StackId, Digest), Arc<str>>,
    pub(crate) workers: BTreeMap<WorkerId, (Peer, Timestamp)>,
}

impl Tables {
    pub(crate) fn live_root(&self, name: &str) -> Option<&Stack> {
        self.stacks
            .values()
            .find(|it| it.name == name && it.parent.is_none() && it.deleted_at.is_none())
    }

    pub(crate) fn read(&self, keys: &[Key]) -> Rows {
        fn pick<Id, R: Clone>(table: &BTreeMap<Id, R>, wanted: impl Fn(&R) -> bool) -> Vec<R> {
            table.values().filter(|record| wanted(record)).cloned().collect()
        }
        let keys = BTreeSet::from_iter(keys);
        let asks = |key: Key| keys.contains(&key);
        Rows {
            stacks: pick(&self.stacks, |it| asks(Key::Stack(it.id))),
            resources: pick(&self.resources, |it| {
                asks(Key::Resource(it.id))
                    || asks(Key::ResourcesOfStack(it.stack))
                    || asks(Key::ResourcesNamed(it.stack, it.name.clone()))
            }),
            points: pick(&self.points, |it| {
                asks(Key::Point(it.id))
                    || asks(Key::PointsOfStack(it.stack))
                    || asks(Key::PointsOfTree(it.root))
            }),
            workers: self.workers.keys().copied().filter(|id| asks(Key::Worker(*id))).collect(),
            receipts: pick(&self.receipts, |it| {
                asks(Key::Receipt { project: it.project.clone(), request: it.request.clone() })
            }),
            entries: Vec::new(),
        }
    }

    /// Why a real database would refuse these changes, if it would.
    pub(crate) fn refusal(&self, changes: &Changes) -> Option<Error> {
        if changes.receipts.iter().any(|receipt| self.receipts.contains_key(&receipt.request)) {
            Some(Error::RequestTaken)
        } else if changes
            .stacks
            .inserted
            .iter()
            .any(|new| new.parent.is_none() && self.live_root(&new.name).is_some())
        {
            Some(Error::NameTaken)
        } else if changes.events.iter().any(|event| event.reason.contains(POISON)) {
            Some(Error::Refused("an incorrect string value".into()))
        } else {
            None
        }
    }

    /// Stores them. False if a record was inserted twice, or updated when it was not there.
    pub(crate) fn apply(&mut self, root: StackId, changes: &Changes) -> bool {
        fn put<Id: Ord, R: Clone>(
            table: &mut BTreeMap<Id, R>,
            delta: &Delta<Id, R>,
            id: fn(&R) -> Id,
        ) -> bool {
            let mut store = |record: &R| table.insert(id(record), record.clone()).is_some();
            let sound =
                delta.inserted.iter().all(|new| !store(new)) && delta.updated.iter().all(store);
            delta.removed.iter().for_each(|id| drop(table.remove(id)));
            sound
        }
        *self.revisions.entry(root).or_default() += 1;
        self.events.extend_from_slice(&changes.events);
        self.receipts.extend(changes.receipts.iter().map(|it| (it.request.clone(), it.clone())));
        self.contents
            .extend(changes.contents.iter().map(|(digest, text)| ((root, *digest), text.clone())));
        put(&mut self.stacks, &changes.stacks, |it| it.id)
            & put(&mut self.resources, &changes.resources, |it| it.id)
            & put(&mut self.points, &changes.points, |it| it.id)
    }
}
