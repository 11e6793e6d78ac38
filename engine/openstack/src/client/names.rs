//! What the names in one resource's properties have resolved to.
//!
//! A name can pass to another object, as `base` does to each new image. So every action on a
//! resource goes through a handle that resolves a name only once, and the answers stay in the
//! resource's data.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;
use settle_resources::{Context, Instance, Result};
use settle_template::Map;

use super::{Cloud, Collection};

/// The key of the names in a resource's data. A stored name.
const NAMES: &str = "names";

/// For each collection, the id of each name.
pub(super) type Names = BTreeMap<String, BTreeMap<String, String>>;

impl Cloud {
    /// The cloud as one resource sees it: its names mean what they have meant before.
    pub(crate) async fn of(cx: &dyn Context, instance: &Instance) -> Result<Self> {
        let tree = Self::of_tree(cx).await?;
        let stored = instance.data.get(NAMES).cloned();
        let names = stored.and_then(|it| serde_json::from_value(it).ok()).unwrap_or_default();
        Ok(Self {
            shared: Arc::clone(&tree.shared),
            successor: tree.successor.clone(),
            names: Some(Mutex::new(names)),
        })
    }

    /// Writes the names back to the resource's data.
    pub(crate) fn store_names(&self, data: &mut Map) {
        match self.with_names(|names| (!names.is_empty()).then(|| json!(names))).flatten() {
            Some(names) => data.insert(NAMES.to_owned(), names),
            None => data.shift_remove(NAMES),
        };
    }

    /// The id that a name has resolved to, as a resource's data has it.
    pub(crate) fn recorded<'a>(
        instance: &'a Instance,
        among: Collection,
        name: &str,
    ) -> Option<&'a str> {
        instance.data.get(NAMES)?[among.many][name].as_str()
    }

    /// The id that a name has resolved to.
    pub(crate) fn recall(&self, among: Collection, name: &str) -> Option<String> {
        self.with_names(|names| names.get(among.many)?.get(name).cloned()).flatten()
    }

    pub(crate) fn remember(&self, among: Collection, name: &str, id: &str) {
        self.with_names(|names| {
            names.entry(among.many.to_owned()).or_default().insert(name.to_owned(), id.to_owned())
        });
    }

    /// Forgets each name that `keeps` refuses. That is given the collection's key, the name and the id.
    pub(crate) fn retain_names(&self, keeps: impl Fn(&str, &str, &str) -> bool) {
        self.with_names(|names| {
            names.retain(|among, ids| {
                ids.retain(|name, id| keeps(among, name, id));
                !ids.is_empty()
            });
        });
    }

    fn with_names<T>(&self, act: impl FnOnce(&mut Names) -> T) -> Option<T> {
        Some(act(&mut self.names.as_ref()?.lock()))
    }
}
