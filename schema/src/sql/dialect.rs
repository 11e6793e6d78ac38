//! The SQL that differs between the databases.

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

impl Dialect {
    /// Sets up a new connection, whatever the server's defaults. It writes nothing.
    pub(crate) fn session(
        self,
        statement: Duration,
        idle_in_transaction: Duration,
        cache: u32,
    ) -> String {
        // To both servers, zero means no limit.
        let statement = statement.as_millis().clamp(1, i32::MAX as u128);
        let idle = idle_in_transaction.as_millis().clamp(1, i32::MAX as u128);
        match self {
            Self::Sqlite => format!(
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
                PRAGMA cache_size = -{cache}; PRAGMA journal_size_limit = 67108864;
                PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 8192"
            ),
            // Every query has an index. A scan that was planned for an empty table would stay
            // prepared while the table grows. A bitmap scan gives up the index's order, so with
            // statistics that lag, one page of a list would read and sort all the rest.
            Self::Postgres => format!(
                "SET default_transaction_isolation = 'read committed';
                SET statement_timeout = {statement};
                SET idle_in_transaction_session_timeout = {idle};
                SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
                SELECT set_config('synchronous_commit', 'on', false)
                    WHERE current_setting('synchronous_commit') = 'off'"
            ),
            // Some errors can be told apart only by their message, so it must be in English.
            // On a Galera node, a read must wait for what other nodes have committed.
            Self::MySql => format!(
                "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;
                SET autocommit = 1, completion_type = 'NO_CHAIN', lc_messages = 'en_US',
                    sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION',
                    max_statement_time = {}, idle_transaction_timeout = {};
                IF EXISTS (SELECT 1 FROM information_schema.plugins WHERE plugin_name = 'wsrep')
                    THEN EXECUTE IMMEDIATE 'SET wsrep_sync_wait = @@wsrep_sync_wait | 1'; END IF",
                statement.div_ceil(1000),
                idle.div_ceil(1000),
            ),
        }
    }

    /// Answers 1 if the server takes writes.
    pub(crate) fn takes_writes(self) -> &'static str {
        match self {
            Self::Sqlite => "SELECT 1",
            Self::Postgres => {
                "SELECT (current_setting('transaction_read_only') = 'off')::int::bigint"
            }
            Self::MySql => {
                "SELECT CAST(@@read_only IN ('0', 'OFF') AND (
                    SELECT COUNT(*) FROM (
                        SELECT 1 FROM information_schema.global_variables
                            WHERE variable_name = 'WSREP_ON' AND variable_value = 'ON'
                        UNION ALL SELECT 1 FROM information_schema.global_status
                            WHERE variable_name = 'WSREP_READY' AND variable_value = 'OFF'
                    ) AS signs) < 2 AS SIGNED)"
            }
        }
    }

    pub(crate) fn begin(self) -> &'static str {
        match self {
            Self::Sqlite => "BEGIN IMMEDIATE",
            Self::Postgres | Self::MySql => "BEGIN",
        }
    }

    /// Answers 1 once no one else is setting the database up. The lock goes with the connection.
    pub(crate) fn setup_lock(self) -> &'static str {
        match self {
            // BEGIN IMMEDIATE has done it.
            Self::Sqlite => "SELECT 1",
            // The key spells "settle".
            Self::Postgres => {
                "SELECT 1::bigint FROM pg_advisory_xact_lock(x'736574746c65'::bigint)"
            }
            Self::MySql => "SELECT COALESCE(GET_LOCK(CONCAT('settle ', MD5(DATABASE())), 25), 0)",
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
/// the revision and the time. It is an upsert because MariaDB's UPDATE cannot return a row.
pub(crate) struct LockTree(pub(crate) Vec<u8>);

impl Query for LockTree {
    type SqlType = (BigInt, BigInt);
}

impl<DB: HasDialect> QueryFragment<DB> for LockTree
where
    Vec<u8>: ToSql<Binary, DB>,
{
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        out.push_sql("INSERT INTO trees (root, revision) VALUES (");
        out.push_bind_param::<Binary, _>(&self.0)?;
        out.push_sql(", 1)");
        out.push_sql(&DB::DIALECT.on_conflict("root"));
        out.push_sql("revision = trees.revision + 1 RETURNING revision, ");
        out.push_sql(DB::DIALECT.clock());
        Ok(())
    }
}
