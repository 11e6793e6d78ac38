//! The state of a whole database, for metrics and `settle doctor`.

use diesel::{
    ExpressionMethods, QueryDsl,
    sql_types::{BigInt, Text},
};
use futures::future::BoxFuture;

use super::{
    Store, Transaction,
    records::{bytes, id},
    walk::TreeRange,
};
use crate::{
    Key, Phase, Rows, StackId,
    error::Result,
    sql::{
        Select,
        tables::{resources, stacks},
    },
};

/// How many root stacks are in one state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StateCount {
    /// Such as `CREATE`.
    pub action: String,
    /// Such as `IN_PROGRESS`.
    pub status: String,
    /// At least one.
    pub count: i64,
}

impl Store {
    /// Counts the root stacks that are not deleted.
    pub fn count_by_state(&self) -> BoxFuture<'_, Result<Vec<StateCount>>> {
        Box::pin(async move {
            let query = Select::<(Text, Text, BigInt)>::raw(
                "SELECT action, status, COUNT(*) FROM stacks WHERE live_name IS NOT NULL
                GROUP BY action, status ORDER BY action, status",
            );
            let rows: Vec<(String, String, i64)> = self.readers.rows(query).await?;
            let count = |(action, status, count)| StateCount { action, status, count };
            Ok(rows.into_iter().map(count).collect())
        })
    }

    /// The trees that have a sync point, or anything in progress.
    pub fn unsettled<'a>(&'a self, range: &'a TreeRange) -> BoxFuture<'a, Result<Vec<StackId>>> {
        let mut sql = range.select("SELECT root FROM trees");
        sql.sql(" AND (EXISTS (SELECT 1 FROM sync_points AS t WHERE t.root = trees.root)");
        for table in ["stacks", "resources"] {
            sql.sql(" OR EXISTS (SELECT 1 FROM ").sql(table).sql(" AS t WHERE t.root = trees.root");
            sql.sql(" AND status = ").value::<Text>(Phase::InProgress.as_str()).sql(")");
        }
        sql.sql(")");
        Box::pin(self.roots(sql))
    }
}

impl Transaction {
    /// The tree's root, its sync points, and the stacks and resources that are in progress.
    pub fn unsettled(&mut self) -> BoxFuture<'_, Result<Rows>> {
        Box::pin(async move {
            let root = self.context.root;
            macro_rules! in_progress {
                ($table:ident) => {{
                    let of_tree = $table::table.filter($table::root.eq(bytes(root.0)));
                    let running = of_tree.filter($table::status.eq(Phase::InProgress.as_str()));
                    let query = Select::new(running.select($table::id));
                    self.session.load::<_, Vec<u8>>(vec![query]).await?.concat()
                }};
            }
            let mut keys = vec![Key::Stack(root), Key::PointsOfTree(root)];
            for stack in in_progress!(stacks) {
                keys.push(Key::Stack(id(&stack)?));
            }
            for resource in in_progress!(resources) {
                keys.push(Key::Resource(id(&resource)?));
            }
            self.read(&keys).await
        })
    }
}
