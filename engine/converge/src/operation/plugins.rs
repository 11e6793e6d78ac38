//! What an operation checks first, in a tree that has had plug-ins.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use settle_resources::{Descriptor, Provider};
use settle_schema::{Resource, Stack, StackId};

use super::contents::Object;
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

    /// Refuses a delete that would take along a retained object, or one of another stack.
    pub(super) async fn require_sparing_delete(&self, root: &Stack, all: &[Held]) -> Result<()> {
        let object = |Held { resource, kind, path, is_retained }: &Held| {
            Some(Object {
                path: path.clone(),
                kind: resource.implementation.clone(),
                names: kind.extensions().cascade.names(&instance(resource))?,
                is_deleted: !is_retained,
                is_renamed: false,
                is_retained: *is_retained,
            })
        };
        let all = Vec::from_iter(all.iter().filter(|it| it.resource.current).filter_map(object));
        let context = StackContext::new(self, root.clone().into(), Retry::Brief);
        match self.spare_contents(&context, &all).await?.first() {
            Some(loss) => Err(Error::Precondition(format!(
                "The stack is left as it is, since the protected {loss}."
            ))),
            None => Ok(()),
        }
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
