//! Updating an object in place.

use settle_resources::{Context, Result, Run, Step};

use super::{Progress, ResourceType, links, refresh};
use crate::state::{self, Stored};

impl ResourceType {
    pub(super) async fn update_step(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        if let Stored::Unanswered { .. } = Stored::read(&run.instance.data)? {
            return Err(self.unknown_create(&run.instance, ""));
        }
        let mut session =
            self.open(cx, &run.instance.properties, Progress::of(run).sharing()).await?;
        let Some((_, now)) = refresh(&mut session, &run.instance).await? else {
            return Ok(Step::Replace);
        };
        let config = self.kind.config(&run.instance.properties)?;
        let mut plan = session.plan(Some(&now), &config).await?;
        let links = self.links_lost_by(cx, &run.instance, &now, &plan).await?;
        if !links.is_empty() {
            plan = session.plan(Some(&now), &links::with(&links, config.clone())).await?;
        }
        if !plan.forcing.is_empty() {
            return Ok(Step::Replace);
        } else if plan.state == now.state
            || now.state["id"] != state::state_of(&run.instance)?["id"]
        {
            self.store(run, now.clone(), false)?;
        }
        let is_tied = self.note_ties(cx, &mut run.instance, &now, &plan).await?;
        if self.note_rename(&mut run.instance, &now.state, &plan.state) || is_tied {
            return Ok(self.next_step());
        } else if plan.state != now.state {
            self.apply(&mut session, run, plan).await?;
            if self.gives_items(&run.instance) && links.is_empty() {
                self.level_items(&mut session, run, &config).await?;
            }
        }
        drop(session);
        if let Stored::Known(known) = Stored::read(&run.instance.data)?
            && !links.is_empty()
        {
            // After a rename, its links are made again under the new name.
            let is_renamed = known.object.state["id"] != now.state["id"];
            self.store(run, links::without(&links, known.object), false)?;
            if !is_renamed {
                self.restore_links(cx, run, links).await?;
            }
        }
        self.mend_after_change(cx, run).await
    }
}
