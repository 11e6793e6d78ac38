//! Turns a transaction's changes into few statements.
//!
//! A small commit is one batch. A large one is sealed and sent in rounds, so that it takes little
//! memory and the server never sees the transaction idle for long.

use std::{collections::BTreeSet, mem::take};

use diesel::{ExpressionMethods, QueryDsl};

use super::{
    contents,
    records::{Context, Record, Tag, bytes},
};
use crate::{
    Changes, Delta, Stack, StackId,
    db::Session,
    error::Result,
    sql::{
        Statement,
        sets::{self, CHUNK, Mode, Row, among},
        tables::{entries, resources, stack_tags, stacks, sync_points, trees},
    },
};

/// The most bytes of bodies in a statement of more than one row.
const STATEMENT_BYTES: usize = 512 << 10;

/// A round is sent once it has this many bytes of bodies.
const ROUND_BYTES: usize = 1 << 20;

pub(super) async fn commit(
    session: &mut Session,
    context: &Context,
    changes: &Changes,
) -> Result<()> {
    let parts = contents::missing_parts(session, context.root, &changes.contents).await?;
    let mut writer = Writer { session, context, round: Vec::new(), round_bytes: 0 };

    // First, so that the repeat of a request is told from a clash of names.
    writer.put(Mode::Insert, &changes.receipts).await?;
    writer.put(Mode::Insert, &changes.stacks.inserted).await?;
    // The root's name is in a unique index, so it is no row for an upsert.
    let (root, nested): (Vec<_>, Vec<_>) =
        changes.stacks.updated.iter().partition(|stack| stack.parent.is_none());
    for stack in root {
        writer.put(Mode::Update, [stack]).await?;
    }
    writer.put(Mode::Upsert, nested).await?;
    writer.put_tags(&changes.stacks).await?;
    writer.put(Mode::Insert, &changes.resources.inserted).await?;
    writer.put(Mode::Upsert, &changes.resources.updated).await?;
    writer.put(Mode::Insert, &changes.points.inserted).await?;
    writer.put(Mode::Upsert, &changes.points.updated).await?;
    writer.put(Mode::Insert, &changes.entries.inserted).await?;
    writer.put(Mode::Upsert, &changes.entries.updated).await?;
    writer.put(Mode::Insert, &changes.events).await?;
    writer.put(Mode::Insert, &parts).await?;

    let mut last = writer.round;
    macro_rules! remove {
        ($table:ident, $ids:expr) => {
            for condition in among($table::id, $ids.iter().map(|id| bytes(id.0)).collect()) {
                last.push(Statement::new(diesel::delete($table::table.filter(condition))));
            }
        };
    }
    remove!(stacks, changes.stacks.removed);
    remove!(resources, changes.resources.removed);
    remove!(sync_points, changes.points.removed);
    remove!(entries, changes.entries.removed);
    if let Some(credential) = &changes.credential {
        let sealed = credential.as_deref().map(|text| contents::seal_credential(context, text));
        let tree = diesel::update(trees::table.find(bytes(context.root.0)));
        last.push(Statement::new(tree.set(trees::credential.eq(sealed.transpose()?))));
    }
    session.commit(last).await
}

struct Writer<'a> {
    session: &'a mut Session,
    context: &'a Context,
    round: Vec<Statement>,
    round_bytes: usize,
}

impl Writer<'_> {
    async fn put<'r, R: Record + 'r>(
        &mut self,
        mode: Mode,
        records: impl IntoIterator<Item = &'r R>,
    ) -> Result<()> {
        let mut chunk = Vec::new();
        let mut chunk_bytes = 0;
        for record in records {
            let row = record.row(self.context)?;
            if chunk.len() == CHUNK || chunk_bytes + row.bytes > STATEMENT_BYTES {
                self.push(R::TABLE, mode, take(&mut chunk), take(&mut chunk_bytes)).await?;
            }
            chunk_bytes += row.bytes;
            chunk.push(row);
        }
        self.push(R::TABLE, mode, chunk, chunk_bytes).await
    }

    async fn put_tags(&mut self, stacks: &Delta<StackId, Stack>) -> Result<()> {
        let stale = stacks.updated.iter().map(|stack| &stack.id).chain(&stacks.removed);
        for condition in among(stack_tags::stack, stale.map(|id| bytes(id.0)).collect()) {
            self.round.push(Statement::new(diesel::delete(stack_tags::table.filter(condition))));
        }
        let mut tags = BTreeSet::new();
        for stack in stacks.inserted.iter().chain(&stacks.updated) {
            if !stack.tags.is_empty() && !stacks.removed.contains(&stack.id) {
                tags.extend(stack.tags.iter().map(|tag| Tag(stack.id, tag)));
            }
        }
        self.put(Mode::Insert, &tags).await
    }

    async fn push(
        &mut self,
        table: &'static str,
        mode: Mode,
        rows: Vec<Row>,
        bytes: usize,
    ) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        self.round.push(sets::write(table, mode, rows));
        self.round_bytes += bytes;
        if self.round_bytes >= ROUND_BYTES {
            self.round_bytes = 0;
            self.session.execute(take(&mut self.round)).await?;
        }
        Ok(())
    }
}
