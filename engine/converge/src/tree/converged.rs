//! Taking back the note that a nested stack has converged. No transition has to think of it.

use std::collections::BTreeMap;

use settle_schema::{Resource, StackId};

use super::table::Difference;
use super::{Result, Tree};
use crate::plan::is_undisturbed;

impl Tree<'_> {
    /// Tells the holders of the stacks in which a resource has changed outside any operation.
    pub(super) fn follow_disturbances(&mut self, resources: &[Difference<Resource>]) -> Result<()> {
        let mut changed = BTreeMap::<StackId, bool>::new();
        for (before, after) in resources {
            let Some(either) = after.as_ref().or(before.as_ref()) else { continue };
            *changed.entry(either.stack).or_default() |=
                after.as_ref().is_some_and(|it| !is_undisturbed(it));
        }
        for (id, is_disturbed) in changed {
            let Some(stack) = self.known.stacks.get(id) else { continue };
            let was_at_rest = self.known.stacks.stored(id).is_some_and(|it| {
                !it.state.is_in_progress() && it.traversal.id == stack.traversal.id
            });
            // If it has completed in this transaction, that may have been before the change.
            if !stack.state.is_in_progress() && (was_at_rest || is_disturbed) {
                self.take_back_convergence(id)?;
            }
        }
        Ok(())
    }

    fn take_back_convergence(&mut self, mut id: StackId) -> Result<()> {
        while let Some(parent) = self.stack(id)?.parent.clone() {
            let name = parent.path.last().map_or("", String::as_str);
            let is_holder = |it: &Resource| it.object.physical_id == Some(id.to_string());
            let named = self.resources_named(parent.stack, name)?;
            let Some(holder) = named.iter().find(|it| it.child_is_converged && is_holder(it))
            else {
                break;
            };
            self.resource_mut(holder.id)?.child_is_converged = false;
            id = parent.stack;
        }
        Ok(())
    }
}
