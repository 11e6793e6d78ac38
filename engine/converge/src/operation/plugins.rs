//! What an operation that has no preview checks first, in a tree that has had plug-ins.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use settle_resources::{Descriptor, Provider};
use settle_schema::{Resource, Stack, StackId};

use crate::plan::{Contents, Named, cannot_stay};
use crate::text::path_of;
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

/// Refuses a delete that would take a retained object along with another.
pub(super) fn spare_retained(all: &[Held]) -> Result<()> {
    if !all.iter().any(|it| it.is_retained) {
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
    for whole in named.iter().filter(|it| !it.resource.is_retained) {
        if let Some(part) = retained.of(*whole).next() {
            return Err(cannot_stay(&part.resource.path, &whole.resource.path));
        }
    }
    Ok(())
}
