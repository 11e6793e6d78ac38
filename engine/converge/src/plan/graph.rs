//! The resources that a stack should hold, and the order in which to reach them.

use std::collections::HashSet;

use settle_resources::{Blueprint, GENERATED, Safeguards, Sequence};
use settle_template::{Reference, Scope};
use uuid::Uuid;

use super::moves::Move;

/// A template's resources and their dependencies. It has no cycle, since a blueprint has none.
#[derive(Debug, Default)]
pub struct Graph {
    pub(crate) nodes: Vec<Node>,
    /// The batches in which a group's members are reached, if they do not go all at once.
    pub(crate) sequence: Sequence,
    /// Whether members that [need no check](super::is_converged) are passed by.
    pub(crate) skips_converged: bool,
    /// The template's `moved` section.
    pub(crate) moves: Vec<Move>,
    /// Those of its resources, and for a root also those of its nested templates.
    pub(crate) safeguards: Safeguards,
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
    /// Whether it is in any of those batches but the first.
    pub(crate) awaits_batch: bool,
    /// For a group's member, a digest of all that it follows from.
    pub(crate) inputs: Option<Uuid>,
    /// Whether its stack is nested and no output mentions it.
    pub(crate) internal: bool,
    /// The groups of which it takes only the id, as a scaling policy does. It uses no member.
    pub(crate) only_names: Vec<String>,
}

impl Node {
    /// A node that depends on nothing.
    pub(crate) fn new(name: &str, type_name: &str, implementation: &str) -> Self {
        let [name, type_name, implementation] =
            [name, type_name, implementation].map(str::to_owned);
        let (after, only_names) = Default::default();
        Self {
            name,
            type_name,
            implementation,
            after,
            untouched: false,
            awaits_batch: false,
            inputs: None,
            internal: false,
            only_names,
        }
    }
}

impl From<&Blueprint> for Graph {
    fn from(blueprint: &Blueprint) -> Self {
        let resources = blueprint.resources();
        let source = blueprint.source();
        let scope = Scope {
            template: &source.template,
            parameters: blueprint.parameters(),
            files: source.library.files(),
        };
        // A group's attributes reach its members without any output.
        let has_interface = source.facade.is_some() && !source.template.file.starts_with(GENERATED);
        let exposed = has_interface.then(|| exposed(scope)).flatten();
        let is_group = |name: &&String| {
            let planned = resources.get(*name);
            planned.is_some_and(|it| {
                it.implementation.descriptor().holds_stack() && it.template.is_none()
            })
        };
        let nodes = resources.iter().map(|(name, planned)| Node {
            internal: exposed.as_ref().is_some_and(|exposed| !exposed.contains(name)),
            only_names: Vec::from_iter(
                planned
                    .depends_on
                    .iter()
                    .filter(is_group)
                    .filter(|it| only_names(scope, name, it))
                    .cloned(),
            ),
            after: planned.depends_on.iter().filter_map(|n| resources.get_index_of(n)).collect(),
            ..Node::new(name, &planned.type_name, &planned.implementation.descriptor().name)
        });
        let (moves, safeguards) = (Move::all_of(blueprint), blueprint.safeguards());
        Self { nodes: nodes.collect(), moves, safeguards, ..Self::default() }
    }
}

/// The resources that the outputs mention, if that can be told.
fn exposed(scope: Scope<'_>) -> Option<HashSet<String>> {
    let mut names = HashSet::new();
    for output in scope.template.outputs.values() {
        names.extend(scope.references(&output.value).ok()?.into_iter().map(|it| it.resource));
    }
    Some(names)
}

/// Whether a resource's properties mention a group by `get_resource` alone.
fn only_names(scope: Scope<'_>, user: &str, group: &str) -> bool {
    let properties = &scope.template.resources[user].properties;
    let mentions = |found: Result<Vec<Reference>, _>| {
        found.ok().map(|found| found.iter().any(|reference| reference.resource == group))
    };
    mentions(scope.references(properties)) == Some(true)
        && mentions(scope.attribute_references(properties)) == Some(false)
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
