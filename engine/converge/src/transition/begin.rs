//! Beginning an action, and recording what it finds out on the way.

use serde_json::{Value, json};
use settle_resources::{Descriptor, Fields};
use settle_schema::{
    Action, Begun, Map, PointId, Resource, ResourceId, State, Status, SyncPoint, Task, Timestamp,
    Work,
};

use super::{Learned, event, hand_over, limit};
use crate::plan::Intent;
use crate::tree::{Result, Tree};
use crate::{Abort, Error};

/// Stores an intent. From here on the action belongs to its resource, not to its traversal.
pub(super) fn begin(tree: &mut Tree, id: PointId, intent: &Intent) -> Result<()> {
    let (now, resource) = (tree.now(), &intent.resource);
    let action = match intent.work {
        Work::Create => Some(Action::Create),
        Work::Update => Some(Action::Update),
        Work::Delete | Work::Discard | Work::Abandon => Some(Action::Delete),
        Work::Adopt if resource.options.external_id.is_none() => Some(Action::Adopt),
        Work::Adopt | Work::Check => Some(Action::Check),
        Work::Suspend => Some(Action::Suspend),
        Work::Resume => Some(Action::Resume),
        Work::Release | Work::Reclaim | Work::Acquire | Work::Adjust | Work::CleanUp => None,
    };
    match intent.work {
        Work::Create | Work::Adopt => {
            promote(tree, Resource { created_at: now, ..resource.clone() })?
        }
        Work::Update => promote(tree, resource.clone())?,
        work if work.is_hand_over() => hand_over::begin(tree, id, intent)?,
        _ => {}
    }
    if tree.type_is(resource, |kind| kind.plugin.is_some())
        && !tree.stack(resource.root)?.has_had_plugins
    {
        tree.stack_mut(resource.root)?.has_had_plugins = true;
    }
    if intent.is_import() {
        tree.stack_mut(resource.root)?.history.imported.extend(resource.object.physical_id.clone());
    }
    let stored = tree.resource_mut(resource.id)?;
    // The resource's own point may be paused at a hook, where a signal must find it.
    if !intent.work.is_hand_over() {
        stored.active_point = Some(id);
    }
    let signalled = stored.inbox != resource.inbox;

    let point = tree.point_mut(id)?;
    (point.deaths, point.retries, point.awaits) = (0, 0, None);
    // A signal that came after the worker read the resource has woken nobody.
    point.woken |= signalled;
    point.handed_over |= intent.work.is_hand_over();
    let claims = intent.claims.iter().map(|claim| json!(claim)).collect();
    let begun = new(resource.id, intent.work, intent.outside, now);
    point.begun = Some(Begun { requires: intent.requires.clone(), claims, ..begun });
    let Some(action) = action else { return Ok(()) };
    let attempt = Some(point.discarded + 1).filter(|&nth| nth > 1 && action == Action::Create);
    let remark = attempt.map(|nth| format!("state changed (attempt {nth})"));
    event::remark_on(tree, resource.id, State { action, status: Status::InProgress }, remark)
}

/// The record of an action that has had no step.
pub(super) fn new(resource: ResourceId, work: Work, outside: bool, since: Timestamp) -> Begun {
    let (requires, progress, waiting_for, child) = (Vec::new(), Value::Null, None, None);
    Begun {
        resource,
        work,
        outside,
        since,
        requires,
        claims: Vec::new(),
        progress,
        waiting_for,
        child,
    }
}

/// Stores a resource as the one that its name stands for. Any other is left to clean-up.
pub(super) fn promote(tree: &mut Tree, mut resource: Resource) -> Result<()> {
    limit::check("The resource's properties", &resource, limit::RECORD)?;
    for other in tree.resources_named(resource.stack, &resource.name)? {
        match other.state.action {
            // Neither waits for a worker's claim, so its copy may lack the latest.
            _ if other.id == resource.id => {
                // An adoption brings one.
                if other.state.action != Action::Init || resource.inbox.is_empty() {
                    resource.inbox.clone_from(&other.inbox);
                }
                resource.child_is_converged = other.child_is_converged;
            }
            _ if !other.current => {}
            Action::Init => tree.remove_resource(other.id),
            _ => {
                let deletion = crate::plan::as_replaced(&other, &resource.options).options.deletion;
                let (now, old) = (tree.now(), tree.resource_mut(other.id)?);
                (old.current, old.replaced_at, old.options.deletion) = (false, Some(now), deletion);
            }
        }
    }
    tree.put_resource(Resource { current: true, ..resource });
    Ok(())
}

/// Stores an action's physical id, data and progress.
pub(super) fn learn(tree: &mut Tree, id: PointId, learned: &Learned) -> Result<()> {
    limit::check("The action's progress", &learned.progress, limit::PROGRESS)?;
    let object = &learned.resource.object;
    let point = tree.point_mut(id)?;
    let begun = begun_mut(point)?;
    let mut advanced = begun.progress != learned.progress;
    begun.progress = learned.progress.clone();

    if let Task::OrphanCheck { target, .. } = &mut point.task {
        advanced |= target.object != *object;
        target.object = object.clone();
    } else if tree.resource(learned.resource.id)?.object != *object {
        advanced = true;
        let resource = tree.resource_mut(learned.resource.id)?;
        let grew = resource.object.data != object.data;
        let is_found = |data: &Map| data.contains_key(Descriptor::FOUND);
        let has_found = is_found(&object.data) && !is_found(&resource.object.data);
        let old_id = std::mem::replace(&mut resource.object, object.clone()).physical_id;
        if grew {
            limit::check_part("The resource's data", &object.data, resource)?;
        }
        let root = learned.resource.root;
        let is_imported = match old_id.filter(|it| object.physical_id.as_ref() != Some(it)) {
            _ if has_found => tree.type_is(&learned.resource, |kind| kind.plugin.is_some()),
            // A rename may change an object's id.
            Some(old_id) => tree.stack(root)?.history.imported.contains(&old_id),
            None => false,
        };
        // The same commit may go on to complete the stack, or to plan its rollback.
        if is_imported {
            tree.stack_mut(root)?.history.imported.extend(object.physical_id.clone());
        }
        hold_for_import(tree, &learned.resource)?;
    }
    if advanced {
        tree.point_mut(id)?.deaths = 0;
    }
    Ok(())
}

/// What an import is [tied](Descriptor::TIED_TO) to must stay as long as that does.
fn hold_for_import(tree: &mut Tree, resource: &Resource) -> Result<()> {
    let (object, root) = (&resource.object, resource.root);
    let ids = object.data.field(Descriptor::TIED_TO).list().iter().filter_map(Value::as_str);
    let ids = Vec::from_iter(ids.map(str::to_owned));
    if let Some(id) = object.physical_id.as_ref().filter(|_| !ids.is_empty())
        && tree.type_is(resource, |kind| kind.plugin.is_some())
        && tree.stack(root)?.history.imported.contains(id)
    {
        tree.stack_mut(root)?.history.imported.extend(ids);
    }
    Ok(())
}

pub(super) fn begun(point: &SyncPoint) -> Result<&Begun> {
    point.begun.as_ref().ok_or_else(not_begun)
}

pub(super) fn begun_mut(point: &mut SyncPoint) -> Result<&mut Begun> {
    point.begun.as_mut().ok_or_else(not_begun)
}

fn not_begun() -> Abort {
    Error::Internal("a step was reported for an action that has not begun".into()).into()
}
