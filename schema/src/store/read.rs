//! Reads records by their keys: one query for each kind of key, and all of them in one batch.

use std::collections::BTreeMap;

use diesel::{ExpressionMethods, NullableExpressionMethods, QueryDsl};
use futures::future::BoxFuture;
use serde::de::DeserializeOwned;

use super::{
    Store,
    records::{self, Record, bytes, full_name, receipt_id},
};
use crate::{
    EntryKind, Key, Keyring, Rows,
    db::Session,
    error::Result,
    sql::{
        Select,
        sets::among,
        tables::{entries, receipts, resources, stacks, sync_points, workers},
    },
};

/// How much is decoded between two chances for other tasks to run.
const BYTES_PER_YIELD: usize = 256 << 10;

/// Ids and bodies, each once and by id.
type Found = BTreeMap<Vec<u8>, Vec<u8>>;

#[derive(Clone, Copy)]
enum Table {
    Stacks,
    Resources,
    Points,
    Workers,
    Receipts,
    Entries,
}

#[derive(Default)]
struct Wanted {
    stacks: Vec<Vec<u8>>,
    resources: Vec<Vec<u8>>,
    resources_of_stacks: Vec<Vec<u8>>,
    resources_named: Vec<Vec<u8>>,
    points: Vec<Vec<u8>>,
    points_of_stacks: Vec<Vec<u8>>,
    points_of_trees: Vec<Vec<u8>>,
    workers: Vec<Vec<u8>>,
    receipts: Vec<Vec<u8>>,
    waits: Vec<Vec<u8>>,
}

impl Wanted {
    fn new(keys: &[Key]) -> Self {
        let mut all = Self::default();
        for key in keys {
            let (list, value) = match key {
                Key::Stack(id) => (&mut all.stacks, bytes(id.0)),
                Key::Resource(id) => (&mut all.resources, bytes(id.0)),
                Key::ResourcesOfStack(id) => (&mut all.resources_of_stacks, bytes(id.0)),
                Key::ResourcesNamed(id, name) => (&mut all.resources_named, full_name(*id, name)),
                Key::Point(id) => (&mut all.points, bytes(id.0)),
                Key::PointsOfStack(id) => (&mut all.points_of_stacks, bytes(id.0)),
                Key::PointsOfTree(id) => (&mut all.points_of_trees, bytes(id.0)),
                Key::Waits(id) => (&mut all.waits, id.to_string().into_bytes()),
                Key::Worker(id) => (&mut all.workers, bytes(id.0)),
                Key::Receipt { project, request } => {
                    (&mut all.receipts, receipt_id(project, request))
                }
            };
            list.push(value);
        }
        all
    }
}

impl Store {
    /// Reads records without a lock. A commit may fall between those of different keys.
    pub fn read<'a>(&'a self, keys: &'a [Key]) -> BoxFuture<'a, Result<Rows>> {
        if_simulated!(self.read(keys));
        Box::pin(async move { read(&mut self.readers.session().await?, &self.keyring, keys).await })
    }
}

pub(super) async fn read(session: &mut Session, keyring: &Keyring, keys: &[Key]) -> Result<Rows> {
    let wanted = Wanted::new(keys);
    let (mut tables, mut queries) = (Vec::new(), Vec::new());
    macro_rules! ask {
        ($kind:ident, $table:ident . $body:ident, $column:ident in $values:expr) => {
            for condition in among($table::$column, $values) {
                let query = $table::table.filter(condition).select(($table::id, $table::$body));
                tables.push(Table::$kind);
                queries.push(Select::new(query));
            }
        };
    }
    ask!(Stacks, stacks.body, id in wanted.stacks);
    ask!(Resources, resources.body, id in wanted.resources);
    ask!(Resources, resources.body, stack in wanted.resources_of_stacks);
    ask!(Resources, resources.body, full_name in wanted.resources_named);
    ask!(Points, sync_points.body, id in wanted.points);
    ask!(Points, sync_points.body, stack in wanted.points_of_stacks);
    ask!(Points, sync_points.body, root in wanted.points_of_trees);
    ask!(Workers, workers.address, id in wanted.workers);
    ask!(Receipts, receipts.body, id in wanted.receipts);
    for handle in wanted.waits {
        let about = entries::table.filter(entries::subject.assume_not_null().eq(handle));
        let waits = about.filter(entries::kind.eq(EntryKind::Wait.as_str()));
        tables.push(Table::Entries);
        queries.push(Select::new(waits.select((entries::id, entries::body))));
    }
    if queries.is_empty() {
        return Ok(Rows::default());
    }

    let mut found: [Found; 6] = Default::default();
    let answers = session.load::<_, (Vec<u8>, Vec<u8>)>(queries).await?;
    for (table, rows) in tables.into_iter().zip(answers) {
        found[table as usize].extend(rows);
    }
    let [stacks, resources, points, workers, receipts, entries] = found;
    Ok(Rows {
        stacks: open_all(session, keyring, stacks).await?,
        resources: open_all(session, keyring, resources).await?,
        points: open_all(session, keyring, points).await?,
        workers: workers.keys().map(|id| records::id(id)).collect::<Result<_>>()?,
        receipts: open_all(session, keyring, receipts).await?,
        entries: open_all(session, keyring, entries).await?,
    })
}

async fn open_all<R: Record + DeserializeOwned>(
    session: &mut Session,
    keyring: &Keyring,
    found: Found,
) -> Result<Vec<R>> {
    let mut all = Vec::with_capacity(found.len());
    let mut since_yield = 0;
    for row in found {
        if since_yield >= BYTES_PER_YIELD {
            session.keep_alive().await?;
            since_yield = 0;
        }
        since_yield += row.1.len();
        all.push(records::open(keyring, row)?);
    }
    Ok(all)
}
