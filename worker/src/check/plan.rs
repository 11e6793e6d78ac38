//! Loading and evaluating: from a point to what is to be done about it.

use std::time::Duration;

use settle_converge::{
    Current, Error, StackContext,
    plan::{self, Decision, Target},
    transition::Next,
};
use settle_resources::openstack::respell;
use settle_schema::{Action as Doing, Key, Resource, ResourceId, SyncPoint, Task, Work};

use super::{Stop, action::Action};
use crate::{Stage, worker::Shared};

pub(super) enum Plan {
    /// There is nothing to step.
    Report(Next),
    Act(Box<Action>),
}

pub(super) async fn plan(
    worker: &Shared,
    context: &StackContext,
    point: &SyncPoint,
) -> Result<Plan, Stop> {
    let next = match (&point.task, &point.begun) {
        (Task::Hunt { quarry, last }, Some(begun)) => {
            let owner = resource(context, quarry.id).await?;
            if !owner.as_ref().is_some_and(is_being_made) {
                let mut hunt = Action::resume(context, (**quarry).clone(), begun)?;
                hunt.make_hunt(owner.and_then(|owner| owner.object.physical_id), *last);
                return Ok(Plan::Act(Box::new(hunt)));
            }
            // Whatever bears the marker may be about to go on record.
            Next::Park { pause: Duration::from_secs(1), on: None }
        }
        (_, Some(begun)) => {
            let Some(found) = resource(context, begun.resource).await? else {
                return Err(lost(context, point).await);
            };
            return act(context, Action::resume(context, found, begun)?).await;
        }
        (Task::Converge { name }, None) => return converge(worker, context, point, name).await,
        (Task::CleanUp { resource: id }, None) => match resource(context, *id).await? {
            Some(found) => {
                let implementation = context.implementation(&found)?;
                let intent = plan::delete(found, &*implementation);
                return act(context, Action::begin(context, intent, None)?).await;
            }
            None => Next::Gone,
        },
        (Task::Finish, None) if context.record().state.action == Doing::Delete => {
            Next::Finish(Vec::new())
        }
        (Task::Finish, None) => {
            worker.probe(Stage::Evaluate, point)?;
            Next::Finish(context.outputs().await?)
        }
        (Task::Rollback, None) => Next::RollBack(Box::new(context.rollback().await?)),
        (Task::Revoke, None) => {
            worker.engine.revoke_credential(point.root).await?;
            Next::Revoked
        }
        (Task::Hunt { .. } | Task::Alarm, None) => return Err(missing(point).into()),
    };
    Ok(Plan::Report(next))
}

/// A type without markers may find, for a resource that has no id, the object of its replacement.
async fn act(context: &StackContext, mut action: Action) -> Result<Plan, Stop> {
    if action.work == Work::Delete && !action.implementation.carries_marker() {
        let Resource { id, name, .. } = &action.resource;
        let namesakes = context.resources_named(&[name]).await?;
        let heir = namesakes.into_iter().find(|other| other.current && other.id != *id);
        action.spare(heir.and_then(|heir| heir.object.physical_id));
    }
    Ok(Plan::Act(Box::new(action)))
}

async fn converge(
    worker: &Shared,
    context: &StackContext,
    point: &SyncPoint,
    name: &str,
) -> Result<Plan, Stop> {
    if context.record().traversal.id != point.traversal {
        // Superseded since it was claimed, and so dropped.
        return Err(Stop::Over);
    }
    let blueprint = context.blueprint().await?;
    let planned = blueprint.resources().get(name).ok_or_else(|| missing(point))?;
    let names: Vec<_> = planned.depends_on.iter().map(String::as_str).chain([name]).collect();
    let (mut known, mut others) = (Current::new(), Vec::new());
    for resource in context.resources_named(&names).await? {
        if resource.current {
            known.insert(resource.name.clone(), resource);
        } else if resource.name == name {
            others.push(resource);
        }
    }
    let Some(mut current) = known.remove(name) else { return Err(lost(context, point).await) };
    let mut requires: Vec<_> = known.values().map(|resource| resource.id).collect();
    requires.sort_unstable();

    worker.probe(Stage::Evaluate, point)?;
    let target = Target {
        type_name: &planned.type_name,
        implementation: &*planned.implementation,
        properties: context.properties(name, &mut known).await?,
        requires,
        undoing: context.record().traversal.undoing,
        must_replace: point.must_replace,
    };
    let schema = target.implementation.schema();
    if target.implementation.service().is_some() && current.implementation == schema.name {
        respell(schema, context, &mut current.properties, &target.properties).await?;
    }
    let catalog = worker.engine.catalog();
    Ok(match plan::decide(catalog, &current, &others, target, ResourceId::generate())? {
        Decision::Keep(resource) => Plan::Report(Next::Keep(Box::new(resource))),
        Decision::Act(intent) => {
            Plan::Act(Box::new(Action::begin(context, intent, planned.template.clone())?))
        }
    })
}

async fn resource(context: &StackContext, id: ResourceId) -> Result<Option<Resource>, Error> {
    Ok(context.read(&[Key::Resource(id)]).await?.resources.pop())
}

fn is_being_made(resource: &Resource) -> bool {
    resource.state.action == Doing::Create && resource.state.is_in_progress()
}

/// Why a point's resource is not on record: the point has gone with it, or something is wrong.
async fn lost(context: &StackContext, point: &SyncPoint) -> Stop {
    match context.read(&[Key::Point(point.id)]).await {
        Ok(rows) if rows.points.is_empty() => Stop::Over,
        Ok(_) => missing(point).into(),
        Err(error) => error.into(),
    }
}

fn missing(point: &SyncPoint) -> Error {
    Error::Internal(format!("sync point {} has no resource to work on", point.id))
}
