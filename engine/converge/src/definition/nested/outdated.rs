//! Finding the members of a group that new files or a new environment would change.
//!
//! A member's own nested stack records what it was last converged with, so the group stores nothing
//! for this. Only what the member can use is compared: its template, and whatever that names at any
//! depth. A type or a file may be named through a parameter, so any string counts as a name.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use settle_resources::{Blueprint, Catalog, Source};
use settle_schema::{Digest, Resource, Stack};
use settle_template::{Environment, Files, Limits, Partial, Resolved, Value, parse_document};

use crate::definition::blocking;
use crate::{Engine, Error, Result, Retry};

/// The registry's section of entries for single resources.
const OWN_ENTRIES: &str = "resources";

/// The digests of an environment and of files.
type Inputs = (Digest, Digest);

impl Engine {
    /// The names of those members of a group in `outer` that would change even with the definitions
    /// that they have. Each comes with its nested stack, if it has one.
    pub(crate) async fn outdated(
        &self,
        outer: &Blueprint,
        group: &str,
        members: Vec<(Resource, Option<Stack>)>,
        retry: Retry,
    ) -> Result<HashSet<String>> {
        let Some(planned) = outer.resources().get(group) else { return Ok(HashSet::new()) };
        let environment = outer.source().environment.for_template(group, &planned.type_name);
        let mut former = HashMap::new();
        for stack in members.iter().filter_map(|(_, stack)| stack.as_ref()) {
            if let Entry::Vacant(entry) = former.entry(inputs(stack)) {
                entry.insert(match self.blueprint_of(stack, retry).await {
                    Ok(blueprint) => Some(blueprint.source().clone()),
                    Err(error @ Error::Unavailable(_)) => return Err(error),
                    // An update is the way out of a definition that cannot be loaded.
                    Err(_) => None,
                });
            }
        }
        let (catalog, library) = (self.catalog().clone(), outer.source().library.clone());
        blocking(move || Ok(find(&catalog, &environment, library.files(), &former, &members))).await
    }
}

fn inputs(stack: &Stack) -> Inputs {
    (stack.definition.environment, stack.definition.files)
}

fn find(
    catalog: &Catalog,
    environment: &Environment,
    files: &Files,
    former: &HashMap<Inputs, Option<Source>>,
    members: &[(Resource, Option<Stack>)],
) -> HashSet<String> {
    let by_name = environment.resource_registry().contains_key(OWN_ENTRIES);
    let mut comparisons = HashMap::new();
    let mut outdated = HashSet::new();
    for (member, stack) in members {
        let Resource { name, type_name, implementation, properties, .. } = member;
        let template = match (resolve(catalog, environment, name, type_name), stack) {
            (Some(Resolved::Template(key)), Some(it)) if it.definition.template_name == key => {
                Some(key)
            }
            (Some(Resolved::Type(kind)), _)
                if catalog.get(&kind).is_some_and(|it| it.descriptor().name == *implementation) =>
            {
                None
            }
            _ => {
                outdated.insert(name.clone());
                continue;
            }
        };
        let Some(inputs) = stack.as_ref().map(inputs) else { continue };
        let Some(Some(old)) = former.get(&inputs) else {
            outdated.insert(name.clone());
            continue;
        };
        // Members with the same past and the same future share the work.
        let key = (inputs, type_name, by_name.then_some(name));
        let shared = comparisons.entry(key).or_insert_with(|| {
            let new = environment.for_template(name, type_name);
            let same = *old.environment == new && old.library.files() == files;
            (!same).then(|| (Comparison::new(catalog, [old.library.files(), files]), new))
        });
        let Some((comparison, new)) = shared else { continue };
        let place = Place { environments: [&old.environment, new], depth: 0 };
        let given = Value::Object((**properties).clone());
        let differs = match template {
            Some(key) => comparison.template(&key, &given, place),
            None => comparison.members_of(implementation, place),
        };
        if differs || comparison.value(&given, place) || comparison.own_entries(place) {
            outdated.insert(name.clone());
        }
    }
    outdated
}

/// What a type name stands for, if the registry gives an answer.
pub(super) fn resolve(
    catalog: &Catalog,
    environment: &Environment,
    resource: &str,
    type_name: &str,
) -> Option<Resolved> {
    environment.resolve(resource, type_name, &|kind| catalog.get(kind).is_some()).ok()
}

/// A stack within a member.
#[derive(Clone, Copy)]
struct Place<'a> {
    /// The old one and the new one.
    environments: [&'a Environment; 2],
    depth: usize,
}

/// Old files against new ones. Each method answers whether what it is given, or anything that this
/// names, differs between the two.
struct Comparison<'a> {
    catalog: &'a Catalog,
    files: [&'a Files; 2],
    /// The templates that have been read, and for each `None` if it differs.
    templates: HashMap<String, Option<Rc<Value>>>,
}

impl<'a> Comparison<'a> {
    fn new(catalog: &'a Catalog, files: [&'a Files; 2]) -> Self {
        Self { catalog, files, templates: HashMap::new() }
    }

    fn value(&mut self, value: &Value, place: Place<'_>) -> bool {
        match value {
            Value::String(name) => self.name(name, &Value::Null, place),
            Value::Array(items) => items.iter().any(|item| self.value(item, place)),
            Value::Object(map) => map.iter().any(|(key, item)| match (key.as_str(), item) {
                ("get_file", Value::String(name)) => self.file(name),
                ("type", Value::String(name)) => self.name(name, &value["properties"], place),
                ("Type", Value::String(name)) => self.name(name, &value["Properties"], place),
                ("description" | "Description", Value::String(_)) => false,
                _ => self.value(item, place),
            }),
            _ => false,
        }
    }

    /// `given` holds the properties of the resource whose type it is, if they are known.
    fn name(&mut self, name: &str, given: &Value, place: Place<'_>) -> bool {
        if place.depth > Limits::get().nesting {
            return false;
        }
        let depth = place.depth + 1;
        match place.environments.map(|it| resolve(self.catalog, it, "", name)) {
            [old, new] if old != new => true,
            [_, Some(Resolved::Template(key))] => {
                let within = place.environments.map(|it| it.for_template("", name));
                self.template(&key, given, Place { environments: within.each_ref(), depth })
            }
            [_, Some(Resolved::Type(kind))] => {
                self.file(name) || self.members_of(&kind, Place { depth, ..place })
            }
            [_, None] => false,
        }
    }

    /// A file that one side lacks is no difference: that side cannot have read it.
    fn file(&self, name: &str) -> bool {
        matches!(self.files.map(|files| files.get(name)), [Some(old), Some(new)] if old != new)
    }

    /// Some groups have members of a type that no property names.
    fn members_of(&mut self, kind: &str, place: Place<'_>) -> bool {
        let kind = self.catalog.get(kind);
        let members = kind.and_then(|kind| kind.extensions().nesting.members(&Partial::Unknown));
        let mut samples = members.into_iter().flat_map(|members| members.samples);
        samples.any(|sample| self.name(&sample.type_name, &Value::Null, place))
    }

    fn template(&mut self, key: &str, given: &Value, place: Place<'_>) -> bool {
        let Some(document) = self.read(key, place) else { return true };
        let is_given = |name: &String| !given[name].is_null() && given[name].get("if").is_none();
        parameters(&document).filter(|(name, _)| !is_given(name)).any(|(name, declared)| {
            let own = declared.get("default").or(declared.get("Default"));
            let [old, new] = place.environments.map(|it| default(it, name).or(own));
            old != new
        })
    }

    /// A template as data, so that comments and layout do not count. `None` if it differs.
    fn read(&mut self, key: &str, place: Place<'_>) -> Option<Rc<Value>> {
        if let Some(known) = self.templates.get(key) {
            return known.clone();
        }
        let [old, new] = self.files;
        let parse = |files: &Files| parse_document(key, files.get(key)?).ok();
        let document = parse(new);
        let revised = self.file(key) && (document.is_none() || document != parse(old));
        let document = Rc::new(document.unwrap_or_default());
        // From here on, a template that names itself finds no difference there.
        self.templates.insert(key.to_owned(), Some(document.clone()));
        let differs = revised
            || self.value(&document, place)
            || parameters(&document)
                .filter_map(|(name, _)| default(place.environments[1], name))
                .any(|default| self.value(default, place));
        let found = (!differs).then_some(document);
        self.templates.insert(key.to_owned(), found.clone());
        found
    }

    /// The registry's entries for single resources within the member.
    fn own_entries(&mut self, place: Place<'_>) -> bool {
        let [old, new] = place.environments.map(|environment| {
            let mut found = HashMap::new();
            if let Some(section) = environment.resource_registry().get(OWN_ENTRIES) {
                mappings(section, &[], &mut found);
            }
            found
        });
        old != new || new.values().any(|target| self.name(target, &Value::Null, place))
    }
}

fn parameters(template: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let section = template.get("parameters").or(template.get("Parameters"));
    section.and_then(Value::as_object).into_iter().flatten()
}

fn default<'a>(environment: &'a Environment, name: &str) -> Option<&'a Value> {
    environment.parameter_defaults.get(name).filter(|value| !value.is_null())
}

/// Collects what each path in a registry maps to. Hooks and restrictions change no member.
fn mappings<'a>(level: &'a Value, path: &[&'a str], found: &mut HashMap<Vec<&'a str>, &'a str>) {
    for (key, entry) in level.as_object().into_iter().flatten() {
        let path = [path, &[key.as_str()]].concat();
        match entry.as_str() {
            Some(_) if matches!(key.as_str(), "hooks" | "restricted_actions") => {}
            Some(target) => found.extend([(path, target)]),
            None => mappings(entry, &path, found),
        }
    }
}
