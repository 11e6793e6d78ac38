//! Signalling a resource.

use serde_json::Value;
use settle_schema::Stack;

use super::receipt::{PendingRequest, live_root};
use crate::commit::Opening;
use crate::{BoxResult, Engine, Request, transition};

impl Engine {
    /// Sends a signal to a resource of a stack, which may be a nested one. What comes of it is
    /// committed before this returns.
    pub fn signal<'a>(
        &'a self,
        request: &'a Request,
        stack: &'a Stack,
        resource: &'a str,
        details: &'a Value,
    ) -> BoxResult<'a, ()> {
        Box::pin(async move {
            let pending =
                PendingRequest::new(self, request, &("signal", stack.id, resource, details))?;
            let (stack, resource) = self.locate(stack, resource).await?;
            let attempt = pending.commit(Opening::Existing, stack.root, |tree| {
                live_root(tree)?;
                transition::signal(tree, self.catalog(), stack.id, resource, details)
            });
            pending.once(Box::pin(attempt)).await.map(drop)
        })
    }
}
