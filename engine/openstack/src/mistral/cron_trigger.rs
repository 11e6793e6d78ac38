//! `OS::Mistral::CronTrigger`. Its id is its name, and its marker a parameter of its runs.
//!
//! Mistral deletes a trigger after its last run. That is no drift, and no repair runs it again.

use async_trait::async_trait;
use reqwest::Method;
use serde_json::json;
use settle_resources::{Descriptor, Field, Fields, Instance, Property, Result, Run, Step};
use settle_template::{Constraint, Map, Value};

use super::execution::{as_text, parsed, workflow_field};
use crate::client::{Collection, MISTRAL};
use crate::properties::fixed_name;
use crate::shape::object::{Api, Hooks, Object, Proof};
use crate::shape::steps::name;

const TRIGGERS: Collection =
    Collection::new(MISTRAL, &["cron_triggers"], "cron_trigger", "cron_triggers")
        .identified_by("name");
const PARAMS: &str = "workflow_params";
const MARKER: &str = "settle_marker";
const REMAINING: &str = "remaining_executions";
/// The key, in the resource's data, of Mistral's own id. The name may pass to another trigger. A
/// stored name.
const UUID: &str = "uuid";

pub(super) fn resource_type() -> Object {
    let workflow = [
        Collection::WORKFLOWS.property("name").about("Its name or id.").required(),
        Property::map("input").about("Its input."),
    ];
    let descriptor = Descriptor::new("OS::Mistral::CronTrigger", "Runs a workflow on a schedule.")
        .properties([
            fixed_name(),
            Property::string("pattern")
                .about("The schedule.")
                .constraint(Constraint::custom("cron_expression")),
            Property::map_of("workflow", workflow).about("What it runs.").required(),
            Property::string("first_time").about("The first run, as YYYY-MM-DD hh:mm in UTC."),
            Property::integer("count").about("How many runs there are."),
        ])
        .attributes([
            ("next_execution_time", "When it runs next."),
            (REMAINING, "How many runs are left."),
        ]);
    Object::new(TRIGGERS, descriptor)
        .rename("first_time", "first_execution_time")
        .rename("count", REMAINING)
        .known_by(&["name"])
        .live(["next_execution_time", REMAINING])
        .hooks(CronTrigger)
}

struct CronTrigger;

#[async_trait]
impl Hooks for CronTrigger {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        given.at_least_one(&["pattern", "first_time"])
    }

    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        Proof::Marker {
            field: PARAMS,
            value: as_text(&json!({MARKER: run.marker})).into(),
            then: None,
        }
    }

    fn adjust(&self, body: &mut Map, run: &Run, _: Option<&Value>) -> Result<()> {
        if let Some(workflow) = body.remove("workflow") {
            let (name, input) =
                (workflow.field("name").str(), run.property("workflow").field("input"));
            body.insert(workflow_field(name).to_owned(), name.into());
            body.insert("workflow_input".to_owned(), as_text(input.value()).into());
        }
        Ok(())
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        let mut found = api.having("name", &name(run).into()).await?;
        found.retain(|trigger| parsed(trigger, PARAMS)[MARKER] == run.marker);
        Ok(found)
    }

    async fn show(&self, api: &Api<'_>, id: &str, me: &Instance) -> Result<Option<Value>> {
        let ends = me.property("count").is_set() || me.property("pattern").is_unset();
        let trigger = api.get(me.data.field(UUID).text().unwrap_or(id)).await?;
        Ok(trigger.or_else(|| ends.then(|| json!({"name": id, REMAINING: 0}))))
    }

    async fn configure(&self, _: &Api<'_>, run: &mut Run, trigger: &mut Value) -> Result<Step> {
        run.instance.data.extend(trigger.get("id").map(|id| (UUID.to_owned(), id.clone())));
        Ok(Step::Done)
    }

    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        match run.instance.data.field(UUID).text().map(|id| api.call(Method::DELETE, &[id])) {
            Some(delete) => api.delete_by(delete, run).await,
            None => api.delete(run).await,
        }
    }
}
