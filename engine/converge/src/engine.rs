//! The handle that the front doors and the worker share.

use std::sync::Arc;

use futures::future::BoxFuture;
use settle_openstack::Credentials;
use settle_resources::Catalog;
use settle_schema::{PointId, StackId, Store};

use crate::{
    commit::Recent,
    credential::Clouds,
    definition::Compiled,
    read::{Audience, Watchers},
};

/// Names a sync point that some worker should look at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Task {
    /// The root of its tree.
    pub root: StackId,
    /// The point.
    pub point: PointId,
}

/// Carries tasks to workers. It is the fast path and never the record: it may lose any of them.
pub trait Dispatch: Send + Sync {
    /// Sends tasks on their way, without waiting.
    fn dispatch(&self, tasks: Vec<Task>);
}

/// Accepts operations and answers reads. It holds nothing that the database does not, so any
/// number of engines may share one. A clone is a cheap handle.
#[derive(Clone)]
pub struct Engine(Arc<Inner>, pub(crate) Audience);

struct Inner {
    store: Store,
    catalog: Catalog,
    dispatcher: Arc<dyn Dispatch>,
    clouds: Clouds,
    compiled: Compiled,
    recent: Recent,
    watchers: Watchers,
}

impl Engine {
    /// An engine on this store. `credentials` serve a tree whose requests have brought none.
    pub fn new(
        store: Store,
        catalog: Catalog,
        dispatcher: Arc<dyn Dispatch>,
        credentials: Option<Credentials>,
    ) -> Self {
        Self(
            Arc::new(Inner {
                store,
                catalog,
                dispatcher,
                clouds: Clouds::new(credentials),
                compiled: Compiled::default(),
                recent: Recent::default(),
                watchers: Watchers::default(),
            }),
            Audience::Member,
        )
    }

    /// The database.
    pub fn store(&self) -> &Store {
        &self.0.store
    }

    /// The resource types.
    pub fn catalog(&self) -> &Catalog {
        &self.0.catalog
    }

    /// Sends tasks to workers.
    pub fn dispatch(&self, tasks: Vec<Task>) {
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
        })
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
}
