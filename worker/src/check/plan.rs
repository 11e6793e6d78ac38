//! Loading and evaluating: from a point to what is to be done about it.

use std::time::Duration;

use settle_converge::plan::{self, Destruction, Intent, Target, VisitStep};
use settle_converge::transition::{Cause, Next};
use settle_converge::{Detour, Error, Result, StackContext};
use settle_resources::Context;
use settle_schema::{Action, Hook, Key, Pause, Resource, ResourceId, SyncPoint, Task, Work};

use super::Stop;
use super::action::RunningAction;
use super::converge::converge;
use super::repair::repair;
use crate::Stage;
use crate::shared::Shared;

pub(super) enum Plan {
    /// There is nothing to step.
    Report(Next),
    Act(Box<RunningAction>),
}

impl Plan {
    pub(super) fn of(context: &StackContext, detour: Detour) -> Result<Self, Stop> {
        Ok(match detour {
            Detour::Report(next) => Self::Report(next),
            Detour::Act(intent) => {
                Self::Act(Box::new(RunningAction::begin(context, *intent, None)?))
            }
        })
    }
}

pub(super) async fn plan(
    worker: &Shared,
    context: &StackContext,
    point: &SyncPoint,
) -> Result<Plan, Stop> {
    let next = match (&point.task, &point.begun) {
        (Task::OrphanCheck { target, last }, Some(begun)) => {
            let owner = resource(context, target.id).await?;
            if !owner.as_ref().is_some_and(is_being_made) {
                let mut check = RunningAction::resume(context, (**target).clone(), begun)?;
                check.spare(kept(context, target).await?);
                check.make_orphan_check(owner.and_then(|owner| owner.object.physical_id), *last);
                return Ok(Plan::Act(Box::new(check)));
            }
            // Whatever has the marker may be about to go on record.
            Next::Park { pause: Duration::from_secs(1), on: None }
        }
        (_, Some(begun)) => {
            let Some(found) = resource(context, begun.resource).await? else {
                return Err(lost(context, point).await);
            };
            let mut action = RunningAction::resume(context, found, begun)?;
            if let Task::Adjust { request, .. } = &point.task {
                action.run.request = request.clone();
            }
            return act(context, action).await;
        }
        (Task::Converge { name }, None) => {
            return Box::pin(converge(worker, context, point, name)).await;
        }
        (Task::CleanUp { resource: id }, None) => match resource(context, *id).await? {
            // Another name has taken it over.
            Some(found) if found.stack != point.stack || !found.is_stale() => Next::Pass,
            Some(found) if pauses_before_delete(context, point, &found) => {
                Next::Pause(Hook::PreDelete, found.id)
            }
            Some(found) => {
                let implementation = context.implementation(&found)?;
                if let Some(refusal) = context.protection_of(&found).await? {
                    return Ok(Plan::Report(Next::Refuse(Cause::new(
                        refusal.kind,
                        refusal.message,
                    ))));
                }
                if let Some(cause) = context.missing_consent(Destruction::Delete, &found).await? {
                    return Ok(Plan::Report(Next::Refuse(cause)));
                }
                let intent = plan::delete(found, &*implementation, context.record().traversal.mode);
                if let Some(detour) = context.make_way_for_delete(&intent).await? {
                    return Plan::of(context, detour);
                }
                return act(context, RunningAction::begin(context, intent, None)?).await;
            }
            None => Next::Pass,
        },
        (Task::CleanUpNested { resource: id }, None) => match resource(context, *id).await? {
            Some(resource) => {
                let intent = Intent::new(resource, Work::CleanUp, false);
                return act(context, RunningAction::begin(context, intent, None)?).await;
            }
            None => Next::Pass,
        },
        (Task::Repair { name, late, .. }, None) => {
            return Box::pin(repair(worker, context, name, *late)).await;
        }
        (Task::Visit { resource: id }, None) => match resource(context, *id).await? {
            Some(found) => {
                let implementation = context.implementation(&found)?;
                match plan::visit(context.record().state.action, found, &*implementation) {
                    VisitStep::Act(intent) => {
                        return act(context, RunningAction::begin(context, *intent, None)?).await;
                    }
                    VisitStep::Skip => Next::Pass,
                    VisitStep::Unhealthy(why) => Next::Fail(Cause::new(Resource::UNHEALTHY, why)),
                    VisitStep::Refuse(why) => Next::Refuse(Cause::new("Error", why)),
                }
            }
            None => Next::Pass,
        },
        (Task::Copy { resource: id }, None) => {
            let Some(part) = resource(context, *id).await? else {
                return Err(lost(context, point).await);
            };
            let kind = context.implementation(&part)?;
            let target =
                Target::new(&part.type_name, &*kind, part.properties.clone(), part.options.clone());
            let intent = plan::create(part.id, &part, target);
            return act(context, RunningAction::begin(context, intent, None)?).await;
        }
        (Task::Finish, None) if !context.record().converges() => Next::Finish(Vec::new()),
        (Task::Finish, None) => {
            worker.probe(Stage::Evaluate, point)?;
            Next::Finish(context.outputs().await?)
        }
        (Task::GiveBack, None) => return Plan::of(context, context.give_back(point).await?),
        (Task::Revisit, None) => Next::Revisit(Box::new((&*context.blueprint().await?).into())),
        (Task::Rollback, None) => Next::RollBack(Box::new(context.rollback().await?)),
        (Task::Publish { after, until }, None) => {
            Next::Published(context.publish(*after, *until).await?)
        }
        (Task::Revoke, None) => {
            context.committed().await;
            worker.engine.revoke_credential(point.root).await?;
            Next::Revoked
        }
        (
            Task::OrphanCheck { .. } | Task::Adjust { .. } | Task::NextBatch(_) | Task::Timeout,
            None,
        ) => {
            return Err(missing(point).into());
        }
    };
    Ok(Plan::Report(next))
}

/// A type without markers may find, for a resource that has no id, the object of its replacement.
async fn act(context: &StackContext, mut action: RunningAction) -> Result<Plan, Stop> {
    if matches!(action.work, Work::Delete | Work::Discard)
        && !action.implementation.descriptor().carries_marker
    {
        let Resource { id, name, .. } = &action.resource;
        let named = context.resources_named(&[name]).await?;
        let replacement = named.into_iter().find(|other| other.current && other.id != *id);
        action.spare(replacement.and_then(|it| it.object.physical_id.clone()));
    }
    Ok(Plan::Act(Box::new(action)))
}

fn pauses_before_delete(context: &StackContext, point: &SyncPoint, resource: &Resource) -> bool {
    context.record().state.action == Action::Delete
        && point.pause == Pause::None
        && resource.options.hooks.contains(&Hook::PreDelete)
}

async fn resource(context: &StackContext, id: ResourceId) -> Result<Option<Resource>> {
    Ok(context.read(&[Key::Resource(id)]).await?.resources.pop())
}

/// The other objects that an orphan check must leave: those that are retained, and any that another
/// resource stands for. Read after the target, which may have been retained just now.
async fn kept(context: &StackContext, target: &Resource) -> Result<Vec<String>, Stop> {
    let keys = [Key::Stack(target.root), Key::ResourcesNamed(target.stack, target.name.clone())];
    let rows = context.read(&keys).await?;
    let mut kept = Vec::from_iter(rows.stacks.into_iter().flat_map(|root| root.retained));
    kept.extend(rows.resources.into_iter().filter_map(|it| it.object.physical_id));
    kept.extend(target.options.external_id.clone());
    // An object that is known by what it says may be that of a resource with another name.
    if let Some(id) = &target.object.physical_id
        && !context.implementation(target)?.descriptor().carries_marker
    {
        kept.extend(context.peers(id).await?.first().map(|_| id.clone()));
    }
    Ok(kept)
}

fn is_being_made(resource: &Resource) -> bool {
    resource.state.action == Action::Create && resource.state.is_in_progress()
}

/// Why a point's resource is not on record: the point has gone with it, or something is wrong.
pub(super) async fn lost(context: &StackContext, point: &SyncPoint) -> Stop {
    match context.read(&[Key::Point(point.id)]).await {
        Ok(rows) if rows.points.is_empty() => Stop::Over,
        Ok(_) => missing(point).into(),
        Err(error) => error.into(),
    }
}

pub(super) fn missing(point: &SyncPoint) -> Error {
    Error::Internal(format!("sync point {} has no resource to work on", point.id))
}
