//! A worker's result, and the one condition on which it is stored: that its claim still stands.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use settle_schema::{
    Awaited, Hook, Key, Map, Output, Position, Resource, ResourceId, SyncPoint, Task,
};

use super::{
    Acted, Assignment, Cause, NestedStart, Start, begin, child, claim, complete, discard, fail,
    finish, give_back, hand_over, hook, orphan, publish, repair, revoke, wait,
};
use crate::plan::{Graph, Intent};
use crate::tree::{Result, Tree};

/// What a worker did with a claim.
#[derive(Debug)]
pub struct Report {
    /// The point of the [`Assignment`].
    pub point: Arc<SyncPoint>,
    /// The action that it begins. One with no outside effects begins and ends in one report.
    pub intent: Option<Intent>,
    /// What its steps found out.
    pub learned: Option<Learned>,
    /// Set if it has changed something outside since it last knew that its claim stood.
    pub acted: Option<Box<Acted>>,
    /// What should happen now.
    pub next: Next,
}

/// What steps found out. It is stored whatever happens next.
#[derive(Debug)]
pub struct Learned {
    /// The worker's copy of the resource. Only its `object` is stored.
    pub resource: Resource,
    /// How far the action has come.
    pub progress: Value,
    /// Whether a create has come by a physical id that is not on record yet.
    pub unrecorded: bool,
}

/// What should happen to a point after a report.
#[derive(Debug)]
pub enum Next {
    /// The worker keeps its claim, perhaps to wait briefly for this.
    Hold(Option<String>),
    /// The point is left until the pause is over, or until it is woken.
    Park {
        /// The pause.
        pause: Duration,
        /// What it waits for.
        on: Option<String>,
    },
    /// The step failed in a way that may pass.
    Retry {
        /// Why.
        cause: Cause,
        /// How many steps in a row have failed, this one included.
        failures: u32,
    },
    /// The action is done, and leaves these attributes.
    Done(Map),
    /// The check is done, and could tell nothing.
    Unchecked,
    /// The create has failed, and is to be tried again once its object is gone.
    Discard(Cause),
    /// The point waits for this hook of this resource to be cleared.
    Pause(Hook, ResourceId),
    /// The point may not do what it was to. It fails, and its resource keeps its state.
    Refuse(Cause),
    /// No action is needed: the name stands for this resource.
    Keep(Arc<Resource>),
    /// Adopt an object whose create had failed, and leave it failed for an update to mend.
    AdoptFailed(Arc<Resource>),
    /// No action is needed: the resource is gone already, or needs no visit.
    Pass,
    /// It can begin nothing until another point has ended, and then decides again.
    Await(Box<Awaited>),
    /// The name takes over this resource of another name, and is decided again.
    TakeOver(Arc<Resource>),
    /// Nothing more can be given back to this resource.
    GivenBack {
        /// The resource. Without one, no hand-over is open.
        resource: Option<ResourceId>,
        /// The id of the object that now does its work.
        successor: Option<String>,
    },
    /// The root is converged on this graph once more.
    Revisit(Box<Graph>),
    /// The update cannot be made in place.
    Replace,
    /// The action starts an operation on its nested stack, and waits for it.
    StartNested(Box<NestedStart>),
    /// Everything has been reached, and these are the stack's outputs.
    Finish(Vec<Output>),
    /// The stack rolls back by this plan.
    RollBack(Box<Start>),
    /// The tree's events up to this position have been sent to its sinks.
    Published(Position),
    /// The tree's credential has been given back.
    Revoked,
    /// The point fails.
    Fail(Cause),
}

impl Report {
    /// Roughly how many sync points storing it concerns.
    pub fn weight(&self) -> usize {
        /// For a nested stack whose size only its records can tell.
        const GUESS: usize = 16;
        match &self.next {
            Next::StartNested(it) if it.start.definition.is_some() => {
                1 + it.start.graph.nodes.len()
            }
            Next::StartNested(_) => GUESS,
            _ => 1,
        }
    }

    /// The records that storing it will most likely need, so that one read can fetch them.
    fn reads(&self) -> Vec<Key> {
        let point = &self.point;
        let mut keys = vec![Key::Point(point.id), Key::Stack(point.stack)];
        match &point.task {
            Task::Converge { name } | Task::Adjust { name, .. } | Task::Repair { name, .. } => {
                keys.push(Key::ResourcesNamed(point.stack, name.clone()))
            }
            Task::CleanUp { resource }
            | Task::CleanUpNested { resource }
            | Task::Visit { resource } => keys.push(Key::Resource(*resource)),
            // Its failure must be stored even if its stack is too large to read.
            Task::Finish if matches!(self.next, Next::Finish(_)) => {
                keys.push(Key::ResourcesOfStack(point.stack));
                keys.push(Key::PointsOfStack(point.stack));
            }
            Task::Copy { .. }
            | Task::Finish
            | Task::NextBatch(_)
            | Task::GiveBack
            | Task::Revisit
            | Task::Rollback
            | Task::Publish { .. }
            | Task::Revoke
            | Task::Timeout
            | Task::OrphanCheck { .. } => {}
        }
        if matches!(self.next, Next::Done(_) | Next::Keep(_) | Next::AdoptFailed(_) | Next::Pass) {
            keys.extend(point.dependents.iter().copied().map(Key::Point));
        }
        keys
    }
}

/// Stores a result, and answers with the claim if the worker still has it.
///
/// A report whose claim has lapsed, a repeat included, is not stored. But a physical id that only it
/// knows would be lost, and a call that it has made may have come late, so those are looked into.
pub fn report(tree: &mut Tree, report: &Report) -> Result<Option<Assignment>> {
    tree.need(report.reads())?;
    let id = report.point.id;
    if !tree.find_point(id)?.is_some_and(|point| point.is_claimed_as(&report.point)) {
        // Without a marker, an id that no call has brought may be that of someone else's object.
        let is_ours = |made| report.acted.is_some() || tree.type_is(made, |it| it.carries_marker);
        if let Some(learned) =
            report.learned.as_ref().filter(|it| it.unrecorded && is_ours(&it.resource))
        {
            orphan::after_lost_claim(tree, &learned.resource)?;
        }
        if let Some(acted) = &report.acted {
            repair::after_late_call(tree, acted)?;
        }
        return Ok(None);
    }
    if hand_over::is_outdated(tree, report)? {
        return hand_over::look_again(tree, id, None).map(|()| None);
    }
    if let Some(intent) = &report.intent {
        begin::begin(tree, id, intent)?;
    }
    if let Some(learned) = &report.learned {
        begin::learn(tree, id, learned)?;
    }
    if matches!(report.next, Next::Hold(Some(_)) | Next::Park { on: Some(_), .. }) {
        wait::move_on(tree, id)?;
    }
    match &report.next {
        Next::Hold(on) => {
            if wait::go_on(tree, id, on.as_deref())? {
                return claim::renew(tree, id).map(Some);
            }
        }
        Next::Park { pause, on } => wait::park(tree, id, *pause, on.as_deref())?,
        Next::Retry { cause, failures } => wait::retry(tree, id, cause, *failures)?,
        Next::Done(attributes) => complete::done(tree, id, attributes, None)?,
        Next::Unchecked => {
            let point = tree.point(id)?;
            let resource = tree.resource(begin::begun(&point)?.resource)?;
            let remark = format!("CHECK not supported for {}", resource.type_name);
            complete::done(tree, id, &Map::new(), Some(remark))?;
        }
        Next::Discard(cause) => discard::begin(tree, id, cause)?,
        Next::Pause(hook, resource) => hook::pause(tree, id, *hook, *resource)?,
        Next::Refuse(cause) => fail::refuse(tree, id, cause)?,
        Next::Keep(resource) => complete::keep(tree, id, resource)?,
        Next::AdoptFailed(resource) => complete::adopt_failed(tree, id, resource)?,
        Next::Pass => super::point::end(tree, id)?,
        Next::Await(awaited) => hand_over::look_again(tree, id, Some(awaited.clone()))?,
        Next::TakeOver(resource) => hand_over::take_over(tree, id, resource)?,
        Next::GivenBack { resource, successor } => {
            give_back::close(tree, id, *resource, successor.clone())?
        }
        Next::Revisit(graph) => finish::revisit(tree, id, graph)?,
        Next::Replace => complete::replace(tree, id)?,
        Next::StartNested(nested) => child::start_nested(tree, id, nested)?,
        Next::Finish(outputs) => finish::finish(tree, id, outputs)?,
        Next::RollBack(start) => finish::roll_back(tree, id, start)?,
        Next::Published(sent) => publish::advance(tree, id, *sent)?,
        Next::Revoked => revoke::end(tree, id),
        Next::Fail(cause) => fail::fail(tree, id, cause)?,
    }
    Ok(None)
}
