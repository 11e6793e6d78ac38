//! What a process keeps in memory between requests. All of it can be read or made again.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use moka::future::{Cache, CacheBuilder};
use parking_lot::Mutex;
use settle_openstack::{Cloud, Credentials};
use settle_resources::{Blueprint, Library, Member};
use settle_schema::{Digest, ResourceId, SetLimits, Stack, StackId, Timestamp, TraversalId};
use settle_template::{Environment, Map, Template, size};
use tokio::time::Instant;

use crate::memory::share;
use crate::sensitivity::Answer;
use crate::tree::WorkingSet;
use crate::turns::Project;

/// A stack's records are dropped when it has not been worked on for this long.
const LIFE: Duration = Duration::from_secs(3);

/// A cache has no more entries than this, however small they are.
const ENTRIES: usize = 4096;

/// For each tree that is being worked on, its working set.
#[derive(Default)]
pub(crate) struct Recent(Mutex<Trees>);

#[derive(Default)]
struct Trees {
    trees: foldhash::HashMap<StackId, Kept>,
    bytes: usize,
    tidied: Option<Instant>,
}

struct Kept {
    records: WorkingSet,
    since: Instant,
    bytes: usize,
}

impl Trees {
    fn remove(&mut self, root: StackId) -> Option<Kept> {
        self.trees.remove(&root).inspect(|kept| self.bytes -= kept.bytes)
    }
}

impl Recent {
    pub(crate) fn take(&self, root: StackId) -> Option<WorkingSet> {
        let Kept { records, since, .. } = self.0.lock().remove(root)?;
        (since.elapsed() < LIFE).then_some(records)
    }

    pub(crate) fn put(&self, root: StackId, mut records: WorkingSet) {
        records.evict(LIFE);
        let (bytes, mut all) = (records.footprint(), self.0.lock());
        let mut dropped = Vec::from_iter(all.remove(root));
        all.trees.insert(root, Kept { records, since: Instant::now(), bytes });
        all.bytes += bytes;
        while all.bytes > share(8)
            && let Some((&largest, _)) = all.trees.iter().max_by_key(|(_, kept)| kept.bytes)
        {
            dropped.extend(all.remove(largest));
        }
        drop(all);
        self.tidy();
    }

    pub(crate) fn tidy(&self) {
        let mut all = self.0.lock();
        if all.tidied.is_none_or(|time| time.elapsed() > LIFE / 4) {
            all.tidied = Some(Instant::now());
            let old = Vec::from_iter(all.trees.extract_if(|_, kept| kept.since.elapsed() >= LIFE));
            all.bytes -= old.iter().map(|(_, kept)| kept.bytes).sum::<usize>();
            // Freeing them takes time, in which others may want the lock.
            drop(all);
            drop(old);
        }
    }
}

/// A root's latest operation, whether that runs, and how often its tree has been scaled.
pub(crate) type Period = (TraversalId, bool, u64);

/// The resources that have each physical id.
pub(crate) type Objects = HashMap<String, Vec<ResourceId>>;

/// The asker's traversal, the resource that is asked and when that last changed, and the query.
pub(crate) type Question = (TraversalId, ResourceId, Timestamp, String);

/// For the words of a claim, each claim that has them, with its holder.
pub(crate) type Holders = HashMap<String, Vec<(settle_resources::Claim, ResourceId)>>;

/// What has been compiled or read, by keys that name something which never changes, or hardly.
pub(crate) struct Compiled {
    pub(crate) templates: Cache<(Digest, String), Arc<Template>>,
    pub(crate) environments: Cache<Digest, Arc<Environment>>,
    pub(crate) libraries: Cache<Digest, Arc<Library>>,
    pub(crate) exports: Cache<Digest, Arc<Map>>,
    pub(crate) consents: Cache<Digest, Arc<HashSet<String>>>,
    pub(crate) blueprints: Cache<TraversalId, Arc<Blueprint>>,
    /// A tree's resources by physical id, as they were at some time in one period of the root.
    pub(crate) objects: Cache<Period, Arc<Objects>>,
    /// A project's resources by physical id, as they were at some time during a traversal.
    pub(crate) owners: Cache<TraversalId, Arc<HashMap<String, Vec<ResourceId>>>>,
    /// A tree's resources by their claims, as they were at some time during a traversal.
    pub(crate) holders: Cache<TraversalId, Arc<Holders>>,
    /// For a nested stack's traversal, the update of the root that it is a part of, if it is.
    pub(crate) updates: Cache<TraversalId, Option<TraversalId>>,
    /// For a root and a request, whether that abandons the tree.
    pub(crate) abandoned: Cache<(StackId, String), bool>,
    /// Each stack as it was at some time during the traversal.
    pub(crate) stacks: Cache<TraversalId, Arc<Stack>>,
    /// What a resource that holds a stack has just answered to a check, and whether that is live.
    pub(crate) answers: Cache<Question, Arc<(Answer, bool)>>,
    /// A group's members, as they have just been read after the traversal.
    pub(crate) members: Cache<TraversalId, Arc<Vec<Member>>>,
}

impl Default for Compiled {
    fn default() -> Self {
        /// It may take the process's limit divided by `parts`. An entry that is larger than that
        /// is kept alone, since it would otherwise be made again for each use.
        fn cache<K, V>(parts: usize, bytes: fn(&V) -> usize) -> CacheBuilder<K, V, Cache<K, V>>
        where
            K: Hash + Eq + Send + Sync + 'static,
            V: Clone + Send + Sync + 'static,
        {
            let each = (share(parts) / ENTRIES).max(1);
            // Under the default policy a full cache turns new entries away, and here the new ones
            // are the ones in use.
            Cache::builder()
                .eviction_policy(moka::policy::EvictionPolicy::lru())
                .max_capacity(ENTRIES as u64)
                .weigher(move |_, value| bytes(value).div_ceil(each).clamp(1, ENTRIES) as u32)
                .time_to_idle(Duration::from_secs(30))
        }
        // These can change, if seldom, so they are as good as a read only for a moment.
        let moment = Duration::from_secs(2);
        Self {
            templates: cache(64, |it: &Arc<Template>| it.footprint()).build(),
            environments: cache(128, |it: &Arc<Environment>| it.footprint()).build(),
            libraries: cache(32, |it: &Arc<Library>| it.footprint()).build(),
            exports: cache(128, |it: &Arc<Map>| it.values().map(size).sum()).build(),
            consents: cache(128, |it: &Arc<HashSet<_>>| 128 * it.len()).build(),
            blueprints: cache(8, |it: &Arc<Blueprint>| it.footprint()).build(),
            objects: cache(64, |it: &Arc<HashMap<_, _>>| 160 * it.len()).build(),
            owners: cache(64, |it: &Arc<HashMap<_, _>>| 160 * it.len()).build(),
            holders: cache(64, |it: &Arc<Holders>| 512 * it.len()).build(),
            updates: cache(128, |_| 0).build(),
            abandoned: cache(128, |_| 0).build(),
            stacks: cache(64, |it: &Arc<Stack>| it.footprint()).build(),
            answers: cache(64, |it: &Arc<(Answer, _)>| size(&it.0.value))
                .time_to_live(moment)
                .build(),
            members: cache(128, |it: &Arc<Vec<_>>| 160 * it.len()).time_to_live(moment).build(),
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
        self.owners.run_pending_tasks().await;
        self.holders.run_pending_tasks().await;
        self.updates.run_pending_tasks().await;
        self.abandoned.run_pending_tasks().await;
        self.stacks.run_pending_tasks().await;
        self.answers.run_pending_tasks().await;
        self.members.run_pending_tasks().await;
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
