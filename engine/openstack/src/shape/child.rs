//! An object whose collection lies under another object, as a rule's does under its QoS policy.
//!
//! It lives as any [object](super::object) does. Only its path differs, and it is gone with its parent.

use settle_resources::{Fields, Instance, Result};
use settle_template::python;

use crate::client::{Cloud, Collection};

/// The key, in the resource's data, of its parent's path. The parent's name may since have changed,
/// or passed to another object. A stored name.
pub(super) const PARENT: &str = "parent";

/// The object that holds a child's collection.
#[derive(Clone, Copy)]
pub(super) struct Parent {
    /// The child's property that names it.
    pub(super) property: &'static str,
    pub(super) collection: Collection,
}

impl Parent {
    pub(super) async fn path(self, cloud: &Cloud, child: &Instance) -> Result<Vec<String>> {
        let stored = child.data.field(PARENT).list();
        if !stored.is_empty() {
            return Ok(stored.iter().map(python::to_text).collect());
        }
        let id = self.collection.resolve(cloud, child.property(self.property).str()).await?;
        Ok(self.collection.at(&[&id]).into_iter().map(str::to_owned).collect())
    }
}
