//! Validate.

use settle_resources::{Blueprint, Catalog};

use crate::{Error, Spec};

/// What a sound template holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Validated {
    /// Its description.
    pub description: Option<String>,
    /// The names of its parameters.
    pub parameters: Vec<String>,
    /// The names of its resources.
    pub resources: Vec<String>,
    /// The names of its outputs.
    pub outputs: Vec<String>,
}

/// Checks a template as far as can be without a cloud. A parameter may be left without a value.
pub fn validate(catalog: &Catalog, spec: &Spec) -> Result<Validated, Error> {
    let blueprint = Blueprint::check(catalog, spec.parse()?, &spec.parameters)?;
    let template = &blueprint.source().template;
    Ok(Validated {
        description: template.description.clone(),
        parameters: template.parameters.keys().cloned().collect(),
        resources: blueprint.resources().keys().cloned().collect(),
        outputs: template.outputs.keys().cloned().collect(),
    })
}

impl Spec {
    /// Checks that a stack could be made of this, as far as can be without a database or a cloud.
    /// Unlike [`validate`], it wants a value for every parameter.
    pub fn check(&self, catalog: &Catalog) -> Result<(), Error> {
        Blueprint::compile(catalog, self.parse()?, &self.parameters, None)?.validate()?;
        Ok(())
    }
}
