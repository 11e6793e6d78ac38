//! Reading resources.

use std::collections::{BTreeSet, HashMap};

use settle_schema::{Action, Key, Resource, ResourceId, ResourceQuery, Stack, Task};

use super::Page;
use crate::{Engine, Error, Patience};

/// A resource, and what only its surroundings know about it.
#[derive(Clone, Debug)]
pub struct ResourceView {
    /// The resource.
    pub resource: Resource,
    /// The names of the resources that lead to its stack from the root.
    pub stack_path: Vec<String>,
    /// What its action waits for.
    pub waiting_for: Option<String>,
}

/// The names of the resources that lead to a stack from the root.
pub(super) fn path(stack: &Stack) -> &[String] {
    stack.parent.as_ref().map_or(&[], |parent| &parent.path)
}

impl Engine {
    /// A stack's resources, and with `nested` its descendants', in the order of their planning.
    /// A replaced resource is listed only from the start of its deletion.
    pub async fn resources(
        &self,
        stack: &Stack,
        nested: bool,
        after: Option<ResourceId>,
        limit: usize,
    ) -> Result<Page<ResourceView, ResourceId>, Error> {
        let query =
            ResourceQuery { root: stack.root, stack: (!nested).then_some(stack.id), after, limit };
        let mut resources = Patience::Brief.retry(|| self.store().resources(&query)).await?;
        let next = resources.last().filter(|_| resources.len() == limit).map(|last| last.id);
        resources.retain(|resource| resource.current || resource.state.action == Action::Delete);

        let mut keys = BTreeSet::new();
        for resource in &resources {
            keys.insert(Key::Stack(resource.stack));
            keys.extend(
                resource.state.is_in_progress().then_some(Key::PointsOfStack(resource.stack)),
            );
        }
        let keys: Vec<_> = keys.into_iter().collect();
        let rows = Patience::Brief.retry(|| self.store().read(&keys)).await?;
        let paths: HashMap<_, _> =
            rows.stacks.iter().map(|stack| (stack.id, path(stack))).collect();
        let actions = rows.points.into_iter().filter(|p| !matches!(p.task, Task::Hunt { .. }));
        let mut waits: HashMap<_, _> =
            actions.filter_map(|p| p.begun).map(|b| (b.resource, b.waiting_for)).collect();

        let views = resources.into_iter().filter_map(|resource| {
            let stack_path = paths.get(&resource.stack).filter(|p| p.starts_with(path(stack)))?;
            let waiting_for = waits.remove(&resource.id).flatten();
            Some(ResourceView { resource, stack_path: stack_path.to_vec(), waiting_for })
        });
        Ok(Page { items: views.collect(), next })
    }
}
