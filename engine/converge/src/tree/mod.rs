//! A tree of stacks as a transition sees it: plain data, with no database behind it.
//!
//! A tree may hold 250,000 resources and a commit touches a handful, so a [`Tree`] holds only what
//! has been read. When a transition asks for a record that has not been, the tree notes the key and
//! answers [`Abort::Unread`]. The caller throws the attempt away, reads every noted key at once, and
//! runs the transition again. That keeps transitions synchronous and free of I/O, and lets a
//! thousand of them in one transaction share each read.

mod bulk;
mod converged;
mod entries;
mod evict;
mod protection;
pub(crate) mod subjects;
mod table;
mod working_set;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashSet;
use settle_resources::{Catalog, Descriptor};
use settle_schema::{
    Changes, CredentialChange, Digest, Entry, Event, Key, PointId, Position, Receipt, Requester,
    Resource, ResourceId, Schedule, Stack, StackId, SyncPoint, Timestamp, WorkerId,
};
use uuid::Uuid;

use crate::Error;
pub(crate) use working_set::WorkingSet;

/// Why a transition stopped short. Whatever it changed is thrown away.
#[derive(Debug)]
pub enum Abort {
    /// It needs records that have not been read.
    Unread,
    /// It cannot be made.
    Error(Error),
}

impl From<Error> for Abort {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// The result of a transition, or of a part of one.
pub(crate) type Result<T> = std::result::Result<T, Abort>;

fn lost(what: &str, id: impl std::fmt::Display) -> Abort {
    Error::Internal(format!("the record of {what} {id} is missing from the database")).into()
}

/// One attempt at changing a tree. Unless it is kept, dropping it undoes it.
pub struct Tree<'a> {
    known: &'a mut WorkingSet,
    catalog: &'a Catalog,
    new_uuid: &'a mut dyn FnMut() -> Uuid,
    additions: Changes,
    digests: HashSet<Digest>,
    unread: BTreeSet<Key>,
    ready: Vec<PointId>,
    later: Vec<(PointId, Duration)>,
    edits: usize,
    /// Whose request this is. A worker's transitions have none.
    requester: Option<Requester>,
    /// Whether a stack's new state leaves a notification.
    pub(crate) notifies: bool,
}

impl Drop for Tree<'_> {
    fn drop(&mut self) {
        self.known.stacks.undo();
        self.known.resources.undo();
        self.known.points.undo();
    }
}

impl<'a> Tree<'a> {
    /// Ids come from `new_uuid`, so that a run can be replayed.
    pub(crate) fn new(
        known: &'a mut WorkingSet,
        catalog: &'a Catalog,
        new_uuid: &'a mut dyn FnMut() -> Uuid,
    ) -> Self {
        let (additions, digests, unread, ready, later) = Default::default();
        let (edits, requester, notifies) = Default::default();
        Self {
            known,
            catalog,
            new_uuid,
            additions,
            digests,
            unread,
            ready,
            later,
            edits,
            requester,
            notifies,
        }
    }

    /// Has the operations and the events that follow name this request.
    pub(crate) fn act_for(&mut self, requester: Requester) {
        self.requester = Some(requester);
    }

    pub(crate) fn requester(&self) -> Option<&Requester> {
        self.requester.as_ref()
    }

    /// Adds an entry that stands for no resource.
    pub(crate) fn add_entry(&mut self, entry: Entry) {
        self.additions.entries.inserted.push(entry);
    }

    /// The resource types.
    pub(crate) fn catalog(&self) -> &'a Catalog {
        self.catalog
    }

    /// Whether this release has a resource's type, and its descriptor passes the test.
    pub(crate) fn type_is(&self, resource: &Resource, test: fn(&Descriptor) -> bool) -> bool {
        self.catalog.get(&resource.implementation).is_some_and(|kind| test(kind.descriptor()))
    }

    /// The keys that must be read before the next attempt. If there are any, this one is void.
    pub(crate) fn take_unread(&mut self) -> Vec<Key> {
        std::mem::take(&mut self.unread).into_iter().collect()
    }

    /// The points that some worker should look at now, and that have not been taken from here.
    pub fn take_ready(&mut self) -> Vec<PointId> {
        let mut ready = std::mem::take(&mut self.ready);
        ready.retain(|id| self.has_point(*id));
        ready
    }

    /// Whether a point that has been read or made is still there.
    pub fn has_point(&self, id: PointId) -> bool {
        self.known.has_point(id)
    }

    /// A count that rises whenever a point is changed, added or removed.
    pub fn edits(&self) -> usize {
        self.edits
    }

    /// The points that were parked, each with the time until it is due.
    pub(crate) fn take_parked(&mut self) -> Vec<(PointId, Duration)> {
        std::mem::take(&mut self.later)
    }

    /// Makes what it has done part of the transaction.
    pub(crate) fn keep(mut self) {
        let (known, own) = (&mut *self.known, std::mem::take(&mut self.additions));
        known.stacks.keep();
        known.resources.keep();
        known.points.keep();
        known.digests.extend(self.digests.drain());
        let all = &mut known.locked.additions;
        all.entries.inserted.extend(own.entries.inserted);
        all.entries.updated.extend(own.entries.updated);
        all.entries.removed.extend(own.entries.removed);
        all.events.extend(own.events);
        all.receipts.extend(own.receipts);
        all.contents.extend(own.contents);
        all.credential = own.credential.or(all.credential.take());
    }

    /// Asks for many records at once, where asking in turn would cost a read for each.
    pub fn need(&mut self, keys: impl IntoIterator<Item = Key>) -> Result<()> {
        let unread: Vec<_> = keys.into_iter().filter(|key| !self.known.has(key)).collect();
        if unread.is_empty() {
            return Ok(());
        }
        self.unread.extend(unread);
        Err(Abort::Unread)
    }

    /// The database's time when the lock was taken.
    pub fn now(&self) -> Timestamp {
        self.known.locked.now
    }

    /// The id of its root stack.
    pub fn root(&self) -> StackId {
        self.known.root
    }

    pub(crate) fn new_id<Id: From<Uuid>>(&mut self) -> Id {
        (self.new_uuid)().into()
    }

    pub(crate) fn stack(&mut self, id: StackId) -> Result<Arc<Stack>> {
        self.need([Key::Stack(id)])?;
        self.known.stacks.get(id).cloned().ok_or_else(|| lost("stack", id))
    }

    pub(crate) fn has_stack(&mut self, id: StackId) -> Result<bool> {
        self.need([Key::Stack(id)])?;
        Ok(self.known.stacks.get(id).is_some())
    }

    pub(crate) fn stack_mut(&mut self, id: StackId) -> Result<&mut Stack> {
        self.need([Key::Stack(id)])?;
        self.known.stacks.get_mut(id).ok_or_else(|| lost("stack", id))
    }

    /// Adds a new stack, of which the database can have nothing.
    pub(crate) fn add_stack(&mut self, stack: Stack) {
        let id = stack.id;
        self.known.asked.extend([Key::ResourcesOfStack(id), Key::PointsOfStack(id)]);
        self.known.asked.extend((id == self.root()).then_some(Key::PointsOfTree(id)));
        self.known.stacks.put(stack);
    }

    pub(crate) fn find_resource(&mut self, id: ResourceId) -> Result<Option<Arc<Resource>>> {
        self.need([Key::Resource(id)])?;
        Ok(self.known.resources.get(id).cloned())
    }

    pub(crate) fn resource(&mut self, id: ResourceId) -> Result<Arc<Resource>> {
        self.find_resource(id)?.ok_or_else(|| lost("resource", id))
    }

    pub(crate) fn resource_mut(&mut self, id: ResourceId) -> Result<&mut Resource> {
        self.need([Key::Resource(id)])?;
        self.known.resources.get_mut(id).ok_or_else(|| lost("resource", id))
    }

    pub(crate) fn resources_of(&mut self, stack: StackId) -> Result<Vec<Arc<Resource>>> {
        self.need([Key::ResourcesOfStack(stack)])?;
        Ok(self.known.resources.within(stack, None))
    }

    pub(crate) fn resources_named(
        &mut self,
        stack: StackId,
        name: &str,
    ) -> Result<Vec<Arc<Resource>>> {
        if !self.known.has(&Key::ResourcesOfStack(stack)) {
            self.need([Key::ResourcesNamed(stack, name.to_owned())])?;
        }
        Ok(self.known.resources.within(stack, Some(name)))
    }

    /// Adds a resource, or overwrites one that has been read.
    pub(crate) fn put_resource(&mut self, resource: Resource) {
        self.known.resources.put(resource);
    }

    pub(crate) fn remove_resource(&mut self, id: ResourceId) {
        self.known.resources.remove(id);
    }

    pub(crate) fn find_point(&mut self, id: PointId) -> Result<Option<Arc<SyncPoint>>> {
        self.need([Key::Point(id)])?;
        Ok(self.known.points.get(id).cloned())
    }

    pub(crate) fn point(&mut self, id: PointId) -> Result<Arc<SyncPoint>> {
        self.find_point(id)?.ok_or_else(|| lost("sync point", id))
    }

    pub(crate) fn point_mut(&mut self, id: PointId) -> Result<&mut SyncPoint> {
        self.need([Key::Point(id)])?;
        self.edits += 1;
        self.known.points.get_mut(id).ok_or_else(|| lost("sync point", id))
    }

    pub(crate) fn points_of(&mut self, stack: StackId) -> Result<Vec<Arc<SyncPoint>>> {
        self.need([Key::PointsOfStack(stack)])?;
        Ok(self.known.points.within(stack, None))
    }

    pub(crate) fn all_points(&mut self) -> Result<Vec<Arc<SyncPoint>>> {
        self.need([Key::PointsOfTree(self.root())])?;
        Ok(self.known.points.all())
    }

    pub(crate) fn add_point(&mut self, point: SyncPoint) {
        if let Schedule::Due(time) = point.schedule {
            self.announce(point.id, time);
        }
        self.edits += 1;
        self.known.points.put(point);
    }

    pub(crate) fn remove_point(&mut self, id: PointId) {
        self.edits += 1;
        self.known.points.remove(id);
    }

    /// Makes a point due, which ends any claim on it.
    pub(crate) fn make_due(&mut self, id: PointId, time: Timestamp) -> Result<()> {
        self.point_mut(id)?.schedule = Schedule::Due(time);
        self.announce(id, time);
        Ok(())
    }

    /// Asks that a worker be told of a point at this time. Only a hint: the record is the truth.
    pub(crate) fn announce(&mut self, id: PointId, time: Timestamp) {
        if time <= self.now() {
            self.ready.push(id);
        } else {
            self.later.push((id, time.since(self.now())));
        }
    }

    pub(crate) fn has_heartbeat(&mut self, worker: WorkerId) -> Result<bool> {
        self.need([Key::Worker(worker)])?;
        Ok(self.known.locked.workers.contains(&worker))
    }

    pub(crate) fn receipt(&mut self, project: &str, id: &str) -> Result<Option<Receipt>> {
        self.need([Key::Receipt { project: project.to_owned(), request: id.to_owned() }])?;
        let receipts = &self.known.locked.receipts;
        Ok(receipts.iter().find(|r| r.project == project && r.request == id).cloned())
    }

    pub(crate) fn add_receipt(&mut self, receipt: Receipt) {
        self.additions.receipts.push(receipt);
    }

    /// The position of the latest event, or one after which the first new event lies.
    pub(crate) fn position(&self) -> Position {
        let last = self.additions.events.last().or(self.known.locked.additions.events.last());
        last.map_or(Position::before(self.known.locked.revision), |event| event.position)
    }

    pub(crate) fn add_event(&mut self, event: Event) {
        self.additions.events.push(event);
    }

    pub(crate) fn add_contents(&mut self, contents: &[(Digest, Arc<str>)]) {
        let is_new = |digest| !self.known.digests.contains(&digest);
        let new =
            contents.iter().filter(|(digest, _)| is_new(*digest) && self.digests.insert(*digest));
        self.additions.contents.extend(new.cloned());
    }

    /// Stores a new credential, if there is one.
    pub(crate) fn keep_credential(&mut self, credential: Option<&Arc<str>>) {
        self.additions.credential = credential.cloned().map(CredentialChange::Set);
    }

    pub(crate) fn forget_credential(&mut self) {
        self.additions.credential = Some(CredentialChange::Remove);
    }
}
