//! The row of each record.
//!
//! The sealed body is the record. The other columns are copies of parts of it, for indexes and for
//! operators, and are never read back into a record.

use serde::de::DeserializeOwned;
use uuid::Uuid;

use crate::{
    Entry, Event, Keyring, Receipt, Resource, Schedule, Stack, StackId, SyncPoint, Timestamp,
    error::{Error, Result},
    memory::Account,
    seal::RowId,
    sql::{
        sets::Row,
        tables::{entries, events, receipts, resources, stack_tags, stacks, sync_points},
    },
};

/// The most characters in a project's id, a tag, or the name of a stack or a resource.
const MAX_NAME: usize = 255;

/// The most characters in a request's id.
const MAX_REQUEST: usize = 128;

/// The transaction in which rows are written.
pub(super) struct Context {
    pub(super) keyring: Keyring,
    pub(super) root: StackId,
    pub(super) now: Timestamp,
}

impl Context {
    /// The root of a record, which must be that of the tree whose lock is held.
    fn own(&self, root: StackId) -> Result<[u8; 16]> {
        if root != self.root {
            let why =
                format!("a record of tree {root} was written under the lock of {}", self.root);
            return Err(Error::Refused(why));
        }
        Ok(root.0.into_bytes())
    }
}

/// Something that is stored as one row.
pub(super) trait Record: Sync {
    const TABLE: &'static str;

    fn row(&self, context: &Context) -> Result<Row>;

    /// How much memory it takes, where that can be far more than its row does.
    fn footprint(&self) -> usize {
        0
    }
}

pub(super) fn open<R: Record + DeserializeOwned>(
    keyring: &Keyring,
    (id, body): (Vec<u8>, Vec<u8>),
) -> Result<R> {
    /// The charge for a shorter row covers its record.
    const SHORT: usize = 2 << 10;
    let account = (body.len() > SHORT).then(Account::current).flatten();
    let record: R = keyring.open_record(RowId { table: R::TABLE, id: &id }, body)?;
    account.map_or(Ok(()), |account| account.charge(record.footprint()))?;
    Ok(record)
}

pub(super) fn seal<R: Record + serde::Serialize>(
    context: &Context,
    id: &[u8],
    record: &R,
) -> Result<Vec<u8>> {
    context.keyring.seal_record(RowId { table: R::TABLE, id }, record)
}

pub(super) fn bytes(id: Uuid) -> Vec<u8> {
    id.as_bytes().to_vec()
}

pub(super) fn id<Id: From<Uuid>>(bytes: &[u8]) -> Result<Id> {
    Uuid::from_slice(bytes).map(Id::from).map_err(|_| Error::Corrupt("an id is not a UUID".into()))
}

/// Text to look for. What is longer than any stored name is cut to a length at which it still
/// matches nothing, so that it cannot overflow a packet.
pub(super) fn search_key(text: &str) -> Vec<u8> {
    text.as_bytes()[..text.len().min(4 * MAX_NAME + 1)].to_vec()
}

pub(super) fn full_name(stack: StackId, name: &str) -> Vec<u8> {
    [bytes(stack.0), search_key(name)].concat()
}

pub(super) fn event_id(root: StackId, position: i64) -> Vec<u8> {
    [root.0.as_bytes(), &position.to_be_bytes()[..]].concat()
}

/// The byte between the two is in no UTF-8 text.
pub(super) fn receipt_id(project: &str, request: &str) -> Vec<u8> {
    [search_key(project), search_key(request)].join(&0xff)
}

fn name(what: &str, text: &str) -> Result<Vec<u8>> {
    if text.chars().count() > MAX_NAME {
        return Err(Error::Refused(format!("{what} is longer than {MAX_NAME} characters")));
    }
    Ok(text.into())
}

impl Record for Stack {
    const TABLE: &'static str = "stacks";

    fn footprint(&self) -> usize {
        self.footprint()
    }

    fn row(&self, context: &Context) -> Result<Row> {
        let name_bytes = name("a stack's name", &self.name)?;
        let is_live_root = self.parent.is_none() && self.deleted_at.is_none();
        let depth = self.parent.as_ref().map_or(0, |parent| parent.path.len().max(1) as i64);
        // Listings ask for a depth of 0 or more, so this keeps snapshots out of them.
        let depth = if self.snapshot.is_some() { -1 } else { depth };
        Ok(Row::default()
            .fixed(stacks::id, self.id.0.into_bytes())
            .fixed(stacks::root, context.own(self.root)?)
            .fixed(stacks::project, name("a project's id", &self.project)?)
            .fixed(stacks::owner, self.owner.as_deref().map(search_key))
            .fixed(stacks::created_at, self.created_at.0)
            .set(stacks::parent, self.parent.as_ref().map(|parent| parent.stack.0.into_bytes()))
            .set(stacks::depth, depth)
            .set(stacks::live_name, is_live_root.then(|| name_bytes.clone()))
            .set(stacks::name, name_bytes)
            .set(stacks::action, self.state.action.as_str())
            .set(stacks::status, self.state.status.phase().as_str())
            .set(stacks::updated_at, self.updated_at.map(|time| time.0))
            .set(stacks::deleted_at, self.deleted_at.map(|time| time.0))
            .body(stacks::body, seal(context, self.id.0.as_bytes(), self)?))
    }
}

/// One tag of a stack.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Tag<'a>(pub(super) StackId, pub(super) &'a str);

impl Record for Tag<'_> {
    const TABLE: &'static str = "stack_tags";

    fn row(&self, _: &Context) -> Result<Row> {
        Ok(Row::default()
            .fixed(stack_tags::stack, self.0.0.into_bytes())
            .fixed(stack_tags::tag, name("a tag", self.1)?))
    }
}

impl Record for Resource {
    const TABLE: &'static str = "resources";

    fn footprint(&self) -> usize {
        self.footprint()
    }

    fn row(&self, context: &Context) -> Result<Row> {
        Ok(Row::default()
            .fixed(resources::id, self.id.0.into_bytes())
            .fixed(resources::root, context.own(self.root)?)
            .fixed(resources::created_at, self.created_at.0)
            .set(resources::stack, self.stack.0.into_bytes())
            .set(resources::name, name("a resource's name", &self.name)?)
            .set(resources::full_name, full_name(self.stack, &self.name))
            .set(resources::is_current, self.current)
            .set(resources::action, self.state.action.as_str())
            .set(resources::status, self.state.status.phase().as_str())
            .set(resources::updated_at, self.updated_at.0)
            .body(resources::body, seal(context, self.id.0.as_bytes(), self)?))
    }
}

impl Record for SyncPoint {
    const TABLE: &'static str = "sync_points";

    fn row(&self, context: &Context) -> Result<Row> {
        let (waiting, due_at, holder) = match self.schedule {
            Schedule::Blocked(count) => (i64::from(count), None, None),
            Schedule::Due(time) => (0, Some(time.0), None),
            Schedule::Claimed(worker) => (0, None, Some(worker.0.into_bytes())),
        };
        Ok(Row::default()
            .fixed(sync_points::id, self.id.0.into_bytes())
            .fixed(sync_points::root, context.own(self.root)?)
            .fixed(sync_points::stack, self.stack.0.into_bytes())
            .set(sync_points::waiting, waiting)
            .set(sync_points::due_at, due_at)
            .set(sync_points::holder, holder)
            .set(sync_points::epoch, i64::try_from(self.epoch).unwrap_or(i64::MAX))
            .set(sync_points::deadline, self.deadline.0)
            .body(sync_points::body, seal(context, self.id.0.as_bytes(), self)?))
    }
}

impl Record for Entry {
    const TABLE: &'static str = "entries";

    fn row(&self, context: &Context) -> Result<Row> {
        let subject = self.subject.as_deref().map(|id| name("a server's id", id));
        Ok(Row::default()
            .fixed(entries::id, self.id.0.into_bytes())
            .fixed(entries::root, context.own(self.root)?)
            .fixed(entries::project, name("a project's id", &self.project)?)
            .fixed(entries::kind, self.kind.as_str())
            .set(entries::subject, subject.transpose()?)
            .body(entries::body, seal(context, self.id.0.as_bytes(), self)?))
    }
}

impl Record for Event {
    const TABLE: &'static str = "events";

    fn row(&self, context: &Context) -> Result<Row> {
        Ok(Row::default()
            .fixed(events::root, context.own(self.root)?)
            .fixed(events::position, self.position.0)
            .fixed(events::stack, self.stack.0.into_bytes())
            .fixed(events::action, self.action.as_str())
            .fixed(events::status, self.phase.as_str())
            .fixed(events::created_at, self.time.0)
            .body(events::body, seal(context, &event_id(self.root, self.position.0), self)?))
    }
}

impl Record for Receipt {
    const TABLE: &'static str = "receipts";

    fn row(&self, context: &Context) -> Result<Row> {
        if !self.request.is_ascii() || self.request.len() > MAX_REQUEST {
            let why = format!("a request's id must be at most {MAX_REQUEST} ASCII characters");
            return Err(Error::Refused(why));
        }
        let id = receipt_id(&self.project, &self.request);
        let body = seal(context, &id, self)?;
        Ok(Row::default()
            .fixed(receipts::id, id)
            .fixed(receipts::root, context.root.0.into_bytes())
            .fixed(receipts::project, name("a project's id", &self.project)?)
            .fixed(receipts::request, self.request.clone().into_bytes())
            .fixed(receipts::created_at, context.now.0)
            .body(receipts::body, body))
    }
}
