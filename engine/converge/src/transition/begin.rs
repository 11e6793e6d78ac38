//! Beginning an action, and recording what it finds out on the way.

use serde_json::Value;
use settle_schema::{Action, Begun, PointId, Resource, State, Status, SyncPoint, Task, Work};

use super::{Learned, event, limit};
use crate::{Error, Halt, Tree, plan::Intent};

/// Stores an intent. From here on the action belongs to its resource, not to its traversal.
pub(super) fn begin(tree: &mut Tree<'_>, id: PointId, intent: &Intent) -> Result<(), Halt> {
    let now = tree.now();
    let point = tree.point_mut(id)?;
    (point.deaths, point.retries) = (0, 0);
    point.begun = Some(Begun {
        resource: intent.resource.id,
        work: intent.work,
        outside: intent.outside,
        since: now,
        requires: intent.requires.clone(),
        progress: Value::Null,
        waiting_for: None,
        child: None,
    });
    let action = match intent.work {
        Work::Create => Action::Create,
        Work::Update => Action::Update,
        Work::Delete => Action::Delete,
        Work::Release | Work::Reclaim => {
            tree.resource_mut(intent.resource.id)?.custody = intent.resource.custody;
            return Ok(());
        }
    };
    if action != Action::Delete {
        let mut resource = intent.resource.clone();
        if action == Action::Create {
            resource.created_at = now;
        }
        promote(tree, resource)?;
    }
    event::set_resource(tree, intent.resource.id, State { action, status: Status::InProgress })
}

/// Stores a resource as the one that its name stands for. Any other is left to clean-up.
pub(super) fn promote(tree: &mut Tree<'_>, resource: Resource) -> Result<(), Halt> {
    limit::check("The resource's properties", &resource, limit::RECORD)?;
    for other in tree.resources_named(resource.stack, &resource.name)? {
        if other.id == resource.id || !other.current {
            continue;
        }
        match other.state.action {
            Action::Init => tree.remove_resource(other.id),
            _ => tree.resource_mut(other.id)?.current = false,
        }
    }
    tree.put_resource(Resource { current: true, ..resource });
    Ok(())
}

/// Stores an action's physical id, data and progress.
pub(super) fn learn(tree: &mut Tree<'_>, id: PointId, learned: &Learned) -> Result<(), Halt> {
    limit::check("The action's progress", &learned.progress, limit::PROGRESS)?;
    let object = &learned.resource.object;
    let point = tree.point_mut(id)?;
    let begun = begun_mut(point)?;
    let mut advanced = begun.progress != learned.progress;
    begun.progress = learned.progress.clone();

    if let Task::Hunt { quarry, .. } = &mut point.task {
        advanced |= quarry.object != *object;
        quarry.object = object.clone();
    } else if tree.resource(learned.resource.id)?.object != *object {
        advanced = true;
        let resource = tree.resource_mut(learned.resource.id)?;
        let grew = resource.object.data != object.data;
        resource.object = object.clone();
        if grew {
            limit::check("The resource's data", resource, limit::RECORD)?;
        }
    }
    if advanced {
        tree.point_mut(id)?.deaths = 0;
    }
    Ok(())
}

pub(super) fn begun(point: &SyncPoint) -> Result<&Begun, Halt> {
    point.begun.as_ref().ok_or_else(not_begun)
}

pub(super) fn begun_mut(point: &mut SyncPoint) -> Result<&mut Begun, Halt> {
    point.begun.as_mut().ok_or_else(not_begun)
}

fn not_begun() -> Halt {
    Error::Internal("a step was reported for an action that has not begun".into()).into()
}
