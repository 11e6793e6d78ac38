//! Support for tests: scratch and simulated databases, and commits that go wrong on demand.
//!
//! Whatever fails here panics, since no test could go on.

mod simulated;

use std::sync::Arc;

use diesel::sql_types::{BigInt, Binary};
pub use simulated::{Answer, Lock, SimulatedDatabase, simulate_host};
use tempfile::TempDir;
use uuid::Uuid;

use crate::{
    Changes, Error, KeyFile, Options, StackId, Store,
    db::{Connection, Limits, TIMEOUT, Target},
    sql::{FromRow, Select, dialect::Dialect},
};

/// What becomes of a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoreFault {
    /// It takes effect, and answers [`Error::Unavailable`].
    LoseReply,
    /// It writes nothing, and answers [`Error::Unavailable`].
    Outage,
    /// It writes nothing, and answers [`Error::Refused`].
    Refuse,
}

impl StoreFault {
    pub(crate) fn error(self) -> Error {
        match self {
            Self::LoseReply | Self::Outage => Error::Unavailable("injected fault".to_owned()),
            Self::Refuse => Error::Refused("injected fault".to_owned()),
        }
    }
}

/// Chooses the fault, if any, for a commit that is about to give a tree this revision.
pub type Faults = Arc<dyn Fn(StackId, i64, &Changes) -> Option<StoreFault> + Send + Sync>;

impl Store {
    /// A handle on the same connections that asks `faults` at each commit.
    pub fn with_faults(&self, faults: Faults) -> Self {
        let mut store = self.clone();
        store.faults = Some(faults);
        store
    }
}

/// An empty database, which is removed when this is dropped.
pub struct TestDatabase {
    url: String,
    home: Home,
}

enum Home {
    Folder { _removed_on_drop: TempDir },
    Server { url: String, name: String },
}

impl TestDatabase {
    /// One on the server at `$SETTLE_TEST_DATABASE` or, if that is unset, an SQLite file.
    pub async fn create() -> Self {
        match std::env::var("SETTLE_TEST_DATABASE") {
            Ok(server) if !server.is_empty() => Self::create_on(&server).await,
            _ => Self::sqlite(),
        }
    }

    /// An SQLite file, which does not exist until it is opened.
    pub fn sqlite() -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let url = format!("sqlite://{}", folder.path().join("settle.db").display());
        Self { url, home: Home::Folder { _removed_on_drop: folder } }
    }

    /// One on this PostgreSQL, MySQL or MariaDB server.
    pub async fn create_on(server_url: &str) -> Self {
        let name = format!("settle_test_{}", Uuid::new_v4().simple());
        let options = match dialect(server_url) {
            Dialect::Sqlite => panic!("a server's URL begins with postgres:// or mysql://"),
            Dialect::Postgres => "",
            // The least forgiving of the usual defaults: no emoji, and blind to case.
            Dialect::MySql => "CHARACTER SET utf8mb3 COLLATE utf8mb3_general_ci",
        };
        let create = format!("CREATE DATABASE {name} {options}");
        connect(server_url).await.script(&create).await.expect("a new database");
        let mut url = url::Url::parse(server_url).expect("a server's URL");
        url.set_path(&name);
        Self { url: url.into(), home: Home::Server { url: server_url.to_owned(), name } }
    }

    /// Its URL.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The keys that [`open`](Self::open) uses.
    pub fn keys() -> KeyFile {
        KeyFile::from_secret(b"a key for tests, and only tests.")
    }

    /// Opens it with the default options.
    pub async fn open(&self) -> Store {
        Store::open(&self.url, Self::keys(), Options::default()).await.expect("an open store")
    }

    /// Runs SQL behind the store's back.
    pub async fn execute(&self, sql: &str) {
        connect(&self.url).await.script(sql).await.expect("SQL that runs");
    }

    /// The answer to a query for one column of 64-bit integers.
    pub async fn integers(&self, sql: &str) -> Vec<i64> {
        column::<BigInt, _>(&mut connect(&self.url).await, sql).await
    }

    /// The answer to a query for one column of bytes.
    pub async fn blobs(&self, sql: &str) -> Vec<Vec<u8>> {
        column::<Binary, _>(&mut connect(&self.url).await, sql).await
    }

    /// Has the server end every connection to it, as a restart would. SQLite has none to end.
    pub async fn disconnect_all(&self) {
        if let Home::Server { url, name } = &self.home {
            disconnect_all(&mut connect(url).await, dialect(url), name).await;
        }
    }
}

impl Drop for TestDatabase {
    fn drop(&mut self) {
        let Home::Server { url, name } = &self.home else { return };
        let (url, name) = (url.clone(), name.clone());
        let remove = async move {
            let mut connection = connect(&url).await;
            let sql = if dialect(&url) == Dialect::Postgres {
                format!("DROP DATABASE {name} WITH (FORCE)")
            } else {
                disconnect_all(&mut connection, Dialect::MySql, &name).await;
                format!("DROP DATABASE {name}")
            };
            connection.script(&sql).await.expect("a dropped database");
        };
        // A runtime cannot block inside another. A panic stays in the thread, which reports it.
        let (done, is_done) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.expect("a runtime").block_on(remove);
            done.send(())
        });
        // PostgreSQL waits for every login that is under way, and one may need this very thread to go on.
        let _ = is_done.recv_timeout(std::time::Duration::from_secs(2));
    }
}

fn target(url: &str) -> Target {
    Target::parse(url).expect("a database's URL")
}

fn dialect(url: &str) -> Dialect {
    target(url).dialect()
}

async fn connect(url: &str) -> Connection {
    let limits = Limits { statement: 4 * TIMEOUT, idle_in_transaction: TIMEOUT, cache: 1 << 10 };
    Connection::open(&target(url), limits).await.expect("a connection")
}

async fn column<ST: 'static, T: FromRow<ST>>(connection: &mut Connection, sql: &str) -> Vec<T> {
    connection.rows(Select::<ST>::raw(sql)).await.expect("a query that runs")
}

async fn disconnect_all(connection: &mut Connection, dialect: Dialect, name: &str) {
    if dialect == Dialect::Postgres {
        let sql = format!(
            "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = '{name}'"
        );
        return connection.script(&sql).await.expect("ended connections");
    }
    // MySQL 9 cannot read its `processlist` while any statement has a value that is not text.
    let sql = format!(
        "/*M! SELECT CAST(id AS SIGNED) FROM information_schema.processlist WHERE db = '{name}' */
        /*!80000 SELECT CAST(processlist_id AS SIGNED) FROM performance_schema.threads
            WHERE processlist_db = '{name}' AND type = 'FOREGROUND' */"
    );
    for id in column::<BigInt, i64>(connection, &sql).await {
        // It may have ended by itself since.
        let _ = connection.script(&format!("KILL {id}")).await;
    }
}
