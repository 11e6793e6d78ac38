//! The SQL that differs between the databases.
//!
//! MySQL and MariaDB are sent the same text. A setting that only one has stands in a comment that
//! only that one runs: `/*M! */` for MariaDB, and `/*!80000 */` for MySQL.

use std::time::Duration;

use diesel::{
    AppearsOnTable, Expression, QueryResult, SelectableExpression,
    backend::Backend,
    expression::ValidGrouping,
    mysql::Mysql,
    pg::Pg,
    query_builder::{AstPass, Query, QueryFragment, QueryId},
    serialize::ToSql,
    sql_types::{BigInt, Binary, DieselNumericOps, HasSqlType},
    sqlite::Sqlite,
};

/// A kind of database.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    Sqlite,
    Postgres,
    /// MySQL or MariaDB.
    MySql,
}

/// Ties a diesel backend to its dialect.
pub(crate) trait HasDialect: Backend + HasSqlType<Binary> {
    const DIALECT: Dialect;
}

impl HasDialect for Sqlite {
    const DIALECT: Dialect = Dialect::Sqlite;
}

impl HasDialect for Pg {
    const DIALECT: Dialect = Dialect::Postgres;
}

impl HasDialect for Mysql {
    const DIALECT: Dialect = Dialect::MySql;
}

/// To the servers, zero means no limit.
fn millis(limit: Duration) -> u128 {
    limit.as_millis().clamp(1, i32::MAX as u128)
}

/// Sets up a session of PostgreSQL or, if `local`, only the transaction that has just begun.
///
/// Every query has an index. A scan that was planned for an empty table would stay prepared while the
/// table grows. A bitmap scan gives up the index's order, so with statistics that lag, one page of a
/// list would read and sort all the rest.
pub(crate) fn postgres_settings(statement: Duration, idle: Duration, local: bool) -> String {
    let (statement, idle) = (millis(statement), millis(idle));
    let (set, isolation) = match local {
        true => ("SET LOCAL", "transaction_isolation"),
        false => ("SET", "default_transaction_isolation"),
    };
    format!(
        "{set} {isolation} = 'read committed';
        {set} statement_timeout = {statement};
        {set} idle_in_transaction_session_timeout = {idle};
        {set} enable_seqscan = off; {set} enable_bitmapscan = off; {set} jit = off;
        SELECT set_config('synchronous_commit', 'on', {local})
            WHERE current_setting('synchronous_commit') = 'off'"
    )
}

impl Dialect {
    /// Sets up a new connection, whatever the server's defaults. It writes nothing.
    pub(crate) fn session(
        self,
        statement: Duration,
        idle_in_transaction: Duration,
        cache: u32,
    ) -> String {
        match self {
            Self::Sqlite => format!(
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
                PRAGMA cache_size = -{cache}; PRAGMA journal_size_limit = 67108864;
                PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 8192"
            ),
            Self::Postgres => postgres_settings(statement, idle_in_transaction, false),
            // Some errors can be told apart only by their message, so it must be in English.
            // MySQL limits only the time of a SELECT, so waits for locks need limits of their own.
            Self::MySql => format!(
                "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;
                SET autocommit = 1, completion_type = 'NO_CHAIN', lc_messages = 'en_US',
                    sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION',
                    innodb_lock_wait_timeout = {seconds}, lock_wait_timeout = {seconds}
                    /*M! , max_statement_time = {seconds} */
                    /*!80000 , max_execution_time = {statement} */",
                statement = millis(statement),
                seconds = millis(statement).div_ceil(1000),
            ),
        }
    }

    /// Begins a transaction, and then runs `first`.
    ///
    /// MySQL has no limit for an idle transaction, only one for an idle connection. So that one is
    /// lowered for as long as the transaction lasts, at the cost of no further round trip.
    pub(crate) fn begin(self, idle_in_transaction: Duration, first: &str) -> String {
        let begin = match self {
            Self::Sqlite => "BEGIN IMMEDIATE".to_owned(),
            Self::Postgres => "BEGIN".to_owned(),
            Self::MySql => {
                let seconds = idle_in_transaction.as_millis().div_ceil(1000);
                format!("SET wait_timeout = {}; BEGIN", seconds.clamp(1, i32::MAX as u128))
            }
        };
        if first.is_empty() { begin } else { format!("{begin}; {first}") }
    }

    pub(crate) fn commit(self) -> &'static str {
        match self {
            Self::Sqlite | Self::Postgres => "COMMIT",
            // In this order, no error can follow a commit that took effect.
            Self::MySql => "SET wait_timeout = DEFAULT; COMMIT",
        }
    }

    pub(crate) fn rollback(self) -> &'static str {
        match self {
            Self::Sqlite | Self::Postgres => "ROLLBACK",
            Self::MySql => "SET wait_timeout = DEFAULT; ROLLBACK",
        }
    }

    /// Waits until no one else is setting the database up. The lock goes with the transaction.
    pub(crate) fn setup_lock(self) -> &'static str {
        match self {
            // BEGIN IMMEDIATE has done it.
            Self::Sqlite => "",
            // The key spells "settle".
            Self::Postgres => "SELECT pg_advisory_xact_lock(x'736574746c65'::bigint)",
            // No lock both outlasts a DDL statement and holds on the other nodes of a cluster.
            Self::MySql => "",
        }
    }

    /// Answers 1 if the table `settle_format` exists, and otherwise 0.
    pub(crate) fn has_format_table(self) -> &'static str {
        match self {
            Self::Sqlite => "SELECT COUNT(*) FROM sqlite_schema WHERE name = 'settle_format'",
            Self::Postgres => {
                "SELECT COUNT(*) FROM pg_tables
                WHERE schemaname = current_schema() AND tablename = 'settle_format'"
            }
            Self::MySql => {
                "SELECT COUNT(*) FROM information_schema.tables
                WHERE table_schema = DATABASE() AND table_name = 'settle_format'"
            }
        }
    }

    /// The time at which it is evaluated, not that at which its statement began to wait for a lock.
    fn clock(self) -> &'static str {
        match self {
            Self::Sqlite => "CAST(round(unixepoch('subsec') * 1000) AS INTEGER)",
            Self::Postgres => "floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint",
            Self::MySql => "CAST(UNIX_TIMESTAMP(SYSDATE(3)) * 1000 AS SIGNED)",
        }
    }

    /// Follows an INSERT's rows, and is followed by assignments to a row that exists.
    pub(super) fn on_conflict(self, key: &str) -> String {
        match self {
            Self::Sqlite | Self::Postgres => format!(" ON CONFLICT ({key}) DO UPDATE SET "),
            Self::MySql => " ON DUPLICATE KEY UPDATE ".to_owned(),
        }
    }

    /// Assigns to a column the value that was to be inserted.
    pub(super) fn take_new(self, column: &str) -> String {
        match self {
            Self::Sqlite | Self::Postgres => format!("{column} = excluded.{column}"),
            Self::MySql => format!("{column} = VALUES({column})"),
        }
    }
}

/// The database's clock, in milliseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, QueryId, ValidGrouping, DieselNumericOps)]
pub(crate) struct Clock;

impl Expression for Clock {
    type SqlType = BigInt;
}

impl<From> AppearsOnTable<From> for Clock {}

impl<From> SelectableExpression<From> for Clock {}

impl<DB: HasDialect> QueryFragment<DB> for Clock {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        out.push_sql(DB::DIALECT.clock());
        Ok(())
    }
}

/// Locks a tree by raising its revision, or by making its row with revision 1, and answers with
/// the revision and the time. Its transaction must begin with [`LockTree::first`].
pub(crate) struct LockTree(pub(crate) Vec<u8>);

impl LockTree {
    const INSERT: &str = "INSERT INTO trees (root, revision) VALUES (";
    const RAISE: &str = "revision = trees.revision + 1";

    /// MySQL has no RETURNING. There the write travels with BEGIN, and the query only reads.
    pub(crate) fn first(&self, dialect: Dialect) -> String {
        match dialect {
            Dialect::Sqlite | Dialect::Postgres => String::new(),
            Dialect::MySql => {
                let (root, on_conflict) = (hex::encode(&self.0), dialect.on_conflict("root"));
                format!("{}x'{root}', 1){on_conflict}{}", Self::INSERT, Self::RAISE)
            }
        }
    }
}

impl Query for LockTree {
    type SqlType = (BigInt, BigInt);
}

impl<DB: HasDialect> QueryFragment<DB> for LockTree
where
    Vec<u8>: ToSql<Binary, DB>,
{
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        if DB::DIALECT == Dialect::MySql {
            out.push_sql("SELECT revision, ");
            out.push_sql(DB::DIALECT.clock());
            out.push_sql(" FROM trees WHERE root = ");
            return out.push_bind_param::<Binary, _>(&self.0);
        }
        out.push_sql(Self::INSERT);
        out.push_bind_param::<Binary, _>(&self.0)?;
        out.push_sql(", 1)");
        out.push_sql(&DB::DIALECT.on_conflict("root"));
        out.push_sql(Self::RAISE);
        out.push_sql(" RETURNING revision, ");
        out.push_sql(DB::DIALECT.clock());
        Ok(())
    }
}
