//! A site's own aliases and template types, which lie beneath every stack's environment.
//!
//! A stack gets a copy of the entries that it mentions, and of their files. So every worker has
//! them, and a later change by the operator reaches a stack only with a new definition.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::json;
use settle_template::Map;

use crate::spec::{Document, Spec};

/// The entries of a registry, and the files that they lead to.
#[derive(Clone, Debug, Default)]
pub struct Site {
    /// What each type's name stands for. A name may end in `*`.
    pub registry: BTreeMap<String, String>,
    /// The templates, and the files that those name.
    pub files: BTreeMap<String, String>,
}

impl Site {
    /// The one in which these types do nothing.
    pub(crate) fn inert(types: &[String]) -> Self {
        let registry = types.iter().map(|name| (name.clone(), "OS::Heat::None".to_owned()));
        Self { registry: registry.collect(), files: BTreeMap::new() }
    }

    /// The names among its entries that a definition mentions, itself or through others.
    pub(crate) fn used_by(&self, spec: &Spec) -> Vec<String> {
        self.reached_from(spec).0.keys().cloned().collect()
    }

    /// The type or the file that a name stands for, through any number of aliases.
    pub(crate) fn target_of(&self, name: &str) -> String {
        let by_pattern = |name: &str| {
            self.registry.iter().find_map(|(pattern, target)| {
                let rest = name.strip_prefix(pattern.strip_suffix('*')?)?;
                Some(target.strip_suffix('*').map_or(target.clone(), |it| format!("{it}{rest}")))
            })
        };
        let mut name = name.to_owned();
        // A chain that is longer than the registry is a circle.
        for _ in 0..self.registry.len() {
            let Some(next) = self.registry.get(&name).cloned().or_else(|| by_pattern(&name)) else {
                break;
            };
            name = next;
        }
        name
    }

    /// A definition, with what it mentions of this beneath its own environments and files.
    pub fn beneath<'a>(&self, spec: &'a Spec) -> Cow<'a, Spec> {
        let (registry, mut files) = self.reached_from(spec);
        if registry.is_empty() {
            return Cow::Borrowed(spec);
        }
        let mut spec = spec.clone();
        let text = json!({ "resource_registry": registry }).to_string();
        spec.environments.insert(0, Document { name: "<the site's environment>".into(), text });
        files.append(&mut spec.files);
        Cow::Owned(Spec { files, ..spec })
    }

    fn reached_from(&self, spec: &Spec) -> (Map, BTreeMap<String, String>) {
        let (mut registry, mut files) = (Map::new(), BTreeMap::new());
        if self.registry.is_empty() {
            return (registry, files);
        }
        let documents = spec.environments.iter().chain([&spec.template]).map(|it| &*it.text);
        let values = spec.parameters.values().filter_map(|it| it.as_str());
        let mut unread =
            Vec::from_iter(documents.chain(values).chain(spec.files.values().map(|it| &**it)));
        // An alias such as `My::*: Site::*` may lead to any name that begins so.
        let before_stars = spec.environments.iter().flat_map(|it| it.text.split('*').rev().skip(1));
        let is_in_name = |c: char| c.is_alphanumeric() || matches!(c, ':' | '_');
        let prefixes = before_stars.filter_map(|text| text.rsplit(|c| !is_in_name(c)).next());
        let prefixes = Vec::from_iter(prefixes.filter(|it| !it.is_empty()));
        let aliased =
            self.registry.keys().filter(|name| prefixes.iter().any(|it| name.starts_with(it)));
        unread.extend(aliased.map(String::as_str));
        // The site's own texts come last, and only they can name its files.
        let mut own = Vec::new();
        while let Some((text, is_own)) =
            unread.pop().map(|it| (it, false)).or_else(|| own.pop().map(|it| (it, true)))
        {
            for (name, target) in &self.registry {
                if !registry.contains_key(name) && text.contains(name.trim_end_matches('*')) {
                    registry.insert(name.clone(), target.as_str().into());
                    own.push(target.as_str());
                }
            }
            for (key, file) in self.files.iter().filter(|_| is_own) {
                if !files.contains_key(key) && text.contains(key) {
                    files.insert(key.clone(), file.clone());
                    own.push(file);
                }
            }
        }
        (registry, files)
    }
}
