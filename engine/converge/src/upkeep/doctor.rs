//! Checking the first guarantee on a database that is in use.

use std::time::Duration;

use futures::future::BoxFuture;
use settle_schema::{Error, Rows, Schedule, StackId, Store, SyncPoint, Timestamp};

use super::audit;
use crate::Patience;

/// Workers that leave a point due for this long are too few, or their sweep is off.
const OVERDUE: Duration = Duration::from_secs(60);

/// What a walk through a database has found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Examination {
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

impl Examination {
    /// Looks at each tree that has work to do, under its lock. It changes nothing.
    pub fn of(store: &Store) -> BoxFuture<'_, Result<Self, crate::Error>> {
        Box::pin(async move {
            let (mut all, mut last) = (Self::default(), None);
            while let Some(stretch) =
                Patience::Brief.retry(|| store.next_stretch(last.clone())).await?
            {
                for root in Patience::Brief.retry(|| store.unsettled(&stretch)).await? {
                    let problems = Patience::Brief.retry(|| Box::pin(examine(store, root))).await?;
                    all.findings
                        .extend(problems.into_iter().map(|problem| Finding { root, problem }));
                    all.trees += 1;
                }
                last = Some(stretch);
            }
            Ok(all)
        })
    }
}

async fn examine(store: &Store, root: StackId) -> Result<Vec<String>, Error> {
    let read = async {
        let mut transaction = store.begin(root).await?;
        Ok((transaction.unsettled().await?, transaction.now()))
    };
    let (Rows { stacks, resources, points, .. }, now) = match read.await {
        Err(Error::NoSuchTree) => return Ok(Vec::new()),
        Err(error @ Error::Corrupt(_)) => return Ok(vec![error.to_string()]),
        other => other?,
    };
    let mut problems = audit(&stacks, &resources, &points, now);
    // A late look for twins may wait for the next worker without harm.
    if !resources.is_empty() || stacks.iter().any(|stack| !stack.is_settled()) {
        problems.extend(match store.peers().await?.is_empty() {
            true => Some("it is in progress, and no worker is alive".to_owned()),
            false => neglect(&points, now),
        });
    }
    Ok(problems)
}

fn neglect(points: &[SyncPoint], now: Timestamp) -> Option<String> {
    let overdue = |point: &SyncPoint| match point.schedule {
        Schedule::Due(time) => now.since(time),
        Schedule::Blocked(_) | Schedule::Claimed(_) => Duration::ZERO,
    };
    let longest = points.iter().map(overdue).max().filter(|longest| *longest > OVERDUE)?;
    Some(format!("a sync point has waited {} s for a worker", longest.as_secs()))
}
