//! Hooks. A point that is paused at one has no action under way, so any later operation drops it.
//! It is due at its deadline, like any other wait.

use settle_schema::{Action, Hook, Pause, PointId, Resource, ResourceId, Work};

use super::{event, point};
use crate::Error;
use crate::tree::{Result, Tree};

/// Leaves a point until the hook is cleared.
pub(super) fn pause(tree: &mut Tree, id: PointId, hook: Hook, resource: ResourceId) -> Result<()> {
    tree.resource_mut(resource)?.active_point = Some(id);
    let point = tree.point_mut(id)?;
    (point.begun, point.pause) = (None, Pause::At(hook, resource));
    let deadline = point.deadline;
    tree.make_due(id, deadline)?;
    let action = match hook {
        Hook::PreCreate | Hook::PostCreate => Action::Create,
        Hook::PreUpdate | Hook::PostUpdate => Action::Update,
        Hook::PreDelete | Hook::PostDelete => Action::Delete,
    };
    say(tree, resource, &format!("{action} paused until Hook {hook} is cleared"))
}

/// Ends a point whose work is done, unless a hook holds it.
pub(super) fn after(tree: &mut Tree, id: PointId, work: Work, resource: &Resource) -> Result<()> {
    let hook = match (work, tree.stack(resource.stack)?.state.action) {
        _ if tree.point(id)?.detached => None,
        (Work::Create, Action::Create) => Some(Hook::PostCreate),
        (Work::Update, _) => Some(Hook::PostUpdate),
        (Work::Delete | Work::Abandon, Action::Delete) => Some(Hook::PostDelete),
        _ => None,
    };
    match hook.filter(|hook| resource.options.hooks.contains(hook)) {
        Some(hook) => pause(tree, id, hook, resource.id),
        None => end(tree, id, resource),
    }
}

/// Lets the point that is paused at this hook of a resource go on.
pub(super) fn clear(tree: &mut Tree, named: &[&Resource], hook: &str) -> Result<()> {
    let refuse = |message| {
        let failure = settle_resources::Failure::new("InvalidBreakPointHook", message);
        Err(Error::Refused(failure).into())
    };
    let Some(hook) = Hook::named(hook) else {
        return refuse("unset_hook must be pre- or post- and create, update or delete.".to_owned());
    };
    for resource in named {
        let Some(id) = resource.active_point else { continue };
        if tree.find_point(id)?.is_some_and(|point| point.pause == Pause::At(hook, resource.id)) {
            say(tree, resource.id, &format!("Hook {hook} is cleared"))?;
            if matches!(hook, Hook::PostCreate | Hook::PostUpdate | Hook::PostDelete) {
                return end(tree, id, resource);
            }
            tree.point_mut(id)?.pause = Pause::Cleared;
            return tree.make_due(id, tree.now());
        }
    }
    refuse(format!("The resource is not paused at the hook {hook}."))
}

/// A deleted resource stays on record until now, so that it can be signalled.
fn end(tree: &mut Tree, id: PointId, resource: &Resource) -> Result<()> {
    if resource.state.action == Action::Delete {
        tree.remove_resource(resource.id);
    }
    point::end(tree, id)
}

fn say(tree: &mut Tree, resource: ResourceId, what: &str) -> Result<()> {
    let resource = tree.resource(resource)?;
    event::tell(tree, &resource, (resource.state.action, resource.state.status.phase()), what)
}
