//! Update.

use std::time::Duration;

use settle_schema::{Action, Stack};

use super::{
    Accepted, Policy, Request,
    receipt::{Ticket, live_root},
};
use crate::{
    Engine, Error, Patience, Spec,
    commit::Opening,
    definition::{Prepared, identity},
    transition,
};

impl Engine {
    /// Converges a stack on a new definition, in place of any operation that runs.
    ///
    /// With `join`, a running create or update that has this very definition and time left is
    /// followed instead, under the timeout that it began with.
    pub async fn update(
        &self,
        request: &Request,
        stack: &str,
        spec: &Spec,
        policy: Policy,
        join: bool,
    ) -> Result<Accepted, Error> {
        let timeout_secs = policy.timeout_secs()?;
        let ticket = Ticket::new(self, request, &("update", stack, spec, policy, join))?;
        let attempt = async {
            let found = ticket.root(stack).await?;
            let id = found.id;
            let prepared = self.prepare(spec, identity(id, &found.name, &found.project)).await?;
            self.check_immutable(&found, &prepared).await?;
            let Prepared { start, needs, .. } = &prepared;
            let credential = self.admit(Some(id), request.credentials.as_ref(), needs).await?;
            let updated = ticket.commit(Opening::Existing, id, |tree| {
                let stack = live_root(tree)?;
                if stack.state.action == Action::Delete {
                    let message = format!("A stack that is {} can only be deleted.", stack.state);
                    return Err(Error::Precondition(message).into());
                }
                tree.keep_credential(credential.as_ref());
                let now = tree.now();
                let record = tree.stack_mut(id)?;
                record.timeout_secs = timeout_secs.unwrap_or(stack.timeout_secs);
                record.rollback_on_failure = policy.rollback.unwrap_or(stack.rollback_on_failure);
                let under_way = stack.state.is_in_progress()
                    && stack.state.action != Action::Rollback
                    && now < stack.traversal.deadline;
                if join && under_way && start.definition.as_ref() == Some(&stack.definition) {
                    return Ok(());
                }
                let deadline = now + Duration::from_secs(record.timeout_secs);
                let traversal = transition::traversal(start, &request.id, deadline);
                transition::restart(tree, id, Action::Update, start, traversal)
            });
            updated.await
        };
        ticket.once(attempt).await
    }

    async fn check_immutable(&self, stack: &Stack, new: &Prepared) -> Result<(), Error> {
        match self.blueprint_of(stack, Patience::Brief).await {
            Ok(old) => Ok(new.blueprint.parameters().check_immutable(old.parameters())?),
            Err(error @ Error::Unavailable(_)) => Err(error),
            // An update is the way out of a definition that cannot be loaded.
            Err(error) => {
                tracing::warn!(stack = %stack.id, %error, "the old definition cannot be loaded");
                Ok(())
            }
        }
    }
}
