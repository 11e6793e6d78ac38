//! What a delete must know about the objects that it leaves in the cloud.

use std::collections::BTreeSet;

use settle_schema::{Action, Phase, Resource, TraversalMode};

use super::StackContext;
use crate::engine::first_events;
use crate::memory::{BATCH, uncharged};
use crate::{BoxResult, Error};

impl StackContext {
    /// Whether the whole tree is being abandoned, and not only a nested stack that is retained.
    pub fn is_tree_abandoned(&self) -> BoxResult<'_, bool> {
        Box::pin(async move {
            let (root, own) = (self.stack.root, &self.stack.traversal);
            if own.mode != TraversalMode::Abandoning || self.stack.id == root {
                return Ok(own.mode == TraversalMode::Abandoning);
            }
            // Once for each request: the root's record grows with every object that is retained.
            let read = uncharged(async {
                let root = self.engine.stack_by_id(root, self.retry).await?;
                Ok::<_, Error>(root.traversal.mode == TraversalMode::Abandoning)
            });
            self.committed().await;
            let known = &self.engine.compiled().abandoned;
            Ok(known.try_get_with((root, own.request.clone()), read).await?)
        })
    }

    /// The paths of the retained resources that depend on this one. Their records are gone, so the
    /// template tells what depends on it, and the events tell what was retained.
    pub fn retained_dependents<'a>(
        &'a self,
        resource: &'a Resource,
    ) -> BoxResult<'a, BTreeSet<String>> {
        Box::pin(async move {
            let (blueprint, outer) = (self.blueprint().await?, self.path());
            let depends = |name: &String| {
                let planned = blueprint.resources().get(name);
                planned.is_some_and(|it| it.depends_on.contains(&resource.name))
            };
            let mut found = BTreeSet::new();
            if !blueprint.resources().keys().any(depends) {
                return Ok(found);
            }
            self.committed().await;
            let mut query = first_events(resource.root, BATCH);
            loop {
                let batch = self.retry.run(|| self.engine.store().events(&query)).await?;
                query.after = batch.last().filter(|_| batch.len() == BATCH).map(|it| it.position);
                for event in batch.into_iter().filter(|it| it.abandons && it.physical_id.is_some())
                {
                    let (Action::Delete, Phase::Complete, Some(name)) =
                        (event.action, event.phase, event.resource)
                    else {
                        continue;
                    };
                    let path = [event.stack_path, vec![name]].concat();
                    if path.strip_prefix(outer).and_then(<[_]>::first).is_some_and(depends) {
                        found.insert(path.join("/"));
                    }
                }
                if query.after.is_none() {
                    return Ok(found);
                }
            }
        })
    }

    /// The names of the resources that lead to the stack from the root.
    pub fn path(&self) -> &[String] {
        crate::text::path(&self.stack)
    }
}
