//! Finding the objects of plug-ins that a change to another may have touched.
//!
//! Nested stacks converge and clean up side by side, so a reading of the tree would miss what has
//! just been made. Entries are written in the commit that changes a record, and so miss nothing.

use std::collections::{HashMap, HashSet};

use serde_json::json;
use settle_resources::{Instance, Peer};
use settle_schema::{
    Action, Contents, Entry, EntryKind, EntryQuery, Key, Ownership, Resource, Stack, StackId,
};

use super::StackContext;
use super::peers::peer;
use crate::Result;
use crate::tree::subjects;

/// How many records with the same subject are read at once.
const PAGE: usize = 32;

/// Keeps one resource, other than `own`, for each set of properties: one that is at rest, if there is one.
fn keep_distinct(distinct: &mut HashMap<String, Option<Peer>>, all: Vec<Resource>, own: &Instance) {
    for it in all.into_iter().filter(|it| it.id.to_string() != own.id) {
        let best = distinct.entry(json!(it.properties).to_string()).or_insert(None);
        let is_wanted = best.as_ref().is_none_or(|best| best.is_busy);
        if is_wanted && it.state.failure().is_none() && it.ownership == Ownership::Held {
            *best = Some(peer(&it, false));
        }
    }
}

impl StackContext {
    /// The resources that stay in a tree, or in any of the project, and have this id or this name.
    pub(super) async fn called(&self, name: &str, root: Option<StackId>) -> Result<Vec<Resource>> {
        let subject = subjects::called(self.engine.store().keyring(), name);
        Ok(self.page(&EntryQuery { root, ..self.about(&subject) }).await?.1)
    }

    pub(super) async fn look_alikes_of(&self, kind: &str, own: &Instance) -> Result<Vec<Peer>> {
        if self.stack.id == self.stack.root && self.stack.state.action == Action::Delete {
            return Ok(Vec::new());
        }
        let keyring = self.engine.store().keyring();
        let subject = subjects::alike(keyring, self.stack.root, kind, &own.properties);
        let mut distinct = HashMap::new();
        for scope in subjects::scoped(keyring, &subject, &own.properties, &own.data) {
            if let Some(resources) = self.covering(&scope).await? {
                keep_distinct(&mut distinct, resources, own);
                return Ok(distinct.into_values().flatten().collect());
            }
        }
        let mut query = EntryQuery { limit: Some(PAGE), ..self.about(&subject) };
        loop {
            let (known, (entries, resources)) = (distinct.len(), self.page(&query).await?);
            keep_distinct(&mut distinct, resources, own);
            // Nobody declares one object a whole page of times, so these have identities of their own.
            if entries.len() < PAGE || distinct.len() == known {
                return Ok(distinct.into_values().flatten().collect());
            }
            query.before = entries.last().map(|it| it.id);
        }
    }

    /// The resources with any of a scope's subjects. `None` if the scope does not narrow them down.
    async fn covering(&self, scope: &[String]) -> Result<Option<Vec<Resource>>> {
        if scope.len() == 1 {
            return Ok(None);
        }
        let mut all = Vec::new();
        for subject in scope {
            let (entries, resources) =
                self.page(&EntryQuery { limit: Some(PAGE), ..self.about(subject) }).await?;
            if entries.len() == PAGE {
                return Ok(None);
            }
            all.extend(resources);
        }
        Ok(Some(all))
    }

    pub(super) async fn is_remade_under(&self, name: &str) -> Result<bool> {
        for new in self.called(name, Some(self.stack.root)).await? {
            let named = self.read(&[Key::ResourcesNamed(new.stack, new.name.clone())]).await?;
            if named.resources.iter().any(|old| !old.current && old.object.physical_id.is_some()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn about(&self, subject: &str) -> EntryQuery {
        EntryQuery::new(Some(&self.stack.project), EntryKind::Object).about(subject)
    }

    /// Entries, and those of their resources that stay.
    async fn page(&self, query: &EntryQuery) -> Result<(Vec<Entry>, Vec<Resource>)> {
        self.committed().await;
        let entries = self.retry.run(|| self.engine.store().entries(query)).await?;
        let key = |it: &Entry| match it.contents {
            Contents::Resource(id) => Some(Key::Resource(id)),
            Contents::Own(_) => None,
        };
        if entries.is_empty() {
            return Ok(Default::default());
        }
        let roots = HashSet::<_>::from_iter(entries.iter().map(|it| it.root));
        let keys = entries.iter().filter_map(key).chain(roots.into_iter().map(Key::Stack));
        let keys = Vec::from_iter(keys);
        let mut rows = self.retry.run(|| self.engine.store().read(&keys)).await?;
        // The objects of a failed adoption are still their old stack's.
        let keeps_objects = |root: &&Stack| match root.state.action {
            Action::Adopt => root.state.failure().is_none(),
            action => action != Action::Delete,
        };
        let roots =
            HashSet::<_>::from_iter(rows.stacks.iter().filter(keeps_objects).map(|it| it.id));
        rows.resources.retain(|it| !it.is_stale() && roots.contains(&it.root));
        Ok((entries, rows.resources))
    }
}
