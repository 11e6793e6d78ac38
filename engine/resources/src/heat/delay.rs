//! `OS::Heat::Delay`: takes time, so that what depends on it starts later.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Constraint, Map, Value};

use super::use_name_as_id;
use crate::lifecycle::{Context, Failure, Instance, ResourceType, Run, Step};
use crate::schema::{Property, Schema};

pub(super) struct Delay(Schema);

impl Delay {
    pub(super) fn new() -> Self {
        let amount = |name| Property::number(name).constraint(Constraint::range(Some(0.0), None));
        let action = Property::string("")
            .constraint(Constraint::allowed_values(["CREATE", "DELETE", "SUSPEND", "RESUME"]));
        let properties = [
            amount("min_wait").about("The shortest wait, in seconds.").default(0),
            amount("max_jitter").about("Up to this much is added to it, at random.").default(0),
            amount("jitter_multiplier").about("The seconds in a unit of jitter.").default(1.0),
            Property::list_of("actions", action)
                .about("The actions that wait.")
                .default(json!(["CREATE"])),
        ];
        let schema = Schema::new("OS::Heat::Delay", "Waits, and does nothing else.");
        Self(schema.properties(properties.map(Property::updatable)))
    }
}

#[async_trait]
impl ResourceType for Delay {
    fn schema(&self) -> &Schema {
        &self.0
    }

    fn acts_outside(&self) -> bool {
        false
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        self.update(cx, run).await?;
        // The engine deletes only what has an id.
        use_name_as_id(run);
        Ok(wait(run, "CREATE"))
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let longest = seconds(&run.instance.properties, 1.0);
        if longest > cx.stack().timeout.as_secs_f64() {
            let message =
                format!("{} maximum delay {longest}s exceeds stack timeout.", self.0.name);
            return Err(Failure::new("StackValidationFailed", message));
        }
        Ok(Step::Done)
    }

    async fn delete(&self, _cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        Ok(wait(run, "DELETE"))
    }

    async fn suspend(&self, _cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        Ok(wait(run, "SUSPEND"))
    }

    async fn resume(&self, _cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        Ok(wait(run, "RESUME"))
    }

    async fn reference(&self, _cx: &dyn Context, instance: &Instance) -> Result<Value, Failure> {
        Ok(instance.name.as_str().into())
    }
}

/// The wait that has this share of the jitter.
fn seconds(properties: &Map, share: f64) -> f64 {
    let get = |key| properties.get(key).and_then(Value::as_f64).unwrap_or_default();
    get("min_wait") + get("max_jitter") * get("jitter_multiplier") * share
}

/// The jitter is drawn in the first step, and kept as the action's progress.
fn wait(run: &mut Run, action: &str) -> Step {
    let properties = &run.instance.properties;
    let actions = properties.get("actions").and_then(Value::as_array);
    if !actions.is_some_and(|actions| actions.iter().any(|listed| listed == action)) {
        return Step::Done;
    }
    let total = run.progress.as_f64().unwrap_or_else(|| seconds(properties, rand::random()));
    run.progress = total.into();
    match Duration::try_from_secs_f64(total).unwrap_or_default().saturating_sub(run.elapsed) {
        Duration::ZERO => Step::Done,
        pause => Step::Wait { pause, on: format!("a delay of {total:.1} s") },
    }
}
