//! Finding the resource that manages an object. No two stacks may, since a delete of either would take it from both.

use std::collections::HashMap;
use std::sync::Arc;

use settle_resources::{Descriptor, Failure};
use settle_schema::{
    Action, Key, Resource, ResourceId, Stack, StackQuery, TraversalId, TraversalMode,
};
use uuid::Uuid;

use super::StackContext;
use crate::memory::uncharged;
use crate::text::path_of;
use crate::{BoxResult, Engine, Result, Retry, instance};

impl StackContext {
    /// The records of the project that have the physical id of this one.
    ///
    /// Physical ids are sealed, so the project is read, once for each operation that asks.
    pub(super) async fn with_same_id(
        &self,
        record: &Resource,
        index: TraversalId,
    ) -> Result<Vec<ResourceId>> {
        let is_outside =
            |it: &Resource| self.implementation(it).is_ok_and(|it| it.descriptor().acts_outside());
        let all = self.engine.by_physical_id(index, &self.stack.project, None, is_outside).await?;
        Ok(record
            .object
            .physical_id
            .as_ref()
            .and_then(|id| all.get(id))
            .cloned()
            .unwrap_or_default())
    }

    /// Refuses to adopt an object that another stack manages.
    pub fn require_sole_adoption<'a>(&'a self, record: &'a Resource) -> BoxResult<'a, (), Failure> {
        Box::pin(async move {
            let owner = self.owner_elsewhere(record).await?;
            owner.map_or(Ok(()), |owner| Err(Failure::new("AdoptionRefused", owner)))
        })
    }

    /// Says whose a record's object is, if another tree manages it.
    pub(super) async fn owner_elsewhere(
        &self,
        record: &Resource,
    ) -> Result<Option<String>, Failure> {
        self.committed().await;
        let root = self.engine.stack_by_id(self.stack.root, self.retry).await?;
        let others = self.with_same_id(record, root.traversal.id).await?;
        let owner = self.owner(record, others, |it| it.root != record.root).await?;
        Ok(owner.map(|(path, root)| belongs_to(&path, &root)))
    }

    /// The path and the root of the one among `others` that manages a record's object, if one does.
    pub(super) async fn owner(
        &self,
        record: &Resource,
        others: Vec<ResourceId>,
        counts: impl Fn(&Resource) -> bool,
    ) -> Result<Option<(String, Stack)>, Failure> {
        let kind = self.implementation(record)?;
        // A link or a part may have the id of what it belongs to, and only a UUID means the same to two types.
        let space = |it: &Descriptor| Some((it.service.clone()?, it.is_part, it.release_deletes));
        let is_uuid =
            record.object.physical_id.as_ref().is_some_and(|id| Uuid::try_parse(id).is_ok());
        let own = space(kind.descriptor()).filter(|_| is_uuid);
        let is_in_same_space = |it: &Resource| {
            it.implementation == record.implementation
                || (own.is_some()
                    && self.implementation(it).is_ok_and(|it| space(it.descriptor()) == own))
        };
        let keys =
            Vec::from_iter(others.into_iter().filter(|id| *id != record.id).map(Key::Resource));
        let is_owner = |it: &Resource| {
            it.object.physical_id == record.object.physical_id
                && is_in_same_space(it)
                && it.options.external_id.is_none()
                // Two imports that have refused each other must not do so for ever.
                && !(it.state.action == Action::Adopt && it.state.failure().is_some())
        };
        let rows = self.retry.run(|| self.engine.store().read(&keys)).await?;
        for owner in rows.resources.into_iter().filter(|it| is_owner(it) && counts(it)) {
            if owner.implementation == record.implementation
                && !kind
                    .extensions()
                    .observer
                    .is_same_place(&instance(&owner), &instance(record))
                    .await
            {
                continue;
            }
            let root = self.engine.stack_by_id(owner.root, self.retry).await?;
            let has_let_go = root.traversal.mode == TraversalMode::Abandoning
                || (root.state.action == Action::Adopt && root.state.failure().is_some());
            if !has_let_go {
                let stack = self.engine.stack_by_id(owner.stack, self.retry).await?;
                return Ok(Some((path_of(&stack, &owner.name), root)));
            }
        }
        Ok(None)
    }
}

impl Engine {
    /// The chosen resources of a project's chosen trees, by physical id. They are read once for each `index`.
    pub(crate) async fn by_physical_id(
        &self,
        index: TraversalId,
        project: &str,
        of_root: Option<fn(&Stack) -> bool>,
        is_chosen: impl Fn(&Resource) -> bool + Sync,
    ) -> Result<Arc<HashMap<String, Vec<ResourceId>>>> {
        let read = async {
            let query = StackQuery { project: Some(project.to_owned()), ..StackQuery::default() };
            let roots = Vec::from_iter(self.stacks(&query).await?.iter().map(|it| it.id));
            let mut all: HashMap<_, Vec<_>> = HashMap::new();
            for root in roots {
                if let Some(is_chosen) = of_root
                    && !is_chosen(&self.stack_by_id(root, Retry::Brief).await?)
                {
                    continue;
                }
                let add = |resource: Resource| {
                    if let Some(id) =
                        resource.object.physical_id.as_ref().filter(|_| is_chosen(&resource))
                    {
                        all.entry(id.clone()).or_default().push(resource.id);
                    }
                };
                self.scan_resources(root, Retry::Brief, add).await?;
            }
            Result::Ok(Arc::new(all))
        };
        Ok(self.compiled().owners.try_get_with(index, uncharged(Box::pin(read))).await?)
    }
}

pub(super) fn belongs_to(path: &str, root: &Stack) -> String {
    format!("it belongs to {path} of stack {}", root.name)
}
