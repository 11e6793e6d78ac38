//! The store: typed reads and writes of the records, on any of the databases.
//!
//! Every write goes through a [`Transaction`], which holds the lock of one tree. Reads outside one
//! take no lock, and each of their statements sees the commits that came before it.

/// Returns a simulated database's answer, if that is what a store, lock or heartbeat has.
macro_rules! if_simulated {
    ($owner:ident . $($call:tt)*) => {
        #[cfg(feature = "testing")]
        if let Some(simulated) = &$owner.simulated {
            return simulated.$($call)*;
        }
    };
}

mod contents;
mod entries;
mod heartbeat;
mod lists;
mod purge;
mod read;
mod records;
mod reseal;
mod sealing;
mod settings;
mod status;
mod summaries;
mod sweep;
mod transaction;
mod trees;
mod walk;
mod write;

use std::{fmt, sync::Arc, time::Duration};

pub use entries::EntryQuery;
pub use heartbeat::{Heartbeat, Peer};
pub use lists::{EventQuery, ResourceQuery, StackKey, StackQuery};
pub use reseal::Resealed;
pub use settings::{SetLimits, Switch};
pub use status::StateCount;
pub use sweep::{Backlog, DuePoint};
pub use transaction::Transaction;
pub use walk::TreeRange;

use futures::future::BoxFuture;

use crate::{
    KeyFile, Keyring, Timestamp,
    db::{Hosts, Limits, Pool, TIMEOUT},
    error::{Error, Result},
    migrate,
    sql::{
        Select,
        dialect::{Clock, Dialect},
    },
};

/// How a [`Store`] uses its database.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// The most connections, heartbeats aside. Fewer than two count as two.
    pub connections: usize,
    /// How long a server lets a transaction hold its tree without a statement. It must be shorter
    /// than a worker's lease. MySQL and MariaDB round it up to whole seconds, and SQLite has none.
    pub idle_in_transaction: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self { connections: 16, idle_in_transaction: Duration::from_secs(3) }
    }
}

/// A cheap handle on an open database.
#[derive(Clone)]
pub struct Store {
    keyring: Keyring,
    keyring_cache: Arc<sealing::KeyringCache>,
    writers: Arc<Pool>,
    /// A pool of their own, so that writers who wait for a lock cannot starve its holder's reads.
    readers: Arc<Pool>,
    #[cfg(feature = "testing")]
    pub(crate) faults: Option<crate::testing::Faults>,
    #[cfg(feature = "testing")]
    pub(crate) simulated: Option<Arc<dyn crate::testing::SimulatedDatabase>>,
}

impl Store {
    /// Opens the database at `sqlite://PATH`, `postgres://...` or `mysql://...`, and sets it up if
    /// it is new.
    pub async fn open(url: &str, keys: KeyFile, options: Options) -> Result<Self> {
        let hosts = Arc::new(Hosts::parse(url)?);
        let keyring = migrate::prepare(&hosts, &keys).await?;
        Ok(Self::on(hosts, keyring, options))
    }

    pub(crate) fn on(hosts: Arc<Hosts>, keyring: Keyring, options: Options) -> Self {
        let idle_in_transaction = options.idle_in_transaction;
        // Every commit empties the cache of each reader, so only the writer gains by a large one.
        let limits = Limits { statement: TIMEOUT, idle_in_transaction, cache: 1 << 10 };
        let writers = match hosts.dialect() {
            Dialect::Sqlite => 1,
            Dialect::Postgres | Dialect::MySql => options.connections.saturating_mul(2) / 3,
        };
        Self {
            keyring,
            keyring_cache: Arc::default(),
            readers: Pool::new(hosts.clone(), limits, options.connections.saturating_sub(writers)),
            writers: Pool::new(hosts, Limits { cache: 16 << 10, ..limits }, writers),
            #[cfg(feature = "testing")]
            faults: None,
            #[cfg(feature = "testing")]
            simulated: None,
        }
    }

    /// The keys of its database.
    pub fn keyring(&self) -> &Keyring {
        &self.keyring
    }

    /// How many transactions it can have open at once.
    pub fn writers(&self) -> usize {
        self.writers.size()
    }

    /// The time on the database's clock.
    pub fn now(&self) -> BoxFuture<'_, Result<Timestamp>> {
        if_simulated!(self.now());
        Box::pin(async move {
            only(self.readers.rows(Select::new(diesel::select(Clock))).await?).map(Timestamp)
        })
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store").finish_non_exhaustive()
    }
}

/// The row of a query that always answers with one.
fn only<T>(mut rows: Vec<T>) -> Result<T> {
    rows.pop().ok_or_else(|| Error::Corrupt("the database answered with no row".to_owned()))
}

/// A limit as SQL takes it.
fn at_most(limit: usize) -> i64 {
    i64::try_from(limit).unwrap_or(i64::MAX)
}
