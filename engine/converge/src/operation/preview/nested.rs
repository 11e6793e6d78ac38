//! Following a preview into nested stacks.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use settle_resources::guest::{Guests, NoGuests};
use settle_resources::{
    Blueprint, Child, Context, Failure, Instance, Member, Outputs, Planned, Query, Run, StackInfo,
    Step, is_unknown, openstack::Cloud,
};
use settle_schema::{Map, Resource, Stack};
use settle_template::Limits;

use super::walk::{Outcome, Walk};
use crate::{Error, Patience, definition::identity, instance};

const STACK_ID: &str = "OS::stack_id";

impl Walk<'_> {
    /// What would happen in a resource's nested stack, if it has one and that can be told.
    pub(super) async fn child(
        &self,
        outer: &Blueprint,
        name: &str,
        planned: &Planned,
        properties: &Map,
        reused: Option<&Resource>,
    ) -> Result<Option<Outcome>, Error> {
        let Some(child) = self.intended(name, planned, properties, reused).await else {
            return Ok(None);
        };
        let stack = match reused {
            Some(resource) => self.stack_of(resource).await?,
            None => None,
        };
        let (source, text) = outer.source().nested(name, &planned.type_name, child.template)?;
        let digest = self.engine.store().keyring().digest(text.as_bytes());
        let same = stack.as_ref().is_some_and(|stack| {
            let definition = &stack.definition;
            let complete = stack.outputs.is_some();
            complete && definition.template == digest && definition.parameters == child.parameters
        });
        let identity = stack.as_ref().map(|stack| identity(stack.id, &stack.name, self.project));
        let blueprint = Blueprint::anticipate(
            self.engine.catalog(),
            source,
            &child.parameters,
            identity.as_ref(),
        )?;
        let same = same && self.same_surroundings(&blueprint, stack.as_ref()).await?;
        let outcome = self.below(Some(Arc::new(blueprint)), stack).run().await?;
        Ok(Some(Outcome { quiet: outcome.quiet && same, ..outcome }))
    }

    /// Whether a nested template has or gets the output that stands in for its stack's id.
    pub(super) async fn is_named_by_output(
        &self,
        outer: &Blueprint,
        planned: &Planned,
        resource: &Resource,
    ) -> Result<bool, Error> {
        let Some(key) = &planned.template else { return Ok(false) };
        if outer.source().library.template(key)?.outputs.contains_key(STACK_ID) {
            return Ok(true);
        }
        let Some(stack) = self.stack_of(resource).await? else { return Ok(false) };
        let old = self.engine.blueprint_of(&stack, Patience::Brief).await;
        Ok(old.map_or(true, |old| old.source().template.outputs.contains_key(STACK_ID)))
    }

    /// The nested stack that a type would ask for. A step without outside effects is safe to take,
    /// and that of a create, without an update policy, asks for all of it at once.
    async fn intended(
        &self,
        name: &str,
        planned: &Planned,
        properties: &Map,
        reused: Option<&Resource>,
    ) -> Option<Child> {
        // A group whose size is not known has no members to show.
        let shapeless = planned.template.is_none() && properties.values().any(is_unknown);
        let kind = &planned.implementation;
        if kind.acts_outside()
            || !kind.holds_stack()
            || shapeless
            || self.depth >= Limits::get().nesting
        {
            return None;
        }
        let instance = Instance {
            name: name.to_owned(),
            properties: properties.clone().into(),
            update_policy: Map::new(),
            ..reused.map(instance).unwrap_or_default()
        };
        let mut run = Run { instance, template: planned.template.clone(), ..Run::default() };
        let nowhere = Nowhere::default();
        let cx = self.stack.as_ref().map_or(&nowhere as &dyn Context, |stack| stack);
        match kind.create(cx, &mut run).await {
            Ok(Step::Converge(child)) => Some(child),
            _ => None,
        }
    }

    /// Whether a nested stack's outputs would be evaluated with the same files and defaults.
    async fn same_surroundings(
        &self,
        new: &Blueprint,
        stack: Option<&Stack>,
    ) -> Result<bool, Error> {
        let Some(stack) = stack else { return Ok(false) };
        let old = self.engine.blueprint_of(stack, Patience::Brief).await?;
        let (old, new) = (old.source(), new.source());
        Ok(old.environment == new.environment && old.library.files() == new.library.files())
    }

    pub(super) async fn stack_of(&self, resource: &Resource) -> Result<Option<Stack>, Error> {
        let id =
            resource.object.physical_id.as_deref().filter(|_| resource.object.marker.is_none());
        let Some(Ok(id)) = id.map(str::parse) else { return Ok(None) };
        match self.engine.stack_by_id(id, Patience::Brief).await {
            Ok(stack) => Ok((stack.root == resource.root).then_some(stack)),
            Err(Error::NotFound(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// The surroundings of a resource that does not exist.
#[derive(Default)]
struct Nowhere(StackInfo);

fn nothing<T>() -> Result<T, Failure> {
    Err(Failure::new("NotFound", "A preview has nothing to look up"))
}

#[async_trait]
impl Context for Nowhere {
    fn stack(&self) -> &StackInfo {
        &self.0
    }

    async fn cloud(&self) -> Result<Arc<Cloud>, Failure> {
        nothing()
    }

    fn guests(&self) -> &dyn Guests {
        &NoGuests
    }

    async fn child(&self, _id: &str) -> Result<(StackInfo, Outputs), Failure> {
        nothing()
    }

    async fn roster(&self, _stack: &str) -> Result<Vec<Member>, Failure> {
        nothing()
    }

    async fn template(&self, _child: &str) -> Result<Arc<str>, Failure> {
        nothing()
    }

    async fn members(&self, _: &str, _: &[String], _: &Query) -> Result<Vec<Value>, Failure> {
        nothing()
    }
}
