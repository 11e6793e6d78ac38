//! Listing resources.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use settle_resources::Descriptor;
use settle_schema::{
    Action, Definition, Key, Pause, Phase, Resource, ResourceId, ResourceQuery, Rows, Stack,
    StackId, Status, SyncPoint, Task,
};
use settle_template::{MASK, Map, Value, size};

use super::{Page, passes, within};
use crate::memory::{Batching, Level, reserve};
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
    /// The record. Its properties, attributes and data are not masked, and not for showing. In a list,
    /// the large ones are left out.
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
            let (root, only) = (stack.root, (filter.depth == 0).then_some(stack.id));
            let (mut batching, mut after) = (Batching::of(limit), filter.after);
            let (mut items, mut graphs) = (Vec::new(), HashMap::new());
            loop {
                let read = |limit| async move {
                    let query = ResourceQuery { root, stack: only, after, limit };
                    Retry::Brief.run(|| self.store().resources(&query)).await
                };
                let level = Level::now();
                let (mut batch, asked) = batching.read(read).await?;
                let more = batch.last().filter(|_| batch.len() == asked).map(|last| last.id);
                batch.retain(|resource| filter.admits(resource));
                batch.iter_mut().for_each(drop_large_values);
                level.restore();
                let views = self.views(stack, filter.depth, batch, &mut graphs).await?;
                let bytes =
                    |it: &ResourceView| it.resource.footprint() + it.resource.reason().len();
                reserve(views.iter().map(bytes).sum()).await?;
                items.extend(views);
                if items.len() >= limit || more.is_none() {
                    let goes_on = items.len() > limit || more.is_some();
                    items.truncate(limit);
                    let next = items.last().filter(|_| goes_on).map(|last| last.resource.id);
                    self.mask_views(stack.root, items.iter_mut().collect()).await?;
                    self.name_old_objects(&mut items).await?;
                    return Ok(Page { items, next });
                }
                after = more;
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
        let (mut stacks, mut waits) = (HashMap::new(), HashMap::new());
        let note = |rows: Rows| {
            stacks.extend(rows.stacks.into_iter().map(|stack| (stack.id, Outline::from(stack))));
            let actions =
                rows.points.into_iter().filter(|p| !matches!(p.task, Task::OrphanCheck { .. }));
            waits.extend(actions.filter_map(wait));
        };
        self.read_in_batches(&Vec::from_iter(keys), note).await?;

        let mut views = Vec::new();
        for resource in resources {
            let stack = stacks
                .get(&resource.stack)
                .filter(|it| it.stack.snapshot.is_none() && within(top, depth, path(&it.stack)));
            let Some(outline @ Outline { stack, .. }) = stack else { continue };
            let graph = match graphs.get(&stack.id) {
                Some(graph) => graph,
                None => graphs.entry(stack.id).or_insert(self.dependents(outline).await?),
            };
            // A physical id may be anything, the id of another project's stack included.
            let nested =
                held(&resource).and_then(|id| Some(&stacks.get(&id)?.stack)).filter(|child| {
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
        let note = |rows: Rows| {
            for mut resource in rows.resources {
                drop_large_values(&mut resource);
                let name = (resource.stack, resource.name.clone());
                named.entry(name).or_default().push(Arc::new(resource));
            }
        };
        self.read_in_batches(&keys, note).await?;
        let pair = |named: &Vec<Arc<Resource>>| {
            let old = plan::in_service(named)
                .filter(|it| !it.current && !it.object.data.contains_key(Descriptor::DELETED))?;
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

    async fn dependents(&self, outline: &Outline) -> Result<Dependents> {
        let (mut graph, level, whole) = (Dependents::new(), Level::now(), &mut None);
        let stack = match outline.is_whole {
            true => &outline.stack,
            false => whole.insert(self.stack_by_id(outline.stack.id, Retry::Brief).await?),
        };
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
        level.restore();
        Ok(graph)
    }
}

/// No id is this long, so such a value decides nothing about what a list shows.
const LARGE: usize = 4 << 10;

/// A stack without its outputs and, if they are large, without its parameters.
struct Outline {
    stack: Stack,
    /// Whether its definition is.
    is_whole: bool,
}

impl From<Stack> for Outline {
    fn from(stack: Stack) -> Self {
        let mut stack = Stack { outputs: None, previous: None, ..stack };
        let is_whole = stack.footprint() <= 4 * LARGE;
        if !is_whole {
            let Definition { parameters, secrets, facade, .. } = &mut stack.definition;
            (*parameters, *secrets, *facade) = Default::default();
        }
        Self { stack, is_whole }
    }
}

pub(super) fn drop_large_values(resource: &mut Resource) {
    if resource.footprint() <= LARGE {
        return;
    }
    let Resource { properties, former_properties, attributes, object, options, inbox, .. } =
        resource;
    let held = former_properties.iter_mut().chain([properties]).map(Arc::make_mut);
    let maps = held.chain([attributes, &mut object.data, &mut options.metadata, inbox]);
    let values = maps.flat_map(Map::values_mut);
    values.filter(|value| size(value) > LARGE).for_each(|value| *value = Value::Null);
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
