//! Moving records to other names and other stacks, in the commit that begins an operation.
//!
//! Edges join the records of one stack. So where a record crosses into or out of a nested stack, that
//! stack's holder stands in at one end of them, and a delete keeps its order however soon it comes.

use std::collections::HashSet;
use std::sync::Arc;

use settle_schema::{
    Action, Key, Moved, Parent, Phase, Resource, ResourceId, StackId, SyncPoint, Task,
};

use super::{Start, adjust, event, point, stop};
use crate::Error;
use crate::plan::moves::{Relocation, beneath, held_stack, relocate, split};
use crate::text::{path, path_of, physical_name};
use crate::tree::{Result, Tree};

/// How many of its moves a resource remembers.
const REMEMBERED: usize = 64;

/// How long a point waits before it tries its moves again.
pub(super) const PAUSE: std::time::Duration = std::time::Duration::from_millis(500);

/// Why the moves of an operation on this stack must wait, if they must.
pub(super) fn hindrance(tree: &mut Tree, stack: StackId, start: &Start) -> Result<Option<String>> {
    if let Some(undo) = &start.undo
        && undo.last_move != tree.stack(tree.root())?.history.last_move
    {
        return Ok(Some("a resource has just been moved".into()));
    }
    for Relocation { resource, from, .. } in relocations(tree, stack, start)? {
        let is_for_it = |it: &SyncPoint| matches!(&it.task, Task::Adjust { name, .. } if *name == resource.name);
        for point in tree.points_of(resource.stack)?.iter().filter(|it| !stop::is_orphan_check(it))
        {
            if is_for_it(point) || point::busy_with(tree, point)?.as_ref() == Some(&resource.name) {
                return Ok(Some(format!("{from} is to move, and an action on it is under way")));
            }
        }
    }
    Ok(None)
}

fn relocations(tree: &mut Tree, stack: StackId, start: &Start) -> Result<Vec<Relocation>> {
    let undo = start.undo.as_ref().map_or(&[][..], |it| &it.moves);
    if undo.is_empty() && start.graph.moves.is_empty() {
        return Ok(Vec::new());
    }
    let (catalog, own) = (tree.catalog(), tree.resources_of(stack)?);
    let read = &mut |stack| tree.resources_of(stack);
    Ok(relocate(catalog, own, (undo, &start.graph.moves), read)?.records)
}

/// Takes in the records that have been moved to a stack, and makes the moves of its own operation.
pub(super) fn make(tree: &mut Tree, id: StackId, start: &Start) -> Result<()> {
    take_in(tree, id, start)?;
    if let Some(why) = hindrance(tree, id, start)? {
        return Err(Error::Busy(format!("The stack cannot be updated yet: {why}.")).into());
    }
    let all = relocations(tree, id, start)?;
    let moving = HashSet::from_iter(all.iter().map(|it| it.resource.id));
    for Relocation { resource, holders, .. } in &all {
        for holder in holders.iter().rev() {
            leave(tree, resource.id, holder.id, &moving)?;
        }
    }
    let top = tree.stack(id)?;
    for Relocation { resource, from, to, .. } in &all {
        let (at, source) = (tree.position().next(), tree.stack(resource.stack)?);
        let (from, new_path) = (path_of(&top, from), path_of(&top, to));
        let reason = format!("moved from {from}");
        let record = tree.resource_mut(resource.id)?;
        record.physical_name = Some(physical_name(&source.name, resource));
        record.moves.drain(..record.moves.len().saturating_sub(REMEMBERED - 1));
        record.moves.push(Moved { at, stack: source.id, from, to: new_path });
        tree.stack_mut(top.root)?.history.last_move = Some(at);
        adjust::forget_outputs(tree, source.id)?;
        let moved =
            Resource { stack: id, name: to.clone(), ..(*tree.resource(resource.id)?).clone() };
        event::tell(tree, &moved, (Action::Update, Phase::Complete), &reason)?;
        tree.put_resource(moved);
        for hand_over in &mut tree.stack_mut(top.root)?.hand_overs {
            hand_over
                .newcomer
                .take_if(|(stack, name)| (*stack, &*name) == (source.id, &resource.name));
        }
    }
    for Relocation { resource, to, .. } in &all {
        settle_at(tree, resource.id, id, to, &moving)?;
    }
    Ok(())
}

fn take_in(tree: &mut Tree, id: StackId, start: &Start) -> Result<()> {
    let stack = tree.stack(id)?;
    let Some(Parent { stack: outer, path }) = &stack.parent else { return Ok(()) };
    let (parent, name) = (tree.stack(*outer)?, path.last().map_or("", String::as_str));
    let mut arriving = Vec::new();
    for path in &parent.arrivals {
        let is_wanted = |rest: &&str| start.graph.nodes.iter().any(|it| it.name == split(rest).0);
        let Some(rest) = beneath(name, path).filter(is_wanted) else { continue };
        arriving.extend(tree.resources_named(*outer, path)?.into_iter().map(|it| (it.id, rest)));
        tree.stack_mut(*outer)?.arrivals.remove(path);
    }
    let moving = HashSet::from_iter(arriving.iter().map(|(id, _)| *id));
    let holder = match arriving.is_empty() {
        true => None,
        false => tree.resources_named(*outer, name)?.iter().find(|it| it.current).map(|it| it.id),
    };
    for (resource, rest) in arriving {
        if let Some(holder) = holder {
            enter(tree, resource, (holder, id), &moving)?;
        }
        settle_at(tree, resource, id, rest, &moving)?;
    }
    Ok(())
}

/// Gives a record its place. One that has stood there is left to clean-up.
fn settle_at(
    tree: &mut Tree,
    id: ResourceId,
    stack: StackId,
    name: &str,
    moving: &HashSet<ResourceId>,
) -> Result<()> {
    let (old, now) = (tree.resource(id)?, tree.now());
    for other in tree.resources_named(stack, name)?.iter().filter(|it| !moving.contains(&it.id)) {
        if old.current && other.current && other.state.action != Action::Init {
            let other = tree.resource_mut(other.id)?;
            (other.current, other.replaced_at) = (false, Some(now));
        }
    }
    tree.put_resource(Resource {
        stack,
        name: name.to_owned(),
        removed: false,
        internal: false,
        inputs: None,
        child_is_converged: false,
        awaits_batch: false,
        ..(*old).clone()
    });
    rename_within(tree, id)
}

/// Gives the stacks within a resource their new paths.
fn rename_within(tree: &mut Tree, id: ResourceId) -> Result<()> {
    let (catalog, mut level) = (tree.catalog(), vec![tree.resource(id)?]);
    while !level.is_empty() {
        let held = |holder: Arc<Resource>| Some((held_stack(catalog, &holder)?, holder));
        let held = Vec::from_iter(std::mem::take(&mut level).into_iter().filter_map(held));
        tree.need(held.iter().flat_map(|it| [Key::Stack(it.0), Key::ResourcesOfStack(it.0)]))?;
        for (stack, holder) in held {
            if !tree.has_stack(stack)? {
                continue;
            }
            let mut path = path(&*tree.stack(holder.stack)?).to_vec();
            path.extend(holder.name.split('/').map(str::to_owned));
            tree.stack_mut(stack)?.parent = Some(Parent { stack: holder.stack, path });
            level.extend(tree.resources_of(stack)?);
        }
    }
    Ok(())
}

/// Adds the edges that a record needs once it has left a holder's stack.
fn leave(
    tree: &mut Tree,
    id: ResourceId,
    holder: ResourceId,
    moving: &HashSet<ResourceId>,
) -> Result<()> {
    let (record, holder) = (tree.resource(id)?, tree.resource(holder)?);
    let Some(child) = held_stack(tree.catalog(), &holder) else { return Ok(()) };
    let staying = staying(tree, child, moving)?;
    require(tree, id, holder.requires.iter().copied())?;
    if staying.iter().any(|it| it.requires.contains(&id)) {
        require(tree, holder.id, [id])?;
    } else if staying.iter().any(|it| record.requires.contains(&it.id)) {
        require(tree, id, [holder.id])?;
    }
    for user in
        tree.resources_of(holder.stack)?.iter().filter(|it| it.requires.contains(&holder.id))
    {
        require(tree, user.id, [id])?;
    }
    let holder = tree.resource_mut(holder.id)?;
    (holder.child_is_converged, holder.inputs) = (false, None);
    Ok(())
}

/// Adds the edges that are needed once a record has entered a holder's stack.
fn enter(
    tree: &mut Tree,
    id: ResourceId,
    (holder, child): (ResourceId, StackId),
    moving: &HashSet<ResourceId>,
) -> Result<()> {
    let (record, holder) = (tree.resource(id)?, tree.resource(holder)?);
    for other in staying(tree, holder.stack, moving)?.iter().filter(|it| it.id != holder.id) {
        if other.requires.contains(&id) {
            require(tree, other.id, [holder.id])?;
        } else if record.requires.contains(&other.id) {
            require(tree, holder.id, [other.id])?;
        }
    }
    // Which of the stack's own resources an edge through its holder has meant is not known.
    let within = staying(tree, child, moving)?;
    if within.iter().any(|it| it.requires.contains(&id) || record.requires.contains(&it.id)) {
        return Ok(());
    }
    match record.requires.contains(&holder.id) {
        true => require(tree, id, within.iter().map(|it| it.id)),
        false => within.iter().try_for_each(|it| require(tree, it.id, [id])),
    }
}

fn staying(
    tree: &mut Tree,
    id: StackId,
    moving: &HashSet<ResourceId>,
) -> Result<Vec<Arc<Resource>>> {
    let mut all = tree.resources_of(id)?;
    all.retain(|it| !moving.contains(&it.id) && it.state.action != Action::Init);
    Ok(all)
}

fn require(
    tree: &mut Tree,
    id: ResourceId,
    more: impl IntoIterator<Item = ResourceId>,
) -> Result<()> {
    let requires = &mut tree.resource_mut(id)?.requires;
    requires.extend(more.into_iter().filter(|other| *other != id));
    requires.sort_unstable();
    requires.dedup();
    Ok(())
}
