//! A graph in Mermaid, in DOT and as a web page. Each escapes names in its own way.

use std::{collections::HashMap, fmt::Write};

use settle_proto::v1::{Action, Status};

use super::{Graph, Node, SCRIPT, STYLE};
use crate::ui::{state, text};

/// For each phase, the name of its class, its fill and its outline. The page has the same.
const COLOURS: [(&str, &str, &str); 3] = [
    ("COMPLETE", "#d7f0dc", "#2b7a3d"),
    ("IN_PROGRESS", "#fdeebb", "#a06d00"),
    ("FAILED", "#fbd5d5", "#c22b2b"),
];

impl Node {
    fn colours(&self) -> Option<(&str, &str, &str)> {
        let [complete, in_progress, failed] = COLOURS;
        match (state::action(&self.state), state::status(&self.state)) {
            (Action::Init, _) | (_, Status::Unspecified) => None,
            (_, Status::Complete) => Some(complete),
            (_, Status::InProgress) => Some(in_progress),
            (_, Status::Failed) => Some(failed),
        }
    }

    fn label(&self, escape: fn(char) -> String, newline: &str) -> String {
        let status = self.status().unwrap_or_default();
        let lines =
            [&self.name, &self.type_name, &status].into_iter().filter(|line| !line.is_empty());
        Vec::from_iter(lines.map(|line| String::from_iter(text::brief(line).chars().map(escape))))
            .join(newline)
    }
}

/// How one language writes a node, the box around a nested stack, and an edge.
struct Language {
    node: fn(usize, &Node) -> String,
    open: fn(usize, &Node) -> String,
    close: &'static str,
    edge: &'static str,
}

impl Graph {
    pub(crate) fn mermaid(&self) -> String {
        fn label(node: &Node) -> String {
            let escape = |c: char| match c.is_alphanumeric() || " _-.:/".contains(c) {
                true => c.to_string(),
                false => format!("#{};", u32::from(c)),
            };
            node.label(escape, "<br/>")
        }
        let language = Language {
            node: |at, node| {
                let class =
                    node.colours().map(|(class, ..)| format!(":::{class}")).unwrap_or_default();
                format!("n{at}[\"{}\"]{class}", label(node))
            },
            open: |at, node| format!("subgraph n{at} [\"{}\"]", label(node).replace("<br/>", " ")),
            close: "end",
            edge: "-->",
        };
        let classes = COLOURS.iter().filter(|_| self.status.is_some());
        let classes = classes.map(|(class, fill, line)| {
            format!("  classDef {class} fill:{fill},stroke:{line},color:#111\n")
        });
        format!("flowchart LR\n{}{}", self.draw(&language), String::from_iter(classes))
    }

    pub(crate) fn dot(&self) -> String {
        fn node(at: usize, node: &Node) -> String {
            let escape = |c| match c {
                '"' | '\\' => format!("\\{c}"),
                '&' => "&amp;".to_owned(),
                _ => c.to_string(),
            };
            let colours = node
                .colours()
                .map(|(_, fill, line)| format!(", fillcolor=\"{fill}\", color=\"{line}\""));
            format!(
                "n{at} [label=\"{}\"{}]",
                node.label(escape, "\\n"),
                colours.unwrap_or_default()
            )
        }
        let open = |at, parent: &Node| format!("subgraph cluster_{at} {{ {}", node(at, parent));
        let body = self.draw(&Language { node, open, close: "}", edge: "->" });
        format!(
            "digraph {{\n  rankdir=LR\n  node [shape=box, style=\"rounded,filled\", fillcolor=white]\n{body}}}\n"
        )
    }

    fn draw(&self, language: &Language) -> String {
        let mut children: HashMap<_, Vec<_>> = HashMap::new();
        self.nodes
            .iter()
            .enumerate()
            .for_each(|(at, node)| children.entry(node.parent).or_default().push(at));
        let mut lines = String::new();
        self.draw_stack(language, &children, None, 1, &mut lines);
        for (at, node) in self.nodes.iter().enumerate() {
            node.after
                .iter()
                .for_each(|first| _ = writeln!(lines, "  n{first} {} n{at}", language.edge));
        }
        lines
    }

    fn draw_stack(
        &self,
        language: &Language,
        children: &HashMap<Option<usize>, Vec<usize>>,
        parent: Option<usize>,
        depth: usize,
        lines: &mut String,
    ) {
        let indent = "  ".repeat(depth);
        for &at in children.get(&parent).into_iter().flatten() {
            if children.contains_key(&Some(at)) {
                _ = writeln!(lines, "{indent}{}", (language.open)(at, &self.nodes[at]));
                self.draw_stack(language, children, Some(at), depth + 1, lines);
                _ = writeln!(lines, "{indent}{}", language.close);
            } else {
                _ = writeln!(lines, "{indent}{}", (language.node)(at, &self.nodes[at]));
            }
        }
    }

    /// The page draws itself from the graph's JSON, in which `<` is escaped.
    pub(crate) fn page(&self) -> String {
        let data = text::line(&self.json().to_string()).replace('<', "\\u003c");
        let page = include_str!("page.html").replace("/*STYLE*/", STYLE);
        page.replace("/*SCRIPT*/", SCRIPT).replace("/*DATA*/", &data)
    }
}
