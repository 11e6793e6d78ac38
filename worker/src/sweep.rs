//! Finding in the database the work that no message brought.
//!
//! This is why no stack can be stuck: whatever is lost, a point that is due or whose holder is dead
//! is found here, and goes the same way as a task that came over gRPC.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use settle_converge::PointRef;
use settle_schema::{DuePoint, Error, StackId};

use crate::{
    inbox::Source,
    jobs::Job,
    shared::{Shared, Trees},
};

/// The most points that one sweep looks at.
const PAGE: usize = 1024;

/// When a page is full, a sweep looks at this many other trees, and at so many points of each.
const OTHERS: usize = 64;

/// For this many intervals, a point is left to another worker that keeps committing to its tree.
const PATIENCE: u32 = 20;

pub(crate) async fn run(worker: Arc<Shared>, interval: Duration) {
    let mut revisions = HashMap::new();
    loop {
        let trees: Vec<_> = match &worker.trees {
            Trees::Only(roots) => roots.lock().iter().copied().map(Some).collect(),
            Trees::All => vec![None],
        };
        let mut pause = interval;
        for tree in trees {
            match sweep(&worker, tree, interval, &mut revisions).await {
                Ok(PAGE..) if worker.slots.free() > worker.inbox.len() => pause = interval / 10,
                Ok(_) => {}
                Err(error) => report(&error, "cannot sweep"),
            }
        }
        let _ = tokio::time::timeout(pause, worker.sweep_now.notified()).await;
    }
}

/// Queues the points that are this worker's to take, and answers how many it saw.
///
/// A due point is left to the worker that its tree prefers, until it is overdue by one interval and
/// the tree has had no commit since the last sweep. `revisions` has those of such trees at that sweep.
async fn sweep(
    worker: &Shared,
    tree: Option<StackId>,
    interval: Duration,
    revisions: &mut HashMap<StackId, i64>,
) -> Result<usize, Error> {
    let store = worker.engine.store();
    let mut backlog = store.backlog(tree, PAGE).await?;
    let seen = backlog.due.len().max(backlog.orphaned.len());
    if seen == 0 {
        return Ok(0);
    }
    if tree.is_none() && backlog.due.len() == PAGE {
        // A huge tree may fill the page for a long time.
        for root in store.trees_with_backlog(OTHERS).await? {
            if backlog.due.iter().all(|due| due.root != root) {
                backlog.due.extend(store.backlog(Some(root), OTHERS).await?.due);
            }
        }
    }
    let (ring, slots) = (worker.router.ring().await, worker.settings.slots);
    let mine = |root| tree.is_some() || ring.preferred(root).is_none_or(|id| id == worker.id);
    let others = BTreeSet::from_iter(backlog.due.iter().map(|due| due.root));
    let others = Vec::from_iter(others.into_iter().filter(|root| !mine(*root)));
    let now = if others.is_empty() { HashMap::new() } else { store.revisions(&others).await? };
    let before = std::mem::replace(revisions, now);
    let is_left = |due: &DuePoint| {
        let is_still = before.get(&due.root) == revisions.get(&due.root);
        due.overdue > interval * if is_still { 1 } else { PATIENCE }
    };
    let due = backlog.due.into_iter().filter(|due| mine(due.root) || is_left(due));
    let due = worker
        .inbox
        .limit_per_tree(due.map(|due| PointRef { root: due.root, point: due.id }), slots);
    let orphaned = backlog.orphaned.into_iter().map(|(root, point)| PointRef { root, point });
    worker.inbox.push_takeovers(orphaned.collect());
    worker.inbox.push(due, Source::Sweep);
    Ok(seen)
}

/// Releases the claims that this worker holds in the database but not in memory.
///
/// They come from commits whose reply was lost. No other worker may take them while this one
/// lives, so without this they would be held for ever.
pub(crate) async fn release_lost_claims(worker: Arc<Shared>) {
    loop {
        tokio::time::sleep(worker.settings.heartbeat_interval()).await;
        match worker.engine.store().claims_of(worker.id).await {
            Ok(mut claims) => {
                claims.retain(|(_, point)| !worker.claims.holds(*point));
                worker.submit(claims.into_iter().map(|(root, point)| (root, Job::Release(point))));
            }
            Err(error) => report(&error, "cannot list the worker's claims"),
        }
        worker.engine.tidy().await;
    }
}

/// An outage is logged once, by the heartbeat.
fn report(error: &Error, what: &str) {
    if error.is_transient() {
        tracing::debug!(%error, "{what}");
    } else {
        tracing::error!(%error, "{what}");
    }
}
