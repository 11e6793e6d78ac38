//! Going through one stack, dependencies first, as a traversal would.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use futures::{FutureExt, future::BoxFuture};
use settle_resources::{Blueprint, Change, Finding, Planned, Query};
use settle_schema::{Action, Key, Manner, Map, Resource, Stack};
use settle_template::{Answers, Evaluated, Redactor};

use super::{
    Effect, Foreseen,
    difference::{as_far_as_known, blame, differences, masked, shown},
};
use crate::{
    Engine, Error, Findings, Patience, StackContext, instance,
    plan::{self, Target},
};

pub(super) struct Walk<'a> {
    pub(super) engine: &'a Engine,
    pub(super) project: &'a str,
    /// `None` for a stack that is being deleted.
    blueprint: Option<Arc<Blueprint>>,
    /// `None` for a stack that has yet to be made.
    pub(super) stack: Option<StackContext>,
    secrets: Arc<Redactor>,
    pub(super) depth: usize,
    /// Whether it asks the cloud what each object is like.
    observe: bool,
}

pub(super) struct Outcome {
    pub(super) resources: Vec<Foreseen>,
    /// Whether the stack's outputs would stay as they are.
    pub(super) quiet: bool,
    /// For a group that changes in batches, the names of the members in each.
    pub(super) batches: Vec<Vec<String>>,
}

/// A resource that is carried on with.
struct Kept {
    resource: Resource,
    /// Whether it is sure to keep its object, and so its id.
    sure: bool,
    /// Whether it keeps its attributes too.
    quiet: bool,
    /// Whether `get_resource` would give the same.
    same_reference: bool,
}

impl<'a> Walk<'a> {
    pub(super) fn root(
        engine: &'a Engine,
        project: &'a str,
        blueprint: Arc<Blueprint>,
        stack: Option<Stack>,
        observe: bool,
    ) -> Self {
        let top = Self {
            engine,
            project,
            blueprint: None,
            stack: None,
            secrets: Arc::new(Redactor::new(BTreeSet::new())),
            depth: 0,
            observe,
        };
        Self { depth: 0, ..top.below(Some(blueprint), stack) }
    }

    pub(super) fn below(&self, blueprint: Option<Arc<Blueprint>>, stack: Option<Stack>) -> Self {
        let mut secrets = BTreeSet::new();
        secrets.extend(blueprint.iter().flat_map(|blueprint| blueprint.parameters().secrets()));
        secrets.extend(stack.iter().flat_map(|stack| stack.definition.secrets.0.iter().cloned()));
        secrets.extend(stack.iter().flat_map(|stack| stack.former_secrets.0.iter().cloned()));
        let secrets = if secrets.is_subset(self.secrets.secrets()) {
            self.secrets.clone()
        } else {
            Arc::new(Redactor::new(&secrets | self.secrets.secrets()))
        };
        let stack =
            stack.map(|stack| StackContext::new(self.engine, stack.into(), Patience::Brief));
        Self { blueprint, stack, secrets, depth: self.depth + 1, ..*self }
    }

    pub(super) fn run(self) -> BoxFuture<'a, Result<Outcome, Error>> {
        async move { self.go().await.map_err(|error| masked(error, &self.secrets)) }.boxed()
    }

    async fn go(&self) -> Result<Outcome, Error> {
        let mut existing: HashMap<String, Vec<Resource>> = HashMap::new();
        if let Some(stack) = &self.stack {
            for resource in stack.read(&[Key::ResourcesOfStack(stack.record().id)]).await?.resources
            {
                existing.entry(resource.name.clone()).or_default().push(resource);
            }
        }
        let mut outcome = match &self.blueprint {
            Some(blueprint) => self.converge(blueprint, &mut existing).await?,
            None => Outcome { resources: Vec::new(), quiet: false, batches: Vec::new() },
        };
        let mut removed: Vec<_> = existing.into_values().flatten().collect();
        removed.retain(|resource| resource.state.action != Action::Init);
        removed.sort_by_key(|resource| resource.id);
        for resource in removed {
            outcome.quiet &= !resource.current;
            outcome.resources.push(Foreseen {
                name: resource.name.clone(),
                type_name: resource.type_name.clone(),
                effect: Effect::Deleted,
                uncertain: false,
                reason: (!resource.current).then_some("an earlier operation has left it"),
                differences: Vec::new(),
                destroys: self.destroys(&resource),
                attributes: self.attributes(&resource.implementation),
                properties: self.shown(Map::clone(&resource.properties)),
                required_by: Vec::new(),
                batches: Vec::new(),
                nested: self.doomed(&resource, true).await?,
                existing: Some(resource),
            });
        }
        Ok(outcome)
    }

    async fn converge(
        &self,
        blueprint: &Arc<Blueprint>,
        existing: &mut HashMap<String, Vec<Resource>>,
    ) -> Result<Outcome, Error> {
        let planned = blueprint.resources();
        let (mut kept, mut seen) = (HashMap::new(), vec![None; planned.len()]);
        for at in plan::Graph::from(&**blueprint).order() {
            let Some((name, planned)) = planned.get_index(at) else { continue };
            let properties = self.properties(blueprint, name, &kept).await?;
            let namesakes = existing.entry(name.clone()).or_default();
            let (foreseen, keeps) =
                self.resource(blueprint, name, planned, properties, namesakes).await?;
            let reused = keeps.as_ref().map(|kept| kept.resource.id);
            namesakes.retain(|other| !other.current && Some(other.id) != reused);
            kept.extend(keeps.map(|keeps| (name.as_str(), keeps)));
            seen[at] = Some(foreseen);
            tokio::task::consume_budget().await;
        }
        let mut resources: Vec<Foreseen> = seen.into_iter().flatten().collect();
        for (name, dependent) in planned {
            for at in dependent.depends_on.iter().filter_map(|n| planned.get_index_of(n)) {
                resources[at].required_by.push(name.clone());
            }
        }
        let quiet = kept.len() == planned.len() && kept.values().all(|kept| kept.quiet);
        Ok(Outcome { resources, quiet, batches: Vec::new() })
    }

    /// Evaluates with the ids and attributes that would stay as they are.
    async fn properties(
        &self,
        blueprint: &Blueprint,
        name: &str,
        kept: &HashMap<&str, Kept>,
    ) -> Result<Option<Map>, Error> {
        let mut answers = Answers::new();
        while let (Some(stack), Ok(Evaluated::Needs(lookups))) =
            (&self.stack, blueprint.properties(name, &answers))
        {
            let known = answers.len();
            for lookup in lookups {
                let Some((resource, query)) = crate::context::question(&lookup) else { continue };
                let stays =
                    |kept: &&Kept| kept.quiet || (kept.same_reference && query == Query::Reference);
                if let Some(kept) = kept.get(resource).filter(|kept| kept.sure).filter(stays) {
                    let answer =
                        stack.ask(Some(&kept.resource), &query).await.map_err(Error::from_cloud)?;
                    answers.insert(lookup.clone(), answer);
                }
            }
            if answers.len() == known {
                break;
            }
        }
        Ok(blueprint.foresee(name, &answers)?)
    }

    async fn resource(
        &self,
        blueprint: &Blueprint,
        name: &str,
        planned: &Planned,
        properties: Option<Map>,
        namesakes: &mut [Resource],
    ) -> Result<(Foreseen, Option<Kept>), Error> {
        let kind = &*planned.implementation;
        let findings = self.look(planned, properties.as_ref(), namesakes).await?;
        let current = namesakes.iter().find(|it| it.current);
        let gone = current.is_some_and(|it| *findings.of(it.id) == Finding::Gone);
        let built =
            |resource: &&Resource| resource.current && resource.state.action != Action::Init;
        let existing = namesakes.iter().find(built);
        let choose = |properties| {
            let target = Target {
                type_name: &planned.type_name,
                implementation: kind,
                properties: Arc::new(properties),
                terms: Default::default(),
                requires: Vec::new(),
                undoing: false,
                must_replace: false,
                unusable: findings.unusable(),
            };
            plan::choose(namesakes.iter(), &target).map_err(Error::from_cloud)
        };
        let (reused, undecided) = match (&properties, existing) {
            (None, _) => (None, true),
            (Some(wanted), held) => match (choose(wanted.clone()), held) {
                // A property that may not change is refused only if it is known to.
                (Err(_), Some(held)) => {
                    choose(as_far_as_known(&held.properties, wanted)).map(|_| (None, true))?
                }
                (chosen, _) => (chosen?, false),
            },
        };
        let mut effect = match (existing, reused) {
            (None, None) => Effect::Added,
            (Some(current), Some((resource, _))) if resource.id != current.id => Effect::Replaced,
            (Some(_), None) => Effect::Replaced,
            (_, Some((_, Change::None))) => Effect::Unchanged,
            (_, Some(_)) => Effect::Updated,
        };
        let reused = reused.map(|(resource, _)| resource);
        let doubt = match (reused, &properties) {
            _ if undecided => Some("its properties are not known yet"),
            _ if blueprint.is_undecided(name) => Some("its condition is not known yet"),
            (Some(held), Some(wanted)) if effect == Effect::Updated => {
                kind.may_replace(&instance(held), wanted).then_some("only its update can tell")
            }
            _ => None,
        };
        if doubt.is_some() && existing.is_some() {
            effect = Effect::Replaced;
        }
        let properties = properties.unwrap_or_default();
        let child = self.child(blueprint, name, planned, &properties, reused).await?;
        let quiet = child.as_ref().map_or(effect == Effect::Unchanged, |child| child.quiet);
        let is_told = child.is_some();
        let (mut nested, batches) = child.map(|it| (it.resources, it.batches)).unwrap_or_default();
        if let Some(old) = existing.filter(|_| effect == Effect::Replaced || !is_told) {
            let may_stay = undecided || reused.is_some_and(|reused| reused.id == old.id);
            let mut doomed = self.doomed(old, !may_stay).await?;
            if may_stay {
                doomed.iter_mut().for_each(cast_doubt);
            }
            nested.extend(doomed);
        }

        let none = Map::new();
        let held =
            existing.map_or(&none, |it| it.former_properties.last().unwrap_or(&it.properties));
        let mut changed = differences(held, &properties, &self.secrets);
        let replaced = existing.filter(|_| effect == Effect::Replaced);
        if replaced.is_some_and(|old| old.implementation == kind.schema().name) {
            blame(&mut changed, kind, held, &properties);
        }
        let forcing = || changed.iter().filter(|it| it.forces_replacement);
        let reason = replaced.and_then(|old| match () {
            () if gone => Some("it is gone from the cloud"),
            () if old.implementation != kind.schema().name => Some("its type changes"),
            () if old.is_marked_unhealthy() => Some("it is marked as unhealthy"),
            () if forcing().count() > 0 => None,
            () => old.state.failure().map(|_| "it has failed"),
        });
        let hangs_on_unknown = forcing().count() > 0 && forcing().all(|it| !it.unknown.is_empty());
        let foreseen = Foreseen {
            name: name.to_owned(),
            type_name: planned.type_name.clone(),
            effect,
            uncertain: reason.is_none() && (doubt.is_some() || hangs_on_unknown),
            reason: reason.or(doubt),
            destroys: !gone && replaced.is_some_and(|old| self.destroys(old)),
            differences: changed,
            attributes: self.attributes(kind.schema().name),
            properties: self.shown(properties),
            required_by: Vec::new(),
            existing: existing.cloned(),
            batches,
            nested,
        };
        let sure = doubt.is_none();
        let Some(resource) = reused.cloned() else { return Ok((foreseen, None)) };
        let same_reference = !self.is_named_by_output(blueprint, planned, &resource).await?;
        Ok((foreseen, Some(Kept { resource, sure, quiet: quiet && sure, same_reference })))
    }

    /// Asks the cloud what a worker would ask it.
    async fn look(
        &self,
        planned: &Planned,
        wanted: Option<&Map>,
        namesakes: &mut [Resource],
    ) -> Result<Findings, Error> {
        let (Some(stack), Some(wanted)) = (&self.stack, wanted) else {
            return Ok(Findings::default());
        };
        let mut shared = Vec::from_iter(namesakes.iter().cloned().map(Arc::new));
        let (all, kind) = (shared.iter_mut().collect(), &*planned.implementation);
        let findings = stack.compare(all, kind, wanted, self.observe).await;
        for (own, compared) in namesakes.iter_mut().zip(shared) {
            *own = Arc::unwrap_or_clone(compared);
        }
        findings.map_err(Error::from_cloud)
    }

    /// The resources that would go with a resource's nested stack. A policy to retain it spares them
    /// only if it `goes` itself.
    async fn doomed(&self, resource: &Resource, goes: bool) -> Result<Vec<Foreseen>, Error> {
        let Some(stack) = self.stack_of(resource).await? else { return Ok(Vec::new()) };
        let mut all = self.below(None, Some(stack)).run().await?.resources;
        if goes && resource.terms.deletion == settle_schema::Deletion::Retain {
            all.iter_mut().for_each(spare);
        }
        Ok(all)
    }

    fn destroys(&self, resource: &Resource) -> bool {
        let kind = self.engine.catalog().get(&resource.implementation);
        kind.is_some_and(|kind| plan::delete(resource.clone(), &**kind, Manner::Plain).outside)
    }

    fn attributes(&self, implementation: &str) -> Vec<&'static str> {
        let kind = self.engine.catalog().get(implementation).into_iter();
        kind.flat_map(|kind| &kind.schema().attributes).map(|attribute| attribute.name).collect()
    }

    fn shown(&self, properties: Map) -> Map {
        properties.into_iter().map(|(name, value)| (name, shown(value, &self.secrets))).collect()
    }
}

fn spare(foreseen: &mut Foreseen) {
    foreseen.destroys = false;
    foreseen.nested.iter_mut().for_each(spare);
}

/// For what a stack holds now, when nothing can be told of what it is to hold.
fn cast_doubt(foreseen: &mut Foreseen) {
    (foreseen.uncertain, foreseen.reason) =
        (true, Some("the new contents of its stack are not known yet"));
    foreseen.nested.iter_mut().for_each(cast_doubt);
}
