//! Clearing the way for a create, an update or a delete.
//!
//! A holder whose own turn is still to come may give up what is needed, so it is waited for. One that
//! goes is taken over if it is the very object that is wanted, and otherwise releases. So does one
//! whose turn cannot come first, as when two ports swap their addresses. Whatever makes the cloud
//! refuse such a release, or the change itself, releases before that.
//!
//! Only the first step is answered. The name is decided again after it.

use std::sync::Arc;

use settle_resources::{Failure, Goal};
use settle_schema::{Action, Awaited, Ownership, PointId, Resource, SyncPoint, TraversalId, Work};

use super::StackContext;
use super::standing::{Points, Standing};
use crate::plan::{self, Choice, Decision, Destruction, Intent, Obstacle, Occasion};
use crate::transition::Next;
use crate::{BoxResult, Error, Result};

/// What a point does before it can go on with its own work.
pub enum Detour {
    /// It reports this.
    Report(Next),
    /// It begins a release or a reclaim.
    Act(Box<Intent>),
}

impl Detour {
    pub(super) fn wait(point: PointId, what: String, replaces: bool) -> Self {
        Self::Report(Next::Await(Box::new(Awaited { point, what, replaces })))
    }
}

/// An obstacle that is to release, with its holder's standing.
type Giver = (Obstacle, Standing);

impl StackContext {
    /// What must happen before a decision can be carried out, if anything.
    pub async fn make_way(
        &self,
        point: &SyncPoint,
        decision: &Decision<'_>,
    ) -> Result<Option<Detour>, Failure> {
        let is_simple = matches!(decision.choice, Choice::UseExternal)
            || !decision.target.implementation.descriptor().acts_outside()
            || (!decision.acts() && decision.others().next().is_none());
        if is_simple { Ok(None) } else { Box::pin(self.detour(point, decision)).await }
    }

    async fn detour(
        &self,
        point: &SyncPoint,
        decision: &Decision<'_>,
    ) -> Result<Option<Detour>, Failure> {
        // Were it to take its claims back at once, the other would have to ask for them again.
        if let Some(own) = decision.reused().filter(|it| it.ownership != Ownership::Held)
            && let Some(release) = &own.release
            && self.points_around(point).await?.can_await(release.point)
        {
            return Ok(Some(Detour::wait(
                release.point,
                "the resource that it has made way for".into(),
                false,
            )));
        }
        let (update, catalog) = (self.update().await?, self.engine.catalog());
        let (_, rivals) = self.rivals(decision, update).await?;
        let is_own = |it: &Resource| decision.others().any(|other| other.id == it.id);
        let mut points = None;
        let mut givers = Vec::new();
        for rival in rivals {
            let standing = match is_own(&rival.holder) {
                true => Standing::Outgoing { is_retained: rival.holder.retains_object() },
                false => match self
                    .standing(&rival.holder, self.points(&mut points, point).await?)
                    .await?
                {
                    (Standing::Pending(other), path) => {
                        let what = format!("{path}, which has something that it needs");
                        return Ok(Some(Detour::wait(other, what, decision.replaced().is_some())));
                    }
                    // A plan cannot tell this while the holder's properties are not known.
                    (Standing::Settled, path) if rival.claims[0].unstated => {
                        return Err(plan::refuse_unstated("it", &rival.claims[0], &path));
                    }
                    // The cloud has the last word on whether both can have it.
                    (Standing::Settled, _) if !rival.is_by_chance() => continue,
                    (standing, _) => standing,
                },
            };
            givers.push((rival, standing));
        }
        let target = &decision.target;
        let may_take_over = matches!(decision.choice, Choice::Create)
            && target.occasion != Occasion::NewObjectNeeded;
        for (rival, standing) in givers.iter().filter(|it| may_take_over && !is_own(&it.0.holder)) {
            // One that may stay keeps its object, unless it would lose that anyway.
            let goes = matches!(standing, Standing::Outgoing { .. }) || rival.deletes(catalog);
            if goes
                && rival.identifies()
                && self
                    .can_take_over(&rival.holder, target.implementation, &target.properties)
                    .await?
            {
                let mut taken = Resource::clone(&rival.holder);
                taken.options.deletion = target.options.deletion;
                return Ok(Some(Detour::Report(Next::TakeOver(Arc::new(taken)))));
            }
        }
        givers.retain(|(rival, standing)| {
            is_own(&rival.holder)
                || !rival.yields()
                || !matches!(standing, Standing::Outgoing { .. })
        });
        let Some(index) = update else { return self.first_release(givers).await };
        // All of it is known to be possible before anything is touched.
        let mut all = Vec::new();
        for (rival, standing) in givers {
            for blocker in self.blockers_of(&rival, index).await?.own()? {
                let blocker = if blocker.holder.id == rival.holder.id {
                    (Obstacle { holder: rival.holder.clone(), ..blocker }, standing)
                } else {
                    self.giver(blocker, &mut points, point).await?
                };
                all.push(blocker);
            }
            all.push((rival, standing));
        }
        if decision.acts() {
            let blockers = self
                .blockers(target.implementation, &decision.first_run(), Goal::Converge, index)
                .await?;
            for blocker in blockers.own()? {
                all.push(self.giver(blocker, &mut points, point).await?);
            }
        }
        self.first_release(all).await
    }

    /// What must happen before an update's delete, if anything. Where not all that is in the way can
    /// release, the delete is left to fail and say so.
    pub fn make_way_for_delete<'a>(
        &'a self,
        delete: &'a Intent,
    ) -> BoxResult<'a, Option<Detour>, Failure> {
        Box::pin(async move {
            if delete.work != Work::Delete || !delete.outside {
                return Ok(None);
            }
            let Some(index) = self.update().await? else { return Ok(None) };
            let blockers = self.blockers_of_going(&delete.resource, Goal::Delete, index).await?;
            blockers.obstacles.iter().try_for_each(Obstacle::check_not_remade)?;
            let obstacles = blockers.own().unwrap_or_default();
            let is_harmless = obstacles.iter().all(|it| it.loss().is_none());
            Ok(obstacles
                .into_iter()
                .next()
                .filter(|_| is_harmless)
                .map(|it| Detour::Act(it.release().into())))
        })
    }

    /// The first release, if all of them are allowed.
    async fn first_release(&self, givers: Vec<Giver>) -> Result<Option<Detour>, Failure> {
        for (obstacle, standing) in &givers {
            let goes = match *standing {
                Standing::Outgoing { is_retained } => Some(is_retained),
                Standing::Waiting { is_replaced: true } => Some(obstacle.holder.retains_object()),
                // The plan has said that it goes, and the user has agreed.
                Standing::Waiting { .. } | Standing::Pending(_)
                    if obstacle.loss().is_some() && self.has_token(&obstacle.holder).await? =>
                {
                    Some(obstacle.holder.retains_object())
                }
                _ => None,
            };
            let Some(is_retained) = goes else {
                obstacle.check_lossless()?;
                continue;
            };
            obstacle.check_retention(self.engine.catalog(), is_retained)?;
            obstacle.check_import(
                self.engine.catalog(),
                self.has_just_imported(&obstacle.holder).await?,
            )?;
            if let Some(cause) = self.missing_consent(Destruction::Delete, &obstacle.holder).await?
                && !is_retained
            {
                return Ok(Some(Detour::Report(Next::Refuse(cause))));
            }
        }
        Ok(givers.into_iter().next().map(|(first, _)| Detour::Act(first.release().into())))
    }

    async fn has_token(&self, resource: &Resource) -> Result<bool> {
        let Some(consent) = self.stack.traversal.consent else { return Ok(false) };
        let tokens = self.engine.consent_tokens(self.stack.root, consent.tokens).await?;
        Ok(tokens.contains(&Destruction::Delete.token(resource)))
    }

    async fn giver(
        &self,
        obstacle: Obstacle,
        points: &mut Option<Points>,
        own: &SyncPoint,
    ) -> Result<Giver> {
        let (standing, _) =
            self.standing(&obstacle.holder, self.points(points, own).await?).await?;
        Ok((obstacle, standing))
    }

    /// The tree's points, which are read when first needed.
    async fn points<'a>(
        &self,
        read: &'a mut Option<Points>,
        own: &SyncPoint,
    ) -> Result<&'a Points> {
        let points = match read.take() {
            Some(points) => points,
            None => self.points_around(own).await?,
        };
        Ok(read.insert(points))
    }

    /// The root's traversal, if that changes a tree that exists and this stack's is a part of it. A
    /// create has nothing to hand over, and a scaling no other name to take from.
    async fn update(&self) -> Result<Option<TraversalId>> {
        let own = &self.stack.traversal;
        let of_root = |root: &settle_schema::Stack| {
            let updates =
                matches!(root.state.action, Action::Update | Action::Rollback | Action::Restore);
            (updates && root.traversal.deadline == own.deadline).then_some(root.traversal.id)
        };
        if self.stack.id == self.stack.root {
            return Ok(of_root(&self.stack));
        }
        if let Some(known) = self.engine.compiled().updates.get(&own.id).await {
            return Ok(known);
        }
        let update = of_root(&self.stack_of_tree(self.stack.root).await?);
        self.engine.compiled().updates.insert(own.id, update).await;
        Ok::<_, Error>(update)
    }
}
