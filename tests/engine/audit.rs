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
}

fn apply<Id: Eq + Hash, R: Clone>(
    table: &mut HashMap<Id, R>,
    delta: &Delta<Id, R>,
    id: fn(&R) -> Id,
) {
    table.extend(delta.inserted.iter().chain(&delta.updated).map(|r| (id(r), r.clone())));
    for gone in &delta.removed {
        table.remove(gone);
    }
}

impl Audit {
    pub(crate) fn commit(&mut self, changes: &Changes) {
        apply(&mut self.stacks, &changes.stacks, |stack| stack.id);
        apply(&mut self.resources, &changes.resources, |resource| resource.id);
        apply(&mut self.points, &changes.points, |point| point.id);
        self.commits += 1;
        let now = Timestamp(0) + SystemTime::UNIX_EPOCH.elapsed().unwrap();
        let found = audit(self.stacks.values(), self.resources.values(), self.points.values(), now);
        self.violations.extend(found);
    }
}
