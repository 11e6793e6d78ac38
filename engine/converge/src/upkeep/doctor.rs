//! Checking the first guarantee on a database that is in use.

use std::collections::HashMap;
use std::time::Duration;

use futures::future::BoxFuture;
use settle_schema::{Error, Key, Peer, Rows, Schedule, StackId, Store, SyncPoint, Timestamp};

use super::audit;
use crate::Retry;

/// Workers that leave a point due for this long are too few, or their sweep is off.
const OVERDUE: Duration = Duration::from_secs(60);

/// What a walk through a database has found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diagnosis {
    /// How many trees had work to do.
    pub trees: usize,
    /// What is wrong with them.
    pub findings: Vec<Finding>,
}

/// Something that keeps a tree from settling.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The root of the tree.
    pub root: StackId,
    /// What it is.
    pub problem: String,
}

impl Diagnosis {
    /// Looks at each tree that has work to do, under its lock. It changes nothing. If a dead worker
    /// holds a claim, it waits this long to see that taken over.
    pub fn of(store: &Store, takeover: Duration) -> BoxFuture<'_, Result<Self, crate::Error>> {
        Box::pin(async move {
            let (mut all, mut last, mut dead_claims) = (Self::default(), None, Vec::new());
            while let Some(range) = Retry::Brief.run(|| store.next_tree_range(last.clone())).await?
            {
                for root in Retry::Brief.run(|| store.unsettled(&range)).await? {
                    let (problems, own) =
                        Retry::Brief.run(|| Box::pin(examine(store, root))).await?;
                    all.findings
                        .extend(problems.into_iter().map(|problem| Finding { root, problem }));
                    all.trees += 1;
                    dead_claims.extend(own);
                }
                last = Some(range);
            }
            if !dead_claims.is_empty() {
                tokio::time::sleep(takeover).await;
                let keys = Vec::from_iter(dead_claims.iter().map(|point| Key::Point(point.id)));
                let mut held = Retry::Brief.run(|| store.read(&keys)).await?.points;
                let peers = Retry::Brief.run(|| store.peers()).await?;
                let claims =
                    HashMap::<_, _>::from_iter(dead_claims.iter().map(|it| (it.id, it.schedule)));
                held.retain(|point| {
                    claims[&point.id] == point.schedule && has_dead_holder(point, &peers)
                });
                all.findings.extend(held.into_iter().map(|SyncPoint { root, id, .. }| Finding {
                    root,
                    problem: format!("sync point {id} is held by a dead worker, and none takes it"),
                }));
            }
            Ok(all)
        })
    }
}

/// A tree's problems, and the claims of dead workers that others should be about to take.
async fn examine(store: &Store, root: StackId) -> Result<(Vec<String>, Vec<SyncPoint>), Error> {
    let read = async {
        let mut transaction = store.begin(root).await?;
        Ok((transaction.unsettled().await?, transaction.now()))
    };
    let (Rows { stacks, resources, mut points, .. }, now) = match read.await {
        Err(Error::NoSuchTree) => return Ok(Default::default()),
        Err(error @ Error::Corrupt(_)) => return Ok((vec![error.to_string()], Vec::new())),
        other => other?,
    };
    let (mut problems, peers) = (audit(&stacks, &resources, &points, now), store.peers().await?);
    // A late orphan check may wait for the next worker without harm.
    if !resources.is_empty() || stacks.iter().any(|stack| !stack.is_settled()) {
        problems.extend(match peers.is_empty() {
            true => Some("it is in progress, and no worker is alive".to_owned()),
            false => overdue_problem(&points, now),
        });
    }
    points.retain(|point| !peers.is_empty() && has_dead_holder(point, &peers));
    Ok((problems, points))
}

fn has_dead_holder(point: &SyncPoint, peers: &[Peer]) -> bool {
    matches!(point.schedule, Schedule::Claimed(holder) if peers.iter().all(|peer| peer.id != holder))
}

fn overdue_problem(points: &[SyncPoint], now: Timestamp) -> Option<String> {
    let overdue = |point: &SyncPoint| match point.schedule {
        Schedule::Due(time) => now.since(time),
        Schedule::Blocked(_) | Schedule::Claimed(_) => Duration::ZERO,
    };
    let longest = points.iter().map(overdue).max().filter(|longest| *longest > OVERDUE)?;
    Some(format!("a sync point has waited {} s for a worker", longest.as_secs()))
}
