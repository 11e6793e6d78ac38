//! Deleting an object, and giving back what that takes from others.
//!
//! Two objects may overlap, as two grants on one table do, and a plug-in's delete then takes from both.
//! So the objects that may overlap are read after a delete, and mended. They are read before it too,
//! in a step of its own, so that no earlier drift is blamed on the delete, also after a crash.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use settle_resources::{Context, Failure, Instance, Peer, Result, Run, Step};
use settle_template::{Map, Value};

use super::{Progress, ResourceType, refresh};
use crate::session::{Outcome, Plan, Session};
use crate::state::{Object, Stored};

/// How often a delete looks whether an action on an overlapping object has ended.
const POLL: Duration = Duration::from_millis(500);

/// How things were just before a delete.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Survey {
    /// The attributes in which the object itself had drifted, so that its properties do not tell what it takes.
    drifted: Vec<String>,
    /// The ids of the other records whose objects were not as they should be.
    excused: Vec<String>,
}

/// How an object differs from what its resource asks for.
enum Damage {
    /// This update mends it.
    Slight {
        repair: Box<Plan>,
        /// Whether one of its lists lacks an item that it has had.
        has_lost_items: bool,
    },
    /// It is gone, or only a replacement would mend it.
    Lasting,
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
            Stored::Deleted => return self.mend_neighbours(cx, run).await,
            Stored::Id | Stored::Known(_) => {}
        }
        let progress = Progress::of(run);
        let mut session = self.reopen(cx, &run.instance, progress.is_repeated).await?;
        if let Some((stored, now)) = refresh(&mut session, &run.instance).await? {
            if self.is_anothers(cx, &run.instance, &now).await? {
                return Ok(Step::Done);
            }
            let drifted = self.drifted(&stored, &now);
            let unread = match progress.survey {
                Some(_) => Vec::new(),
                None => self.neighbours(cx, &run.instance, &drifted).await?,
            };
            if !unread.is_empty() {
                drop(session);
                let survey = Survey { drifted, excused: self.damaged_among(cx, unread).await? };
                Progress { survey: Some(survey), ..progress }.store(run);
                return Ok(self.next_step());
            }
            let survey = progress.survey.or(Some(Survey { drifted, excused: Vec::new() }));
            Progress { survey, ..progress }.store(run);
            let plan = session.plan_delete(&now);
            self.apply(&mut session, run, plan).await?;
        }
        drop(session);
        // Whatever has its id from now on is another's.
        run.instance.data = Stored::Deleted.into_data();
        self.mend_neighbours(cx, run).await
    }

    fn drifted(&self, stored: &Object, now: &Object) -> Vec<String> {
        let names = self.kind.block.attributes.iter().map(|it| &it.name);
        names.filter(|name| stored.state[name] != now.state[name]).cloned().collect()
    }

    /// The resources that stay, and whose objects may overlap this one's. Its successor always may.
    async fn neighbours(
        &self,
        cx: &dyn Context,
        own: &Instance,
        drifted: &[String],
    ) -> Result<Vec<Peer>> {
        let plugin = &self.kind.plugin;
        let (server, mut known) = (plugin.server_of(&own.properties), Map::clone(&own.properties));
        known.retain(|name, _| !drifted.contains(name));
        let mut all = cx.look_alikes(&self.descriptor.name, own).await?;
        all.retain(|it| {
            share_items(&known, &it.instance.properties)
                && plugin.server_of(&it.instance.properties) == server
        });
        let successor = self.successor(cx, own).await?.filter(|it| {
            it.implementation == self.descriptor.name
                && all.iter().all(|other| other.instance.id != it.instance.id)
        });
        all.extend(successor);
        all.retain(|it| match Stored::read(&it.instance.data) {
            Ok(Stored::Known(known)) => !known.is_tainted,
            Ok(Stored::Unanswered { .. }) => it.is_busy,
            _ => false,
        });
        Ok(all)
    }

    async fn damaged_among(&self, cx: &dyn Context, all: Vec<Peer>) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for Peer { instance, .. } in all.into_iter().filter(|it| !it.is_busy) {
            let mut session = self.reopen(cx, &instance, false).await?;
            ids.extend(self.damage(&mut session, &instance).await?.map(|_| instance.id));
        }
        Ok(ids)
    }

    async fn damage(&self, session: &mut Session, it: &Instance) -> Result<Option<Damage>> {
        let Some((stored, now)) = refresh(session, it).await? else {
            return Ok(Some(Damage::Lasting));
        };
        if stored.state == now.state {
            return Ok(None);
        }
        let repair = session.plan(Some(&now), &self.kind.config(&it.properties)?).await?;
        let has_lost_items = self.drifted(&stored, &now).iter().any(|name| {
            let left = now.state[name].as_array();
            let mut had = stored.state[name].as_array().into_iter().flatten();
            had.any(|item| left.is_none_or(|it| !it.contains(item)))
        });
        Ok(match repair.forcing.is_empty() {
            _ if repair.state == now.state => None,
            true => Some(Damage::Slight { repair: repair.into(), has_lost_items }),
            false => Some(Damage::Lasting),
        })
    }

    async fn mend_neighbours(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        // Without one, this action has deleted nothing.
        let survey = Progress::of(run).survey;
        let drifted = survey.as_ref().map_or(&[][..], |it| &it.drifted);
        let neighbours = async || self.neighbours(cx, &run.instance, drifted).await;
        let mut lost = Vec::new();
        for Peer { instance: other, is_busy, .. } in neighbours().await? {
            let wait =
                Step::Wait { pause: POLL, on: format!("{}, which may overlap it", other.name) };
            if is_busy {
                return Ok(wait);
            }
            let is_excused = survey.as_ref().is_none_or(|it| it.excused.contains(&other.id));
            let mut session = self.reopen(cx, &other, false).await?;
            let repair = match self.damage(&mut session, &other).await? {
                // Another delete may have taken the items just before the survey, and given them back since.
                Some(Damage::Slight { repair, has_lost_items })
                    if has_lost_items || !is_excused =>
                {
                    Some(repair)
                }
                Some(Damage::Lasting) if !is_excused => None,
                _ => continue,
            };
            // Its own update or delete may have begun meanwhile.
            let is_at_rest = |it: &Peer| {
                it.instance.id == other.id && !it.is_busy && it.instance.data == other.data
            };
            if !neighbours().await?.iter().any(is_at_rest) {
                return Ok(wait);
            }
            match repair {
                Some(repair) => match session.apply(*repair, run.time_left).await {
                    Outcome::Answered(_, outcome) => outcome?,
                    Outcome::Unsent(failure) | Outcome::Lost(failure) => return Err(failure),
                },
                None => lost.push(other.name),
            }
        }
        if lost.is_empty() {
            return Ok(Step::Done);
        }
        Err(Failure::unsupported(format!(
            "its object is deleted, and that has also taken from {}. Update with --repair to make that again",
            lost.join(", ")
        )))
    }
}

/// Whether each list of one object has an item in common with the other's. An empty one often means all.
fn share_items(a: &Map, b: &Map) -> bool {
    a.iter().all(|(name, own)| match (own, b.get(name)) {
        (Value::Object(a), Some(Value::Object(b))) => share_items(a, b),
        (Value::Array(a), Some(Value::Array(b))) => {
            a.is_empty() || b.is_empty() || a.iter().any(|item| b.contains(item))
        }
        _ => true,
    })
}
