//! Update.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use settle_resources::{Blueprint, Safeguards};
use settle_schema::{Action, Consent, Stack, Traversal, TraversalMode};

use super::receipt::{PendingRequest, live_root};
use super::visit::require_not_suspended;
use crate::commit::Opening;
use crate::definition::{Prepared, blocking, to_json};
use crate::read::history;
use crate::transition::{self, Start, Undo};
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
    /// It has been previewed, so the whole tree must be as it was found.
    Unchanged,
}

/// What changes whenever anything happens in a root's tree that a preview depends on.
pub(super) fn version(root: &Stack) -> String {
    format!("{} {} {} {}", root.id, root.traversal.id, root.scalings, root.state)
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
        require_idle(found, policy)?;
        let mut prepared = Box::pin(self.prepare_update(request, found, spec, policy)).await?;
        if calls_for_preview(&prepared, found, policy, basis) {
            Box::pin(self.preflight(request, &prepared, Some(found), policy)).await?;
        } else if found.has_had_plugins {
            let held = Box::pin(self.held_by_plugins(id, &[])).await?;
            Box::pin(self.require_plugins(found, &held, false)).await?;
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
            require_idle(&stack, policy)?;
            if basis == Basis::Unchanged && version(&stack) != version(found) {
                let message = format!("Stack {} has changed since this plan was made.", stack.name);
                return Err(Error::Busy(message).into());
            }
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

    /// Refuses an operation whose preview is refused.
    pub(super) async fn preflight(
        &self,
        request: &Request,
        prepared: &Prepared,
        stack: Option<&Stack>,
        policy: &Policy,
    ) -> Result<()> {
        let level = crate::memory::Level::now();
        let outcome = self.preview(request, prepared, stack.cloned(), policy).await;
        let outcome = outcome.and_then(|it| match policy.consent {
            Some(_) => Ok(()),
            None => it.refuse_exchanges(),
        });
        level.restore();
        match outcome {
            Err(Error::Unavailable(_) | Error::NotYet(_))
                if stack.is_some_and(|it| is_guarded(prepared, it)) =>
            {
                outcome
            }
            // These say nothing of the update, which waits out an outage and never holds all of the
            // tree in memory.
            Err(
                Error::Unavailable(_)
                | Error::NotYet(_)
                | Error::Internal(_)
                | Error::LimitReached(_),
            ) => Ok(()),
            outcome => outcome,
        }
    }

    /// Compiles a new definition for a stack, and checks that the stack may take it.
    pub(super) async fn prepare_update(
        &self,
        request: &Request,
        stack: &Stack,
        spec: &Spec,
        policy: &Policy,
    ) -> Result<Prepared> {
        require_not_suspended(stack)?;
        let (spec, undo) = match policy.revision {
            Some(number) => Box::pin(self.way_back(stack, number)).await?,
            None => (self.unmasked(spec, Some(stack)).await?, None),
        };
        let mut new =
            self.prepare_for(request, (stack.id, &stack.name), Some(stack), &spec).await?;
        (new.start.undo, new.start.reverts_to) = (undo, policy.revision);
        match self.blueprint_of(stack, Retry::Brief).await {
            Ok(old) => {
                new.blueprint.parameters().check_immutable(old.parameters())?;
                keep_changed(&mut new.start.graph.safeguards, old).await?;
            }
            Err(error @ Error::Unavailable(_)) => return Err(error),
            // An update is the way out of a definition that cannot be loaded.
            Err(error) => {
                tracing::warn!(stack = %stack.id, %error, "the old definition cannot be loaded");
            }
        }
        Ok(new)
    }

    /// The definition of one of a stack's revisions, and the moves that have been made since.
    async fn way_back(
        &self,
        stack: &Stack,
        number: u64,
    ) -> Result<(Cow<'static, Spec>, Option<Undo>)> {
        let then = self.as_of(stack, &history::find(stack, number)?).await?;
        let undo = match history::find(stack, number + 1) {
            Ok(next) => Some(self.undo_since(stack.id, next.after, Retry::Brief).await?),
            Err(_) => None,
        };
        Ok((Cow::Owned(self.stored_spec(&then).await?.into_spec()?), undo))
    }
}

/// Drops the safeguards in nested stacks that the old definition has too, so that the commit which
/// accepts an update need not read those stacks.
async fn keep_changed(new: &mut Safeguards, old: Arc<Blueprint>) -> Result<()> {
    if new.values().any(|it| !it.within.is_empty())
        && let Ok(old) = blocking(move || Ok(old.validate())).await?
    {
        for (name, own) in new {
            if old.safeguards.get(name).is_some_and(|it| it.within == own.within) {
                own.within.clear();
            }
        }
    }
    Ok(())
}

fn require_idle(stack: &Stack, policy: &Policy) -> Result<()> {
    if policy.if_idle && !stack.is_settled() {
        let message =
            format!("Stack {} is {}, and is left to that operation.", stack.name, stack.state);
        return Err(Error::Busy(message));
    }
    Ok(())
}

/// Whether an update is first held to its preview.
fn calls_for_preview(prepared: &Prepared, stack: &Stack, policy: &Policy, basis: Basis) -> bool {
    let Prepared { start, needs, .. } = prepared;
    // Consent comes from a preview, so an update that brings it needs one only for what is guarded.
    let is_unseen = policy.consent.is_none();
    let is_wanted = (basis == Basis::Join && is_unseen) || is_guarded(prepared, stack);
    // A plug-in may call for a replacement though nothing in the definition has changed.
    let has_plugins = is_unseen && needs.configures_plugins && !is_under_way(stack, start, policy);
    basis != Basis::Unchanged && (has_plugins || (is_wanted && asks_for_more(start, stack, policy)))
}

/// Whether protection, a move or an import is involved. Those are refused before anything is touched.
fn is_guarded(prepared: &Prepared, stack: &Stack) -> bool {
    prepared.needs.calls_for_preview || stack.protection.resources > 0
}

/// Whether an update asks for anything new. If not, a preview would only double its cost.
fn asks_for_more(start: &Start, stack: &Stack, policy: &Policy) -> bool {
    let is_repeat = start.definition.as_ref() == Some(&stack.definition)
        && stack.state.failure().is_none()
        && policy.replace.is_empty()
        // Drift, a mark or another stack's outputs may still call for a replacement.
        && stack.protection.resources == 0;
    !is_repeat && !is_under_way(stack, start, policy)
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
