//! Compiling the definition of an operation on a nested stack.

mod members;
mod outdated;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::json;
use settle_resources::{Blueprint, Child, ChildTemplate, GENERATED, Library, Source, shorten_name};
use settle_schema::{
    Action, Definition, Resource, Restored, Sensitive, Stack, StackId, TraversalMode,
};
use settle_template::{Environment, Identity, Map, Resolved, Value};

use self::members::Members;
use super::identity;
use super::prepare::Contents;
use crate::definition::to_json;
use crate::request::require_allowed;
use crate::text::MAX_NAME;
use crate::transition::{NestedStart, Start};
use crate::{Engine, Error, Result, Retry, physical_name};

impl Engine {
    /// Compiles the operation that gives a resource's nested stack this definition. `exported` is
    /// what an export says of the resource, if it is being adopted.
    pub(crate) async fn prepare_child(
        &self,
        parent: &Stack,
        resource: &Resource,
        (child, sensitive): (Child, Sensitive),
        exported: Option<Value>,
    ) -> Result<NestedStart> {
        let nested_start = NestedStart {
            timeout: child.timeout,
            ..nested_start(parent, resource, Action::Update)?
        };
        let outer = self.blueprint_of(parent, Retry::Forever).await?;
        let former = match child.template {
            ChildTemplate::Transitional { ref untouched, .. } if !untouched.is_empty() => {
                let stack = self.stack_by_id(nested_start.stack, Retry::Forever).await?;
                self.former_sources(&stack).await?
            }
            _ => Vec::new(),
        };
        let copies = match child.template {
            ChildTemplate::File(_) => 1,
            _ => self.copies_of(parent).await?,
        };
        let identity = identity(nested_start.stack, &nested_start.name, parent.project_id());
        let inherited = Definition { sensitive: Some(sensitive), ..parent.definition.clone() };
        let inherited = (inherited, parent.timeout_secs);
        let (engine, resource) = (self.clone(), resource.clone());
        let compile = move || {
            let held = check_members(&outer, &resource, &child.template, copies)?;
            let (mut start, blueprint) = engine.compile_child(
                outer.source(),
                &former,
                inherited,
                &resource,
                child,
                &identity,
            )?;
            if let Some(exported) = exported {
                engine.adopting(&mut start, &blueprint, &exported["resources"])?;
            }
            Ok((start, blueprint, held))
        };
        self.compile_in_turn(parent, nested_start, compile).await
    }

    /// `compile` also answers with how many resources a group holds, together with its like.
    async fn compile_in_turn(
        &self,
        parent: &Stack,
        nested_start: NestedStart,
        compile: impl FnOnce() -> Result<(Start, Blueprint, u64)> + Send + 'static,
    ) -> Result<NestedStart> {
        let (start, blueprint, held) = self.in_turn(parent.project_id(), compile).await?;
        self.require_room_for_group(parent, nested_start.stack, &blueprint, held).await?;
        self.compiled().blueprints.insert(start.id, Arc::new(blueprint)).await;
        Ok(NestedStart { start, ..nested_start })
    }

    /// What a group's members have been made from, the latest first. After an operation that has not
    /// completed, some may still be of the one before, if that can be loaded.
    async fn former_sources(&self, stack: &Stack) -> Result<Vec<Source>> {
        let mut all = vec![self.blueprint_of(stack, Retry::Forever).await?];
        if let Some(previous) = &stack.previous {
            all.extend(self.compile_stored(stack, previous, Retry::Forever).await);
        }
        Ok(all.iter().map(|blueprint| blueprint.source().clone()).collect())
    }

    /// Holds a group to its project's limit, unless it does not grow, or only goes back to what it was.
    async fn require_room_for_group(
        &self,
        parent: &Stack,
        id: StackId,
        next: &Blueprint,
        held: u64,
    ) -> Result<()> {
        if held == 0 || parent.traversal.mode == TraversalMode::RollingBack {
            return Ok(());
        }
        let refusal = match self.require_room_for_resources(&parent.project, held).await {
            Err(refusal @ Error::LimitReached(_)) => refusal,
            outcome => return outcome,
        };
        let members = match self.stack_by_id(id, Retry::Forever).await {
            Err(Error::NotFound(_)) => 0,
            stack => self.blueprint_of(&stack?, Retry::Forever).await?.resources().len(),
        };
        if next.resources().len() > members { Err(refusal) } else { Ok(()) }
    }

    /// How many stacks like this one its tree has, if the groups around it have like members.
    async fn copies_of(&self, stack: &Stack) -> Result<u64> {
        let (mut copies, mut stack) = (1_u64, Cow::Borrowed(stack));
        while let Some(parent) = &stack.parent {
            if stack.definition.template_name.starts_with(GENERATED) {
                let members = self.blueprint_of(&stack, Retry::Forever).await?.resources().len();
                copies = copies.saturating_mul(members as u64);
            }
            stack = Cow::Owned(self.stack_by_id(parent.stack, Retry::Forever).await?);
        }
        Ok(copies)
    }

    pub(super) fn compile_child(
        &self,
        outer: &Source,
        former: &[Source],
        (mut inherited, timeout_secs): (Definition, u64),
        resource: &Resource,
        mut child: Child,
        identity: &Identity,
    ) -> Result<(Start, Blueprint)> {
        let mut contents = self.contents();
        let generated = child.template.generated().is_some();
        let members = Members::take_from(&mut child.template);
        let (mut source, text) =
            outer.nested(&resource.name, &resource.type_name, child.template)?;
        for former in former {
            self.keep_types(&mut source, former, &members.untouched)?;
        }
        if !Arc::ptr_eq(&source.library, &outer.library) {
            inherited.files = contents.add_files(source.library.files())?;
        }
        let facade = facade(resource);
        let source = Source { facade: Some(facade.clone().into()), ..source };
        let within = |restored: &Restored| match restored.path.split_first() {
            Some((first, path)) if *first == resource.name => {
                Some(Restored { path: path.to_vec(), ..restored.clone() })
            }
            _ => None,
        };
        // The tree has had every file since its root's operation was accepted.
        let template = if generated {
            contents.add(text.clone())
        } else {
            contents.keyring.digest(text.as_bytes())
        };
        let mut definition = Definition {
            template_name: source.template.file.to_string(),
            template,
            environment: contents.add(to_json(&*source.environment)?),
            parameters: child.parameters,
            facade: Some(facade),
            protect: resource.options.protect,
            restored: inherited.restored.iter().filter_map(within).collect(),
            ..inherited
        };
        let blueprint =
            Blueprint::compile(self.catalog(), source, &definition.parameters, Some(identity))?;
        let types = blueprint.resources().values().map(|it| &it.implementation.descriptor().name);
        require_allowed(types, &definition.denied_types)?;
        definition.secrets.0.extend(blueprint.parameters().secrets());
        let start = match generated {
            true => group_start(contents, &text, (definition, timeout_secs), &blueprint, members)?,
            false => contents.into_start(definition, &blueprint),
        };
        Ok((start, blueprint))
    }

    /// Members that wait for their batch may have a type that the new definition no longer knows.
    /// They get its former meaning, so that their stack still compiles.
    fn keep_types(
        &self,
        source: &mut Source,
        former: &Source,
        untouched: &BTreeSet<String>,
    ) -> Result<()> {
        let (catalog, files) = (self.catalog(), source.library.files());
        let mut entries = Map::new();
        for (name, member) in &source.template.resources {
            let meaning =
                |it: &Source| outdated::resolve(catalog, &it.environment, name, &member.type_name);
            let is_known = |resolved| match resolved {
                Resolved::Type(kind) => catalog.get(&kind).is_some(),
                Resolved::Template(key) => files.contains_key(&key),
            };
            if untouched.contains(name)
                && !meaning(source).is_some_and(is_known)
                && let Some(Resolved::Type(target) | Resolved::Template(target)) = meaning(former)
            {
                entries.insert(name.clone(), json!({ &member.type_name: target }));
            }
        }
        if entries.is_empty() {
            return Ok(());
        }
        let mut kept = former.library.files().clone();
        kept.extend(files.clone());
        source.library = Arc::new(Library::new(kept));
        let entries = json!({ "resource_registry": { "resources": entries } });
        let entries: Environment = serde_json::from_value(entries)
            .map_err(|error| Error::Internal(format!("a registry is unreadable: {error}")))?;
        Ok(Arc::make_mut(&mut source.environment).merge(&[], entries)?)
    }

    /// Compiles the operation that scales a group. It keeps the files and the environment that the
    /// group has: its parent's may be those of an update that has not reached it, and never will.
    pub(crate) async fn prepare_scaling(
        &self,
        parent: &Stack,
        resource: &Resource,
        (mut child, sensitive): (Child, Sensitive),
    ) -> Result<NestedStart> {
        let nested_start = nested_start(parent, resource, Action::Update)?;
        let stack = self.stack_by_id(nested_start.stack, Retry::Forever).await?;
        let own = self.blueprint_of(&stack, Retry::Forever).await?;
        let outer = self.blueprint_of(parent, Retry::Forever).await?;
        let (engine, resource, copies) =
            (self.clone(), resource.clone(), self.copies_of(parent).await?);
        let compile = move || {
            let held = match outer.resources().contains_key(&resource.name) {
                true => check_members(&outer, &resource, &child.template, copies)?,
                false => 0,
            };
            let members = Members::take_from(&mut child.template);
            let (new, text) =
                own.source().nested(&resource.name, &resource.type_name, child.template)?;
            let source = Source { template: new.template, ..own.source().clone() };
            let identity = identity(stack.id, &stack.name, stack.project_id());
            let blueprint =
                Blueprint::compile(engine.catalog(), source, &child.parameters, Some(&identity))?;
            let mut contents = engine.contents();
            let (template, parameters) = (contents.add(text.clone()), child.parameters);
            let definition =
                Definition { template, parameters, sensitive: Some(sensitive), ..stack.definition };
            let given = (definition, stack.timeout_secs);
            Ok((group_start(contents, &text, given, &blueprint, members)?, blueprint, held))
        };
        self.compile_in_turn(parent, nested_start, compile).await
    }
}

/// What `resource_facade` reads in the stack that a resource holds.
pub(super) fn facade(resource: &Resource) -> Value {
    json!({
        "metadata": resource.options.metadata,
        "update_policy": resource.options.update_policy,
        "deletion_policy": format!("{:?}", resource.options.deletion),
    })
}

fn group_start(
    contents: Contents<'_>,
    text: &str,
    (definition, timeout_secs): (Definition, u64),
    blueprint: &Blueprint,
    members: Members,
) -> Result<Start> {
    let inputs = members::inputs(contents.keyring, text, (&definition, timeout_secs), blueprint)?;
    let mut start = contents.into_start(definition, blueprint);
    members.mark(&mut start.graph, inputs);
    Ok(start)
}

/// An operation on a resource's nested stack that gives it no definition.
pub(crate) fn nested_start(
    parent: &Stack,
    resource: &Resource,
    action: Action,
) -> Result<NestedStart> {
    let stack = match &resource.object.physical_id {
        Some(id) => id.parse().map_err(|_| Error::no_such_stack(id))?,
        None => StackId::generate(),
    };
    let name = shorten_name(&physical_name(&parent.name, resource), MAX_NAME);
    Ok(NestedStart { stack, name, action, start: Start::bare(), timeout: None })
}

/// Refuses a group that would take its tree past the limit. That is told before its template is
/// parsed, from the lines: it has one for each member, and two more. Answers with how many resources
/// the group holds, together with its like.
fn check_members(
    outer: &Blueprint,
    group: &Resource,
    template: &ChildTemplate,
    copies: u64,
) -> Result<u64> {
    let Some(text) = template.generated() else { return Ok(0) };
    let members = text.lines().count().saturating_sub(2) as u64;
    Ok(outer.check_group(&group.name, &group.properties, members, copies)?)
}
