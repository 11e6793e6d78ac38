//! Failing a resource, and with it a stack.

use settle_schema::{
    Action, ChildWait, FailureReason, Interrupt, Pause, Phase, PointId, ResourceId, Stack, StackId,
    State, Status, SyncPoint, Task,
};

use super::{
    Subject, adjust, child, deadline, event, give_back, hand_over, orphan, point, publish, repair,
    revoke, skip, stop,
};
use crate::FailureKind;
use crate::text::abridge;
use crate::tree::{Result, Tree};

/// How much of a failure's message is kept, in bytes.
const MAX_MESSAGE: usize = 2 << 20;

/// Why a point fails.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    /// The class of the error.
    pub kind: String,
    /// The resource at fault within the point's nested stack. Empty if the point's own is.
    pub path: Vec<String>,
    /// The cause in words.
    pub message: String,
}

impl Cause {
    /// A cause that lies in the point's own resource.
    pub fn new(kind: impl Into<String>, message: impl Into<String>) -> Self {
        Self { kind: kind.into(), path: Vec::new(), message: message.into() }
    }

    pub(super) fn into_failure(self, action: Action) -> FailureReason {
        let message = abridge(&self.message, MAX_MESSAGE).into_owned();
        FailureReason { kind: self.kind, path: self.path, message, action }
    }
}

impl From<FailureReason> for Cause {
    fn from(failure: FailureReason) -> Self {
        Self { kind: failure.kind, path: failure.path, message: failure.message }
    }
}

impl From<Interrupt> for Cause {
    fn from(interrupt: Interrupt) -> Self {
        match interrupt {
            Interrupt::Superseded => Self::new("Superseded", "A later operation took over"),
            Interrupt::Cancelled => Self::new("Cancelled", "The operation was cancelled"),
        }
    }
}

/// Fails a point. That fails its stack only if its traversal is still the stack's own.
pub(super) fn fail(tree: &mut Tree, id: PointId, cause: &Cause) -> Result<()> {
    fail_point(tree, id, cause, false)
}

/// Fails a point that may not do what it was to. Its resource keeps its state.
pub(super) fn refuse(tree: &mut Tree, id: PointId, cause: &Cause) -> Result<()> {
    fail_point(tree, id, cause, true)
}

fn fail_point(tree: &mut Tree, id: PointId, cause: &Cause, refused: bool) -> Result<()> {
    let point = tree.point(id)?;
    if stop::is_orphan_check(&point) {
        return orphan::fail(tree, id, cause);
    }
    if matches!(point.task, Task::Publish { .. }) {
        return publish::end(tree, id);
    }
    if point.task == Task::Revoke {
        revoke::end(tree, id);
        return Ok(());
    }
    let stack = tree.stack(point.stack)?;
    let stack_action =
        if point.task == Task::Rollback { Action::Rollback } else { stack.state.action };
    let giver = hand_over::other_name(tree, &point)?.filter(|_| point.task != Task::GiveBack);
    let cause = &match &giver {
        Some(name) => Cause {
            message: format!("{name} could not make way: {}", cause.message),
            ..cause.clone()
        },
        None => cause.clone(),
    };
    let failure = match resource_of(tree, &point, giver.is_some())? {
        Some(resource) => {
            record_on_resource(tree, &point, resource, stack_action, cause.clone(), refused)?
        }
        None => cause.clone().into_failure(stack_action),
    };
    orphan::after_failure(tree, &point)?;
    repair::after_failure(tree, &point)?;
    if matches!(point.task, Task::Adjust { .. }) {
        return adjust::end(tree, id);
    }
    if point.task == Task::GiveBack {
        return give_back::after_failure(tree, id);
    }
    if point.detached {
        return point::end(tree, id);
    }
    // That one old resource must stay is no reason to leave the others half updated.
    if skip::continues_after_failure(&stack, &point)
        || (refused && matches!(point.task, Task::CleanUp { .. }))
    {
        return skip::after_failure(tree, id, failure);
    }
    tree.remove_point(id);
    let points = tree.points_of(stack.id)?;
    stop::detach(tree, &points)?;
    let undoes = give_back::schedule(tree, &stack)? || matches!(point.task, Task::Converge { .. });
    if undoes && fail_after_repairs(tree, &stack, &failure)? {
        return Ok(());
    }
    record_failure(tree, stack.id, stack_action, failure, stack.rollback_on_failure)
}

/// If a stopped traversal has left hand-overs to undo, keeps its failure until they are undone. So
/// whoever reads FAILED finds the old objects in service. False if there is nothing to wait for.
fn fail_after_repairs(tree: &mut Tree, stack: &Stack, failure: &FailureReason) -> Result<bool> {
    let mut repairs = tree.points_of(stack.id)?;
    repairs.retain(|point| repair::is_repair(point) || point.task == Task::GiveBack);
    if repairs.is_empty() || tree.now() >= stack.traversal.deadline {
        return Ok(false);
    }
    tree.stack_mut(stack.id)?.traversal.failure.get_or_insert_with(|| failure.clone());
    let mut last = point::new(tree.new_id(), stack, Task::Finish, tree.now());
    for repair in repairs {
        tree.point_mut(repair.id)?.dependents.push(last.id);
        point::block(&mut last);
        deadline::guard(tree, stack, &repair)?;
    }
    tree.add_point(last);
    Ok(true)
}

/// Stops a tree's traversals and fails its root. Cloud actions finish, unless `even_outside`.
pub(crate) fn cancel(tree: &mut Tree, roll_back: bool, even_outside: bool) -> Result<()> {
    let root = tree.root();
    stop::stop(tree, root, Interrupt::Cancelled, even_outside)?;
    let stack = tree.stack(root)?;
    if stack.state.is_in_progress() {
        let failure = Cause::from(Interrupt::Cancelled).into_failure(stack.state.action);
        return fail_stack(tree, root, stack.state.action, failure, roll_back);
    }
    give_back::schedule(tree, &stack)?;
    schedule_rollback(tree, root, roll_back)
}

/// The resource that a point works on, or works `for_subject`.
fn resource_of(
    tree: &mut Tree,
    point: &SyncPoint,
    for_subject: bool,
) -> Result<Option<ResourceId>> {
    Ok(match (point.begun.as_ref().filter(|_| !for_subject), point::subject(&point.task)) {
        (Some(begun), _) => Some(begun.resource),
        (None, Subject::Record(id)) => tree.find_resource(id)?.map(|r| r.id),
        (None, Subject::Name(name)) => {
            tree.resources_named(point.stack, name)?.iter().find(|r| r.current).map(|r| r.id)
        }
        (None, Subject::None) => None,
    })
}

/// Records a point's failure with its resource: as its state if the point was to change that, and
/// otherwise only as an event, so that the next update finds the resource as it is.
fn record_on_resource(
    tree: &mut Tree,
    point: &SyncPoint,
    id: ResourceId,
    stack_action: Action,
    mut cause: Cause,
    refused: bool,
) -> Result<FailureReason> {
    let resource = tree.resource(id)?;
    let work = point.begun.as_ref().map(|begun| begun.work);
    // A clean-up that fails before its intent has deleted nothing, and a rollback may want the
    // resource back. So the action is DELETE only if that has begun, or there is no way back.
    let action = match &resource.state {
        _ if matches!(point.task, Task::Adjust { .. }) => Action::Signal,
        _ if work.is_none() && (stack_action == Action::Delete || stack_action.is_visit()) => {
            stack_action
        }
        State { action: Action::Init, .. } if stack_action == Action::Adopt => Action::Adopt,
        State { action: Action::Init, .. } => Action::Create,
        State { status: Status::Complete, .. } => Action::Update,
        State { action, status: Status::Failed(_) } if action.is_visit() => Action::Update,
        State { action, .. } => *action,
    };
    let untouched = refused
        || matches!(point.pause, Pause::At(..))
        || (matches!((&point.task, work), (Task::Visit { .. }, None))
            && FailureKind::of(&cause.kind) != FailureKind::Unhealthy)
        || (repair::is_repair(point) && work.is_none())
        || action == Action::Signal
        || (resource.is_marked_unhealthy() && action != Action::Delete)
        || (resource.is_found_broken() && !matches!(action, Action::Delete | Action::Check));
    if !untouched {
        tree.resource_mut(id)?.tries = 1 + point.discarded + point.retries;
        return fail_resource(tree, id, action, cause);
    }
    let within = cause.clone().into_failure(action);
    let reason = if within.path.is_empty() { within.message } else { within.to_string() };
    event::tell(tree, &resource, (action, Phase::Failed), &reason)?;
    cause.path.insert(0, resource.name.clone());
    Ok(cause.into_failure(action))
}

pub(super) fn fail_resource(
    tree: &mut Tree,
    id: ResourceId,
    action: Action,
    mut cause: Cause,
) -> Result<FailureReason> {
    cause.path.insert(0, tree.resource(id)?.name.clone());
    let failure = cause.into_failure(action);
    event::set_resource(tree, id, State { action, status: Status::Failed(failure.clone()) })?;
    Ok(failure)
}

/// Fails a stack at once. Actions under way run on; nothing more begins.
pub(super) fn fail_stack(
    tree: &mut Tree,
    id: StackId,
    action: Action,
    failure: FailureReason,
    roll_back: bool,
) -> Result<()> {
    let points = tree.points_of(id)?;
    stop::detach(tree, &points)?;
    let stack = tree.stack(id)?;
    give_back::schedule(tree, &stack)?;
    record_failure(tree, id, action, failure, roll_back)
}

/// Fails a stack whose traversal has been stopped.
fn record_failure(
    tree: &mut Tree,
    id: StackId,
    action: Action,
    failure: FailureReason,
    roll_back: bool,
) -> Result<()> {
    let failure = tree.stack_mut(id)?.traversal.failure.take().unwrap_or(failure);
    event::set_stack(tree, id, State { action, status: Status::Failed(failure.clone()) })?;
    schedule_rollback(tree, id, roll_back)?;
    child::tell_parent(tree, id, ChildWait::Failed(failure))
}

/// Records that a failed stack is to be rolled back, as a point, so that no crash can lose it.
fn schedule_rollback(tree: &mut Tree, id: StackId, wanted: bool) -> Result<()> {
    let stack = tree.stack_mut(id)?;
    let owed = wanted && matches!(stack.state.action, Action::Create | Action::Update);
    stack.traversal.rollback_pending = owed;
    if owed {
        let stack = tree.stack(id)?;
        let point = point::new(tree.new_id(), &stack, Task::Rollback, tree.now());
        tree.add_point(point);
    }
    Ok(())
}
