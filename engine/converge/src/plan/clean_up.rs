//! Which resources can be deleted, in what order, and what becomes of their objects. Operations and
//! previews both ask here.
//!
//! Edges join records, not names. So an old resource is deleted after the old resources that used
//! it, whatever the template has said since, even if it has turned their dependency around.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use settle_resources::{Change, Descriptor, Provider};
use settle_schema::{
    Action, Deletion, Resource, ResourceId, ResourceOptions, Stack, TraversalMode, Work,
};

use super::{Intent, change, is_damaged};

/// Why an update that brings no consent is refused an [exchange](Destruction::Exchange).
pub(crate) const UNASKED_EXCHANGE: &str = "its new provider has an object with its id, which may be \
    another one. If it is the same, give the provider's configuration its old values, as in \
    formerly: {host: OLD}, or agree to a plan that shows this";

/// A way to lose an object's contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destruction {
    /// The object stays, and an update erases data in it.
    Erase,
    /// The object may be left behind, and another one managed in its place.
    Exchange,
    /// The object is deleted. Consent to this covers the others too.
    Delete,
}

impl Destruction {
    /// The token by which a user agrees to it.
    pub(crate) fn token(self, resource: &Resource) -> String {
        match self {
            Self::Erase => format!("erase:{}", resource.id),
            Self::Exchange => format!("exchange:{}", resource.id),
            Self::Delete => format!("delete:{}", resource.id),
        }
    }
}

/// The intent to delete a resource, or only its record if its object is to stay.
pub fn delete(resource: Resource, implementation: &dyn Provider, mode: TraversalMode) -> Intent {
    let may_exist = resource.object.physical_id.is_some() || resource.object.in_doubt;
    let stays = leaves_object(&resource, mode);
    let outside = may_exist && !stays && implementation.descriptor().acts_outside();
    Intent::new(resource, if stays { Work::Abandon } else { Work::Delete }, outside)
}

/// Whether a resource's object, or all in its nested stack, stays when the resource goes.
pub(crate) fn leaves_object(resource: &Resource, mode: TraversalMode) -> bool {
    mode == TraversalMode::Abandoning || resource.retains_object()
}

/// Whether a resource has been made, and its object has not been deleted to make way.
pub(crate) fn is_intact(resource: &Resource) -> bool {
    resource.is_made()
        && resource.object.physical_id.is_some()
        && !resource.object.data.contains_key(Descriptor::DELETED)
}

/// A resource's policy once its name has this one. A policy that keeps contents counts from the update
/// that adds it, which is often the very one that replaces it, or the next if that has failed.
pub(crate) fn policy_under(old: &Resource, new: Deletion) -> Deletion {
    match old.options.deletion {
        Deletion::Delete if old.current || is_intact(old) => new,
        own => own,
    }
}

/// A resource as it goes when one with these options replaces it.
pub(crate) fn as_replaced(old: &Arc<Resource>, new: &ResourceOptions) -> Arc<Resource> {
    let (mut old, policy) = (old.clone(), policy_under(old, new.deletion));
    if policy != old.options.deletion {
        Arc::make_mut(&mut old).options.deletion = policy;
    }
    old
}

/// The deletion policy with which a resource goes. An object that another resource has come to stand
/// for by one of the `external_ids` is retained, and so is one that has only just been `imported`.
pub(crate) fn deletion_policy(
    resource: &Resource,
    external_ids: &BTreeSet<String>,
    imported: &BTreeSet<String>,
) -> Deletion {
    match &resource.object.physical_id {
        Some(id) if external_ids.contains(id) || imported.contains(id) => Deletion::Retain,
        _ => resource.options.deletion,
    }
}

/// Whether a resource has imported its object since a create or an update of its root last completed.
pub(crate) fn has_just_imported(root: &Stack, resource: &Resource) -> bool {
    resource.object.physical_id.as_ref().is_some_and(|id| root.history.imported.contains(id))
}

/// Whether deleting a resource would lose something, and so needs consent. Outside the cloud, a type
/// that cannot carry on after a failure has nothing to lose in a failed object.
pub(crate) fn is_worth_keeping(resource: &Resource, implementation: &dyn Provider) -> bool {
    let is_beyond_repair = is_damaged(resource)
        && resource.state.action != Action::Delete
        && implementation.descriptor().service.as_deref().is_none()
        && change(resource, implementation, &resource.properties) == Ok(Change::Replace);
    !is_beyond_repair && delete(resource.clone(), implementation, TraversalMode::Normal).outside
}

/// The removed resources that nothing which stays requires, directly or through others.
///
/// If `shared`, resources in other stacks may still use whatever an output has led them to. One
/// that `may_be_needed` stays as long as a replaced one does.
pub(crate) fn removable_now(
    resources: &[Arc<Resource>],
    shared: bool,
    may_be_needed: impl Fn(&Resource) -> bool,
) -> Vec<Arc<Resource>> {
    let by_id: HashMap<_, _> = resources.iter().map(|resource| (resource.id, resource)).collect();
    let mut open: Vec<_> = resources
        .iter()
        .filter(|it| !it.removed || (shared && !it.internal) || may_be_needed(it))
        .collect();
    let mut pinned: HashSet<ResourceId> = open.iter().map(|resource| resource.id).collect();
    while let Some(resource) = open.pop() {
        let required = resource.uses().filter(|id| pinned.insert(*id));
        open.extend(required.filter_map(|id| by_id.get(&id).copied()));
    }
    resources.iter().filter(|resource| !pinned.contains(&resource.id)).cloned().collect()
}

/// For each resource, the indices of those that must wait for its deletion. Never has a cycle.
pub(crate) fn deletion_order(to_delete: &[Arc<Resource>]) -> Vec<Vec<usize>> {
    let index: HashMap<_, _> = to_delete.iter().enumerate().map(|(at, r)| (r.id, at)).collect();
    let edges = to_delete
        .iter()
        .map(|resource| resource.uses().filter_map(|id| index.get(&id).copied()).collect());
    without_cycles(edges.collect())
}

/// Drops the edges that close a cycle.
///
/// The transitions should never store one. But a cycle here would be a stack that can never be
/// deleted, and a deletion in the wrong order is at worst a failure that says so.
fn without_cycles(edges: Vec<Vec<usize>>) -> Vec<Vec<usize>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Visit {
        NotYet,
        Open,
        Closed,
    }
    let mut visits = vec![Visit::NotYet; edges.len()];
    let mut kept = vec![Vec::new(); edges.len()];
    for start in 0..edges.len() {
        if visits[start] != Visit::NotYet {
            continue;
        }
        let mut path = vec![(start, edges[start].iter())];
        while let Some((from, rest)) = path.last_mut() {
            visits[*from] = Visit::Open;
            match rest.next() {
                None => {
                    visits[*from] = Visit::Closed;
                    path.pop();
                }
                Some(&to) if visits[to] == Visit::Open => {}
                Some(&to) => {
                    kept[*from].push(to);
                    if visits[to] == Visit::NotYet {
                        path.push((to, edges[to].iter()));
                    }
                }
            }
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use proptest::{
        collection::vec,
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::without_cycles;

    /// Whether a traversal of the graph would reach every node.
    fn drains(edges: &[Vec<usize>]) -> bool {
        let mut waiting = vec![0; edges.len()];
        edges.iter().flatten().for_each(|&to| waiting[to] += 1);
        let mut ready: Vec<_> = (0..edges.len()).filter(|&node| waiting[node] == 0).collect();
        let mut reached = 0;
        while let Some(node) = ready.pop() {
            reached += 1;
            for &to in &edges[node] {
                waiting[to] -= 1;
                ready.extend((waiting[to] == 0).then_some(to));
            }
        }
        reached == edges.len()
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(2), ..Config::default() })]

        #[test]
        fn no_cycle_is_left_and_a_sound_graph_is_untouched(edges in vec(vec(0..8usize, 0..2), 8)) {
            let kept = without_cycles(edges.clone());
            prop_assert!(drains(&kept));
            prop_assert_eq!(kept == edges, drains(&edges));
        }
    }

    #[test]
    fn a_long_chain_needs_no_deep_stack() {
        let chain: Vec<_> = (0..200_000).map(|node| vec![(node + 1) % 200_000]).collect();
        assert_eq!(without_cycles(chain).iter().flatten().count(), 199_999);
    }
}
