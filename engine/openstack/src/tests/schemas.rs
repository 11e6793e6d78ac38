//! That each type has the schema which Heat gives it, apart from the differences that are listed.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use settle_resources::{Descriptor, Field, Fields, PropertyInfo};
use settle_template::{Map, Value};

use crate::catalog;

/// Recorded by `tests/heat/run schemas`.
const HEAT: &str = include_str!("../../../../tests/heat/schemas.json");
const LISTED: &str = include_str!("../../../../tests/heat/schema-differences.txt");

#[test]
fn the_schemas_differ_from_heats_only_as_listed() {
    let (heat, catalog) = (serde_json::from_str::<Map>(HEAT).unwrap(), catalog());
    let mut found = BTreeSet::new();
    for (name, theirs) in &heat {
        match catalog.get(name) {
            Some(ours) => found.extend(
                differences(ours.descriptor(), theirs).iter().map(|it| format!("{name} {it}")),
            ),
            None => assert!(
                catalog.refusal(name).is_some(),
                "{name} is neither there nor refused with a reason"
            ),
        }
    }
    let listed = LISTED.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let listed = BTreeSet::from_iter(listed.map(str::to_owned));
    let lines = |these: &BTreeSet<String>, those| {
        Vec::from_iter(these.difference(those).cloned()).join("\n")
    };
    assert!(
        found == listed,
        "not listed:\n{}\nno longer so:\n{}",
        lines(&found, &listed),
        lines(&listed, &found)
    );
}

fn differences(ours: &Descriptor, theirs: &Value) -> Vec<String> {
    let (mut facts, refused, mut found) = (BTreeMap::new(), ours.refused_properties(), Vec::new());
    ours.describe_properties().iter().for_each(|it| gather(it, "", &mut facts));
    for (path, theirs) in theirs.field("properties").entries() {
        let is_within = |outer: &String| {
            path.strip_prefix(outer).is_some_and(|rest| rest.starts_with(['.', '[']))
        };
        match facts.get(path) {
            // A deprecated spelling has the rules of the modern one.
            Some(Value::Null) => {}
            Some(ours) => found.extend(
                Field::from(ours)
                    .entries()
                    .filter(|(key, it)| theirs[key] != **it)
                    .map(|(key, it)| format!("{path}: {key} is {it}")),
            ),
            None if refused.contains(path) => {
                found.extend(theirs.field("refused").is_unset().then(|| format!("{path}: refused")))
            }
            None if refused.iter().any(is_within)
                || facts.iter().any(|(outer, it)| it.is_null() && is_within(outer)) => {}
            None => found.push(format!("{path}: missing")),
        }
    }
    let missing = theirs
        .field("attributes")
        .texts()
        .into_iter()
        .filter(|name| !ours.declares_attribute(name));
    found.extend(missing.map(|name| format!("attribute {name}: missing")));
    found
}

/// The facts about a property and all within it, by their paths.
fn gather(property: &PropertyInfo, outer: &str, facts: &mut BTreeMap<String, Value>) {
    let path = |name: &str| match (outer, name) {
        (_, "*") => format!("{outer}[]"),
        ("", _) => name.to_owned(),
        _ => format!("{outer}.{name}"),
    };
    let rule =
        |key: &str| property.constraints.iter().find_map(|it| it.as_written().get(key).cloned());
    let mut allowed = rule("allowed_values");
    allowed
        .iter_mut()
        .filter_map(Value::as_array_mut)
        .for_each(|all| all.sort_by_key(Value::to_string));
    let mut own = json!({"type": property.kind.name(), "required": property.required, "default": property.default, "allowed": allowed});
    if outer.is_empty() {
        own["updatable"] = property.updatable.into();
    }
    facts.insert(path(&property.name), own);
    facts.extend(property.aliases.iter().map(|alias| (path(alias), Value::Null)));
    property.children.iter().for_each(|child| gather(child, &path(&property.name), facts));
}
