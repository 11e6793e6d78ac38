//! Statements that run on all three databases.
//!
//! A query is written once in diesel's DSL, checked against all three backends, and then boxed, so
//! that unlike statements can travel together: in one pipeline on PostgreSQL, and in one hop to a
//! blocking thread on SQLite. Diesel prepares lists and batches anew each time, so [`sets`] has
//! forms of them whose few shapes stay prepared.

mod columns;
pub(crate) mod compose;
pub(crate) mod dialect;
pub(crate) mod sets;
pub(crate) mod tables;
mod values;

use std::marker::PhantomData;

use diesel::{
    QueryResult,
    backend::Backend,
    deserialize::FromSqlRow,
    mysql::Mysql,
    pg::Pg,
    query_builder::{AstPass, Query, QueryFragment, QueryId},
    sql_types::Untyped,
    sqlite::Sqlite,
};

pub(crate) use columns::Columns;

/// A piece of SQL that every backend can run.
pub(crate) trait Portable:
    QueryFragment<Sqlite> + QueryFragment<Pg> + QueryFragment<Mysql> + Send + Sync + 'static
{
}

impl<T> Portable for T where
    T: QueryFragment<Sqlite> + QueryFragment<Pg> + QueryFragment<Mysql> + Send + Sync + 'static
{
}

/// What every backend can read from a row of the SQL types `ST`.
pub(crate) trait FromRow<ST>:
    FromSqlRow<ST, Sqlite> + FromSqlRow<ST, Pg> + FromSqlRow<ST, Mysql> + Columns + Send + 'static
{
}

impl<ST, T> FromRow<ST> for T where
    T: FromSqlRow<ST, Sqlite>
        + FromSqlRow<ST, Pg>
        + FromSqlRow<ST, Mysql>
        + Columns
        + Send
        + 'static
{
}

/// A statement with its values.
pub(crate) struct Statement {
    sql: Box<dyn Portable>,
    /// The table that it inserts into, which tells what a duplicate key means.
    pub(crate) inserts_into: Option<&'static str>,
}

impl Statement {
    pub(crate) fn new(sql: impl Portable) -> Self {
        Self { sql: Box::new(sql), inserts_into: None }
    }
}

impl<DB: Backend> QueryFragment<DB> for Statement
where
    dyn Portable: QueryFragment<DB>,
{
    fn walk_ast<'b>(&'b self, out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        QueryFragment::<DB>::walk_ast(&*self.sql, out)
    }
}

/// Has diesel find the prepared statement by its text.
impl QueryId for Statement {
    type QueryId = ();
    const HAS_STATIC_QUERY_ID: bool = false;
}

impl Query for Statement {
    type SqlType = Untyped;
}

/// A statement that answers with rows of the SQL types `ST`.
pub(crate) struct Select<ST> {
    pub(crate) statement: Statement,
    row: PhantomData<fn() -> ST>,
}

impl<ST> Select<ST> {
    pub(crate) fn new(query: impl Query<SqlType = ST> + Portable) -> Self {
        Self { statement: Statement::new(query), row: PhantomData }
    }

    /// For SQL that is ours, and that the DSL cannot say.
    pub(crate) fn raw(sql: impl Into<String>) -> Self {
        Self { statement: Statement::new(Raw(sql.into())), row: PhantomData }
    }
}

/// Unlike diesel's own, it stays prepared.
struct Raw(String);

impl<DB: Backend> QueryFragment<DB> for Raw {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        out.push_sql(&self.0);
        Ok(())
    }
}
