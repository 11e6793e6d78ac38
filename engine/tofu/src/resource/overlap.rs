//! Giving back what a change to one object takes from another.
//!
//! Two objects may overlap, as two grants on one table do. A plug-in then takes from both when it
//! deletes one, or makes one on a clean slate. So the objects that may overlap are read afterwards.

use std::time::Duration;

use settle_resources::{Context, Descriptor, Failure, Instance, Peer, Result, Run, Step};
use settle_template::Value;

use super::{ResourceType, refresh};
use crate::plugin::PROVIDER;
use crate::session::{Outcome, Plan, Session, Sharing};
use crate::state::{Stored, state_of};

/// How often a step looks whether an action on an overlapping object has ended.
pub(super) const POLL: Duration = Duration::from_millis(500);

/// How an object differs from what its resource asks for.
struct Damage {
    /// The change that mends it. `None` if only a new object would.
    repair: Option<Plan>,
    /// Whether one of its lists lacks an item.
    lacks_items: bool,
}

impl ResourceType {
    /// The resources whose objects may overlap this one's.
    pub(super) async fn overlapping(&self, cx: &dyn Context, own: &Instance) -> Result<Vec<Peer>> {
        let mut alike = cx.look_alikes(&self.descriptor.name, own).await?;
        alike.retain(|it| self.may_overlap(own, &it.instance));
        if let Some(id) = own.physical_id.as_ref().filter(|_| !self.gives_items(own)) {
            // Two stacks may have one link.
            alike.extend(cx.staying_peers(id).await?.into_iter().filter(|it| {
                it.other_stack.is_some()
                    && it.implementation == self.descriptor.name
                    && it.instance.data.contains_key(Descriptor::ENDS)
            }));
        }
        let mut all = Vec::new();
        for mut it in alike {
            if self.may_share_server(own, &it).await {
                if it.other_stack.is_some() {
                    self.reach_through(own, &mut it).await;
                }
                all.push(it);
            }
        }
        Ok(all)
    }

    /// Those of them that stay. Its successor is always among them.
    pub(super) async fn neighbours(&self, cx: &dyn Context, own: &Instance) -> Result<Vec<Peer>> {
        let mut all = self.overlapping(cx, own).await?;
        all.retain(|it| it.stays);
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

    pub(super) fn may_overlap(&self, a: &Instance, b: &Instance) -> bool {
        self.kind.block.scopes().all(|name| {
            let [a, b] = [a, b].map(|own| own.property(name).list());
            a.is_empty() || b.is_empty() || a.iter().any(|item| b.contains(item))
        })
    }

    /// Whether it gives a list of things on a server, and so may take others away when it is made.
    pub(super) fn gives_items(&self, it: &Instance) -> bool {
        it.properties.contains_key(PROVIDER) && self.kind.block.given_lists().next().is_some()
    }

    async fn damage(&self, cx: &dyn Context, it: &Instance) -> Result<(Session, Option<Damage>)> {
        let mut session = self.reopen(cx, it, Sharing::All).await?;
        let config = self.kind.config(&it.properties)?;
        // Such an object can be made again for the same record.
        let is_repeatable = (self.gives_items(it) || it.data.contains_key(Descriptor::ENDS))
            && self.has_derived_id(&state_of(it)?);
        let Some((_, now)) = refresh(&mut session, it).await? else {
            let repair =
                if is_repeatable { Some(session.plan(None, &config).await?) } else { None };
            return Ok((session, Some(Damage { repair, lacks_items: is_repeatable })));
        };
        let plan = session.plan(Some(&now), &config).await?;
        let lacks_items = self.kind.block.attributes.iter().any(|it| {
            let [wanted, left] = [&plan.state, &now.state].map(|state| state[&it.name].as_array());
            let is_left = |item: &Value| left.is_some_and(|it| it.contains(item));
            !wanted.into_iter().flatten().all(is_left)
        });
        let differs = plan.state != now.state;
        let repair = match plan.forcing.is_empty() {
            true => Some(plan),
            false if is_repeatable && lacks_items => Some(session.plan(None, &config).await?),
            false => None,
        };
        Ok((session, differs.then_some(Damage { repair, lacks_items })))
    }

    /// The ids of those records whose objects are not as they should be.
    pub(super) async fn damaged_among(
        &self,
        cx: &dyn Context,
        all: Vec<Peer>,
    ) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for Peer { instance, .. } in all.into_iter().filter(|it| !it.is_busy) {
            ids.extend(self.damage(cx, &instance).await?.1.map(|_| instance.id));
        }
        Ok(ids)
    }

    /// Whether a neighbour is as it was found. Its own update or delete may have begun meanwhile.
    async fn is_unchanged(&self, cx: &dyn Context, own: &Instance, other: &Peer) -> Result<bool> {
        let key = |it: &Peer| {
            (it.instance.id.clone(), it.instance.properties.clone(), it.instance.data.clone())
        };
        Ok(self.neighbours(cx, own).await?.iter().any(|it| key(it) == key(other)))
    }

    /// Mends what a delete has damaged. The `excused` were so before it, and without them all were.
    pub(super) async fn mend_after_delete(
        &self,
        cx: &dyn Context,
        run: &Run,
        excused: Option<&[String]>,
    ) -> Result<Step> {
        let mut lost = Vec::new();
        for other in self.neighbours(cx, &run.instance).await? {
            let (id, name) = (&other.instance.id, other.place());
            let wait = Step::Wait { pause: POLL, on: format!("{name}, which may overlap it") };
            if other.is_busy {
                return Ok(wait);
            }
            let (mut session, Some(damage)) = self.damage(cx, &other.instance).await? else {
                continue;
            };
            // Items may have been missing before only because of another delete, which has since mended them.
            let is_mendable = damage.lacks_items && damage.repair.is_some();
            if excused.is_none_or(|it| it.contains(id)) && !is_mendable {
                continue;
            } else if !self.is_unchanged(cx, &run.instance, &other).await? {
                return Ok(wait);
            }
            match damage.repair {
                Some(plan) => mend(&mut session, plan, run.time_left).await?,
                None => lost.push(name),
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

    /// Gives others back the items that a create or an update has taken, if both can have theirs.
    /// Of two that are made at once, the later one finds the other, so neither waits.
    pub(super) async fn mend_after_change(&self, cx: &dyn Context, run: &Run) -> Result<Step> {
        if !self.gives_items(&run.instance) {
            return Ok(Step::Done);
        }
        let (mut mended, mut rivals) = (Vec::new(), Vec::new());
        for other in self.neighbours(cx, &run.instance).await? {
            let (mut session, damage) = self.damage(cx, &other.instance).await?;
            let Some(Damage { repair, lacks_items: true }) = damage else { continue };
            if self.is_unchanged(cx, &run.instance, &other).await? {
                let Some(plan) = repair else {
                    rivals.push(other.place());
                    continue;
                };
                mend(&mut session, plan, run.time_left).await?;
                mended.push(other.place());
            }
        }
        if !mended.is_empty()
            && self.damage(cx, &run.instance).await?.1.is_some_and(|it| it.lacks_items)
        {
            rivals.extend(mended);
        }
        if rivals.is_empty() {
            return Ok(Step::Done);
        }
        Err(Failure::unsupported(format!(
            "it overlaps {}, and its provider cannot give each what it asks for. Make one resource of them",
            rivals.join(", ")
        )))
    }
}

/// Applies a plan for another resource's object.
pub(super) async fn mend(session: &mut Session, plan: Plan, time_left: Duration) -> Result<()> {
    match session.apply(plan, time_left).await {
        Outcome::Answered(_, outcome) => outcome,
        Outcome::Unsent(failure) | Outcome::Lost(failure) => Err(failure),
    }
}
