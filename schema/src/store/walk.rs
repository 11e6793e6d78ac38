//! Going through all the trees, in ranges that each cost a short query.

use diesel::{ExpressionMethods, QueryDsl, sql_types::Binary};
use futures::future::BoxFuture;

use super::{Store, records::id};
use crate::{
    StackId,
    error::Result,
    sql::{Select, compose::Composed, tables::trees},
};

const TREES: i64 = 256;

/// Some trees whose roots are next to each other in order.
#[derive(Clone, Debug)]
pub struct TreeRange(Vec<Vec<u8>>);

impl TreeRange {
    pub(super) fn roots(&self) -> impl Iterator<Item = Result<StackId>> {
        self.0.iter().map(|root| id(root))
    }

    /// `lead WHERE root` is in the range.
    pub(super) fn select<ST>(&self, lead: &'static str) -> Composed<ST> {
        let [high, low] =
            [self.0.first(), self.0.last()].map(|end| end.cloned().unwrap_or_default());
        let mut sql = Composed::new(lead);
        sql.sql(" WHERE root BETWEEN ").value::<Binary>(low).sql(" AND ").value::<Binary>(high);
        sql
    }
}

impl Store {
    /// The first range, or the one after another. The newest trees come first, so that those which
    /// are made meanwhile cannot prolong a walk.
    pub fn next_tree_range(
        &self,
        after: Option<TreeRange>,
    ) -> BoxFuture<'_, Result<Option<TreeRange>>> {
        Box::pin(async move {
            let above_all = || vec![u8::MAX; size_of::<StackId>() + 1];
            let below = after.and_then(|mut range| range.0.pop()).unwrap_or_else(above_all);
            let page = trees::table.filter(trees::root.lt(below)).order(trees::root.desc());
            let roots =
                self.readers.rows(Select::new(page.select(trees::root).limit(TREES))).await?;
            Ok((!roots.is_empty()).then_some(TreeRange(roots)))
        })
    }

    pub(super) async fn roots(&self, query: Composed<Binary>) -> Result<Vec<StackId>> {
        let rows: Vec<Vec<u8>> = self.readers.rows(Select::new(query)).await?;
        rows.iter().map(|root| id(root)).collect()
    }
}
