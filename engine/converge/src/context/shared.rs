//! Reading a nested stack once for all the resources that refer to it.
//!
//! Otherwise each of a thousand resources that refer to a group of a thousand would read every member.
//! They all come after the group in their traversal, so what one has read is as good for the others.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use settle_resources::{Failure, Query};
use settle_schema::Resource;
use settle_template::size;

use super::{Secrets, StackContext};
use crate::BoxResult;
use crate::memory::fitted;
use crate::sensitivity::Answer;

/// Sharing must wait for the commit, which is not worth it for fewer dependents than this.
const MANY: usize = 8;

impl StackContext {
    /// A resource's answer to one that depends on it.
    pub(super) fn answer_dependent<'a>(
        &'a self,
        resource: Option<&'a Resource>,
        query: &'a Query,
    ) -> BoxResult<'a, Answer, Failure> {
        let Some(holder) = resource.filter(|it| self.is_worth_sharing(it)) else {
            return self.answer(resource, query);
        };
        Box::pin(async move {
            self.committed().await;
            let read = async {
                let own =
                    Self { shares_lists: true, has_looked_outside: Arc::default(), ..self.share() };
                let answer = fitted(|| own.answer(resource, query), |it| size(&it.value)).await?;
                Ok::<_, Failure>(Arc::new((answer, own.has_looked_outside.load(Relaxed))))
            };
            let key = (self.stack.traversal.id, holder.id, holder.updated_at, format!("{query:?}"));
            let account = self.engine.budgets().shared.account();
            account.assign(&self.stack.project);
            let shared =
                self.engine.compiled().answers.try_get_with(key, account.run(Box::pin(read)));
            let (answer, is_live) = &*shared.await.map_err(Arc::unwrap_or_clone)?;
            self.has_looked_outside.fetch_or(*is_live, Relaxed);
            Ok(answer.clone())
        })
    }

    fn is_worth_sharing(&self, resource: &Resource) -> bool {
        let planned = self.blueprint.get().and_then(|it| it.resources().get(&resource.name));
        planned
            .is_some_and(|it| it.dependents >= MANY && it.implementation.descriptor().holds_stack())
            && matches!(self.secrets, Secrets::Given)
            && self.preview_source.is_none()
    }
}
