//! What an operation on a group's stack does with each member: whether it is reached, and when.

use std::collections::{BTreeSet, HashMap};

use settle_resources::{Blueprint, ChildTemplate, Sequence, members_of};
use settle_schema::{Definition, Digest, Keyring};
use uuid::Uuid;

use crate::Result;
use crate::definition::to_json;
use crate::plan::Graph;

/// What a group's type has said of its members, beside their definitions.
#[derive(Default)]
pub(super) struct Members {
    pub(super) untouched: BTreeSet<String>,
    sequence: Sequence,
    /// Whether it has said anything. The members that it has not spared are then all reached.
    is_transitional: bool,
}

impl Members {
    pub(super) fn take_from(template: &mut ChildTemplate) -> Self {
        match template {
            ChildTemplate::Transitional { untouched, sequence, .. } => Self {
                untouched: std::mem::take(untouched),
                sequence: std::mem::take(sequence),
                is_transitional: true,
            },
            ChildTemplate::File(_) | ChildTemplate::Generated(_) => Self::default(),
        }
    }

    /// Puts that into the graph, with the [`inputs`] of each.
    pub(super) fn mark(self, graph: &mut Graph, mut inputs: HashMap<String, Uuid>) {
        let later = BTreeSet::from_iter(self.sequence.later());
        for node in &mut graph.nodes {
            node.untouched = self.untouched.contains(&node.name);
            node.awaits_batch = later.contains(&node.name);
            // What it makes of another resource is not among its inputs.
            node.inputs = inputs.remove(&node.name).filter(|_| node.after.is_empty());
        }
        (graph.sequence, graph.skips_converged) = (self.sequence, !self.is_transitional);
    }
}

/// For each member in a group's template, a digest of all that its properties and options follow from.
pub(super) fn inputs(
    keyring: &Keyring,
    text: &str,
    (definition, timeout_secs): (&Definition, u64),
    blueprint: &Blueprint,
) -> Result<HashMap<String, Uuid>> {
    if !definition.restored.is_empty() || blueprint.source().template.asks_for_zones() {
        return Ok(HashMap::new());
    }
    // Another release may have other defaults.
    let shared = (
        env!("CARGO_PKG_VERSION"),
        timeout_secs,
        Definition { template: Digest([0; 32]), ..definition.clone() },
    );
    let shared = keyring.digest(to_json(&shared)?.as_bytes());
    let digest = |(name, own): (String, &str)| {
        let Digest(all) =
            keyring.digest(&[&shared.0, name.as_bytes(), b"\0", own.as_bytes()].concat());
        (name, Uuid::from_bytes(std::array::from_fn(|at| all[at])))
    };
    Ok(members_of(text).map(digest).collect())
}
