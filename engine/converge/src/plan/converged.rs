//! When an update may pass a group's member by, because a check could only find that it needs nothing.
//!
//! For a member that holds a stack, the same must be known of all that is in it. A nested stack finds
//! that out as it completes, and notes it with its holder. Any later change in it takes the note back.

use std::sync::Arc;

use settle_resources::{Catalog, Change, Provider};
use settle_schema::{Action, Output, Ownership, Resource, Stack, State, Status, TraversalMode};

use super::{Node, change};

/// Whether a member of this stack needs no check.
pub(crate) fn is_converged(
    catalog: &Catalog,
    stack: &Stack,
    member: &Resource,
    node: &Node,
) -> bool {
    node.inputs.is_some()
        && member.inputs == node.inputs
        && stack.traversal.mode == TraversalMode::Normal
        && stack.traversal.replace.is_empty()
        && would_stay(catalog, member)
}

/// Whether another update with the same definition would change nothing in a stack that completes with
/// these resources and outputs.
pub(crate) fn has_converged(
    catalog: &Catalog,
    stack: &Stack,
    resources: &[Arc<Resource>],
    outputs: &[Output],
) -> bool {
    matches!(stack.state.action, Action::Create | Action::Update)
        && stack.traversal.mode != TraversalMode::CleaningUp
        && outputs.iter().all(|output| !output.is_live && output.error.is_none())
        && resources.iter().all(|resource| would_stay(catalog, resource))
}

/// Whether nothing has happened to a resource since its create or its update.
pub(crate) fn is_undisturbed(resource: &Resource) -> bool {
    let State { action, status } = &resource.state;
    matches!((action, status), (Action::Create | Action::Update, Status::Complete))
        && !resource.is_stale()
        && resource.deferred_requires.is_none()
        && resource.former_properties.is_empty()
        && resource.ownership == Ownership::Held
        && !resource.must_observe
}

fn would_stay(catalog: &Catalog, resource: &Resource) -> bool {
    let Resource { options, properties, .. } = resource;
    let is_right = |kind: &Arc<dyn Provider>| match kind.descriptor() {
        holder if holder.holds_stack() => {
            resource.child_is_converged && !holder.calls_for_service(properties)
        }
        _ => change(resource, &**kind, properties) == Ok(Change::None),
    };
    is_undisturbed(resource)
        && options.hooks.is_empty()
        // A record without marks is older than the note of live values, too.
        && options.sensitive.is_some()
        && !options.is_live
        && catalog.get(&resource.implementation).is_some_and(is_right)
}
