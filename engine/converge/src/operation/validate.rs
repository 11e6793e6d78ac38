//! Validate.

use std::cell::OnceCell;

use serde_json::Value;
use settle_resources::{Blueprint, Catalog, Source};
use settle_template::{Error, Resolved, Version, lint_environment, lint_template};

use crate::read::mask::Hidden;
use crate::{Interface, Result, Spec};

const MOST_WARNINGS: usize = 100;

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
    /// What is hardly meant in it.
    pub warnings: Vec<Error>,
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
        warnings: spec.warnings(catalog),
    })
}

impl Spec {
    /// What Heat accepts in it, and is hardly ever meant.
    pub fn warnings(&self, catalog: &Catalog) -> Vec<Error> {
        let source = OnceCell::new();
        let names = |path: &[&str]| {
            let source: &Source = source.get_or_init(|| self.parse().ok()).as_ref()?;
            let (mut template, mut environment) =
                (source.template.clone(), source.environment.clone());
            for name in path {
                let written = &template.resources.get(*name)?.type_name;
                let resolved = environment.resolve(name, written, &|it| catalog.get(it).is_some());
                let Ok(Resolved::Template(key)) = resolved else { return None };
                environment = environment.for_template(name, written).into();
                template = source.library.template(&key).ok()?;
            }
            Some(template.resources.keys().cloned().collect())
        };
        let is_template = |text: &str| Version::ALL.iter().any(|it| text.contains(it.section()));
        let files = self.files.iter().filter(|(_, text)| is_template(text));
        let templates = [(&self.template.name, &self.template.text)].into_iter().chain(files);
        let environments = self.environments.iter();
        (templates.flat_map(|(name, text)| lint_template(name, text)))
            .chain(environments.flat_map(|it| lint_environment(&it.name, &it.text, &names)))
            .take(MOST_WARNINGS)
            .collect()
    }

    /// Checks that a stack could be made of this, as far as can be without a database or a cloud.
    /// Unlike [`validate`], it wants a value for every parameter.
    pub fn check(&self, catalog: &Catalog) -> Result<()> {
        Blueprint::examine(catalog, self.parse()?, &self.parameters, None)?;
        Ok(())
    }
}
