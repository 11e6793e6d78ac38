//! Keeping the root's count of protected resources. No transition has to think of it.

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
}
