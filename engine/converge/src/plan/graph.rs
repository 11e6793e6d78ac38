//! The resources that a stack should hold, and the order in which to reach them.

use settle_resources::Blueprint;

/// A template's resources and their dependencies. It has no cycle, since a blueprint has none.
#[derive(Debug, Default)]
pub struct Graph {
    pub(crate) nodes: Vec<Node>,
}

/// One resource of a [`Graph`].
#[derive(Debug)]
pub struct Node {
    pub(crate) name: String,
    pub(crate) type_name: String,
    pub(crate) implementation: &'static str,
    /// The indices of the nodes that it depends on.
    pub(crate) after: Vec<usize>,
}

impl From<&Blueprint> for Graph {
    fn from(blueprint: &Blueprint) -> Self {
        let resources = blueprint.resources();
        let nodes = resources.iter().map(|(name, planned)| Node {
            name: name.clone(),
            type_name: planned.type_name.clone(),
            implementation: planned.implementation.schema().name,
            after: planned.depends_on.iter().filter_map(|n| resources.get_index_of(n)).collect(),
        });
        Self { nodes: nodes.collect() }
    }
}
