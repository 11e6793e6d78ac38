//! The points of a new traversal. Operations differ only in these: a delete's graph is empty.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use settle_resources::GENERATED;
use settle_schema::{
    Action, Resource, ResourceId, Stack, StackId, State, Status, SyncPoint, Task, TraversalMode,
};

use super::repair::is_repair;
use super::{Start, batch, deadline, event, limit, moves, point, safeguard, snapshot};
use crate::plan::moves::split;
use crate::plan::{self, Graph};
use crate::tree::{Result, Tree};

/// Sets a stack's state, and adds the points of the traversal that it has just been given.
pub(super) fn launch(tree: &mut Tree, id: StackId, action: Action, start: &Start) -> Result<()> {
    event::set_stack(tree, id, State { action, status: Status::InProgress })?;
    let stack = tree.stack(id)?;
    if start.definition.is_some() {
        limit::check("The stack's parameters", &*stack, limit::RECORD)?;
    }
    tree.add_contents(&start.contents);
    if start.definition.is_some() && stack.converges() {
        moves::make(tree, id, start)?;
        safeguard::add(tree, id, &start.graph.safeguards)?;
    }

    let mut last = point::new(point::final_id(&stack), &stack, Task::Finish, tree.now());
    let mut points = match action {
        Action::Snapshot => Vec::new(),
        Action::Update if stack.traversal.mode == TraversalMode::CleaningUp => Vec::new(),
        // The final point plans the rest, once the snapshots have had their turn.
        Action::Delete if !stack.snapshots.is_empty() => {
            match_resources(tree, id, &start.graph)?;
            Vec::new()
        }
        _ if stack.converges() || action == Action::Delete => {
            converge(tree, &stack, &start.graph, &mut last)?
        }
        _ => visit(tree, &stack, &mut last)?,
    };
    wait_for_begun(tree, &stack, &mut points, &mut last)?;
    points.into_iter().chain([last]).for_each(|point| tree.add_point(point));
    if action == Action::Delete {
        snapshot::delete_all(tree, &stack)?;
    }
    Ok(())
}

/// The points that make a stack hold the resources of a graph, and no others.
pub(super) fn converge(
    tree: &mut Tree,
    stack: &Stack,
    graph: &Graph,
    last: &mut SyncPoint,
) -> Result<Vec<SyncPoint>> {
    match_resources(tree, stack.id, graph)?;
    let nodes = &graph.nodes;
    let resources = tree.resources_of(stack.id)?;
    let built = resources.iter().filter(|it| it.current && it.state.action != Action::Init);
    let built: HashMap<_, _> = built.map(|resource| (resource.name.as_str(), resource)).collect();
    let catalog = tree.catalog();
    let (mut tasks, mut places) = (Vec::new(), Vec::new());
    for node in nodes {
        let is_left = |it: &&Arc<Resource>| {
            node.untouched
                || (graph.skips_converged && plan::is_converged(catalog, stack, it, node))
        };
        let reached = !built.get(node.name.as_str()).is_some_and(is_left);
        places.push(reached.then_some(tasks.len()));
        tasks.extend(reached.then(|| Task::Converge { name: node.name.clone() }));
    }
    let edges = nodes.iter().enumerate().flat_map(|(at, n)| n.after.iter().map(move |&d| (d, at)));
    let mut edges =
        Vec::from_iter(edges.filter_map(|(first, then)| places[first].zip(places[then])));
    let reached = || nodes.iter().zip(&places).filter_map(|(node, at)| Some((node, (*at)?)));
    let place_of: HashMap<_, _> = reached().map(|(node, at)| (node.name.as_str(), at)).collect();
    batch::order(&graph.sequence, |name| place_of.get(name).copied(), &mut tasks, &mut edges);
    let mut points = joined(tree, stack, tasks.into_iter(), edges.into_iter(), last);
    reached().for_each(|(node, at)| points[at].inputs = node.inputs);
    let by_id: HashMap<_, _> = resources.iter().map(|resource| (resource.id, resource)).collect();
    let place = |id| place_of.get(by_id.get(&id)?.name.as_str()).copied();
    for holder in holders_in_use(tree, graph, &by_id) {
        place(holder).into_iter().for_each(|at| points[at].has_users = true);
    }
    // A new name may take over a removed resource's object or need its claims, here or in a nested
    // stack. The resource must then be there, also to have them back if the update fails.
    let adds = nodes.iter().any(|node| !built.contains_key(node.name.as_str()));
    let holds_stack =
        |name: &str| catalog.get(name).is_some_and(|it| it.descriptor().holds_stack());
    let nests = nodes.iter().any(|node| holds_stack(&node.implementation));
    let is_group = stack.definition.template_name.starts_with(GENERATED);
    let may_be_needed = |it: &Resource| match holds_stack(&it.implementation) {
        true => adds && !is_group,
        false if tree.type_is(it, |kind| kind.plugin.is_some()) => true,
        false => (adds || nests) && !plan::declared_claims(catalog, it).is_empty(),
    };
    let to_delete = plan::removable_now(&resources, stack.traversal.defers_clean_up, may_be_needed);
    let mut deletions = clean_up(tree, stack, &to_delete, last)?;
    for (resource, deletion) in to_delete.iter().zip(&mut deletions) {
        // What it is a part of may be about to declare it, and so take it over. A nested stack may
        // hold such parts.
        if tree.type_is(resource, |kind| kind.is_part || kind.holds_stack()) {
            for at in resource.uses().filter_map(place) {
                points[at].dependents.push(deletion.id);
                point::block(deletion);
            }
        }
    }
    points.extend(deletions);
    Ok(points)
}

/// The resources that hold a stack whose contents other resources may use.
fn holders_in_use(
    tree: &Tree,
    graph: &Graph,
    resources: &HashMap<ResourceId, &Arc<Resource>>,
) -> HashSet<ResourceId> {
    let idle =
        graph.nodes.iter().flat_map(|it| it.only_names.iter().map(|group| (&it.name, group)));
    let idle: HashSet<_> = idle.collect();
    let mut holders = HashSet::new();
    for user in resources.values() {
        let used = user.uses().filter_map(|id| resources.get(&id)).filter(|it| {
            tree.type_is(it, |kind| kind.holds_stack()) && !idle.contains(&(&user.name, &it.name))
        });
        holders.extend(used.map(|holder| holder.id));
    }
    holders
}

/// A point for each resource that a stack has. They are suspended in the order of deletion, resumed
/// in the opposite one, and checked or copied all at once.
fn visit(tree: &mut Tree, stack: &Stack, last: &mut SyncPoint) -> Result<Vec<SyncPoint>> {
    let mut resources = tree.resources_of(stack.id)?;
    resources.retain(|resource| !resource.is_stale());
    let tasks = resources.iter().map(|it| match stack.snapshot {
        Some(_) => Task::Copy { resource: it.id },
        None => Task::Visit { resource: it.id },
    });
    let edges = deletion_edges(&resources).filter_map(|(user, used)| match stack.state.action {
        Action::Suspend => Some((user, used)),
        Action::Resume => Some((used, user)),
        _ => None,
    });
    Ok(joined(tree, stack, tasks, edges, last))
}

fn deletion_edges(resources: &[Arc<Resource>]) -> impl Iterator<Item = (usize, usize)> {
    let order = plan::deletion_order(resources).into_iter().enumerate();
    order.flat_map(|(at, then)| then.into_iter().map(move |next| (at, next)))
}

fn joined(
    tree: &mut Tree,
    stack: &Stack,
    tasks: impl Iterator<Item = Task>,
    edges: impl Iterator<Item = (usize, usize)>,
    last: &mut SyncPoint,
) -> Vec<SyncPoint> {
    let now = tree.now();
    let mut points: Vec<_> = tasks.map(|t| point::new(tree.new_id(), stack, t, now)).collect();
    point::join(&mut points, edges, last);
    points
}

/// The points that delete these resources, in order, ahead of the final point. Of one that stays,
/// they delete what is left in its nested stack.
pub(super) fn clean_up(
    tree: &mut Tree,
    stack: &Stack,
    to_delete: &[Arc<Resource>],
    last: &mut SyncPoint,
) -> Result<Vec<SyncPoint>> {
    for resource in to_delete {
        let root = tree.stack(tree.root())?;
        let policy =
            plan::deletion_policy(resource, &root.definition.external_ids, &root.history.imported);
        if policy != resource.options.deletion {
            tree.resource_mut(resource.id)?.options.deletion = policy;
        }
    }
    let tasks = to_delete.iter().map(|it| match it.is_stale() {
        true => Task::CleanUp { resource: it.id },
        false => Task::CleanUpNested { resource: it.id },
    });
    Ok(joined(tree, stack, tasks, deletion_edges(to_delete), last))
}

/// Gives every name in the graph one current resource, and marks the resources that have none.
fn match_resources(tree: &mut Tree, stack: StackId, graph: &Graph) -> Result<()> {
    let wanted: HashMap<_, _> = graph.nodes.iter().map(|node| (node.name.as_str(), node)).collect();
    let existing = tree.resources_of(stack)?;
    let (mut present, mut arrivals) = (HashSet::new(), BTreeSet::new());
    for resource in &existing {
        if resource.state.action == Action::Init {
            tree.remove_resource(resource.id);
            continue;
        }
        let (name, within) = split(&resource.name);
        let node = wanted.get(name);
        arrivals.extend(node.and(within).map(|_| resource.name.clone()));
        let (removed, internal) =
            (node.is_none(), resource.internal && node.is_none_or(|it| it.internal));
        // A name that comes back cannot have a resource whose deletion has begun.
        let current = resource.current && (removed || resource.state.action != Action::Delete);
        let wanted =
            (removed, current, internal, current && node.is_some_and(|it| it.awaits_batch));
        if wanted != (resource.removed, resource.current, resource.internal, resource.awaits_batch)
        {
            let it = tree.resource_mut(resource.id)?;
            (it.removed, it.current, it.internal, it.awaits_batch) = wanted;
        }
        present.extend(current.then_some(resource.name.as_str()));
    }
    if arrivals != tree.stack(stack)?.arrivals {
        tree.stack_mut(stack)?.arrivals = arrivals;
    }
    for node in graph.nodes.iter().filter(|node| !present.contains(node.name.as_str())) {
        let resource = plan::unbuilt(tree.new_id(), tree.root(), stack, node, tree.now());
        tree.put_resource(resource);
    }
    Ok(())
}

/// Makes new points wait for the actions that earlier traversals began on their resources, so that
/// two actions never run on one object. The final point waits for them all.
pub(super) fn wait_for_begun(
    tree: &mut Tree,
    stack: &Stack,
    points: &mut [SyncPoint],
    last: &mut SyncPoint,
) -> Result<()> {
    let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
    let mut by_resource: HashMap<_, Vec<_>> = HashMap::new();
    for old in tree.points_of(stack.id)? {
        let Some(name) = point::busy_with(tree, &old)? else { continue };
        let touched = match &old.begun {
            Some(begun) if !is_repair(&old) => vec![begun.resource],
            _ => tree.resources_named(stack.id, &name)?.iter().map(|it| it.id).collect(),
        };
        touched.into_iter().for_each(|id| by_resource.entry(id).or_default().push(old.id));
        // One that has another resource make way may yet leave a repair of its own name.
        if let Task::Converge { name: own } = &old.task
            && *own != name
        {
            by_name.entry(own.clone()).or_default().push(old.id);
        }
        by_name.entry(name).or_default().push(old.id);
        tree.point_mut(old.id)?.dependents.push(last.id);
        point::block(last);
        deadline::guard(tree, stack, &old)?;
    }
    for new in points {
        let earlier = match &new.task {
            Task::Converge { name } => by_name.get(name),
            Task::CleanUp { resource }
            | Task::CleanUpNested { resource }
            | Task::Visit { resource } => by_resource.get(resource),
            _ => None,
        };
        for &old in earlier.into_iter().flatten() {
            tree.point_mut(old)?.dependents.push(new.id);
            point::block(new);
        }
    }
    Ok(())
}
