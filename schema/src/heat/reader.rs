//! Selecting Heat's rows. The database writes each as a JSON object, so one query serves every table.

use diesel::sql_types::{BigInt, Text};
use serde::de::DeserializeOwned;

use crate::db::{Connection, Target};
use crate::error::{Error, Result};
use crate::sql::{Select, compose::Composed, dialect::Dialect};

/// The most values in one list of a query.
const CHUNK: usize = 500;

/// Some columns of one of Heat's tables.
pub(super) trait Row: DeserializeOwned {
    const TABLE: &'static str;
    const COLUMNS: &'static [&'static str];
}

/// Which rows of a table to read.
#[derive(Clone, Copy)]
pub(super) enum Filter {
    All,
    Live,
    Roots,
    LooseConfigs,
    LooseDeployments,
}

/// A value by which rows are found.
pub(super) trait Id: Sized + Sync {
    fn add(sql: &mut Composed<Text>, ids: &[Self]);
}

impl Id for String {
    fn add(sql: &mut Composed<Text>, ids: &[Self]) {
        sql.among::<Text>("", ids.iter().cloned(), "");
    }
}

impl Id for i64 {
    fn add(sql: &mut Composed<Text>, ids: &[Self]) {
        sql.among::<BigInt>("", ids.iter().copied(), "");
    }
}

pub(super) struct Reader {
    target: Target,
    /// `None` after an error, which leaves its state unknown.
    connection: Option<Connection>,
}

impl Reader {
    pub(super) fn new(mut target: Target) -> Self {
        if let Target::Sqlite { read_only, .. } = &mut target {
            *read_only = true;
        }
        Self { target, connection: None }
    }

    pub(super) async fn connect(&mut self) -> Result<()> {
        self.connection = Some(self.take().await?);
        Ok(())
    }

    /// Makes the queries that follow see one state of the database.
    pub(super) async fn begin(&mut self) -> Result<()> {
        self.script(match self.target.dialect() {
            Dialect::Sqlite => "BEGIN",
            Dialect::Postgres => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
            Dialect::MySql => {
                "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION READ ONLY"
            }
        })
        .await
    }

    pub(super) async fn end(&mut self) -> Result<()> {
        if self.connection.is_some() { self.script("ROLLBACK").await } else { Ok(()) }
    }

    pub(super) async fn select<T: Row>(&mut self, filter: Filter) -> Result<Vec<T>> {
        const HELD: &str = "(SELECT nova_instance FROM resource WHERE nova_instance IS NOT NULL)";
        let mut sql = self.start::<T>();
        match filter {
            Filter::All => &mut sql,
            Filter::Live => sql.sql(" WHERE deleted_at IS NULL"),
            Filter::Roots => sql.sql(" WHERE deleted_at IS NULL AND owner_id IS NULL"),
            Filter::LooseDeployments => sql.sql(" WHERE id NOT IN ").sql(HELD),
            Filter::LooseConfigs => (sql.sql(" WHERE id NOT IN ").sql(HELD))
                .sql(" AND id NOT IN (SELECT config_id FROM software_deployment WHERE id IN ")
                .sql(HELD)
                .sql(")"),
        };
        self.rows(sql).await
    }

    /// The rows that have one of these values in a column.
    pub(super) async fn among<T: Row>(
        &mut self,
        column: &'static str,
        ids: &[impl Id],
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for ids in ids.chunks(CHUNK) {
            let mut sql = self.start::<T>();
            Id::add(sql.sql(" WHERE ").sql(column), ids);
            all.extend(self.rows(sql).await?);
        }
        Ok(all)
    }

    fn start<T: Row>(&self) -> Composed<Text> {
        let (start, quote, end) = match self.target.dialect() {
            Dialect::Sqlite => ("SELECT json_object(", "\"", ")"),
            Dialect::Postgres => ("SELECT json_build_object(", "\"", ")::text"),
            Dialect::MySql => ("SELECT CONVERT(JSON_OBJECT(", "`", ") USING utf8mb4)"),
        };
        let mut sql = Composed::new(start);
        for (at, column) in T::COLUMNS.iter().enumerate() {
            sql.sql(if at == 0 { "'" } else { ", '" }).sql(column).sql("', t.");
            sql.sql(quote).sql(column).sql(quote);
        }
        sql.sql(end).sql(" FROM ").sql(T::TABLE).sql(" t");
        sql
    }

    async fn rows<T: Row>(&mut self, sql: Composed<Text>) -> Result<Vec<T>> {
        let mut connection = self.take().await?;
        let rows: Vec<String> = connection.rows(Select::new(sql)).await?;
        self.connection = Some(connection);
        // serde's message may quote the row.
        let unreadable =
            |_| Error::Heat(format!("a row of Heat's table {} is unreadable", T::TABLE));
        rows.into_iter().map(|row| serde_json::from_str(&row).map_err(unreadable)).collect()
    }

    async fn script(&mut self, sql: &str) -> Result<()> {
        let mut connection = self.take().await?;
        connection.script(sql).await?;
        self.connection = Some(connection);
        Ok(())
    }

    async fn take(&mut self) -> Result<Connection> {
        match self.connection.take() {
            Some(connection) => Ok(connection),
            None => Connection::open_to_read(&self.target).await,
        }
    }
}
