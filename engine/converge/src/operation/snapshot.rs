//! Making, restoring and deleting snapshots.

use std::collections::BTreeSet;
use std::sync::Arc;

use settle_resources::shorten_name;
use settle_schema::{Action, Definition, Origin, Restored, SnapshotOf, Stack, StackId, Status};

use super::receipt::{PendingRequest, require_unchanged};
use super::visit::require_not_suspended;
use crate::definition::Prepared;
use crate::plan::{self, Node};
use crate::text::{MAX_NAME, listed};
use crate::transition::snapshot::Planned;
use crate::transition::{self, Start};
use crate::{
    ANY_DEPTH, Accepted, BoxResult, Engine, Error, Limit, Policy, Request, ResourceFilter, Result,
    Retry, StackContext, instance,
};

impl Engine {
    /// Makes a snapshot of a stack that is at rest. Its id is that of the operation.
    pub fn snapshot<'a>(
        &'a self,
        request: &'a Request,
        stack: &'a str,
        name: Option<&'a str>,
    ) -> BoxResult<'a, Accepted> {
        Box::pin(async move {
            if name.is_some_and(|name| name.chars().count() > MAX_NAME) {
                return Err(Error::Invalid(format!(
                    "A snapshot's name has at most {MAX_NAME} characters."
                )));
            }
            let pending = PendingRequest::new(self, request, &("snapshot", stack, name))?;
            let attempt = async {
                let (found, start) = (pending.root(stack).await?, Start::bare());
                let planned = self.plan_snapshot(&found, StackId(start.id.0), name).await?;
                let most = self.limit(&found.project, Limit::Snapshots).await?;
                let taken = pending.operate(found.id, |tree, stack| {
                    require_unchanged(tree, &found)?;
                    require_not_suspended(stack)?;
                    if let Some(most) = most.filter(|most| stack.snapshots.len() as u64 >= *most) {
                        return Err(Limit::Snapshots.reached(most).into());
                    }
                    pending.start(tree, stack.id, Action::Snapshot, &start)?;
                    transition::snapshot::take(tree, &planned)
                });
                taken.await
            };
            pending.once(Box::pin(attempt)).await
        })
    }

    /// Converges a stack on the definition and the contents that a complete snapshot has kept.
    pub fn restore<'a>(
        &'a self,
        request: &'a Request,
        stack: &'a str,
        snapshot: &'a str,
    ) -> BoxResult<'a, Accepted> {
        Box::pin(async move {
            let pending = PendingRequest::new(self, request, &("restore", stack, snapshot))?;
            let attempt = async {
                let found = pending.allowed_root(stack).await?;
                let snapshot = self.snapshot_of(&found, snapshot).await?;
                require_complete(&snapshot.record)?;
                let restored = snapshot.parts.into_iter().map(|part| Restored {
                    id: request.id.clone(),
                    path: part.origin.path,
                    physical_id: part.copy.object.physical_id,
                    properties: Arc::unwrap_or_clone(part.copy.properties),
                    data: part.copy.object.data,
                });
                let definition =
                    Definition { restored: restored.collect(), ..snapshot.record.definition };
                let taken = snapshot.record.history.previous_until;
                let undo = Some(self.undo_since(found.id, taken, Retry::Brief).await?);
                let start =
                    Start { undo, ..self.prepare_stored(&found, definition, Retry::Brief).await? };
                let start = Box::pin(self.spare_protected(request, &found, start)).await?;
                let restoring = pending.operate(found.id, |tree, stack| {
                    require_not_suspended(stack)?;
                    require_complete(&*tree.stack(snapshot.record.id)?)?;
                    pending.start(tree, stack.id, Action::Restore, &start)
                });
                restoring.await
            };
            pending.once(Box::pin(attempt)).await
        })
    }

    /// Passes a restore on, unless it would cost a protected resource its object or its contents, or a
    /// plug-in's object what lies within it.
    async fn spare_protected(
        &self,
        request: &Request,
        root: &Stack,
        start: Start,
    ) -> Result<Start> {
        let is_guarded = root.protection.resources > 0 || root.has_had_plugins;
        let Some(definition) = start.definition.as_ref().filter(|_| is_guarded) else {
            return Ok(start);
        };
        let paths = self.protected_paths(root).await?;
        let copied = BTreeSet::from_iter(definition.restored.iter().map(|it| it.path.join("/")));
        if !paths.is_disjoint(&copied) {
            return Err(Error::Precondition(format!(
                "The restore would overwrite protected resources: {}.",
                listed(paths.intersection(&copied))
            )));
        }
        let blueprint = self.compile_stored(root, definition, Retry::Brief).await?;
        let prepared = Prepared { needs: blueprint.validate()?, blueprint, start };
        self.preflight(request, &prepared, Some(root), &Policy::DEFAULT).await?;
        Ok(prepared.start)
    }

    /// Starts the deletion of a snapshot. The stack's own state stays as it is.
    pub fn delete_snapshot<'a>(
        &'a self,
        request: &'a Request,
        stack: &'a str,
        snapshot: &'a str,
    ) -> BoxResult<'a, ()> {
        Box::pin(async move {
            let pending =
                PendingRequest::new(self, request, &("delete snapshot", stack, snapshot))?;
            let attempt = async {
                let (found, start) = (pending.root(stack).await?, Start::bare());
                let id = self.snapshot_of(&found, snapshot).await?.record.id;
                let deleting = pending.operate(found.id, |tree, stack| {
                    let state = tree.stack(id)?.state.clone();
                    let restoring =
                        stack.state.action == Action::Restore && stack.state.is_in_progress();
                    let refusal = match (state.action, state.status) {
                        (Action::Delete, Status::InProgress | Status::Complete) => return Ok(()),
                        (_, Status::InProgress) => {
                            "A snapshot cannot be deleted while it is being made."
                        }
                        _ if restoring => {
                            "A snapshot cannot be deleted while the stack is being restored."
                        }
                        _ => return pending.start(tree, id, Action::Delete, &start),
                    };
                    Err(Error::Precondition(refusal.into()).into())
                });
                deleting.await
            };
            pending.once(Box::pin(attempt)).await.map(drop)
        })
    }

    async fn plan_snapshot(
        &self,
        root: &Stack,
        id: StackId,
        name: Option<&str>,
    ) -> Result<Planned> {
        let of = SnapshotOf { name: name.map(str::to_owned), ..SnapshotOf::default() };
        let mut planned = Planned { id, of, parts: Vec::new() };
        let context = StackContext::new(self, root.clone().into(), Retry::Brief);
        let all = ResourceFilter { depth: ANY_DEPTH, ..ResourceFilter::default() };
        for view in self.resources(root, &all).await?.items {
            let resource = view.resource;
            if resource.removed
                || !plan::has_object(&resource)
                || resource.options.external_id.is_some()
            {
                continue;
            }
            let kind = context.implementation(&resource)?;
            let Some(part) = kind.extensions().snapshots.snapshot_copy(&instance(&resource)) else {
                continue;
            };
            let path = [view.stack_path, vec![resource.name]].concat();
            let mut name = path.join("/");
            if name.chars().count() > MAX_NAME {
                name = shorten_name(&format!("{name}//{}", planned.parts.len()), MAX_NAME);
            }
            let node = Node::new(&name, &resource.type_name, &part.type_name);
            planned.parts.push((node, part.properties));
            let origin = Origin { path, physical_id: resource.object.physical_id };
            planned.of.origins.insert(name, origin);
        }
        Ok(planned)
    }
}

fn require_complete(snapshot: &Stack) -> Result<()> {
    if (snapshot.state.action, &snapshot.state.status) != (Action::Create, &Status::Complete) {
        let message = format!("A snapshot that is {} cannot be restored.", snapshot.state);
        return Err(Error::Precondition(message));
    }
    Ok(())
}
