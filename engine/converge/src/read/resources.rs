//! Listing resources.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use settle_schema::{
    Action, Key, Pause, Phase, Resource, ResourceId, ResourceQuery, Stack, StackId, Status,
    SyncPoint, Task,
};
use settle_template::MASK;

use super::{Page, passes, within};
use crate::engine::BATCH;
use crate::sensitivity::Sensitivity;
use crate::text::path;
use crate::{BoxResult, Engine, Error, Result, Retry, plan};

/// Which of a stack's resources to read. A list that is empty filters nothing.
#[derive(Clone, Debug, Default)]
pub struct ResourceFilter {
    /// How many levels of nested stacks are included.
    pub depth: usize,
    /// Only those with these names.
    pub names: Vec<String>,
    /// Only those whose type, as written, holds one of these texts.
    pub types: Vec<String>,
    /// Only those with these physical ids.
    pub physical_ids: Vec<String>,
    /// Only those with these actions.
    pub actions: Vec<Action>,
    /// Only those with these phases.
    pub phases: Vec<Phase>,
    /// Only those planned after this one.
    pub after: Option<ResourceId>,
    /// How many at most, if there is a limit.
    pub limit: Option<usize>,
}

impl ResourceFilter {
    fn admits(&self, resource: &Resource) -> bool {
        let is_of_type = |part: &String| resource.type_name.contains(part);
        (resource.current || resource.state.action == Action::Delete)
            && passes(&self.names, resource.name.as_str())
            && (self.types.is_empty() || self.types.iter().any(is_of_type))
            && passes(&self.physical_ids, resource.object.physical_id.as_deref().unwrap_or(""))
            && passes(&self.actions, resource.state.action)
            && passes(&self.phases, resource.state.status.phase())
    }
}

/// A resource, and what only its surroundings know about it.
#[derive(Clone, Debug)]
pub struct ResourceView {
    /// The record. Its properties, attributes and data are not masked, and not for showing.
    pub resource: Resource,
    /// The name of its stack.
    pub stack_name: String,
    /// The names of the resources that lead to its stack from the root.
    pub stack_path: Vec<String>,
    /// The resources of its stack that depend on it, in template order.
    pub required_by: Vec<String>,
    /// The id and the name of the stack that it holds.
    pub nested: Option<(StackId, String)>,
    /// What its action waits for.
    pub waiting_for: Option<String>,
}

/// For each resource of a stack, those that depend on it.
type Dependents = HashMap<String, Vec<String>>;

impl Engine {
    /// Some of a stack's resources, in the order of their planning. A replaced resource is listed
    /// only from the start of its deletion.
    pub fn resources<'a>(
        &'a self,
        stack: &'a Stack,
        filter: &'a ResourceFilter,
    ) -> BoxResult<'a, Page<ResourceView, ResourceId>> {
        Box::pin(async move {
            let limit = filter.limit.unwrap_or(usize::MAX);
            let mut query = ResourceQuery {
                root: stack.root,
                stack: (filter.depth == 0).then_some(stack.id),
                after: filter.after,
                limit: limit.clamp(1, BATCH),
            };
            let (mut items, mut graphs) = (Vec::new(), HashMap::new());
            loop {
                let mut batch = Retry::Brief.run(|| self.store().resources(&query)).await?;
                let more = batch.last().filter(|_| batch.len() == query.limit).map(|last| last.id);
                batch.retain(|resource| filter.admits(resource));
                items.extend(self.views(stack, filter.depth, batch, &mut graphs).await?);
                if items.len() >= limit || more.is_none() {
                    let goes_on = items.len() > limit || more.is_some();
                    items.truncate(limit);
                    let next = items.last().filter(|_| goes_on).map(|last| last.resource.id);
                    self.mask_views(stack.root, items.iter_mut().collect()).await?;
                    self.name_old_objects(&mut items).await?;
                    return Ok(Page { items, next });
                }
                (query.after, query.limit) = (more, BATCH);
            }
        })
    }

    /// The views of those of the resources that are at most `depth` levels below `top`.
    pub(super) async fn views(
        &self,
        top: &Stack,
        depth: usize,
        resources: Vec<Resource>,
        graphs: &mut HashMap<StackId, Dependents>,
    ) -> Result<Vec<ResourceView>> {
        let held = |resource: &Resource| resource.object.physical_id.as_ref()?.parse().ok();
        let mut keys = BTreeSet::new();
        for resource in &resources {
            keys.insert(Key::Stack(resource.stack));
            keys.extend(held(resource).map(Key::Stack));
            let may_wait = resource.state.is_in_progress() || top.state.is_in_progress();
            keys.extend(resource.active_point.filter(|_| may_wait).map(Key::Point));
        }
        let keys = Vec::from_iter(keys);
        let rows = self.read(&keys).await?;
        let stacks: HashMap<_, _> = rows.stacks.iter().map(|stack| (stack.id, stack)).collect();
        let actions =
            rows.points.into_iter().filter(|p| !matches!(p.task, Task::OrphanCheck { .. }));
        let mut waits: HashMap<_, _> = actions.filter_map(wait).collect();

        let mut views = Vec::new();
        for resource in resources {
            let stack = stacks
                .get(&resource.stack)
                .filter(|it| it.snapshot.is_none() && within(top, depth, path(it)));
            let Some(stack) = stack else { continue };
            let graph = match graphs.get(&stack.id) {
                Some(graph) => graph,
                None => graphs.entry(stack.id).or_insert(self.dependents(stack).await?),
            };
            // A physical id may be anything, the id of another project's stack included.
            let nested = held(&resource).and_then(|id| stacks.get(&id)).filter(|child| {
                child.parent.as_ref().is_some_and(|parent| parent.stack == resource.stack)
            });
            views.push(ResourceView {
                stack_name: stack.name.clone(),
                stack_path: path(stack).to_vec(),
                required_by: graph.get(&resource.name).cloned().unwrap_or_default(),
                nested: nested.map(|child| (child.id, child.name.clone())),
                waiting_for: waits.remove(&resource.id).flatten(),
                resource,
            });
        }
        Ok(views)
    }

    /// For each of these resources whose create has not completed, by its id, the one that it is to
    /// replace and that is still in service.
    pub(super) async fn still_in_service(
        &self,
        views: &[ResourceView],
    ) -> Result<HashMap<ResourceId, Arc<Resource>>> {
        let new =
            views.iter().map(|it| &it.resource).filter(|it| it.current && !plan::has_worked(it));
        let keys = Vec::from_iter(new.map(|it| Key::ResourcesNamed(it.stack, it.name.clone())));
        let mut named: HashMap<_, Vec<_>> = HashMap::new();
        for keys in keys.chunks(BATCH) {
            for resource in self.read(keys).await?.resources {
                let name = (resource.stack, resource.name.clone());
                named.entry(name).or_default().push(Arc::new(resource));
            }
        }
        let pair = |named: &Vec<Arc<Resource>>| {
            let old = plan::in_service(named).filter(|it| !it.current)?;
            Some((named.iter().find(|it| it.current)?.id, old.clone()))
        };
        Ok(named.values().filter_map(pair).collect())
    }

    /// Says in the failure of each replacement which object is still in service. That comes first,
    /// since a table cuts the end off.
    pub(super) async fn name_old_objects(&self, views: &mut [ResourceView]) -> Result<()> {
        if views.iter().all(|it| it.resource.state.failure().is_none()) {
            return Ok(());
        }
        let replaced = self.still_in_service(views).await?;
        for ResourceView { resource, .. } in views {
            if let (Status::Failed(failure), Some(old)) =
                (&mut resource.state.status, replaced.get(&resource.id))
            {
                let own = Sensitivity::stored(old).unwrap_or_else(Sensitivity::total);
                let is_secret = own.hides_id(self.catalog(), old);
                let id = if is_secret { Some(MASK) } else { old.object.physical_id.as_deref() };
                let old =
                    id.map_or("The old object".to_owned(), |id| format!("The old object {id}"));
                failure.message = format!(
                    "{old} is still in service. Its replacement failed: {}",
                    failure.message
                );
            }
        }
        Ok(())
    }

    async fn dependents(&self, stack: &Stack) -> Result<Dependents> {
        let mut graph = Dependents::new();
        let blueprint = match self.blueprint_of(stack, Retry::Brief).await {
            Ok(blueprint) => blueprint,
            // A template that this release no longer takes must not hide what was made from it.
            Err(Error::Template(_)) => return Ok(graph),
            Err(error) => return Err(error),
        };
        for (name, planned) in blueprint.resources() {
            for earlier in &planned.depends_on {
                graph.entry(earlier.clone()).or_default().push(name.clone());
            }
        }
        Ok(graph)
    }
}

/// The resource that a point works on, and what it waits for.
fn wait(point: SyncPoint) -> Option<(ResourceId, Option<String>)> {
    match point.pause {
        Pause::At(hook, resource) => Some((resource, Some(format!("hook {hook} to be cleared")))),
        Pause::None | Pause::Cleared => {
            point.begun.map(|begun| (begun.resource, begun.waiting_for))
        }
    }
}
