//! Deleting an object.
//!
//! The objects that may [overlap](super::overlap) it are read first, in a step of its own, so that no
//! earlier drift is blamed on the delete, also after a crash.

use std::time::Duration;

use settle_resources::{Context, Failure, Result, Run, Step};
use settle_template::Map;

use super::overlap::mend;
use super::{Progress, ResourceType};
use crate::plugin::{PROVIDER, Plugin};
use crate::session::Sharing;
use crate::state::{Object, Stored};

/// How long a delete that is refused is tried again after the last other object has gone, and how often.
const RETRY_PERIOD: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_secs(1);

/// An object may be in use by one that does not depend on it, as a role is by a database's tables. So a
/// server's refusal is final only when the other deletes have come to an end.
async fn wait_for_others(cx: &dyn Context, run: &mut Run, failure: Failure) -> Result<Step> {
    if !run.instance.properties.contains_key(PROVIDER)
        || failure.kind == Plugin::FAULT
        || run.time_left < RETRY_PERIOD
    {
        return Err(failure);
    }
    let (progress, count) = (Progress::of(run), cx.count_going().await?);
    let since = progress.going.filter(|it| it.0 == count).map(|it| it.1);
    if since.is_some_and(|it| count < 2 || run.elapsed > it + RETRY_PERIOD) {
        return Err(failure);
    }
    Progress { going: Some((count, since.unwrap_or(run.elapsed))), ..progress }.store(run);
    Ok(Step::Wait { pause: PAUSE, on: "other deletes, since its own is refused".into() })
}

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
        let session = self.reopen(cx, &run.instance, progress.sharing()).await?;
        if let Some((mut session, _, now)) = self.look(cx, session, &run.instance).await? {
            if self.is_anothers(cx, &run.instance, &now).await? {
                return Ok(Step::Done);
            }
            if self.is_listed(cx, &run.instance, &now).await? {
                drop(session);
                return self.reduce_to_ends(cx, run).await.map(|()| Step::Done);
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
            let plan = session.plan_delete(&self.kind.located(&run.instance, now.clone()));
            let outcome = self.apply(&mut session, run, plan).await;
            drop(session);
            match outcome {
                Ok(()) => {}
                Err(failure) if failure.transient => return Err(failure),
                Err(_) if self.goes_with_container(cx, &run.instance, &now).await? => {}
                Err(_) if self.delete_in_parts(cx, run, &now).await? => {}
                Err(failure) => {
                    // The refusal is what counts, whatever comes of this.
                    if failure.kind != Plugin::FAULT
                        && let Err(error) = self.undo_refused_delete(cx, run, &now).await
                    {
                        tracing::warn!(kind = %error.kind, "what a refused delete has changed cannot be put back");
                    }
                    return wait_for_others(cx, run, failure).await;
                }
            }
        }
        // Whatever has its id from now on is another's.
        run.instance.data = self.with_scopes(Stored::Deleted.into_data());
        self.after_delete(cx, run).await
    }

    /// A delete may change an object before it is refused, as it closes a database to connections.
    async fn undo_refused_delete(
        &self,
        cx: &dyn Context,
        run: &Run,
        before: &Object,
    ) -> Result<()> {
        let mut session = self.reopen(cx, &run.instance, Sharing::All).await?;
        let Some(now) = session.read(before).await?.filter(|it| it.state != before.state) else {
            return Ok(());
        };
        let mut properties = Map::clone(&run.instance.properties);
        let drift = session.plan(Some(before), &self.kind.config(&properties)?).await?;
        properties.extend(self.changed(before, &drift));
        let plan = session.plan(Some(&now), &self.kind.config(&properties)?).await?;
        if plan.forcing.is_empty() && plan.state != now.state {
            mend(&mut session, plan, run.time_left).await?;
        }
        Ok(())
    }

    async fn after_delete(&self, cx: &dyn Context, run: &Run) -> Result<Step> {
        self.mend_after_delete(cx, run, Progress::of(run).excused.as_deref()).await
    }
}
