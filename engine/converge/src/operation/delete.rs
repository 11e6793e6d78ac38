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
            let credential = match &request.credentials {
                Some(offered) => self.admit(Some(id), Some(offered), &Needs::default()).await?,
                None => None,
            };
            let start = Start::delete();
            let deleted = ticket.commit(Opening::Existing, id, |tree| {
                let stack = live_root(tree)?;
                tree.keep_credential(credential.as_ref());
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
            deleted.await
        };
        ticket.once(attempt).await
    }
}
