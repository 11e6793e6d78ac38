//! `AWS::CloudFormation::Stack`: a nested template that a property names.
//!
//! Its template is one of the tree's files, like any other. So it is fetched, if at all, with the
//! request, and a plan sees what an update will use.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Constraint, Partial, Value};

use super::{group, nested, template};
use crate::descriptor::Passes;
use crate::{
    AttributeNames, Backing, Child, ChildTemplate, Context, Descriptor, Extensions, Failure,
    Fields, Instance, NamedTemplate, Nesting, Property, Provider, Result, Run, SecretFlow, Step,
};

const URL: &str = "TemplateURL";
const PARAMETERS: &str = "Parameters";
const OUTPUTS: &str = "Outputs.";
const TIMEOUT: &str = "TimeoutInMinutes";

pub(super) struct CloudFormationStack(Descriptor);

impl CloudFormationStack {
    pub(super) fn new() -> Self {
        let about = "A nested stack. Each of its outputs is the attribute Outputs.NAME.";
        let descriptor = Descriptor::new("AWS::CloudFormation::Stack", about)
            .backing(Backing::Stack)
            .secrets(SecretFlow::passes(Passes::AsParameters(PARAMETERS)))
            .properties([
                Property::string(URL)
                    .about("Its template: one of the stack's files, or a URL that the server may fetch.")
                    .required()
                    .updatable(),
                Property::integer(TIMEOUT)
                    .about("How long its create or update may take, within the time of its parent.")
                    .constraint(Constraint::range(Some(1.0), None))
                    .updatable(),
                Property::map(PARAMETERS).about("The values of its parameters.").updatable(),
            ]);
        Self(Descriptor { attribute_names: AttributeNames::OutputsAfter(OUTPUTS), ..descriptor })
    }
}

#[async_trait]
impl Provider for CloudFormationStack {
    fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions { nesting: self, ..Extensions::NONE }
    }

    async fn create(&self, _: &dyn Context, run: &mut Run) -> Result<Step> {
        let given = &run.instance.properties;
        group::require_known(run, [URL, PARAMETERS].iter().filter_map(|name| given.get(*name)))?;
        let minutes = run.property(TIMEOUT).count();
        nested::converge(run, || {
            Ok(Child {
                template: ChildTemplate::File(run.property(URL).str().to_owned()),
                parameters: given
                    .get(PARAMETERS)
                    .and_then(Value::as_object)
                    .cloned()
                    .unwrap_or_default(),
                timeout: minutes.map(|minutes| Duration::from_secs(minutes.saturating_mul(60))),
            })
        })
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        self.create(cx, run).await
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value> {
        let Some((first, rest)) = path.split_first() else { return Ok(json!({})) };
        let name = nested::attribute_name(first);
        let output = name.strip_prefix(OUTPUTS).ok_or_else(|| {
            let message =
                format!("{:?} has no attribute {name:?}; write Outputs.NAME", instance.name);
            Failure::new("InvalidTemplateAttribute", message)
        })?;
        template::read_outputs(cx, instance, Some(output), rest).await
    }

    async fn reference(&self, cx: &dyn Context, instance: &Instance) -> Result<Value> {
        let Some(child) = &instance.physical_id else { return Ok(instance.name.as_str().into()) };
        Ok(template::arn(cx.child(child).await?.0).into())
    }
}

impl Nesting for CloudFormationStack {
    fn named_template(&self, properties: &Partial) -> Option<NamedTemplate> {
        Some(NamedTemplate {
            key: properties.field(URL).text()?.to_owned(),
            parameters: properties.field(PARAMETERS).partial().unwrap_or(json!({}).into()),
            parameters_property: PARAMETERS,
        })
    }
}
