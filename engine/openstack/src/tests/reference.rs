//! Writes docs/resources.md and docs/types from the schemas, and checks that they are up to date.

use std::collections::BTreeMap;

use std::fmt::Write;
use std::path::Path;

use settle_resources::{Catalog, PropertyInfo, Provider, Result};
use settle_template::{Constraint, Value};

use crate::catalog;

const COMMAND: &str = "SETTLE_WRITE_DOCS=1 cargo test --lib reference";

#[test]
fn the_reference_is_what_the_schemas_say() {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
    for (name, page) in pages(&catalog()).unwrap() {
        if std::env::var_os("SETTLE_WRITE_DOCS").is_some() {
            std::fs::write(docs.join(&name), &page).unwrap();
        }
        let stored = std::fs::read_to_string(docs.join(&name)).unwrap_or_default();
        assert!(stored == page, "docs/{name} is out of date; run: {COMMAND}");
    }
}

/// The index, and a page for each service, by their paths.
fn pages(catalog: &Catalog) -> Result<BTreeMap<String, String>, std::fmt::Error> {
    let note = format!("<!-- Written from the descriptors by: {COMMAND} -->");
    let mut index = format!(
        "# Resource types

{note}

In each table, the last column says what an update does when a property changes: it changes the object **in
place**, **replaces** it, or is **refused**. A type may decide otherwise by the values, as a server
does by its update policies. Every type also has the attribute `show`. [OpenStack](openstack.md)
says how the cloud's types behave.

| Service | Types |
|---|---|
"
    );
    let mut services = BTreeMap::<_, Vec<_>>::new();
    for descriptor in catalog.descriptors() {
        let service = descriptor.name.split("::").find(|part| *part != "OS").unwrap();
        services.entry(service).or_default().push(&descriptor.name);
    }
    let mut pages = BTreeMap::new();
    for (service, names) in services {
        let path = format!("types/{}.md", service.to_lowercase());
        let link = |name: &&String| {
            let short = name.split_once(&format!("{service}::")).unwrap().1;
            format!("[{short}]({path}#{})", name.replace("::", "").to_lowercase())
        };
        writeln!(
            index,
            "| [{service}]({path}) | {} |",
            Vec::from_iter(names.iter().map(link)).join(", ")
        )?;
        let mut page = format!(
            "# {service}'s types\n\n{note}\n\n[Resource types](../resources.md) says how to read the tables.\n"
        );
        for name in names {
            section(&mut page, &**catalog.get(name).unwrap())?;
        }
        pages.insert(path, page);
    }
    pages.insert("resources.md".to_owned(), index);
    Ok(pages)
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
