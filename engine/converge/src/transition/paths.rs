//! Finding resources by their paths, under the lock.

use std::sync::Arc;

use settle_schema::{Resource, StackId};

use crate::Error;
use crate::plan::moves::split;
use crate::tree::{Result, Tree};

/// Every resource that has the last name of a path.
pub(crate) fn at(tree: &mut Tree, stack: StackId, path: &str) -> Result<Vec<Arc<Resource>>> {
    // It may have been moved there, and not yet been taken in.
    let own = tree.resources_named(stack, path)?;
    if !own.is_empty() {
        return Ok(own);
    }
    let (name, rest) = split(path);
    let named = tree.resources_named(stack, name)?;
    let holder = named.iter().max_by_key(|it| (it.current, it.id));
    let child = holder.and_then(|it| it.object.physical_id.as_ref()?.parse().ok());
    match (rest, child) {
        (Some(rest), Some(child)) if tree.has_stack(child)? => at(tree, child, rest),
        _ => Err(Error::no_such_resource(path, &tree.stack(stack)?.name).into()),
    }
}
