//! Finding the resources of a tree that stand for an object.
//!
//! Physical ids are sealed, so the database has no index of them. The tree is read once for each
//! operation that asks, and the records themselves are read anew at each question.

use std::collections::HashMap;
use std::sync::Arc;

use settle_resources::{Instance, Peer};
use settle_schema::{Action, Key, Resource, ResourceId, Stack};

use super::StackContext;
use crate::{Error, Result, instance, plan};

fn peer(resource: &Resource, is_in_delete: bool) -> Peer {
    Peer {
        implementation: resource.implementation.clone(),
        instance: instance(resource),
        stays: !resource.is_stale() && !is_in_delete,
        is_busy: resource.state.is_in_progress(),
        is_retained: resource.retains_object(),
        is_new: false,
        other_stack: None,
    }
}

/// The same, with what only its root can tell.
pub(super) fn peer_in(root: &Stack, resource: &Resource) -> Peer {
    let own = peer(resource, root.state.action == Action::Delete);
    let is_imported = plan::has_just_imported(root, resource);
    let is_recent = root.state.is_in_progress()
        && resource.created_at >= root.updated_at.unwrap_or(root.created_at);
    Peer { is_retained: own.is_retained || is_imported, is_new: is_recent && !is_imported, ..own }
}

impl StackContext {
    pub(super) async fn peers_of(&self, physical_id: &str) -> Result<Vec<Peer>> {
        self.committed().await;
        let root = match self.engine.stack_by_id(self.stack.root, self.retry).await {
            // It is only being previewed.
            Err(Error::NotFound(_)) => return Ok(Vec::new()),
            root => root?,
        };
        let objects = &self.engine.compiled().objects;
        let period = (root.traversal.id, root.state.is_in_progress(), root.scalings);
        let index = objects.try_get_with(period, Box::pin(self.index())).await?;
        let ids = index.get(physical_id).into_iter().flatten();
        let keys = Vec::from_iter(ids.copied().map(Key::Resource));
        let mut resources = self.read(&keys).await?.resources;
        resources.retain(|it| it.object.physical_id.as_deref() == Some(physical_id));
        let mut all = Vec::new();
        for it in &resources {
            let own = peer_in(&root, it);
            let is_retained =
                own.is_retained || (!own.stays && self.has_retained_holder(it).await?);
            all.push(Peer { is_retained, ..own });
        }
        Ok(all)
    }

    /// The resource whose object a nested stack is.
    pub(super) async fn holder_of(&self, stack: &Stack) -> Result<Option<Resource>> {
        let Some(parent) = &stack.parent else { return Ok(None) };
        let (id, name) =
            (Some(stack.id.to_string()), parent.path.last().cloned().unwrap_or_default());
        let named = self.read(&[Key::ResourcesNamed(parent.stack, name)]).await?.resources;
        Ok(named.into_iter().find(|holder| holder.object.physical_id == id))
    }

    /// Whether a stack around a resource leaves its objects when it goes.
    async fn has_retained_holder(&self, resource: &Resource) -> Result<bool> {
        let mut inner = resource.stack;
        while inner != resource.root {
            let stacks = self.read(&[Key::Stack(inner)]).await?.stacks;
            let Some(stack) = stacks.first() else { break };
            let Some(holder) = self.holder_of(stack).await? else { break };
            if holder.retains_object() {
                return Ok(true);
            }
            inner = holder.stack;
        }
        Ok(false)
    }

    pub(super) async fn namesakes_of(&self, own: &Instance) -> Result<Vec<Peer>> {
        let mut all = Vec::new();
        for it in self.resources_named(&[&own.name]).await?.iter() {
            if it.id.to_string() != own.id {
                let other = peer(it, self.stack.state.action == Action::Delete);
                let is_retained = other.is_retained || self.has_just_imported(it).await?;
                all.push(Peer { is_retained, ..other });
            }
        }
        Ok(all)
    }

    pub(super) async fn going_of_plugins(&self) -> Result<usize> {
        self.committed().await;
        let (root, mut count) = (self.engine.stack_by_id(self.stack.root, self.retry).await?, 0);
        let add = |it: Resource| {
            let kind = self.engine.catalog().get(&it.implementation).map(|it| it.descriptor());
            let goes = it.is_stale() || root.state.action == Action::Delete;
            count += usize::from(
                goes && kind.is_some_and(|it| it.plugin.is_some() && it.acts_outside()),
            );
        };
        self.engine.scan_resources(root.id, self.retry, add).await?;
        Ok(count)
    }

    async fn index(&self) -> Result<Arc<HashMap<String, Vec<ResourceId>>>> {
        let mut index: HashMap<_, Vec<_>> = HashMap::new();
        let add = |resource: Resource| {
            if let Some(physical_id) = resource.object.physical_id {
                index.entry(physical_id).or_default().push(resource.id);
            }
        };
        self.engine.scan_resources(self.stack.root, self.retry, add).await?;
        Ok(Arc::new(index))
    }
}
