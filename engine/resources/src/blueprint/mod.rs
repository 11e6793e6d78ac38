//! One stack's template, bound to its parameters and resolved against a catalog.
//!
//! The work comes in three sizes. [`Blueprint::compile`] does what every worker needs for every
//! stack, in time linear in the template. [`Blueprint::validate`] looks deep, through all nested
//! stacks to be, and runs once before anything is stored. [`Blueprint::properties`] checks one
//! resource again when its last holes are filled. None of them does any I/O.

mod attributes;
mod compile;
mod effort;
mod facade;
mod fault;
mod graph;
mod keys;
mod preview;

mod marks;
mod moves;
mod needs;
mod outline;
mod resolve;
mod sketch;
#[cfg(test)]
mod tests;
mod validate;

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use settle_template::{
    Answers, Error, ErrorKind, Evaluated, Faults, Identity, Map, Parameters, Partial,
    ResourceDefinition, Scope, Value,
};

use crate::{Catalog, Provider, Result, Source};
use compile::Undecided;

pub use keys::{Keys, Safeguard, Safeguards};

pub use needs::Needs;
pub use outline::Outline;

/// A template whose parameters, types and dependencies are settled.
pub struct Blueprint {
    catalog: Catalog,
    source: Source,
    parameters: Parameters,
    resources: IndexMap<String, Planned>,
    footprint: OnceLock<usize>,
}

/// A resource that the stack is to have.
#[derive(Clone)]
pub struct Planned {
    /// Its type, as written.
    pub type_name: String,
    /// What the environment and the catalog make of that.
    pub implementation: Arc<dyn Provider>,
    /// For a nested template, its key among the files.
    pub template: Option<String>,
    /// The resources that come before it, each once, in template order.
    pub depends_on: Vec<String>,
    /// How many have it among theirs.
    pub dependents: usize,
}

impl Blueprint {
    /// Binds the parameters, drops the resources whose condition is false, resolves the types of
    /// the others and finds their dependencies.
    pub fn compile(
        catalog: &Catalog,
        source: Source,
        given: &Map,
        identity: Option<&Identity>,
    ) -> Result<Self, Error> {
        let parameters = source.template.bind(&known(given), &source.environment, identity)?;
        Self::plan(catalog, source, parameters, Undecided::Keep)
    }

    /// Compiles and validates a template for which no stack is to be made. A parameter without a
    /// value is unknown instead of an error, and a resource whose condition awaits one is checked.
    pub fn check(catalog: &Catalog, source: Source, given: &Map) -> Result<Self, Error> {
        let Source { template, environment, .. } = &source;
        let mut values = known(given);
        for (name, parameter) in &template.parameters {
            let sources = [given, &environment.parameters, &environment.parameter_defaults];
            let candidates = sources.iter().filter_map(|source| source.get(name));
            if candidates.chain(&parameter.default).all(Value::is_null) {
                values.insert(name.clone(), Partial::Unknown);
            }
        }
        let parameters = template.bind(&values, environment, None)?;
        Ok(Self::plan_and_validate(catalog, source, parameters)?.0)
    }

    /// Compiles and [validates](Self::validate), and finds the faults of both in one go.
    pub fn examine(
        catalog: &Catalog,
        source: Source,
        given: &Map,
        identity: Option<&Identity>,
    ) -> Result<(Self, Needs), Error> {
        let parameters = source.template.bind(&known(given), &source.environment, identity)?;
        Self::plan_and_validate(catalog, source, parameters)
    }

    fn plan_and_validate(
        catalog: &Catalog,
        source: Source,
        parameters: Parameters,
    ) -> Result<(Self, Needs), Error> {
        let mut faults = Faults::default();
        let blueprint =
            Self::plan_around(&mut faults, catalog, source, parameters, Undecided::Keep)?;
        let needs = faults.note(blueprint.validate())?.unwrap_or_default();
        faults.into_result().map(|()| (blueprint, needs))
    }

    /// What it was compiled from.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// About how much memory it takes.
    pub fn footprint(&self) -> usize {
        let planned = self.resources.len() * 512;
        *self
            .footprint
            .get_or_init(|| self.source.footprint() + self.parameters.footprint() + planned)
    }

    /// The values of its parameters.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// Its resources, in template order.
    pub fn resources(&self) -> &IndexMap<String, Planned> {
        &self.resources
    }

    /// A resource's properties: evaluated, converted and checked, with defaults.
    pub fn properties(&self, name: &str, answers: &Answers) -> Result<Evaluated<Map>, Error> {
        let planned = self.resources.get(name).ok_or_else(|| self.lacks("resource", name))?;
        if !self.reads_properties(name, planned)? {
            return Ok(Evaluated::Value(Map::new()));
        }
        let definition = self.definition(name);
        let given = match self.scope().evaluate(&definition.properties, answers)? {
            Evaluated::Value(given) => given,
            Evaluated::Needs(lookups) => return Ok(Evaluated::Needs(lookups)),
        };
        self.accept(name, planned, given).map(Evaluated::Value)
    }

    /// The same for properties that Heat has evaluated.
    pub fn imported_properties(&self, name: &str, given: Map) -> Result<Map, Error> {
        let planned = self.resources.get(name).ok_or_else(|| self.lacks("resource", name))?;
        match self.reads_properties(name, planned)? {
            true => self.accept(name, planned, given.into()),
            false => Ok(Map::new()),
        }
    }

    fn accept(&self, name: &str, planned: &Planned, given: Value) -> Result<Map, Error> {
        let accepted = planned.load(&self.source.library)?.accept(given.into());
        match accepted.map_err(|fault| self.place(name, fault))? {
            Partial::Known(Value::Object(properties)) => {
                Ok(self.described(name, planned, properties))
            }
            _ => Err(self.lacks("map of properties for", name)),
        }
    }

    /// Some types take their `description` from the resource's own.
    fn described(&self, name: &str, planned: &Planned, mut properties: Map) -> Map {
        if let Some(description) = &self.definition(name).description
            && planned.implementation.descriptor().inherits_description()
        {
            properties.entry("description").or_insert_with(|| description.as_str().into());
        }
        properties
    }

    /// An output's value, which is null if its condition is false.
    pub fn output(&self, name: &str, answers: &Answers) -> Result<Evaluated<Value>, Error> {
        let output = self.source.template.outputs.get(name);
        let output = output.ok_or_else(|| self.lacks("output", name))?;
        if self.scope().enabled(&output.condition)? == Some(false) {
            return Ok(Evaluated::Value(Value::Null));
        }
        self.scope().evaluate(&output.value, answers)
    }

    fn scope(&self) -> Scope<'_> {
        Scope {
            template: &self.source.template,
            parameters: &self.parameters,
            files: self.source.library.files(),
        }
    }

    /// Of a resource that is in `self.resources`.
    fn definition(&self, name: &str) -> &ResourceDefinition {
        &self.source.template.resources[name]
    }

    fn lacks(&self, what: &str, name: &str) -> Error {
        let message = format!("the stack has no {what} {name:?}");
        Error::new(ErrorKind::InvalidTemplateReference, message).in_file(&self.source.template.file)
    }
}

fn known(values: &Map) -> IndexMap<String, Partial> {
    values.iter().map(|(name, value)| (name.clone(), value.clone().into())).collect()
}
