//! Setting and lifting protection at a user's request.

use settle_schema::{Action, Key, Phase};

use super::event;
use crate::Error;
use crate::plan::moves::held_stack;
use crate::tree::{Result, Tree};

/// Protects the root against deletion, or ends that. A repeat changes nothing.
pub(crate) fn protect_stack(tree: &mut Tree, is_set: bool) -> Result<()> {
    let root = tree.stack(tree.root())?;
    if root.protection.is_set == is_set {
        return Ok(());
    }
    if is_set && root.state.action == Action::Delete {
        let message = format!("A stack that is {} cannot be protected any more.", root.state);
        return Err(Error::Precondition(message).into());
    }
    tree.stack_mut(root.id)?.protection.is_set = is_set;
    event::tell_of_stack(tree, &root, if is_set { "protected" } else { "no longer protected" })
}

/// Takes the stored protection off the resource at a path, and off all within it.
pub(crate) fn unprotect_resource(tree: &mut Tree, path: &str) -> Result<()> {
    let (catalog, root) = (tree.catalog(), tree.root());
    let mut level = super::at(tree, root, path)?;
    for resource in level.iter().filter(|it| it.current && it.options.protect) {
        event::tell(tree, resource, (Action::Signal, Phase::Complete), "no longer protected")?;
    }
    while !level.is_empty() {
        let stacks = Vec::from_iter(level.iter().filter_map(|it| held_stack(catalog, it)));
        for resource in std::mem::take(&mut level).iter().filter(|it| it.options.protect) {
            let resource = tree.resource_mut(resource.id)?;
            (resource.options.protect, resource.inputs) = (false, None);
        }
        tree.need(stacks.iter().copied().map(Key::ResourcesOfStack))?;
        for stack in stacks {
            level.extend(tree.resources_of(stack)?);
        }
    }
    tree.stack_mut(root)?.scalings += 1;
    Ok(())
}
