//! Turns a transaction's changes into few statements.
//!
//! A small commit is one batch. A large one is sealed and sent in rounds, so that it takes little
//! memory and the server never sees the transaction idle for long. Each round is sealed while the
//! database works on the one before.

use std::{collections::BTreeSet, iter};

use diesel::{ExpressionMethods, QueryDsl};
use futures::future::join;

use super::{
    contents,
    records::{Context, Record, Tag, bytes},
};
use crate::{
    Changes,
    db::Session,
    error::Result,
    sql::{
        Statement,
        sets::{self, CHUNK, Mode, among},
        tables::{entries, resources, stack_tags, stacks, sync_points, trees},
    },
};

/// The most bytes of bodies in a statement of more than one row.
const STATEMENT_BYTES: usize = 512 << 10;

/// A round is sent once it has this many bytes of bodies.
const ROUND_BYTES: usize = 128 << 10;

/// Statements that are made as they are asked for, each with the bytes of its bodies.
type Statements<'a> = Box<dyn Iterator<Item = Result<(Statement, usize)>> + Send + 'a>;

pub(super) async fn commit(
    session: &mut Session,
    context: &Context,
    changes: &Changes,
) -> Result<()> {
    let parts = contents::missing_parts(session, context.root, &changes.contents).await?;
    macro_rules! remove {
        ($table:ident . $column:ident, $ids:expr) => {{
            let conditions = among($table::$column, $ids.map(|id| bytes(id.0)).collect());
            let delete =
                |condition| Statement::new(diesel::delete($table::table.filter(condition)));
            Box::new(conditions.map(move |condition| Ok((delete(condition), 0))))
        }};
    }
    let Changes { stacks: own, resources, points, entries, .. } = changes;
    let kept = own.inserted.iter().chain(&own.updated).filter(|it| !own.removed.contains(&it.id));
    let tags: BTreeSet<_> = kept.flat_map(|it| it.tags.iter().map(|tag| Tag(it.id, tag))).collect();
    let all: [Statements<'_>; _] = [
        // First, so that the repeat of a request is told from a clash of names.
        put(context, Mode::Insert, changes.receipts.iter()),
        put(context, Mode::Insert, own.inserted.iter()),
        // The root's name is in a unique index, so it is no row for an upsert.
        put(context, Mode::Update, own.updated.iter().filter(|it| it.parent.is_none())),
        put(context, Mode::Upsert, own.updated.iter().filter(|it| it.parent.is_some())),
        remove!(stack_tags.stack, own.updated.iter().map(|it| &it.id).chain(&own.removed)),
        put(context, Mode::Insert, tags.iter()),
        put(context, Mode::Insert, resources.inserted.iter()),
        put(context, Mode::Upsert, resources.updated.iter()),
        put(context, Mode::Insert, points.inserted.iter()),
        put(context, Mode::Upsert, points.updated.iter()),
        put(context, Mode::Insert, entries.inserted.iter()),
        put(context, Mode::Upsert, entries.updated.iter()),
        put(context, Mode::Insert, changes.events.iter()),
        put(context, Mode::Insert, parts.iter()),
        remove!(stacks.id, own.removed.iter()),
        remove!(resources.id, resources.removed.iter()),
        remove!(sync_points.id, points.removed.iter()),
        remove!(entries.id, entries.removed.iter()),
    ];
    let mut statements: Statements<'_> = Box::new(all.into_iter().flatten());
    let (mut round, mut is_full) = next_round(&mut statements)?;
    while is_full {
        let next = async {
            // Lets the driver send what it has been given.
            tokio::task::yield_now().await;
            next_round(&mut statements)
        };
        let (sent, next) = join(session.execute(round), next).await;
        (round, is_full) = sent.and(next)?;
    }
    if let Some(credential) = &changes.credential {
        let sealed = credential.as_deref().map(|text| contents::seal_credential(context, text));
        let tree = diesel::update(trees::table.find(bytes(context.root.0)));
        round.push(Statement::new(tree.set(trees::credential.eq(sealed.transpose()?))));
    }
    session.commit(round).await
}

/// Some statements, and whether there may be more.
fn next_round(statements: &mut Statements<'_>) -> Result<(Vec<Statement>, bool)> {
    let (mut round, mut total) = (Vec::new(), 0);
    while total < ROUND_BYTES {
        let Some((statement, bytes)) = statements.next().transpose()? else { break };
        round.push(statement);
        total += bytes;
    }
    Ok((round, total >= ROUND_BYTES))
}

fn put<'a, R: Record + 'a>(
    context: &'a Context,
    mode: Mode,
    records: impl Iterator<Item = &'a R> + Send + 'a,
) -> Statements<'a> {
    let most = if mode == Mode::Update { 1 } else { CHUNK };
    let mut rows = records.map(|record| record.row(context)).peekable();
    Box::new(iter::from_fn(move || {
        let (mut chunk, mut total) = (Vec::new(), 0);
        while let Some(row) = rows.next_if(|row| {
            let fits = chunk.len() < most
                && row.as_ref().is_ok_and(|it| total + it.bytes <= STATEMENT_BYTES);
            fits || chunk.is_empty()
        }) {
            match row {
                Ok(row) => total += chunk.push_mut(row).bytes,
                Err(error) => return Some(Err(error)),
            }
        }
        (!chunk.is_empty()).then(|| Ok((sets::write(R::TABLE, mode, chunk), total)))
    }))
}
