//! Holding a clean-up to `protect: true`. A preview has refused all that it could foresee.

use settle_resources::Failure;
use settle_schema::{Action, Resource, TraversalMode};

use super::StackContext;
use crate::plan::refuse_protected;
use crate::{BoxResult, Result};

impl StackContext {
    /// Why a resource may not be deleted, if it is protected.
    pub fn protection_of<'a>(&'a self, resource: &'a Resource) -> BoxResult<'a, Option<Failure>> {
        Box::pin(async move {
            if !resource.is_protected() {
                return Ok(None);
            }
            self.committed().await;
            let root = self.engine.stack_by_id(self.stack.root, self.retry).await?;
            // A delete is accepted only while nothing is protected, and no update could follow it.
            let is_let_go = root.state.action == Action::Delete
                || (root.traversal.mode == TraversalMode::RollingBack && resource.retains_object());
            Result::Ok((!is_let_go).then(|| refuse_protected("delete")))
        })
    }
}
