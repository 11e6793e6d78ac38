//! Compiling stored definitions, once in each process that needs them.
//!
//! Every key here names something that never changes: a content by its digest, or a definition by
//! the traversal that converges on it. So nothing is ever invalidated, only forgotten.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    hash::Hash,
    sync::Arc,
    time::Duration,
};

use futures::future::BoxFuture;
use moka::future::Cache;
use serde::de::DeserializeOwned;
use settle_resources::{Blueprint, GENERATED, Library, Source, parse_generated};
use settle_schema::{Definition, Digest, ResourceId, Stack, StackId, TraversalId};
use settle_template::{Environment, Files, Map, Template};
use tokio::sync::Semaphore;

use super::{Document, blocking, identity};
use crate::{Engine, Error, Patience};

/// A stack's definition, read back.
pub(crate) struct Stored {
    pub(crate) template: Document,
    pub(crate) environment: Environment,
    pub(crate) files: Files,
    pub(crate) parameters: Map,
}

pub(crate) struct Compiled {
    templates: Cache<(Digest, String), Arc<Template>>,
    environments: Cache<Digest, Arc<Environment>>,
    libraries: Cache<Digest, Arc<Library>>,
    exports: Cache<Digest, Arc<Map>>,
    consents: Cache<Digest, Arc<HashSet<String>>>,
    blueprints: Cache<TraversalId, Arc<Blueprint>>,
    /// A tree's resources by physical id, as they were at some time during the root's operation.
    pub(crate) objects: Cache<TraversalId, Arc<HashMap<String, Vec<ResourceId>>>>,
    /// For a root and a request, whether that abandons the tree.
    pub(crate) abandoned: Cache<(StackId, String), bool>,
    /// Each stack as it was at some time during the traversal.
    pub(crate) stacks: Cache<TraversalId, Arc<Stack>>,
    /// A group's members are reached all at once, and would each take a thread to be compiled on.
    pub(super) turns: Semaphore,
}

impl Default for Compiled {
    fn default() -> Self {
        fn cache<K, V>() -> Cache<K, V>
        where
            K: Hash + Eq + Send + Sync + 'static,
            V: Clone + Send + Sync + 'static,
        {
            // Under the default policy a full cache turns new entries away, and here the new ones
            // are the ones in use.
            Cache::builder()
                .eviction_policy(moka::policy::EvictionPolicy::lru())
                .max_capacity(4096)
                .time_to_idle(Duration::from_secs(30))
                .build()
        }
        Self {
            templates: cache(),
            environments: cache(),
            libraries: cache(),
            exports: cache(),
            consents: cache(),
            blueprints: cache(),
            objects: cache(),
            abandoned: cache(),
            stacks: cache(),
            turns: Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from) + 1),
        }
    }
}

impl Compiled {
    pub(super) async fn remember(&self, traversal: TraversalId, blueprint: Arc<Blueprint>) {
        self.blueprints.insert(traversal, blueprint).await;
    }

    pub(crate) async fn recall(&self, traversal: TraversalId) -> Option<Arc<Blueprint>> {
        self.blueprints.get(&traversal).await
    }

    pub(crate) async fn tidy(&self) {
        self.templates.run_pending_tasks().await;
        self.environments.run_pending_tasks().await;
        self.libraries.run_pending_tasks().await;
        self.exports.run_pending_tasks().await;
        self.consents.run_pending_tasks().await;
        self.blueprints.run_pending_tasks().await;
        self.objects.run_pending_tasks().await;
        self.abandoned.run_pending_tasks().await;
        self.stacks.run_pending_tasks().await;
    }
}

impl Engine {
    /// What a stack converges on.
    pub(crate) fn blueprint_of<'a>(
        &'a self,
        stack: &'a Stack,
        patience: Patience,
    ) -> BoxFuture<'a, Result<Arc<Blueprint>, Error>> {
        Box::pin(async move {
            if let Some(known) = self.compiled().recall(stack.traversal.id).await {
                return Ok(known);
            }
            let compile = self.compile_stored(stack, &stack.definition, patience);
            Ok(self
                .compiled()
                .blueprints
                .try_get_with(stack.traversal.id, Box::pin(compile))
                .await?)
        })
    }

    pub(crate) async fn template_text(
        &self,
        stack: &Stack,
        patience: Patience,
    ) -> Result<Arc<str>, Error> {
        Contents { engine: self, root: stack.root, patience }.text(stack.definition.template).await
    }

    /// While a stack is being adopted, what its export says of its resources, by name.
    pub(crate) fn exported<'a>(
        &'a self,
        stack: &'a Stack,
    ) -> BoxFuture<'a, Result<Option<Arc<Map>>, Error>> {
        Box::pin(async move {
            let Some(digest) = stack.traversal.exported else { return Ok(None) };
            let contents = Contents { engine: self, root: stack.root, patience: Patience::Endless };
            let read = async { contents.json(digest).await.map(Arc::new) };
            Ok(Some(self.compiled().exports.try_get_with(digest, read).await?))
        })
    }

    /// The tokens of an operation's consent.
    pub(crate) async fn consent_tokens(
        &self,
        root: StackId,
        digest: Digest,
    ) -> Result<Arc<HashSet<String>>, Error> {
        let contents = Contents { engine: self, root, patience: Patience::Endless };
        let read = async { contents.json(digest).await.map(Arc::new) };
        Ok(self.compiled().consents.try_get_with(digest, Box::pin(read)).await?)
    }

    /// What a stack was last given, hidden values and all.
    pub(crate) fn stored_spec<'a>(
        &'a self,
        stack: &'a Stack,
    ) -> BoxFuture<'a, Result<Stored, Error>> {
        Box::pin(async move {
            let definition = &stack.definition;
            let contents = Contents { engine: self, root: stack.root, patience: Patience::Brief };
            let text = contents.text(definition.template).await?.to_string();
            let library = contents.library(definition.files);
            let library = self.compiled().libraries.try_get_with(definition.files, library).await?;
            Ok(Stored {
                template: Document { name: definition.template_name.clone(), text },
                environment: contents.json(definition.environment).await?,
                files: library.files().clone(),
                parameters: definition.parameters.clone(),
            })
        })
    }

    pub(super) async fn compile_stored(
        &self,
        stack: &Stack,
        definition: &Definition,
        patience: Patience,
    ) -> Result<Arc<Blueprint>, Error> {
        let compiled = self.compiled();
        let stored = Contents { engine: self, root: stack.root, patience };
        let template = (definition.template, definition.template_name.clone());
        let environment = async { stored.json(definition.environment).await.map(Arc::new) };
        let library = stored.library(definition.files);
        let source = Source {
            template: compiled
                .templates
                .try_get_with(template, stored.template(definition))
                .await?,
            environment: compiled
                .environments
                .try_get_with(definition.environment, environment)
                .await?,
            library: compiled.libraries.try_get_with(definition.files, library).await?,
            facade: definition.facade.clone().map(Into::into),
        };
        let (catalog, given) = (self.catalog().clone(), definition.parameters.clone());
        let identity = identity(stack.id, &stack.name, definition.project_id_or(&stack.project));
        blocking(move || {
            Ok(Arc::new(Blueprint::compile(&catalog, source, &given, Some(&identity))?))
        })
        .await
    }
}

/// The contents of one tree.
struct Contents<'a> {
    engine: &'a Engine,
    root: StackId,
    patience: Patience,
}

impl Contents<'_> {
    async fn texts(&self, digests: &[Digest]) -> Result<Vec<Arc<str>>, Error> {
        let found = self.patience.retry(|| self.engine.store().content(self.root, digests)).await?;
        let missing = |digest| Error::Internal(format!("the stored file {digest} is missing"));
        digests.iter().map(|d| found.get(d).cloned().ok_or_else(|| missing(d))).collect()
    }

    async fn text(&self, digest: Digest) -> Result<Arc<str>, Error> {
        Ok(self.texts(&[digest]).await?.pop().unwrap_or_default())
    }

    async fn json<T: DeserializeOwned>(&self, digest: Digest) -> Result<T, Error> {
        serde_json::from_str(&self.text(digest).await?)
            .map_err(|_| Error::Internal(format!("the stored file {digest} is unreadable")))
    }

    async fn template(&self, definition: &Definition) -> Result<Arc<Template>, Error> {
        let (name, text) =
            (definition.template_name.clone(), self.text(definition.template).await?);
        let parse = if name.starts_with(GENERATED) { parse_generated } else { Template::parse };
        blocking(move || Ok(Arc::new(parse(&name, &text)?))).await
    }

    async fn library(&self, index: Digest) -> Result<Arc<Library>, Error> {
        let index: BTreeMap<String, Digest> = self.json(index).await?;
        let (names, digests): (Vec<_>, Vec<_>) = index.into_iter().unzip();
        let files = names.into_iter().zip(self.texts(&digests).await?);
        Ok(Arc::new(Library::new(files.collect())))
    }
}
