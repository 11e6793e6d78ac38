//! Deleting an object.
//!
//! The objects that may [overlap](super::overlap) it are read first, in a step of its own, so that no
//! earlier drift is blamed on the delete, also after a crash.

use settle_resources::{Context, Result, Run, Step};

use super::{Progress, ResourceType, refresh};
use crate::state::Stored;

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
            self.apply(&mut session, run, plan).await?;
        }
        drop(session);
        // Whatever has its id from now on is another's.
        run.instance.data = Stored::Deleted.into_data();
        self.after_delete(cx, run).await
    }

    async fn after_delete(&self, cx: &dyn Context, run: &Run) -> Result<Step> {
        self.mend_after_delete(cx, run, Progress::of(run).excused.as_deref()).await
    }
}
