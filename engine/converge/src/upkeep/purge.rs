//! Forgetting deleted stacks, old events and old receipts.

use std::time::Duration;

use futures::future::BoxFuture;
use settle_schema::{EntryKind, Error, Key, StackId, Store, Timestamp, Transaction};

/// For how long history is kept. `None` is for ever.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Retention {
    /// A deleted stack, with all its records.
    pub deleted: Option<Duration>,
    /// An event that is not among its tree's latest, and the receipt of a request.
    pub events: Option<Duration>,
}

impl Retention {
    /// Removes what has been kept for long enough. Any number of processes may do so at once.
    pub fn purge(self, store: &Store) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async move {
            let now = store.now().await?;
            let ago = |age| Timestamp(now.0 - (Timestamp(0) + age).0);
            // A stack stays until its notifications are sent, unless nobody is to send them.
            let ([notifies, _], mut last) = (store.switches().await?, None);
            while let Some(range) = store.next_tree_range(last).await? {
                if let Some(time) = self.deleted.map(ago) {
                    for (root, stack) in store.deleted_by(&range, time).await? {
                        if !notifies
                            || store.count_entries(root, EntryKind::Notification).await? == 0
                        {
                            repeat(store, root, |tree| Box::pin(erase(tree, root, stack))).await?;
                        }
                    }
                }
                if let Some(time) = self.events.map(ago) {
                    for root in store.trimmable(&range, time).await? {
                        repeat(store, root, |tree| tree.trim(time)).await?;
                    }
                }
                last = Some(range);
            }
            Ok(())
        })
    }
}

/// Runs transactions on a tree until one says that there is no more to do.
async fn repeat(
    store: &Store,
    root: StackId,
    batch: impl Fn(Transaction) -> BoxFuture<'static, Result<bool, Error>>,
) -> Result<(), Error> {
    loop {
        match async { batch(store.begin(root).await?).await }.await {
            Ok(true) => {}
            Ok(false) | Err(Error::NoSuchTree) => return Ok(()),
            // One tree's damage must not stop the purge of the others.
            Err(error @ Error::Corrupt(_)) => {
                tracing::error!(%root, %error, "cannot purge a stack");
                return Ok(());
            }
            Err(error) => return Err(error),
        }
    }
}

/// Removes a part of a deleted stack, unless something still needs it.
async fn erase(mut tree: Transaction, root: StackId, id: StackId) -> Result<bool, Error> {
    let points = if id == root { Key::PointsOfTree(id) } else { Key::PointsOfStack(id) };
    let rows = tree.read(&[Key::Stack(root), Key::Stack(id), points]).await?;
    let Some(stack) = rows.stacks.iter().find(|stack| stack.id == id) else { return Ok(false) };
    let is_listed = rows.stacks.iter().any(|stack| stack.snapshots.contains(&id));
    if stack.deleted_at.is_none() || !rows.points.is_empty() || is_listed {
        return Ok(false);
    }
    let Some(parent) = &stack.parent else { return tree.erase_tree().await };
    // A delete that was stopped may have left the resource that holds it.
    let name = parent.path.last().cloned().unwrap_or_default();
    let holders = tree.read(&[Key::ResourcesNamed(parent.stack, name)]).await?.resources;
    if holders.iter().any(|holder| holder.object.physical_id == Some(id.to_string())) {
        return Ok(false);
    }
    tree.erase_stack(id).await
}
