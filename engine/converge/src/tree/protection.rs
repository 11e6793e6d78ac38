//! Keeping what the root notes of objects that may not be deleted. No transition has to think of it.

use settle_resources::Descriptor;
use settle_schema::Resource;

use super::table::Difference;
use super::{Result, Tree};

impl Tree<'_> {
    pub(super) fn count_protected(&mut self, resources: &[Difference<Resource>]) -> Result<()> {
        let count = |it: Option<&Resource>| i64::from(it.is_some_and(Resource::is_protected));
        let each = resources.iter().map(|(old, new)| count(new.as_deref()) - count(old.as_deref()));
        let change: i64 = each.sum();
        if change != 0 {
            let count = &mut self.stack_mut(self.root())?.protection.resources;
            *count = count.saturating_add_signed(change);
        }
        Ok(())
    }

    /// Lists as imported the objects that creates have [found](Descriptor::FOUND).
    pub(super) fn list_found(&mut self, resources: &[Difference<Resource>]) -> Result<()> {
        let is_found = |it: &Resource| it.object.data.contains_key(Descriptor::FOUND);
        for (before, after) in resources {
            if let Some(own) = after.as_deref().filter(|it| is_found(it))
                && !before.as_deref().is_some_and(is_found)
                && self.type_is(own, |kind| kind.plugin.is_some())
            {
                self.stack_mut(own.root)?.history.imported.extend(own.object.physical_id.clone());
            }
        }
        Ok(())
    }
}
