//! Writes docs/resources.md from the schemas, and checks that the file is up to date.

use std::fmt::Write;
use std::path::Path;

use settle_resources::{Catalog, PropertyInfo, Provider, Result};
use settle_template::{Constraint, Value};

use crate::catalog;

const COMMAND: &str = "SETTLE_WRITE_DOCS=1 cargo test --lib reference";

#[test]
fn the_reference_is_what_the_schemas_say() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/resources.md");
    let page = page(&catalog()).unwrap();
    if std::env::var_os("SETTLE_WRITE_DOCS").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    let stored = std::fs::read_to_string(path).unwrap();
    assert!(stored == page, "docs/resources.md is out of date; run: {COMMAND}");
}

fn page(catalog: &Catalog) -> Result<String, std::fmt::Error> {
    let mut page = format!(
        "# Resource types

<!-- Written from the descriptors by: {COMMAND} -->

The last column says what an update does when a property changes: it changes the object **in
place**, **replaces** it, or is **refused**. A type may decide otherwise by the values, as a server
does by its update policies. Every type also has the attribute `show`. [OpenStack](openstack.md)
says how the cloud's types behave.

"
    );
    for descriptor in catalog.descriptors() {
        let anchor = descriptor.name.replace("::", "").to_lowercase();
        writeln!(page, "- [{}](#{anchor})", descriptor.name)?;
    }
    for kind in catalog.descriptors().filter_map(|descriptor| catalog.get(&descriptor.name)) {
        section(&mut page, &**kind)?;
    }
    Ok(page)
}

fn section(page: &mut String, kind: &dyn Provider) -> std::fmt::Result {
    let descriptor = kind.descriptor();
    write!(page, "\n## {}\n\n{}", descriptor.name, descriptor.description)?;
    if let Some(role) = kind.descriptor().role.as_deref() {
        write!(page, " It needs the `{role}` role.")?;
    }
    writeln!(page)?;
    let properties = descriptor.describe_properties();
    if !properties.is_empty() {
        writeln!(page, "\n| Property | Type | Meaning | Change |\n|---|---|---|---|")?;
    }
    for property in &properties {
        let change = match (property.updatable, property.immutable) {
            (true, _) => "in place",
            (_, true) => "refused",
            _ => "replaces",
        };
        rows(page, &property.name, property, change)?;
    }
    let refused = descriptor.refused_properties();
    if !refused.is_empty() {
        writeln!(page, "\nNot supported: `{}`.", refused.join("`, `"))?;
    }
    let policy = descriptor.describe_update_policy();
    if !policy.is_empty() {
        writeln!(page, "\n| `update_policy` | Type | Meaning | |\n|---|---|---|---|")?;
    }
    policy.iter().try_for_each(|key| rows(page, &key.name, key, ""))?;
    if !descriptor.attributes.is_empty() {
        writeln!(page, "\n| Attribute | Meaning |\n|---|---|")?;
    }
    (descriptor.attributes.iter())
        .try_for_each(|it| writeln!(page, "| `{}` | {} |", it.name, cell(&it.description)))
}

/// A property's row, and those of the keys within it.
fn rows(page: &mut String, path: &str, property: &PropertyInfo, change: &str) -> std::fmt::Result {
    let item = property.children.iter().find(|child| child.name == "*");
    let mut notes = vec![property.description.clone()];
    notes.extend(property.required.then(|| "**Required.**".to_owned()));
    notes.extend(
        property
            .constraints
            .iter()
            .chain(item.into_iter().flat_map(|it| &it.constraints))
            .map(rule),
    );
    notes.extend(property.default.iter().map(|value| format!("Default: {}.", code(value))));
    notes.extend(property.aliases.iter().map(|alias| format!("Also spelled `{alias}`.")));
    let kind = match item {
        Some(item) => format!("list of {}s", item.kind.name()),
        None => property.kind.name().to_owned(),
    };
    writeln!(page, "| `{path}` | {kind} | {} | {change} |", cell(notes.join(" ").trim()))?;
    let (keys, joint) = item.map_or((&property.children, "."), |item| (&item.children, "[]."));
    keys.iter().try_for_each(|key| rows(page, &format!("{path}{joint}{}", key.name), key, ""))
}

fn rule(constraint: &Constraint) -> String {
    let written = constraint.as_written();
    let bounds = |bounds: &Value| match (&bounds["min"], &bounds["max"]) {
        (min, Value::Null) => format!("at least {min}"),
        (Value::Null, max) => format!("at most {max}"),
        (min, max) => format!("{min} to {max}"),
    };
    match written.as_object().and_then(|map| map.iter().find(|(key, _)| *key != "description")) {
        Some((key, Value::Array(values))) if key == "allowed_values" => {
            format!("One of {}.", Vec::from_iter(values.iter().map(code)).join(", "))
        }
        Some((key, rule)) if key == "length" => format!("Length: {}.", bounds(rule)),
        Some((key, rule)) if key == "range" => format!("Range: {}.", bounds(rule)),
        Some((_, rule)) if constraint.remote().is_some() => format!("Name or id ({}).", code(rule)),
        Some((_, rule)) => format!("Form: {}.", code(rule)),
        None => String::new(),
    }
}

fn code(value: &Value) -> String {
    match value.as_str().filter(|text| !text.is_empty()) {
        Some(text) => format!("`{text}`"),
        None => format!("`{value}`"),
    }
}

fn cell(text: &str) -> String {
    text.replace('|', "\\|")
}
