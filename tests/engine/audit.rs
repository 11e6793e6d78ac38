//! A copy of the database, kept from its commits, on which "never stuck" is checked after each.

use std::{collections::HashMap, hash::Hash};

use settle_schema::{
    Changes, Delta, PointId, Resource, ResourceId, Schedule, Stack, StackId, SyncPoint, Task,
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
        let found = self.check();
        self.violations.extend(found);
    }

    fn check(&self) -> Vec<String> {
        let mut wrong = Vec::new();
        let (mut reports, mut actions) = (HashMap::new(), HashMap::new());
        for point in self.points.values() {
            point.dependents.iter().for_each(|id| *reports.entry(*id).or_insert(0) += 1);
            if let Some(begun) = &point.begun
                && !matches!(point.task, Task::Hunt { .. })
            {
                *actions.entry(begun.resource).or_insert(0) += 1;
            }
        }
        for point in self.points.values() {
            let expected = reports.get(&point.id).copied().unwrap_or(0);
            let sound = match point.schedule {
                Schedule::Blocked(count) => count == expected && count > 0,
                Schedule::Due(time) => {
                    expected == 0 && (point.begun.is_none() || time <= point.deadline)
                }
                Schedule::Claimed(_) => expected == 0,
            };
            if !sound {
                wrong.push(format!("{expected} points will report to {point:?}"));
            }
        }
        let mut names = HashMap::new();
        for resource in self.resources.values() {
            let running = actions.get(&resource.id).copied().unwrap_or(0);
            if running > 1 || (resource.state.is_in_progress() && running == 0) {
                wrong.push(format!("{running} actions run on {resource:?}"));
            }
            if resource.current && names.insert((resource.stack, &resource.name), ()).is_some() {
                wrong.push(format!("two resources are current for {resource:?}"));
            }
        }
        for stack in self.stacks.values().filter(|stack| !stack.is_settled()) {
            let settles = |point: &SyncPoint| {
                point.traversal == stack.traversal.id
                    && matches!(point.task, Task::Finish | Task::Rollback)
            };
            if !self.points.values().any(settles) {
                wrong.push(format!("nothing will settle {} ({})", stack.name, stack.state));
            }
        }
        wrong
    }
}
