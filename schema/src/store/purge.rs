//! Removes what is old, a few rows at a time, so that a tree's own work hardly waits.
//!
//! A stack's row goes last. So a purge that is cut short is found again by the next.

use diesel::{
    BoolExpressionMethods, ExpressionMethods, QueryDsl,
    sql_types::{BigInt, Binary},
};
use futures::future::BoxFuture;

use super::{
    Store, Transaction,
    records::{bytes, id},
    walk::TreeRange,
};
use crate::{
    Digest, StackId, Timestamp,
    error::Result,
    sql::{
        Select, Statement,
        sets::among,
        tables::{
            contents, entries, events, receipts, resources, stack_summaries, stack_tags, stacks,
            sync_points, trees,
        },
    },
};

/// The most rows of one table in one transaction.
const BATCH: i64 = 512;

/// The same for the parts of templates and files, which have up to a MiB each.
const PARTS: i64 = 32;

/// A tree keeps this many of its latest events, however old they are.
const KEPT_EVENTS: i64 = 1000;

/// A request may be repeated for at least this many milliseconds, however briefly events are kept.
const RECEIPT_LIFE: i64 = 3_600_000;

impl Store {
    /// The stacks that were deleted by this time, each after its root and before its nested stacks.
    pub fn deleted_by<'a>(
        &'a self,
        range: &'a TreeRange,
        time: Timestamp,
    ) -> BoxFuture<'a, Result<Vec<(StackId, StackId)>>> {
        Box::pin(async move {
            let mut sql = range.select::<(Binary, Binary)>("SELECT root, id FROM stacks");
            sql.sql(" AND deleted_at <= ").value::<BigInt>(time.0).sql(" ORDER BY root, depth");
            let rows: Vec<(Vec<u8>, Vec<u8>)> = self.readers.rows(Select::new(sql)).await?;
            rows.iter().map(|(root, stack)| Ok((id(root)?, id(stack)?))).collect()
        })
    }

    /// The trees in which a stack has begun any operation but its first, since this time or ever.
    pub fn updated_since<'a>(
        &'a self,
        range: &'a TreeRange,
        time: Option<Timestamp>,
    ) -> BoxFuture<'a, Result<Vec<StackId>>> {
        let mut sql = range.select("SELECT DISTINCT root FROM stacks");
        sql.sql(" AND updated_at >= ").value::<BigInt>(time.map_or(0, |time| time.0));
        Box::pin(self.roots(sql))
    }

    /// Whether a tree has any sync point.
    pub fn has_points(&self, root: StackId) -> BoxFuture<'_, Result<bool>> {
        let own = sync_points::table.filter(sync_points::root.eq(bytes(root.0)));
        let query = Select::new(own.select(sync_points::id).limit(1));
        Box::pin(async move { Ok(!self.readers.rows::<_, Vec<u8>>(query).await?.is_empty()) })
    }

    /// The digests of all a tree's contents.
    pub fn digests(&self, root: StackId) -> BoxFuture<'_, Result<Vec<Digest>>> {
        let own = contents::table.filter(contents::root.eq(bytes(root.0)));
        let query = Select::new(own.filter(contents::part.eq(0)).select(contents::digest));
        Box::pin(async move {
            let rows: Vec<Vec<u8>> = self.readers.rows(query).await?;
            Ok(rows.into_iter().filter_map(|it| it.try_into().ok()).map(Digest).collect())
        })
    }

    /// The trees from which [`Transaction::trim`] would remove something.
    pub fn trimmable<'a>(
        &'a self,
        range: &'a TreeRange,
        time: Timestamp,
    ) -> BoxFuture<'a, Result<Vec<StackId>>> {
        const OF_TREE: &str = " FROM events WHERE events.root = trees.root ORDER BY position";
        let mut sql = range.select("SELECT root FROM trees");
        sql.sql(" AND ((SELECT created_at").sql(OF_TREE).sql(" LIMIT 1) <= ");
        sql.value::<BigInt>(time.0).sql(" AND (SELECT position").sql(OF_TREE);
        sql.sql(" DESC LIMIT 1 OFFSET ").value::<BigInt>(KEPT_EVENTS).sql(") IS NOT NULL");
        sql.sql(" OR EXISTS (SELECT 1 FROM receipts WHERE receipts.root = trees.root");
        Box::pin(async move {
            let time = time.0.min(self.now().await?.0 - RECEIPT_LIFE);
            sql.sql(" AND created_at <= ").value::<BigInt>(time).sql("))");
            self.roots(sql).await
        })
    }
}

/// The deletes of one transaction.
#[derive(Default)]
struct Batch {
    statements: Vec<Statement>,
    /// Whether some table may have more.
    full: bool,
}

/// Adds the delete of a batch of the rows that `$rows` selects, and gives their keys.
macro_rules! remove {
    ($batch:ident, $session:expr, $table:ident, $rows:expr) => {{
        let query = Select::new($table::table.filter($rows).select($table::id).limit(BATCH));
        let ids: Vec<Vec<u8>> = $session.load(vec![query]).await?.concat();
        $batch.full |= ids.len() as i64 == BATCH;
        for condition in among($table::id, ids.clone()) {
            $batch.statements.push(Statement::new(diesel::delete($table::table.filter(condition))));
        }
        ids
    }};
}

/// Each of these commits, and answers whether there is more to do.
impl Transaction {
    /// Removes some of the tree's events and receipts from before this time.
    pub fn trim(mut self, time: Timestamp) -> BoxFuture<'static, Result<bool>> {
        Box::pin(async move {
            let (root, mut batch) = (bytes(self.context.root.0), Batch::default());
            let of_tree = || events::table.filter(events::root.eq(root.clone()));
            let columns = (events::position, events::created_at);
            let latest = of_tree().order(events::position.desc()).offset(KEPT_EVENTS).limit(1);
            let oldest = of_tree().order(events::position).limit(BATCH);
            let queries =
                vec![Select::new(latest.select(columns)), Select::new(oldest.select(columns))];
            let answers: Vec<Vec<(i64, i64)>> = self.session.load(queries).await?;
            if let [latest, oldest] = answers.as_slice()
                && let Some((last, _)) = latest.first()
            {
                let old = oldest.iter().take_while(|(at, made)| at <= last && *made <= time.0);
                if let Some((count, (end, _))) = (1..).zip(old).last() {
                    batch.full = count == BATCH;
                    let old = of_tree().filter(events::position.le(*end));
                    batch.statements.push(Statement::new(diesel::delete(old)));
                }
            }
            let time = time.0.min(self.context.now.0 - RECEIPT_LIFE);
            let old = receipts::root.eq(root.clone()).and(receipts::created_at.le(time));
            remove!(batch, self.session, receipts, old);
            self.end(batch).await
        })
    }

    /// Removes some of a nested stack's records, and at last the stack.
    pub fn erase_stack(mut self, stack: StackId) -> BoxFuture<'static, Result<bool>> {
        Box::pin(async move {
            let (stack, mut batch) = (bytes(stack.0), Batch::default());
            remove!(batch, self.session, resources, resources::stack.eq(stack.clone()));
            let own = || events::table.filter(events::stack.eq(stack.clone()));
            let oldest = own().order(events::position).select(events::position).limit(BATCH);
            if let Some(end) = self.batch_end(Select::new(oldest), &mut batch).await? {
                let old = own().filter(events::position.le(end));
                batch.statements.push(Statement::new(diesel::delete(old)));
            }
            if !batch.full {
                batch.remove_stack(stack);
            }
            self.end(batch).await
        })
    }

    /// Removes some of the tree's records, and at last the tree.
    pub fn erase_tree(mut self) -> BoxFuture<'static, Result<bool>> {
        Box::pin(async move {
            let (root, mut batch) = (bytes(self.context.root.0), Batch::default());
            remove!(batch, self.session, resources, resources::root.eq(root.clone()));
            remove!(batch, self.session, receipts, receipts::root.eq(root.clone()));
            remove!(batch, self.session, entries, entries::root.eq(root.clone()));
            remove!(batch, self.session, stack_summaries, stack_summaries::root.eq(root.clone()));
            let nested = stacks::root.eq(root.clone()).and(stacks::id.ne(root.clone()));
            for condition in among(stack_tags::stack, remove!(batch, self.session, stacks, nested))
            {
                batch
                    .statements
                    .push(Statement::new(diesel::delete(stack_tags::table.filter(condition))));
            }
            let own = || events::table.filter(events::root.eq(root.clone()));
            let oldest = own().order(events::position).select(events::position).limit(BATCH);
            if let Some(end) = self.batch_end(Select::new(oldest), &mut batch).await? {
                let old = own().filter(events::position.le(end));
                batch.statements.push(Statement::new(diesel::delete(old)));
            }
            if !batch.full {
                let texts = contents::table.filter(contents::root.eq(root.clone()));
                let some = Select::new(texts.select(contents::digest).limit(PARTS));
                let digests: Vec<Vec<u8>> = self.session.load(vec![some]).await?.concat();
                batch.full = digests.len() as i64 == PARTS;
                batch.remove_contents(self.context.root, digests);
            }
            if !batch.full {
                batch
                    .statements
                    .push(Statement::new(diesel::delete(trees::table.find(root.clone()))));
                batch.remove_stack(root);
            }
            self.end(batch).await
        })
    }

    /// Removes these contents of the tree.
    pub fn remove_contents(self, digests: &[Digest]) -> BoxFuture<'static, Result<bool>> {
        let mut batch = Batch::default();
        batch.remove_contents(self.context.root, digests.iter().map(|it| it.0.to_vec()).collect());
        Box::pin(self.end(batch))
    }

    /// The last of a batch of positions.
    async fn batch_end(&mut self, query: Select<BigInt>, batch: &mut Batch) -> Result<Option<i64>> {
        let mut positions: Vec<i64> = self.session.load(vec![query]).await?.concat();
        batch.full |= positions.len() as i64 == BATCH;
        Ok(positions.pop())
    }

    async fn end(mut self, batch: Batch) -> Result<bool> {
        self.session.commit(batch.statements).await.map(|()| batch.full)
    }
}

impl Batch {
    fn remove_contents(&mut self, root: StackId, digests: Vec<Vec<u8>>) {
        for condition in among(contents::digest, digests) {
            let own = contents::table.filter(contents::root.eq(bytes(root.0)));
            self.statements.push(Statement::new(diesel::delete(own.filter(condition))));
        }
    }
    fn remove_stack(&mut self, id: Vec<u8>) {
        let tags = stack_tags::table.filter(stack_tags::stack.eq(id.clone()));
        self.statements.push(Statement::new(diesel::delete(tags)));
        let summary = stack_summaries::table.find(id.clone());
        self.statements.push(Statement::new(diesel::delete(summary)));
        self.statements.push(Statement::new(diesel::delete(stacks::table.find(id))));
    }
}
