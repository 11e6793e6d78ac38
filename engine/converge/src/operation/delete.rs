//! Delete.

use std::time::Duration;

use settle_resources::Needs;
use settle_schema::Action;

use super::{
    Accepted, Request,
    receipt::{Ticket, live_root},
    request::DEFAULT_TIMEOUT_SECS,
};
use crate::{
    Engine, Error,
    commit::Opening,
    transition::{self, Start},
};

impl Engine {
    /// Deletes a stack, interrupting whatever runs. A delete that is running is followed instead.
    ///
    /// It needs nothing of the template, so no template can stand in its way.
    pub async fn delete(&self, request: &Request, stack: &str) -> Result<Accepted, Error> {
        let ticket = Ticket::new(self, request, &("delete", stack))?;
        let attempt = async {
            let id = ticket.root(stack).await?.id;
            // Without new credentials there is nothing to check, and a stored login that has
            // stopped working fails only the resources that need it.
            let tree = request.credentials.as_ref().map(|_| id);
            let admission = self.admission(tree, request, &Needs::default()).await?;
            let start = Start::delete();
            let deleted = ticket.commit(Opening::Existing, id, |tree| {
                let stack = live_root(tree)?;
                tree.keep_credential(admission.credential());
                let deleting = stack.state.action == Action::Delete && stack.state.is_in_progress();
                if deleting && tree.now() < stack.traversal.deadline {
                    return Ok(());
                }
                // A stack that is being deleted takes no update, so a timeout too short for its
                // delete could never be raised.
                let timeout = Duration::from_secs(stack.timeout_secs.max(DEFAULT_TIMEOUT_SECS));
                let deadline = tree.now() + timeout;
                let traversal = transition::traversal(&start, &request.id, deadline);
                transition::restart(tree, id, Action::Delete, &start, traversal)
            });
            admission.conclude(id, deleted).await
        };
        ticket.once(Box::pin(attempt)).await
    }
}
