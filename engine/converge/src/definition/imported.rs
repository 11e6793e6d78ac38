//! Compiling the definitions that Heat has stored.
//!
//! They are not validated in depth: a stack that exists must come over, even if it could not be made today.

use std::sync::Arc;

use settle_resources::{Blueprint, Child, Source};
use settle_schema::{Definition, Resource, heat};
use settle_template::{Identity, Value};

use super::{Document, Spec};
use crate::transition::Start;
use crate::{Engine, Error, Result};

/// A definition, what it compiles to, and the texts that it refers to.
pub(crate) struct Compiled {
    pub(crate) definition: Definition,
    pub(crate) blueprint: Arc<Blueprint>,
    pub(crate) contents: Vec<(settle_schema::Digest, Arc<str>)>,
}

impl Compiled {
    fn of((start, blueprint): (Start, Blueprint)) -> Result<Self> {
        let definition = start.definition.ok_or_else(|| Error::Internal("no definition".into()))?;
        Ok(Self { definition, blueprint: blueprint.into(), contents: start.contents })
    }
}

impl Spec {
    /// What Heat was given, with `template` as the text of its template.
    pub(crate) fn from_heat(stored: &heat::Template, template: Document) -> Self {
        let mut environment = stored.environment.clone();
        let mut parameters = match environment.shift_remove("parameters") {
            Some(Value::Object(parameters)) => parameters,
            _ => Default::default(),
        };
        let declared = ["parameters", "Parameters"].map(|key| stored.template.get(key));
        parameters.retain(|name, _| declared.iter().flatten().any(|it| it.get(name).is_some()));
        let text = Value::Object(environment).to_string();
        let environments = vec![Document { name: "environment".into(), text }];
        Self { template, environments, files: (*stored.files).clone(), parameters }
    }
}

impl Engine {
    /// A stack from its own template, environment and files. A nested one has its parent's definition,
    /// and the resource that holds it.
    pub(crate) fn compile_imported(
        &self,
        spec: Spec,
        identity: &Identity,
        outer: Option<(&Definition, &Resource)>,
    ) -> Result<Compiled> {
        let facade = outer.map(|(_, holder)| super::nested::facade(holder));
        let source = Source { facade: facade.clone().map(Into::into), ..spec.parse()? };
        let blueprint =
            Blueprint::compile(self.catalog(), source, &spec.parameters, Some(identity))?;
        let external_ids = match outer {
            Some((outer, _)) => outer.external_ids.clone(),
            None => blueprint.validate().map(|needs| needs.external_ids).unwrap_or_default(),
        };
        let start = self.start_from(spec, &blueprint, external_ids)?;
        let mut compiled = Compiled::of((start, blueprint))?;
        if let Some((outer, _)) = outer {
            let own = &mut compiled.definition;
            own.secrets.0.extend(outer.secrets.0.iter().cloned());
            (own.facade, own.event_sinks) = (facade, outer.event_sinks.clone());
        }
        Ok(compiled)
    }

    /// A nested stack, exactly as an update of its holder would define it.
    pub(crate) fn compile_imported_child(
        &self,
        outer: &Compiled,
        holder: &Resource,
        (child, timeout_secs): (Child, u64),
        identity: &Identity,
    ) -> Result<Compiled> {
        let (source, inherited) =
            (outer.blueprint.source(), (outer.definition.clone(), timeout_secs));
        Compiled::of(self.compile_child(source, &[], inherited, holder, child, identity)?)
    }
}
