//! A stack or a template as a graph, and the ways to draw it.

mod drawing;
mod timeline;

use std::collections::HashMap;

use serde_json::{Value, json};
use settle_proto::v1;
use timeline::Span;

use super::{json::optional, state, text, views};

/// What draws a graph in a browser.
pub(crate) const SCRIPT: &str = include_str!("draw.js");
pub(crate) const STYLE: &str = include_str!("page.css");

/// How much of a reason a drawing holds.
const REASON_CHARS: usize = 1000;

pub(crate) struct Graph {
    name: String,
    /// The stack's state in Heat's spelling. A template has none.
    status: Option<String>,
    /// Each after the node that holds it.
    nodes: Vec<Node>,
    /// The milliseconds of the last operation, from its first event to its last.
    duration: u64,
}

#[derive(Default)]
struct Node {
    name: String,
    type_name: String,
    /// The node whose nested stack it is in.
    parent: Option<usize>,
    /// The nodes that it depends on.
    after: Vec<usize>,
    /// A template's resources have none.
    state: Option<v1::State>,
    /// Why it has failed, or what it waits for.
    detail: String,
    span: Option<Span>,
    critical: bool,
}

impl Node {
    fn status(&self) -> Option<String> {
        self.state.is_some().then(|| state::name(&self.state))
    }
}

/// Finds nodes by their parent and their name.
type Index = HashMap<(Option<usize>, String), usize>;

/// The parent resource of the stack at this path. It is `Some(None)` for the top stack.
fn parent_of(index: &Index, path: &[String]) -> Option<Option<usize>> {
    path.iter()
        .try_fold(None, |parent, name| index.get(&(parent, name.clone())).map(|at| Some(*at)))
}

impl Graph {
    pub(crate) fn of_template(name: &str, resources: Vec<v1::DeclaredResource>) -> Self {
        let index: HashMap<_, _> = resources.iter().map(|it| &it.name).zip(0..).collect();
        let node = |it: &v1::DeclaredResource| Node {
            name: it.name.clone(),
            type_name: it.r#type.clone(),
            after: it.depends_on.iter().filter_map(|name| index.get(name).copied()).collect(),
            ..Node::default()
        };
        Self {
            name: name.to_owned(),
            status: None,
            nodes: resources.iter().map(node).collect(),
            duration: 0,
        }
    }

    /// `resources` has each before those that it holds, and `events` are those of one operation.
    pub(crate) fn of_stack(
        stack: &v1::Stack,
        mut resources: Vec<v1::Resource>,
        events: &[v1::Event],
    ) -> Self {
        resources.retain(|resource| resource.current);
        // The stack may itself be a nested one.
        let paths =
            resources.iter().map(|it| &it.stack_path).chain(events.iter().map(|it| &it.stack_path));
        let depth = paths.map(Vec::len).min().unwrap_or(0);
        let (mut nodes, mut index, mut edges) = (Vec::new(), Index::new(), Vec::new());
        for resource in resources {
            let Some(parent) = parent_of(&index, &resource.stack_path[depth..]) else { continue };
            let at = nodes.len();
            index.insert((parent, resource.name.clone()), at);
            let detail = views::detail(&resource);
            edges.extend(resource.required_by.into_iter().map(|name| (at, (parent, name))));
            nodes.push(Node {
                name: resource.name,
                type_name: resource.r#type,
                parent,
                state: resource.state,
                detail: text::cut(&detail, REASON_CHARS),
                ..Node::default()
            });
        }
        for (first, then) in edges {
            index.get(&then).into_iter().for_each(|then| nodes[*then].after.push(first));
        }
        let duration = timeline::add_spans(&mut nodes, &mut index, events, depth);
        timeline::mark_critical_path(&mut nodes);
        Self { name: stack.name.clone(), status: Some(state::name(&stack.state)), nodes, duration }
    }

    pub(crate) fn json(&self) -> Value {
        let node = |node: &Node| {
            json!({
                "name": node.name,
                "type": node.type_name,
                "holder": node.parent,
                "after": node.after,
                "status": node.status(),
                "detail": optional(&node.detail),
                "span_ms": node.span.map(|span| [span.start.ms, span.end.ms]),
                "critical": node.critical,
            })
        };
        let nodes = Vec::from_iter(self.nodes.iter().map(node));
        json!({"name": self.name, "status": self.status, "duration_ms": self.duration, "nodes": nodes})
    }
}
