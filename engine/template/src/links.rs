//! The files that a document names, for a client that gathers them from disk.
//!
//! A file in another folder names its own files relative to itself, and the engine knows files only
//! by key. So the client rewrites those names. It edits the text in place and does not write the
//! document anew, so that an error's line number is still true of the file on disk.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use crate::document::{self, Content, Fields, Node};
use crate::environment::{BASE_URL, is_template};
use crate::{Error, Position, Value};

/// The kinds of document that name files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Document {
    /// Names files in `get_file`, and templates in any `type` and in a nested stack's `TemplateURL`.
    Template,
    /// Names templates in its registry.
    Environment,
}

/// A mention of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    /// The name as written, after a registry's `base_url` if that applies.
    pub name: String,
    /// Whether the file is a template, and so may have links of its own.
    pub is_template: bool,
    /// Where the name is.
    pub position: Position,
}

/// The files that a document names, in the order in which it does.
pub fn links(text: &str, kind: Document) -> Result<Vec<Link>, Error> {
    let root = document::read(text)?;
    Ok(scan(&root, kind).into_values().filter_map(|string| string.link).collect())
}

/// Replaces the name of each of a document's [`links`] with what `rename` makes of it.
pub fn relink(
    text: &str,
    kind: Document,
    rename: &dyn Fn(&str) -> String,
) -> Result<String, Error> {
    let root = document::read(text)?;
    let text = document::without_bom(text);
    let (mut out, mut copied) = (String::new(), 0);
    let mut renamed_anchors = HashSet::new();
    for Found { value, span, link } in scan(&root, kind).into_values() {
        let Some((before, source)) = text.get(copied..span.start).zip(text.get(span.clone()))
        else {
            continue;
        };
        let name = link.map_or_else(|| value.to_owned(), |link| rename(&link.name));
        // An alias of a renamed scalar is spelled out, since it may not be a link itself.
        if name == value
            && !source.strip_prefix('*').is_some_and(|anchor| renamed_anchors.contains(anchor))
        {
            continue;
        }
        out.push_str(before);
        let mut properties =
            source.split_whitespace().take_while(|word| word.starts_with(['&', '!']));
        if let Some(anchor) = properties.find_map(|word| word.strip_prefix('&')) {
            renamed_anchors.insert(anchor);
            out.extend(["&", anchor, " "]);
        }
        quote(&name, &mut out);
        out.extend(source.matches(['\r', '\n']));
        copied = span.end;
    }
    Ok(out + &text[copied..])
}

/// Writes a string so that YAML and JSON read it alike.
fn quote(name: &str, out: &mut String) {
    out.push('"');
    for c in name.chars() {
        if c.is_control()
            || matches!(
                c,
                '"' | '\\' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
            )
        {
            out.push_str(&format!("\\u{:04x}", c as u32));
        } else {
            out.push(c);
        }
    }
    out.push('"');
}

/// A string in the document.
struct Found<'a> {
    value: &'a str,
    span: Range<usize>,
    link: Option<Link>,
}

/// Every string, by where it starts. One that aliases reach by several paths is there once.
fn scan(root: &Node, kind: Document) -> BTreeMap<usize, Found<'_>> {
    let mut found = BTreeMap::new();
    if kind == Document::Template {
        walk(root, Role::Data, &mut found);
    } else if let Content::Map(sections) = &root.content {
        for (name, section) in sections {
            walk(
                &section.value,
                if name == "resource_registry" { Role::Registry(None) } else { Role::Inert },
                &mut found,
            );
        }
    }
    found
}

#[derive(Clone, Copy)]
enum Role<'a> {
    /// Holds no links.
    Inert,
    Data,
    File,
    Type,
    /// The properties of an `AWS::CloudFormation::Stack`.
    StackProperties,
    Template,
    /// Inside a registry, with its base.
    Registry(Option<&'a str>),
}

fn walk<'a>(node: &'a Node, role: Role<'a>, found: &mut BTreeMap<usize, Found<'a>>) {
    match &node.content {
        Content::Scalar(Value::String(value), span) => {
            let link = |name, is_template| Link { name, is_template, position: node.position };
            let link = match role {
                Role::File => Some(link(value.clone(), false)),
                Role::Template => Some(link(value.clone(), true)),
                Role::Type if is_template(value) => Some(link(value.clone(), true)),
                Role::Registry(base) if is_template(value) => Some(link(join(base, value), true)),
                _ => None,
            };
            let entry =
                found.entry(span.start).or_insert(Found { value, span: span.clone(), link: None });
            entry.link = entry.link.take().or(link);
        }
        Content::Scalar(..) => {}
        Content::List(items) => {
            let role = if matches!(role, Role::Inert | Role::Registry(_)) {
                Role::Inert
            } else {
                Role::Data
            };
            items.iter().for_each(|item| walk(item, role, found));
        }
        Content::Map(map) => {
            let kind = ["type", "Type"].into_iter().find_map(|key| Fields(map).get(key)?.as_str());
            let is_stack = kind == Some("AWS::CloudFormation::Stack");
            for (key, entry) in map {
                let role = match (role, key.as_str()) {
                    (Role::Inert, _) | (Role::Registry(_), BASE_URL) => Role::Inert,
                    (Role::Registry(base), _) => {
                        Role::Registry(Fields(map).get(BASE_URL).and_then(Node::as_str).or(base))
                    }
                    (_, "get_file") if map.len() == 1 => Role::File,
                    (_, "type" | "Type") => Role::Type,
                    (_, "properties" | "Properties") if is_stack => Role::StackProperties,
                    (Role::StackProperties, "TemplateURL") => Role::Template,
                    _ => Role::Data,
                };
                walk(&entry.value, role, found);
            }
        }
    }
}

fn join(base: Option<&str>, name: &str) -> String {
    match base {
        Some(base) if !base.is_empty() && !name.contains("://") && !name.starts_with('/') => {
            format!("{}/{name}", base.strip_suffix('/').unwrap_or(base))
        }
        _ => name.to_owned(),
    }
}
