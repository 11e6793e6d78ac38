//! Decides which resources a stack has, what implements each, and in which order they come.

use indexmap::IndexMap;
use settle_template::{
    Error, ErrorKind, Faults, Parameters, Position, ResourceDefinition, suggestion,
};

use super::fault::{Fault, printable};
use super::graph::Graph;
use crate::{Blueprint, Catalog, Planned, Result, Siblings, Source};

const MAX_NAME_LENGTH: usize = 255;

/// How many resources of a cycle its error names.
const CYCLE_SHOWN: usize = 20;

/// What to do with a resource whose condition awaits a parameter.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Undecided {
    /// Treat it as present.
    Keep,
    /// Leave it out, so that a stack is not refused for a resource that it may never have.
    Skip,
}

impl Blueprint {
    pub(super) fn plan(
        catalog: &Catalog,
        source: Source,
        parameters: Parameters,
        undecided: Undecided,
    ) -> Result<Self, Error> {
        let mut faults = Faults::default();
        let blueprint = Self::plan_around(&mut faults, catalog, source, parameters, undecided)?;
        faults.into_result().map(|()| blueprint)
    }

    /// Leaves out what is at fault, so that the rest can be checked too.
    pub(super) fn plan_around(
        faults: &mut Faults,
        catalog: &Catalog,
        source: Source,
        parameters: Parameters,
        undecided: Undecided,
    ) -> Result<Self, Error> {
        let template = source.template.clone();
        let parameters = match &source.facade {
            Some(facade) => parameters.with_facade(facade.clone()),
            None => parameters,
        };
        let resources = IndexMap::with_capacity(template.resources.len());
        let (catalog, footprint) = (catalog.clone(), Default::default());
        let mut blueprint = Self { catalog, source, parameters, resources, footprint };
        for (name, definition) in &template.resources {
            let planned = faults.note(blueprint.plan_one(name, definition, undecided))?.flatten();
            blueprint.resources.extend(planned.map(|planned| (name.clone(), planned)));
        }
        let mut graph = blueprint.written_dependencies(faults)?;
        if let Some(cycle) = graph.cycle() {
            faults.note::<()>(Err(blueprint.circular(&cycle)))?;
        }
        blueprint.add_hidden_dependencies(&mut graph);
        for (node, before) in graph.into_dependencies().enumerate() {
            before.iter().for_each(|&other| blueprint.resources[other].dependents += 1);
            let names = before.into_iter().map(|node| blueprint.name_of(node).to_owned());
            blueprint.resources[node].depends_on = names.collect();
        }
        Ok(blueprint)
    }

    /// `None` if its condition turns it off.
    fn plan_one(
        &self,
        name: &str,
        definition: &ResourceDefinition,
        undecided: Undecided,
    ) -> Result<Option<Planned>, Error> {
        self.check_effort(definition.position)?;
        if !self.scope().enabled(&definition.condition)?.unwrap_or(undecided == Undecided::Keep) {
            return Ok(None);
        }
        self.check_name(name, definition)?;
        let planned = self
            .resolve(&self.source.environment, name, &definition.type_name)
            .map_err(|error| self.place(name, Fault::at(&["type"], error)))?;
        self.check_keys(name, &planned)?;
        Ok(Some(planned))
    }

    fn check_name(&self, name: &str, definition: &ResourceDefinition) -> Result<(), Error> {
        let cause = if name.chars().count() > MAX_NAME_LENGTH {
            format!("a resource's name has at most {MAX_NAME_LENGTH} characters")
        } else if name.contains('\0') {
            "a resource's name cannot hold NUL".to_owned()
        } else if self.source.template.parameters.contains_key(name) {
            "a parameter has the same name".to_owned()
        } else {
            return Ok(());
        };
        Err(self.refuse(ErrorKind::StackValidationFailed, name, definition.position, &cause))
    }

    /// From `depends_on` and from references. A resource that is turned off holds nothing back.
    fn written_dependencies(&self, faults: &mut Faults) -> Result<Graph, Error> {
        let dependencies = |name: &String| {
            let definition = self.definition(name);
            self.check_effort(definition.position)?;
            let declared = &self.source.template.resources;
            if let Some((other, position)) =
                definition.depends_on.iter().find(|(other, _)| !declared.contains_key(other))
            {
                let guess = suggestion(other, declared.keys().map(String::as_str));
                let cause =
                    format!("depends_on names {other:?}, which the template does not have{guess}");
                let kind = ErrorKind::InvalidTemplateReference;
                return Err(self.refuse(kind, name, *position, &cause));
            }
            let mut references = Vec::new();
            for expr in self.expressions(name) {
                references.extend(self.scope().references(expr)?);
            }
            if definition.external_id.is_some() && !definition.depends_on.is_empty() {
                let cause = "a resource with an external_id cannot depend on another";
                let kind = ErrorKind::InvalidExternalResourceDependency;
                return Err(self.refuse(kind, name, definition.position, cause));
            }
            let explicit = definition.depends_on.iter().map(|(other, _)| other);
            let names = explicit.chain(references.iter().map(|reference| &reference.resource));
            Ok(names.filter_map(|other| self.resources.get_index_of(other)).collect())
        };
        let or_none = |name| faults.note(dependencies(name)).map(Option::unwrap_or_default);
        self.resources.keys().map(or_none).collect::<Result<_, _>>().map(Graph::new)
    }

    fn add_hidden_dependencies(&self, graph: &mut Graph) {
        let sketch = |name: &str| self.sketch(name);
        let kinds = (self.resources.iter()).map(|(name, planned)| {
            (name.as_str(), planned.implementation.descriptor().name.as_str())
        });
        let siblings = Siblings::new(kinds, &sketch);
        for (node, planned) in self.resources.values().enumerate() {
            let find = planned.implementation.descriptor().implicit_dependencies;
            let hidden = find.map(|find| find(siblings.at(node), &siblings)).unwrap_or_default();
            if !hidden.is_empty() {
                let hidden = hidden.iter().filter_map(|name| self.resources.get_index_of(name));
                graph.add_unless_circular(node, hidden);
            }
        }
    }

    fn circular(&self, cycle: &[usize]) -> Error {
        let first = self.name_of(cycle[0]);
        let mut names: Vec<_> =
            cycle.iter().take(CYCLE_SHOWN).map(|&node| printable(self.name_of(node))).collect();
        if cycle.len() > CYCLE_SHOWN {
            names.push(format!("{} more", cycle.len() - CYCLE_SHOWN));
        }
        let cause = format!("circular dependency: {} -> {}", names.join(" -> "), printable(first));
        let position = self.definition(first).position;
        self.refuse(ErrorKind::CircularDependencyException, first, position, &cause)
    }

    fn name_of(&self, node: usize) -> &str {
        self.resources.get_index(node).map_or("", |(name, _)| name)
    }

    pub(super) fn refuse(
        &self,
        kind: ErrorKind,
        name: &str,
        position: Position,
        cause: &str,
    ) -> Error {
        let message = format!("resources.{}: {cause}", printable(name));
        Error::new(kind, message).at(position).in_file(&self.source.template.file)
    }
}
