//! Finding the resources of a tree that are in the way of a create, an update or a delete. A worker
//! and a preview both ask here.
//!
//! Records are sealed, so the database has no index of claims. The tree is read once for each
//! operation that asks, and the holders themselves are read anew at each question.

use std::collections::BTreeMap;
use std::sync::Arc;

use settle_resources::{Change, Claim, Failure, Finding, Goal, Instance, Provider, Run};
use settle_schema::{Key, Map, Resource, ResourceId, TraversalId};

use super::StackContext;
use crate::cache::Holders;
use crate::plan::{self, Decision, Obstacle, held_claims};
use crate::{Result, instance};

/// What must be given up before a step.
#[derive(Default)]
pub(crate) struct Blockers {
    /// Those of the tree's resources that have yet to, in order.
    pub(crate) obstacles: Vec<Obstacle>,
    /// The first thing in the way that is not the tree's.
    pub(crate) foreign: Option<Claim>,
}

impl Blockers {
    /// The obstacles, unless something is in the way that Settle may not touch.
    pub(crate) fn own(self) -> Result<Vec<Obstacle>, Failure> {
        match self.foreign {
            None => Ok(self.obstacles),
            Some(claim) => Err(Failure::unsupported(format!(
                "the cloud refuses this while something has {claim}, and that is no resource of this \
                 stack; remove it and update again"
            ))),
        }
    }
}

impl StackContext {
    /// What a decision needs, and the resources that have some of it: those of its own name first.
    /// Without an `index`, which names one reading of the tree, only those.
    pub(crate) async fn rivals(
        &self,
        decision: &Decision<'_>,
        index: Option<TraversalId>,
    ) -> Result<(Vec<Claim>, Vec<Obstacle>), Failure> {
        let (catalog, run) = (self.engine.catalog(), decision.first_run());
        let hand_over = decision.target.implementation.extensions().hand_over;
        let index = index.filter(|_| decision.acts());
        let mut wanted = match index {
            Some(_) => hand_over.needs(self, &run).await?,
            None => hand_over.claims(&Instance { attributes: Map::new(), ..run.instance }),
        };
        wanted.retain(Claim::is_known);
        let others = Vec::from_iter(decision.others());
        let mut rivals = Vec::from_iter(
            others.iter().filter_map(|it| Obstacle::of(it, &held_claims(catalog, it), &wanted)),
        );
        if let Some(index) = index {
            let is_own = |id| decision.reused().into_iter().chain(&others).any(|it| it.id == id);
            let (found, _) = self.holders_of(&wanted, index).await?;
            rivals.extend(found.into_iter().filter(|it| !is_own(it.holder.id)));
        }
        Ok((wanted, rivals))
    }

    /// What is in the way of a step of this type.
    pub(crate) async fn blockers(
        &self,
        kind: &dyn Provider,
        run: &Run,
        goal: Goal,
        index: TraversalId,
    ) -> Result<Blockers, Failure> {
        let claims = kind.extensions().hand_over.blockers(self, run, goal).await?;
        let (mut obstacles, mut unheld) = self.holders_of(&claims, index).await?;
        if !unheld.is_empty() {
            // The running operation may have made the holder.
            self.engine.compiled().holders.invalidate(&index).await;
            (obstacles, unheld) = self.holders_of(&claims, index).await?;
        }
        Ok(Blockers { obstacles, foreign: unheld.into_iter().find(|claim| !claim.yields) })
    }

    /// What is in the way of an obstacle's own release.
    pub(crate) async fn blockers_of(
        &self,
        obstacle: &Obstacle,
        index: TraversalId,
    ) -> Result<Blockers, Failure> {
        let run = Run { claims: obstacle.claims.clone(), ..run_of(&obstacle.holder) };
        self.blockers(&*self.implementation(&obstacle.holder)?, &run, Goal::Release, index).await
    }

    /// What is in the way of an old resource's going.
    pub(crate) async fn blockers_of_going(
        &self,
        resource: &Resource,
        goal: Goal,
        index: TraversalId,
    ) -> Result<Blockers, Failure> {
        if held_claims(self.engine.catalog(), resource).is_empty() {
            return Ok(Blockers::default());
        }
        self.blockers(&*self.implementation(resource)?, &run_of(resource), goal, index).await
    }

    /// Whether a resource of this type, with these properties, can have the holder's object.
    pub(crate) async fn can_take_over(
        &self,
        holder: &Resource,
        kind: &dyn Provider,
        wanted: &Map,
    ) -> Result<bool, Failure> {
        if holder.implementation != kind.descriptor().name
            || !plan::has_worked(holder)
            || holder.is_marked_unhealthy()
        {
            return Ok(false);
        }
        let mut candidate = [Arc::new(Resource { current: false, ..holder.clone() })];
        let findings = self.compare(&mut candidate, kind, &mut wanted.clone(), true, &[]).await?;
        let change = plan::change(&candidate[0], kind, wanted);
        Ok(*findings.of(holder.id) == Finding::Usable
            && matches!(change, Ok(Change::None | Change::InPlace)))
    }

    /// What an object has that neither its properties nor another resource ask for, in words.
    pub(crate) async fn undeclared(
        &self,
        resource: &Resource,
        index: TraversalId,
    ) -> Result<Vec<String>, Failure> {
        if !plan::has_object(resource) || resource.options.external_id.is_some() {
            return Ok(Vec::new());
        }
        let kind = self.implementation(resource)?;
        let found = kind.extensions().observer.undeclared(self, &instance(resource)).await?;
        let (held, mut unheld) = self.holders_of(&found, index).await?;
        unheld.extend(held.into_iter().flat_map(|it| it.claims).filter(|it| it.provisional));
        Ok(unheld.iter().map(|claim| self.redact(format!("it has {claim}"))).collect())
    }

    /// The resources that have yet to give up some of these claims, in the order of the claims; and
    /// the claims that no resource has.
    pub(super) async fn holders_of(
        &self,
        claims: &[Claim],
        index: TraversalId,
    ) -> Result<(Vec<Obstacle>, Vec<Claim>)> {
        if claims.is_empty() {
            return Ok(Default::default());
        }
        self.committed().await;
        let index = self
            .engine
            .compiled()
            .holders
            .try_get_with(index, crate::memory::uncharged(self.read_holders()))
            .await?;
        let (mut asked, mut unheld) =
            (BTreeMap::<ResourceId, (usize, Vec<Claim>)>::new(), Vec::new());
        for (place, claim) in claims.iter().enumerate() {
            let held = index.get(&claim.what).into_iter().flatten();
            let mut holders = Vec::from_iter(held.filter(|(held, _)| held.overlaps(claim)));
            if holders.is_empty() {
                unheld.push(claim.clone());
            } else if holders.iter().any(|(held, _)| !held.provisional) {
                holders.retain(|(held, _)| !held.provisional);
            }
            holders.into_iter().for_each(|(_, id)| {
                asked.entry(*id).or_insert((place, Vec::new())).1.push(claim.clone())
            });
        }
        let mut holders =
            self.read(&Vec::from_iter(asked.keys().copied().map(Key::Resource))).await?.resources;
        holders.sort_by_key(|holder| (asked[&holder.id].0, holder.id));
        let obstacle = |holder: Resource| {
            self.note(&holder);
            let (held, wanted) =
                (held_claims(self.engine.catalog(), &holder), &asked[&holder.id].1);
            Obstacle::of(&holder.into(), &held, wanted)
        };
        Ok((holders.into_iter().filter_map(obstacle).collect(), unheld))
    }

    async fn read_holders(&self) -> Result<Arc<Holders>> {
        let mut index = Holders::new();
        let add = |mut resource: Resource| {
            // One that has made way may have its claims back before the next question.
            resource.ownership = settle_schema::Ownership::Held;
            for claim in held_claims(self.engine.catalog(), &resource) {
                index.entry(claim.what.clone()).or_default().push((claim, resource.id));
            }
        };
        self.engine.scan_resources(self.stack.root, self.retry, add).await?;
        Ok(Arc::new(index))
    }
}

fn run_of(resource: &Resource) -> Run {
    Run {
        instance: instance(resource),
        former_properties: resource.former_properties.clone(),
        ..Run::default()
    }
}
