//! Going through one stack, dependencies first, as a traversal would.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use futures::{FutureExt, future::BoxFuture};
use serde_json::Value;
use settle_resources::{Blueprint, Query};
use settle_schema::{Action, Deletion, Key, Manner, Map, Replacement, Resource, Stack};
use settle_template::{Answers, Evaluated, Redactor};

use super::{
    Difference, Effect, Foreseen,
    difference::{differences, masked, shown},
    resource::Wanted,
};
use crate::{Destruction, Engine, Error, Patience, StackContext, instance, plan};

pub(super) struct Walk<'a> {
    pub(super) engine: &'a Engine,
    pub(super) project: &'a str,
    /// `None` for a stack that is being deleted.
    blueprint: Option<Arc<Blueprint>>,
    /// `None` for a stack that has yet to be made.
    pub(super) stack: Option<StackContext>,
    pub(super) secrets: Arc<Redactor>,
    pub(super) depth: usize,
    /// How long the operation may take.
    pub(super) timeout: Duration,
    /// Whether it asks the cloud what each object is like.
    pub(super) observe: bool,
    pub(super) replace: &'a [Replacement],
}

#[derive(Default)]
pub(super) struct Outcome {
    pub(super) resources: Vec<Foreseen>,
    /// For a root, the outputs that would change.
    pub(super) outputs: Vec<Difference>,
    /// Whether the stack's outputs would stay as they are.
    pub(super) quiet: bool,
    /// For a group that changes in batches, the names of the members in each.
    pub(super) batches: Vec<Vec<String>>,
}

/// A resource that is carried on with.
pub(super) struct Kept {
    pub(super) resource: Resource,
    /// Whether it is sure to keep its object, and so its id.
    pub(super) sure: bool,
    /// Whether it keeps its attributes too.
    pub(super) quiet: bool,
    /// Whether `get_resource` would give the same.
    pub(super) same_reference: bool,
}

type KeptByName<'a> = HashMap<&'a str, Kept>;

impl<'a> Walk<'a> {
    pub(super) fn root(
        engine: &'a Engine,
        project: &'a str,
        blueprint: Arc<Blueprint>,
        stack: Option<Stack>,
        observe: bool,
        replace: &'a [Replacement],
    ) -> Self {
        let top = Self {
            engine,
            project,
            blueprint: None,
            stack: None,
            secrets: Arc::new(Redactor::new(BTreeSet::new())),
            depth: 0,
            timeout: Duration::MAX,
            observe,
            replace,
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
        let mut existing: HashMap<String, Vec<Arc<Resource>>> = HashMap::new();
        if let Some(stack) = &self.stack {
            for resource in stack.read(&[Key::ResourcesOfStack(stack.record().id)]).await?.resources
            {
                existing.entry(resource.name.clone()).or_default().push(resource.into());
            }
        }
        let mut outcome = match &self.blueprint {
            Some(blueprint) => self.converge(blueprint, &mut existing).await?,
            None => Outcome::default(),
        };
        let mut removed: Vec<_> = existing.into_values().flatten().collect();
        removed.retain(|resource| resource.state.action != Action::Init);
        removed.sort_by_key(|resource| resource.id);
        for resource in removed {
            outcome.quiet &= !resource.current;
            let mut foreseen = Foreseen {
                effect: Effect::Deleted,
                reason: (!resource.current).then_some("an earlier operation has left it"),
                properties: self.shown(Map::clone(&resource.properties)),
                nested: self.doomed(&resource, true).await?,
                existing: Some(Resource::clone(&resource)),
                ..self.untouched(&resource.name, &resource.type_name, &resource.implementation)
            };
            self.announce_deletion(&mut foreseen, &resource).await?;
            outcome.resources.push(foreseen);
        }
        Ok(outcome)
    }

    async fn converge(
        &self,
        blueprint: &Arc<Blueprint>,
        existing: &mut HashMap<String, Vec<Arc<Resource>>>,
    ) -> Result<Outcome, Error> {
        let planned = blueprint.resources();
        let (mut kept, mut seen) = (HashMap::new(), vec![None; planned.len()]);
        for at in plan::Graph::from(&**blueprint).order() {
            let Some((name, planned)) = planned.get_index(at) else { continue };
            let (answers, _) = self.answer(&kept, |it| blueprint.properties(name, it)).await?;
            let properties = blueprint.foresee(name, &answers)?;
            let (_, keys) = self.answer(&kept, |it| blueprint.keys(name, it)).await?;
            let knows_terms = keys.is_some();
            let keys = match keys {
                Some(keys) => keys,
                None => blueprint.keys_without_lookups(name)?,
            };
            let terms = plan::terms(keys, Vec::new());
            let wanted = Wanted { name, planned, properties, terms, knows_terms };
            let namesakes = existing.entry(name.clone()).or_default();
            let (foreseen, keeps) = self.resource(blueprint, wanted, namesakes).await?;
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
        let outputs =
            if self.depth == 0 { self.outputs(blueprint, &kept).await? } else { Vec::new() };
        Ok(Outcome { resources, outputs, quiet, batches: Vec::new() })
    }

    /// How the outputs of a stack that exists would change.
    async fn outputs(
        &self,
        blueprint: &Blueprint,
        kept: &KeptByName<'_>,
    ) -> Result<Vec<Difference>, Error> {
        let Some(stack) = &self.stack else { return Ok(Vec::new()) };
        let stored = match stack.record().outputs.clone() {
            Some(stored) => stored,
            // An update is the way out of a definition whose outputs cannot be worked out.
            None => stack.outputs().await.unwrap_or_default(),
        };
        let mut old = Map::from_iter(stored.into_iter().map(|output| (output.key, output.value)));
        let (mut new, mut unknown) = (Map::new(), Vec::new());
        for key in blueprint.source().template.outputs.keys() {
            match self.answer(kept, |answers| blueprint.output(key, answers)).await {
                Ok((_, Some(value))) => drop(new.insert(key.clone(), value)),
                // An output that fails does not fail its stack.
                Ok((_, None)) | Err(_) => {
                    unknown.push(self.not_known_yet(key, old.shift_remove(key)))
                }
            }
        }
        Ok([differences(&old, &new, &self.secrets), unknown].concat())
    }

    /// Evaluates with the ids and attributes that would stay as they are. Answers with those, and
    /// with the value if they are all that it needs.
    async fn answer<T>(
        &self,
        kept: &KeptByName<'_>,
        evaluate: impl Fn(&Answers) -> Result<Evaluated<T>, settle_template::Error>,
    ) -> Result<(Answers, Option<T>), Error> {
        let mut answers = Answers::new();
        loop {
            let (stack, lookups) = match (&self.stack, evaluate(&answers)) {
                (_, Ok(Evaluated::Value(value))) => return Ok((answers, Some(value))),
                (Some(stack), Ok(Evaluated::Needs(lookups))) => (stack, lookups),
                _ => return Ok((answers, None)),
            };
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
                return Ok((answers, None));
            }
        }
    }

    /// The resources that would go with a resource's nested stack. A policy to retain it spares them
    /// only if it `goes` itself.
    pub(super) async fn doomed(
        &self,
        resource: &Resource,
        goes: bool,
    ) -> Result<Vec<Foreseen>, Error> {
        let Some(stack) = self.stack_of(resource).await? else { return Ok(Vec::new()) };
        let mut all = self.below(None, Some(stack)).run().await?.resources;
        if goes && resource.terms.deletion == Deletion::Retain {
            all.iter_mut().for_each(spare);
        }
        Ok(all)
    }

    /// Says what becomes of the object of a resource that goes.
    pub(super) async fn announce_deletion(
        &self,
        foreseen: &mut Foreseen,
        resource: &Resource,
    ) -> Result<(), Error> {
        let kind = self.engine.catalog().get(&resource.implementation);
        let Some((kind, stack)) = kind.zip(self.stack.as_ref()) else { return Ok(()) };
        let intent = plan::delete(resource.clone(), &**kind, Manner::Plain);
        foreseen.retains = intent.work == settle_schema::Work::Abandon;
        if intent.outside {
            foreseen.destroys = true;
            let is_a_loss = plan::is_worth_keeping(resource, &**kind);
            foreseen.consent.extend(is_a_loss.then(|| Destruction::Delete.token(resource)));
            let more = kind.deleted_with(stack, &instance(resource)).await;
            foreseen.deleted_with.extend(more.map_err(Error::from_cloud)?);
        }
        Ok(())
    }

    /// A resource to which nothing would happen.
    pub(super) fn untouched(&self, name: &str, type_name: &str, implementation: &str) -> Foreseen {
        let kind = self.engine.catalog().get(implementation).into_iter();
        let attributes =
            kind.flat_map(|kind| &kind.schema().attributes).map(|it| it.name).collect();
        let (name, type_name) = (name.to_owned(), type_name.to_owned());
        Foreseen { name, type_name, attributes, ..Foreseen::default() }
    }

    /// The difference to a value that only the operation will bring.
    pub(super) fn not_known_yet(&self, name: &str, old: Option<Value>) -> Difference {
        Difference {
            name: name.to_owned(),
            old: old.map(|old| shown(old, &self.secrets)),
            new: Some(Value::Null),
            unknown: vec![String::new()],
            forces_replacement: false,
        }
    }

    pub(super) fn shown(&self, properties: Map) -> Map {
        properties.into_iter().map(|(name, value)| (name, shown(value, &self.secrets))).collect()
    }
}

fn spare(foreseen: &mut Foreseen) {
    (foreseen.destroys, foreseen.retains) = (false, true);
    foreseen.consent.clear();
    foreseen.deleted_with.clear();
    foreseen.nested.iter_mut().for_each(spare);
}
