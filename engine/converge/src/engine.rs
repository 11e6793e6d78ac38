//! The handle that the APIs and the worker share.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use futures::future::BoxFuture;
use settle_openstack::Credentials;
use settle_resources::Catalog;
use settle_schema::memory::Budget;
use settle_schema::{
    EventQuery, Key, PointId, Resource, ResourceQuery, Rows, Stack, StackId, Store, Switch,
};

use crate::cache::{Clouds, Compiled, Projects, Recent};
use crate::memory::{BATCH, Batching, Budgets, Level};
use crate::turns::{Project, Turns};
use crate::watchers::Watchers;
use crate::{Error, Result, Retry, Site};

/// Asks for a tree's first events.
pub(crate) fn first_events(root: StackId, limit: usize) -> EventQuery {
    EventQuery { root, stack: None, after: None, before: None, newest_first: false, limit }
}

/// Names a sync point that some worker should look at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PointRef {
    /// The root of its tree.
    pub root: StackId,
    /// The point.
    pub point: PointId,
}

/// Carries tasks to workers. It is the fast path and never the record: it may lose any of them.
pub trait Dispatch: Send + Sync {
    /// Sends tasks on their way, without waiting.
    fn dispatch(&self, tasks: Vec<PointRef>);
}

/// Who is to see what an engine's reads answer.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Audience {
    /// Someone who may change the project's stacks, and so could have any secret put into an output.
    Member,
    Reader,
}

/// Accepts operations and answers reads. It holds nothing that the database does not, so any
/// number of engines may share one. A clone is a cheap handle.
#[derive(Clone)]
pub struct Engine(Arc<Inner>, Audience);

struct Inner {
    store: Store,
    catalog: Catalog,
    dispatcher: Arc<dyn Dispatch>,
    clouds: Clouds,
    compiled: Compiled,
    recent: Recent,
    watchers: Watchers,
    projects: Projects,
    /// For work on other threads, whose length a user decides.
    cores: Turns,
    /// For reading and compiling stored definitions.
    loads: Turns,
    budgets: Budgets,
    site: OnceLock<Site>,
    /// The deployment's switches, as last read.
    switches: [AtomicBool; 2],
}

impl Engine {
    /// An engine on this store. `credentials` serve a tree whose requests have brought none.
    pub fn new(
        store: Store,
        catalog: Catalog,
        dispatcher: Arc<dyn Dispatch>,
        credentials: Option<Credentials>,
    ) -> Self {
        let (compiled, recent, watchers, projects) = Default::default();
        let cores = Turns::new(std::thread::available_parallelism().map_or(1, usize::from) + 1);
        let clouds = Clouds::new(credentials);
        let inner = Inner {
            store,
            catalog,
            dispatcher,
            clouds,
            compiled,
            recent,
            watchers,
            projects,
            cores,
            loads: Turns::new(4),
            budgets: Budgets::default(),
            site: OnceLock::new(),
            switches: Default::default(),
        };
        Self(Arc::new(inner), Audience::Member)
    }

    /// The database.
    pub fn store(&self) -> &Store {
        &self.0.store
    }

    /// The resource types.
    pub fn catalog(&self) -> &Catalog {
        &self.0.catalog
    }

    /// The memory that checks and requests share.
    pub fn memory(&self) -> &Budget {
        &self.0.budgets.work
    }

    /// Sends tasks to workers.
    pub fn dispatch(&self, tasks: Vec<PointRef>) {
        if !tasks.is_empty() {
            self.0.dispatcher.dispatch(tasks);
        }
    }

    /// Frees the cached records, templates and logins that have not been used for a while.
    pub fn tidy(&self) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            self.0.recent.tidy();
            self.0.compiled.tidy().await;
            self.0.clouds.tidy().await;
            self.0.projects.tidy().await;
        })
    }

    /// Reads the deployment's switches again.
    pub async fn read_switches(&self) -> Result<(), settle_schema::Error> {
        let read = self.store().switches().await?;
        self.0.switches.iter().zip(read).for_each(|(own, is_on)| own.store(is_on, Relaxed));
        Ok(())
    }

    pub(crate) fn is_on(&self, switch: Switch) -> bool {
        self.0.switches[switch as usize].load(Relaxed)
    }

    /// Puts a site's types beneath every definition from now on. Only the first call counts.
    pub fn use_site(&self, site: Site) {
        self.0.site.get_or_init(|| site);
    }

    /// The site's own types.
    pub fn site(&self) -> &Site {
        self.0.site.get_or_init(Site::default)
    }

    /// The projects of these trees, for their turns. One that cannot be read now is left out.
    pub fn projects_of<'a>(
        &'a self,
        roots: &'a [StackId],
    ) -> BoxFuture<'a, HashMap<StackId, Project>> {
        Box::pin(async move {
            let (cache, mut found, mut unknown) =
                (&self.0.projects.of_tree, HashMap::new(), Vec::new());
            for root in roots {
                match cache.get(root).await {
                    Some(project) => _ = found.insert(*root, project),
                    None => unknown.push(*root),
                }
            }
            if !unknown.is_empty() {
                for (root, project) in self.store().projects(&unknown).await.unwrap_or_default() {
                    cache.insert(root, found.entry(root).or_insert(project.into()).clone()).await;
                }
            }
            found
        })
    }

    /// The same engine, but its reads mask every secret.
    #[must_use]
    pub fn for_reader(&self) -> Self {
        self.for_audience(Audience::Reader)
    }

    pub(crate) fn for_audience(&self, audience: Audience) -> Self {
        Self(self.0.clone(), audience)
    }

    pub(crate) fn is_for_reader(&self) -> bool {
        self.1 == Audience::Reader
    }

    pub(crate) async fn stack_by_id(&self, id: StackId, retry: Retry) -> Result<Stack> {
        let (key, level) = ([Key::Stack(id)], Level::now());
        let found = retry.run(|| self.store().read(&key)).await?.stacks.pop();
        level.keep_only(found.as_ref().map_or(0, Stack::footprint));
        found.ok_or_else(|| Error::no_such_stack(id))
    }

    /// Reads records without a lock, for a caller who is waiting.
    pub(crate) async fn read(&self, keys: &[Key]) -> Result<Rows> {
        Retry::Brief.run(|| self.store().read(keys)).await
    }

    /// Passes every resource of a tree to `each`, reading them in batches.
    pub(crate) async fn scan_resources(
        &self,
        root: StackId,
        retry: Retry,
        mut each: impl FnMut(Resource),
    ) -> Result<()> {
        let (mut batching, mut after, level) = (Batching::of(BATCH), None, Level::now());
        loop {
            let read = |limit| async move {
                let query = ResourceQuery { root, stack: None, after, limit };
                retry.run(|| self.store().resources(&query)).await
            };
            let (batch, limit) = batching.read(read).await?;
            after = batch.last().filter(|_| batch.len() == limit).map(|last| last.id);
            batch.into_iter().for_each(&mut each);
            level.restore();
            if after.is_none() {
                return Ok(());
            }
        }
    }

    /// Passes the records that each batch of these keys names to `each`.
    pub(crate) async fn read_in_batches(
        &self,
        mut keys: &[Key],
        mut each: impl FnMut(Rows),
    ) -> Result<()> {
        let (mut batching, level) = (Batching::of(BATCH), Level::now());
        while !keys.is_empty() {
            let (rows, count) =
                batching.read(|count| self.read(&keys[..count.min(keys.len())])).await?;
            keys = &keys[count.min(keys.len())..];
            each(rows);
            level.restore();
        }
        Ok(())
    }

    pub(crate) fn budgets(&self) -> &Budgets {
        &self.0.budgets
    }

    pub(crate) fn loads(&self) -> &Turns {
        &self.0.loads
    }

    pub(crate) fn clouds(&self) -> &Clouds {
        &self.0.clouds
    }

    pub(crate) fn compiled(&self) -> &Compiled {
        &self.0.compiled
    }

    pub(crate) fn recent(&self) -> &Recent {
        &self.0.recent
    }

    pub(crate) fn watchers(&self) -> &Watchers {
        &self.0.watchers
    }

    pub(crate) fn projects(&self) -> &Projects {
        &self.0.projects
    }

    pub(crate) fn cores(&self) -> &Turns {
        &self.0.cores
    }
}
