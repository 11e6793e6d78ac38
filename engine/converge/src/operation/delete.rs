//! Delete, and abandon: the delete that leaves every object where it is.

use std::time::Duration;

use serde_json::Value;
use settle_schema::{Action, Deletion, Resource, Stack, StackId, Status, Traversal, TraversalMode};

use super::receipt::{PendingRequest, require_unchanged};
use crate::read::Secrecy;
use crate::request::DEFAULT_TIMEOUT_SECS;
use crate::transition::{self, Start, at};
use crate::{Abort, Accepted, BoxResult, Engine, Error, Request, Result, Tree, plan};

impl Engine {
    /// Deletes a stack, interrupting whatever runs. A delete that is running is followed instead.
    ///
    /// It needs nothing of the template, so no template can stand in its way.
    pub fn delete<'a>(&'a self, request: &'a Request, stack: &'a str) -> BoxResult<'a, Accepted> {
        self.delete_except(request, stack, &[])
    }

    /// The same, but the objects of the resources with these paths stay in the cloud.
    pub fn delete_except<'a>(
        &'a self,
        request: &'a Request,
        stack: &'a str,
        retained: &'a [String],
    ) -> BoxResult<'a, Accepted> {
        Box::pin(async move {
            let pending = PendingRequest::new(self, request, &("delete", stack, retained))?;
            let attempt = async {
                let (found, start) = (pending.allowed_root(stack).await?, Start::bare());
                let id = found.id;
                if found.state.action != Action::Delete {
                    self.require_deletable(&found, !only_forgets(&found)).await?;
                }
                if found.has_had_plugins && !only_forgets(&found) {
                    // Once a delete has begun, no update can bring a configuration its new password.
                    let may_update = found.is_settled() && found.state.action != Action::Delete;
                    let held = self.held_by_plugins(id, retained).await?;
                    self.require_plugins(&found, &held, may_update).await?;
                    Box::pin(self.require_sparing_delete(&found, &held)).await?;
                }
                let admission = self.admission_to_delete(id, request).await?;
                let deleted = pending.operate_with(admission, id, |tree, stack| {
                    require_same_protection(stack, &found)?;
                    let deleting =
                        stack.state.action == Action::Delete && stack.state.is_in_progress();
                    let mut changed = false;
                    for path in retained {
                        changed |= retain(tree, stack.id, path)?;
                    }
                    for path in retained {
                        require_containers(tree, stack.id, path)?;
                    }
                    if deleting && !changed && tree.now() < stack.traversal.deadline {
                        return Ok(());
                    }
                    let mode = if only_forgets(stack) {
                        TraversalMode::Abandoning
                    } else {
                        TraversalMode::Normal
                    };
                    begin(tree, stack, request, &start, mode)
                });
                deleted.await
            };
            pending.once(Box::pin(attempt)).await
        })
    }

    /// Forgets a stack that is at rest, and answers with its export, in which nothing is masked:
    /// there is no other copy from then on. A repeat of the request has no export.
    pub fn abandon<'a>(
        &'a self,
        request: &'a Request,
        stack: &'a str,
    ) -> BoxResult<'a, (Accepted, Option<Value>)> {
        Box::pin(async move {
            let pending = PendingRequest::new(self, request, &("abandon", stack))?;
            let mut export = None;
            let attempt = async {
                let (found, start) = (pending.root(stack).await?, Start::bare());
                self.require_deletable(&found, false).await?;
                export = Some(self.export_with(&found, Secrecy::Whole).await?);
                let abandoned = pending.operate(found.id, |tree, stack| {
                    require_unchanged(tree, &found)?;
                    require_same_protection(stack, &found)?;
                    begin(tree, stack, request, &start, TraversalMode::Abandoning)
                });
                abandoned.await
            };
            let accepted = pending.once(Box::pin(attempt)).await?;
            Ok((accepted, export))
        })
    }
}

/// Whether a delete leaves every object. Whoever has abandoned them may have given them to another stack
/// by now, and those of an adoption that has not completed are still their old stack's.
fn only_forgets(stack: &Stack) -> bool {
    stack.traversal.mode == TraversalMode::Abandoning
        || (stack.state.action == Action::Adopt && stack.state.status != Status::Complete)
}

/// Refuses a delete that was found to be allowed, if that may no longer be so.
fn require_same_protection(stack: &Stack, found: &Stack) -> Result<()> {
    if stack.state.action != Action::Delete && stack.protection != found.protection {
        return Err(Error::Busy("What protects the stack has just changed. Try again.".into()));
    }
    Ok(())
}

/// Gives a resource, and any that it has replaced, the policy to retain. False if they have it.
fn retain(tree: &mut Tree, stack: StackId, path: &str) -> Result<bool, Abort> {
    let mut changed = false;
    for resource in
        at(tree, stack, path)?.iter().filter(|it| it.options.deletion != Deletion::Retain)
    {
        tree.resource_mut(resource.id)?.options.deletion = Deletion::Retain;
        changed = true;
    }
    Ok(changed)
}

/// Refuses to retain a part without an object that the cloud would delete it with.
fn require_containers(tree: &mut Tree, stack: StackId, path: &str) -> Result<(), Abort> {
    let catalog = tree.catalog();
    for part in at(tree, stack, path)? {
        if !tree.type_is(&part, |kind| kind.is_part) {
            continue;
        }
        for id in &part.requires {
            let Some(whole) = tree.find_resource(*id)? else { continue };
            let Some(kind) = catalog.get(&whole.implementation) else { continue };
            let is_named = |id: &String| part.properties.values().any(|value| value == id.as_str());
            if whole.object.physical_id.as_ref().is_some_and(is_named)
                && plan::delete(Resource::clone(&whole), &**kind, TraversalMode::Normal).outside
            {
                return Err(plan::cannot_stay(path, &whole.name).into());
            }
        }
    }
    Ok(())
}

fn begin(
    tree: &mut Tree,
    stack: &Stack,
    request: &Request,
    start: &Start,
    mode: TraversalMode,
) -> Result<(), Abort> {
    // A stack that is being deleted takes no update, so a timeout too short for its delete could
    // never be raised.
    let deadline = tree.now() + Duration::from_secs(stack.timeout_secs.max(DEFAULT_TIMEOUT_SECS));
    let traversal = Traversal { mode, ..transition::traversal(start, &request.id, deadline) };
    transition::restart(tree, stack.id, Action::Delete, start, traversal)
}
