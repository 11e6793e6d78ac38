//! The resource types that an engine knows, by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::lifecycle::ResourceType;
use crate::schema::Schema;
use crate::{heat, openstack};

/// Deprecated names, and the types that they stand for. Moving off one replaces nothing.
const FORMER_NAMES: [(&str, &str); 2] = [
    ("OS::Heat::SoftwareDeployments", "OS::Heat::SoftwareDeploymentGroup"),
    ("OS::Heat::StructuredDeployments", "OS::Heat::StructuredDeploymentGroup"),
];

/// A set of resource types. Clones share it.
#[derive(Clone)]
pub struct Catalog {
    types: Arc<BTreeMap<&'static str, Arc<dyn ResourceType>>>,
}

impl Catalog {
    /// Every built-in type.
    pub fn standard() -> Self {
        let types = heat::types().into_iter().chain(heat::guest_types()).chain(openstack::types());
        Self { types: Arc::new(types.map(|kind| (kind.schema().name, kind)).collect()) }
    }

    /// Adds a type, in place of any that has its name.
    #[must_use]
    pub fn with(mut self, kind: Arc<dyn ResourceType>) -> Self {
        Arc::make_mut(&mut self.types).insert(kind.schema().name, kind);
        self
    }

    /// The schemas of the types that a template can name, by name.
    pub fn schemas(&self) -> impl Iterator<Item = &Schema> {
        self.types.values().map(|kind| kind.schema()).filter(|schema| !schema.internal)
    }

    /// The type with this schema name, which is what is stored with a resource.
    pub fn get(&self, implementation: &str) -> Option<&Arc<dyn ResourceType>> {
        let modern = FORMER_NAMES.iter().find(|(former, _)| *former == implementation);
        self.types.get(modern.map_or(implementation, |(_, name)| name))
    }
}
