//! What a process keeps in memory between requests. All of it can be read or made again.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use moka::future::Cache;
use parking_lot::Mutex;
use settle_openstack::{Cloud, Credentials};
use settle_resources::{Blueprint, Library};
use settle_schema::{Digest, ResourceId, SetLimits, Stack, StackId, TraversalId};
use settle_template::{Environment, Map, Template};
use tokio::time::Instant;

use crate::tree::WorkingSet;
use crate::turns::Project;

/// A stack's records are dropped when it has not been worked on for this long.
const LIFE: Duration = Duration::from_secs(3);

/// For each tree that is being worked on, its working set and the time of its last use.
#[derive(Default)]
pub(crate) struct Recent(Mutex<Trees>);

#[derive(Default)]
struct Trees {
    trees: foldhash::HashMap<StackId, (WorkingSet, Instant)>,
    tidied: Option<Instant>,
}

impl Recent {
    pub(crate) fn take(&self, root: StackId) -> Option<WorkingSet> {
        let (records, since) = self.0.lock().trees.remove(&root)?;
        (since.elapsed() < LIFE).then_some(records)
    }

    pub(crate) fn put(&self, root: StackId, mut records: WorkingSet) {
        records.evict(LIFE);
        let _replaced = self.0.lock().trees.insert(root, (records, Instant::now()));
        self.tidy();
    }

    pub(crate) fn tidy(&self) {
        let mut all = self.0.lock();
        if all.tidied.is_none_or(|time| time.elapsed() > LIFE / 4) {
            all.tidied = Some(Instant::now());
            let old = all.trees.extract_if(|_, (_, since)| since.elapsed() >= LIFE);
            let old: Vec<_> = old.collect();
            // Freeing them takes time, in which others may want the lock.
            drop(all);
            drop(old);
        }
    }
}

/// A root's latest operation, whether that runs, and how often its tree has been scaled.
pub(crate) type Period = (TraversalId, bool, u64);

/// For the words of a claim, each claim that has them, with its holder.
pub(crate) type Holders = HashMap<String, Vec<(settle_resources::Claim, ResourceId)>>;

/// What has been compiled or read, by keys that name something which never changes.
pub(crate) struct Compiled {
    pub(crate) templates: Cache<(Digest, String), Arc<Template>>,
    pub(crate) environments: Cache<Digest, Arc<Environment>>,
    pub(crate) libraries: Cache<Digest, Arc<Library>>,
    pub(crate) exports: Cache<Digest, Arc<Map>>,
    pub(crate) consents: Cache<Digest, Arc<HashSet<String>>>,
    pub(crate) blueprints: Cache<TraversalId, Arc<Blueprint>>,
    /// A tree's resources by physical id, as they were at some time in one period of the root.
    pub(crate) objects: Cache<Period, Arc<HashMap<String, Vec<ResourceId>>>>,
    /// A tree's resources by their claims, as they were at some time during a traversal.
    pub(crate) holders: Cache<TraversalId, Arc<Holders>>,
    /// For a nested stack's traversal, the update of the root that it is a part of, if it is.
    pub(crate) updates: Cache<TraversalId, Option<TraversalId>>,
    /// For a root and a request, whether that abandons the tree.
    pub(crate) abandoned: Cache<(StackId, String), bool>,
    /// Each stack as it was at some time during the traversal.
    pub(crate) stacks: Cache<TraversalId, Arc<Stack>>,
}

impl Default for Compiled {
    fn default() -> Self {
        fn cache<K, V>() -> Cache<K, V>
        where
            K: Hash + Eq + Send + Sync + 'static,
            V: Clone + Send + Sync + 'static,
        {
            // Under the default policy a full cache turns new entries away, and here the new ones
            // are the ones in use.
            Cache::builder()
                .eviction_policy(moka::policy::EvictionPolicy::lru())
                .max_capacity(4096)
                .time_to_idle(Duration::from_secs(30))
                .build()
        }
        Self {
            templates: cache(),
            environments: cache(),
            libraries: cache(),
            exports: cache(),
            consents: cache(),
            blueprints: cache(),
            objects: cache(),
            holders: cache(),
            updates: cache(),
            abandoned: cache(),
            stacks: cache(),
        }
    }
}

impl Compiled {
    pub(crate) async fn tidy(&self) {
        self.templates.run_pending_tasks().await;
        self.environments.run_pending_tasks().await;
        self.libraries.run_pending_tasks().await;
        self.exports.run_pending_tasks().await;
        self.consents.run_pending_tasks().await;
        self.blueprints.run_pending_tasks().await;
        self.objects.run_pending_tasks().await;
        self.holders.run_pending_tasks().await;
        self.updates.run_pending_tasks().await;
        self.abandoned.run_pending_tasks().await;
        self.stacks.run_pending_tasks().await;
    }
}

/// What has been read about projects.
pub(crate) struct Projects {
    pub(crate) of_tree: Cache<StackId, Project>,
    pub(crate) limits: Cache<String, [SetLimits; 2]>,
}

impl Default for Projects {
    fn default() -> Self {
        let seconds = Duration::from_secs;
        Self {
            of_tree: Cache::builder().max_capacity(100_000).time_to_idle(seconds(30)).build(),
            limits: Cache::builder().max_capacity(10_000).time_to_live(seconds(3)).build(),
        }
    }
}

impl Projects {
    pub(crate) async fn tidy(&self) {
        self.of_tree.run_pending_tasks().await;
        self.limits.run_pending_tasks().await;
    }
}

/// This process's logins.
pub(crate) struct Clouds {
    pub(crate) own: Option<Credentials>,
    /// Trees with the same credentials share a token, and a limit on concurrent calls.
    pub(crate) by_access: Cache<Digest, Arc<Cloud>>,
    pub(crate) by_traversal: Cache<TraversalId, Arc<Cloud>>,
}

impl Clouds {
    pub(crate) fn new(own: Option<Credentials>) -> Self {
        let minutes = |count: u64| Duration::from_secs(60 * count);
        Self {
            own,
            by_access: Cache::builder().max_capacity(1000).time_to_idle(minutes(30)).build(),
            by_traversal: Cache::builder().max_capacity(10_000).time_to_live(minutes(1)).build(),
        }
    }

    pub(crate) async fn tidy(&self) {
        self.by_access.run_pending_tasks().await;
        self.by_traversal.run_pending_tasks().await;
    }
}
