//! Sorts the drivers' errors into transient and permanent ones.
//!
//! An error is transient only if it is known to be: to retry a permanent one would leave a stack
//! stuck, while to give up on a transient one merely fails it. Diesel hands on a SQLSTATE but not
//! MySQL's error number or SQLite's result code, so there the fixed part of the message decides.

use diesel::result::{DatabaseErrorKind, Error as DieselError};
use tokio_postgres::error::SqlState;

use crate::{Error, sql::dialect::Dialect};

/// A failed call on a connection.
#[derive(Debug)]
pub(crate) enum Fault {
    /// The connection is gone, and another may do better at once.
    Lost(String),
    Other(Error),
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Lost(why) => Self::Unavailable(why),
            Fault::Other(error) => error,
        }
    }
}

/// Connection exception, idle in a transaction for too long, and shutting down.
const LOST_STATES: &[&str] = &["08", "25P03", "57P"];

/// Read-only, rolled back, out of resources, lock not available, cancelled, system error, and
/// MySQL's interrupted and out of memory.
const TRANSIENT_STATES: &[&str] = &["25006", "40", "53", "55P03", "57", "58", "70100", "HY001"];

/// MySQL and MariaDB file these under their catch-all states.
const MYSQL_LOST: &[&str] =
    &["Connection was killed", "Session was killed", "because of inactivity", "in offline mode"];

/// And these.
const MYSQL_TRANSIENT: &[&str] = &[
    "Lock wait timeout exceeded",
    "Query execution was interrupted",
    "Table definition has changed",
    "while running replication hook",
    "so it cannot execute this statement",
    "Running in read-only mode",
    "is read only",
    "Disk full",
    "Disk got full",
    "disk is full",
    "No space left on device",
    "' is full",
    "Out of memory",
    "during COMMIT",
    "Record has changed since last read",
    "Prepared statement needs to be re-prepared",
    "Too many connections",
    "max_prepared_stmt_count",
    "max_user_connections",
    "resource (current value",
];

const SQLITE_TRANSIENT: &[&str] = &[
    "is locked",
    "locking protocol",
    "database or disk is full",
    "disk I/O error",
    "readonly database",
    "unable to open database file",
    "out of memory",
    "interrupted",
];

const SQLITE_CORRUPT: &[&str] = &["disk image is malformed", "file is not a database"];

/// Why a call failed, as its driver has it.
pub(super) enum Failed {
    /// With the table that the statement inserts into.
    Diesel(DieselError, Option<&'static str>),
    /// The same, behind a pooler.
    Pooled(tokio_postgres::Error, Option<&'static str>),
    /// The fault is not the database's.
    Here(Error),
}

impl From<DieselError> for Failed {
    fn from(error: DieselError) -> Self {
        Self::Diesel(error, None)
    }
}

impl From<tokio_postgres::Error> for Failed {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Pooled(error, None)
    }
}

impl Failed {
    pub(super) fn unreadable(why: impl std::fmt::Display) -> Self {
        Self::Here(Error::Corrupt(why.to_string()))
    }

    /// The same, of a statement that inserts into this table.
    pub(super) fn inserting(self, table: Option<&'static str>) -> Self {
        match self {
            Self::Diesel(error, _) => Self::Diesel(error, table),
            Self::Pooled(error, _) => Self::Pooled(error, table),
            here @ Self::Here(_) => here,
        }
    }

    fn state(&self) -> Option<String> {
        match self {
            Self::Diesel(DieselError::DatabaseError(_, info), _) => {
                info.sqlstate().map(|state| state.to_string())
            }
            Self::Pooled(error, _) => error.code().map(|state| state.code().to_owned()),
            Self::Diesel(..) | Self::Here(_) => None,
        }
    }

    pub(super) fn into_fault(self, dialect: Dialect) -> Fault {
        let state = self.state();
        match self {
            Self::Diesel(DieselError::DatabaseError(kind, info), table) => match kind {
                DatabaseErrorKind::UniqueViolation => duplicate(table, info.message()),
                _ => classify(dialect, state.as_deref(), info.message()),
            },
            Self::Diesel(DieselError::DeserializationError(why), _) => {
                Self::unreadable(why).into_fault(dialect)
            }
            Self::Diesel(other, _) => Fault::Other(Error::Refused(other.to_string())),
            Self::Pooled(error, table) => match error.as_db_error() {
                Some(it) if *it.code() == SqlState::UNIQUE_VIOLATION => {
                    duplicate(table, it.message())
                }
                Some(it) => classify(dialect, state.as_deref(), it.message()),
                None => Fault::Lost(with_causes(&error)),
            },
            Self::Here(error) => Fault::Other(error),
        }
    }
}

/// MySQL's message quotes the key, so none is passed on.
fn duplicate(table: Option<&str>, message: &str) -> Fault {
    Fault::Other(match table {
        Some("receipts") => Error::RequestTaken,
        Some("stacks") if message.contains("live_name") => Error::NameTaken,
        _ => Error::Refused(format!("{} has that key already", table.unwrap_or("a table"))),
    })
}

/// The answers of a pipeline, or the error that made PostgreSQL skip the statements behind it.
pub(super) fn root_cause<T>(mut answers: Vec<Result<T, Failed>>) -> Result<Vec<T>, Failed> {
    let is_cause = |it: &Result<T, Failed>| {
        it.as_ref().is_err_and(|failed| failed.state().as_deref() != Some("25P02"))
    };
    if let Some(at) = answers.iter().position(is_cause) {
        answers.swap(0, at);
    }
    answers.into_iter().collect()
}

pub(super) fn classify(dialect: Dialect, state: Option<&str>, message: &str) -> Fault {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    let is = |states: &[&str]| state.is_some_and(|it| states.iter().any(|s| it.starts_with(s)));
    let why = message.to_owned();
    Fault::Other(match dialect {
        Dialect::Sqlite if says(SQLITE_TRANSIENT) => Error::Unavailable(why),
        Dialect::Sqlite if says(SQLITE_CORRUPT) => Error::Corrupt(why),
        Dialect::Sqlite => Error::Refused(why),
        // It has the state of a broken connection, but would break the next one too.
        Dialect::MySql if says(&["max_allowed_packet"]) => Error::Refused(why),
        Dialect::MySql if says(MYSQL_LOST) => return Fault::Lost(why),
        Dialect::MySql if says(MYSQL_TRANSIENT) => Error::Unavailable(why),
        // Only an answer from the server has a state.
        _ if state.is_none() || is(LOST_STATES) => return Fault::Lost(why),
        _ if is(TRANSIENT_STATES) => Error::Unavailable(why),
        _ => Error::Refused(why),
    })
}

/// A permanent error while connecting or setting up needs an operator.
pub(crate) fn at_setup(error: impl Into<Error>) -> Error {
    match error.into() {
        Error::Refused(why) | Error::Corrupt(why) => {
            Error::Setup(format!("{why}; check the URL, and that its user owns the database"))
        }
        other => other,
    }
}

pub(super) fn with_causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use Dialect::{MySql, Postgres, Sqlite};

    #[test]
    fn only_errors_that_are_known_to_be_transient_are_retried() {
        let cases = [
            (Postgres, Some("40P01"), "deadlock detected", true),
            (Postgres, Some("53100"), "could not extend file", true),
            (Postgres, Some("57014"), "canceling statement due to statement timeout", true),
            (Postgres, Some("57P03"), "the database system is starting up", true),
            (Postgres, Some("25006"), "cannot execute INSERT in a read-only transaction", true),
            (Postgres, None, "connection closed", true),
            (Postgres, Some("54000"), "index row size exceeds maximum", false),
            (Postgres, Some("P0001"), "raised by a trigger", false),
            (MySql, Some("40001"), "Deadlock found when trying to get lock", true),
            (MySql, Some("HY000"), "Lock wait timeout exceeded; try restarting", true),
            (MySql, Some("HY000"), "The table 'events' is full", true),
            (MySql, Some("70100"), "Query execution was interrupted", true),
            (MySql, Some("HY000"), "Query execution was interrupted, maximum statement", true),
            (MySql, Some("HY000"), "disconnected by the server because of inactivity", true),
            (MySql, Some("HY000"), "The server is currently in offline mode", true),
            (MySql, Some("08S01"), "WSREP has not yet prepared node for application use", true),
            (MySql, Some("08S01"), "Got a packet bigger than 'max_allowed_packet' bytes", false),
            (MySql, Some("22001"), "Data too long for column 'name' at row 1", false),
            (MySql, Some("HY000"), "Field 'extra' doesn't have a default value", false),
            (Sqlite, None, "database is locked", true),
            (Sqlite, None, "database or disk is full", true),
            (Sqlite, None, "string or blob too big", false),
        ];
        for (dialect, state, message, transient) in cases {
            let error = Error::from(classify(dialect, state, message));
            assert_eq!(error.is_transient(), transient, "{message}");
        }
    }
}
