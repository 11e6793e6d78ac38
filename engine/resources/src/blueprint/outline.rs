//! The nested stacks that a template would have, and what each would be given.

use std::sync::Arc;

use indexmap::IndexMap;
use settle_template::{Environment, Error, ErrorKind, Map, Partial, Template};

use super::compile::Undecided;
use crate::descriptor::entries;
use crate::{Blueprint, Planned, Result, Source};

/// How many nested stacks an outline may have.
const MAX_STACKS: usize = 2000;

/// A nested stack to be. A group is shown with its first member alone.
pub struct Outline {
    /// The name of the resource that holds it.
    pub name: String,
    /// That resource's type, as written.
    pub type_name: String,
    /// Its template. A group has none.
    pub template: Option<Arc<Template>>,
    /// The values that are known to be passed to its parameters. They are not masked.
    pub given: Map,
    /// The texts that would give its own hidden values away.
    pub secrets: Vec<String>,
    /// The stacks within it.
    pub nested: Vec<Outline>,
}

impl Blueprint {
    /// Its nested stacks. It must have passed [`validate`](Self::validate), which bounds their
    /// depth and reports their faults.
    pub fn outline(&self) -> Result<Vec<Outline>, Error> {
        self.outline_all(&mut 0)
    }

    fn outline_all(&self, count: &mut usize) -> Result<Vec<Outline>, Error> {
        let mut found = Vec::new();
        for (name, planned) in &self.resources {
            if planned.implementation.descriptor().reads_properties() {
                let given = self.scope().preview(&self.definition(name).properties)?;
                let environment = &self.source.environment;
                found.extend(self.outline_one(environment, name, planned, given, count)?);
            }
        }
        Ok(found)
    }

    fn outline_one(
        &self,
        environment: &Environment,
        name: &str,
        planned: &Planned,
        given: Partial,
        count: &mut usize,
    ) -> Result<Option<Outline>, Error> {
        let loaded = planned.load(&self.source.library)?;
        let Ok(properties) = loaded.accept(given) else { return Ok(None) };
        let mut outline = Outline {
            name: name.to_owned(),
            type_name: planned.type_name.clone(),
            template: loaded.template.clone(),
            given: Map::new(),
            secrets: Vec::new(),
            nested: Vec::new(),
        };
        if let Some(members) = loaded.implementation.extensions().nesting.members(&properties) {
            let environment = environment.for_child(name);
            if let Some(first) = members.samples.into_iter().next() {
                let member = self.resolve(&environment, &first.name, &first.type_name)?;
                let (name, given) = (&first.name, first.properties);
                outline.nested.extend(self.outline_one(
                    &environment,
                    name,
                    &member,
                    given,
                    count,
                )?);
            }
        } else if let Some(template) = loaded.template {
            let given: IndexMap<_, _> = entries(properties).unwrap_or_else(|_| {
                template.parameters.keys().map(|name| (name.clone(), Partial::Unknown)).collect()
            });
            let environment = Arc::new(environment.for_template(name, &planned.type_name));
            let parameters = template.bind(&given, &environment, None)?;
            let known =
                given.iter().filter_map(|(name, it)| Some((name.clone(), it.known()?.clone())));
            (outline.given, outline.secrets) = (known.collect(), parameters.secrets());
            let source = Source {
                template,
                environment,
                library: self.source.library.clone(),
                facade: None,
            };
            let child = Self::plan(&self.catalog, source, parameters, Undecided::Skip)?;
            outline.nested = child.outline_all(count)?;
        } else {
            return Ok(None);
        }
        *count += 1;
        if *count > MAX_STACKS {
            let message = format!("there are more than {MAX_STACKS} nested stacks to show");
            return Err(Error::new(ErrorKind::RequestLimitExceeded, message));
        }
        Ok(Some(outline))
    }
}
