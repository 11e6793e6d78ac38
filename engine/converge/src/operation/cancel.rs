//! Cancel.

use settle_schema::Action;

use super::receipt::{PendingRequest, live_root};
use crate::commit::Opening;
use crate::{Accepted, BoxResult, Engine, Error, Request, transition};

impl Engine {
    /// Interrupts a stack's operation and leaves it FAILED, or with `rollback` takes it back to its
    /// previous definition.
    pub fn cancel<'a>(
        &'a self,
        request: &'a Request,
        stack: &'a str,
        rollback: bool,
    ) -> BoxResult<'a, Accepted> {
        Box::pin(async move {
            let pending = PendingRequest::new(self, request, &("cancel", stack, rollback))?;
            pending.once(Box::pin(cancel(&pending, stack, rollback, true))).await
        })
    }

    /// Leaves a stack FAILED as a cancel does, but lets the cloud actions that have begun finish.
    /// They keep their deadline, and a delete or a later cancel interrupts them.
    pub fn stop_traversal<'a>(
        &'a self,
        request: &'a Request,
        stack: &'a str,
    ) -> BoxResult<'a, Accepted> {
        Box::pin(async move {
            let pending = PendingRequest::new(self, request, &("stop", stack))?;
            pending.once(Box::pin(cancel(&pending, stack, false, false))).await
        })
    }
}

async fn cancel(
    pending: &PendingRequest<'_>,
    stack: &str,
    rollback: bool,
    even_outside: bool,
) -> Result<Accepted, Error> {
    let id = pending.root(stack).await?.id;
    let cancelled = pending.commit(Opening::Existing, id, |tree| {
        let stack = live_root(tree)?;
        let state = &stack.state;
        let refusal = if stack.is_settled() {
            format!("The stack is {state}: it has no operation to cancel.")
        } else if rollback && !matches!(state.action, Action::Create | Action::Update) {
            format!("The stack is {state}: only a create or an update can be rolled back.")
        } else {
            return transition::cancel(tree, rollback, even_outside);
        };
        Err(Error::Precondition(refusal).into())
    });
    cancelled.await
}
