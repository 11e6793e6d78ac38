//! Seals everything again under the newest key, while the deployment goes on working.
//!
//! Each body names its key, so the rows themselves say what is left to do, and a run that was
//! killed needs no record of its progress. Until a run finishes, the key check lists the former
//! keys, and a process that lacks one of them is refused at start.

use diesel::{ExpressionMethods, NullableExpressionMethods, QueryDsl, dsl::sql, sql_types::Binary};

use futures::future::BoxFuture;

use super::{
    Store, Transaction,
    contents::part_id,
    records::{bytes, event_id},
};
use crate::{
    StackId,
    error::{Error, Result},
    seal::{KeyId, RowId, key_id_of},
    sql::{
        Select, Statement,
        tables::{
            contents, entries, events, receipts, resources, stack_summaries, stacks, sync_points,
            trees,
        },
    },
};

/// A transaction ends at either of these, so that a tree's own work hardly waits.
const BATCH_ROWS: usize = 64;
const BATCH_BYTES: usize = 1 << 20;

/// What a resealing did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resealed {
    /// The rows that it sealed again.
    pub rows: u64,
    /// The rows that it left as they were, because they are damaged and open with no key.
    pub damaged: u64,
}

/// Where in a tree a sealed value is.
enum Cell {
    Credential,
    Stack(Vec<u8>),
    Summary(Vec<u8>),
    Resource(Vec<u8>),
    Point(Vec<u8>),
    Receipt(Vec<u8>),
    Entry(Vec<u8>),
    Event(i64),
    Part((Vec<u8>, i64, i64)),
}

impl Store {
    /// Has every process seal with the key file's newest key, and seals what is stored with it too.
    /// Once this succeeds the database needs no other key. If it does not, call it again.
    pub fn reseal(&self) -> BoxFuture<'_, Result<Resealed>> {
        Box::pin(async move {
            let key = self.change_keys(|keyring| Ok(keyring.rotated())).await?.sealing_id();
            self.wait_for_caches().await?;

            let mut done = Resealed::default();
            let mut last = None;
            while let Some(range) = self.next_tree_range(last).await? {
                for root in range.roots() {
                    self.reseal_tree(root?, key, &mut done).await?;
                }
                last = Some(range);
                tracing::info!(rows = done.rows, "resealing");
            }

            self.change_keys(|keyring| match keyring.sealing_id() == key {
                true => Ok(keyring.without_former()),
                false => Err(superseded()),
            })
            .await?;
            Ok(done)
        })
    }

    async fn reseal_tree(&self, root: StackId, key: KeyId, done: &mut Resealed) -> Result<()> {
        // Waits for the last transaction that may be sealing with another key.
        self.begin_new(root).await?.rollback().await;
        let mut cells = self.stale_cells(root, key).await?;
        while !cells.is_empty() {
            let mut transaction = match self.begin(root).await {
                Err(Error::NoSuchTree) => break,
                begun => begun?,
            };
            if transaction.context.keyring.sealing_id() != key {
                return Err(superseded());
            }
            let (mut updates, mut size) = (Vec::new(), 0);
            while updates.len() < BATCH_ROWS
                && size < BATCH_BYTES
                && let Some(cell) = cells.pop()
            {
                match cell.reseal(&mut transaction).await {
                    Ok(Some((update, bytes))) => {
                        updates.push(update);
                        size += bytes;
                    }
                    Ok(None) => {}
                    Err(error @ Error::Corrupt(_)) => {
                        tracing::error!(%error, "skipping a damaged row");
                        done.damaged += 1;
                    }
                    Err(error) => return Err(error),
                }
            }
            done.rows += updates.len() as u64;
            transaction.session.commit(updates).await?;
        }
        Ok(())
    }

    /// The cells of a tree that are sealed with another key.
    async fn stale_cells(&self, root: StackId, key: KeyId) -> Result<Vec<Cell>> {
        let mut cells = Vec::new();
        macro_rules! find {
            ($table:ident . $sealed:ident, $columns:expr, $cell:expr) => {
                let stale = sql::<Binary>(&key_id_of(stringify!($sealed))).ne(key.to_vec());
                let of_tree = $table::table.filter($table::root.eq(bytes(root.0)));
                let query = Select::new(of_tree.filter(stale).select($columns));
                cells.extend(self.readers.rows(query).await?.into_iter().map($cell));
            };
        }
        find!(trees.credential, trees::root, |_: Vec<u8>| Cell::Credential);
        find!(stacks.body, stacks::id, Cell::Stack);
        find!(stack_summaries.body, stack_summaries::id, Cell::Summary);
        find!(resources.body, resources::id, Cell::Resource);
        find!(sync_points.body, sync_points::id, Cell::Point);
        find!(receipts.body, receipts::id, Cell::Receipt);
        find!(entries.body, entries::id, Cell::Entry);
        find!(events.body, events::position, Cell::Event);
        find!(contents.body, (contents::digest, contents::part, contents::parts), Cell::Part);
        Ok(cells)
    }
}

impl Cell {
    /// The statement that reseals it, and its size. `None` if it has gone in the meantime.
    async fn reseal(self, transaction: &mut Transaction) -> Result<Option<(Statement, usize)>> {
        let Transaction { session, context, .. } = transaction;
        let tree = bytes(context.root.0);
        macro_rules! reseal {
            ($table:ident . $sealed:ident, $key:expr, $id:expr) => {{
                let row = $table::table.find($key);
                let query = Select::new(row.clone().select($table::$sealed.nullable()));
                let found = session.load::<_, Option<Vec<u8>>>(vec![query]).await?;
                let Some(mut body) = found.into_iter().flatten().flatten().next() else {
                    return Ok(None);
                };
                let place = RowId { table: stringify!($table), id: &$id };
                let body = context.keyring.reseal(place, &mut body)?;
                let size = body.len();
                (Statement::new(diesel::update(row).set($table::$sealed.eq(body))), size)
            }};
        }
        Ok(Some(match self {
            Self::Credential => reseal!(trees.credential, tree.clone(), tree),
            Self::Stack(id) => reseal!(stacks.body, id.clone(), id),
            Self::Summary(id) => reseal!(stack_summaries.body, id.clone(), id),
            Self::Resource(id) => reseal!(resources.body, id.clone(), id),
            Self::Point(id) => reseal!(sync_points.body, id.clone(), id),
            Self::Receipt(id) => reseal!(receipts.body, id.clone(), id),
            Self::Entry(id) => reseal!(entries.body, id.clone(), id),
            Self::Event(at) => reseal!(events.body, (tree, at), event_id(context.root, at)),
            Self::Part((digest, part, parts)) => {
                let id = part_id(context.root, &digest, part, parts);
                reseal!(contents.body, (tree, digest, part), id)
            }
        }))
    }
}

fn superseded() -> Error {
    Error::Setup("another resealing has begun, with another key: let that one finish".to_owned())
}
