//! Brings a database to this release's format, or refuses it untouched.
//!
//! diesel_migrations does not fit: it makes its own table before it looks, takes no lock against
//! other processes, and accepts versions that it does not know.
//!
//! The row in `settle_format` is written last. On SQLite and PostgreSQL it commits with the
//! migration, under a lock.
//!
//! On MySQL and MariaDB each DDL statement commits by itself, and the nodes of a Galera cluster
//! share no lock. So every process that finds an older format runs the scripts, and the row decides:
//! the first insert names the key, and an update raises only the version that its process found.
//! A start that was killed half-way holds nothing, and is finished by the next. In return, each
//! statement of those scripts must be harmless when it runs twice, at once, or after a later script.

use std::{path::Path, time::Duration};

use diesel::{ExpressionMethods, QueryDsl, sql_types::BigInt};
use tokio::time::{Instant, sleep};

use crate::{
    KeyFile, Keyring,
    db::{Connection, Hosts, Limits, TIMEOUT, Target, at_setup, retry},
    error::{Error, Result},
    private_file,
    sql::{
        Select, Statement,
        dialect::Dialect,
        sets::{self, Mode, Row},
        tables::settle_format,
    },
};

struct Migration {
    sqlite: &'static str,
    postgres: &'static str,
    mysql: &'static str,
}

/// The nth of these leads to format n. One that was released never changes.
const MIGRATIONS: &[Migration] = &[
    Migration {
        sqlite: include_str!("../migrations/0001_initial/sqlite.sql"),
        postgres: include_str!("../migrations/0001_initial/postgres.sql"),
        mysql: include_str!("../migrations/0001_initial/mysql.sql"),
    },
    Migration {
        sqlite: include_str!("../migrations/0002_records/sqlite.sql"),
        postgres: include_str!("../migrations/0002_records/postgres.sql"),
        mysql: include_str!("../migrations/0002_records/mysql.sql"),
    },
];

const FORMAT: i64 = MIGRATIONS.len() as i64;
const MYSQL_PACKET: i64 = 16 << 20;
const LIMITS: Limits = Limits { statement: TIMEOUT, idle_in_transaction: TIMEOUT, cache: 1 << 10 };

/// Gives the keyring of the database, which is then ready for use.
pub(crate) async fn prepare(hosts: &Hosts, keys: &KeyFile) -> Result<Keyring> {
    if let Target::Sqlite { path, .. } = hosts.target() {
        check_sqlite_file(path, keys).await?;
    }
    // Outside the retries, so that a server that is down is reported at once.
    let mut first = Some(hosts.connect(LIMITS).await?);
    retry(|| {
        let open = first.take();
        async move {
            let mut connection = match open {
                Some(connection) => connection,
                None => hosts.connect(LIMITS).await?,
            };
            migrate(&mut connection, keys).await.map_err(at_setup)
        }
    })
    .await
}

async fn check_sqlite_file(path: &Path, keys: &KeyFile) -> Result<()> {
    // Not opened here, since closing it would drop the locks of this process's other connections.
    let is_file = private_file::create_if_missing(path, b"").and_then(|()| path.metadata());
    match is_file.map(|metadata| metadata.is_file()) {
        Ok(true) => {}
        Ok(false) => return Err(Error::Setup(format!("{} is not a file", path.display()))),
        Err(error) => return Err(Error::Setup(format!("{}: {error}", path.display()))),
    }
    // A connection that may write folds the log into the file as it closes, even if it only read.
    let target = Target::Sqlite { path: path.to_owned(), read_only: true };
    let verdict = async { format_of(&mut Connection::open(&target, LIMITS).await?, keys).await };
    match verdict.await {
        Err(refusal @ (Error::NewerFormat { .. } | Error::WrongKey)) => Err(refusal),
        // Other trouble is met again, unless it is a crash's journal, which a writer recovers.
        _ => Ok(()),
    }
}

async fn migrate(connection: &mut Connection, keys: &KeyFile) -> Result<Keyring> {
    let (mut found, mut keyring) = format_of(connection, keys).await?;
    match connection.dialect() {
        Dialect::Sqlite => switch_to_wal(connection).await?,
        Dialect::MySql => check_packet(connection).await?,
        Dialect::Postgres => {}
    }
    while found < FORMAT {
        upgrade(connection, keys).await?;
        // The row may be another process's, with another key check or version.
        (found, keyring) = format_of(connection, keys).await?;
    }
    Ok(keyring)
}

async fn upgrade(connection: &mut Connection, keys: &KeyFile) -> Result<()> {
    let dialect = connection.dialect();
    connection.begin(dialect.setup_lock()).await?;
    let (found, keyring) = format_of(connection, keys).await?;
    for (version, migration) in (1..).zip(MIGRATIONS).filter(|(version, _)| *version > found) {
        tracing::debug!(version, "migrating the database");
        let script = match dialect {
            Dialect::Sqlite => migration.sqlite,
            Dialect::Postgres => migration.postgres,
            Dialect::MySql => migration.mysql,
        };
        connection.script(script).await?;
    }
    let record = if found == 0 {
        // A row that is there already stays as it is.
        let row = Row::default()
            .set(settle_format::id, 1_i64)
            .fixed(settle_format::version, FORMAT)
            .fixed(settle_format::key_check, keyring.to_check()?);
        sets::write("settle_format", Mode::Upsert, vec![row])
    } else {
        let unchanged = settle_format::table.filter(settle_format::version.eq(found));
        Statement::new(diesel::update(unchanged).set(settle_format::version.eq(FORMAT)))
    };
    connection.execute(vec![record], true).await?;
    Ok(())
}

/// The format and keyring of a database that this release and these keys can use. The format of a
/// new one is zero.
async fn format_of(connection: &mut Connection, keys: &KeyFile) -> Result<(i64, Keyring)> {
    let exists = Select::<BigInt>::raw(connection.dialect().has_format_table());
    if connection.value(exists).await? == Some(0_i64) {
        return Ok((0, Keyring::for_new_database(keys)));
    }
    let row = settle_format::table.select((settle_format::version, settle_format::key_check));
    match connection.value::<_, (i64, Vec<u8>)>(Select::new(row)).await? {
        None => Ok((0, Keyring::for_new_database(keys))),
        Some((found, _)) if found > FORMAT => Err(Error::NewerFormat { found, supported: FORMAT }),
        Some((found, check)) => Ok((found, Keyring::from_check(keys, check)?)),
    }
}

/// When two connections race to switch, SQLite fails one at once rather than have it wait.
async fn switch_to_wal(connection: &mut Connection) -> Result<()> {
    let deadline = Instant::now() + TIMEOUT;
    loop {
        match connection.script("PRAGMA journal_mode = WAL").await.map_err(Error::from) {
            Err(Error::Unavailable(why)) if why.contains("locked") && Instant::now() < deadline => {
                sleep(Duration::from_millis(rand::random_range(1..10))).await;
            }
            outcome => return outcome,
        }
    }
}

/// A packet that is too large looks like a lost connection, and would be sent again for ever.
async fn check_packet(connection: &mut Connection) -> Result<()> {
    let query = Select::<BigInt>::raw("SELECT CAST(@@max_allowed_packet AS SIGNED)");
    if connection.value(query).await? < Some(MYSQL_PACKET) {
        return Err(Error::Setup("set the server's max_allowed_packet to 16M or more".to_owned()));
    }
    Ok(())
}
