//! Giving resources their new `protect` and `deletion_policy` in the commit that begins an operation.
//!
//! It may fail before it reaches them, and a delete that follows goes by what is stored. Each key is
//! only added here. A resource drops it in its own turn.

use settle_resources::{Safeguard, Safeguards};
use settle_schema::{Key, StackId};

use crate::plan::{self, moves::held_stack};
use crate::tree::{Result, Tree};

pub(super) fn add(tree: &mut Tree, stack: StackId, all: &Safeguards) -> Result<()> {
    let (catalog, mut level) = (tree.catalog(), vec![(stack, all)]);
    loop {
        level.retain(|it| !it.1.is_empty());
        if level.is_empty() {
            return Ok(());
        }
        tree.need(level.iter().map(|it| Key::ResourcesOfStack(it.0)))?;
        for (stack, all) in std::mem::take(&mut level) {
            for resource in tree.resources_of(stack)? {
                let Some(own) = all.get(&resource.name).or(all.get(Safeguard::EACH_MEMBER)) else {
                    continue;
                };
                let protect = resource.options.protect || (own.protect && resource.current);
                let deletion = plan::policy_under(&resource, plan::deletion(own.deletion_policy));
                if (protect, deletion) != (resource.options.protect, resource.options.deletion) {
                    let it = tree.resource_mut(resource.id)?;
                    (it.options.protect, it.options.deletion, it.inputs) =
                        (protect, deletion, None);
                }
                let child = held_stack(catalog, &resource).filter(|_| resource.current);
                level.extend(child.map(|it| (it, &own.within)));
            }
        }
    }
}
