//! When each resource was worked on in an operation, and which of them decided its length.

use std::{
    collections::{HashMap, HashSet},
    time::SystemTime,
};

use settle_proto::v1::{self, Action, Status};

use super::{Index, Node, parent_of};
use crate::ui::state;

/// An event. Those of one commit have the same time, so only their order tells which came first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Moment {
    order: usize,
    /// Since the operation began.
    pub(super) ms: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) start: Moment,
    pub(super) end: Moment,
}

/// Gives each node the span of its events, adds the nodes that have been deleted, and answers with
/// the operation's length. `depth` is that of the top stack.
pub(super) fn add_spans(
    nodes: &mut Vec<Node>,
    index: &mut Index,
    events: &[v1::Event],
    depth: usize,
) -> u64 {
    let time = |event: &v1::Event| state::time(event.create_time).unwrap_or(SystemTime::UNIX_EPOCH);
    let Some(began) = events.first().map(time) else { return 0 };
    let ms = |event| time(event).duration_since(began).unwrap_or_default().as_millis() as u64;
    let (on_record, duration) = (nodes.len(), events.last().map_or(0, ms));
    for (order, event) in events.iter().enumerate() {
        let name =
            event.resource_name.clone().filter(|_| state::action(&event.state) != Action::Signal);
        // A move into a nested stack is told in the stack that has asked for it.
        let name = name.filter(|name| !name.contains('/'));
        let Some((name, parent)) = name.zip(parent_of(index, &event.stack_path[depth..])) else {
            continue;
        };
        let at = *index.entry((parent, name.clone())).or_insert_with(|| {
            nodes.push(Node {
                name,
                type_name: event.resource_type.clone(),
                parent,
                ..Node::default()
            });
            nodes.len() - 1
        });
        let (node, now) = (&mut nodes[at], Moment { order, ms: ms(event) });
        let end = match state::status(&event.state) {
            Status::InProgress => Moment { order: events.len(), ms: duration },
            _ => now,
        };
        node.span = Some(Span { start: node.span.map_or(now, |span| span.start), end });
        if at >= on_record {
            node.state.clone_from(&event.state);
        }
    }
    duration
}

/// Marks the resource that ended last, then whatever that had waited longest for, and so on; and
/// the same within each of them.
pub(super) fn mark_critical_path(nodes: &mut [Node]) {
    let mut children: HashMap<_, Vec<_>> = HashMap::new();
    nodes
        .iter()
        .enumerate()
        .for_each(|(at, node)| children.entry(node.parent).or_default().push(at));
    let mut open = vec![None];
    while let Some(parent) = open.pop() {
        let Some(siblings) = children.get(&parent) else { continue };
        let mut ends = Vec::from_iter(siblings.iter().filter_map(|&at| end_of(nodes, at)));
        ends.sort_unstable();
        let mut next = ends.last().copied();
        while let Some((_, at)) = next {
            nodes[at].critical = true;
            open.push(Some(at));
            let Some(Span { start, .. }) = nodes[at].span else { break };
            // Deletes and suspensions go the other way, and what is deleted has no edges on record.
            next = if matches!(state::action(&nodes[at].state), Action::Delete | Action::Suspend) {
                ends[..ends.partition_point(|(end, _)| *end < start)].last().copied()
            } else {
                let before = worked_on_before(nodes, at).into_iter();
                before.filter_map(|at| end_of(nodes, at)).filter(|(end, _)| *end < start).max()
            };
        }
    }
}

fn end_of(nodes: &[Node], at: usize) -> Option<(Moment, usize)> {
    Some((nodes[at].span?.end, at))
}

/// What a node depends on, looking through those that did not change and so have no events.
fn worked_on_before(nodes: &[Node], at: usize) -> Vec<usize> {
    let (mut seen, mut open) = (HashSet::new(), vec![at]);
    while let Some(at) = open.pop() {
        open.extend(
            nodes[at].after.iter().filter(|it| seen.insert(**it) && nodes[**it].span.is_none()),
        );
    }
    seen.into_iter().collect()
}
