//! Previews: what an operation would do. They store nothing, and call no cloud but to read.
//!
//! A preview decides each resource with the code that a worker uses. A value that only the
//! operation itself will bring counts as changed, so a preview may announce more than happens. It
//! never announces less, unless the stack or the cloud changes in between; and an update that brings
//! the preview's consent tokens is held to it even then.

mod contents;
mod hand_over;
mod moves;
mod nested;
mod outside;
mod renames;
mod resource;
mod review;
mod values;
mod walk;

use std::time::{Duration, SystemTime};

use settle_resources::Names;
use settle_schema::{Digest, Map, Resource, Stack, StackId, Timestamp, TraversalId};
use settle_template::size;

use super::receipt::PendingRequest;
use super::update::is_under_way;
use super::{Patch, check_name};
use crate::definition::{Prepared, blocking};
use crate::memory::COPIES;
use crate::request::DEFAULT_TIMEOUT_SECS;
use crate::transition::{NewStack, Start, traversal};
use crate::{
    BoxResult, Description, Difference, Engine, Error, Policy, Request, Result, Retry, Spec,
    StackContext,
};
use hand_over::Survey;
use moves::Moves;
use walk::{Outcome, Settings, Walk};

/// What an operation would do.
#[derive(Clone, Debug)]
pub struct Preview {
    /// The stack as it would be.
    pub description: Description,
    /// The resources of the template, in its order, and then those that would be deleted.
    pub resources: Vec<ResourcePreview>,
    /// The outputs that an update would change.
    pub outputs: Vec<Difference>,
    /// Whether an operation that does all this is running, so that an update could join it.
    pub under_way: bool,
    /// What is hardly meant in the definition.
    pub warnings: Vec<settle_template::Error>,
}

/// What would happen to one resource.
#[derive(Clone, Debug, Default)]
pub struct ResourcePreview {
    /// Its name in the template.
    pub name: String,
    /// Its type as the template spells it.
    pub type_name: String,
    /// The type that carries it out.
    pub implementation: String,
    /// What would happen.
    pub effect: Effect,
    /// Whether that is only the most that may happen, since it depends on what is not known yet.
    pub uncertain: bool,
    /// Why, if no property tells.
    pub reason: Option<&'static str>,
    /// The properties that would change.
    pub differences: Vec<Difference>,
    /// How its `metadata`, `update_policy` and `deletion_policy` would change.
    pub key_differences: Vec<Difference>,
    /// Whether an object outside the database would be deleted or erased.
    pub destroys: bool,
    /// What an update in place would erase, in words.
    pub erases: Option<String>,
    /// What else the cloud would delete along with its object, in words.
    pub deleted_with: Vec<String>,
    /// What else a user should know, in words: whose object it takes over, and what makes way.
    pub remarks: Vec<String>,
    /// In a repair, what its object has that the template does not ask for. That is left as it is.
    pub undeclared: Vec<String>,
    /// The tokens that let an update destroy or exchange what this announces.
    pub consent: Vec<String>,
    /// Whether the resource that goes would leave its object in place.
    pub retains: bool,
    /// The id of the object that it would only stand for.
    pub external_id: Option<String>,
    /// The id of the object that it would import.
    pub import_id: Option<String>,
    /// Its path from the root until now, if it would move.
    pub moved_from: Option<String>,
    /// For one that is deleted, the path of a new one that is so like it that a move may have been meant.
    pub suggested_move: Option<String>,
    /// Whether it may be neither deleted, replaced nor erased.
    pub(crate) is_protected: bool,
    /// Whether what lies within it, as a schema does in a database, may be lost with no sign in any value.
    pub(crate) undermines: bool,
    /// Whether its object would be deleted before its replacement is made.
    pub(crate) is_deleted_first: bool,
    /// Whether it may come to mean another object, which the template does not ask for.
    pub(crate) may_exchange: bool,
    /// The ids of the objects that the cloud would delete along with its own.
    pub(crate) takes_along: Vec<String>,
    /// For a plug-in's resource, those of the object that it would have.
    pub(crate) names: Option<Box<Names>>,
    /// The same for the object that it has.
    pub(crate) old_names: Option<Box<Names>>,
    /// Stands for the properties that it would get, if some of them are masked.
    pub(crate) unmasked: Option<Digest>,
    /// The properties that it would have. Secrets are masked, and unknown ones are null.
    pub properties: Map,
    /// The names of its type's attributes.
    pub attributes: Vec<String>,
    /// The resources that would depend on it.
    pub required_by: Vec<String>,
    /// The resource that has its name now.
    pub existing: Option<Resource>,
    /// For a group that changes in batches, the names of the members in each.
    pub batches: Vec<Vec<String>>,
    /// The same for the resources of its nested stack, as far as they can be told.
    pub nested: Vec<ResourcePreview>,
}

impl ResourcePreview {
    /// Says which object is lost, for a name that has had several.
    fn name_old_object(&mut self) {
        let id = self.existing.as_ref().and_then(|it| it.object.physical_id.as_ref());
        self.remarks.extend(
            id.filter(|_| self.destroys).map(|id| format!("the object that is deleted is {id}")),
        );
    }
    /// About how many bytes it takes to keep and show it, without what is nested in it.
    fn own_footprint(&self) -> usize {
        let sides = self.differences.iter().chain(&self.key_differences);
        let sides = sides.flat_map(|it| it.old.iter().chain(&it.new));
        let values: usize = self.properties.values().chain(sides).map(size).sum();
        size_of::<Self>() + self.existing.as_ref().map_or(0, Resource::footprint) + COPIES * values
    }

    fn footprint(&self) -> usize {
        self.own_footprint() + self.nested.iter().map(Self::footprint).sum::<usize>()
    }
}

/// What an operation does to a resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effect {
    /// Makes it.
    Added,
    /// Deletes it.
    Deleted,
    /// Makes a new one, and deletes it.
    Replaced,
    /// Changes it in place. A resource that holds a nested stack is always at least updated.
    Updated,
    /// Nothing.
    #[default]
    Unchanged,
}

impl Engine {
    /// What a create would do.
    pub fn preview_create<'a>(
        &'a self,
        request: &'a Request,
        name: &'a str,
        spec: &'a Spec,
        policy: &'a Policy,
    ) -> BoxResult<'a, Preview> {
        Box::pin(async move {
            request.check()?;
            check_name(name)?;
            self.preview_new(request, (StackId::generate(), name), spec, policy).await
        })
    }

    pub(super) async fn preview_new(
        &self,
        request: &Request,
        (id, name): (StackId, &str),
        spec: &Spec,
        policy: &Policy,
    ) -> Result<Preview> {
        self.require_room_for_stack(&request.project).await?;
        let spec = &self.unmasked(spec, None).await?;
        let prepared = Box::pin(self.prepare_for(request, (id, name), None, spec)).await?;
        self.with_warnings(Box::pin(self.preview(request, &prepared, None, policy)).await?, spec)
            .await
    }

    pub(super) async fn preview_change(
        &self,
        request: &Request,
        found: Stack,
        spec: &Spec,
        policy: &Policy,
    ) -> Result<Preview> {
        let prepared = Box::pin(self.prepare_update(request, &found, spec, policy)).await?;
        self.with_warnings(
            Box::pin(self.preview(request, &prepared, Some(found), policy)).await?,
            spec,
        )
        .await
    }

    async fn with_warnings(&self, preview: Preview, spec: &Spec) -> Result<Preview> {
        let (engine, spec) = (self.clone(), spec.clone());
        let warnings = blocking(move || Ok(spec.warnings(engine.catalog()))).await?;
        Ok(Preview { warnings, ..preview })
    }

    /// What an update would do.
    pub fn preview_update<'a>(
        &'a self,
        request: &'a Request,
        stack: &'a str,
        spec: &'a Spec,
        policy: &'a Policy,
    ) -> BoxResult<'a, Preview> {
        Box::pin(async move {
            let found = PendingRequest::new(self, request, &())?.root(stack).await?;
            self.preview_change(request, found, spec, policy).await
        })
    }

    /// What a patch would do.
    pub fn preview_patch<'a>(
        &'a self,
        request: &'a Request,
        stack: &'a str,
        patch: &'a Patch,
        policy: &'a Policy,
    ) -> BoxResult<'a, Preview> {
        Box::pin(async move {
            let found = PendingRequest::new(self, request, &())?.root(stack).await?;
            self.preview_update(request, stack, &self.patched(&found, patch).await?, policy).await
        })
    }

    pub(super) async fn preview(
        &self,
        request: &Request,
        Prepared { blueprint, needs, start }: &Prepared,
        stack: Option<Stack>,
        policy: &Policy,
    ) -> Result<Preview> {
        let root = stack.as_ref().map(|stack| stack.id);
        let login = Box::pin(self.check_needs(root, request, needs)).await?;
        let description = Description {
            description: blueprint.source().template.description.clone(),
            parameters: blueprint.parameters().shown().into_iter().collect(),
        };
        let replace = match &stack {
            Some(stack) => self.replacements(stack, &policy.replace).await?,
            None => Vec::new(),
        };
        let under_way = stack.as_ref().is_some_and(|stack| {
            is_under_way(stack, start, policy)
                && SystemTime::now() < stack.traversal.deadline.into()
        });
        let project_id = start.definition.as_ref().and_then(|it| it.project_id.as_deref());
        let project = project_id.unwrap_or(&request.project);
        let timeout = policy.timeout_secs()?.or(stack.as_ref().map(|it| it.timeout_secs));
        let record = match &stack {
            Some(stack) => stack.clone(),
            None => unborn(request, start)?,
        };
        let mut context = StackContext::new(self, record.into(), Retry::Brief);
        context.login.clone_from(&login);
        context.preview_source = Some(blueprint.source().clone());
        let survey = stack.as_ref().map(|_| Survey::new(context.share()));
        let undo = start.undo.as_ref().map(|it| it.moves.clone()).unwrap_or_default();
        let settings = Settings {
            survey,
            root: context,
            index: TraversalId::generate(),
            moves: Moves::undoing(undo),
            engine: self,
            project,
            login,
            timeout: Duration::from_secs(timeout.unwrap_or(DEFAULT_TIMEOUT_SECS)),
            observe: policy.observe,
            replace,
            external_ids: &needs.external_ids,
        };
        let Outcome { mut resources, outputs, .. } =
            Walk::root(&settings, blueprint.clone(), stack).run().await?;
        let held = contents::held(&resources)?;
        let mut losses = Box::pin(self.spare_contents(&settings.root, &held)).await?;
        losses.extend(contents::note(&mut resources)?);
        review::suggest_moves(self.catalog(), &mut resources);
        // A revision's own moves were made in its day, and a later one may have used the old paths again.
        let obstructed = settings.moves.obstructed.lock();
        review::check(
            &resources,
            losses,
            if start.reverts_to.is_some() { &[] } else { &obstructed },
        )?;
        Ok(Preview { description, resources, outputs, under_way, warnings: Vec::new() })
    }
}

/// The record of a root that is yet to be created, through which a preview reaches the cloud.
fn unborn(request: &Request, start: &Start) -> Result<Stack> {
    let (id, now) = (StackId::generate(), Timestamp(0));
    let definition = start.definition.clone().ok_or_else(|| Error::no_such_stack(id))?;
    let new_stack = NewStack {
        id,
        parent: None,
        project: &request.project,
        name: "",
        owner: None,
        tags: &[],
        timeout_secs: DEFAULT_TIMEOUT_SECS,
        rollback_on_failure: false,
    };
    Ok(new_stack.into_record(id, definition, traversal(start, &request.id, now), now))
}
