//! Holding an operation to what its user agreed that it may destroy.
//!
//! A preview gives a token for each record whose object it would delete or erase. An update that
//! brings such tokens destroys nothing else, however the stack has changed since. One that brings none
//! does all that its definition asks, which an exchange is not.

use settle_resources::Failure;
use settle_schema::{Resource, TraversalMode};

use super::StackContext;
use crate::error::NO_CONSENT;
use crate::plan::{self, Destruction, UNASKED_EXCHANGE};
use crate::transition::Cause;
use crate::{BoxResult, Result};

impl StackContext {
    /// Why the running operation may not do this to a resource, if it may not.
    pub fn missing_consent<'a>(
        &'a self,
        how: Destruction,
        resource: &'a Resource,
    ) -> BoxResult<'a, Option<Cause>, Failure> {
        Box::pin(async move {
            // The template that it leads to may have failed, and ask for what the object is not.
            let rolls_back = self.stack.traversal.mode == TraversalMode::RollingBack;
            if how == Destruction::Erase && rolls_back && self.has_just_imported(resource).await? {
                let message = "the rollback would erase an object that has been imported; it is left as it is";
                return Ok(Some(Cause::new(NO_CONSENT, message)));
            }
            let Some(consent) = self.stack.traversal.consent else {
                return Ok((how == Destruction::Exchange)
                    .then(|| Cause::new(NO_CONSENT, UNASKED_EXCHANGE)));
            };
            let kind = self.implementation(resource)?;
            let spares = how == Destruction::Delete && !plan::is_worth_keeping(resource, &*kind);
            // What the operation has made itself, it may also take away.
            if spares || resource.created_at >= consent.since {
                return Ok(None);
            }
            self.committed().await;
            let tokens = self.engine.consent_tokens(self.stack.root, consent.tokens).await?;
            let agreed = [how, Destruction::Delete].map(|it| tokens.contains(&it.token(resource)));

            if agreed.contains(&true) || !self.observe(&mut resource.clone()).await? {
                return Ok(None);
            }
            let verb = match how {
                Destruction::Erase => "erase",
                Destruction::Exchange => "perhaps exchange",
                Destruction::Delete => "delete",
            };
            let message = format!(
                "the update would {verb} its object, which the plan that was agreed to did not \
                 announce; the object is left as it is"
            );
            Ok(Some(Cause::new(NO_CONSENT, message)))
        })
    }

    /// Asks [`plan::has_just_imported`] with the root as it is now.
    pub(super) async fn has_just_imported(&self, resource: &Resource) -> Result<bool> {
        self.committed().await;
        let root = self.engine.stack_by_id(self.stack.root, self.retry).await?;
        Ok(plan::has_just_imported(&root, resource))
    }
}
