//! The secrets that a context has come across.
//!
//! A check reads its own resource and those that it refers to. So whatever secret a cloud could
//! repeat to it has passed through here, and a message can be masked without another read.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use settle_resources::Catalog;
use settle_schema::{Resource, ResourceId, Sensitive, StackId};
use tokio::sync::OnceCell;

use crate::sensitivity::{Sensitivity, kept};

/// Shared by a context and those that it makes for other stacks.
pub(super) struct SeenSecrets(Mutex<Seen>, Catalog);

#[derive(Default)]
struct Seen {
    /// Only those that may hold a secret.
    records: HashMap<ResourceId, Arc<Resource>>,
    texts: BTreeSet<String>,
    derived: HashMap<ResourceId, Arc<OnceCell<Sensitivity>>>,
}

impl SeenSecrets {
    pub(super) fn new(catalog: &Catalog) -> Self {
        Self(Mutex::default(), catalog.clone())
    }
    /// Keeps the copy of a record, if it may hold a secret.
    pub(super) fn note(&self, resource: &Resource, copy: impl FnOnce() -> Arc<Resource>) {
        let is_marked = match &resource.options.sensitive {
            Some(stored) => *stored != Sensitive::default(),
            None => Sensitivity::stored(resource).is_none(),
        };
        if is_marked || kept(&self.1, resource).is_some() {
            self.0.lock().records.insert(resource.id, copy());
        }
    }

    pub(super) fn note_texts(&self, texts: impl IntoIterator<Item = String>) {
        self.0.lock().texts.extend(texts);
    }

    /// The texts of all that it has come across.
    pub(super) fn texts(&self) -> BTreeSet<String> {
        let seen = self.0.lock();
        let mut texts = seen.texts.clone();
        for resource in seen.records.values() {
            texts.extend(Sensitivity::stored(resource).unwrap_or_default().texts_of(resource));
            texts.extend(kept(&self.1, resource).map(str::to_owned));
        }
        texts
    }

    /// Those records under this name that may hold a secret.
    pub(super) fn named(&self, stack: StackId, name: &str) -> Vec<Arc<Resource>> {
        let seen = self.0.lock();
        seen.records.values().filter(|it| it.stack == stack && it.name == name).cloned().collect()
    }

    /// The place for the sensitivity of a record that is older than marks.
    pub(super) fn derived(&self, id: ResourceId) -> Arc<OnceCell<Sensitivity>> {
        self.0.lock().derived.entry(id).or_default().clone()
    }
}
