//! What Heat accepts, and is hardly ever meant.

use std::collections::BTreeMap;

use crate::document::{self, Content, Node};
use crate::environment::glob;
use crate::error::quoted;
use crate::functions::names;
use crate::{Error, Position, Version, suggestion};

/// The most warnings about one document.
const MOST: usize = 20;

type Found = BTreeMap<Position, String>;

/// The names of the resources of the stack that a path leads to, if they are known.
pub type ResourceNames<'a> = &'a dyn Fn(&[&str]) -> Option<Vec<String>>;

/// The end of a message about a map's only key, if that is nearly the name of a function.
pub fn function_hint(key: &str) -> Option<String> {
    // The others are ordinary words, as the name of a property may be.
    let distinct = || names().filter(|name| name.contains(['_', ':']));
    if distinct().any(|name| name == key) {
        return Some(format!(
            "{key} is no function here, in this version of the template language"
        ));
    }
    if names().any(|name| name == key.trim()) && key != key.trim() {
        return Some(format!(
            "there is a no-break space or a like character beside {}",
            key.trim()
        ));
    }
    let guess = suggestion(key, distinct());
    (!guess.is_empty()).then(|| format!("{} is no function{guess}", quoted(key)))
}

/// The warnings about a template. Any other file has none.
pub fn lint_template(file: &str, text: &str) -> Vec<Error> {
    lint(file, text, |root, found| {
        let sections = root.map("").ok()?;
        let written = Version::ALL.iter().find_map(|it| sections.get(it.section()))?;
        let version = Version::find(&written.value.to_text())?;
        repeated_keys(root, found);
        for name in ["resources", "outputs", "Resources", "Outputs"] {
            let entries = sections.get(name).and_then(|it| it.value.map("").ok());
            let keys = entries.into_iter().flatten().filter_map(|it| it.1.value.map("").ok());
            keys.flatten().for_each(|(_, entry)| near_calls(&entry.value, version, found));
        }
        Some(())
    })
}

/// The warnings about an environment.
pub fn lint_environment(file: &str, text: &str, names: ResourceNames<'_>) -> Vec<Error> {
    lint(file, text, |root, found| {
        repeated_keys(root, found);
        let registry = root.map("").ok()?.get("resource_registry")?.value.map("").ok()?;
        unmatched(&registry.get("resources")?.value, &[], names, found)
    })
}

fn lint(file: &str, text: &str, look: impl Fn(&Node, &mut Found) -> Option<()>) -> Vec<Error> {
    let mut found = Found::new();
    if let Ok(root) = document::read(text) {
        look(&root, &mut found);
    }
    let warning = |(position, message)| Error::invalid(message).at(position).in_file(file);
    found.into_iter().take(MOST).map(warning).collect()
}

fn repeated_keys(node: &Node, found: &mut Found) {
    match &node.content {
        Content::Scalar(..) => {}
        Content::List(items) => items.iter().for_each(|item| repeated_keys(item, found)),
        Content::Map(map) => {
            for (key, entry) in map {
                if let Some(line) = entry.overrides {
                    let message = format!(
                        "{} stands twice, so the one in line {line} does not count",
                        quoted(key)
                    );
                    found.insert(entry.position, message);
                }
                repeated_keys(&entry.value, found);
            }
        }
    }
}

fn near_calls(node: &Node, version: Version, found: &mut Found) {
    match &node.content {
        Content::Scalar(..) => {}
        Content::List(items) => items.iter().for_each(|item| near_calls(item, version, found)),
        Content::Map(map) => {
            for (key, entry) in map {
                if map.len() == 1
                    && found.len() < MOST
                    && !crate::functions::is_in(key, version)
                    && let Some(hint) = function_hint(key)
                {
                    found.insert(entry.position, format!("this is a plain map: {hint}"));
                }
                near_calls(&entry.value, version, found);
            }
        }
    }
}

fn unmatched(
    level: &Node,
    path: &[&str],
    names: ResourceNames<'_>,
    found: &mut Found,
) -> Option<()> {
    let declared = names(path)?;
    for (pattern, entry) in level.map("").ok()?.iter().filter(|it| it.1.value.map("").is_ok()) {
        if declared.contains(pattern) {
            unmatched(&entry.value, &[path, &[pattern]].concat(), names, found);
        } else if found.len() < MOST && !declared.iter().any(|name| glob(pattern, name)) {
            let guess = suggestion(pattern, declared.iter().map(String::as_str));
            let message =
                format!("no resource is named {}, so this has no effect{guess}", quoted(pattern));
            found.insert(entry.position, message);
        }
    }
    Some(())
}
