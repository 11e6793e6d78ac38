//! A store whose database is simulated.

use std::{collections::HashMap, sync::Arc, sync::LazyLock, time::Duration};

use futures::future::BoxFuture;
use uuid::Uuid;

use super::TestDatabase;
use crate::{
    Backlog, Changes, Digest, Event, EventQuery, Key, Keyring, Options, Peer, PointId, Resource,
    ResourceQuery, Rows, SetLimits, Stack, StackId, Store, Timestamp, WorkerId, db::Hosts,
    error::Result, host,
};

/// The answer of a simulated database.
pub type Answer<'a, T> = BoxFuture<'a, Result<T>>;

/// Answers the calls that operations and workers make of a [`Store`] or a heartbeat. Each is named
/// after the call that it answers. Any other call fails.
#[allow(missing_docs)]
pub trait SimulatedDatabase: Send + Sync {
    fn now(&self) -> Answer<'_, Timestamp>;
    /// Answers with the lock, the revision that its commit will give, and the time.
    fn begin_new(&self, root: StackId) -> Answer<'_, (Box<dyn Lock>, i64, Timestamp)>;
    fn read<'a>(&'a self, keys: &'a [Key]) -> Answer<'a, Rows>;
    fn stack_named<'a>(&'a self, project: &'a str, name: &'a str) -> Answer<'a, Option<Stack>>;
    fn content<'a>(
        &'a self,
        root: StackId,
        digests: &'a [Digest],
    ) -> Answer<'a, HashMap<Digest, Arc<str>>>;
    fn resources<'a>(&'a self, query: &'a ResourceQuery) -> Answer<'a, Vec<Resource>>;
    fn events<'a>(&'a self, query: &'a EventQuery) -> Answer<'a, Vec<Event>>;
    fn credential(&self, root: StackId) -> Answer<'_, Option<String>>;
    fn backlog(&self, tree: Option<StackId>, limit: usize) -> Answer<'_, Backlog>;
    fn claims_of(&self, worker: WorkerId) -> Answer<'_, Vec<(StackId, PointId)>>;
    fn revisions<'a>(&'a self, roots: &'a [StackId]) -> Answer<'a, HashMap<StackId, i64>>;
    fn projects<'a>(&'a self, roots: &'a [StackId]) -> Answer<'a, HashMap<StackId, String>>;
    fn limits<'a>(&'a self, project: &'a str) -> Answer<'a, [SetLimits; 2]>;
    fn peers(&self) -> Answer<'_, Vec<Peer>>;
    fn renew<'a>(&'a self, peer: &'a Peer, lease: Duration) -> Answer<'a, bool>;
    fn evict_expired(&self) -> Answer<'_, usize>;
    fn retire(&self, worker: WorkerId) -> Answer<'_, ()>;
}

/// The same for a transaction, which ends when this is dropped.
#[allow(missing_docs)]
pub trait Lock: Send + Sync {
    fn read<'a>(&'a self, keys: &'a [Key]) -> Answer<'a, Rows>;
    fn commit<'a>(&'a self, changes: &'a Changes) -> Answer<'a, ()>;
}

impl Store {
    /// A store on a simulated database. All of them have the same keys.
    pub fn simulated(simulated: Arc<dyn SimulatedDatabase>) -> Self {
        static KEYRING: LazyLock<Keyring> =
            LazyLock::new(|| Keyring::for_new_database(&TestDatabase::keys()));
        let nowhere = Hosts::parse("sqlite:///dev/null/simulated").expect("a URL");
        let mut store = Self::on(Arc::new(nowhere), KEYRING.clone(), Options::default());
        store.simulated = Some(simulated);
        store
    }
}

/// From now on this thread takes its ids from `next`, and keeps all its work to itself.
pub fn simulate_host(next: fn() -> Uuid) {
    host::IDS.set(Some(next));
}
