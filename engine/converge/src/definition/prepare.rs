//! Compiling the definition of a new operation: a user's, a rollback's, or a restore's.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use settle_resources::{Blueprint, Needs};
use settle_schema::{Definition, Digest, EventSink, Keyring, Map, Secrets, Stack};
use settle_template::{Files, Identity, MASK, Value};

use super::Spec;
use crate::definition::to_json;
use crate::memory::reserve;
use crate::transition::Start;
use crate::{Engine, Error, Result, Retry};

/// What the rollback of a create goes back to.
const EMPTY_TEMPLATE: &str = "heat_template_version: 2021-04-16\n";

/// A user's definition, found sound as far as can be without a cloud.
pub(crate) struct Prepared {
    pub(crate) start: Start,
    pub(crate) blueprint: Arc<Blueprint>,
    pub(crate) needs: Needs,
}

/// The texts that a definition refers to.
pub(super) struct Contents<'a> {
    pub(super) keyring: &'a Keyring,
    texts: Vec<(Digest, Arc<str>)>,
}

impl Contents<'_> {
    pub(super) fn add(&mut self, text: impl Into<Arc<str>>) -> Digest {
        let text = text.into();
        let digest = self.keyring.digest(text.as_bytes());
        self.texts.push((digest, text));
        digest
    }

    /// Adds the files and their index, which is the answer.
    pub(super) fn add_files(&mut self, files: &Files) -> Result<Digest> {
        let index: BTreeMap<_, _> =
            files.iter().map(|(name, text)| (name, self.add(text.clone()))).collect();
        Ok(self.add(to_json(&index)?))
    }

    pub(super) fn into_start(self, definition: Definition, blueprint: &Blueprint) -> Start {
        let graph = blueprint.into();
        Start { definition: Some(definition), graph, contents: self.texts, ..Start::bare() }
    }
}

impl Engine {
    pub(super) fn contents(&self) -> Contents<'_> {
        Contents { keyring: self.store().keyring(), texts: Vec::new() }
    }

    /// Compiles and validates what a user sent.
    pub(crate) async fn prepare(&self, spec: &Spec, identity: Identity) -> Result<Prepared> {
        reserve(spec.footprint()).await?;
        let (engine, spec, project) = (self.clone(), spec.clone(), identity.project_id.clone());
        let prepared = self
            .in_turn(&project, move || {
                let source = spec.parse()?;
                let (blueprint, needs) = Blueprint::examine(
                    engine.catalog(),
                    source,
                    &spec.parameters,
                    Some(&identity),
                )?;

                let mut start = engine.start_from(spec, &blueprint, needs.external_ids.clone())?;
                start.graph.safeguards.clone_from(&needs.safeguards);
                Ok(Prepared { start, blueprint: Arc::new(blueprint), needs })
            })
            .await?;
        self.compiled().blueprints.insert(prepared.start.id, prepared.blueprint.clone()).await;
        Ok(prepared)
    }

    /// The operation that converges a stack on what its own documents say.
    pub(super) fn start_from(
        &self,
        spec: Spec,
        blueprint: &Blueprint,
        external_ids: BTreeSet<String>,
    ) -> Result<Start> {
        let (source, mut contents) = (blueprint.source(), self.contents());
        let definition = Definition {
            template_name: spec.template.name,
            template: contents.add(spec.template.text),
            environment: contents.add(to_json(&*source.environment)?),
            files: contents.add_files(source.library.files())?,
            parameters: spec.parameters,
            secrets: Secrets(blueprint.parameters().secrets().into_iter().collect()),
            facade: None,
            restored: Vec::new(),
            external_ids,
            project_id: None,
            had_owner_as_project_id: false,
            event_sinks: (source.environment.event_sinks.iter())
                .map(|sink| EventSink { queue: sink.target.clone(), ttl_secs: sink.ttl })
                .collect(),
            denied_types: BTreeSet::new(),
            protect: false,
            sensitive: None,
        };
        Ok(contents.into_start(definition, blueprint))
    }

    /// Makes a stack's first operation the adoption of these exported resources.
    pub(crate) fn adopting(
        &self,
        start: &mut Start,
        blueprint: &Blueprint,
        resources: &Value,
    ) -> Result<()> {
        if blueprint.parameters().secrets().iter().any(|secret| secret == MASK) {
            let message = "The export masks a hidden parameter. Give its value with the adoption.";
            return Err(Error::Invalid(message.into()));
        }
        let mut contents = self.contents();
        let none = Value::Object(Map::new());
        start.exported =
            Some(contents.add(to_json(if resources.is_object() { resources } else { &none })?));
        start.contents.extend(contents.texts);
        Ok(())
    }

    /// Compiles the operation that takes a stack back to its previous definition.
    pub(crate) async fn prepare_rollback(&self, stack: &Stack) -> Result<Start> {
        let mut contents = self.contents();
        let Some(previous) = stack.previous.clone() else {
            let definition = Definition {
                template: contents.add(EMPTY_TEMPLATE),
                environment: contents.add(to_json(&settle_template::Environment::default())?),
                files: contents.add("{}"),
                parameters: Map::new(),
                ..stack.definition.clone()
            };
            let contents = contents.texts;
            return Ok(Start { definition: Some(definition), contents, ..Start::bare() });
        };
        let undo = self.undo_since(stack.id, stack.history.previous_until, Retry::Forever).await?;
        Ok(Start {
            undo: Some(undo),
            ..self.prepare_stored(stack, previous, Retry::Forever).await?
        })
    }

    /// Compiles the operation that takes a stack to a definition whose contents its tree has.
    pub(crate) async fn prepare_stored(
        &self,
        stack: &Stack,
        definition: Definition,
        retry: Retry,
    ) -> Result<Start> {
        let blueprint = self.compile_stored(stack, &definition, retry).await?;
        let start = self.contents().into_start(definition, &blueprint);
        self.compiled().blueprints.insert(start.id, blueprint).await;
        Ok(start)
    }
}
