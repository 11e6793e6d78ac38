//! Connects with each database's driver.
//!
//! The servers' drivers are called directly and then handed to diesel, which on its own would hide
//! why a connection failed. SQLite's is synchronous, and runs on blocking threads.

use std::{
    error::Error as _,
    io,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use diesel::{Connection, SqliteConnection, sqlite::BusyDecision};
use diesel_async::{AsyncMysqlConnection, AsyncPgConnection};
use parking_lot::Mutex;
use tokio_postgres::SimpleQueryMessage;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{
    Target,
    fault::{at_setup, classify, with_causes},
    pooled::Pooled,
};
use crate::{
    error::{Error, Result},
    sql::dialect::Dialect,
};

/// SQLite cannot wait for another process's lock, only try again. Its own pauses grow to 100 ms,
/// and would seldom find a gap between the commits of a busy process.
const BUSY_PAUSE: Duration = Duration::from_millis(1);

pub(super) enum Driver {
    /// Shared with the blocking thread, which closes it if the caller has gone.
    Sqlite(Arc<Mutex<SqliteConnection>>),
    Postgres(Box<AsyncPgConnection>),
    Pooled(Box<Pooled>),
    MySql(Box<AsyncMysqlConnection>),
}

impl Driver {
    pub(super) async fn connect(target: &Target, busy_timeout: Duration) -> Result<Self> {
        match target {
            Target::Sqlite { path, read_only } => {
                let (path, read_only) = (path.clone(), *read_only);
                blocking(move || sqlite(&path, read_only, busy_timeout)).await
            }
            Target::Postgres { config, tls } => postgres(config, tls).await,
            Target::MySql { options, tls_is_optional } => mysql(options, *tls_is_optional).await,
        }
    }
}

fn sqlite(path: &Path, read_only: bool, busy_timeout: Duration) -> Result<Driver> {
    let unusable = |why: &str| Error::Setup(format!("{}: {why}", path.display()));
    let uri = url::Url::from_file_path(path).map_err(|()| unusable("not a file's path"))?;
    // Never `rwc`: a file that has gone must not come back empty.
    let mode = if read_only { "ro" } else { "rw" };
    let mut connection = SqliteConnection::establish(&format!("{uri}?mode={mode}"))
        .map_err(|error| Error::Unavailable(format!("{}: {error}", path.display())))?;
    let mut since = Instant::now();
    connection.on_busy(move |tries| {
        if tries == 0 {
            since = Instant::now();
        }
        std::thread::sleep(BUSY_PAUSE);
        if since.elapsed() < busy_timeout { BusyDecision::Retry } else { BusyDecision::GiveUp }
    });
    Ok(Driver::Sqlite(Arc::new(Mutex::new(connection))))
}

/// Behind a pooler, a prepared statement's name may mean another process's statement, which would run
/// with our values. That must not hang on an option. So each connection asks for a setting as it starts:
/// only a session that is its own can have that, and a pooler refuses it or drops it.
async fn postgres(config: &tokio_postgres::Config, tls: &MakeRustlsConnect) -> Result<Driver> {
    const PROOF: &str = "settle.own_session";
    let mut asking = config.clone();
    asking.options(format!("{} -c {PROOF}=on", config.get_options().unwrap_or_default()));
    let (client, mut socket) = match asking.connect(tls.clone()).await {
        Err(error) if with_causes(&error).contains("unsupported startup parameter") => {
            config.connect(tls.clone()).await
        }
        outcome => outcome,
    }
    .map_err(postgres_refusal)?;
    let question = format!("SELECT 1 WHERE current_setting('{PROOF}', true) = 'on'");
    let answer = tokio::select! {
        biased;
        answer = client.simple_query(&question) => answer.map_err(postgres_refusal)?,
        _ = &mut socket => return Err(Error::Unavailable("it closed the connection".to_owned())),
    };
    if !answer.iter().any(|it| matches!(it, SimpleQueryMessage::Row(_))) {
        // It ends when the client is dropped, and the client hears of its errors.
        tokio::spawn(socket);
        return Ok(Driver::Pooled(Box::new(Pooled::new(client))));
    }
    let connection = AsyncPgConnection::try_from_client_and_connection(client, socket).await;
    Ok(Driver::Postgres(Box::new(connection.map_err(|e| Error::Unavailable(e.to_string()))?)))
}

fn postgres_refusal(error: tokio_postgres::Error) -> Error {
    if let Some(answer) = error.as_db_error() {
        at_setup(classify(Dialect::Postgres, Some(answer.code().code()), answer.message()))
    } else if let Some(refusal) = error.source().and_then(tls_refusal) {
        refusal
    } else if error.is_closed() || error.source().is_some_and(|why| why.is::<io::Error>()) {
        Error::Unavailable(with_causes(&error))
    } else {
        at_setup(Error::Refused(with_causes(&error)))
    }
}

async fn mysql(options: &mysql_async::Opts, tls_is_optional: bool) -> Result<Driver> {
    use mysql_async::{
        Conn,
        DriverError::{ConnectionClosed, NoClientSslFlagFromServer},
        Error as MysqlError, OptsBuilder,
    };
    let socket = match Conn::new(options.clone()).await {
        Err(MysqlError::Driver(NoClientSslFlagFromServer)) if tls_is_optional => {
            Conn::new(OptsBuilder::from_opts(options.clone()).ssl_opts(None)).await
        }
        outcome => outcome,
    };
    let socket = socket.map_err(|error| match error {
        MysqlError::Server(it) => at_setup(classify(Dialect::MySql, Some(&it.state), &it.message)),
        MysqlError::Io(why) => {
            why.source().and_then(tls_refusal).unwrap_or(Error::Unavailable(why.to_string()))
        }
        MysqlError::Driver(NoClientSslFlagFromServer) => {
            Error::Setup("the URL asks for TLS, and the server does not support TLS".to_owned())
        }
        MysqlError::Driver(ConnectionClosed) => Error::Unavailable(error.to_string()),
        other => at_setup(Error::Refused(other.to_string())),
    })?;
    let connection = AsyncMysqlConnection::try_from(socket).await;
    Ok(Driver::MySql(Box::new(connection.map_err(|e| Error::Unavailable(e.to_string()))?)))
}

/// A handshake that fails looks like a broken connection, but the next would fail too.
fn tls_refusal(error: &(dyn std::error::Error + 'static)) -> Option<Error> {
    let why = error.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref::<rustls::Error>()?;
    Some(Error::Setup(format!("TLS failed: {why}; check its certificate, and the URL's options")))
}

pub(super) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(outcome) => outcome,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this task.
        Err(Err(_)) => std::future::pending().await,
    }
}
