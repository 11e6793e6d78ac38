//! Deleting an object.
//!
//! The objects that may [overlap](super::overlap) it are read first, in a step of its own, so that no
//! earlier drift is blamed on the delete, also after a crash.

use settle_resources::{Context, Instance, Result, Run, Step};

use super::{Progress, ResourceType, refresh};
use crate::state::{Object, Stored};

impl ResourceType {
    pub(super) async fn delete_step(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        match Stored::read(&run.instance.data)? {
            Stored::Unanswered { is_told: false }
                if self.successor(cx, &run.instance).await?.is_none() =>
            {
                run.instance.data = Stored::Unanswered { is_told: true }.into_data();
                return Err(self.unknown_outcome("", "Delete it by hand if it does, and try again"));
            }
            Stored::Unanswered { .. } => return Ok(Step::Done),
            Stored::Deleted => return self.after_delete(cx, run).await,
            Stored::Id | Stored::Known(_) => {}
        }
        let progress = Progress::of(run);
        let mut session = self.reopen(cx, &run.instance, progress.sharing()).await?;
        if let Some((_, now)) = refresh(&mut session, &run.instance).await? {
            if self.is_anothers(cx, &run.instance, &now).await? {
                return Ok(Step::Done);
            }
            if progress.excused.is_none() {
                let neighbours = self.neighbours(cx, &run.instance).await?;
                if !neighbours.is_empty() {
                    drop(session);
                    let excused = Some(self.damaged_among(cx, neighbours).await?);
                    Progress { excused, ..progress }.store(run);
                    return Ok(self.next_step());
                }
                Progress { excused: Some(Vec::new()), ..progress }.store(run);
            }
            let plan = session.plan_delete(&now);
            if let Err(failure) = self.apply(&mut session, run, plan).await
                && (failure.transient || !self.goes_with_container(cx, &run.instance, &now).await?)
            {
                return Err(failure);
            }
        }
        drop(session);
        // Whatever has its id from now on is another's.
        run.instance.data = self.with_scopes(Stored::Deleted.into_data());
        self.after_delete(cx, run).await
    }

    /// Whether its id says that it lies in an object that is deleted too. A schema that refuses for its
    /// tables must not keep its database from going.
    async fn goes_with_container(
        &self,
        cx: &dyn Context,
        own: &Instance,
        now: &Object,
    ) -> Result<bool> {
        if self.name_attribute(&now.state).is_none() {
            return Ok(false);
        }
        for (attribute, id) in self.parts_of_id(&now.state, |name| name != "name").0 {
            for other in cx.peers(id).await? {
                if other.implementation != self.descriptor.name
                    && other.implementation.ends_with(attribute)
                    && self
                        .kind
                        .plugin
                        .is_same_account(&own.properties, &other.instance.properties)
                        .await
                {
                    return Ok(!other.stays
                        && !other.is_retained
                        && cx
                            .called(id)
                            .await?
                            .iter()
                            .all(|it| it.implementation != other.implementation));
                }
            }
        }
        Ok(false)
    }

    async fn after_delete(&self, cx: &dyn Context, run: &Run) -> Result<Step> {
        self.mend_after_delete(cx, run, Progress::of(run).excused.as_deref()).await
    }
}
