//! What a preview says of hand-overs, and which of them it refuses.
//!
//! It asks what a worker would ask, of the cloud as it is now. It sees a takeover only within one
//! stack, so a resource that moves to another is announced as deleted and created.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use settle_resources::{Blueprint, Claim, Failure, Goal, Instance};
use settle_schema::{Resource, ResourceId, TraversalId};

use super::moves::Existing;
use super::resource::Wanted;
use super::walk::Walk;
use super::{Effect, ResourcePreview};
use crate::context::Blockers;
use crate::plan::moves::split;
use crate::plan::{self, Choice, Decision, Obstacle, held_claims};
use crate::{StackContext, text};

/// What the preview of an update has found so far, in the whole tree.
pub(super) struct Survey {
    root: StackContext,
    /// Names this preview's reading of the tree.
    pub(super) index: TraversalId,
    found: Mutex<Found>,
}

#[derive(Default)]
struct Found {
    /// The resources that are sure to keep their objects.
    kept: HashSet<ResourceId>,
    /// Those that make way: for which name, and whether their addresses may change by it.
    disturbed: HashMap<ResourceId, (String, bool)>,
    /// By their words, the claims that resources would have, each with its resource's path.
    claimed: HashMap<String, Vec<(Claim, String, Tenure)>>,
}

/// How a resource comes by a claim.
#[derive(Clone, Copy, PartialEq)]
enum Tenure {
    Wanted,
    Held,
    /// Its object keeps it, though the template does not ask for it.
    Unstated,
}

impl Survey {
    pub(super) fn new(root: StackContext) -> Self {
        Self { root, index: TraversalId::generate(), found: Mutex::default() }
    }

    /// Refuses a claim that two resources would have, unless both have it already.
    fn claim(&self, path: &str, claims: Vec<Claim>, tenure: Tenure) -> Result<(), Failure> {
        let is_firm =
            |claim: &Claim| !claim.yields && !claim.provisional && claim.instead.is_none();
        let claims = Vec::from_iter(claims.into_iter().filter(is_firm));
        let claimed = &mut self.found.lock().claimed;
        for claim in &claims {
            let others = claimed.get(&claim.what).into_iter().flatten();
            let mut others = others.filter(|it| it.0.overlaps(claim));
            let Some((theirs, other, their_tenure)) =
                others.find(|it| [tenure, it.2].contains(&Tenure::Wanted))
            else {
                continue;
            };
            let claim = if tenure == Tenure::Wanted { claim } else { theirs };
            return Err(match (tenure, their_tenure) {
                (Tenure::Unstated, _) => plan::refuse_unstated(other, claim, path),
                (_, Tenure::Unstated) => plan::refuse_unstated(path, claim, other),
                _ => Failure::invalid(format!(
                    "both it and {other} would have {claim}, and only one can"
                )),
            });
        }
        for claim in claims {
            claimed.entry(claim.what.clone()).or_default().push((claim, path.to_owned(), tenure));
        }
        Ok(())
    }

    /// Notes the resources that make way for a name, and refuses to lose one that stays.
    fn disturb(&self, name: &str, obstacles: &[Obstacle]) -> Result<(), Failure> {
        let found = &mut *self.found.lock();
        for obstacle in obstacles {
            if found.kept.contains(&obstacle.holder.id) {
                obstacle.check_lossless()?;
            }
            let readdressed = obstacle.claims.iter().any(|claim| claim.addresses.is_some());
            found.disturbed.entry(obstacle.holder.id).or_insert((name.to_owned(), false)).1 |=
                readdressed;
        }
        Ok(())
    }
}

/// The resources that have left a stack's template, by the claims that identify their objects.
pub(super) struct Removed(HashMap<String, Vec<(Claim, Arc<Resource>)>>);

impl Walk<'_> {
    pub(super) fn removed(&self, blueprint: &Blueprint, existing: &Existing) -> Removed {
        let catalog = self.settings.engine.catalog();
        let gone =
            existing.iter().filter(|(name, _)| !blueprint.resources().contains_key(split(name).0));
        let mut gone = Vec::from_iter(gone.flat_map(|(_, named)| named));
        // Only these are sure to be there still when the new name has its turn.
        gone.retain(|it| !plan::declared_claims(catalog, it).is_empty());
        gone.sort_by_key(|it| it.id);
        let mut removed = Removed(HashMap::new());
        for resource in gone {
            for claim in held_claims(catalog, resource).into_iter().filter(|claim| claim.identifies)
            {
                removed.0.entry(claim.what.clone()).or_default().push((claim, resource.clone()));
            }
        }
        removed
    }

    /// Gives a new name the removed resource that it would take over, and answers with that one's name.
    pub(super) async fn take_over(
        &self,
        wanted: &Wanted<'_>,
        removed: &Removed,
        existing: &mut Existing,
    ) -> Result<Option<String>, Failure> {
        let is_new = existing.get(wanted.name).is_none_or(|named| plan::existing(named).is_none());
        let (Some(stack), Some(properties), true) = (&self.stack, &wanted.properties, is_new)
        else {
            return Ok(None);
        };
        if removed.0.is_empty() || wanted.options.external_id.is_some() {
            return Ok(None);
        }
        let kind = &*wanted.planned.implementation;
        let instance = Instance { properties: properties.clone().into(), ..Instance::default() };
        for claim in kind.extensions().hand_over.claims(&instance) {
            for (_, old) in
                removed.0.get(&claim.what).into_iter().flatten().filter(|it| it.0.overlaps(&claim))
            {
                let is_free = existing
                    .get(&old.name)
                    .is_some_and(|named| named.iter().any(|it| it.id == old.id));
                if is_free && stack.can_take_over(old, kind, properties).await? {
                    existing.entry(old.name.clone()).or_default().retain(|it| it.id != old.id);
                    let named = existing.entry(wanted.name.to_owned()).or_default();
                    named.retain(|it| !it.current);
                    named.push(Arc::new(Resource {
                        name: wanted.name.to_owned(),
                        current: true,
                        removed: false,
                        ..Resource::clone(old)
                    }));
                    return Ok(Some(old.name.clone()));
                }
            }
        }
        Ok(None)
    }

    /// Refuses a decision that nothing can make way for, and otherwise says what would have to.
    pub(super) async fn make_way(
        &self,
        blueprint: &Blueprint,
        name: &str,
        decision: &Decision<'_>,
    ) -> Result<Vec<String>, Failure> {
        let (kind, catalog) = (decision.target.implementation, self.settings.engine.catalog());
        let is_managed =
            kind.descriptor().acts_outside() && !matches!(decision.choice, Choice::UseExternal);
        let Some(survey) =
            self.settings.survey.as_ref().filter(|_| is_managed && !blueprint.is_undecided(name))
        else {
            return Ok(Vec::new());
        };
        let (cx, index) = (self.stack.as_ref().unwrap_or(&survey.root), survey.index);
        survey.found.lock().kept.extend(decision.reused().map(|it| it.id));
        let around = self.stack.as_ref().map(|it| text::path(it.record())).unwrap_or_default();
        let path = [around, &[name.to_owned()]].concat().join("/");
        if let Some(kept) = decision.reused() {
            survey.claim(&path, plan::unstated_claims(kept, &decision.target), Tenure::Unstated)?;
            if !decision.acts() {
                survey.claim(&path, held_claims(catalog, kept), Tenure::Held)?;
                return Ok(Vec::new());
            }
        }
        let (wanted, rivals) = cx.rivals(decision, Some(index)).await?;
        survey.claim(&path, wanted, Tenure::Wanted)?;
        let mut remarks = Vec::new();
        for rival in rivals {
            let holder = &rival.holder;
            let is_here =
                self.stack.as_ref().is_some_and(|stack| stack.record().id == holder.stack);
            let is_own = is_here && holder.name == name;
            // Of any other it is not known yet whether it will have to release.
            let goes = is_own
                || (is_here
                    && !blueprint.resources().contains_key(&holder.name)
                    && !rival.yields());
            if !goes && rival.is_by_chance() {
                let blockers = cx.blockers_of(&rival, index).await?.own()?;
                survey.disturb(name, &[blockers, vec![rival]].concat())?;
                continue;
            }
            if !goes
                || (!is_own
                    && rival.identifies()
                    && cx.can_take_over(holder, kind, &decision.target.properties).await?)
            {
                continue;
            }
            let mut obstacles = cx.blockers_of(&rival, index).await?.own()?;
            obstacles.push(rival.clone());
            survey.disturb(name, &obstacles)?;
            for own in obstacles.into_iter().filter(|it| it.holder.id == holder.id) {
                own.check_retention(catalog, holder.retains_object())?;
                own.check_import(catalog, plan::has_just_imported(survey.root.record(), holder))?;
                let whose = if is_own { "the old one" } else { &holder.name };
                remarks.extend(
                    own.loss()
                        .map(|claim| format!("{whose} is deleted first, since it has {claim}")),
                );
            }
        }
        survey.disturb(
            name,
            &cx.blockers(kind, &decision.first_run(), Goal::Converge, index).await?.own()?,
        )?;
        if let Some(old) = decision.replaced().filter(|it| !it.retains_object()) {
            // What the delete will find depends on what is made before it, so this is the most.
            let Blockers { obstacles, .. } =
                match cx.blockers_of_going(&old, Goal::Release, index).await {
                    Err(failure) if failure.transient => return Err(failure),
                    outcome => outcome.unwrap_or_default(),
                };
            survey.disturb(name, &obstacles)?;
        }
        Ok(remarks.into_iter().map(|remark| self.redact(remark)).collect())
    }

    /// Says which resources that stay would have to make way for a removed one's delete.
    pub(super) async fn make_way_for_delete(
        &self,
        resource: &Resource,
    ) -> Result<Vec<String>, Failure> {
        let (Some(survey), Some(stack)) = (&self.settings.survey, &self.stack) else {
            return Ok(Vec::new());
        };
        let mut obstacles = stack
            .blockers_of_going(resource, Goal::Release, survey.index)
            .await
            .or_else(
                |failure| {
                    if failure.transient { Err(failure) } else { Ok(Blockers::default()) }
                },
            )?
            .obstacles;
        obstacles.retain(|it| survey.found.lock().kept.contains(&it.holder.id));
        survey.disturb(&resource.name, &obstacles)?;
        let remark = |it: &Obstacle| {
            self.redact(format!("{} may have to give up {}", it.holder.name, it.claims[0]))
        };
        Ok(obstacles.iter().map(remark).collect())
    }

    /// Says so if a resource that stays has to make way. True if its addresses may change by that.
    pub(super) fn mark_disturbed(&self, previewed: &mut ResourcePreview, id: ResourceId) -> bool {
        let disturbed = self
            .settings
            .survey
            .as_ref()
            .and_then(|it| it.found.lock().disturbed.get(&id).cloned());
        let Some((name, readdressed)) = disturbed else { return false };
        if previewed.effect == Effect::Unchanged {
            (previewed.effect, previewed.uncertain) = (Effect::Updated, true);
        }
        let address = if readdressed { ", and may get another address" } else { "" };
        previewed.remarks.push(format!("it may be disconnected while {name} changes{address}"));
        readdressed
    }
}
