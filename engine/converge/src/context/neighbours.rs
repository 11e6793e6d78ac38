//! Finding the objects of plug-ins that a change to another may have touched.
//!
//! Nested stacks converge and clean up side by side, so a reading of the tree would miss what has
//! just been made. Entries are written in the commit that changes a record, and so miss nothing.

use std::collections::{HashMap, HashSet};

use serde_json::json;
use settle_resources::{Descriptor, Instance, Peer};
use settle_schema::{
    Action, Contents, Entry, EntryKind, EntryQuery, Key, Ownership, Resource, Stack, StackId,
};

use super::StackContext;
use super::peers::peer_in;
use crate::Result;
use crate::tree::subjects;

/// How many records with the same subject are read at once.
const PAGE: usize = 32;

/// A resource, as it is stored and as a type sees it.
type Found = (Resource, Peer);

/// Keeps one resource, other than `own`, for each set of properties: one that is at rest, if there is one.
fn keep_distinct(distinct: &mut HashMap<String, Option<Peer>>, all: Vec<Found>, own: &Instance) {
    for (it, peer) in all.into_iter().filter(|it| it.1.instance.id != own.id) {
        let best = distinct.entry(json!([it.properties, peer.stays]).to_string()).or_insert(None);
        let is_wanted = best.as_ref().is_none_or(|best| best.is_busy);
        if is_wanted && it.state.failure().is_none() && it.ownership == Ownership::Held {
            *best = Some(peer);
        }
    }
}

impl StackContext {
    /// The resources that stay in a tree, or in any of the project, and have this id or this name.
    pub(super) async fn called_in(&self, name: &str, root: Option<StackId>) -> Result<Vec<Found>> {
        let subject = subjects::called(self.engine.store().keyring(), name);
        self.staying(&EntryQuery { root, ..self.about(&subject) }).await
    }

    pub(super) async fn links_between(&self, ends: [&str; 2]) -> Result<Vec<Peer>> {
        let subject = subjects::linked(self.engine.store().keyring(), ends);
        Ok(self.staying(&self.about(&subject)).await?.into_iter().map(|it| it.1).collect())
    }

    pub(super) async fn look_alikes_of(&self, kind: &str, own: &Instance) -> Result<Vec<Peer>> {
        let has_scopes = own.data.contains_key(Descriptor::SCOPES);
        if !has_scopes
            && self.stack.id == self.stack.root
            && self.stack.state.action == Action::Delete
        {
            return Ok(Vec::new());
        }
        let keyring = self.engine.store().keyring();
        let alike = subjects::alike(keyring, self.stack.root, kind, &own.properties, &own.data);
        let scopes = subjects::scoped(keyring, &alike, &own.properties, &own.data);
        let mut distinct = HashMap::new();
        for subject in self.narrowest(scopes).await?.unwrap_or_else(|| vec![alike]) {
            let mut query = EntryQuery { limit: Some(PAGE), ..self.about(&subject) };
            loop {
                let (known, (entries, resources)) = (distinct.len(), self.page(&query).await?);
                keep_distinct(&mut distinct, resources, own);
                // Nobody declares one object a whole page of times, so these have identities of their own.
                if entries.len() < PAGE || (!has_scopes && distinct.len() == known) {
                    break;
                }
                query.before = entries.last().map(|it| it.id);
            }
        }
        Ok(distinct.into_values().flatten().collect())
    }

    /// Of the scopes in which an object has items, the one whose first item the fewest share.
    async fn narrowest(&self, mut scopes: Vec<Vec<String>>) -> Result<Option<Vec<String>>> {
        scopes.retain(|it| it.len() > 1);
        if scopes.len() < 2 {
            return Ok(scopes.pop());
        }
        let mut counted = Vec::new();
        for scope in scopes {
            let query = EntryQuery { limit: Some(PAGE), ..self.about(&scope[1]) };
            counted
                .push((self.retry.run(|| self.engine.store().entries(&query)).await?.len(), scope));
        }
        Ok(counted.into_iter().min().map(|it| it.1))
    }

    pub(super) async fn is_remade_under(&self, name: &str) -> Result<bool> {
        for (new, _) in self.called_in(name, Some(self.stack.root)).await? {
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

    async fn staying(&self, query: &EntryQuery) -> Result<Vec<Found>> {
        Ok(self.page(query).await?.1.into_iter().filter(|it| it.1.stays).collect())
    }

    /// Entries, and their resources but for those of trees that are being deleted.
    async fn page(&self, query: &EntryQuery) -> Result<(Vec<Entry>, Vec<Found>)> {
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
        let rows = self.retry.run(|| self.engine.store().read(&keys)).await?;
        // The objects of a failed adoption are still their old stack's.
        let keeps_objects = |root: &&Stack| match root.state.action {
            Action::Adopt => root.state.failure().is_none(),
            action => action != Action::Delete,
        };
        let roots = HashMap::<_, _>::from_iter(
            rows.stacks.iter().filter(keeps_objects).map(|it| (it.id, it)),
        );
        let found = |it: Resource| {
            let root = roots.get(&it.root)?;
            let other_stack = (root.id != self.stack.root).then(|| root.name.clone());
            let peer = Peer { other_stack, ..peer_in(root, &it) };
            Some((it, peer))
        };
        Ok((entries, rows.resources.into_iter().filter_map(found).collect()))
    }
}
