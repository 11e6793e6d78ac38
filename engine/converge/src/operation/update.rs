//! Update.

use std::time::Duration;

use settle_schema::{Action, Consent, Stack, Traversal, TraversalMode};

use super::receipt::{PendingRequest, live_root};
use super::visit::require_not_suspended;
use crate::commit::Opening;
use crate::definition::{Prepared, to_json};
use crate::transition::{self, Start};
use crate::{Accepted, BoxResult, Engine, Error, Policy, Request, Result, Retry, Spec};

/// What an update has to do with the definition that it finds under the lock.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Basis {
    /// Nothing: it replaces that.
    None,
    /// If that is its own and is being converged on, it follows the running operation.
    Join,
    /// It was derived from the definition that was found earlier, which must still stand.
    Found,
}

impl Engine {
    /// Converges a stack on a new definition, in place of any operation that runs.
    ///
    /// With `join`, a running create or update that has this very definition and time left is
    /// followed instead, under the timeout that it began with. Any other update with `join` is
    /// refused at once for what its preview would refuse. Without it the resource fails, as in Heat.
    pub fn update<'a>(
        &'a self,
        request: &'a Request,
        stack: &'a str,
        spec: &'a Spec,
        policy: Policy,
        join: bool,
    ) -> BoxResult<'a, Accepted> {
        Box::pin(async move {
            let pending =
                PendingRequest::new(self, request, &("update", stack, spec, &policy, join))?;
            let basis = if join { Basis::Join } else { Basis::None };
            let attempt = async {
                let found = pending.allowed_root(stack).await?;
                self.start_update(&pending, &found, spec, &policy, basis).await
            };
            pending.once(Box::pin(attempt)).await
        })
    }

    pub(super) async fn start_update(
        &self,
        pending: &PendingRequest<'_>,
        found: &Stack,
        spec: &Spec,
        policy: &Policy,
        basis: Basis,
    ) -> Result<Accepted> {
        let (id, request) = (found.id, pending.request());
        let (timeout_secs, tags) = (policy.timeout_secs()?, policy.tags()?);
        let mut prepared = Box::pin(self.prepare_update(request, found, spec)).await?;
        // Consent comes from a preview, so an update that brings it has had one.
        if basis == Basis::Join && policy.consent.is_none() {
            Box::pin(self.preflight(request, &prepared, found, policy)).await?;
        }
        let Prepared { start, needs, .. } = &mut prepared;
        let replace = self.replacements(found, &policy.replace).await?;
        let mut tokens = None;
        if let Some(consent) = &policy.consent {
            let text = to_json(consent)?;
            let digest = *tokens.insert(self.store().keyring().digest(text.as_bytes()));
            start.contents.push((digest, text.into()));
        }
        let admission = self.admission(Some(id), request, needs).await?;
        let updated = pending.commit(Opening::Existing, id, |tree| {
            let stack = live_root(tree)?;
            require_not_suspended(&stack)?;
            if basis == Basis::Found && stack.definition != found.definition {
                return Err(
                    Error::Busy("Other updates of the stack keep coming first.".into()).into()
                );
            }
            tree.keep_credential(admission.credential());
            let now = tree.now();
            let record = tree.stack_mut(id)?;
            record.timeout_secs = timeout_secs.unwrap_or(stack.timeout_secs);
            record.rollback_on_failure = policy.rollback.unwrap_or(stack.rollback_on_failure);
            record.tags = tags.as_ref().unwrap_or(&stack.tags).clone();
            if basis == Basis::Join
                && is_under_way(&stack, start, policy)
                && now < stack.traversal.deadline
            {
                return Ok(());
            }
            let deadline = now + Duration::from_secs(record.timeout_secs);
            let traversal = Traversal {
                mode: if policy.observe { TraversalMode::Observing } else { TraversalMode::Normal },
                consent: tokens.map(|tokens| Consent { tokens, since: now }),
                replace: replace.clone(),
                ..transition::traversal(start, &request.id, deadline)
            };
            transition::restart(tree, id, Action::Update, start, traversal)
        });
        admission.conclude(id, updated).await
    }

    /// Refuses an update whose preview is refused. One that asks for nothing new has no preview,
    /// which would double its cost.
    async fn preflight(
        &self,
        request: &Request,
        prepared: &Prepared,
        stack: &Stack,
        policy: &Policy,
    ) -> Result<()> {
        let is_repeat = prepared.start.definition.as_ref() == Some(&stack.definition)
            && stack.state.failure().is_none()
            && policy.replace.is_empty();
        if is_repeat || is_under_way(stack, &prepared.start, policy) {
            return Ok(());
        }
        let level = crate::memory::Level::now();
        let outcome = self.preview(request, prepared, Some(stack.clone()), policy).await.map(drop);
        level.restore();
        match outcome {
            // These say nothing of the update, which waits out an outage and never holds all of the
            // tree in memory.
            Err(Error::Unavailable(_) | Error::Internal(_) | Error::LimitReached(_)) => Ok(()),
            outcome => outcome,
        }
    }

    /// Compiles a new definition for a stack, and checks that the stack may take it.
    pub(super) async fn prepare_update(
        &self,
        request: &Request,
        stack: &Stack,
        spec: &Spec,
    ) -> Result<Prepared> {
        require_not_suspended(stack)?;
        let spec = &self.unmasked(spec, Some(stack)).await?;
        let new = self.prepare_for(request, (stack.id, &stack.name), Some(stack), spec).await?;
        match self.blueprint_of(stack, Retry::Brief).await {
            Ok(old) => new.blueprint.parameters().check_immutable(old.parameters())?,
            Err(error @ Error::Unavailable(_)) => return Err(error),
            // An update is the way out of a definition that cannot be loaded.
            Err(error) => {
                tracing::warn!(stack = %stack.id, %error, "the old definition cannot be loaded");
            }
        }
        Ok(new)
    }
}

/// Whether the operation that runs on a stack does all that this update would.
pub(super) fn is_under_way(stack: &Stack, start: &Start, policy: &Policy) -> bool {
    let Traversal { mode, replace, .. } = &stack.traversal;
    stack.state.is_in_progress()
        && matches!(stack.state.action, Action::Create | Action::Update)
        && start.definition.as_ref() == Some(&stack.definition)
        && (!policy.observe || *mode == TraversalMode::Observing)
        && policy.replace.iter().all(|path| replace.iter().any(|it| it.path == *path))
}
