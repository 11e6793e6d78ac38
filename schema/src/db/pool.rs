//! A pool whose connections come back only when their state is known.
//!
//! A session gives its connection to each call and gets it back if the call succeeds. So an error
//! or a dropped future closes the connection, and that frees its locks at once. The usual pools
//! work the other way round: they take a connection back on drop, with its transaction still open.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

use super::{Connection, Hosts, Limits, fault::Fault};
use crate::{
    error::{Error, Result},
    sql::{
        FromRow, Select, Statement,
        dialect::{Clock, Dialect},
    },
};

pub(crate) struct Pool {
    hosts: Arc<Hosts>,
    limits: Limits,
    size: usize,
    /// A fair queue. With one permit it is the queue for SQLite's single writer.
    permits: Arc<Semaphore>,
    /// The last to come back is the first to go, so that few connections hold prepared statements.
    idle: Mutex<Vec<Connection>>,
}

impl Pool {
    pub(crate) fn new(hosts: Arc<Hosts>, limits: Limits, size: usize) -> Arc<Self> {
        let size = size.clamp(1, Semaphore::MAX_PERMITS);
        let permits = Arc::new(Semaphore::new(size));
        Arc::new(Self { hosts, limits, size, permits, idle: Mutex::default() })
    }

    /// A pool with a connection of its own. On SQLite it still queues with this pool's writers,
    /// who would otherwise starve it.
    pub(crate) fn dedicated(&self, statement: Duration) -> Arc<Self> {
        let permits = match self.hosts.dialect() {
            Dialect::Sqlite => Arc::clone(&self.permits),
            Dialect::Postgres | Dialect::MySql => Arc::new(Semaphore::new(1)),
        };
        let limits = Limits { statement, ..self.limits };
        Arc::new(Self {
            hosts: self.hosts.clone(),
            limits,
            size: 1,
            permits,
            idle: Mutex::default(),
        })
    }

    pub(crate) fn size(&self) -> usize {
        self.size
    }

    pub(crate) fn dialect(&self) -> Dialect {
        self.hosts.dialect()
    }

    pub(crate) async fn session(self: &Arc<Self>) -> Result<Session> {
        let wait = self.limits.statement;
        let Ok(Ok(permit)) = timeout(wait, Arc::clone(&self.permits).acquire_owned()).await else {
            let why = format!("every connection was in use for {} s", wait.as_secs());
            return Err(Error::Unavailable(why));
        };
        let idle = self.take_idle();
        let untried = idle.is_some();
        let connection = match idle {
            Some(connection) => connection,
            None => self.hosts.connect(self.limits).await?,
        };
        let mut session = self.unconnected();
        (session.checkout, session.untried) =
            (Some(Checkout { connection, _permit: permit }), untried);
        Ok(session)
    }

    /// A session whose every call fails.
    pub(crate) fn unconnected(self: &Arc<Self>) -> Session {
        let pool = Arc::clone(self);
        Session {
            pool,
            checkout: None,
            untried: false,
            in_transaction: false,
            last_call: Instant::now(),
        }
    }

    /// The rows of one query, outside any transaction.
    pub(crate) async fn rows<ST: 'static, T: FromRow<ST>>(
        self: &Arc<Self>,
        query: Select<ST>,
    ) -> Result<Vec<T>> {
        Ok(self.session().await?.load(vec![query]).await?.pop().unwrap_or_default())
    }

    fn take_idle(&self) -> Option<Connection> {
        let mut idle = self.idle.lock();
        idle.retain(|connection| self.hosts.is_current(connection));
        idle.pop()
    }

    /// When one connection is lost the server may have restarted, and then they all are.
    fn note(&self, fault: Fault) -> Error {
        if matches!(fault, Fault::Lost(_)) {
            self.idle.lock().clear();
        }
        fault.into()
    }
}

struct Checkout {
    connection: Connection,
    _permit: OwnedSemaphorePermit,
}

/// The use of one connection.
pub(crate) struct Session {
    pool: Arc<Pool>,
    checkout: Option<Checkout>,
    /// Whether the connection may have died while it lay idle.
    untried: bool,
    in_transaction: bool,
    last_call: Instant,
}

impl Session {
    /// Begins a transaction with this SQL, which may be empty, and then this query.
    pub(crate) async fn begin<ST: 'static, T: FromRow<ST>>(
        &mut self,
        first: &str,
        query: Select<ST>,
    ) -> Result<Vec<T>> {
        self.in_transaction = true;
        Ok(self.query(Some(first), vec![query]).await?.pop().unwrap_or_default())
    }

    pub(crate) async fn load<ST: 'static, T: FromRow<ST>>(
        &mut self,
        queries: Vec<Select<ST>>,
    ) -> Result<Vec<Vec<T>>> {
        self.query(None, queries).await
    }

    pub(crate) async fn execute(&mut self, statements: Vec<Statement>) -> Result<usize> {
        let mut checkout = self.take()?;
        let outcome = checkout.connection.execute(statements, false).await;
        self.finish_call(checkout, outcome)
    }

    /// Ends the transaction with these statements.
    pub(crate) async fn commit(&mut self, statements: Vec<Statement>) -> Result<()> {
        let mut checkout = self.take()?;
        let outcome = checkout.connection.execute(statements, true).await;
        self.in_transaction = false;
        self.finish_call(checkout, outcome).map(drop)
    }

    /// Cannot fail: closing the connection rolls back too.
    pub(crate) async fn rollback(mut self) {
        if let Ok(checkout) = self.take() {
            roll_back(Arc::clone(&self.pool), checkout).await;
        }
    }

    /// For long work between statements: lets other tasks run, and keeps the server from ending
    /// the transaction as idle.
    pub(crate) async fn keep_alive(&mut self) -> Result<()> {
        if self.in_transaction
            && self.last_call.elapsed() > self.pool.limits.idle_in_transaction / 8
        {
            self.load::<_, i64>(vec![Select::new(diesel::select(Clock))]).await?;
        }
        // Held across the pause, so that dropping this future also ends the transaction.
        let checkout = self.take()?;
        tokio::task::yield_now().await;
        self.checkout = Some(checkout);
        Ok(())
    }

    async fn query<ST: 'static, T: FromRow<ST>>(
        &mut self,
        begin: Option<&str>,
        queries: Vec<Select<ST>>,
    ) -> Result<Vec<Vec<T>>> {
        let queries: Arc<[_]> = queries.into();
        let mut checkout = self.take()?;
        let mut outcome = checkout.connection.load(begin, Arc::clone(&queries)).await;
        if let (true, Err(Fault::Lost(why))) = (self.untried, &outcome) {
            tracing::debug!(why, "replacing a database connection that died while idle");
            self.pool.idle.lock().clear();
            checkout.connection = self.pool.hosts.connect(self.pool.limits).await?;
            outcome = checkout.connection.load(begin, queries).await;
        }
        self.finish_call(checkout, outcome)
    }

    fn take(&mut self) -> Result<Checkout> {
        let ended = || Error::Unavailable("an earlier call ended the transaction".to_owned());
        self.checkout.take().ok_or_else(ended)
    }

    fn finish_call<T>(&mut self, checkout: Checkout, outcome: Result<T, Fault>) -> Result<T> {
        let answer = outcome.map_err(|fault| self.pool.note(fault))?;
        self.checkout = Some(checkout);
        self.untried = false;
        self.last_call = Instant::now();
        Ok(answer)
    }
}

async fn roll_back(pool: Arc<Pool>, mut checkout: Checkout) {
    if checkout.connection.rollback().await.is_ok() {
        pool.idle.lock().push(checkout.connection);
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let Some(checkout) = self.checkout.take() else { return };
        if !self.in_transaction {
            self.pool.idle.lock().push(checkout.connection);
        } else if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            // Closing would do, but an early return should not cost a new connection.
            runtime.spawn(roll_back(Arc::clone(&self.pool), checkout));
        }
    }
}
