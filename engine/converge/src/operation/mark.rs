//! Marking a resource unhealthy.

use settle_schema::Stack;

use crate::{BoxResult, Engine, Request, Retry, transition};

impl Engine {
    /// With a reason, marks a resource CHECK_FAILED, so that the next update replaces it. Without
    /// one, takes that mark off. The resource is named by its path, or by its physical id.
    pub fn mark_unhealthy<'a>(
        &'a self,
        request: &'a Request,
        stack: &'a Stack,
        resource: &'a str,
        reason: Option<&'a str>,
    ) -> BoxResult<'a, ()> {
        Box::pin(async move {
            request.check()?;
            let (stack, resource) = self.locate(stack, resource).await?;
            let marked = self.transact(stack.root, Retry::Brief, |tree| {
                tree.act_for(request.requester());
                transition::mark(tree, stack.id, resource, reason)
            });
            marked.await.map(
                |_| tracing::info!(stack = %stack.root, stack_project = stack.project, "accepted"),
            )
        })
    }
}
