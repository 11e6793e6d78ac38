//! Protecting a stack against deletion, and what else stands in the way of a delete.

use std::collections::BTreeSet;

use settle_schema::{EntryKind, EntryQuery, Resource, Stack};

use super::receipt::{PendingRequest, live_root};
use crate::text::{listed, path_of};
use crate::{BoxResult, Engine, Error, Request, Result, Retry, transition};

/// What to protect, or to protect no longer.
#[derive(Clone, Copy)]
pub enum Protect<'a> {
    /// Sets or lifts the protection of the stack itself.
    Stack(bool),
    /// Lifts the stored protection of the resource with this path, until an update sets it again.
    LiftResource(&'a str),
}

impl Engine {
    /// Changes what is protected in a stack. It starts no operation, and a repeat changes nothing.
    pub fn protect<'a>(
        &'a self,
        request: &'a Request,
        stack: &'a str,
        what: Protect<'a>,
    ) -> BoxResult<'a, Stack> {
        Box::pin(async move {
            let id = PendingRequest::new(self, request, &())?.root(stack).await?.id;
            let changed = self.transact(id, Retry::Brief, |tree| {
                live_root(tree)?;
                tree.act_for(request.requester());
                match what {
                    Protect::Stack(is_set) => transition::protect_stack(tree, is_set),
                    Protect::LiftResource(path) => transition::unprotect_resource(tree, path),
                }
            });
            let ready = changed.await?.ready;
            tracing::info!(stack = %id, stack_project = request.project, "accepted");
            self.dispatch(ready);
            self.stack_by_id(id, Retry::Brief).await
        })
    }

    /// Refuses to delete a stack that is protected or referred to, or with `destroys` one that has
    /// protected resources. It holds for as long as the stack's `protection` stays as it is.
    pub(super) async fn require_deletable(&self, root: &Stack, destroys: bool) -> Result<()> {
        let (name, protection) = (&root.name, root.protection);
        if protection.is_set {
            return Err(Error::Precondition(format!(
                "Stack {name} is protected against deletion. `settle unprotect {name}` ends that."
            )));
        }
        if destroys && protection.resources > 0 {
            let paths = self.protected_paths(root).await?;
            return Err(Error::Precondition(format!(
                "Stack {name} has protected resources: {}. Drop `protect: true` in an update first, \
                 or use `settle unprotect {name} --resource PATH`.",
                listed(paths.iter())
            )));
        }
        if protection.references > 0 {
            let query = EntryQuery::new(Some(&root.project), EntryKind::Reference);
            let query = query.about(&root.id.to_string());
            let entries = Retry::Brief.run(|| self.store().entries(&query)).await?;
            let mut users = BTreeSet::new();
            for id in BTreeSet::from_iter(entries.iter().map(|it| it.root)) {
                users.insert(self.stack_by_id(id, Retry::Brief).await?.name);
            }
            if !users.is_empty() {
                return Err(Error::Precondition(format!(
                    "Stack {name} cannot be deleted while other stacks refer to it: {}.",
                    listed(users.iter())
                )));
            }
        }
        Ok(())
    }

    pub(super) async fn protected_paths(&self, root: &Stack) -> Result<BTreeSet<String>> {
        let mut places = Vec::new();
        let note = |it: Resource| places.extend(it.is_protected().then_some((it.stack, it.name)));
        self.scan_resources(root.id, Retry::Brief, note).await?;
        places.sort();
        let mut paths = BTreeSet::new();
        for own in places.chunk_by(|a, b| a.0 == b.0) {
            let stack = self.stack_by_id(own[0].0, Retry::Brief).await?;
            paths.extend(own.iter().map(|(_, name)| path_of(&stack, name)));
        }
        Ok(paths)
    }
}
