//! Signalling a resource.

use serde_json::Value;
use settle_schema::Stack;

use super::{
    Request,
    receipt::{Ticket, live_root},
};
use crate::{Engine, Error, commit::Opening, transition};

impl Engine {
    /// Sends a signal to a resource of a stack, which may be a nested one. What comes of it is
    /// committed before this returns.
    pub async fn signal(
        &self,
        request: &Request,
        stack: &Stack,
        resource: &str,
        details: &Value,
    ) -> Result<(), Error> {
        let ticket = Ticket::new(self, request, &("signal", stack.id, resource, details))?;
        let attempt = ticket.commit(Opening::Existing, stack.root, |tree| {
            live_root(tree)?;
            transition::signal(tree, self.catalog(), stack.id, resource, details)
        });
        ticket.once(Box::pin(attempt)).await.map(drop)
    }
}
