//! The simulated cloud, which objects to calls that come out of order.

use std::collections::{BTreeMap, BTreeSet};

use settle_schema::{Action, Resource, Task, Work};

use crate::world::World;

#[derive(Default)]
pub(crate) struct Cloud {
    pub(crate) objects: BTreeMap<String, Object>,
    /// How many creates are still on their way.
    pub(crate) in_flight: usize,
    /// Each address that is taken: by which object, and whether a late call has had a hand in that.
    pub(crate) addresses: BTreeMap<String, (String, bool)>,
    /// For each call that came after its claim had ended, its resource's address and its process.
    pub(crate) late: Vec<(String, String)>,
    /// Which object is in each slot. Slots pass between names, and between stacks.
    pub(crate) slots: BTreeMap<u64, String>,
    /// The objects that have stepped back for their neighbour's move, and have yet to return.
    pub(crate) aside: BTreeSet<String>,
    /// The objects that a late call has reached. No database can fence what that does to a slot.
    pub(crate) tainted: BTreeSet<String>,
    made: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Object {
    pub(crate) name: String,
    pub(crate) marker: String,
    pub(crate) value: String,
    pub(crate) uses: Vec<String>,
    /// Whether a create has seen it through.
    pub(crate) ready: bool,
    /// Whether it was last written by a call that came after its worker had lost the claim, or had
    /// given up on it. No database can fence such a call.
    pub(crate) stale: bool,
}

impl World {
    pub(crate) fn record_of(&self, id: &str) -> Option<&Resource> {
        self.tables.resources.values().find(|it| it.object.physical_id.as_deref() == Some(id))
    }

    pub(crate) fn create(&mut self, object: Object) -> String {
        self.cloud.made += 1;
        let id = format!("{}#{}", object.name, self.cloud.made);
        if self.cloud.objects.values().any(|other| other.marker == object.marker) {
            self.count("duplicates");
            let is_same_create = |other: &Object| other.marker == object.marker && !other.stale;
            if !object.stale && self.cloud.objects.values().any(is_same_create) {
                self.violate(format!("{id} is made without a look for the object that it repeats"));
            }
        }
        self.put(&id, object);
        id
    }

    pub(crate) fn update(&mut self, id: &str, object: Object) {
        match self.cloud.objects.get(id) {
            Some(old) => self.put(id, Object { ready: old.ready, ..object }),
            None if object.stale => {}
            None => self.violate(format!("{id} is updated, and is not there")),
        }
    }

    fn put(&mut self, id: &str, object: Object) {
        self.note(format_args!("  cloud: {id} is {object:?}"));
        let is_ready = |used: &&String| self.cloud.objects.get(*used).is_some_and(|it| it.ready);
        if let Some(used) = object.uses.iter().find(|used| !object.stale && !is_ready(used)) {
            self.violate(format!("{id} uses {used}, which is not ready"));
        }
        self.cloud.objects.insert(id.to_owned(), object);
    }

    /// Gives an object an address, which only one may have.
    pub(crate) fn bind(&mut self, id: &str, address: &str, stale: bool) {
        if !self.cloud.objects.contains_key(id) {
            return;
        }
        self.note(format_args!("  cloud: {id} takes its address"));
        match self.cloud.addresses.insert(address.to_owned(), (id.to_owned(), stale)) {
            Some((other, false)) if other != id && !stale => {
                self.violate(format!("{id} takes the address that {other} has not given up"));
            }
            _ => {}
        }
    }

    /// Moves an object to a slot, or out of any. False if another is in it.
    pub(crate) fn seat(&mut self, id: &str, slot: Option<u64>, stale: bool) -> bool {
        let cloud = &mut self.cloud;
        cloud.tainted.extend(stale.then(|| id.to_owned()));
        let other = slot.and_then(|slot| cloud.slots.get(&slot)).filter(|other| *other != id);
        if other.is_some_and(|other| !cloud.tainted.contains(other)) {
            self.note(format_args!("  cloud: {id} is refused the slot {slot:?}"));
            return false;
        }
        cloud.slots.retain(|_, holder| holder != id);
        cloud.slots.extend(
            slot.filter(|_| cloud.objects.contains_key(id)).map(|slot| (slot, id.to_owned())),
        );
        self.note(format_args!("  cloud: {id} is in the slot {slot:?}"));
        true
    }

    pub(crate) fn unbind(&mut self, id: &str) {
        self.note(format_args!("  cloud: {id} gives up any address"));
        self.cloud.addresses.retain(|_, (holder, _)| holder != id);
    }

    pub(crate) fn delete(&mut self, id: &str, stale: bool) {
        let Some(gone) = self.cloud.objects.remove(id) else { return };
        self.note(format_args!("  cloud: {id} is deleted"));
        self.cloud.slots.retain(|_, holder| holder != id);
        self.cloud.addresses.retain(|_, (holder, _)| holder != id);
        let uses = |(_, object): &(&String, &Object)| {
            !object.stale && object.uses.iter().any(|it| it == id)
        };
        if let Some((user, _)) = self.cloud.objects.iter().find(uses) {
            self.violate(format!("{id} is deleted while {user} uses it"));
        }
        let Some(record) = self.record_of(id).filter(|_| !stale) else { return };
        let deletes_it = self.tables.points.values().any(|point| {
            let begun = point.begun.as_ref().filter(|it| it.resource == record.id);
            begun.is_some_and(|it| matches!(it.work, Work::Delete | Work::Discard))
                && !matches!(point.task, Task::OrphanCheck { .. })
        });
        // A delete puts a duplicate that it finds on record, and may be interrupted. An orphan
        // check that has found the same duplicate goes on, and no operation brings such a
        // record back.
        let is_deleted_duplicate = gone.stale && record.state.action == Action::Delete;
        if !deletes_it && !is_deleted_duplicate {
            self.violate(format!(
                "{id} is deleted, though it is on record and nothing deletes that"
            ));
        } else if let Some(why) = crate::losses::missing_consent(self, record) {
            self.violate(format!("{id} is deleted, though {why}"));
        }
    }
}
