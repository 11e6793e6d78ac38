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
    pub(crate) implementation: String,
    /// The indices of the nodes that it depends on.
    pub(crate) after: Vec<usize>,
    /// Whether a resource that has its name already is left exactly as it is.
    pub(crate) untouched: bool,
}

impl Node {
    /// A node that depends on nothing.
    pub(crate) fn new(name: &str, type_name: &str, implementation: &str) -> Self {
        let [name, type_name, implementation] =
            [name, type_name, implementation].map(str::to_owned);
        Self { name, type_name, implementation, after: Vec::new(), untouched: false }
    }
}

impl From<&Blueprint> for Graph {
    fn from(blueprint: &Blueprint) -> Self {
        let resources = blueprint.resources();
        let nodes = resources.iter().map(|(name, planned)| Node {
            after: planned.depends_on.iter().filter_map(|n| resources.get_index_of(n)).collect(),
            ..Node::new(name, &planned.type_name, planned.implementation.schema().name)
        });
        Self { nodes: nodes.collect() }
    }
}

impl Graph {
    /// The indices of the nodes, each after those that it depends on.
    pub(crate) fn order(&self) -> Vec<usize> {
        let mut waiting: Vec<_> = self.nodes.iter().map(|node| node.after.len()).collect();
        let mut dependents = vec![Vec::new(); self.nodes.len()];
        for (at, node) in self.nodes.iter().enumerate() {
            node.after.iter().for_each(|&before| dependents[before].push(at));
        }
        let mut order: Vec<_> = (0..waiting.len()).filter(|&at| waiting[at] == 0).collect();
        let mut reached = 0;
        while let Some(&at) = order.get(reached) {
            for &next in &dependents[at] {
                waiting[next] -= 1;
                order.extend((waiting[next] == 0).then_some(next));
            }
            reached += 1;
        }
        order
    }
}
