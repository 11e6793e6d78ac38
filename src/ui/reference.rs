//! The reference of resource types, for a terminal.

use serde_json::{Value, json};
use settle_resources::{Descriptor, PropertyInfo};

use super::views::{self, BOLD, DIM};

pub(crate) fn list(kinds: &[&Descriptor]) -> String {
    views::fields(kinds.iter().map(|it| (it.name.as_str(), it.description.clone())))
}

pub(crate) fn page(kind: &Descriptor) -> String {
    let attributes = kind.attributes.iter();
    let sections = [
        ("Properties", properties(&kind.describe_properties(), 1)),
        ("Update policy", properties(&kind.describe_update_policy(), 1)),
        ("Attributes", attributes.map(|it| entry(1, &it.name, "", &it.description)).collect()),
    ];
    let sections = sections.iter().filter(|(_, lines)| !lines.is_empty());
    let sections = sections.map(|(title, lines)| format!("\n{BOLD}{title}{BOLD:#}\n{lines}"));
    format!("{BOLD}{}{BOLD:#}\n{}\n{}", kind.name, kind.description, String::from_iter(sections))
}

fn properties(all: &[PropertyInfo], depth: usize) -> String {
    let one = |it: &PropertyInfo| {
        entry(depth, &it.name, &facts(it), &it.description) + &properties(&it.children, depth + 1)
    };
    all.iter().map(one).collect()
}

fn entry(depth: usize, name: &str, facts: &str, description: &str) -> String {
    let indent = "  ".repeat(depth);
    let facts = if facts.is_empty() { String::new() } else { format!("  {DIM}{facts}{DIM:#}") };
    let description = description.lines().map(|line| format!("{indent}    {line}\n"));
    format!("{indent}{name}{facts}\n{}", String::from_iter(description))
}

/// Its type, its default, its constraints, and what a change to it does.
pub(crate) fn facts(property: &PropertyInfo) -> String {
    let mut facts = vec![property.kind.name().to_owned()];
    facts.extend(property.required.then(|| "required".to_owned()));
    facts.extend(property.default.as_ref().map(|it| format!("default {it}")));
    for constraint in &property.constraints {
        let written = constraint.as_written();
        let rule = written.as_object().and_then(|it| it.iter().next());
        facts.extend(rule.map(|(name, rule)| format!("{name} {rule}")));
    }
    facts.push(format!("a change {}", on_change(property)));
    facts.join("; ")
}

fn on_change(property: &PropertyInfo) -> &'static str {
    match (property.updatable, property.immutable) {
        (true, _) => "is made in place",
        (_, true) => "is refused",
        _ => "replaces the resource",
    }
}

pub(crate) fn json(kind: &Descriptor) -> Value {
    let attributes = kind.attributes.iter();
    let attributes = attributes.map(|it| json!({"name": it.name, "description": it.description}));
    json!({
        "name": kind.name,
        "description": kind.description,
        "properties": properties_json(&kind.describe_properties()),
        "update_policy": properties_json(&kind.describe_update_policy()),
        "attributes": Value::from_iter(attributes),
    })
}

fn properties_json(all: &[PropertyInfo]) -> Value {
    let one = |it: &PropertyInfo| {
        json!({
            "name": it.name, "type": it.kind.name(), "description": it.description,
            "required": it.required, "default": it.default,
            "updatable": it.updatable, "immutable": it.immutable,
            "constraints": Value::from_iter(it.constraints.iter().map(|it| it.as_written())),
            "children": properties_json(&it.children),
        })
    };
    all.iter().map(one).collect()
}
