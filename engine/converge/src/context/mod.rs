//! Answering the look-ups of templates and resource types, from stored records.
//!
//! A pipelined check reads the records of the open transaction, through its [`View`].
//! Everything else that it could reach from here, a cloud above all, waits for the commit.

mod compare;
mod consent;
mod evaluation;
mod give_back;
mod hand_over;
mod import;
mod memory;
mod neighbours;
mod obstacles;
mod owners;
mod peers;
mod protection;
mod publish;
mod reference;
mod retention;
mod shared;
mod standing;
mod trace;
mod types;
mod unmarked;

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use serde_json::Value;
use settle_openstack::Cloud;
use settle_resources::{Blueprint, Child, Failure, Provider, Query, StackInfo};
use settle_schema::{Action, Key, Resource, Rows, Sensitive, Stack, StackId, SyncPoint, Work};
use settle_template::{Limits, Lookup, Redactor, redact};

use crate::directory::Directory;
use crate::memory::{fitted, uncharged};
use crate::sensitivity::url::without_secrets;
use crate::sensitivity::{Answer, Evaluation, secrets_of};
use crate::transition::{NestedStart, Start};
use crate::{BoxResult, Engine, Error, Result, Retry, View};
pub use compare::check_external;
pub use hand_over::Detour;
use memory::SeenSecrets;
pub(crate) use obstacles::Blockers;
use trace::Secrets;

/// How many look-ups of one evaluation run at once.
const CONCURRENT_LOOKUPS: usize = 8;

/// The resource that each name stands for.
pub type Current = HashMap<String, Arc<Resource>>;

/// One stack, and the means to look up what its template and its resources refer to.
pub struct StackContext {
    engine: Engine,
    stack: Arc<Stack>,
    info: StackInfo,
    directory: Directory,
    retry: Retry,
    view: Option<View>,
    blueprint: OnceLock<Arc<Blueprint>>,
    /// In a preview, what the stack would be made from.
    pub(crate) preview_source: Option<settle_resources::Source>,
    secrets: Secrets,
    memory: Arc<SeenSecrets>,
    /// For how many records without marks it evaluates another.
    depth: usize,
    /// Whether a type has asked for the cloud or for guests, through it or one that it has made.
    has_looked_outside: Arc<AtomicBool>,
    /// Whether a list of a group's members that another check has just read will do.
    shares_lists: bool,
    /// In a preview, the login that the operation would use. The stored one may have expired.
    pub(crate) login: Option<Arc<Cloud>>,
}

fn info(stack: &Stack) -> StackInfo {
    StackInfo {
        id: stack.id.to_string(),
        name: stack.name.clone(),
        root: stack.root.to_string(),
        project: stack.project.clone(),
        timeout: Duration::from_secs(stack.timeout_secs),
    }
}

impl StackContext {
    pub(crate) fn new(engine: &Engine, stack: Arc<Stack>, retry: Retry) -> Self {
        Self::through(engine, stack, retry, None)
    }

    fn through(engine: &Engine, stack: Arc<Stack>, retry: Retry, view: Option<View>) -> Self {
        let (project, root) = (Some(stack.project.clone()), Some(stack.root));
        let directory =
            Directory { engine: engine.clone(), project, root, retry, view: view.clone() };
        Self {
            engine: engine.clone(),
            info: info(&stack),
            stack,
            directory,
            retry,
            view,
            blueprint: OnceLock::new(),
            preview_source: None,
            secrets: Secrets::Given,
            memory: Arc::new(SeenSecrets::new(engine.catalog())),
            depth: 0,
            has_looked_outside: Arc::default(),
            shares_lists: false,
            login: None,
        }
    }

    /// The context of a read. It masks the secrets in its answers if a reader is to see them.
    pub(crate) fn to_show(engine: &Engine, stack: &Stack) -> Self {
        let secrets = if engine.is_for_reader() { Secrets::Masked } else { Secrets::Given };
        Self { secrets, ..Self::new(engine, Arc::new(stack.clone()), Retry::Brief) }
    }

    /// Whether it masks the secrets in its answers.
    pub(crate) fn masks(&self) -> bool {
        matches!(self.secrets, Secrets::Masked)
    }

    /// The same context, for another stack of the tree.
    fn beside(&self, stack: Arc<Stack>) -> Self {
        let fresh = Self::through(&self.engine, stack, self.retry, self.view.clone());
        Self {
            secrets: self.secrets.clone(),
            memory: self.memory.clone(),
            depth: self.depth,
            has_looked_outside: self.has_looked_outside.clone(),
            shares_lists: self.shares_lists,
            login: self.login.clone(),
            ..fresh
        }
    }

    /// Another handle to the same context.
    pub(crate) fn share(&self) -> Self {
        self.with(self.secrets.clone())
    }

    fn with(&self, secrets: Secrets) -> Self {
        Self { secrets, blueprint: self.blueprint.clone(), ..self.beside(self.stack.clone()) }
    }

    /// The context in which a worker checks a point. With a view, its claim is not committed yet.
    pub fn of_point<'a>(
        engine: &'a Engine,
        point: &'a SyncPoint,
        view: Option<View>,
    ) -> BoxResult<'a, Self> {
        Box::pin(async move {
            if let Some(view) = view
                && let Some(stack) = view.stack(point.stack).await
            {
                return Ok(Self::through(engine, stack, Retry::Forever, Some(view)));
            }
            let cached = || async {
                let read =
                    async { engine.stack_by_id(point.stack, Retry::Forever).await.map(Arc::new) };
                let stack = engine.compiled().stacks.try_get_with(point.traversal, uncharged(read));
                stack.await.map_err(Error::from)
            };
            let stack = fitted(cached, |it| part_of(it, it.footprint())).await?;
            Ok(Self::new(engine, stack, Retry::Forever))
        })
    }

    /// The same, if the view has the point's stack already.
    pub fn from_view(engine: &Engine, point: &SyncPoint, view: &View) -> Option<Self> {
        let stack = view.cached_stack(point.stack)?;
        Some(Self::through(engine, stack, Retry::Forever, Some(view.clone())))
    }

    /// Waits until all that it has read is committed.
    pub async fn committed(&self) {
        if let Some(view) = &self.view {
            view.committed().await;
        }
    }

    /// The stack, as it was at some time since the point's traversal began.
    pub fn record(&self) -> &Stack {
        &self.stack
    }

    /// What the stack converges on.
    pub fn blueprint(&self) -> BoxResult<'_, Arc<Blueprint>> {
        Box::pin(async move {
            if let Some(known) = self.blueprint.get() {
                return Ok(known.clone());
            }
            let load = || async {
                match self.engine.compiled().blueprints.get(&self.stack.traversal.id).await {
                    Some(blueprint) => Ok(blueprint),
                    None => {
                        self.committed().await;
                        self.engine.blueprint_of(&self.stack, self.retry).await
                    }
                }
            };
            let blueprint = fitted(load, |it| part_of(it, it.footprint())).await?;
            Ok(self.blueprint.get_or_init(|| blueprint).clone())
        })
    }

    /// Reads records, retrying through an outage.
    pub fn read<'a>(&'a self, keys: &'a [Key]) -> BoxResult<'a, Rows> {
        Box::pin(async move {
            let in_view = match &self.view {
                Some(view) => {
                    let read = || view.read(keys).map(Ok::<_, Error>);
                    fitted(read, |rows| rows.as_ref().map_or(0, Rows::footprint)).await?
                }
                None => None,
            };
            let rows = match in_view {
                Some(rows) => rows,
                None => self.retry.run(|| self.engine.store().read(keys)).await?,
            };
            // This is how a check reads the resource that it acts on.
            if let [Key::Resource(_)] = keys {
                rows.resources.iter().for_each(|resource| self.note(resource));
            }
            Ok(rows)
        })
    }

    /// Every resource of the stack that has one of these names.
    pub fn resources_named<'a>(
        &'a self,
        names: &'a [&'a str],
    ) -> BoxResult<'a, Vec<Arc<Resource>>> {
        Box::pin(async move {
            let named = |name: &&str| Key::ResourcesNamed(self.stack.id, (*name).to_owned());
            let keys = Vec::from_iter(names.iter().map(named));
            let in_view = match &self.view {
                Some(view) => {
                    let read = || view.resources(&keys).map(Ok::<_, Error>);
                    let own = |it: &Arc<Resource>| part_of(it, it.footprint());
                    fitted(read, |found| found.iter().flatten().map(own).sum()).await?
                }
                None => None,
            };
            let resources = match in_view {
                Some(resources) => resources,
                None => self.read(&keys).await?.resources.into_iter().map(Arc::new).collect(),
            };
            resources.iter().for_each(|resource| self.memory.note(resource, || resource.clone()));
            Ok(resources)
        })
    }

    /// The type that carries out a stored resource.
    pub fn implementation(&self, resource: &Resource) -> Result<Arc<dyn Provider>> {
        let name = &resource.implementation;
        let found = self.engine.catalog().stored(name);
        found.ok_or_else(|| Error::Internal(format!("this release has no resource type {name}")))
    }

    /// Masks secret URLs in a message, with the secrets of the stack and of all that was read.
    pub fn redact(&self, message: String) -> String {
        self.redact_with(message, &[])
    }

    /// The same, with `more` secrets.
    pub(crate) fn redact_with(&self, message: String, more: &[String]) -> String {
        let seen = self.memory.texts();
        let secrets = secrets_of(&self.stack).chain(&seen).chain(more);
        redact(without_secrets(message), secrets, Redactor::SHORTEST)
    }

    /// Keeps the secrets that these answers were made from out of messages too.
    pub(crate) fn note_answers(&self, evaluation: &Evaluation<'_>) {
        self.memory.note_texts(evaluation.texts().iter().cloned());
    }

    /// Keeps the secrets of this resource out of messages too.
    pub(crate) fn note(&self, resource: &Resource) {
        self.memory.note(resource, || Arc::new(resource.clone()));
    }

    /// While the stack is being adopted, what its export says of a resource, or else null.
    pub fn exported<'a>(&'a self, name: &'a str) -> BoxResult<'a, Option<Value>> {
        Box::pin(async move {
            if self.stack.traversal.exported.is_some() {
                self.committed().await;
            }
            let exported = self.engine.exported(&self.stack).await?;
            Ok(exported.map(|resources| resources.get(name).cloned().unwrap_or_default()))
        })
    }

    /// Compiles the operation that converges a resource's nested stack on `child`.
    pub fn converge_child<'a>(
        &'a self,
        resource: &'a Resource,
        work: Work,
        child: Child,
    ) -> BoxResult<'a, NestedStart> {
        Box::pin(async move {
            self.committed().await;
            let (outer, holder) = (self.blueprint().await?, self.sensitivity(resource).await?);
            let flow = self.engine.catalog().secrets(&resource.implementation);
            let mut given = self.inherited().await?.below(&outer, &holder, flow);
            // These leave some members as they were.
            if (work == Work::Adjust || child.template.leaves_any())
                && let Some(id) = &resource.object.physical_id
            {
                given = given.keeping(self.nested(id).await?.inherited().await?);
            }
            self.compile_child(resource, work, (child, given.into())).await
        })
    }

    async fn compile_child(
        &self,
        resource: &Resource,
        work: Work,
        child: (Child, Sensitive),
    ) -> Result<NestedStart> {
        if work == Work::Adjust {
            return Box::pin(self.engine.prepare_scaling(&self.stack, resource, child)).await;
        }
        let limit = Limits::get().nesting;
        if self.path().len() >= limit {
            return Err(Error::Invalid(format!("Stacks are nested more than {limit} deep.")));
        }
        let exported = match resource.object.physical_id {
            None => self.exported(&resource.name).await?,
            Some(_) => None,
        };
        self.engine.prepare_child(&self.stack, resource, child, exported).await
    }

    /// The operation that deletes or visits a resource's nested stack.
    pub fn start_nested(&self, resource: &Resource, action: Action) -> Result<NestedStart> {
        crate::definition::nested_start(&self.stack, resource, action)
    }

    /// Compiles the stack's rollback.
    pub fn rollback(&self) -> BoxResult<'_, Start> {
        Box::pin(async move {
            self.committed().await;
            self.engine.prepare_rollback(&self.stack).await
        })
    }

    /// A resource's [answer](Self::answer), with its secrets treated as this context treats them.
    pub(crate) fn ask<'a>(
        &'a self,
        resource: Option<&'a Resource>,
        query: &'a Query,
    ) -> BoxResult<'a, Value, Failure> {
        async move {
            let Answer { mut value, secret, .. } = self.answer(resource, query).await?;
            self.secrets.apply(secret, &mut value);
            Ok(value)
        }
        .boxed()
    }

    /// The context in which a resource's steps are taken, if that is of another stack of the tree.
    pub async fn of_other_stack(&self, resource: &Resource) -> Result<Option<Self>> {
        if resource.stack == self.stack.id {
            return Ok(None);
        }
        Ok(Some(self.beside(self.stack_of_tree(resource.stack).await?.into())))
    }

    async fn nested(&self, id: &str) -> Result<Self> {
        let id: StackId = id.parse().map_err(|_| Error::no_such_stack(id))?;
        let stack = self.read(&[Key::Stack(id)]).await?.stacks.pop();
        let stack = stack.filter(|it| it.root == self.stack.root);
        let mut context = self.beside(Arc::new(stack.ok_or_else(|| Error::no_such_stack(id))?));
        // A type reads a nested stack's outputs from this record.
        if !matches!(self.secrets, Secrets::Given) {
            let outputs = Box::pin(context.stored_outputs()).await?;
            Arc::make_mut(&mut context.stack).outputs = outputs;
        }
        Ok(context)
    }
}

/// One holder's part of the memory that several share.
fn part_of<T>(shared: &Arc<T>, bytes: usize) -> usize {
    bytes / Arc::strong_count(shared)
}

/// What a look-up asks of which resource. `None` if it is the cloud that is asked.
pub(crate) fn question(lookup: &Lookup) -> Option<(&str, Query)> {
    match lookup {
        Lookup::Reference { resource } => Some((resource, Query::Reference)),
        Lookup::Attribute { resource, path } => Some((resource, Query::Attribute(path.clone()))),
        Lookup::AvailabilityZones => None,
    }
}

/// For each of their names, the resource that is [in service](crate::plan::in_service).
pub(crate) fn in_service(mut resources: Vec<Arc<Resource>>) -> Current {
    resources.sort_by(|a, b| a.name.cmp(&b.name));
    let chosen = resources.chunk_by(|a, b| a.name == b.name).filter_map(crate::plan::in_service);
    chosen.map(|it| (it.name.clone(), it.clone())).collect()
}

async fn in_order<T>(asked: Vec<BoxResult<'_, T, Failure>>) -> Result<Vec<T>, Failure> {
    stream::iter(asked).buffered(CONCURRENT_LOOKUPS).try_collect().await
}
