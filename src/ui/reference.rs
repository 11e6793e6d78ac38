//! The reference of resource types, for a terminal.

use serde_json::{Value, json};
use settle_proto::v1::{self, PropertySchema};

use super::{
    text,
    views::{self, BOLD, DIM},
};

pub(crate) fn list(kinds: &[v1::ResourceType]) -> String {
    views::fields(kinds.iter().map(|it| (it.name.as_str(), it.description.clone())))
}

pub(crate) fn page(kind: &v1::GetResourceTypeResponse) -> String {
    let (about, attributes) =
        (kind.resource_type.clone().unwrap_or_default(), kind.attributes.iter());
    let sections = [
        ("Properties", properties(&kind.properties, 1)),
        ("Update policy", properties(&kind.update_policy, 1)),
        ("Attributes", attributes.map(|it| entry(1, &it.name, "", &it.description)).collect()),
    ];
    let sections = sections.iter().filter(|(_, lines)| !lines.is_empty());
    let sections = sections.map(|(title, lines)| format!("\n{BOLD}{title}{BOLD:#}\n{lines}"));
    format!(
        "{BOLD}{}{BOLD:#}\n{}\n{}",
        text::line(&about.name),
        text::block(&about.description),
        String::from_iter(sections)
    )
}

fn properties(all: &[PropertySchema], depth: usize) -> String {
    let one = |it: &PropertySchema| {
        entry(depth, &it.name, &it.facts, &it.description) + &properties(&it.children, depth + 1)
    };
    all.iter().map(one).collect()
}

fn entry(depth: usize, name: &str, facts: &str, description: &str) -> String {
    let (indent, [name, facts]) = ("  ".repeat(depth), [name, facts].map(text::line));
    let facts = if facts.is_empty() { String::new() } else { format!("  {DIM}{facts}{DIM:#}") };
    let description = description.lines().map(|line| format!("{indent}    {}\n", text::line(line)));
    format!("{indent}{name}{facts}\n{}", String::from_iter(description))
}

pub(crate) fn json(kind: &v1::GetResourceTypeResponse) -> Value {
    let (about, attributes) =
        (kind.resource_type.clone().unwrap_or_default(), kind.attributes.iter());
    let attributes = attributes.map(|it| json!({"name": it.name, "description": it.description}));
    json!({
        "name": about.name,
        "description": about.description,
        "properties": properties_json(&kind.properties),
        "update_policy": properties_json(&kind.update_policy),
        "attributes": Value::from_iter(attributes),
    })
}

fn properties_json(all: &[PropertySchema]) -> Value {
    let parse = |text: &String| serde_json::from_str::<Value>(text).ok();
    let one = |it: &PropertySchema| {
        json!({
            "name": it.name, "type": it.r#type, "description": it.description,
            "required": it.required, "default": parse(&it.default_json),
            "updatable": it.updatable, "immutable": it.immutable,
            "constraints": Value::from_iter(it.constraints_json.iter().map(parse)),
            "children": properties_json(&it.children),
        })
    };
    all.iter().map(one).collect()
}
