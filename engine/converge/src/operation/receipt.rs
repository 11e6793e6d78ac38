//! Making each request count once.

use std::collections::BTreeSet;
use std::pin::Pin;
use std::time::Duration;

use serde::Serialize;
use settle_resources::Needs;
use settle_schema::{Action, Digest, Key, Receipt, Resource, Stack, StackId, Status};

use crate::commit::Opening;
use crate::credential::Admission;
use crate::definition::to_json;
use crate::request::require_allowed;
use crate::transition::{self, Start};
use crate::{Abort, Accepted, Engine, Error, Request, Result, Retry, Tree};

/// A request on its way to being carried out.
pub(super) struct PendingRequest<'a> {
    engine: &'a Engine,
    request: &'a Request,
    fingerprint: Digest,
}

impl<'a> PendingRequest<'a> {
    /// `asked` is all that tells this request from another with the same id.
    pub(super) fn new(
        engine: &'a Engine,
        request: &'a Request,
        asked: &impl Serialize,
    ) -> Result<Self> {
        request.check()?;
        let fingerprint = engine.store().keyring().digest(to_json(asked)?.as_bytes());
        Ok(Self { engine, request, fingerprint })
    }

    /// Carries the request out, unless it has been.
    ///
    /// A failure may be the work of a concurrent repeat, which took the name or deleted the stack.
    /// So the receipt is looked for after a refusal, as well as before the attempt.
    ///
    /// The attempt is boxed because it holds a cloud login and a transaction, and every caller's
    /// stack frame would otherwise hold copies of it.
    pub(super) async fn once(
        &self,
        attempt: Pin<Box<impl Future<Output = Result<Accepted>>>>,
    ) -> Result<Accepted> {
        if let Some(accepted) = self.replay().await? {
            return Ok(accepted);
        }
        match attempt.await {
            Err(
                error @ (Error::Exists(_)
                | Error::LimitReached(_)
                | Error::NotFound(_)
                | Error::Precondition(_)
                | Error::Busy(_)),
            ) => self.replay().await?.ok_or(error),
            result => result,
        }
    }

    pub(super) fn request(&self) -> &'a Request {
        self.request
    }

    /// The root stack that the request names.
    pub(super) async fn root(&self, stack: &str) -> Result<Stack> {
        let found = self.engine.stack(&self.request.project, stack).await?;
        if found.deleted_at.is_some() {
            return Err(Error::no_such_stack(stack));
        }
        if found.parent.is_some() {
            let message =
                format!("{} is a nested stack. Act on its root, {}.", found.name, found.root);
            return Err(Error::Precondition(message));
        }
        Ok(found)
    }

    /// The same, unless its tree has a type that the policy denies the caller.
    pub(super) async fn allowed_root(&self, stack: &str) -> Result<Stack> {
        let (found, denied) = (self.root(stack).await?, &self.request.types.denied);
        if !denied.is_empty() {
            let mut types = BTreeSet::new();
            let note = |resource: Resource| _ = types.insert(resource.implementation);
            self.engine.scan_resources(found.id, Retry::Brief, note).await?;
            require_allowed(types.iter(), denied)?;
        }
        Ok(found)
    }

    /// Commits a change to a tree together with the receipt, and sends out the points it readied.
    pub(super) async fn commit(
        &self,
        opening: Opening,
        root: StackId,
        mut change: impl FnMut(&mut Tree) -> Result<(), Abort> + Send,
    ) -> Result<Accepted> {
        let Request { project, id, .. } = self.request;
        let committed = self.engine.transact_from(opening, root, Retry::Brief, |tree| {
            if let Some(receipt) = tree.receipt(project, id)? {
                return Ok(receipt);
            }
            let after = tree.position();
            tree.act_for(self.request.requester());
            change(tree)?;
            let receipt = Receipt {
                project: project.clone(),
                request: id.clone(),
                fingerprint: self.fingerprint,
                stack: root,
                traversal: tree.stack(root)?.traversal.id,
                after,
            };
            tree.add_receipt(receipt.clone());
            Ok(receipt)
        });
        let committed = Box::pin(committed).await?;
        tracing::info!(stack = %root, stack_project = self.request.project, operation = %committed.value.traversal, "accepted");
        // Read first: a worker may be done before the reply is.
        let accepted = self.accepted(committed.value).await;
        self.engine.dispatch(committed.ready);
        accepted
    }

    /// Commits a change to a live root that needs nothing new of the cloud.
    pub(super) async fn operate(
        &self,
        root: StackId,
        change: impl FnMut(&mut Tree, &Stack) -> Result<(), Abort> + Send,
    ) -> Result<Accepted> {
        // Without new credentials there is nothing to check, and a stored login that has stopped
        // working fails only the resources that need it.
        let tree = self.request.credentials.as_ref().map(|_| root);
        let admission = self.engine.admission(tree, self.request, &Needs::default()).await?;
        self.operate_with(admission, root, change).await
    }

    /// The same, with the credential that has been admitted.
    pub(super) async fn operate_with(
        &self,
        admission: Admission<'_>,
        root: StackId,
        mut change: impl FnMut(&mut Tree, &Stack) -> Result<(), Abort> + Send,
    ) -> Result<Accepted> {
        let committed = self.commit(Opening::Existing, root, |tree| {
            let stack = live_root(tree)?;
            tree.keep_credential(admission.credential());
            change(tree, &stack)
        });
        admission.conclude(root, committed).await
    }

    /// Starts an operation on the stack `id` now, with the timeout of its root.
    pub(super) fn start(
        &self,
        tree: &mut Tree,
        id: StackId,
        action: Action,
        start: &Start,
    ) -> Result<(), Abort> {
        let deadline = tree.now() + Duration::from_secs(tree.stack(tree.root())?.timeout_secs);
        let traversal = transition::traversal(start, &self.request.id, deadline);
        transition::restart(tree, id, action, start, traversal)
    }

    async fn replay(&self) -> Result<Option<Accepted>> {
        let Request { project, id, .. } = self.request;
        let key = [Key::Receipt { project: project.clone(), request: id.clone() }];
        match self.engine.read(&key).await?.receipts.pop() {
            Some(receipt) => self.accepted(receipt).await.map(Some),
            None => Ok(None),
        }
    }

    async fn accepted(&self, receipt: Receipt) -> Result<Accepted> {
        if receipt.fingerprint != self.fingerprint {
            let message =
                format!("The request id {} was used for another request.", receipt.request);
            return Err(Error::Invalid(message));
        }
        let stack = self.engine.stack_by_id(receipt.stack, Retry::Brief).await?;
        Ok(Accepted { stack, traversal: receipt.traversal, after: receipt.after })
    }
}

/// The root of a tree, as it stands under the lock.
pub(super) fn live_root(tree: &mut Tree) -> Result<std::sync::Arc<Stack>, Abort> {
    let stack = tree.stack(tree.root())?;
    match stack.deleted_at {
        Some(_) => Err(Error::no_such_stack(&stack.name).into()),
        None => Ok(stack),
    }
}

/// Refuses what was prepared from `found`, unless the tree has stood still since.
pub(super) fn require_unchanged(tree: &mut Tree, found: &Stack) -> Result<(), Abort> {
    transition::require_rest(tree)?;
    let history = |stack: &Stack| (stack.traversal.id, stack.scalings);
    if history(&*tree.stack(found.id)?) != history(found) || !found.is_settled() {
        return Err(Error::Busy("Another operation came first. Try again.".into()).into());
    }
    Ok(())
}

/// Refuses any operation but a delete, once one has begun, or while objects are yet to be adopted:
/// an update would make them all again.
pub(super) fn require_intact(stack: &Stack) -> Result<()> {
    if stack.state.action == Action::Delete {
        let message = format!("A stack that is {} can only be deleted.", stack.state);
        return Err(Error::Precondition(message));
    }
    if stack.state.action == Action::Adopt && stack.state.status != Status::Complete {
        let message = format!("A stack that is {} can only be abandoned or deleted.", stack.state);
        return Err(Error::Precondition(message));
    }
    Ok(())
}
