//! What the unfinished resources of a stack wait for. Their sync points tell.

use std::collections::{BTreeSet, HashMap};

use settle_schema::{
    ChildWait, Key, Pause, PointId, ResourceId, Schedule, Stack, SyncPoint, Task, Timestamp,
    WorkerId,
};

use crate::text::path;
use crate::transition::{Subject, subject};
use crate::{Engine, Result};

/// The most that are told.
const MOST: usize = 200;
/// The most predecessors that are named for each.
const NAMED: usize = 5;

/// A resource that is unfinished.
#[derive(Clone, Debug)]
pub struct Wait {
    /// The names that lead to it from the root, its own last.
    pub path: Vec<String>,
    /// What it waits for, in words.
    pub waiting_for: String,
    /// The worker that holds it, unless it is parked or has not begun.
    pub worker: Option<WorkerId>,
    /// When its action began.
    pub since: Option<Timestamp>,
    /// When it is next looked at, if it is parked and nothing wakes it.
    pub due: Option<Timestamp>,
    /// When it is out of time.
    pub deadline: Timestamp,
    /// How many of its tries have failed.
    pub failed_tries: u32,
}

impl Engine {
    /// The first of them, and how many more there are.
    pub(super) async fn waits(&self, top: &Stack) -> Result<(Vec<Wait>, usize)> {
        let points = self.read(&[Key::PointsOfTree(top.root)]).await?.points;
        let stacks = points.iter().map(|point| Key::Stack(point.stack));
        let keys: BTreeSet<_> =
            stacks.chain(points.iter().filter_map(resource).map(Key::Resource)).collect();
        let rows = self.read(&Vec::from_iter(keys)).await?;
        let paths: HashMap<_, _> =
            rows.stacks.iter().map(|stack| (stack.id, path(stack))).collect();
        let names: HashMap<_, _> =
            rows.resources.iter().map(|it| (it.id, it.name.as_str())).collect();
        let name = |point: &SyncPoint| match (&point.task, subject(&point.task)) {
            (Task::OrphanCheck { target, last }, _) => (!last).then(|| target.name.clone()),
            (Task::NextBatch(_), _) => Some("the batch before".to_owned()),
            (_, Subject::Name(name)) => Some(name.clone()),
            _ => Some((*names.get(&resource(point)?)?).to_owned()),
        };
        let mut before: HashMap<PointId, Vec<&SyncPoint>> = HashMap::new();
        for point in &points {
            point.dependents.iter().for_each(|id| before.entry(*id).or_default().push(point));
        }

        let within = |point: &SyncPoint| {
            paths.get(&point.stack).filter(|it| it.starts_with(path(top))).copied()
        };
        let mut own: Vec<_> =
            points.iter().filter_map(|it| Some((it, within(it)?, name(it)?))).collect();
        own.retain(|(it, ..)| !is_between_batches(it) || matches!(it.schedule, Schedule::Due(_)));
        own.sort_by_key(|(point, ..)| {
            (matches!(point.schedule, Schedule::Blocked(_)), waits_for_nested(point))
        });
        let more = own.len().saturating_sub(MOST);
        let wait = |(point, outer, own): (&SyncPoint, &[String], String)| {
            let earlier = before.get(&point.id).map_or(&[][..], Vec::as_slice);
            let mut named: Vec<_> = earlier.iter().take(NAMED).filter_map(|it| name(it)).collect();
            named
                .extend((earlier.len() > NAMED).then(|| format!("{} more", earlier.len() - NAMED)));
            Wait {
                path: [outer, Some(own).filter(|_| !is_between_batches(point)).as_slice()].concat(),
                waiting_for: words(point, &named),
                worker: if let Schedule::Claimed(worker) = point.schedule {
                    Some(worker)
                } else {
                    None
                },
                since: point.begun.as_ref().map(|begun| begun.since),
                due: match point.schedule {
                    Schedule::Due(time) if point.begun.is_some() && time < point.deadline => {
                        Some(time)
                    }
                    _ => None,
                },
                deadline: point.deadline,
                failed_tries: point.discarded + point.retries,
            }
        };
        let mut waits = Vec::from_iter(own.into_iter().take(MOST).map(wait));
        // These quote the failure of their last try.
        let retried = waits.iter_mut().filter(|it| it.failed_tries > 0);
        self.mask_messages(top.root, retried.map(|it| &mut it.waiting_for).collect()).await?;
        Ok((waits, more))
    }
}

fn resource(point: &SyncPoint) -> Option<ResourceId> {
    if let Subject::Record(id) = subject(&point.task) { Some(id) } else { None }
}

/// Such a wait is its group's.
fn is_between_batches(point: &SyncPoint) -> bool {
    matches!(point.task, Task::NextBatch(_))
}

fn waits_for_nested(point: &SyncPoint) -> bool {
    point.begun.as_ref().is_some_and(|begun| matches!(begun.child, Some(ChildWait::Running { .. })))
}

fn words(point: &SyncPoint, earlier: &[String]) -> String {
    match (point.schedule, point.pause, point.waiting_for()) {
        (Schedule::Blocked(_), ..) => earlier.join(", "),
        (_, Pause::At(hook, _), _) => format!("hook {hook} to be cleared"),
        (.., Some(said)) => said,
        _ if matches!(point.task, Task::OrphanCheck { .. }) => "a search for duplicates".to_owned(),
        (Schedule::Claimed(_), ..) => "a step to end".to_owned(),
        _ if point.discarded > 0 => "the pause before its next try".to_owned(),
        _ => "a worker".to_owned(),
    }
}
