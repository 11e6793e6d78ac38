//! PostgreSQL behind a pooler such as PgBouncer, where each transaction may get another session.
//!
//! Nothing may then outlast a transaction. So statements have no names, which rules out diesel's
//! driver, and every call is in a transaction that brings its own settings.

use std::error::Error;

use bytes::BytesMut;
use diesel::{
    pg::{Pg, PgMetadataLookup, PgQueryBuilder, PgTypeMetadata},
    query_builder::{QueryBuilder, QueryFragment, bind_collector::RawBytesBindCollector},
};
use futures::{
    TryStreamExt,
    future::{join_all, join3},
};
use tokio_postgres::{
    Client, Row,
    types::{IsNull, ToSql, Type, to_sql_checked},
};

use super::{
    fault::{Failed, root_cause},
    meter::Meter,
};
use crate::sql::{Columns, Select, Statement};

pub(super) struct Pooled {
    client: Client,
    /// Follows each BEGIN.
    pub(super) settings: String,
    in_transaction: bool,
}

impl Pooled {
    pub(super) fn new(client: Client) -> Self {
        Self { client, settings: String::new(), in_transaction: false }
    }

    /// Runs SQL that has no values, and may begin or end a transaction.
    pub(super) async fn script(&mut self, sql: &str) -> Result<(), Failed> {
        let (first, rest) = sql.split_once(';').unwrap_or((sql, ""));
        if first == "BEGIN" {
            self.in_transaction = true;
            return Ok(self
                .client
                .batch_execute(&format!("BEGIN; {}; {rest}", self.settings))
                .await?);
        }
        self.in_transaction &= !matches!(sql, "COMMIT" | "ROLLBACK");
        Ok(self.client.batch_execute(sql).await?)
    }

    pub(super) async fn load<ST, T: Columns>(
        &self,
        queries: &[Select<ST>],
        meter: &Meter,
    ) -> Result<Vec<Vec<T>>, Failed> {
        let fetch = |query: &Select<ST>| {
            let bound = bind(&query.statement);
            async move {
                let mut rows = Vec::new();
                let keep = |row| meter.count(T::read(&row, 0).map_err(Failed::unreadable)?);
                self.query(bound?, |row| keep(row).map(|row| rows.push(row))).await?;
                Ok(rows)
            }
        };
        self.pipeline(queries.iter().map(fetch).collect()).await
    }

    pub(super) async fn execute(&self, statements: &[Statement]) -> Result<usize, Failed> {
        let run = |statement: &Statement| {
            let (bound, table) = (bind(statement), statement.inserts_into);
            async move { self.query(bound?, |_| Ok(())).await.map_err(|it| it.inserting(table)) }
        };
        Ok(self.pipeline(statements.iter().map(run).collect()).await?.iter().sum())
    }

    /// Each call is sent at its first poll, so all travel together, and in this order.
    async fn pipeline<T>(
        &self,
        calls: Vec<impl Future<Output = Result<T, Failed>>>,
    ) -> Result<Vec<T>, Failed> {
        if self.in_transaction {
            return root_cause(join_all(calls).await);
        }
        let begin = format!("BEGIN; {}", self.settings);
        let (begin, commit) =
            (self.client.batch_execute(&begin), self.client.batch_execute("COMMIT"));
        // A long list would yield to other tasks half way, and let the commit pass the rest.
        let all = tokio::task::unconstrained(join3(begin, join_all(calls), commit));
        let (begun, answers, committed) = all.await;
        begun?;
        let answers = root_cause(answers)?;
        Ok(committed.map(|()| answers)?)
    }

    /// Answers with the number of rows that it touched.
    async fn query(
        &self,
        (sql, values): Bound,
        mut each: impl FnMut(Row) -> Result<(), Failed>,
    ) -> Result<usize, Failed> {
        let mut rows = std::pin::pin!(self.client.query_typed_raw(&sql, values).await?);
        while let Some(row) = rows.try_next().await? {
            each(row)?;
        }
        Ok(rows.rows_affected().unwrap_or_default() as usize)
    }
}

/// A statement's text, and its values.
type Bound = (String, Vec<(Encoded, Type)>);

fn bind(statement: &Statement) -> Result<Bound, Failed> {
    let (mut sql, mut binds) = (PgQueryBuilder::new(), RawBytesBindCollector::<Pg>::new());
    statement.to_sql(&mut sql, &Pg)?;
    QueryFragment::<Pg>::collect_binds(statement, &mut binds, &mut BuiltIn, &Pg)?;
    let kind =
        |it: &PgTypeMetadata| it.oid().ok().and_then(Type::from_oid).unwrap_or(Type::UNKNOWN);
    let values = binds.binds.into_iter().map(Encoded).zip(binds.metadata.iter().map(kind));
    Ok((sql.finish(), values.collect()))
}

/// Diesel asks this about other types, of which no statement has any.
struct BuiltIn;

impl PgMetadataLookup for BuiltIn {
    fn lookup_type(&mut self, _: &str, _: Option<&str>) -> PgTypeMetadata {
        PgTypeMetadata::new(0, 0)
    }
}

/// A value in PostgreSQL's binary form.
#[derive(Debug)]
struct Encoded(Option<Vec<u8>>);

impl ToSql for Encoded {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        self.0.to_sql(&Type::BYTEA, out)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}
