//! `Settle::StackReference`: the outputs of another stack of the project.
//!
//! The engine reads that stack whenever it evaluates the resource, and adds the answer to the
//! properties. So a changed output is a changed property, for plans, secrets and dependents alike.

use std::time::Duration;

use async_trait::async_trait;
use settle_template::{Map, Value, python, select, suggestion};

use crate::descriptor::Passes;
use crate::{
    Before, Change, Context, Descriptor, Failure, Fields, Instance, Property, Provider, Result,
    Run, SecretFlow, Step,
};

/// The property that names the stack.
pub const STACK: &str = "stack";
/// Where the engine puts that stack's id. A stored name.
pub const STACK_ID: &str = "stack_id";
/// Where it puts that stack's outputs. A stored name.
pub const OUTPUTS: &str = "outputs";

pub(crate) struct StackReference(Descriptor);

impl StackReference {
    pub(crate) fn new() -> Self {
        let about =
            "Reads the outputs of another stack of the project, which cannot be deleted meanwhile.";
        let descriptor = Descriptor::new("Settle::StackReference", about)
            .properties([Property::string(STACK)
                .about("The stack's name or id.")
                .required()
                .updatable()])
            .attributes([(OUTPUTS, "Its outputs by name, as the latest update has read them.")])
            .secrets(SecretFlow::passes(Passes::ToAttribute(OUTPUTS)));
        Self(Descriptor { reads_stack: true, is_remade_on_adoption: true, ..descriptor })
    }
}

#[async_trait]
impl Provider for StackReference {
    fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    fn change(&self, before: Before<'_>, properties: &Map) -> Result<Change> {
        let is_same = !before.failed && before.properties.iter().all(|held| **held == *properties);
        Ok(if is_same { Change::None } else { Change::InPlace })
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let id = run.property(STACK_ID).str().to_owned();
        run.instance.physical_id = Some(id.clone());
        // First the record, by which a delete of that stack finds this one.
        if run.progress.is_null() {
            run.progress = true.into();
            return Ok(Step::Wait { pause: Duration::ZERO, on: "its record to be stored".into() });
        }
        cx.hold_stack(&id).await.map(|()| Step::Done)
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        self.create(cx, run).await
    }

    async fn attribute(&self, _: &dyn Context, it: &Instance, path: &[Value]) -> Result<Value> {
        let outputs = it.properties.field(OUTPUTS).value();
        // Null in place of an output that has gone could cost a dependent its object.
        if let (Some(all), Some(name)) = (outputs.as_object(), path.get(1).map(python::to_text))
            && !all.contains_key(&name)
        {
            let (stack, guess) = (
                it.properties.field(STACK).str(),
                suggestion(&name, all.keys().map(String::as_str)),
            );
            let message = format!("stack {stack} has no output {name:?} with a value{guess}");
            return Err(Failure::new("InvalidTemplateAttribute", message));
        }
        Ok(select(&Value::from_iter([(OUTPUTS, outputs.clone())]), path))
    }
}
