//! `OS::Heat::TestResource`: takes time, fails and is replaced on request.
//!
//! It has no object, but says that it acts outside, so that the engine takes it along the same
//! path as a cloud resource. Its waits are measured from the action's start and never slept, so
//! they survive a change of worker.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use settle_template::{Constraint, Map, Value};

use super::use_name_as_id;
use crate::descriptor::Passes;
use crate::{
    Adoption, Backing, Before, Change, Context, Descriptor, Exported, Extensions, Failure, Fields,
    Health, Instance, Observe, Property, Provider, Result, Run, SecretFlow, Step,
};

/// Longer waits, and endless ones, are taken in pieces of this size.
const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 60 * 60);

/// The pause between two polls of a service.
const POLL: Duration = Duration::from_secs(1);

pub(super) struct TestResource(Descriptor);

impl TestResource {
    pub(super) fn new() -> Self {
        let delay =
            |name| Property::number(name).default(0).constraint(Constraint::range(Some(0.0), None));
        let updatable = [
            Property::string("value").about("The text to keep.").default("test_string"),
            Property::boolean("update_replace")
                .about("Whether a new value replaces the resource.")
                .default(false),
            Property::boolean("fail")
                .about("Whether a create or an update fails, after its wait.")
                .default(false),
            Property::number("wait_secs")
                .about("How long an action takes. If negative, it never ends.")
                .default(0),
            Property::map_of(
                "action_wait_secs",
                ["create", "update", "delete"].map(Property::number),
            )
            .about("Overrides wait_secs for each action named."),
            delay("attr_wait_secs")
                .about("How long reading the output takes, at the end of a create or an update."),
            delay("constraint_prop_secs")
                .about("How long checking takes, at the start of a create or an update."),
            Property::string("client_name")
                .about("A service to poll during waits: nova, neutron, glance or cinder.")
                .default(""),
            Property::string("entity_name")
                .about("The collection to ask it for, such as servers. Answers are ignored.")
                .default(""),
        ];
        let descriptor =
            Descriptor::new("OS::Heat::TestResource", "A resource for trying the engine out.")
                .backing(Backing::Outside)
                .secrets(SecretFlow::passes(Passes::ToAttribute("output")))
                .properties(updatable.map(Property::updatable))
                .properties([Property::string("update_replace_value")
                    .about("A change replaces the resource.")])
                .attributes([("output", "The text that was kept.")]);
        Self(descriptor)
    }
}

#[async_trait]
impl Provider for TestResource {
    fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions { observer: self, adoption: self, ..Extensions::NONE }
    }

    fn change(&self, before: Before<'_>, properties: &Map) -> Result<Change> {
        let asked =
            properties.field("update_replace").is_set() && differs(before.properties, properties);
        if asked { Ok(Change::Replace) } else { self.0.change(before, properties) }
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        use_name_as_id(run);
        let step = store(run, "create", duration_of("create", &run.instance.properties))?;
        Ok(polling(cx, &run.instance, step).await)
    }

    /// Only a new value takes time.
    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let properties = &run.instance.properties;
        let changed = differs(&run.former_properties, properties);
        let step =
            store(run, "update", if changed { duration_of("update", properties) } else { 0.0 })?;
        Ok(polling(cx, &run.instance, step).await)
    }

    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let seconds = duration_of("delete", &run.instance.properties);
        Ok(polling(cx, &run.instance, wait(run, "delete", seconds).unwrap_or(Step::Done)).await)
    }

    async fn read_attributes(&self, _cx: &dyn Context, run: &Run) -> Result<Map> {
        let output = run.instance.data.get("value").cloned().unwrap_or_default();
        Ok(Map::from_iter([("output".to_owned(), output)]))
    }
}

#[async_trait]
impl Observe for TestResource {
    fn may_replace(&self, _held: &Instance, properties: &Map) -> bool {
        properties.get("update_replace").is_some_and(crate::is_unknown)
    }

    async fn check(&self, _cx: &dyn Context, instance: &Instance) -> Result<Health> {
        let made = instance.physical_id.is_some();
        Ok(if made { Health::Healthy } else { Health::Broken("Resource not created".to_owned()) })
    }
}

impl Adoption for TestResource {
    fn export(&self, instance: &Instance) -> Map {
        instance.data.clone()
    }

    fn import(&self, instance: &mut Instance, exported: Exported<'_>) -> Result<()> {
        let value = exported.data.get("value").or(instance.properties.get("value"));
        instance.data.insert("value".to_owned(), value.cloned().unwrap_or_default());
        Ok(())
    }
}

/// Spends a wait on polling the service that the properties name, if there is a cloud.
async fn polling(cx: &dyn Context, instance: &Instance, step: Step) -> Step {
    let text = |key| instance.property(key).str();
    let (client, collection) = (text("client_name"), text("entity_name"));
    match step {
        Step::Wait { pause, on } if !client.is_empty() && !collection.is_empty() => {
            if let Ok(cloud) = cx.cloud().await {
                drop(cloud.has(client, collection, text("value")).await);
            }
            Step::Wait { pause: pause.min(POLL), on }
        }
        step => step,
    }
}

/// A step of a create or an update that takes `seconds`, before the other delays.
fn store(run: &mut Run, action: &str, seconds: f64) -> Result<Step> {
    let properties = &run.instance.properties;
    let fails = properties.field("fail").is_set();
    let delay = |key| properties.field(key).number();
    let reading = if fails { 0.0 } else { delay("attr_wait_secs") };
    if let Some(step) = wait(run, action, delay("constraint_prop_secs") + seconds + reading) {
        return Ok(step);
    }
    if fails {
        let message = format!("Test Resource failed {}", run.instance.name);
        return Err(Failure::new("ValueError", message));
    }
    let value = properties.get("value").cloned().unwrap_or_default();
    run.instance.data.insert("value".to_owned(), value);
    Ok(Step::Done)
}

/// What is left of a wait, if anything.
fn wait(run: &Run, action: &str, seconds: f64) -> Option<Step> {
    let total = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
    let pause = total.saturating_sub(run.elapsed).min(LONGEST_PAUSE);
    (!pause.is_zero()).then(|| {
        let on = if seconds.is_finite() {
            format!("a simulated {action} of {seconds} s")
        } else {
            format!("a simulated {action} that never ends")
        };
        Step::Wait { pause, on }
    })
}

/// In seconds, which may be infinite.
fn duration_of(action: &str, properties: &Map) -> f64 {
    let own = properties.get("action_wait_secs").and_then(|waits| waits.get(action));
    let seconds = own.or(properties.get("wait_secs")).and_then(Value::as_f64).unwrap_or_default();
    if seconds < 0.0 { f64::INFINITY } else { seconds }
}

/// Whether the value may be another than it was.
fn differs(former: &[Arc<Map>], properties: &Map) -> bool {
    former.iter().any(|held| held.get("value") != properties.get("value"))
}
