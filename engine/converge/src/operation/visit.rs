//! Suspend, resume and check.

use serde::Serialize;
use settle_schema::Action;

use super::receipt::{PendingRequest, require_intact};
use crate::transition::{self, Start};
use crate::{Accepted, BoxResult, Engine, Error, Request, Result};

/// An operation on the resources that a stack has, which makes and removes none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Visit {
    /// Pauses whatever can be paused, dependents first.
    Suspend,
    /// Ends that pause.
    Resume,
    /// Asks the cloud whether each object is sound. It changes none, and marks none for replacement.
    Check,
}

impl Engine {
    /// Visits every resource of a stack that is at rest.
    pub fn visit<'a>(
        &'a self,
        request: &'a Request,
        stack: &'a str,
        visit: Visit,
    ) -> BoxResult<'a, Accepted> {
        Box::pin(async move {
            let pending = PendingRequest::new(self, request, &(visit, stack))?;
            let action = match visit {
                Visit::Suspend => Action::Suspend,
                Visit::Resume => Action::Resume,
                Visit::Check => Action::Check,
            };
            let attempt = async {
                let found = match visit {
                    Visit::Check => pending.root(stack).await?,
                    Visit::Suspend | Visit::Resume => pending.allowed_root(stack).await?,
                };
                let (id, start) = (found.id, Start::bare());
                let visited = pending.operate(id, |tree, stack| {
                    transition::require_rest(tree)?;
                    match visit {
                        // A paused server would be found broken.
                        Visit::Check => require_not_suspended(stack)?,
                        Visit::Suspend | Visit::Resume => require_intact(stack)?,
                    }
                    pending.start(tree, id, action, &start)
                });
                visited.await
            };
            pending.once(Box::pin(attempt)).await
        })
    }
}

/// Refuses an operation that a suspended or half-deleted stack cannot take.
pub(super) fn require_not_suspended(stack: &settle_schema::Stack) -> Result<()> {
    if stack.state.action == Action::Suspend {
        let message = format!("A stack that is {} must be resumed first.", stack.state);
        return Err(Error::Precondition(message));
    }
    require_intact(stack)
}
