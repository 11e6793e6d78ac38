//! Validate.

use serde_json::Value;
use settle_resources::{Blueprint, Catalog};

use crate::read::mask::Hidden;
use crate::{Interface, Result, Spec};

/// What a sound template holds. Hidden values are masked.
#[derive(Clone, Debug)]
pub struct Validated {
    /// Its description and its parameters.
    pub interface: Interface,
    /// Its resources.
    pub resources: Vec<Declared>,
    /// The names of its outputs.
    pub outputs: Vec<String>,
    /// The merged environment, as Heat shows it.
    pub environment: Value,
}

/// A resource of a template.
#[derive(Clone, Debug)]
pub struct Declared {
    /// Its name.
    pub name: String,
    /// Its type, as written.
    pub type_name: String,
    /// The resources that come before it.
    pub depends_on: Vec<String>,
}

/// Checks a template as far as can be without a cloud. A parameter may be left without a value.
/// With `nested`, the answer has the interfaces of the nested stacks too.
pub fn validate(catalog: &Catalog, spec: &Spec, nested: bool) -> Result<Validated> {
    let blueprint = Blueprint::check(catalog, spec.parse()?, &spec.parameters)?;
    let source = blueprint.source();
    let hidden = Hidden::of(source);
    let mut given = source.environment.parameters.clone();
    given.extend(spec.parameters.clone());
    let outline = if nested { blueprint.outline()? } else { Vec::new() };
    let secrets = blueprint.parameters().secrets().into_iter().collect();
    let tree = (&*source.environment, &hidden);
    let mut environment = hidden.environment(source, &spec.parameters);
    // Heat shows a template that is used as a type as an entry of the registry.
    for planned in blueprint.resources().values() {
        if let Some(file) = planned.template.as_ref().filter(|file| **file == planned.type_name) {
            environment["resource_registry"][file] = file.as_str().into();
        }
    }
    Ok(Validated {
        interface: Interface::new(&source.template, &given, outline, tree, &secrets),
        resources: Vec::from_iter(blueprint.resources().iter().map(|(name, planned)| Declared {
            name: name.clone(),
            type_name: planned.type_name.clone(),
            depends_on: planned.depends_on.clone(),
        })),
        outputs: source.template.outputs.keys().cloned().collect(),
        environment,
    })
}

impl Spec {
    /// Checks that a stack could be made of this, as far as can be without a database or a cloud.
    /// Unlike [`validate`], it wants a value for every parameter.
    pub fn check(&self, catalog: &Catalog) -> Result<()> {
        Blueprint::examine(catalog, self.parse()?, &self.parameters, None)?;
        Ok(())
    }
}
