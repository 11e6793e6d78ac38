//! `OS::Heat::Delay`: takes time, so that what depends on it starts later.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Constraint, Map, Value};

use super::use_name_as_id;
use crate::{
    Context, Descriptor, Extensions, Failure, Fields, Instance, Property, Provider, Result, Run,
    Step, Suspend,
};

pub(super) struct Delay(Descriptor);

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
        let descriptor = Descriptor::new("OS::Heat::Delay", "Waits, and does nothing else.");
        Self(descriptor.properties(properties.map(Property::updatable)))
    }
}

#[async_trait]
impl Provider for Delay {
    fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions { suspension: self, ..Extensions::NONE }
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        self.update(cx, run).await?;
        // The engine deletes only what has an id.
        use_name_as_id(run);
        Ok(wait(run, "CREATE"))
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let longest = seconds(&run.instance.properties, 1.0);
        if longest > cx.stack().timeout.as_secs_f64() {
            let message =
                format!("{} maximum delay {longest}s exceeds stack timeout.", self.0.name);
            return Err(Failure::invalid(message));
        }
        Ok(Step::Done)
    }

    async fn delete(&self, _cx: &dyn Context, run: &mut Run) -> Result<Step> {
        Ok(wait(run, "DELETE"))
    }

    async fn reference(&self, _cx: &dyn Context, instance: &Instance) -> Result<Value> {
        Ok(instance.name.as_str().into())
    }
}

#[async_trait]
impl Suspend for Delay {
    async fn suspend(&self, _cx: &dyn Context, run: &mut Run) -> Result<Step> {
        Ok(wait(run, "SUSPEND"))
    }

    async fn resume(&self, _cx: &dyn Context, run: &mut Run) -> Result<Step> {
        Ok(wait(run, "RESUME"))
    }
}

/// The wait that has this share of the jitter.
fn seconds(properties: &Map, share: f64) -> f64 {
    let get = |key| properties.field(key).number();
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
