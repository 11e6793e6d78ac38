//! Starting a traversal. Operations differ only in their graph: a delete's is empty.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use settle_schema::{
    Action, Definition, Digest, Key, Parent, Resource, Stack, StackId, State, Status, SyncPoint,
    Task, Timestamp, Traversal, TraversalId,
};

use super::{deadline, event, limit, point, stop};
use crate::{
    Halt, Tree,
    plan::{self, Graph},
};

/// An operation that has been compiled, outside the lock, and is ready to start.
#[derive(Debug)]
pub struct Start {
    pub(crate) id: TraversalId,
    /// `None` for a delete.
    pub(crate) definition: Option<Definition>,
    pub(crate) graph: Graph,
    /// What the definition refers to and the tree may lack.
    pub(crate) contents: Vec<(Digest, Arc<str>)>,
}

impl Start {
    /// The operation that deletes a stack.
    pub fn delete() -> Self {
        let graph = Graph::default();
        Self { id: TraversalId::generate(), definition: None, graph, contents: Vec::new() }
    }
}

/// What a new stack has besides its first operation.
pub(crate) struct Newborn<'a> {
    pub(crate) id: StackId,
    pub(crate) parent: Option<Parent>,
    pub(crate) project: &'a str,
    pub(crate) name: &'a str,
    pub(crate) owner: Option<&'a str>,
    pub(crate) tags: &'a [String],
    pub(crate) timeout_secs: u64,
    pub(crate) rollback_on_failure: bool,
}

/// The record of an operation that nothing waits for.
pub(crate) fn traversal(start: &Start, request: &str, deadline: Timestamp) -> Traversal {
    Traversal {
        id: start.id,
        request: request.to_owned(),
        deadline,
        undoing: false,
        waiter: None,
        rollback_pending: false,
    }
}

/// Adds a stack, and starts its creation.
pub(crate) fn found(
    tree: &mut Tree<'_>,
    newborn: Newborn<'_>,
    start: &Start,
    traversal: Traversal,
) -> Result<(), Halt> {
    let definition = start.definition.clone();
    tree.add_stack(Stack {
        id: newborn.id,
        root: tree.root(),
        parent: newborn.parent,
        project: newborn.project.to_owned(),
        name: newborn.name.to_owned(),
        owner: newborn.owner.map(str::to_owned),
        tags: newborn.tags.to_vec(),
        state: State { action: Action::Init, status: Status::Complete },
        definition: definition.ok_or_else(|| crate::Error::no_such_stack(newborn.id))?,
        previous: None,
        former_secrets: Default::default(),
        traversal,
        timeout_secs: newborn.timeout_secs,
        rollback_on_failure: newborn.rollback_on_failure,
        outputs: None,
        created_at: tree.now(),
        updated_at: None,
        deleted_at: None,
    });
    launch(tree, newborn.id, Action::Create, start)
}

/// Starts an operation on a stack, in place of any that runs.
pub(crate) fn restart(
    tree: &mut Tree<'_>,
    id: StackId,
    action: Action,
    start: &Start,
    traversal: Traversal,
) -> Result<(), Halt> {
    tree.need([Key::Stack(id), Key::ResourcesOfStack(id), Key::PointsOfStack(id)])?;
    stop::supersede(tree, id, action)?;
    let now = tree.now();
    let stack = tree.stack_mut(id)?;
    let old = start.definition.clone().map(|new| std::mem::replace(&mut stack.definition, new));
    stack.former_secrets.0.extend(old.iter().flat_map(|old| old.secrets.0.iter().cloned()));
    stack.previous = old.filter(|_| action == Action::Update);
    stack.traversal = traversal;
    stack.outputs = None;
    stack.updated_at = Some(now);
    launch(tree, id, action, start)
}

fn launch(tree: &mut Tree<'_>, id: StackId, action: Action, start: &Start) -> Result<(), Halt> {
    event::set_stack(tree, id, State { action, status: Status::InProgress })?;
    let stack = tree.stack(id)?;
    if start.definition.is_some() {
        limit::check("The stack's parameters", &*stack, limit::RECORD)?;
    }
    tree.add_contents(&start.contents);
    match_resources(tree, id, &start.graph)?;

    let now = tree.now();
    let mut last = point::new(point::final_id(&stack), &stack, Task::Finish, now);
    let nodes = &start.graph.nodes;
    let tasks = nodes.iter().map(|node| Task::Converge { name: node.name.clone() });
    let mut points: Vec<_> = tasks.map(|t| point::new(tree.new_id(), &stack, t, now)).collect();
    let edges = nodes.iter().enumerate().flat_map(|(at, n)| n.after.iter().map(move |&d| (d, at)));
    point::join(&mut points, edges, &mut last);

    let doomed = plan::removable_now(&tree.resources_of(id)?);
    points.extend(clean_up(tree, &stack, &doomed, &mut last));
    wait_for_begun(tree, &stack, &mut points, &mut last)?;
    points.into_iter().chain([last]).for_each(|point| tree.add_point(point));
    Ok(())
}

/// The points that delete these resources, in order, ahead of the final point.
pub(super) fn clean_up(
    tree: &mut Tree<'_>,
    stack: &Stack,
    doomed: &[Arc<Resource>],
    last: &mut SyncPoint,
) -> Vec<SyncPoint> {
    let now = tree.now();
    let tasks = doomed.iter().map(|resource| Task::CleanUp { resource: resource.id });
    let mut points: Vec<_> = tasks.map(|t| point::new(tree.new_id(), stack, t, now)).collect();
    let order = plan::deletion_order(doomed).into_iter().enumerate();
    let edges = order.flat_map(|(at, then)| then.into_iter().map(move |next| (at, next)));
    point::join(&mut points, edges, last);
    points
}

/// Gives every name in the graph one current resource, and marks the resources that have none.
fn match_resources(tree: &mut Tree<'_>, stack: StackId, graph: &Graph) -> Result<(), Halt> {
    let wanted: HashSet<&str> = graph.nodes.iter().map(|node| node.name.as_str()).collect();
    let existing = tree.resources_of(stack)?;
    let mut present = HashSet::new();
    for resource in &existing {
        if resource.state.action == Action::Init {
            tree.remove_resource(resource.id);
            continue;
        }
        let removed = !wanted.contains(resource.name.as_str());
        // A name that comes back cannot have a resource whose deletion has begun.
        let current = resource.current && (removed || resource.state.action != Action::Delete);
        if (removed, current) != (resource.removed, resource.current) {
            let resource = tree.resource_mut(resource.id)?;
            (resource.removed, resource.current) = (removed, current);
        }
        present.extend(current.then_some(resource.name.as_str()));
    }
    for node in graph.nodes.iter().filter(|node| !present.contains(node.name.as_str())) {
        let resource = plan::unbuilt(tree.new_id(), tree.root(), stack, node, tree.now());
        tree.put_resource(resource);
    }
    Ok(())
}

/// Makes new points wait for the actions that earlier traversals began on their resources, so that
/// two actions never run on one object. The final point waits for them all.
fn wait_for_begun(
    tree: &mut Tree<'_>,
    stack: &Stack,
    points: &mut [SyncPoint],
    last: &mut SyncPoint,
) -> Result<(), Halt> {
    let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
    let mut by_resource: HashMap<_, Vec<_>> = HashMap::new();
    for old in tree.points_of(stack.id)? {
        let Some((name, begun)) = point::busy_with(tree, &old)?.zip(old.begun.as_ref()) else {
            continue;
        };
        by_name.entry(name).or_default().push(old.id);
        by_resource.entry(begun.resource).or_default().push(old.id);
        tree.point_mut(old.id)?.dependents.push(last.id);
        point::block(last);
        deadline::guard(tree, stack, &old)?;
    }
    for new in points {
        let earlier = match &new.task {
            Task::Converge { name } => by_name.get(name),
            Task::CleanUp { resource } => by_resource.get(resource),
            _ => None,
        };
        for &old in earlier.into_iter().flatten() {
            tree.point_mut(old)?.dependents.push(new.id);
            point::block(new);
        }
    }
    Ok(())
}
