//! Turns a transaction's changes into few statements.
//!
//! A small commit is one batch. A large one is sealed and sent in rounds, so that it takes little
//! memory and the server never sees the transaction idle for long. Each round is what has been
//! sealed while the database worked on the one before.

use std::{
    collections::BTreeSet,
    iter::{self, Fuse},
    pin::pin,
    task::Poll,
};

use diesel::{ExpressionMethods, QueryDsl};
use futures::poll;

use super::{
    contents,
    records::{Context, Record, Tag, bytes},
    summaries,
};
use crate::{
    Changes, CredentialChange,
    db::Session,
    error::Result,
    sql::{
        Statement,
        sets::{self, CHUNK, Mode, among},
        tables::{entries, resources, stack_summaries, stack_tags, stacks, sync_points, trees},
    },
};

/// The most bytes of bodies in a statement of more than one row.
const STATEMENT_BYTES: usize = 512 << 10;

/// Short of the last, a round has at least this many bytes of bodies.
const LEAST_ROUND: usize = 128 << 10;

/// With this many, it takes no further statement.
const MOST_ROUND: usize = 2 << 20;

/// What the removal of a chunk of sync points counts as, so that many are on their way at once.
const REMOVAL_BYTES: usize = LEAST_ROUND / 2;

/// Statements that are made as they are asked for, each with the bytes of its bodies.
type Statements<'a> = Box<dyn Iterator<Item = Result<(Statement, usize)>> + Send + 'a>;

pub(super) async fn commit(
    session: &mut Session,
    context: &Context,
    changes: &Changes,
) -> Result<()> {
    let parts = contents::missing_parts(session, context.root, &changes.contents).await?;
    macro_rules! remove {
        ($table:ident . $column:ident, $ids:expr) => {
            remove!($table.$column, $ids, 0)
        };
        ($table:ident . $column:ident, $ids:expr, $bytes:expr) => {{
            let conditions = among($table::$column, $ids.map(|id| bytes(id.0)).collect());
            let delete =
                |condition| Statement::new(diesel::delete($table::table.filter(condition)));
            Box::new(conditions.map(move |condition| Ok((delete(condition), $bytes))))
        }};
    }
    let Changes { stacks: own, resources, points, entries, .. } = changes;
    let kept = own.inserted.iter().chain(&own.updated).filter(|it| !own.removed.contains(&it.id));
    let summaries = summaries::of_large(kept.clone());
    let tags: BTreeSet<_> = kept.flat_map(|it| it.tags.iter().map(|tag| Tag(it.id, tag))).collect();
    let all: [Statements<'_>; _] = [
        // First, so that the repeat of a request is told from a clash of names.
        put(context, Mode::Insert, changes.receipts.iter()),
        // Then what needs little sealing and much writing, to keep the database busy meanwhile.
        remove!(sync_points.id, points.removed.iter(), REMOVAL_BYTES),
        put(context, Mode::Insert, own.inserted.iter()),
        // The root's name is in a unique index, so it is no row for an upsert.
        put(context, Mode::Update, own.updated.iter().filter(|it| it.parent.is_none())),
        put(context, Mode::Upsert, own.updated.iter().filter(|it| it.parent.is_some())),
        remove!(stack_tags.stack, own.updated.iter().map(|it| &it.id).chain(&own.removed)),
        put(context, Mode::Insert, tags.iter()),
        put(context, Mode::Upsert, summaries.iter()),
        put(context, Mode::Insert, points.inserted.iter()),
        put(context, Mode::Upsert, points.updated.iter()),
        put(context, Mode::Insert, entries.inserted.iter()),
        put(context, Mode::Upsert, entries.updated.iter()),
        put(context, Mode::Insert, changes.events.iter()),
        put(context, Mode::Insert, resources.inserted.iter()),
        put(context, Mode::Upsert, resources.updated.iter()),
        put(context, Mode::Insert, parts.iter()),
        remove!(stacks.id, own.removed.iter()),
        remove!(stack_summaries.id, own.removed.iter()),
        remove!(resources.id, resources.removed.iter()),
        remove!(entries.id, entries.removed.iter()),
    ];
    let mut rounds = Rounds::new(Box::new(all.into_iter().flatten()));
    while rounds.fill_to(LEAST_ROUND)? {
        let mut sent = pin!(session.execute(rounds.take()));
        loop {
            if let Poll::Ready(outcome) = poll!(&mut sent) {
                break outcome;
            }
            // Lets the driver send what it has been given.
            tokio::task::yield_now().await;
            if !rounds.fill_to(rounds.bytes + 1)? || rounds.bytes >= MOST_ROUND {
                break sent.await;
            }
        }?;
    }
    let mut round = rounds.take();
    if let Some(credential) = &changes.credential {
        let sealed = match credential {
            CredentialChange::Set(text) => Some(contents::seal_credential(context, text)?),
            CredentialChange::Remove => None,
        };
        let tree = diesel::update(trees::table.find(bytes(context.root.0)));
        round.push(Statement::new(tree.set(trees::credential.eq(sealed))));
    }
    session.commit(round).await
}

/// The next round, and the statements that are still to be made.
struct Rounds<'a> {
    rest: Fuse<Statements<'a>>,
    next: Vec<Statement>,
    bytes: usize,
}

impl<'a> Rounds<'a> {
    fn new(all: Statements<'a>) -> Self {
        Self { rest: all.fuse(), next: Vec::new(), bytes: 0 }
    }

    /// Makes statements until the round has so many bytes. False if they have run out first.
    fn fill_to(&mut self, least: usize) -> Result<bool> {
        while self.bytes < least {
            let Some((statement, bytes)) = self.rest.next().transpose()? else { return Ok(false) };
            self.next.push(statement);
            self.bytes += bytes;
        }
        Ok(true)
    }

    fn take(&mut self) -> Vec<Statement> {
        self.bytes = 0;
        std::mem::take(&mut self.next)
    }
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
