//! Following a preview into nested stacks.

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use settle_openstack::Cloud;
use settle_resources::guest::{Guests, NoGuests};
use settle_resources::{
    Blueprint, Child, Context, Failure, Instance, Member, Outputs, Planned, Provider, Query, Run,
    StackInfo, Step,
};
use settle_schema::{Map, Resource, Stack, Status};
use settle_template::{Limits, Partial, Scope};

use super::resource::mark_uncertain;
use super::walk::{Outcome, Walk};
use crate::definition::identity;
use crate::{Error, FailureKind, Result, Retry, StackContext, check_external, instance};

pub(super) const STACK_ID: &str = "OS::stack_id";

impl Walk<'_> {
    /// What would happen in a resource's nested stack, if it has one and that can be told.
    pub(super) async fn child(
        &self,
        outer: &Blueprint,
        name: &str,
        planned: &Planned,
        properties: &Map,
        reused: Option<&Resource>,
    ) -> Result<Option<Outcome>> {
        let Some(mut run) = self.first_step(outer, name, planned, properties, reused)? else {
            return Ok(None);
        };
        let (kind, cx) = (&planned.implementation, PreviewContext::new(self, outer));
        let step = match reused {
            Some(_) => kind.update(&cx, &mut run).await,
            None => kind.create(&cx, &mut run).await,
        };
        let batches = run.batches.unwrap_or_default();
        let stack = match reused {
            Some(resource) => self.stack_of(resource).await?,
            None => None,
        };
        let child = match step {
            Ok(Step::Converge(child)) => child,
            Ok(_) => return Ok(None),
            Err(failure) if !is_not_known(&failure) => {
                let message = format!("resources.{name}: {}", failure.message);
                return Err(Error::from_cloud(Failure { message, ..failure }));
            }
            Err(_) if batches.is_empty() => return Ok(None),
            Err(_) => {
                let mut outcome = self.below(None, stack).run().await?;
                outcome.resources.iter_mut().for_each(mark_uncertain);
                return Ok(Some(Outcome { batches, ..outcome }));
            }
        };
        let outcome = self.within(outer, name, planned, child, stack).await?;
        // A group's attributes leave out its failed members, until an update has mended them.
        let mut members = outcome.resources.iter().filter_map(|it| it.existing.as_ref());
        let mends = planned.template.is_none() && members.any(|it| it.state.failure().is_some());
        Ok(Some(Outcome { quiet: outcome.quiet && !mends, batches, ..outcome }))
    }

    /// What would happen in a nested stack that is given this definition.
    async fn within(
        &self,
        outer: &Blueprint,
        name: &str,
        planned: &Planned,
        child: Child,
        stack: Option<Stack>,
    ) -> Result<Outcome> {
        let (source, text) = outer.source().nested(name, &planned.type_name, child.template)?;
        let digest = self.settings.engine.store().keyring().digest(text.as_bytes());
        let same = stack.as_ref().is_some_and(|stack| {
            let definition = &stack.definition;
            // After a signal or an import, a complete stack's outputs are worked out when they are read.
            let complete = stack.outputs.is_some() || stack.state.status == Status::Complete;
            complete && definition.template == digest && definition.parameters == child.parameters
        });
        let identity =
            stack.as_ref().map(|stack| identity(stack.id, &stack.name, self.settings.project));
        let catalog = self.settings.engine.catalog();
        let blueprint =
            Blueprint::anticipate(catalog, source, &child.parameters, identity.as_ref())?;
        let same = same && self.same_surroundings(&blueprint, stack.as_ref()).await?;
        let outcome = self.below(Some(Arc::new(blueprint)), stack).run().await?;
        Ok(Outcome { quiet: outcome.quiet && same, ..outcome })
    }

    /// Asks the cloud for the object that a resource would stand for, as its worker would.
    pub(super) async fn look_for_external(
        &self,
        outer: &Blueprint,
        kind: &dyn Provider,
        (name, id): (&str, &str),
    ) -> Result<(), Failure> {
        let cx = PreviewContext {
            login: self.settings.login.clone(),
            ..PreviewContext::new(self, outer)
        };
        let instance = Instance {
            name: name.to_owned(),
            physical_id: Some(id.to_owned()),
            ..Instance::default()
        };
        match check_external(&cx, kind, &instance).await {
            Err(failure) if is_not_known(&failure) => Ok(()),
            outcome => outcome,
        }
    }

    /// Whether a nested template has or gets the output that stands in for its stack's id.
    pub(super) async fn is_named_by_output(
        &self,
        outer: &Blueprint,
        planned: &Planned,
        resource: &Resource,
    ) -> Result<bool> {
        let Some(key) = &planned.template else { return Ok(false) };
        if outer.source().library.template(key)?.outputs.contains_key(STACK_ID) {
            return Ok(true);
        }
        let Some(stack) = self.stack_of(resource).await? else { return Ok(false) };
        let old = self.settings.engine.blueprint_of(&stack, Retry::Brief).await;
        Ok(old.map_or(true, |old| old.source().template.outputs.contains_key(STACK_ID)))
    }

    /// What a worker would give the first step of a type that holds a stack, if that is known. Such
    /// a step is safe to take, since it has no outside effects.
    fn first_step(
        &self,
        outer: &Blueprint,
        name: &str,
        planned: &Planned,
        properties: &Map,
        reused: Option<&Resource>,
    ) -> Result<Option<Run>> {
        let kind = &planned.implementation;
        if kind.descriptor().acts_outside()
            || !kind.descriptor().holds_stack()
            || self.depth >= Limits::get().nesting
        {
            return Ok(None);
        }
        let mut instance = reused.map(instance).unwrap_or_default();
        if planned.template.is_none() {
            // A group has defaults, so without properties not even their names are known.
            let policy = update_policy(outer, name, planned)?.filter(|_| !properties.is_empty());
            let Some(policy) = policy else { return Ok(None) };
            instance.update_policy = policy;
        }
        (instance.name, instance.properties) = (name.to_owned(), properties.clone().into());
        let held =
            reused.into_iter().flat_map(|it| it.former_properties.iter().chain([&it.properties]));
        Ok(Some(Run {
            instance,
            former_properties: held.cloned().collect(),
            template: planned.template.clone(),
            batches: Some(Vec::new()),
            ..Run::default()
        }))
    }

    /// Whether a nested stack's outputs would be evaluated with the same files and defaults.
    async fn same_surroundings(&self, new: &Blueprint, stack: Option<&Stack>) -> Result<bool> {
        let Some(stack) = stack else { return Ok(false) };
        // An update is the way out of a definition that cannot be loaded.
        let Ok(old) = self.settings.engine.blueprint_of(stack, Retry::Brief).await else {
            return Ok(false);
        };
        let (old, new) = (old.source(), new.source());
        Ok(old.environment == new.environment && old.library.files() == new.library.files())
    }

    pub(super) async fn stack_of(&self, resource: &Resource) -> Result<Option<Stack>> {
        let id =
            resource.object.physical_id.as_deref().filter(|_| resource.object.marker.is_none());
        let Some(Ok(id)) = id.map(str::parse) else { return Ok(None) };
        // Another type's id may be anything: a keypair's is its name, which may be its own stack's id.
        let kind = self.settings.engine.catalog().get(&resource.implementation);
        if kind.is_some_and(|it| !it.descriptor().holds_stack()) {
            return Ok(None);
        }
        let is_held = |it: &Stack| it.parent.as_ref().is_some_and(|it| it.stack == resource.stack);
        match self.settings.engine.stack_by_id(id, Retry::Brief).await {
            Ok(stack) => Ok(Some(stack).filter(is_held)),
            Err(Error::NotFound(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// A resource's `update_policy`, unless it depends on another resource.
fn update_policy(outer: &Blueprint, name: &str, planned: &Planned) -> Result<Option<Map>> {
    let (template, files) = (&*outer.source().template, outer.source().library.files());
    let given = match template.resources.get(name).and_then(|it| it.update_policy.as_ref()) {
        Some(expr) => Scope { template, parameters: outer.parameters(), files }.preview(expr)?,
        None => Value::Null.into(),
    };
    Ok(match planned.implementation.descriptor().convert_update_policy(given) {
        Ok(Partial::Known(policy)) => Some(policy.as_object().cloned().unwrap_or_default()),
        _ => None,
    })
}

/// What a step reads in a preview: the records as they are, under the definition that is to be.
struct PreviewContext<'a> {
    info: StackInfo,
    outer: &'a Blueprint,
    stack: Option<&'a StackContext>,
    login: Option<Arc<Cloud>>,
}

impl<'a> PreviewContext<'a> {
    fn new(walk: &'a Walk<'_>, outer: &'a Blueprint) -> Self {
        let stack = walk.stack.as_ref();
        let info = stack.map(|stack| stack.stack().clone()).unwrap_or_default();
        let info = StackInfo { timeout: walk.settings.timeout, ..info };
        Self { info, outer, stack, login: None }
    }

    fn records(&self) -> Result<&StackContext, Failure> {
        self.stack.ok_or_else(not_known)
    }
}

fn is_not_known(failure: &Failure) -> bool {
    FailureKind::of(&failure.kind) == FailureKind::NotKnownYet
}

fn not_known() -> Failure {
    Failure::new(Run::NOT_KNOWN, "A preview cannot look that up")
}

#[async_trait]
impl Context for PreviewContext<'_> {
    fn stack(&self) -> &StackInfo {
        &self.info
    }

    async fn cloud(&self) -> Result<Arc<dyn settle_resources::Connection>, Failure> {
        Ok(self.login.clone().ok_or_else(not_known)?)
    }

    fn guests(&self) -> &dyn Guests {
        &NoGuests
    }

    async fn child(&self, id: &str) -> Result<(StackInfo, Outputs), Failure> {
        self.records()?.child(id).await
    }

    async fn list_resources(&self, stack: &str) -> Result<Vec<Member>, Failure> {
        self.records()?.list_resources(stack).await
    }

    async fn outdated(&self, group: &str, child: &str) -> Result<HashSet<String>, Failure> {
        Ok(self.records()?.outdated_in(self.outer, group, child).await?)
    }

    async fn template(&self, child: &str) -> Result<Arc<str>, Failure> {
        self.records()?.template(child).await
    }

    async fn members(
        &self,
        child: &str,
        names: &[String],
        query: &Query,
    ) -> Result<Vec<Value>, Failure> {
        self.records()?.members(child, names, query).await
    }
}
