//! A signal: it clears a hook, or the resource's type decides what comes of it.

use std::collections::BTreeSet;

use serde_json::Value;
use settle_resources::{Catalog, Failure, Signal, SignalOutcome};
use settle_schema::{Action, Resource, StackId, Timestamp};
use settle_template::{Marks, Redactor, python, redact};

use super::{adjust, event, hook, limit, wait};
use crate::sensitivity::{Sensitivity, kept, masked};
use crate::tree::{Result, Tree};
use crate::{Error, instance};

/// Delivers a signal to a stack's resource.
pub(crate) fn signal(
    tree: &mut Tree,
    catalog: &Catalog,
    stack: StackId,
    name: &str,
    details: &Value,
) -> Result<()> {
    let named = tree.resources_named(stack, name)?;
    let Some(resource) = named.iter().max_by_key(|resource| (resource.current, resource.id)) else {
        return Err(Error::no_such_resource(name, &tree.stack(stack)?.name).into());
    };
    if let Some(hook) = details.get("unset_hook") {
        let named: Vec<_> = named.iter().map(|resource| &**resource).collect();
        return hook::clear(tree, &named, &python::to_text(hook));
    }
    deliver(tree, catalog, resource, details)
}

/// Delivers a signal to one record, current or not.
pub(crate) fn deliver(
    tree: &mut Tree,
    catalog: &Catalog,
    resource: &Resource,
    details: &Value,
) -> Result<()> {
    let state = &resource.state;
    let at_rest = !state.is_in_progress();
    let closed = match state.action {
        Action::Init => true,
        // An action that waits for a guest must be able to hear from it.
        Action::Suspend | Action::Delete => at_rest,
        _ => false,
    };
    let Some(implementation) = catalog.get(&resource.implementation).filter(|_| !closed) else {
        return Err(
            Error::Precondition(format!("A resource that is {state} takes no signal.")).into()
        );
    };
    let signal = Signal { details, now: tree.now().since(Timestamp(0)), busy: !at_rest };
    let outcome = implementation.extensions().signals.receive(&instance(resource), signal);
    let reason = match outcome.map_err(Error::Refused)? {
        SignalOutcome::Ignored => return Ok(()),
        SignalOutcome::Kept { inbox, reason } => {
            let stored = tree.resource_mut(resource.id)?;
            stored.inbox = inbox;
            limit::check("The resource's signals", stored, limit::RECORD)?;
            wait::wake_action(tree, resource)?;
            for waiter in tree.waiters(resource.id)? {
                wait::wake_action(tree, &waiter)?;
            }
            adjust::forget_outputs(tree, resource.stack)?;
            reason
        }
        SignalOutcome::Adjust { target, request, reason } => {
            let siblings = tree.resources_of(resource.stack)?;
            let is_target = |it: &Resource| {
                it.current && (it.name == target || it.object.physical_id.as_ref() == Some(&target))
            };
            let Some(group) = siblings.iter().find(|sibling| is_target(sibling)) else {
                let message = format!("The group of {} is not in its stack.", resource.name);
                return Err(Error::Refused(Failure::new("NotFound", message)).into());
            };
            adjust::enqueue(tree, group, request)?;
            reason
        }
    };
    let mut reason = masked(&*tree.stack(resource.stack)?, reason);
    // The sender may know the secrets of any resource, and not only those of this one.
    if Marks::found(details, &|text| !text.is_empty() && reason.contains(text)).any() {
        let mut secrets = BTreeSet::new();
        for sibling in tree.resources_of(resource.stack)? {
            secrets.extend(Sensitivity::stored(&sibling).unwrap_or_default().texts_of(&sibling));
            secrets.extend(kept(tree.catalog(), &sibling).map(str::to_owned));
        }
        reason = redact(reason, &secrets, Redactor::SHORTEST);
    }
    event::tell(tree, resource, (Action::Signal, state.status.phase()), &reason)
}
