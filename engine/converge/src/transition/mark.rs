//! Marking a resource unhealthy, or healthy again, at a user's request.

use settle_schema::{Action, Resource, StackId, State, Status, Task};

use super::{Cause, event};
use crate::tree::{Result, Tree};
use crate::{Error, plan};

/// Marks a resource unhealthy for a reason, or takes the mark off. A repeat changes nothing.
pub(crate) fn mark(
    tree: &mut Tree,
    stack: StackId,
    which: &str,
    reason: Option<&str>,
) -> Result<()> {
    let mut current = tree.resources_of(stack)?;
    current.retain(|resource| resource.current);
    let by_id = || current.iter().find(|r| r.object.physical_id.as_deref() == Some(which));
    let Some(resource) = current.iter().find(|resource| resource.name == which).or_else(by_id)
    else {
        return Err(Error::no_such_resource(which, &tree.stack(stack)?.name).into());
    };
    // A check that has read the resource would commit over the mark.
    let own_task = Task::Converge { name: resource.name.clone() };
    if resource.state.is_in_progress() || tree.points_of(stack)?.iter().any(|p| p.task == own_task)
    {
        let message =
            format!("An operation is at work on {}. Try again when it has ended.", resource.name);
        return Err(Error::Busy(message).into());
    }
    let status = match reason {
        // Without an object there is nothing to replace: the next update makes one anyway.
        Some(reason) if plan::has_object(resource) => {
            Status::Failed(Cause::new(Resource::UNHEALTHY, reason).into_failure(Action::Check))
        }
        None if resource.is_marked_unhealthy() || resource.is_found_broken() => Status::Complete,
        _ => return Ok(()),
    };
    let state = State { action: Action::Check, status };
    if state != resource.state {
        event::set_resource(tree, resource.id, state)?;
        tree.stack_mut(resource.root)?.scalings += 1;
    }
    Ok(())
}
