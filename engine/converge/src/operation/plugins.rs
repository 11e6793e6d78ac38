//! What an operation checks first, in a tree that has had plug-ins.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use settle_resources::{Descriptor, Provider};
use settle_schema::{EntryKind, EntryQuery, Key, Resource, Stack, StackId};

use crate::plan::{Contents, Foreign, Named, cannot_stay, lost_with};
use crate::text::path_of;
use crate::tree::subjects;
use crate::{Engine, Error, Result, Retry, StackContext, instance};

/// A plug-in's resource that has an object.
pub(super) struct Held {
    resource: Resource,
    kind: Arc<dyn Provider>,
    path: String,
    /// Whether a delete would leave its object.
    is_retained: bool,
}

impl Engine {
    /// Those of a tree. `retained` are the paths that a request asks to leave.
    pub(super) async fn held_by_plugins(
        &self,
        root: StackId,
        retained: &[String],
    ) -> Result<Vec<Held>> {
        let mut resources = Vec::new();
        let note = |it: Resource| {
            let is_wanted = |kind: &Arc<dyn Provider>| {
                let own = kind.descriptor();
                it.object.physical_id.is_some()
                    && (own.plugin.is_some()
                        || (own.holds_stack() && it.current && it.retains_object()))
            };
            let kind = self.catalog().stored(&it.implementation).filter(is_wanted);
            resources.extend(kind.map(|kind| (kind, it)));
        };
        self.scan_resources(root, Retry::Brief, note).await?;
        let (mut all, mut stacks) = (Vec::new(), HashMap::new());
        let mut retained = HashSet::<_>::from_iter(retained.iter().cloned());
        for (kind, resource) in resources {
            let stack = match stacks.entry(resource.stack) {
                Entry::Occupied(it) => it.into_mut(),
                Entry::Vacant(it) => {
                    it.insert(self.stack_by_id(resource.stack, Retry::Brief).await?)
                }
            };
            let (path, is_retained) = (path_of(stack, &resource.name), resource.retains_object());
            if kind.descriptor().holds_stack() {
                retained.insert(path);
            } else {
                all.push(Held { resource, kind, path, is_retained });
            }
        }
        for Held { path, is_retained, .. } in &mut all {
            let mut ends = path.match_indices('/').map(|it| it.0).chain([path.len()]);
            *is_retained |= ends.any(|end| retained.contains(&path[..end]));
        }
        Ok(all)
    }

    /// The protected objects of plug-ins in the other stacks of a root's project.
    pub(super) async fn protected_elsewhere(&self, root: &Stack) -> Result<Vec<Foreign>> {
        if !root.has_had_plugins {
            return Ok(Vec::new());
        }
        let query =
            EntryQuery::new(Some(&root.project), EntryKind::Object).about(subjects::PROTECTED);
        let (mut found, entries) =
            (Vec::new(), Retry::Brief.run(|| self.store().entries(&query)).await?);
        for entry in entries.into_iter().filter(|it| it.root != root.id) {
            let settle_schema::Contents::Resource(id) = entry.contents else { continue };
            let keys = [Key::Resource(id), Key::Stack(entry.root)];
            let rows = Retry::Brief.run(|| self.store().read(&keys)).await?;
            let (Some(own), Some(other)) = (rows.resources.first(), rows.stacks.first()) else {
                continue;
            };
            let kind = self.catalog().get(&own.implementation);
            let names = kind.and_then(|it| it.extensions().cascade.names(&instance(own)));
            let place = format!("{} of stack {}", own.name, other.name);
            found.extend(names.map(|names| Foreign {
                place,
                kind: own.implementation.clone(),
                names,
            }));
        }
        Ok(found)
    }

    /// Refuses an operation that would get only half-way, because a plug-in is missing or too old. If it
    /// `connects`, it also reads one object through each configuration.
    pub(super) async fn require_plugins(
        &self,
        root: &Stack,
        all: &[Held],
        connects: bool,
    ) -> Result<()> {
        let context = StackContext::new(self, root.clone().into(), Retry::Brief);
        let mut working = HashSet::new();
        for Held { resource, kind, path, .. } in all.iter().filter(|it| !it.is_retained) {
            let (own, extensions) = (instance(resource), kind.extensions());
            let mut asked = extensions.cascade.deleted_with(&context, &own).await.map(drop);
            let untried = own
                .properties
                .get(Descriptor::PROVIDER)
                .filter(|it| connects && !working.contains(*it));
            if let Some(configuration) = untried.filter(|_| asked.is_ok()) {
                asked = extensions.observer.check(&context, &own).await.map(drop);
                working.extend(asked.is_ok().then(|| configuration.clone()));
            }
            let Err(failure) = asked else { continue };
            context.note(resource);
            return Err(Error::Precondition(format!(
                "{path}: {}. The stack is left as it is. Mend its provider or its configuration, \
                 or let it go with `settle down {} --retain {path}`.",
                context.redact(failure.message).trim_end_matches('.'),
                root.name
            )));
        }
        Ok(())
    }
}

/// Refuses a delete that would take along a retained object, or a protected one of another stack.
pub(super) fn spare_contents(all: &[Held], foreign: &[Foreign]) -> Result<()> {
    if foreign.is_empty() && !all.iter().any(|it| it.is_retained) {
        return Ok(());
    }
    let names_of = |it: &Held| it.kind.extensions().cascade.names(&instance(&it.resource));
    let current = all.iter().filter(|it| it.resource.current);
    let names = Vec::from_iter(current.filter_map(|it| Some((it, names_of(it)?))));
    let named = Vec::from_iter(names.iter().map(|(resource, names)| Named {
        resource: *resource,
        kind: &resource.resource.implementation,
        names,
    }));
    let retained =
        Contents::new(named.iter().copied().filter(|it| it.resource.is_retained), &named);
    let foreign = Contents::new(foreign.iter().map(Foreign::named), &named);
    for whole in named.iter().filter(|it| !it.resource.is_retained) {
        if let Some(part) = foreign.of(*whole).next() {
            let loss = lost_with(part.resource, &whole.resource.path);
            return Err(Error::Precondition(format!(
                "The stack is left as it is, since the protected {loss}."
            )));
        }
        if let Some(part) = retained.of(*whole).next() {
            return Err(cannot_stay(&part.resource.path, &whole.resource.path));
        }
    }
    Ok(())
}
