//! Suspend, resume and check.

use futures::future::BoxFuture;
use serde::Serialize;
use settle_schema::Action;

use super::{
    Accepted, Request,
    receipt::{Ticket, require_whole},
};
use crate::{
    Engine, Error,
    transition::{self, Start},
};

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
    ) -> BoxFuture<'a, Result<Accepted, Error>> {
        Box::pin(async move {
            let ticket = Ticket::new(self, request, &(visit, stack))?;
            let action = match visit {
                Visit::Suspend => Action::Suspend,
                Visit::Resume => Action::Resume,
                Visit::Check => Action::Check,
            };
            let attempt = async {
                let (id, start) = (ticket.root(stack).await?.id, Start::bare());
                let visited = ticket.operate(id, |tree, stack| {
                    transition::require_rest(tree)?;
                    match visit {
                        // A paused server would be found broken.
                        Visit::Check => require_awake(stack)?,
                        Visit::Suspend | Visit::Resume => require_whole(stack)?,
                    }
                    let traversal = ticket.traversal(tree, stack, &start);
                    transition::restart(tree, id, action, &start, traversal)
                });
                visited.await
            };
            ticket.once(Box::pin(attempt)).await
        })
    }
}

/// Refuses an operation that a suspended or half-deleted stack cannot take.
pub(super) fn require_awake(stack: &settle_schema::Stack) -> Result<(), Error> {
    if stack.state.action == Action::Suspend {
        let message = format!("A stack that is {} must be resumed first.", stack.state);
        return Err(Error::Precondition(message));
    }
    require_whole(stack)
}
