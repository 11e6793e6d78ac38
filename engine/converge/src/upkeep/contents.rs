//! Dropping the templates, files and environments that nothing in their tree refers to any more.
//!
//! A check may go on with a definition that its stack has given up. So a tree's contents are compared
//! with its stacks only while it has no sync point, and are dropped only if it has not changed since.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use settle_schema::{Digest, StackId, Timestamp};

use crate::memory::{BATCH, Batching};
use crate::{BoxResult, Engine, Error, Result};

/// An operation's time is taken under its lock, and so some time before others can see it.
const LONGEST_COMMIT: Duration = Duration::from_secs(60);

/// The trees that may have something to drop.
#[derive(Default)]
pub struct UnusedContents {
    /// Those that have changed before this time are in `due`, or have nothing.
    since: Option<Timestamp>,
    due: BTreeSet<StackId>,
}

impl UnusedContents {
    /// Drops them from the trees that have begun no operation for `grace`, in which reads of their
    /// earlier definitions end. The other trees are looked at again next time.
    pub fn drop_all<'a>(&'a mut self, engine: &'a Engine, grace: Duration) -> BoxResult<'a, ()> {
        Box::pin(async move {
            let (store, mut last) = (engine.store(), None);
            let now = store.now().await?;
            while let Some(range) = store.next_tree_range(last).await? {
                self.due.extend(store.updated_since(&range, self.since).await?);
                last = Some(range);
            }
            let ago = |age| Timestamp(now.0 - (Timestamp(0) + age).0);
            self.since = Some(ago(LONGEST_COMMIT));
            for root in self.due.clone() {
                match engine.drop_unused_contents(root, ago(grace)).await {
                    Ok(false) => continue,
                    Ok(true) | Err(Error::NotFound(_)) => {}
                    Err(error @ Error::Unavailable(_)) => return Err(error),
                    // One tree's damage must not stop the others.
                    Err(error) => tracing::error!(%root, %error, "cannot drop unused templates"),
                }
                self.due.remove(&root);
            }
            Ok(())
        })
    }
}

impl Engine {
    /// False if the tree is not at rest, or has begun an operation after `quiet_since`.
    async fn drop_unused_contents(&self, root: StackId, quiet_since: Timestamp) -> Result<bool> {
        let store = self.store();
        let Some(revision) = store.revisions(&[root]).await?.remove(&root) else { return Ok(true) };
        if store.has_points(root).await? {
            return Ok(false);
        }
        let mut unused = BTreeSet::from_iter(store.digests(root).await?);
        let (mut indexes, mut batching, mut after) = (BTreeSet::new(), Batching::of(BATCH), None);
        loop {
            let read = |count| async move { Ok(store.stacks_of_tree(root, after, count).await?) };
            let (stacks, count) = batching.read(read).await?;
            for stack in &stacks {
                if stack.updated_at.is_some_and(|time| time > quiet_since) {
                    return Ok(false);
                }
                stack.contents().for_each(|digest| _ = unused.remove(&digest));
                indexes.extend(stack.definitions().map(|definition| definition.files));
                for revision in &stack.history.revisions {
                    let Some(it) = self.archived(stack, revision).await? else { continue };
                    [it.template, it.environment, it.files]
                        .iter()
                        .for_each(|it| _ = unused.remove(it));
                    indexes.insert(it.files);
                }
            }
            after = stacks.last().filter(|_| stacks.len() == count).map(|last| last.id);
            if after.is_none() {
                break;
            }
        }
        for index in indexes {
            let text = store.content(root, &[index]).await?.remove(&index).unwrap_or_default();
            let files: BTreeMap<String, Digest> = serde_json::from_str(&text)
                .map_err(|_| Error::Internal(format!("the stored file {index} is unreadable")))?;
            files.values().for_each(|digest| _ = unused.remove(digest));
        }
        for (nth, digests) in (1..).zip(Vec::from_iter(unused).chunks(32)) {
            let tree = store.begin(root).await?;
            if tree.revision() != revision + nth {
                tree.rollback().await;
                return Ok(false);
            }
            tree.remove_contents(digests).await?;
        }
        Ok(true)
    }
}
