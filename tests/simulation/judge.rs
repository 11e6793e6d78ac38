//! The guarantees, checked at every commit. The cloud checks the sixth, order, at every call.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use settle_converge::audit;
use settle_schema::{
    Action, Changes, ChildWait, Digest, FailureReason, Phase, PointId, Schedule, Stack, StackId,
    SyncPoint, Task, TraversalId,
};

use crate::{
    process::Process,
    templates::Contents,
    thing::{A_SIGNAL, IN_ERROR, STOPPED},
    world::World,
};

/// The message of every injected error.
pub(crate) const BUG: &str = "a simulated bug";

#[derive(Default)]
pub(crate) struct Judge {
    /// The claims whose check has met a bug.
    pub(crate) must_fail: BTreeSet<(PointId, u64)>,
    /// What each request to create or update asks for.
    pub(crate) wanted: BTreeMap<String, Contents>,
    /// Whether an operation was given less time than it may need.
    pub(crate) hurried: bool,
    /// What each definition asks for.
    defined: BTreeMap<[Digest; 2], Contents>,
    /// The operation that each request began.
    begun: BTreeMap<String, TraversalId>,
}

/// Whether the failure of a point is that of its stack.
pub(crate) fn can_fail(point: &SyncPoint) -> bool {
    matches!(
        point.task,
        Task::Converge { .. } | Task::CleanUp { .. } | Task::CleanUpNested { .. } | Task::Finish
    )
}

/// Applies a commit, and checks it.
pub(crate) fn commit(world: &mut World, process: &Process, root: StackId, changes: &Changes) {
    world.count("commits");
    narrate(world, process, changes);
    let touched =
        changes.points.updated.iter().map(|point| &point.id).chain(&changes.points.removed);
    let before = Vec::from_iter(touched.filter_map(|id| world.tables.points.get(id).cloned()));
    if !world.tables.apply(root, changes) {
        world.violate("a record is inserted twice, or updated when it is not there".into());
    }
    let mut wrong = never_stuck(world);
    for point in &before {
        wrong.extend(never_silent(world, process, point, changes));
    }
    wrong.extend(nothing_forgotten(world));
    let failures = changes.stacks.updated.iter().filter_map(|stack| stack.state.failure());
    for failure in
        failures.chain(changes.resources.updated.iter().filter_map(|it| it.state.failure()))
    {
        wrong.extend(no_crash_is_a_failure(world, failure));
    }
    for stack in changes.stacks.inserted.iter().chain(&changes.stacks.updated) {
        if stack.id == root {
            wrong.extend(counts_once(world, stack));
            wrong.extend(crate::losses::follow(world, stack));
            if matches!(stack.state.action, Action::Create | Action::Update) {
                let wanted = world.judge.wanted[&stack.traversal.request].clone();
                world.judge.defined.insert(digests(stack), wanted);
            }
        }
    }
    for event in
        changes.events.iter().filter(|event| event.stack == root && event.resource.is_none())
    {
        world.count(&format!("{}_{}", event.action, event.phase.as_str()));
        if event.phase == Phase::Complete {
            wrong.extend(completion_is_true(world, root));
        }
    }
    wrong.into_iter().for_each(|what| world.violate(what));
}

fn digests(stack: &Stack) -> [Digest; 2] {
    [stack.definition.template, stack.definition.files]
}

fn narrate(world: &mut World, process: &Process, changes: &Changes) {
    world.note(format_args!("{} commits", process.name));
    for it in &changes.events {
        let (name, id) =
            (it.resource.as_deref().unwrap_or("."), it.physical_id.as_deref().unwrap_or(""));
        world.note(format_args!(
            "  {:?} {name} {id} {}_{}: {}",
            it.stack_path,
            it.action,
            it.phase.as_str(),
            it.reason
        ));
    }
    for point in changes.points.inserted.iter().chain(&changes.points.updated) {
        let SyncPoint { id, schedule, epoch, task, .. } = point;
        match task {
            Task::OrphanCheck { target, last } => world.note(format_args!(
                "  {id}/{epoch} {schedule:?} orphan check {} {last}",
                target.name
            )),
            _ => world.note(format_args!("  {id}/{epoch} {schedule:?} {task:?}")),
        }
    }
    changes.points.removed.iter().for_each(|id| world.note(format_args!("  {id} ends")));
}

/// Beyond what `settle doctor` checks, no point sleeps through what it waits for.
fn never_stuck(world: &World) -> Vec<String> {
    let tables = &world.tables;
    let mut wrong = audit(
        tables.stacks.values(),
        tables.resources.values(),
        tables.points.values(),
        world.now(),
    );
    // The longest pause of a point that is being retried, or whose workers keep dying.
    let soon = world.now() + Duration::from_secs(130);
    for point in tables.points.values() {
        let (Schedule::Due(due), Some(begun)) = (point.schedule, &point.begun) else { continue };
        let has_come = match &begun.child {
            Some(ChildWait::Running { stack, traversal }) => {
                let child = &tables.stacks[stack];
                child.traversal.id != *traversal || !child.state.is_in_progress()
            }
            Some(_) => true,
            None => {
                begun.waiting_for.as_deref() == Some(A_SIGNAL)
                    && !tables.resources[&begun.resource].inbox.is_empty()
            }
        };
        if due > soon && (has_come || point.interrupt.is_some()) {
            wrong.push(format!("{} sleeps on, though what it waits for has come", point.id));
        }
    }
    wrong
}

/// A claim whose check met a bug ends in a failure, unless its worker dies first.
fn never_silent(
    world: &mut World,
    process: &Process,
    before: &SyncPoint,
    changes: &Changes,
) -> Option<String> {
    let Schedule::Claimed(holder) = before.schedule else { return None };
    let after = world.tables.points.get(&before.id);
    if after.is_some_and(|after| (after.schedule, after.epoch) == (before.schedule, before.epoch)) {
        return None;
    }
    let was_taken = after.is_some_and(|after| after.deaths > before.deaths);
    let stack = &world.tables.stacks[&before.stack];
    let still_counts = stack.traversal.id == before.traversal
        && stack.state.failure().or(stack.traversal.failure.as_ref()).is_none();
    if was_taken {
        world.count("takeovers");
    }
    let must_fail = world.judge.must_fail.contains(&(before.id, before.epoch));
    let is_heard = changes.events.iter().any(|event| event.phase == Phase::Failed);
    (must_fail && process.id() == Some(holder) && still_counts && !before.detached && !is_heard)
        .then(|| format!("the bug in {} fails nothing", before.id))
}

fn no_crash_is_a_failure(world: &mut World, failure: &FailureReason) -> Option<String> {
    let has_cause = match failure.kind.as_str() {
        IN_ERROR | "Superseded" | "Cancelled" => true,
        "InternalError" => failure.message.contains(BUG),
        // A check reports what earlier operations have left undone.
        "Error" => failure.message.ends_with("must be updated before a CHECK"),
        "Unhealthy" => ["its creation has failed", STOPPED].contains(&&*failure.message),
        "NoConsent" => {
            world.count("refusals for want of consent");
            !world.losses.unwilling.is_empty()
        }
        "Timeout" => {
            world.count("timeouts");
            world.judge.hurried
        }
        _ => false,
    };
    (!has_cause).then(|| format!("nothing asked for this failure: {failure}"))
}

/// Every object is on record, or bears a marker that will be looked for.
fn nothing_forgotten(world: &World) -> Option<String> {
    let quarries = world.tables.points.values().filter_map(|point| match &point.task {
        Task::OrphanCheck { target, .. } => Some(&**target),
        _ => None,
    });
    let records =
        Vec::from_iter(world.tables.resources.values().chain(quarries).map(|it| &it.object));
    let mut objects = world.cloud.objects.iter();
    let lost = objects.find(|(id, object)| {
        !records.iter().any(|record| {
            record.physical_id.as_ref() == Some(*id)
                || (record.in_doubt && record.marker.as_ref() == Some(&object.marker))
        })
    });
    lost.map(|(id, _)| format!("{id} is forgotten"))
}

/// However often a request is repeated, it begins one operation.
fn counts_once(world: &mut World, root: &Stack) -> Option<String> {
    let traversal = Some(&root.traversal).filter(|_| root.state.action != Action::Rollback)?;
    let first = *world.judge.begun.entry(traversal.request.clone()).or_insert(traversal.id);
    (first != traversal.id).then(|| format!("request {} is carried out twice", traversal.request))
}

/// When a root is COMPLETE, its records and the cloud hold what its request asked for.
fn completion_is_true(world: &World, root: StackId) -> Option<String> {
    let stack = &world.tables.stacks[&root];
    let nothing = Contents::new();
    let wanted = match stack.state.action {
        Action::Create | Action::Update => &world.judge.wanted[&stack.traversal.request],
        // The rollback of a create goes back to no definition that was asked for.
        Action::Rollback => world.judge.defined.get(&digests(stack)).unwrap_or(&nothing),
        Action::Delete => &nothing,
        _ => return None,
    };
    let mut missing = wanted.clone();
    for record in
        world.tables.resources.values().filter(|it| it.root == root && it.type_name == "Thing")
    {
        let Some(object) =
            record.object.physical_id.as_ref().and_then(|id| world.cloud.objects.get(id))
        else {
            return Some(format!(
                "the stack is {}, and {} has no object",
                stack.state, record.name
            ));
        };
        if let Some(what) = crate::losses::out_of_place(world, record) {
            return Some(format!("the stack is {}, and {what}", stack.state));
        }
        let given = record.properties["value"].as_str().unwrap();
        let fits = |(name, value): &(String, String)| {
            *name == object.name && value == given && (object.stale || *value == object.value)
        };
        match missing.iter().position(fits).filter(|_| object.ready) {
            Some(at) => drop(missing.remove(at)),
            None => {
                return Some(format!(
                    "the stack is {}, with {object:?} for {wanted:?}",
                    stack.state
                ));
            }
        }
    }
    (!missing.is_empty()).then(|| format!("the stack is {}, without {missing:?}", stack.state))
}
