//! Going through one stack, dependencies first, as a traversal would.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use futures::{FutureExt, future::BoxFuture};
use serde_json::Value;
use settle_resources::{Blueprint, Change, Planned, Query, is_unknown};
use settle_schema::{Action, Key, Map, Resource, Stack};
use settle_template::{Answers, Evaluated, Redactor};

use super::{Effect, Foreseen};
use crate::{
    Engine, Error, Patience, StackContext,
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
}

pub(super) struct Outcome {
    pub(super) resources: Vec<Foreseen>,
    /// Whether the stack's outputs would stay as they are.
    pub(super) quiet: bool,
}

/// A resource that keeps its object, and so its id.
struct Kept {
    resource: Resource,
    /// Whether it keeps its attributes too.
    quiet: bool,
}

impl<'a> Walk<'a> {
    pub(super) fn root(
        engine: &'a Engine,
        project: &'a str,
        blueprint: Arc<Blueprint>,
        stack: Option<Stack>,
    ) -> Self {
        let top = Self {
            engine,
            project,
            blueprint: None,
            stack: None,
            secrets: Arc::new(Redactor::new(BTreeSet::new())),
            depth: 0,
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
        async move {
            let mut existing: HashMap<String, Vec<Resource>> = HashMap::new();
            if let Some(stack) = &self.stack {
                for resource in
                    stack.read(&[Key::ResourcesOfStack(stack.record().id)]).await?.resources
                {
                    existing.entry(resource.name.clone()).or_default().push(resource);
                }
            }
            let mut outcome = match &self.blueprint {
                Some(blueprint) => self.converge(blueprint, &mut existing).await?,
                None => Outcome { resources: Vec::new(), quiet: false },
            };
            let mut removed: Vec<_> = existing.into_values().flatten().collect();
            removed.retain(|resource| resource.current && resource.state.action != Action::Init);
            removed.sort_by_key(|resource| resource.id);
            for resource in removed {
                outcome.quiet = false;
                outcome.resources.push(Foreseen {
                    name: resource.name.clone(),
                    type_name: resource.type_name.clone(),
                    effect: Effect::Deleted,
                    attributes: self.attributes(&resource.implementation),
                    properties: self.shown(resource.properties.clone()),
                    required_by: Vec::new(),
                    nested: self.doomed(&resource).await?,
                    existing: Some(resource),
                });
            }
            Ok(outcome)
        }
        .boxed()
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
            let namesakes = existing.remove(name).unwrap_or_default();
            let (foreseen, keeps) =
                self.resource(blueprint, name, planned, properties, namesakes).await?;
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
        Ok(Outcome { resources, quiet })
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
                let stays = |kept: &&Kept| kept.quiet || query == Query::Reference;
                if let Some(kept) = kept.get(resource).filter(stays) {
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
        namesakes: Vec<Resource>,
    ) -> Result<(Foreseen, Option<Kept>), Error> {
        let built =
            |resource: &&Resource| resource.current && resource.state.action != Action::Init;
        let existing = namesakes.iter().find(built).cloned();
        let reused = match &properties {
            Some(properties) => {
                let target = Target {
                    type_name: &planned.type_name,
                    implementation: &*planned.implementation,
                    properties: properties.clone(),
                    terms: Default::default(),
                    requires: Vec::new(),
                    undoing: false,
                    must_replace: false,
                };
                plan::choose(namesakes.iter(), &target).map_err(Error::from_cloud)?
            }
            None => None,
        };
        let effect = match (&existing, reused) {
            (None, None) => Effect::Added,
            (Some(current), Some((resource, _))) if resource.id != current.id => Effect::Replaced,
            (Some(_), None) => Effect::Replaced,
            (_, Some((_, Change::None))) => Effect::Unchanged,
            (_, Some(_)) => Effect::Updated,
        };
        let reused = reused.map(|(resource, _)| resource);
        let properties = properties.unwrap_or_default();
        let child = self.child(blueprint, name, planned, &properties, reused).await?;
        let quiet = child.as_ref().map_or(effect == Effect::Unchanged, |child| child.quiet);
        let mut nested = child.map(|child| child.resources).unwrap_or_default();
        if let Some(old) = existing.as_ref().filter(|_| effect == Effect::Replaced) {
            nested.extend(self.doomed(old).await?);
        }
        let foreseen = Foreseen {
            name: name.to_owned(),
            type_name: planned.type_name.clone(),
            effect,
            attributes: self.attributes(planned.implementation.schema().name),
            properties: self.shown(properties),
            required_by: Vec::new(),
            existing,
            nested,
        };
        Ok((foreseen, reused.map(|resource| Kept { resource: resource.clone(), quiet })))
    }

    fn attributes(&self, implementation: &str) -> Vec<&'static str> {
        let kind = self.engine.catalog().get(implementation).into_iter();
        kind.flat_map(|kind| &kind.schema().attributes).map(|attribute| attribute.name).collect()
    }

    fn shown(&self, properties: Map) -> Map {
        properties.into_iter().map(|(name, value)| (name, self.masked(value))).collect()
    }

    fn masked(&self, value: Value) -> Value {
        match value {
            _ if is_unknown(&value) => Value::Null,
            Value::Array(items) => items.into_iter().map(|item| self.masked(item)).collect(),
            Value::Object(map) => Value::Object(self.shown(map)),
            mut other => {
                self.secrets.mask(&mut other);
                other
            }
        }
    }
}
