//! The deep check: everything that can be known about a tree before any of it exists.
//!
//! The walk visits each nested template where it is used, with what is known of its properties, and
//! each group through a sample of its members. It counts the resources that it passes, so the limit
//! on a tree's size bounds its time too.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::SystemTime;

use indexmap::IndexMap;
use settle_template::{
    Environment, Error, ErrorKind, Faults, Limits, Map, Partial, Template, Value,
};

use super::attributes::Lineage;
use super::compile::Undecided;
use super::effort::Effort;
use super::fault::Fault;
use crate::descriptor::entries;
use crate::{
    Blueprint, Descriptor, Failure, Invalid, Members, Needs, Planned, Result, Safeguard,
    Safeguards, Source,
};

/// How many bytes of properties the members of all of a tree's groups may have between them.
const MAX_COPIED: u64 = 512 << 20;

impl Blueprint {
    /// Checks every property that is known so far, and every attribute's name, in this stack and
    /// in all that would be nested in it.
    pub fn validate(&self) -> Result<Needs, Error> {
        let mut walk = Walk::new(self);
        walk.stack(self, Level { depth: 0, copies: 1 })?;
        if !self.source.environment.event_sinks.is_empty() {
            walk.needs.services.entry("message".into()).or_insert("event_sinks".into());
        }
        Ok(Needs { resources: walk.resources, ..walk.needs })
    }

    /// Holds a group to the tree's limits again, now that its properties have no holes and it is
    /// about to have `members`. This stack is one of `copies`, because it is inside groups itself.
    /// Answers with how many resources those groups then hold.
    pub fn check_group(
        &self,
        name: &str,
        properties: &Map,
        members: u64,
        copies: u64,
    ) -> Result<u64, Error> {
        let direct = copies.saturating_mul(members);
        let Some(planned) = self.resources.get(name) else { return Ok(direct) };
        let (environment, given) = (&self.source.environment, Value::from(properties.clone()));
        let (level, mut walk) = (Level { depth: 0, copies }, Walk::new(self));
        let checked = (Walk::new(self).count(direct))
            .and_then(|()| walk.resource(environment, name, planned, given.into(), level));
        // Any other fault is for the member that has it to report.
        let errors = checked.err().map(|fault| self.place(name, fault));
        let mut all = errors.iter().flat_map(Error::all);
        let refusal = all.find(|error| error.kind == ErrorKind::RequestLimitExceeded);
        refusal.cloned().map_or(Ok(direct.max(walk.resources)), Err)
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
    /// How many parts it has passed that cannot be seen yet, and so may make anything.
    unseen: usize,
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
        Self { root, needs, noted, resources: 0, copied: 0, effort, unseen: 0 }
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
            self.needs.services.entry("compute".into()).or_insert("Fn::GetAZs".into());
        }
        let keys = stack.resources.keys().filter_map(|name| stack.keys_without_lookups(name).ok());
        self.needs.external_ids.extend(keys.filter_map(|keys| keys.external_id));
        let Template { moved, resources, .. } = &*stack.source.template;
        self.needs.calls_for_preview |= !moved.is_empty()
            || resources.values().any(|it| it.import_id.is_some() || it.protect.is_some());
        self.needs.has_hidden_values |= !stack.parameters.secrets().is_empty();
        let mut follows_unseen = self.undecided(stack);
        let (mut has_unseen, mut safeguards) = (Vec::new(), stack.safeguards());
        let (mut names, mut dependents) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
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
            let (first_name, unseen) = (self.needs.used.len(), self.unseen);
            let walk =
                |given| self.resource(&stack.source.environment, name, planned, given, level);
            let walked = given.map(walk).transpose().map_err(|fault| stack.place(name, fault));
            has_unseen.extend((self.unseen > unseen).then_some(name));
            if !self.needs.safeguards.is_empty() {
                safeguards.entry(name.clone()).or_default().within =
                    std::mem::take(&mut self.needs.safeguards);
            }
            names.insert(name, first_name..self.needs.used.len());
            planned.depends_on.iter().for_each(|it| dependents.entry(it).or_default().push(name));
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
        self.needs.safeguards = safeguards;
        // Only a resource that waits for an unseen part can count on a name that this makes.
        follows_unseen
            .extend(has_unseen.into_iter().filter_map(|it| dependents.remove(it)).flatten());
        while let Some(name) = follows_unseen.pop() {
            self.needs.used[names.remove(name).unwrap_or_default()].fill(None);
            follows_unseen.extend(dependents.remove(name).unwrap_or_default());
        }
        faults.note(self.effort.try_outputs(&mut meter))?;
        stack.check_attributes(&kinds, &mut faults)?;
        stack.check_moves(&mut faults)?;
        faults.into_result()
    }

    /// Notes what the resources with undecided conditions may make. If that is anything at all, it
    /// answers with every resource, since what depends on them is not known.
    fn undecided<'b>(&mut self, stack: &'b Blueprint) -> Vec<&'b String> {
        let (Source { template, environment, .. }, unseen) = (&stack.source, self.unseen);
        for (name, it) in template.resources.iter().filter(|(name, _)| stack.is_undecided(name)) {
            let planned = self.root.resolve(environment, name, &it.type_name).ok();
            let is_leaf = |kind: &&Descriptor| {
                !kind.holds_stack() && kind.service.as_deref() != Some("orchestration")
            };
            match planned.as_ref().map(|it| it.implementation.descriptor()).filter(is_leaf) {
                Some(kind) => {
                    self.needs.made.extend(kind.provides.iter().map(|it| (it.0.clone(), None)))
                }
                None => self.unseen += 1,
            }
        }
        stack.resources.keys().filter(|_| self.unseen > unseen).collect()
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
        let mut loaded = planned.load(&self.root.source.library).map_err(Fault::Nested)?;
        let kind = loaded.implementation.descriptor();
        self.needs.note(kind);
        if !kind.reads_properties() {
            return Ok(vec![loaded]);
        }
        let properties = loaded.accept(given)?;
        self.needs.note_calls(kind, &properties);
        if kind.service.is_some() {
            self.needs.note_names(name, kind, &properties, level.copies);
        }
        let nesting = loaded.implementation.extensions().nesting;
        if let Some(remote) = nesting.remote(&properties) {
            let inherited =
                || (environment.for_child(name), self.root.source.library.files().clone());
            self.needs.remotes.entry(remote).or_insert_with(inherited);
            self.unseen += 1;
        }
        let mut lineage = Vec::new();
        if let Some(members) = nesting.members(&properties) {
            lineage = self.group(&environment.for_child(name), members, level)?;
        } else if let Some(template) = &loaded.template {
            let environment = environment.for_template(name, &planned.type_name);
            self.root.check_facade(&environment, planned, template).map_err(Fault::Nested)?;
            self.nested(template, environment, properties, level.below(1)?)?;
        } else if let Some(named) = nesting.named_template(&properties) {
            let template = self.root.source.library.template(&named.key).map_err(Fault::Nested)?;
            let environment = environment.for_template(name, &planned.type_name);
            self.nested(&template, environment, named.parameters, level.below(1)?)
                .map_err(|fault| fault.in_group(&[], &[named.parameters_property]))?;
            loaded.template = Some(template);
        } else {
            self.unseen += usize::from(kind.holds_stack());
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
        let (mut lineage, mut safeguards) = (Vec::new(), Safeguards::new());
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
            let within = std::mem::take(&mut self.needs.safeguards);
            safeguards.insert(sample.name, Safeguard { within, ..Safeguard::default() });
        }
        if let Some(first) =
            safeguards.values().next().filter(|first| safeguards.values().all(|it| it == *first))
        {
            safeguards = [(Safeguard::EACH_MEMBER.to_owned(), first.clone())].into();
        }
        safeguards.retain(|_, it| !it.within.is_empty());
        self.needs.safeguards = safeguards;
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
            let wrong = declared.find(|(_, parameter)| Some(parameter.position) == error.position);
            let unknown = || given.keys().find(|name| !template.parameters.contains_key(*name));
            match wrong.map(|(name, _)| name).or_else(unknown) {
                Some(name) => Fault::at(&["properties", name], error),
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
