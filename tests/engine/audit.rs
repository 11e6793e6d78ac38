//! A copy of the database, kept from its commits, on which "never stuck" is checked after each.

use std::{collections::HashMap, hash::Hash, time::SystemTime};

use settle_converge::audit;
use settle_schema::{
    Changes, Delta, PointId, Resource, ResourceId, Stack, StackId, SyncPoint, Timestamp,
};

#[derive(Default)]
pub(crate) struct Audit {
    pub(crate) stacks: HashMap<StackId, Stack>,
    pub(crate) resources: HashMap<ResourceId, Resource>,
    pub(crate) points: HashMap<PointId, SyncPoint>,
    pub(crate) commits: usize,
    pub(crate) violations: Vec<String>,
    /// For each tree, the revision of its latest commit, and what that has overwritten.
    latest: HashMap<StackId, (i64, Overwritten)>,
}

type Versions<Id, R> = Vec<(Id, Option<R>)>;
type Overwritten =
    (Versions<StackId, Stack>, Versions<ResourceId, Resource>, Versions<PointId, SyncPoint>);

fn versions<Id: Copy, R: Clone>(delta: &Delta<Id, R>, id: fn(&R) -> Id) -> Versions<Id, R> {
    let written = delta.inserted.iter().chain(&delta.updated).map(|r| (id(r), Some(r.clone())));
    written.chain(delta.removed.iter().map(|id| (*id, None))).collect()
}

/// Stores these versions, and answers with those that they replace.
fn swap<Id: Copy + Eq + Hash, R>(
    table: &mut HashMap<Id, R>,
    new: Versions<Id, R>,
) -> Versions<Id, R> {
    let swap = |(id, record)| match record {
        Some(record) => (id, table.insert(id, record)),
        None => (id, table.remove(&id)),
    };
    new.into_iter().map(swap).collect()
}

impl Audit {
    fn swap(&mut self, (stacks, resources, points): Overwritten) -> Overwritten {
        (
            swap(&mut self.stacks, stacks),
            swap(&mut self.resources, resources),
            swap(&mut self.points, points),
        )
    }

    /// It hears of a commit before the database does. If the worker dies in between, the next
    /// commit has the same revision, which tells that this one never was.
    pub(crate) fn commit(&mut self, root: StackId, revision: i64, changes: &Changes) {
        if let Some((_, before)) = self.latest.remove(&root).filter(|it| it.0 == revision) {
            self.swap(before);
        }
        let before = self.swap((
            versions(&changes.stacks, |stack| stack.id),
            versions(&changes.resources, |resource| resource.id),
            versions(&changes.points, |point| point.id),
        ));
        self.latest.insert(root, (revision, before));
        self.commits += 1;
        let now = Timestamp(0) + SystemTime::UNIX_EPOCH.elapsed().unwrap();
        let found = audit(self.stacks.values(), self.resources.values(), self.points.values(), now);
        self.violations.extend(found);
    }
}
