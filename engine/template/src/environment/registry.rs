//! The resource registry, which maps type names to other types or to templates.
//!
//! Under `resources`, a resource's name leads to entries for that resource alone, and to the names
//! of the resources in its nested stack.

use super::Environment;
use super::hooks::{self, HOOKS, RESTRICTED};
use crate::document::{Content, Node};
use crate::error::quoted;
use crate::{Error, Map, Value};

/// Where the registry's files are. It is for whoever gathers them, and means nothing afterwards.
pub(crate) const BASE_URL: &str = "base_url";

pub(super) const RESOURCES: &str = "resources";
const MAX_ALIASES: usize = 64;

/// Heat's default environment maps this prefix to `OS::Neutron`.
const FORMER_NEUTRON: &str = "OS::Quantum";

/// What a type name stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Resolved {
    /// A built-in type, which may or may not exist.
    Type(String),
    /// The template with this name among the files.
    Template(String),
}

/// The entry that a search ended on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin<'a> {
    /// One under `resources`, for this resource alone.
    Resource,
    /// The one with this key, for all resources.
    Global(&'a str),
}

pub(crate) fn is_template(name: &str) -> bool {
    [".yaml", ".yml", ".template", ".json"].iter().any(|suffix| name.ends_with(suffix))
}

pub(super) fn read(node: &Node) -> Result<Map, Error> {
    read_level(node, true)
}

fn read_level(node: &Node, top: bool) -> Result<Map, Error> {
    let mut level = Map::new();
    for (key, entry) in node.map("a registry")? {
        let value = match (key.as_str(), &entry.value.content) {
            (BASE_URL, _) => continue,
            (_, Content::Scalar(Value::Null, _)) => Value::Null,
            (HOOKS | RESTRICTED, Content::Scalar(..) | Content::List(_)) => {
                hooks::read(key, &entry.value)?
            }
            (RESOURCES, _) if top => read_level(&entry.value, false)?.into(),
            (_, Content::Map(_)) if !top => read_level(&entry.value, false)?.into(),
            _ => entry.value.string(&format!("the registry entry {}", quoted(key)))?.into(),
        };
        level.insert(key.clone(), value);
    }
    Ok(level)
}

/// A null removes what earlier environments said of that name, or of all that a wildcard covers.
pub(super) fn overlay(registry: &mut Map, later: Map) {
    for (key, new) in later {
        match (registry.get_mut(&key), new) {
            (Some(Value::Object(old)), Value::Object(new)) => overlay(old, new),
            (Some(Value::Object(_)), Value::Null) => {}
            (_, Value::Null) => match key.strip_suffix('*') {
                Some(prefix) => {
                    registry.retain(|name, value| value.is_object() || !name.starts_with(prefix))
                }
                None => drop(registry.shift_remove(&key)),
            },
            (_, new) => drop(registry.insert(key, new)),
        }
    }
}

impl Environment {
    /// The registry, in the form in which an environment writes it.
    pub fn resource_registry(&self) -> &Map {
        &self.resource_registry
    }

    /// Follows the registry from a resource's type to what implements it. As in Heat, an entry that
    /// leads to no type that `exists` gives way to the next, and at last to the name itself.
    pub fn resolve(
        &self,
        resource_name: &str,
        type_name: &str,
        exists: &dyn Fn(&str) -> bool,
    ) -> Result<Resolved, Error> {
        self.follow(resource_name, type_name, exists).map(|(resolved, _)| resolved)
    }

    /// What the nested stack of a resource inherits: the defaults and the registry.
    pub fn for_child(&self, resource_name: &str) -> Self {
        let mut own = Map::new();
        if let Some(resources) = self.resource_registry.get(RESOURCES).and_then(Value::as_object) {
            let matching = resources
                .iter()
                .filter(|(pattern, _)| glob(pattern, resource_name))
                .map(|(_, level)| level);
            own.extend(
                matching
                    .chain(resources.get(resource_name))
                    .filter_map(Value::as_object)
                    .flat_map(Map::clone)
                    .filter(|(key, value)| {
                        value.is_object() || ![HOOKS, RESTRICTED].contains(&key.as_str())
                    }),
            );
        }
        let mut resource_registry = self.resource_registry.clone();
        if own.is_empty() {
            resource_registry.shift_remove(RESOURCES);
        } else {
            resource_registry.insert(RESOURCES.to_owned(), own.into());
        }
        Self {
            parameter_defaults: self.parameter_defaults.clone(),
            encrypted_param_names: self.encrypted_param_names.clone(),
            resource_registry,
            ..Self::default()
        }
    }

    /// [`for_child`](Self::for_child), for a resource whose type is a template. The entry that led
    /// to the template is left out, so that a template can wrap the very type that it stands in
    /// for.
    pub fn for_template(&self, resource_name: &str, type_name: &str) -> Self {
        let mut child = self.for_child(resource_name);
        if let Ok((Resolved::Template(_), Some(Origin::Global(key)))) =
            self.follow(resource_name, type_name, &|_| false)
        {
            child.resource_registry.shift_remove(key);
        }
        child
    }

    /// If every way ends at an unknown type, it gives the first of those.
    fn follow(
        &self,
        resource_name: &str,
        type_name: &str,
        exists: &dyn Fn(&str) -> bool,
    ) -> Result<(Resolved, Option<Origin<'_>>), Error> {
        // Each name is met twice: to try its entries, and then to try it as it is.
        let mut pending = vec![(type_name.to_owned(), None, false)];
        let (mut unknown, mut steps) = (None, 0);
        while let Some((name, origin, tried)) = pending.pop() {
            if is_template(&name) {
                return Ok((Resolved::Template(name), origin));
            } else if tried && exists(&name) {
                return Ok((Resolved::Type(name), origin));
            } else if tried {
                unknown.get_or_insert(name);
                continue;
            }
            steps += 1;
            if steps > MAX_ALIASES + 1 {
                return Err(Error::invalid(format!(
                    "the registry maps {} in a loop, or over {MAX_ALIASES} times",
                    quoted(type_name)
                )));
            }
            let targets = self.targets(resource_name, &name);
            let renamed =
                name.strip_prefix(FORMER_NEUTRON).map(|rest| format!("OS::Neutron{rest}"));
            pending.push((name, origin, true));
            pending.extend(renamed.map(|name| (name, None, false)));
            pending
                .extend(targets.into_iter().rev().map(|(name, entry)| (name, Some(entry), false)));
        }
        Ok((Resolved::Type(unknown.unwrap_or_default()), None))
    }

    /// The resource's own entry comes first, and the others in the order of their keys, which puts
    /// a wildcard before an exact name.
    fn targets(&self, resource_name: &str, name: &str) -> Vec<(String, Origin<'_>)> {
        let registry = &self.resource_registry;
        let target = |key: &str, target: &str| match key.strip_suffix('*') {
            None => (key == name).then(|| target.to_owned()),
            Some(old) => {
                let rest = name.strip_prefix(old).filter(|_| name != target)?;
                Some(
                    target
                        .strip_suffix('*')
                        .map_or(target.to_owned(), |new| format!("{new}{rest}")),
                )
            }
        };
        let matching = registry
            .iter()
            .filter_map(|(key, value)| Some((target(key, value.as_str()?)?, Origin::Global(key))));
        let mut targets: Vec<_> = matching.collect();
        targets.sort_by_key(|(_, origin)| *origin);
        let own =
            registry.get(RESOURCES).and_then(|resources| resources.get(resource_name)?.as_object());
        if let Some(Value::String(target)) = own.and_then(|own| own.get(name)) {
            targets.insert(0, (target.clone(), Origin::Resource));
        }
        targets
    }
}

/// Whether `name` fits a pattern with `*`, `?` and `[...]`.
pub(crate) fn glob(pattern: &str, name: &str) -> bool {
    let (pattern, name) = (Vec::from_iter(pattern.chars()), Vec::from_iter(name.chars()));
    let (mut p, mut n, mut retry) = (0, 0, None);
    while n < name.len() {
        let (length, fits) = class(&pattern[p..], name[n])
            .unwrap_or_else(|| (1, pattern.get(p).is_some_and(|&c| c == '?' || c == name[n])));
        match (pattern.get(p), retry) {
            (Some('*'), _) => (p, retry) = (p + 1, Some((p + 1, n))),
            _ if fits => (p, n) = (p + length, n + 1),
            (_, Some((after_star, from))) => {
                (p, n, retry) = (after_star, from + 1, Some((after_star, from + 1)))
            }
            _ => return false,
        }
    }
    pattern[p..].iter().all(|c| *c == '*')
}

/// The length of the class with which `pattern` starts, if it does, and whether that holds `c`.
fn class(pattern: &[char], c: char) -> Option<(usize, bool)> {
    let body = pattern.strip_prefix(&['['])?;
    let negated = body.first() == Some(&'!');
    let body = &body[usize::from(negated)..];
    // A `]` that comes first is a member.
    let end = 1 + body.get(1..)?.iter().position(|member| *member == ']')?;
    let (mut members, mut found) = (&body[..end], false);
    while let [low, '-', high, rest @ ..] | [low @ high, rest @ ..] = members {
        found |= (*low..=*high).contains(&c);
        members = rest;
    }
    Some((end + 2 + usize::from(negated), found != negated))
}
