//! Compiling stored definitions, once in each process that needs them.
//!
//! Every key here names something that never changes: a content by its digest, or a definition by
//! the traversal that converges on it. So nothing is ever invalidated, only forgotten.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use settle_resources::{Blueprint, GENERATED, Library, Source, parse_generated, queue};
use settle_schema::{Definition, Digest, Stack, StackId};
use settle_template::{Environment, Files, Map, Template};

use super::{Document, Spec, blocking, identity, to_json};
use crate::cache::Compiled;
use crate::memory::{COPIES, PARSED, fitted, reserve, uncharged};
use crate::{BoxResult, Engine, Error, Result, Retry};

/// A stack's definition, read back.
pub(crate) struct Stored {
    pub(crate) template: Document,
    pub(crate) environment: Environment,
    pub(crate) files: Files,
    pub(crate) parameters: Map,
}

impl Stored {
    /// The request that would give a stack this definition again.
    pub(crate) fn into_spec(self) -> Result<Spec> {
        let text = to_json(&self.environment)?;
        Ok(Spec {
            template: self.template,
            environments: vec![Document { name: "<the stack's environment>".into(), text }],
            files: self.files.into_iter().map(|(name, text)| (name, text.to_string())).collect(),
            parameters: self.parameters,
        })
    }
}

impl Engine {
    /// What a stack converges on.
    pub(crate) fn blueprint_of<'a>(
        &'a self,
        stack: &'a Stack,
        retry: Retry,
    ) -> BoxResult<'a, Arc<Blueprint>> {
        Box::pin(async move {
            if let Some(known) = self.compiled().blueprints.get(&stack.traversal.id).await {
                return Ok(known);
            }
            let compile = self.compile_stored(stack, &stack.definition, retry);
            let blueprints = &self.compiled().blueprints;
            Ok(blueprints.try_get_with(stack.traversal.id, uncharged(compile)).await?)
        })
    }

    /// One of a tree's contents.
    pub(crate) async fn text_of(
        &self,
        root: StackId,
        digest: Digest,
        retry: Retry,
    ) -> Result<Arc<str>> {
        Contents { engine: self, root, retry }.text(digest).await
    }

    /// While a stack is being adopted, what its export says of its resources, by name.
    pub(crate) fn exported<'a>(&'a self, stack: &'a Stack) -> BoxResult<'a, Option<Arc<Map>>> {
        Box::pin(async move {
            let Some(digest) = stack.traversal.exported else { return Ok(None) };
            let contents = Contents { engine: self, root: stack.root, retry: Retry::Forever };
            let read = async { contents.json(digest).await.map(Arc::new) };
            Ok(Some(self.compiled().exports.try_get_with(digest, uncharged(read)).await?))
        })
    }

    /// The tokens of an operation's consent.
    pub(crate) async fn consent_tokens(
        &self,
        root: StackId,
        digest: Digest,
    ) -> Result<Arc<HashSet<String>>> {
        let contents = Contents { engine: self, root, retry: Retry::Forever };
        let read = async { contents.json(digest).await.map(Arc::new) };
        Ok(self.compiled().consents.try_get_with(digest, uncharged(read)).await?)
    }

    /// What a stack was last given, hidden values and all.
    pub(crate) fn stored_spec<'a>(&'a self, stack: &'a Stack) -> BoxResult<'a, Stored> {
        Box::pin(async move {
            let definition = &stack.definition;
            let contents = Contents { engine: self, root: stack.root, retry: Retry::Brief };
            let text = contents.text(definition.template).await?.to_string();
            let load = || async {
                let read = uncharged(contents.library(definition.files));
                let library = self.compiled().libraries.try_get_with(definition.files, read);
                self.in_loading_turn(stack, library).await.map_err(Error::from)
            };
            let library = fitted(load, |it| COPIES * it.footprint()).await?;
            reserve(PARSED * text.len()).await?;
            Ok(Stored {
                template: Document { name: definition.template_name.clone(), text },
                environment: contents.json(definition.environment).await?,
                files: library.files().clone(),
                parameters: definition.parameters.clone(),
            })
        })
    }

    pub(crate) async fn compile_stored(
        &self,
        stack: &Stack,
        definition: &Definition,
        retry: Retry,
    ) -> Result<Arc<Blueprint>> {
        let Compiled { templates, environments, libraries, .. } = self.compiled();
        let stored = Contents { engine: self, root: stack.root, retry };
        let template = (definition.template, definition.template_name.clone());
        let environment = async { stored.json(definition.environment).await.map(Arc::new) };
        let library = stored.library(definition.files);
        let load = async {
            let source = Source {
                template: templates.try_get_with(template, stored.template(definition)).await?,
                environment: environments.try_get_with(definition.environment, environment).await?,
                library: libraries.try_get_with(definition.files, library).await?,
                facade: definition.facade.clone().map(Into::into),
            };
            let (catalog, given) = (self.catalog().clone(), definition.parameters.clone());
            let identity =
                identity(stack.id, &stack.name, definition.project_id_or(&stack.project));
            let compile = move || Blueprint::compile(&catalog, source, &given, Some(&identity));
            self.in_turn(stack.project_id(), move || Ok(Arc::new(compile()?))).await
        };
        self.in_loading_turn(stack, uncharged(load)).await
    }

    /// What fills a cache is charged to nobody, so only a few may load at once.
    pub(crate) async fn in_loading_turn<T>(
        &self,
        stack: &Stack,
        load: impl Future<Output = T>,
    ) -> T {
        let _turn = queue::wait(self.loads().take(stack.project_id().into())).await;
        load.await
    }
}

/// The contents of one tree.
struct Contents<'a> {
    engine: &'a Engine,
    root: StackId,
    retry: Retry,
}

impl Contents<'_> {
    async fn texts(&self, digests: &[Digest]) -> Result<Vec<Arc<str>>> {
        let found = self.retry.run(|| self.engine.store().content(self.root, digests)).await?;
        let missing = |digest| Error::Internal(format!("the stored file {digest} is missing"));
        digests.iter().map(|d| found.get(d).cloned().ok_or_else(|| missing(d))).collect()
    }

    async fn text(&self, digest: Digest) -> Result<Arc<str>> {
        Ok(self.texts(&[digest]).await?.pop().unwrap_or_default())
    }

    async fn json<T: DeserializeOwned>(&self, digest: Digest) -> Result<T> {
        serde_json::from_str(&self.text(digest).await?)
            .map_err(|_| Error::Internal(format!("the stored file {digest} is unreadable")))
    }

    async fn template(&self, definition: &Definition) -> Result<Arc<Template>> {
        let (name, text) =
            (definition.template_name.clone(), self.text(definition.template).await?);
        let parse = if name.starts_with(GENERATED) { parse_generated } else { Template::parse };
        blocking(move || Ok(Arc::new(parse(&name, &text)?))).await
    }

    async fn library(&self, index: Digest) -> Result<Arc<Library>> {
        let index: BTreeMap<String, Digest> = self.json(index).await?;
        let (names, digests): (Vec<_>, Vec<_>) = index.into_iter().unzip();
        let files = names.into_iter().zip(self.texts(&digests).await?);
        Ok(Arc::new(Library::new(files.collect())))
    }
}
