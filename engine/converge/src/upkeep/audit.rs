//! Checks on records that whatever is IN_PROGRESS has a sync point that will end it.

use std::collections::{HashMap, HashSet};

use settle_schema::{PointId, Resource, Schedule, Stack, SyncPoint, Task, Timestamp};

use crate::transition::only_concludes;

/// What would keep these stacks and resources in progress for ever, in words. `points` must be all
/// the sync points of their trees.
pub fn audit<'a>(
    stacks: impl IntoIterator<Item = &'a Stack>,
    resources: impl IntoIterator<Item = &'a Resource>,
    points: impl IntoIterator<Item = &'a SyncPoint>,
    now: Timestamp,
) -> Vec<String> {
    let points: Vec<_> = points.into_iter().collect();
    let mut wrong = check_graph(&points, now);

    let (mut actions, mut endings) = (HashMap::new(), HashSet::new());
    for point in &points {
        match (&point.task, &point.begun) {
            (Task::Finish | Task::Revisit | Task::Rollback, _) => {
                _ = endings.insert(point.traversal)
            }
            (Task::OrphanCheck { .. }, _) | (_, None) => {}
            (_, Some(begun)) => *actions.entry(begun.resource).or_insert(0) += 1,
        }
    }
    let mut names = HashSet::new();
    for Resource { id, stack, name, state, current, .. } in resources {
        let running = actions.get(id).copied().unwrap_or(0);
        if running > 1 || (state.is_in_progress() && running == 0) {
            wrong.push(format!("resource {name} ({id}) is {state}, with {running} actions"));
        }
        if *current && !names.insert((stack, name)) {
            wrong.push(format!("two resources are current as {name} in stack {stack}"));
        }
    }
    for stack in stacks {
        if !stack.is_settled() && !endings.contains(&stack.traversal.id) {
            let Stack { id, name, state, .. } = stack;
            wrong.push(format!("stack {name} ({id}) is {state}, and no sync point will end that"));
        }
    }
    wrong
}

/// Every point must be due or claimed, or wait only for points that will be.
fn check_graph(points: &[&SyncPoint], now: Timestamp) -> Vec<String> {
    let mut reports: HashMap<PointId, u32> = HashMap::new();
    for dependent in points.iter().flat_map(|point| &point.dependents) {
        *reports.entry(*dependent).or_default() += 1;
    }
    let mut wrong = Vec::new();
    for point @ SyncPoint { id, schedule, deadline, .. } in points {
        let coming = reports.get(id).copied().unwrap_or(0);
        match *schedule {
            Schedule::Blocked(count) if count != coming || count == 0 => {
                wrong.push(format!(
                    "sync point {id} waits for {count} reports, of {coming} to come"
                ));
            }
            Schedule::Due(_) | Schedule::Claimed(_) if coming > 0 => {
                wrong
                    .push(format!("sync point {id} is not blocked, with {coming} reports to come"));
            }
            Schedule::Due(time) if time > now.max(*deadline) && !only_concludes(point) => {
                wrong.push(format!("sync point {id} sleeps past its deadline"));
            }
            _ => {}
        }
    }

    let mut unreached: HashMap<_, _> = points.iter().map(|point| (point.id, *point)).collect();
    let mut free: Vec<_> =
        unreached.keys().copied().filter(|id| !reports.contains_key(id)).collect();
    while let Some(point) = free.pop() {
        for dependent in unreached.remove(&point).into_iter().flat_map(|point| &point.dependents) {
            let left = reports.entry(*dependent).or_insert(1);
            *left -= 1;
            free.extend((*left == 0).then_some(*dependent));
        }
    }
    if !unreached.is_empty() {
        wrong.push(format!("{} sync points wait for each other in a circle", unreached.len()));
    }
    wrong
}
