//! Compiling the definition of a new operation: a user's, a nested stack's, or a rollback's.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use serde_json::json;
use settle_resources::{
    Blueprint, Child, ChildTemplate, GENERATED, Library, Needs, Source, shorten_name,
};
use settle_schema::{
    Action, Definition, Digest, Keyring, Map, Resource, Restored, Secrets, Stack, StackId,
};
use settle_template::{Files, Identity, MASK, Value};

use super::{Spec, blocking, identity};
use crate::{
    Engine, Error, Patience,
    credential::to_json,
    physical_name,
    text::MAX_NAME,
    transition::{Descent, Start},
};

/// What the rollback of a create goes back to.
const EMPTY_TEMPLATE: &str = "heat_template_version: 2021-04-16\n";

/// A user's definition, found sound as far as can be without a cloud.
pub(crate) struct Prepared {
    pub(crate) start: Start,
    pub(crate) blueprint: Arc<Blueprint>,
    pub(crate) needs: Needs,
}

/// The texts that a definition refers to.
struct Contents<'a> {
    keyring: &'a Keyring,
    texts: Vec<(Digest, Arc<str>)>,
}

impl Contents<'_> {
    fn add(&mut self, text: impl Into<Arc<str>>) -> Digest {
        let text = text.into();
        let digest = self.keyring.digest(text.as_bytes());
        self.texts.push((digest, text));
        digest
    }

    /// Adds the files and their index, which is the answer.
    fn add_files(&mut self, files: &Files) -> Result<Digest, Error> {
        let index: BTreeMap<_, _> =
            files.iter().map(|(name, text)| (name, self.add(text.clone()))).collect();
        Ok(self.add(to_json(&index)?))
    }

    fn into_start(self, definition: Definition, blueprint: &Blueprint) -> Start {
        let graph = blueprint.into();
        Start { definition: Some(definition), graph, contents: self.texts, ..Start::bare() }
    }
}

impl Engine {
    fn contents(&self) -> Contents<'_> {
        Contents { keyring: self.store().keyring(), texts: Vec::new() }
    }

    /// Compiles and validates what a user sent.
    pub(crate) async fn prepare(&self, spec: &Spec, identity: Identity) -> Result<Prepared, Error> {
        let (engine, spec) = (self.clone(), spec.clone());
        let prepared = blocking(move || {
            let source = spec.parse()?;
            let blueprint =
                Blueprint::compile(engine.catalog(), source, &spec.parameters, Some(&identity))?;
            let needs = blueprint.validate()?;

            let source = blueprint.source();
            let mut contents = engine.contents();
            let definition = Definition {
                template_name: spec.template.name,
                template: contents.add(spec.template.text),
                environment: contents.add(to_json(&*source.environment)?),
                files: contents.add_files(source.library.files())?,
                parameters: spec.parameters,
                secrets: Secrets(blueprint.parameters().secrets().into_iter().collect()),
                facade: None,
                restored: Vec::new(),
            };
            let start = contents.into_start(definition, &blueprint);
            Ok(Prepared { start, blueprint: Arc::new(blueprint), needs })
        })
        .await?;
        self.compiled().remember(prepared.start.id, prepared.blueprint.clone()).await;
        Ok(prepared)
    }

    /// Makes a stack's first operation the adoption of these exported resources.
    pub(crate) fn adopting(
        &self,
        start: &mut Start,
        blueprint: &Blueprint,
        resources: &Value,
    ) -> Result<(), Error> {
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

    /// Compiles the operation that gives a resource's nested stack this definition. `exported` is
    /// what an export says of the resource, if it is being adopted.
    pub(crate) async fn prepare_child(
        &self,
        parent: &Stack,
        resource: &Resource,
        child: Child,
        exported: Option<Value>,
    ) -> Result<Descent, Error> {
        let descent = descent(parent, resource, Action::Update)?;
        let outer = self.blueprint_of(parent, Patience::Endless).await?;
        let former = match child.template {
            ChildTemplate::Transitional(_) => {
                let stack = self.stack_by_id(descent.stack, Patience::Endless).await?;
                Some(self.blueprint_of(&stack, Patience::Endless).await?.source().library.clone())
            }
            ChildTemplate::File(_) | ChildTemplate::Generated(_) => None,
        };
        let copies = match child.template {
            ChildTemplate::File(_) => None,
            _ => Some(self.copies_of(parent).await?),
        };
        let identity = identity(descent.stack, &descent.name, &parent.project);
        let (engine, inherited) = (self.clone(), parent.definition.clone());
        let resource = resource.clone();
        let (start, blueprint) = blocking(move || {
            let (mut start, blueprint) = engine.compile_child(
                outer.source(),
                former,
                inherited,
                &resource,
                child,
                &identity,
            )?;
            if let Some(copies) = copies {
                let members = blueprint.resources().len() as u64;
                outer.check_group(&resource.name, &resource.properties, members, copies)?;
            }
            if let Some(exported) = exported {
                engine.adopting(&mut start, &blueprint, &exported["resources"])?;
            }
            Ok((start, blueprint))
        })
        .await?;
        self.compiled().remember(start.id, Arc::new(blueprint)).await;
        Ok(Descent { start, ..descent })
    }

    /// How many stacks like this one its tree has, if the groups around it have like members.
    async fn copies_of(&self, stack: &Stack) -> Result<u64, Error> {
        let (mut copies, mut stack) = (1_u64, Cow::Borrowed(stack));
        while let Some(parent) = &stack.parent {
            if stack.definition.template_name.starts_with(GENERATED) {
                let members = self.blueprint_of(&stack, Patience::Endless).await?.resources().len();
                copies = copies.saturating_mul(members as u64);
            }
            stack = Cow::Owned(self.stack_by_id(parent.stack, Patience::Endless).await?);
        }
        Ok(copies)
    }

    fn compile_child(
        &self,
        outer: &Source,
        former: Option<Arc<Library>>,
        mut inherited: Definition,
        resource: &Resource,
        child: Child,
        identity: &Identity,
    ) -> Result<(Start, Blueprint), Error> {
        let mut contents = self.contents();
        let generated = !matches!(child.template, ChildTemplate::File(_));
        let (mut source, text) =
            outer.nested(&resource.name, &resource.type_name, child.template)?;
        let files = outer.library.files();
        if let Some(former) = former.filter(|it| it.files().keys().any(|k| !files.contains_key(k)))
        {
            let mut kept = former.files().clone();
            kept.extend(files.clone());
            inherited.files = contents.add_files(&kept)?;
            source.library = Arc::new(Library::new(kept));
        }
        let facade = json!({
            "metadata": resource.terms.metadata,
            "update_policy": resource.terms.update_policy,
            "deletion_policy": format!("{:?}", resource.terms.deletion),
        });
        let source = Source { facade: Some(facade.clone().into()), ..source };
        let within = |restored: &Restored| match restored.path.split_first() {
            Some((first, path)) if *first == resource.name => {
                Some(Restored { path: path.to_vec(), ..restored.clone() })
            }
            _ => None,
        };
        // The tree has had every file since its root's operation was accepted.
        let template =
            if generated { contents.add(text) } else { contents.keyring.digest(text.as_bytes()) };
        let mut definition = Definition {
            template_name: source.template.file.to_string(),
            template,
            environment: contents.add(to_json(&*source.environment)?),
            parameters: child.parameters,
            facade: Some(facade),
            restored: inherited.restored.iter().filter_map(within).collect(),
            ..inherited
        };
        let blueprint =
            Blueprint::compile(self.catalog(), source, &definition.parameters, Some(identity))?;
        definition.secrets.0.extend(blueprint.parameters().secrets());
        Ok((contents.into_start(definition, &blueprint), blueprint))
    }

    /// Compiles the operation that takes a stack back to its previous definition.
    pub(crate) async fn prepare_rollback(&self, stack: &Stack) -> Result<Start, Error> {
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
        self.prepare_stored(stack, previous, Patience::Endless).await
    }

    /// Compiles the operation that takes a stack to a definition whose contents its tree has.
    pub(crate) async fn prepare_stored(
        &self,
        stack: &Stack,
        definition: Definition,
        patience: Patience,
    ) -> Result<Start, Error> {
        let blueprint = self.compile_stored(stack, &definition, patience).await?;
        let start = self.contents().into_start(definition, &blueprint);
        self.compiled().remember(start.id, blueprint).await;
        Ok(start)
    }
}

/// An operation on a resource's nested stack that gives it no definition.
pub(crate) fn descent(
    parent: &Stack,
    resource: &Resource,
    action: Action,
) -> Result<Descent, Error> {
    let stack = match &resource.object.physical_id {
        Some(id) => id.parse().map_err(|_| Error::no_such_stack(id))?,
        None => StackId::generate(),
    };
    let name = shorten_name(&physical_name(&parent.name, resource), MAX_NAME);
    Ok(Descent { stack, name, action, start: Start::bare() })
}
