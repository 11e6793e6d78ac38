//! What a tree needs of its cloud.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::Value;
use settle_template::{CustomCheck, Environment, Files, Map, Partial};

use crate::{Descriptor, Field, Fields, NameUse, Remote, Safeguards};

/// What a tree takes for granted, and only a cloud can confirm.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// How many resources it has, as far as that is known before it runs.
    pub resources: u64,
    /// The services that its types use, each with the name of the first such type.
    pub services: BTreeMap<String, String>,
    /// The names of its types.
    pub types: BTreeSet<String>,
    /// The roles that its types call for, likewise.
    pub roles: BTreeMap<String, String>,
    /// Its stacks in other regions, each with the environment and the files that it inherits.
    pub remotes: BTreeMap<Remote, (Environment, Files)>,
    /// Its parameters' constraints on things in the cloud, each value once.
    pub constraints: Vec<CustomCheck>,
    /// The objects that its resources stand for by `external_id`, at any depth.
    pub external_ids: BTreeSet<String>,
    /// Those of its resources at any depth.
    pub safeguards: Safeguards,
    /// Whether any of its templates has `moved`, `import_id` or `protect`. What those refuse only a
    /// preview can tell before anything is touched.
    pub calls_for_preview: bool,
    /// Whether it configures a plug-in. Only a preview can tell what lies within the objects of that.
    pub configures_plugins: bool,
    /// Whether any of its parameters is hidden, so that messages must quote no property.
    pub has_hidden_values: bool,
    /// The names of cloud objects in its properties. `None` is one that an unseen part may make.
    pub(crate) used: Vec<Option<NameUse>>,
    /// The names that it gives to objects, by constraint. `None` may be any.
    pub(crate) made: HashSet<(String, Option<String>)>,
}

impl Needs {
    pub(super) fn note(&mut self, kind: &Descriptor) {
        self.configures_plugins |= kind.is_configuration();
        if !self.types.contains(&kind.name) {
            self.types.insert(kind.name.clone());
        }
        for (all, need) in [(&mut self.services, &kind.service), (&mut self.roles, &kind.role)] {
            if let Some(need) = need.as_ref().filter(|need| !all.contains_key(*need)) {
                all.insert(need.clone(), kind.name.clone());
            }
        }
    }

    /// Notes the services that only some properties need.
    pub(super) fn note_calls(&mut self, kind: &Descriptor, properties: &Partial) {
        for property in kind.properties.iter().filter(|it| !properties.field(it.name()).is_unset())
        {
            // A group's sample may know nothing at all, and its members are not to need a cloud for that.
            if let Some((service, value)) =
                property.service.as_ref().filter(|_| *properties != Partial::Unknown)
                && value.as_ref().is_none_or(|it| properties.field(property.name()).str() == it)
            {
                self.services.entry(service.clone()).or_insert_with(|| kind.name.clone());
            }
        }
    }

    /// Notes the names that a resource uses, and the one that it gives its object. A sample of a
    /// group's members does not show the names of the others.
    pub(super) fn note_names(
        &mut self,
        resource: &str,
        kind: &Descriptor,
        properties: &Partial,
        copies: u64,
    ) {
        let mut known =
            if let Value::Object(known) = without_holes(properties) { known } else { Map::new() };
        for (constraint, key) in &kind.provides {
            let given =
                key.as_ref().map_or(Field::Partly(&Partial::Unknown), |key| properties.field(key));
            if given.is_set() || given.is_hole() {
                let name = given.text().filter(|_| copies == 1);
                self.made.insert((constraint.clone(), name.map(str::to_owned)));
            }
        }
        for name in kind.names_in(&mut known) {
            let (constraint, text) = (name.constraint, name.text.clone());
            let place = format!("resources.{resource}.properties{}", name.place.replace('/', "."));
            self.used.push(Some(NameUse { constraint, text, place }));
        }
    }

    /// The names that must exist beforehand, since nothing in the tree can make them.
    pub fn names(&self) -> impl Iterator<Item = &NameUse> {
        let mut seen = HashSet::new();
        let distinct =
            self.used.iter().flatten().filter(move |it| seen.insert((&it.constraint, &it.text)));
        distinct.filter(|name| {
            let mut made =
                self.made.iter().filter(|(constraint, _)| *constraint == name.constraint);
            !made.any(|(_, text)| text.as_ref().is_none_or(|it| *it == name.text))
        })
    }
}

/// What is known, with null for the rest.
fn without_holes(value: &Partial) -> Value {
    match value {
        Partial::Unknown => Value::Null,
        Partial::Known(value) => value.clone(),
        Partial::List(items) => items.iter().map(without_holes).collect(),
        Partial::Map(map) => map.iter().map(|(key, item)| (key, without_holes(item))).collect(),
    }
}
