//! What any authorized caller may read, and what only an admin may.
//!
//! A method that takes a [`Stack`] checks no project: [`Context::stack`] did when it found it.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use futures::{Stream, StreamExt, stream};
use serde_json::Value;
use settle_converge::{
    Description, DriftReport, Error as EngineError, EventFilter, Explanation, History, Page,
    ResourceDetail, ResourceFilter, ResourceView, RevisionView, Service, SnapshotView,
    SoftwarePage, TemplateFormat, TypeInfo, Validated,
};
use settle_resources::guest::{Config, Deployment};
use settle_schema::{
    Event, Output, Position, ResourceId, Stack, StackId, StackQuery, StackSummary,
};
use tokio::time::{Instant, sleep_until};

use super::{
    Admin, Context, Definition, Error, RequiredRole, context::blocking, definition::whole, required,
};

/// How long a stream goes on before its caller's token is checked again.
const TOKEN_CHECK_INTERVAL: Duration = Duration::from_secs(5);

/// A request to list stacks.
pub(crate) struct StackList {
    /// Its `project` is a filter like the others. Without one, `all_projects` decides.
    pub(crate) query: StackQuery,
    pub(crate) all_projects: bool,
    pub(crate) show_hidden: bool,
    /// Whether to count the stacks of all pages.
    pub(crate) count: bool,
}

impl<R: RequiredRole> Context<R> {
    delegate! {
        describe(stack: &Stack) -> Description;
        outputs(stack: &Stack) -> Vec<Output>;
        template(stack: &Stack) -> Value;
        environment(stack: &Stack) -> Value;
        files(stack: &Stack) -> BTreeMap<String, String>;
        export(stack: &Stack) -> Value;
        explain(stack: &Stack) -> Explanation;
        revision(history: &History<'_>, number: u64) -> RevisionView;
        drift(stack: &Stack) -> DriftReport;
        resources(stack: &Stack, filter: &ResourceFilter) -> Page<ResourceView, ResourceId>;
        resource(stack: &Stack, name: &str, attributes: &[String]) -> ResourceDetail;
        events(stack: &Stack, filter: &EventFilter) -> Page<Event, Position>;
        event(stack: &Stack, id: &str) -> Event;
        event_position(stack: &Stack, id: &str) -> Option<Position>;
        fill_physical_names(events: &mut [Event]) -> ();
        stack_names(events: &[Event]) -> HashMap<StackId, String>;
        snapshots(stack: &Stack) -> Vec<SnapshotView>;
        snapshot_of(stack: &Stack, id: &str) -> SnapshotView;
        snapshot_data(snapshot: &SnapshotView) -> Value;
        software_config(id: &str) in project -> Config;
        software_deployment(id: &str) in project -> Deployment;
        software_deployments(server: Option<&str>, page: SoftwarePage) in project -> Vec<Deployment>;
        deployed_configs(server: &str) in project -> Vec<Config>;
    }

    /// A stack of the caller's project, by its name or id. An admin finds any stack by its id.
    pub(crate) async fn stack(&self, stack: &str) -> Result<Stack, Error> {
        let found = self.engine.stack(self.project(), required(stack, "stack")?).await;
        Ok(match (found, stack.parse()) {
            (Err(EngineError::NotFound(_)), Ok(id)) if self.caller.is_admin() => {
                self.engine.stack_anywhere(id).await?
            }
            (found, _) => found?,
        })
    }

    pub(crate) async fn history<'a>(&'a self, stack: &'a Stack) -> Result<History<'a>, Error> {
        Ok(self.engine.history(stack).await?)
    }

    pub(crate) fn revision_numbers(&self, stack: &Stack) -> Result<Vec<u64>, Error> {
        Ok(self.engine.revision_numbers(stack)?)
    }

    pub(crate) async fn template_schema(&self) -> Result<Value, Error> {
        let engine = self.engine.clone();
        blocking(move || settle_converge::template_schema(engine.catalog())).await
    }

    /// A page of stacks, and the count of all pages, which is 0 unless it was asked for.
    pub(crate) async fn stacks(&self, list: StackList) -> Result<(Vec<StackSummary>, u64), Error> {
        let (mut query, scope) = (list.query, self.scope(list.all_projects, "stacks")?);
        match &query.project {
            None => query.project = scope.map(str::to_owned),
            Some(project) if scope.is_none_or(|own| own == project) || self.caller.is_admin() => {}
            Some(_) => return Ok((Vec::new(), 0)),
        }
        if !list.show_hidden {
            query.not_tags_any.extend_from_slice(&self.layer.settings.hidden_tags);
        }
        let stacks = self.engine.stacks(&query).await?;
        Ok((stacks, if list.count { self.engine.count_stacks(&query).await? } else { 0 }))
    }

    /// A page of configs, each with its project.
    pub(crate) async fn software_configs(
        &self,
        all_projects: bool,
        page: SoftwarePage,
    ) -> Result<Vec<(String, Config)>, Error> {
        Ok(self.engine.software_configs(self.scope(all_projects, "configs")?, page).await?)
    }

    /// A stack's events in batches. The stream fails once its token does, or the server shuts down.
    pub(crate) fn watch(
        self,
        stack: &Stack,
        nested: bool,
        after: Position,
        until_settled: bool,
    ) -> Result<impl Stream<Item = Result<Vec<Event>, Error>> + use<R>, Error> {
        let permit = self.layer.load.stream(self.project())?;
        let batches = self.engine.watch(stack, nested, after, until_settled).boxed();
        let start = (self, batches, Instant::now() + TOKEN_CHECK_INTERVAL, permit);
        Ok(stream::try_unfold(start, |(context, mut batches, mut check_at, permit)| async move {
            let batch = loop {
                tokio::select! {
                    // In this order, so that a backlog of events delays neither of the others.
                    biased;
                    // To end without an error would tell the client that the stack has settled.
                    () = context.layer.shutdown.cancelled() => return Err(Error::shutting_down()),
                    () = sleep_until(check_at) => {}
                    batch = batches.next() => break batch.transpose()?,
                }
                context
                    .layer
                    .caller(&context.headers, Some(context.project()), (R::ROLE, context.actions))
                    .await?;
                check_at = Instant::now() + TOKEN_CHECK_INTERVAL;
            };
            Ok(batch.map(|batch| (batch, (context, batches, check_at, permit))))
        }))
    }

    pub(crate) async fn validate(
        &self,
        given: Definition,
        nested: bool,
    ) -> Result<Validated, Error> {
        let (engine, spec) = (self.engine.clone(), whole(self.fetch(given).await?)?);
        settle_converge::memory::reserve(spec.footprint()).await?;
        let validate = move || {
            settle_converge::validate(engine.catalog(), &engine.site().beneath(&spec), nested)
        };
        Ok(blocking(validate).await??)
    }

    /// The types that the caller may use, and whose names match a regular expression.
    pub(crate) async fn resource_types(&self, pattern: String) -> Result<Vec<TypeInfo>, Error> {
        let engine = self.engine.clone();
        let find = move || {
            settle_converge::resource_types(engine.catalog(), engine.site(), Some(&pattern))
        };
        let mut kinds = blocking(find).await??;
        self.caller.keep_usable(&mut kinds);
        Ok(kinds)
    }

    pub(crate) fn resource_type(&self, name: &str) -> Result<TypeInfo, Error> {
        self.caller.require_type(required(name, "name")?).map_err(|it| self.layer.denied(it))?;
        Ok(settle_converge::resource_type(self.engine.catalog(), self.engine.site(), name)?)
    }

    pub(crate) fn type_template(&self, name: &str, format: TemplateFormat) -> Result<Value, Error> {
        Ok(settle_converge::resource_type_template(&self.resource_type(name)?, format))
    }

    /// The project that a list is confined to, or `None` for a caller who asks for all, and may.
    fn scope(&self, all_projects: bool, items: &str) -> Result<Option<&str>, Error> {
        let (own, global) = self.actions.split_once(' ').expect("a list has both actions");
        self.require(own)?;
        if !all_projects {
            return Ok(Some(self.project()));
        }
        match self.require(global) {
            Err(_) if !self.caller.is_admin() => Err(Error::forbidden(format!(
                "Listing the {items} of all projects needs the admin role."
            ))),
            outcome => outcome.map(|()| None),
        }
    }
}

impl Context<Admin> {
    delegate! {
        services() -> Vec<Service>;
    }
}
