//! The sensitivity of a record, also of one that is older than marks.
//!
//! Such a record is evaluated again from its stack's template. Where that gives the stored value,
//! the marks that it gives are the value's. Whatever else is stored may be secret. The next update
//! stores marks with every record that it keeps.

use serde_json::Value;
use settle_resources::{Blueprint, Failure};
use settle_schema::{Output, Resource};
use settle_template::Marks;

use super::{Current, Secrets, StackContext};
use crate::sensitivity::{
    CONFIGS, EXTERNAL_ID, Evaluation, FORMER, MEMBERS, METADATA, PROPERTIES, Sensitivity,
};
use crate::{BoxResult, Result};

/// How many records in a row are evaluated for each other's sake. A thread's stack must hold them.
const DEEPEST: usize = 12;

impl StackContext {
    /// What is secret in one of the stack's resources.
    pub(crate) async fn sensitivity(&self, resource: &Resource) -> Result<Sensitivity> {
        match Sensitivity::stored(resource) {
            Some(stored) => Ok(stored),
            None if self.depth >= DEEPEST => Ok(Sensitivity::total()),
            None => self.derived(resource).await,
        }
    }

    /// What is secret in one of the stack's stored outputs.
    pub(crate) async fn output_sensitivity(&self, output: &Output) -> Result<Sensitivity> {
        match &output.sensitive {
            Some(stored) => Ok(stored.into()),
            None => Ok(self.derive_output(output).await.unwrap_or_else(|_| Sensitivity::total())),
        }
    }

    /// What is secret in all that the stack's parent has given it.
    pub(crate) async fn inherited(&self) -> Result<Sensitivity> {
        match &self.stack.definition.sensitive {
            Some(stored) => Ok(stored.into()),
            None if self.stack.parent.is_none() || self.stack.snapshot.is_some() => {
                Ok(Sensitivity::default())
            }
            None => self.derive_inherited().await,
        }
    }

    fn derived<'a>(&'a self, resource: &'a Resource) -> BoxResult<'a, Sensitivity> {
        Box::pin(async move {
            let deeper = Self { depth: self.depth + 1, ..self.with(Secrets::Given) };
            let derive =
                || async { deeper.derive(resource).await.unwrap_or_else(|_| Sensitivity::total()) };
            Ok(self.memory.derived(resource.id).get_or_init(derive).await.clone())
        })
    }

    async fn derive(&self, resource: &Resource) -> Result<Sensitivity, Failure> {
        let (blueprint, inherited) = (self.blueprint().await?, self.inherited().await?);
        let (name, known) = (&resource.name, &mut Current::new());
        let mut evaluation = Evaluation::new(&inherited);
        let keys = self.evaluate(known, &mut evaluation, Blueprint::keys, name).await?;
        let properties = self.evaluate(known, &mut evaluation, Blueprint::properties, name).await?;
        let (flow, options) =
            (self.engine.catalog().secrets(&resource.implementation), &resource.options);
        let own = evaluation.of_resource(&blueprint, name, &properties);
        let own = self.complete(own, (name, flow), &properties, keys.external_id.is_some()).await?;

        let others = Marks::between_maps(&resource.properties, &properties);
        let other_configs = flow.configs(&resource.properties) != flow.configs(&properties);
        let unexplained = Marks::of([
            (MEMBERS, flow.members(&others, Some(&Marks::None))),
            (CONFIGS, Marks::whole_if(other_configs)),
            (PROPERTIES, others),
            (FORMER, Marks::Whole),
            (METADATA, Marks::between_maps(&options.metadata, &keys.metadata)),
            ("update_policy", Marks::between_maps(&options.update_policy, &keys.update_policy)),
            (EXTERNAL_ID, Marks::whole_if(options.external_id != keys.external_id)),
        ]);
        Ok(Sensitivity { marks: own.marks.and(&unexplained), ..own })
    }

    fn derive_output<'a>(&'a self, output: &'a Output) -> BoxResult<'a, Sensitivity, Failure> {
        Box::pin(async move {
            let (blueprint, inherited) = (self.blueprint().await?, self.inherited().await?);
            let (mut evaluation, known) = (Evaluation::new(&inherited), &mut Current::new());
            let value: Value =
                self.evaluate(known, &mut evaluation, Blueprint::output, &output.key).await?;
            let own = evaluation.of_output(&blueprint, &output.key);
            Ok(Sensitivity { marks: own.marks.and(&Marks::between(&output.value, &value)), ..own })
        })
    }

    fn derive_inherited(&self) -> BoxResult<'_, Sensitivity> {
        Box::pin(async move {
            let Some(parent) = &self.stack.parent else { return Ok(Sensitivity::default()) };
            let outer = self.with(Secrets::Given).nested(&parent.stack.to_string()).await?;
            let names = Vec::from_iter(parent.path.last().map(String::as_str));
            let id = Some(self.stack.id.to_string());
            let named = outer.resources_named(&names).await?;
            // A holder whose action has not completed may have other properties than it has handed on.
            let has_handed_on = |it: &Resource| it.former_properties.is_empty();
            let holder = named.iter().find(|it| it.object.physical_id == id && has_handed_on(it));
            let (Some(holder), Ok(blueprint)) = (holder, outer.blueprint().await) else {
                return Ok(Sensitivity::total());
            };
            let flow = self.engine.catalog().secrets(&holder.implementation);
            Ok(outer.inherited().await?.below(&blueprint, &outer.sensitivity(holder).await?, flow))
        })
    }
}
