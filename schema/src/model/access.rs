//! What a transaction reads and writes, as data.
//!
//! Reads and writes are both sets, so the number of statements in a transaction does not grow with
//! the number of records in it.

use std::sync::Arc;

use super::{
    Digest, Entry, EntryId, Event, PointId, Receipt, Resource, ResourceId, Stack, StackId,
    SyncPoint, WorkerId,
};

/// Names the records to read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    /// One stack.
    Stack(StackId),
    /// One resource.
    Resource(ResourceId),
    /// Every resource of a stack.
    ResourcesOfStack(StackId),
    /// Every resource of a stack that has this name.
    ResourcesNamed(StackId, String),
    /// One sync point.
    Point(PointId),
    /// Every sync point of a stack.
    PointsOfStack(StackId),
    /// Every sync point of the tree with this root.
    PointsOfTree(StackId),
    /// The entries of the waits for signals to this resource.
    Waits(ResourceId),
    /// One worker's heartbeat.
    Worker(WorkerId),
    /// The receipt for a request.
    Receipt {
        /// The project in which the request was made.
        project: String,
        /// The request's id.
        request: String,
    },
}

/// The records that some keys name, each once. A key that names none adds nothing.
#[derive(Debug, Default)]
pub struct Rows {
    /// The stacks, by id.
    pub stacks: Vec<Stack>,
    /// The resources, by id.
    pub resources: Vec<Resource>,
    /// The sync points, by id.
    pub points: Vec<SyncPoint>,
    /// The workers that have a heartbeat row, expired or not.
    pub workers: Vec<WorkerId>,
    /// The receipts.
    pub receipts: Vec<Receipt>,
    /// The entries.
    pub entries: Vec<Entry>,
}

/// The changes to one table. No record is in it twice.
#[derive(Debug)]
pub struct Delta<Id, Record> {
    /// New records.
    pub inserted: Vec<Record>,
    /// New contents for existing records.
    pub updated: Vec<Record>,
    /// Records to remove.
    pub removed: Vec<Id>,
}

impl<Id, Record> Default for Delta<Id, Record> {
    fn default() -> Self {
        Self { inserted: Vec::new(), updated: Vec::new(), removed: Vec::new() }
    }
}

impl<Id, Record> Delta<Id, Record> {
    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.inserted.is_empty() && self.updated.is_empty() && self.removed.is_empty()
    }
}

/// Everything that one transaction writes to one tree.
#[derive(Default)]
pub struct Changes {
    /// To its stacks.
    pub stacks: Delta<StackId, Stack>,
    /// To its resources.
    pub resources: Delta<ResourceId, Resource>,
    /// To its sync points.
    pub points: Delta<PointId, SyncPoint>,
    /// To its entries.
    pub entries: Delta<EntryId, Entry>,
    /// New events.
    pub events: Vec<Event>,
    /// New receipts.
    pub receipts: Vec<Receipt>,
    /// Templates, files and environments. Those that the tree has already are skipped.
    pub contents: Vec<(Digest, Arc<str>)>,
    /// To its cloud credential.
    pub credential: Option<CredentialChange>,
}

/// What becomes of a tree's cloud credential.
#[derive(Clone)]
pub enum CredentialChange {
    /// This one takes its place.
    Set(Arc<str>),
    /// It is forgotten.
    Remove,
}

impl Changes {
    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.stacks.is_empty()
            && self.resources.is_empty()
            && self.points.is_empty()
            && self.entries.is_empty()
            && self.events.is_empty()
            && self.receipts.is_empty()
            && self.contents.is_empty()
            && self.credential.is_none()
    }
}
