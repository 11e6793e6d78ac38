//! Keeping each stack small enough for one transaction to read, so that it can always be deleted.

use std::collections::BTreeMap;

use settle_schema::{Action, Bulk, Key, Resource, StackId};

use super::table::Difference;
use super::{Result, Tree};
use crate::Error;
use crate::memory::share;

/// A stack of up to this many resources gives each the usual allowance.
const FEW: usize = 64;

/// The most that a stack's resources may take beyond their allowances, which add up to as much.
fn most() -> usize {
    share(16)
}

impl Tree<'_> {
    /// Brings the [`Bulk`] of stacks up to date with what has become of their resources. It refuses
    /// growth beyond the limit, but nothing else.
    pub(super) fn weigh_stacks(&mut self, resources: &[Difference<Resource>]) -> Result<()> {
        let mut footprints = BTreeMap::<StackId, [Vec<usize>; 2]>::new();
        for (before, after) in resources {
            for (side, resource) in [before, after].into_iter().enumerate() {
                if let Some(resource) = resource {
                    footprints.entry(resource.stack).or_default()[side].push(resource.footprint());
                }
            }
        }
        let mut launched = Vec::new();
        for (before, after) in self.known.stacks.differences() {
            let Some(after) = after else { continue };
            self.known.growth += after.footprint();
            if before.is_none_or(|before| before.traversal.id != after.traversal.id) {
                launched.push(after.id);
            }
        }
        launched.sort_unstable();
        self.need(footprints.keys().copied().map(Key::Stack))?;
        for (id, [before, after]) in footprints {
            let Some(stack) = self.known.stacks.get(id).cloned() else { continue };
            let [had, has] = [&before, &after].map(|all| all.iter().sum::<usize>());
            self.known.growth += has.saturating_sub(had);
            let is_read = self.known.has(&Key::ResourcesOfStack(id));
            let bulk = if is_read && launched.binary_search(&id).is_ok() {
                let all = self.known.resources.within(id, None);
                let allowance = (all.len() > FEW).then(|| most() / all.len());
                Bulk { allowance, excess: excess(all.iter().map(|it| it.footprint()), allowance) }
            } else {
                let [less, more] = [before, after].map(|all| excess(all, stack.bulk.allowance));
                Bulk { excess: (stack.bulk.excess + more).saturating_sub(less), ..stack.bulk }
            };
            if has > had && bulk.excess > most() && stack.state.action != Action::Delete {
                return Err(too_large().into());
            }
            if bulk != stack.bulk {
                self.stack_mut(id)?.bulk = bulk;
            }
        }
        Ok(())
    }
}

fn excess(footprints: impl IntoIterator<Item = usize>, allowance: Option<usize>) -> usize {
    let allowance = allowance.unwrap_or(most() / FEW);
    footprints.into_iter().map(|bytes| bytes.saturating_sub(allowance)).sum()
}

fn too_large() -> Error {
    Error::LimitReached(format!(
        "The resources of one stack would take more than {} MiB of memory. Make their values \
         smaller, spread them over nested stacks, or ask an operator to raise --memory-limit.",
        most() >> 20
    ))
}
