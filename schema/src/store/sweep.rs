//! Finds the work that no message has brought.
//!
//! Every worker asks each second, so these queries read short ranges of two indexes and never a
//! body. Claimed points have no due time, which puts them side by side in both.

use std::time::Duration;

use diesel::{
    ExpressionMethods, NullableExpressionMethods, QueryDsl,
    dsl::{exists, not},
};

use futures::future::BoxFuture;

use super::{
    Store, at_most,
    lists::select,
    records::{bytes, id},
};
use crate::{
    PointId, StackId, Timestamp, WorkerId,
    error::Result,
    sql::{
        Select,
        tables::{sync_points as points, workers},
    },
};

/// A sync point whose time has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DuePoint {
    /// The root of its tree.
    pub root: StackId,
    /// Its id.
    pub id: PointId,
    /// For how long it has been due.
    pub overdue: Duration,
}

/// The sync points that a worker could claim.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Backlog {
    /// Those that are due, oldest first.
    pub due: Vec<DuePoint>,
    /// Those that are claimed by a worker that has no heartbeat row.
    pub orphaned: Vec<(StackId, PointId)>,
}

/// A point's root, id and due time.
type Entry = (Vec<u8>, Vec<u8>, Option<i64>);

impl Store {
    /// The backlog of one tree or of all, with at most `limit` points in each of its lists.
    pub fn backlog(&self, tree: Option<StackId>, limit: usize) -> BoxFuture<'_, Result<Backlog>> {
        if_simulated!(self.backlog(tree, limit));
        Box::pin(async move {
            let now = self.now().await?;
            let queries = {
                let all = points::table.select((points::root, points::id, points::due_at));
                let of_tree = || tree.map(|root| points::root.eq(bytes(root.0)));
                let due = all.filter(points::due_at.le(now.0)).order(points::due_at);
                let heartbeat = workers::table.filter(workers::id.nullable().eq(points::holder));
                let orphaned = all
                    .filter(points::due_at.is_null())
                    // IS NOT NULL, in a form that SQLite turns into a range of the index.
                    .filter(points::holder.gt(Vec::<u8>::new()))
                    .filter(not(exists(heartbeat)));
                vec![
                    select!(due.limit(at_most(limit)), of_tree()),
                    select!(orphaned.limit(at_most(limit)), of_tree()),
                ]
            };
            let answers: Vec<Vec<Entry>> = self.readers.session().await?.load(queries).await?;

            let mut backlog = Backlog::default();
            for (root, point, due_at) in answers.into_iter().flatten() {
                let (root, id) = (id(&root)?, id(&point)?);
                match due_at.map(Timestamp) {
                    Some(time) => backlog.due.push(DuePoint { root, id, overdue: now.since(time) }),
                    None => backlog.orphaned.push((root, id)),
                }
            }
            Ok(backlog)
        })
    }

    /// The roots of at most `limit` trees that have a point due. It reads every due point's entry.
    pub fn trees_with_backlog(&self, limit: usize) -> BoxFuture<'_, Result<Vec<StackId>>> {
        Box::pin(async move {
            let due = points::table.filter(points::due_at.le(self.now().await?.0));
            let query = Select::new(due.select(points::root).distinct().limit(at_most(limit)));
            self.readers.rows::<_, Vec<u8>>(query).await?.iter().map(|root| id(root)).collect()
        })
    }

    /// The sync points that the database says this worker holds.
    pub fn claims_of(&self, worker: WorkerId) -> BoxFuture<'_, Result<Vec<(StackId, PointId)>>> {
        if_simulated!(self.claims_of(worker));
        Box::pin(async move {
            let query = points::table
                .filter(points::due_at.is_null())
                .filter(points::holder.eq(bytes(worker.0)))
                .select((points::root, points::id));
            let rows: Vec<(Vec<u8>, Vec<u8>)> = self.readers.rows(Select::new(query)).await?;
            rows.iter().map(|(root, point)| Ok((id(root)?, id(point)?))).collect()
        })
    }
}
