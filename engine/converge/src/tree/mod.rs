//! A tree of stacks as a transition sees it: plain data, with no database behind it.
//!
//! A tree may hold 250,000 resources and a commit touches a handful, so a [`Tree`] holds only what
//! has been read. When a transition asks for a record that has not been, the tree notes the key and
//! answers [`Halt::Unread`]. The caller throws the attempt away, reads every noted key at once, and
//! runs the transition again. That keeps transitions synchronous and free of I/O, and lets a
//! thousand of them in one transaction share each read.

mod entries;
mod snapshot;
mod table;

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
    time::Duration,
};

use settle_schema::{
    Changes, Digest, Event, Key, PointId, Position, Receipt, Resource, ResourceId, Schedule, Stack,
    StackId, SyncPoint, Timestamp, WorkerId,
};
pub use snapshot::Snapshot;
use table::Table;
use uuid::Uuid;

use crate::Error;

/// Why a transition stopped short. Whatever it changed is thrown away.
#[derive(Debug)]
pub enum Halt {
    /// It needs records that have not been read.
    Unread,
    /// It cannot be made.
    Error(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

fn lost(what: &str, id: impl std::fmt::Display) -> Halt {
    Error::Internal(format!("the record of {what} {id} is missing from the database")).into()
}

/// A working copy of a [`Snapshot`].
pub struct Tree<'a> {
    read: &'a Snapshot,
    new_uuid: &'a mut dyn FnMut() -> Uuid,
    stacks: Table<Stack>,
    resources: Table<Resource>,
    points: Table<SyncPoint>,
    additions: Changes,
    digests: HashSet<Digest>,
    /// The stacks made here, which can have nothing in the database.
    born: HashSet<StackId>,
    /// The ids that it has made. No stored record has one, whatever has become of ours.
    minted: HashSet<Uuid>,
    unread: BTreeSet<Key>,
    ready: Vec<PointId>,
    later: Vec<(PointId, Duration)>,
}

impl<'a> Tree<'a> {
    /// A copy to work on. Ids come from `new_uuid`, so that a run can be replayed.
    pub fn new(read: &'a Snapshot, new_uuid: &'a mut dyn FnMut() -> Uuid) -> Self {
        Self {
            read,
            new_uuid,
            stacks: read.stacks.clone(),
            resources: read.resources.clone(),
            points: read.points.clone(),
            additions: Changes::default(),
            digests: HashSet::new(),
            born: HashSet::new(),
            minted: HashSet::new(),
            unread: BTreeSet::new(),
            ready: Vec::new(),
            later: Vec::new(),
        }
    }

    /// The keys that must be read before the next attempt. If there are any, this one is void.
    pub fn take_unread(&mut self) -> Vec<Key> {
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
        self.points.get(id).is_some()
    }

    /// The points that were parked, each with the time until it is due.
    pub fn take_parked(&mut self) -> Vec<(PointId, Duration)> {
        std::mem::take(&mut self.later)
    }

    /// What to write.
    pub fn into_changes(self) -> Changes {
        Changes {
            stacks: self.stacks.changes_since(&self.read.stacks),
            resources: self.resources.changes_since(&self.read.resources),
            points: self.points.changes_since(&self.read.points),
            ..self.additions
        }
    }

    /// Asks for many records at once, where asking in turn would cost a read for each.
    pub fn need(&mut self, keys: impl IntoIterator<Item = Key>) -> Result<(), Halt> {
        let unread: Vec<_> = keys.into_iter().filter(|key| !self.has_read(key)).collect();
        if unread.is_empty() {
            return Ok(());
        }
        self.unread.extend(unread);
        Err(Halt::Unread)
    }

    fn has_read(&self, key: &Key) -> bool {
        let read = self.read;
        let asked = |key| read.asked.contains(&key);
        let all_points = || asked(Key::PointsOfTree(read.root));
        read.asked.contains(key)
            || match *key {
                Key::Resource(ResourceId(id)) | Key::Point(PointId(id))
                    if self.minted.contains(&id) =>
                {
                    true
                }
                Key::Stack(id) => self.stacks.get(id).is_some(),
                Key::Resource(id) => self.resources.get(id).or(read.resources.get(id)).is_some(),
                Key::Point(id) => {
                    self.points.get(id).or(read.points.get(id)).is_some() || all_points()
                }
                Key::ResourcesOfStack(stack) | Key::ResourcesNamed(stack, _) => {
                    self.born.contains(&stack) || asked(Key::ResourcesOfStack(stack))
                }
                Key::PointsOfStack(stack) => self.born.contains(&stack) || all_points(),
                Key::PointsOfTree(root) => self.born.contains(&root),
                Key::Waits(_) | Key::Worker(_) | Key::Receipt { .. } => false,
            }
    }

    /// The database's time when the lock was taken.
    pub fn now(&self) -> Timestamp {
        self.read.now
    }

    /// The id of its root stack.
    pub fn root(&self) -> StackId {
        self.read.root
    }

    pub(crate) fn new_id<Id: From<Uuid>>(&mut self) -> Id {
        let id = (self.new_uuid)();
        self.minted.insert(id);
        id.into()
    }

    pub(crate) fn stack(&mut self, id: StackId) -> Result<Arc<Stack>, Halt> {
        self.need([Key::Stack(id)])?;
        self.stacks.get(id).cloned().ok_or_else(|| lost("stack", id))
    }

    pub(crate) fn stack_mut(&mut self, id: StackId) -> Result<&mut Stack, Halt> {
        self.need([Key::Stack(id)])?;
        self.stacks.get_mut(id).ok_or_else(|| lost("stack", id))
    }

    pub(crate) fn add_stack(&mut self, stack: Stack) {
        self.born.insert(stack.id);
        self.stacks.put(stack);
    }

    pub(crate) fn find_resource(&mut self, id: ResourceId) -> Result<Option<Arc<Resource>>, Halt> {
        self.need([Key::Resource(id)])?;
        Ok(self.resources.get(id).cloned())
    }

    pub(crate) fn resource(&mut self, id: ResourceId) -> Result<Arc<Resource>, Halt> {
        self.find_resource(id)?.ok_or_else(|| lost("resource", id))
    }

    pub(crate) fn resource_mut(&mut self, id: ResourceId) -> Result<&mut Resource, Halt> {
        self.need([Key::Resource(id)])?;
        self.resources.get_mut(id).ok_or_else(|| lost("resource", id))
    }

    pub(crate) fn resources_of(&mut self, stack: StackId) -> Result<Vec<Arc<Resource>>, Halt> {
        self.need([Key::ResourcesOfStack(stack)])?;
        Ok(self.resources.within(stack, None))
    }

    pub(crate) fn resources_named(
        &mut self,
        stack: StackId,
        name: &str,
    ) -> Result<Vec<Arc<Resource>>, Halt> {
        self.need([Key::ResourcesNamed(stack, name.to_owned())])?;
        Ok(self.resources.within(stack, Some(name)))
    }

    /// Adds a resource, or overwrites one that has been read.
    pub(crate) fn put_resource(&mut self, resource: Resource) {
        self.resources.put(resource);
    }

    pub(crate) fn remove_resource(&mut self, id: ResourceId) {
        self.resources.remove(id);
    }

    pub(crate) fn find_point(&mut self, id: PointId) -> Result<Option<Arc<SyncPoint>>, Halt> {
        self.need([Key::Point(id)])?;
        Ok(self.points.get(id).cloned())
    }

    pub(crate) fn point(&mut self, id: PointId) -> Result<Arc<SyncPoint>, Halt> {
        self.find_point(id)?.ok_or_else(|| lost("sync point", id))
    }

    pub(crate) fn point_mut(&mut self, id: PointId) -> Result<&mut SyncPoint, Halt> {
        self.need([Key::Point(id)])?;
        self.points.get_mut(id).ok_or_else(|| lost("sync point", id))
    }

    pub(crate) fn points_of(&mut self, stack: StackId) -> Result<Vec<Arc<SyncPoint>>, Halt> {
        self.need([Key::PointsOfStack(stack)])?;
        Ok(self.points.within(stack, None))
    }

    pub(crate) fn all_points(&mut self) -> Result<Vec<Arc<SyncPoint>>, Halt> {
        self.need([Key::PointsOfTree(self.root())])?;
        Ok(self.points.all())
    }

    pub(crate) fn add_point(&mut self, point: SyncPoint) {
        if let Schedule::Due(time) = point.schedule {
            self.announce(point.id, time);
        }
        self.points.put(point);
    }

    pub(crate) fn remove_point(&mut self, id: PointId) {
        self.points.remove(id);
    }

    /// Makes a point due, which ends any claim on it.
    pub(crate) fn make_due(&mut self, id: PointId, time: Timestamp) -> Result<(), Halt> {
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

    pub(crate) fn has_heartbeat(&mut self, worker: WorkerId) -> Result<bool, Halt> {
        self.need([Key::Worker(worker)])?;
        Ok(self.read.workers.contains(&worker))
    }

    pub(crate) fn receipt(&mut self, project: &str, id: &str) -> Result<Option<Receipt>, Halt> {
        self.need([Key::Receipt { project: project.to_owned(), request: id.to_owned() }])?;
        Ok(self.read.receipts.iter().find(|r| r.project == project && r.request == id).cloned())
    }

    pub(crate) fn add_receipt(&mut self, receipt: Receipt) {
        self.additions.receipts.push(receipt);
    }

    /// The position of the latest event, or one after which the first new event lies.
    pub(crate) fn position(&self) -> Position {
        let last = self.additions.events.last();
        last.map_or(Position::before(self.read.revision), |event| event.position)
    }

    pub(crate) fn add_event(&mut self, event: Event) {
        self.additions.events.push(event);
    }

    pub(crate) fn add_contents(&mut self, contents: &[(Digest, Arc<str>)]) {
        let new = contents.iter().filter(|(digest, _)| self.digests.insert(*digest));
        self.additions.contents.extend(new.cloned());
    }

    /// Stores a new credential, if there is one.
    pub(crate) fn keep_credential(&mut self, credential: Option<&Arc<str>>) {
        self.additions.credential = credential.cloned().map(Some);
    }

    pub(crate) fn forget_credential(&mut self) {
        self.additions.credential = Some(None);
    }
}
