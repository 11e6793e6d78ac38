//! Listing stacks without opening their outputs and parameters.
//!
//! A stack whose body is large has its summary in a row of its own, which is written with it. The
//! row of a stack that has shrunk stays behind, and is not read.

use std::sync::LazyLock;

use diesel::sql_types::{Binary, Nullable};
use futures::future::BoxFuture;

use super::{
    StackQuery, Store,
    records::{self, Context, Record},
};
use crate::{
    Key, Stack, StackSummary,
    error::Result,
    fits,
    sql::{Select, sets::Row, tables::stack_summaries},
};

/// A sealed body of more bytes than this is large.
const LARGE: usize = 16 << 10;

/// Sealing adds fewer bytes than this.
const SEAL: usize = 1 << 10;

/// A stack's id, its body unless that is large, and otherwise its summary.
type Columns = (Binary, Nullable<Binary>, Nullable<Binary>);

type Sealed = Option<Vec<u8>>;

static SELECT: LazyLock<String> = LazyLock::new(|| {
    format!(
        "SELECT id, CASE WHEN LENGTH(body) <= {LARGE} THEN body END, \
         CASE WHEN LENGTH(body) > {LARGE} \
         THEN (SELECT own.body FROM stack_summaries own WHERE own.id = stacks.id) END"
    )
});

/// The summaries that must be written with these stacks.
pub(super) fn of_large<'a>(stacks: impl Iterator<Item = &'a Stack>) -> Vec<StackSummary> {
    stacks.filter(|stack| !fits(stack, LARGE - SEAL)).map(Stack::summary).collect()
}

impl Record for StackSummary {
    const TABLE: &'static str = "stack_summaries";

    fn row(&self, context: &Context) -> Result<Row> {
        Ok(Row::default()
            .fixed(stack_summaries::id, self.id.0.into_bytes())
            .fixed(stack_summaries::root, context.root.0.into_bytes())
            .body(stack_summaries::body, records::seal(context, self.id.0.as_bytes(), self)?))
    }
}

impl Store {
    /// A page of stacks.
    pub fn stacks<'a>(&'a self, query: &'a StackQuery) -> BoxFuture<'a, Result<Vec<StackSummary>>> {
        Box::pin(async move {
            let page = Select::new(query.page::<Columns>(&SELECT));
            let rows: Vec<(Vec<u8>, Sealed, Sealed)> = self.readers.rows(page).await?;
            let mut found = Vec::with_capacity(rows.len());
            for row in rows {
                match row {
                    (id, Some(body), _) => {
                        found.push(records::open::<Stack>(&self.keyring, (id, body))?.summary());
                    }
                    (id, None, Some(summary)) => {
                        found.push(records::open(&self.keyring, (id, summary))?);
                    }
                    // Format 1 has no summaries. Its large stacks are opened one at a time.
                    (id, None, None) => {
                        let rows = self.read(&[Key::Stack(records::id(&id)?)]).await?;
                        found.extend(rows.stacks.iter().map(Stack::summary));
                    }
                }
            }
            Ok(found)
        })
    }
}
