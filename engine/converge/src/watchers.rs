//! Waking those who follow a tree, when any process commits to it.
//!
//! A commit in this process says so itself. For the others, one task reads the revisions of all the
//! trees that are followed. So a watcher costs nothing while its tree is at rest.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use settle_schema::{StackId, Store};
use tokio::sync::watch;

/// How long a commit in another process can go unseen.
const POLL: Duration = Duration::from_millis(100);

/// The trees that someone in this process follows. The task runs for as long as there are any.
#[derive(Clone, Default)]
pub(crate) struct Watchers(Arc<Mutex<HashMap<StackId, Followed>>>);

#[derive(Default)]
struct Followed {
    commits: watch::Sender<()>,
    /// As last read. A tree that has been purged has 0.
    revision: Option<i64>,
}

impl Watchers {
    pub(crate) fn notify(&self, root: StackId) {
        if let Some(followed) = self.0.lock().get(&root) {
            followed.commits.send_replace(());
        }
    }

    pub(crate) fn subscribe(&self, store: &Store, root: StackId) -> watch::Receiver<()> {
        let mut trees = self.0.lock();
        if trees.is_empty() {
            tokio::spawn(self.clone().poll(store.clone()));
        }
        trees.entry(root).or_default().commits.subscribe()
    }

    async fn poll(self, store: Store) {
        loop {
            tokio::time::sleep(POLL).await;
            let roots = {
                let mut trees = self.0.lock();
                trees.retain(|_, followed| !followed.commits.is_closed());
                Vec::from_iter(trees.keys().copied())
            };
            if roots.is_empty() {
                return;
            }
            let read = store.revisions(&roots).await;
            // The watchers meet a lasting error in their own reads, and can report it.
            if read.as_ref().is_err_and(settle_schema::Error::is_transient) {
                continue;
            }
            let mut trees = self.0.lock();
            for root in roots {
                let Some(followed) = trees.get_mut(&root) else { continue };
                let now = read.as_ref().ok().map(|all| all.get(&root).copied().unwrap_or(0));
                if std::mem::replace(&mut followed.revision, now) != now || now.is_none() {
                    followed.commits.send_replace(());
                }
            }
        }
    }
}
