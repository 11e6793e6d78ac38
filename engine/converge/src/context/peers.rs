//! Finding the resources of a tree that stand for an object.
//!
//! Physical ids are sealed, so the database has no index of them. The tree is read once for each
//! operation that asks, and the records themselves are read anew at each question.

use std::collections::HashMap;
use std::sync::Arc;

use settle_resources::{Instance, Peer};
use settle_schema::{Action, Key, Resource, ResourceId};

use super::StackContext;
use crate::{Error, Result, instance};

fn peer(resource: &Resource, action: Action) -> Peer {
    Peer {
        implementation: resource.implementation.clone(),
        instance: instance(resource),
        stays: !resource.is_stale() && action != Action::Delete,
        is_retained: resource.retains_object(),
    }
}

impl StackContext {
    /// The clean-up has a reading of its own, which `is_late` enough to have what has been made.
    pub(super) async fn peers_of(&self, physical_id: &str, is_late: bool) -> Result<Vec<Peer>> {
        self.committed().await;
        let root = match self.engine.stack_by_id(self.stack.root, self.retry).await {
            // It is only being previewed.
            Err(Error::NotFound(_)) => return Ok(Vec::new()),
            Ok(root) if is_late && root.state.action == Action::Delete => return Ok(Vec::new()),
            root => root?,
        };
        let objects = &self.engine.compiled().objects;
        let period = (root.traversal.id, root.state.is_in_progress(), root.scalings);
        let index = objects.try_get_with((period, is_late), Box::pin(self.index())).await?;
        let ids = index.get(physical_id).into_iter().flatten();
        let keys = Vec::from_iter(ids.copied().map(Key::Resource));
        let mut resources = self.read(&keys).await?.resources;
        resources.retain(|it| it.object.physical_id.as_deref() == Some(physical_id));
        Ok(resources.iter().map(|it| peer(it, root.state.action)).collect())
    }

    pub(super) async fn namesakes_of(&self, own: &Instance) -> Result<Vec<Peer>> {
        let named = self.resources_named(&[&own.name]).await?;
        let others = named.iter().filter(|it| it.id.to_string() != own.id);
        Ok(others.map(|it| peer(it, self.stack.state.action)).collect())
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
