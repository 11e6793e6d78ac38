//! The deep check: everything that can be known about a tree before any of it exists.
//!
//! The walk visits each nested template where it is used, with what is known of its properties, and
//! each group through a sample of its members. It counts the resources that it passes, so the limit
//! on a tree's size bounds its time too.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::SystemTime;

use indexmap::IndexMap;
use settle_template::{
    CustomCheck, Environment, Error, ErrorKind, Faults, Files, Limits, Map, Partial, Template,
    Value,
};

use super::attributes::Lineage;
use super::compile::Undecided;
use super::effort::Effort;
use super::fault::Fault;
use super::{Blueprint, Planned, Source};
use crate::lifecycle::{Failure, Members, ResourceType};
use crate::openstack::Remote;
use crate::schema::{Invalid, NameUse, entries};

/// How many bytes of properties the members of all of a tree's groups may have between them.
const MAX_COPIED: u64 = 512 << 20;

/// What a tree takes for granted, and only a cloud can confirm.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// The services that its types use, each with the name of the first such type.
    pub services: BTreeMap<&'static str, &'static str>,
    /// The roles that its types call for, likewise.
    pub roles: BTreeMap<&'static str, &'static str>,
    /// Its stacks in other regions, each with the environment and the files that it inherits.
    pub remotes: BTreeMap<Remote, (Environment, Files)>,
    /// Its parameters' constraints on things in the cloud, each value once.
    pub constraints: Vec<CustomCheck>,
    /// The objects that its resources stand for by `external_id`, at any depth.
    pub external_ids: BTreeSet<String>,
    /// Whether any of its parameters is hidden, so that messages must quote no property.
    pub(crate) has_hidden_values: bool,
    /// The names of cloud objects in its properties, by constraint and text.
    pub(crate) used: BTreeMap<(String, String), NameUse>,
    /// The names that it gives to objects, by constraint. `None` may be any.
    pub(crate) made: HashSet<(&'static str, Option<String>)>,
    /// Whether it has parts that cannot be seen yet, and so may make anything.
    pub(crate) is_open: bool,
}

impl Needs {
    fn note(&mut self, kind: &dyn ResourceType) {
        for (all, need) in [(&mut self.services, kind.service()), (&mut self.roles, kind.role())] {
            if let Some(need) = need {
                all.entry(need).or_insert(kind.schema().name);
            }
        }
    }

    /// Notes the names that a resource uses, and the one that it gives its object. A sample of a
    /// group's members does not show the names of the others.
    fn note_names(
        &mut self,
        resource: &str,
        kind: &dyn ResourceType,
        properties: &Partial,
        copies: u64,
    ) {
        let mut known =
            if let Value::Object(known) = without_holes(properties) { known } else { Map::new() };
        for key in ["name", "flavorid"] {
            let is_given = known.contains_key(key) || *properties == Partial::Unknown;
            if let Some(constraint) = kind.constraint().filter(|_| is_given) {
                let name = known.get(key).and_then(Value::as_str).filter(|_| copies == 1);
                self.made.insert((constraint, name.map(str::to_owned)));
            }
        }
        for name in kind.schema().names_in(&mut known) {
            let (constraint, text) = (name.constraint, name.text.clone());
            let place = format!("resources.{resource}.properties{}", name.place.replace('/', "."));
            self.used.entry((constraint.clone(), text.clone())).or_insert(NameUse {
                constraint,
                text,
                place,
            });
        }
    }

    /// The names that must exist beforehand, since nothing in the tree can make them.
    pub(crate) fn names(&self) -> impl Iterator<Item = &NameUse> {
        self.used.values().filter(|name| {
            let mut made =
                self.made.iter().filter(|(constraint, _)| *constraint == name.constraint);
            !self.is_open && !made.any(|(_, text)| text.as_ref().is_none_or(|it| *it == name.text))
        })
    }
}

impl Blueprint {
    /// Checks every property that is known so far, and every attribute's name, in this stack and
    /// in all that would be nested in it.
    pub fn validate(&self) -> Result<Needs, Error> {
        let mut walk = Walk::new(self);
        walk.stack(self, Level { depth: 0, copies: 1 })?;
        Ok(walk.needs)
    }

    /// Holds a group to the tree's limits again, now that its properties have no holes and it is
    /// about to have `members`. This stack is one of `copies`, because it is inside groups itself.
    pub fn check_group(
        &self,
        name: &str,
        properties: &Map,
        members: u64,
        copies: u64,
    ) -> Result<(), Error> {
        let Some(planned) = self.resources.get(name) else { return Ok(()) };
        let (environment, given) = (&self.source.environment, Value::from(properties.clone()));
        let level = Level { depth: 0, copies };
        let checked = Walk::new(self).count(copies.saturating_mul(members)).and_then(|()| {
            Walk::new(self).resource(environment, name, planned, given.into(), level)
        });
        // Any other fault is for the member that has it to report.
        let errors = checked.err().map(|fault| self.place(name, fault));
        let mut all = errors.iter().flat_map(Error::all);
        all.find(|error| error.kind == ErrorKind::RequestLimitExceeded).cloned().map_or(Ok(()), Err)
    }

    /// What is known so far of a resource's properties.
    fn given(&self, name: &str, planned: &Planned) -> Result<Partial, Error> {
        let properties = &self.definition(name).properties;
        if !self.reads_properties(name, planned)? {
            return Ok(Partial::Unknown);
        }
        if !properties.is_map() {
            let why = Invalid::new("must be written as a map, not as a call");
            return Err(self.place(name, Fault::Own(why.under("properties"))));
        }
        self.scope().preview(properties)
    }
}

struct Walk<'a> {
    root: &'a Blueprint,
    needs: Needs,
    /// The constraint and the value of each check in `needs`.
    noted: HashSet<(String, Value)>,
    resources: u64,
    /// The bytes that groups copy into their members.
    copied: u64,
    effort: Effort,
}

/// Where in the tree a stack is.
#[derive(Clone, Copy)]
struct Level {
    depth: usize,
    /// How many stacks it stands for, because it is inside groups.
    copies: u64,
}

impl Level {
    fn below(self, copies: u64) -> Result<Self, Fault> {
        let limit = Limits::get().nesting;
        if self.depth >= limit {
            return Err(exceeded(format!(
                "stacks are nested deeper than the limit of {limit}; does a template include itself?"
            )));
        }
        Ok(Self { depth: self.depth + 1, copies: self.copies.saturating_mul(copies) })
    }
}

impl<'a> Walk<'a> {
    fn new(root: &'a Blueprint) -> Self {
        let (needs, noted, effort) = Default::default();
        Self { root, needs, noted, resources: 0, copied: 0, effort }
    }

    fn count(&mut self, resources: u64) -> Result<(), Fault> {
        self.resources = self.resources.saturating_add(resources);
        let limit = Limits::get().resources;
        if self.resources > limit {
            return Err(exceeded(format!(
                "the stack and its nested stacks have more than the limit of {limit} resources"
            )));
        }
        Ok(())
    }

    fn copy(&mut self, properties: &Partial, copies: u64) -> Result<(), Fault> {
        self.copied = self.copied.saturating_add(weight(properties).saturating_mul(copies));
        if self.copied > MAX_COPIED {
            return Err(exceeded(format!(
                "the members of all groups have more than the limit of {} MiB of properties",
                MAX_COPIED >> 20
            )));
        }
        Ok(())
    }

    fn stack(&mut self, stack: &Blueprint, level: Level) -> Result<(), Error> {
        stack.parameters.check_expirations(SystemTime::now())?;
        if stack.source.template.asks_for_zones() {
            self.needs.services.entry("compute").or_insert("Fn::GetAZs");
        }
        let template = &stack.source.template;
        let keys = stack.resources.keys().filter_map(|name| stack.keys_without_lookups(name).ok());
        self.needs.external_ids.extend(keys.filter_map(|keys| keys.external_id));
        self.needs.has_hidden_values |= !stack.parameters.secrets().is_empty();
        self.needs.is_open |= template.resources.keys().any(|name| stack.is_undecided(name));
        let mut meter = self.effort.enter(stack);
        for check in stack.parameters.custom_constraints() {
            if self.noted.insert((check.constraint.clone(), check.value.clone())) {
                self.needs.constraints.push(check);
            }
        }
        let (mut kinds, mut faults) =
            (HashMap::with_capacity(stack.resources.len()), Faults::default());
        for (name, planned) in &stack.resources {
            let given = faults.note(stack.given(name, planned))?;
            faults.note(self.effort.count(&mut meter, stack.definition(name).position))?;
            let walk =
                |given| self.resource(&stack.source.environment, name, planned, given, level);
            let walked = given.map(walk).transpose().map_err(|fault| stack.place(name, fault));
            let lineage =
                match (faults.note(walked)?.flatten(), planned.load(&self.root.source.library)) {
                    (Some(lineage), _) => lineage,
                    (None, Ok(loaded)) => {
                        let given = stack
                            .given(name, planned)
                            .into_iter()
                            .filter(|it| *it != Partial::Unknown);
                        for fault in given.flat_map(|given| loaded.all_faults(given)) {
                            faults.note::<()>(Err(stack.place(name, fault)))?;
                        }
                        vec![loaded]
                    }
                    (None, Err(_)) => continue,
                };
            kinds.insert(name.as_str(), lineage);
        }
        faults.note(self.effort.try_outputs(&mut meter))?;
        stack.check_attributes(&kinds, &mut faults)?;
        faults.into_result()
    }

    fn resource(
        &mut self,
        environment: &Environment,
        name: &str,
        planned: &Planned,
        given: Partial,
        level: Level,
    ) -> Result<Lineage, Fault> {
        self.count(level.copies)?;
        let loaded = planned.load(&self.root.source.library).map_err(Fault::Nested)?;
        self.needs.note(&*loaded.implementation);
        if !loaded.implementation.reads_properties() {
            return Ok(vec![loaded]);
        }
        let properties = loaded.accept(given)?;
        let kind = &*loaded.implementation;
        if kind.service().is_some() {
            self.needs.note_names(name, kind, &properties, level.copies);
        }
        if let Some(remote) = loaded.implementation.remote(&properties) {
            let inherited =
                || (environment.for_child(name), self.root.source.library.files().clone());
            self.needs.remotes.entry(remote).or_insert_with(inherited);
            self.needs.is_open = true;
        }
        let mut lineage = Vec::new();
        if let Some(members) = loaded.implementation.members(&properties) {
            lineage = self.group(&environment.for_child(name), members, level)?;
        } else if let Some(template) = &loaded.template {
            let environment = environment.for_template(name, &planned.type_name);
            self.root.check_facade(&environment, planned, template).map_err(Fault::Nested)?;
            self.nested(template, environment, properties, level.below(1)?)?;
        } else {
            self.needs.is_open |= kind.holds_stack();
        }
        lineage.insert(0, loaded);
        Ok(lineage)
    }

    fn group(
        &mut self,
        environment: &Environment,
        Members { type_path, properties_path, samples }: Members,
        level: Level,
    ) -> Result<Lineage, Fault> {
        let alike = samples.windows(2).all(|pair| pair[0].type_name == pair[1].type_name);
        let mut lineage = Vec::new();
        for sample in samples {
            let level = level.below(sample.stands_for)?;
            // More copies than that are refused for their number, which says more.
            self.copy(&sample.properties, level.copies.min(Limits::get().resources))?;
            lineage = (self.root.resolve(environment, &sample.name, &sample.type_name))
                .map_err(|error| Fault::at(&["type"], error))
                .and_then(|member| {
                    self.resource(environment, &sample.name, &member, sample.properties, level)
                })
                .map_err(|fault| fault.in_group(type_path, properties_path))?;
        }
        Ok(if alike { lineage } else { Vec::new() })
    }

    fn nested(
        &mut self,
        template: &Arc<Template>,
        environment: Environment,
        properties: Partial,
        level: Level,
    ) -> Result<(), Fault> {
        // Properties of which nothing is known may set any parameter.
        let given: IndexMap<_, _> = entries(properties).unwrap_or_else(|_| {
            template.parameters.keys().map(|name| (name.clone(), Partial::Unknown)).collect()
        });
        // A parameter that is missing or wrong is the fault of the resource that sets it.
        let parameters = template.bind(&given, &environment, None).map_err(|error| {
            let mut declared = template.parameters.iter();
            match declared.find(|(_, parameter)| Some(parameter.position) == error.position) {
                Some((name, _)) => Fault::at(&["properties", name], error),
                None => Fault::Nested(error),
            }
        })?;
        let source = Source {
            template: template.clone(),
            environment: Arc::new(environment),
            library: self.root.source.library.clone(),
            facade: Some(Partial::Unknown),
        };
        let mut faults = Faults::default();
        Blueprint::plan_around(&mut faults, &self.root.catalog, source, parameters, Undecided::Skip)
            .and_then(|child| faults.note(self.stack(&child, level)))
            .and_then(|_| faults.into_result())
            .map_err(Fault::Nested)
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

/// About the length of what is known, as JSON.
fn weight(value: &Partial) -> u64 {
    match value {
        Partial::Unknown => 0,
        Partial::Known(value) => value.to_string().len() as u64,
        Partial::List(items) => items.iter().map(weight).sum(),
        Partial::Map(map) => map.iter().map(|(key, item)| key.len() as u64 + weight(item)).sum(),
    }
}

fn exceeded(message: String) -> Fault {
    Fault::Own(Invalid::from(Failure::new("RequestLimitExceeded", message)))
}
