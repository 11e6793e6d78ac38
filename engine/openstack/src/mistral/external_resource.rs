//! `OS::Mistral::ExternalResource`: something that workflows make, change and delete.
//!
//! An action begins only once the run of the one before has ended, so that it gets what that has
//! given, and no delete overtakes a create.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Adoption, Before, Change, Context, Descriptor, Existing, Exported, Extensions, Failure, Field,
    Fields, Finding, Instance, Observe, Property, Provider, Result, Run, Step, Suspend,
};
use settle_template::{Map, Value, python, select};

use super::execution::{EXECUTIONS, Request, has_ended, parsed};
use crate::client::{Cloud, Collection, MISTRAL};
use crate::shape::in_service;
use crate::shape::steps::{MAX_NAME_CHARS, WORKED, name, note, noted, store, wait};

const ACTIONS: [&str; 5] = ["CREATE", "UPDATE", "SUSPEND", "RESUME", "DELETE"];
const REPLACING: &str = "replace_on_change_inputs";
const ALWAYS: &str = "always_update";

/// The keys, in its data, of all that its runs have given, and of the id of a run whose end it has
/// not seen. Stored names.
const OUTPUTS: &str = "outputs";
const RUNNING: &str = "execution";
/// The key, in its data, that says that no create's run is known to have begun. A stored name.
const UNSTARTED: &str = "unstarted";

/// Notes that the run in its data is this action's, and that Mistral has accepted it.
const OWN: &str = "own";
const SENT: &str = "sent";

pub(super) struct ExternalResource(Descriptor);

impl ExternalResource {
    pub(super) fn new() -> Self {
        let action = |name| {
            let keys = [
                Collection::WORKFLOWS.property("workflow").about("The workflow.").required(),
                Property::map("params").about("Its parameters.").default(Map::new()),
            ];
            Property::map_of(name, keys).about("What this action runs.")
        };
        let properties = [
            Property::map_of("actions", ACTIONS.map(action))
                .about("The workflows. Another one for CREATE replaces the resource.")
                .required(),
            Property::map("input").about("The input of each.").default(Map::new()),
            Property::string("description")
                .about("The description of each run.")
                .default("Heat managed"),
            Property::list(REPLACING)
                .about("The inputs whose change replaces it.")
                .default(json!([])),
            Property::boolean(ALWAYS).about("Whether every update runs UPDATE.").default(false),
        ];
        let about = "Something that workflows make. One that gives a resource_id sets its id.";
        let descriptor = Descriptor::new("OS::Mistral::ExternalResource", about)
            .properties(properties.map(Property::updatable))
            .attributes([(
                "output",
                "All that the runs have given: JSON text, or with a key its value.",
            )]);
        Self(in_service(MISTRAL, Descriptor { carries_marker: false, ..descriptor }))
    }
}

/// One step of running an action's workflow, if it has one.
async fn perform(cx: &dyn Context, run: &mut Run, action: &str) -> Result<Step> {
    let cloud = Cloud::of_tree(cx).await?;
    let asked = run.property("actions").field(action).value().clone();
    if let Some(id) = run.instance.data.field(RUNNING).text().map(str::to_owned) {
        if noted(run, OWN) && !noted(run, SENT) {
            start(&cloud, run, &id, &asked).await?;
        }
        let execution = EXECUTIONS.show(&cloud, &id).await?;
        if execution.as_ref().is_some_and(|it| !has_ended(it)) {
            return Ok(wait(run, format!("the workflow's run {id} to end")));
        }
        let outcome = conclude(&mut run.instance, &id, execution);
        if noted(run, OWN) {
            return outcome.map(|()| Step::Done);
        }
    }
    let has_nothing = action != "CREATE" && run.instance.data.contains_key(UNSTARTED);
    if Field::from(&asked).is_unset() || has_nothing {
        return Ok(Step::Done);
    }
    let id = uuid::Uuid::new_v4().to_string();
    if run.instance.physical_id.is_none() {
        run.instance.data.insert(UNSTARTED.to_owned(), true.into());
        run.instance.physical_id = Some(id.clone());
    }
    run.instance.data.insert(RUNNING.to_owned(), id.into());
    note(run, OWN);
    Ok(store("the workflow to start"))
}

async fn start(cloud: &Cloud, run: &mut Run, id: &str, asked: &Value) -> Result<()> {
    let mut params = asked["params"].clone();
    if !run.instance.data.contains_key(UNSTARTED) {
        if !params["env"].is_object() && !params["env"].is_null() {
            return Err(Failure::invalid("params.env must be a map"));
        }
        params["env"]["heat_extresource_data"] = outputs(&run.instance);
    }
    let request = Request {
        id,
        workflow: asked.field("workflow").str(),
        description: run.property("description").str(),
        input: run.property("input").value(),
        params: &params,
    };
    request.send(cloud).await.map(|()| note(run, SENT))
}

/// Takes in what a run that has ended has given. One that is not there has never begun, or has expired.
fn conclude(instance: &mut Instance, id: &str, execution: Option<Value>) -> Result<()> {
    instance.data.remove(RUNNING);
    let execution =
        execution.ok_or_else(|| Failure::new("Error", format!("The run {id} is gone")))?;
    instance.data.remove(UNSTARTED);
    let state = execution.field("state").str();
    if state != "SUCCESS" {
        // Not `ResourceInError`, for which the engine would run the workflows again.
        let cause = execution.field("state_info").str().lines().next().unwrap_or_default();
        return Err(Failure::new(
            "Error",
            format!("The workflow's run {id} ended as {state}: {cause}"),
        ));
    }
    let (given, mut all) = (parsed(&execution, "output"), outputs(instance));
    Field::from(&given).entries().for_each(|(key, it)| all[key] = it.clone());
    instance.data.insert(OUTPUTS.to_owned(), all);
    if given.field("resource_id").is_set() {
        let own = python::to_text(&given["resource_id"]);
        instance.physical_id = Some(own.chars().take(MAX_NAME_CHARS).collect());
    }
    Ok(())
}

fn outputs(instance: &Instance) -> Value {
    instance.data.get(OUTPUTS).cloned().unwrap_or(json!({}))
}

#[async_trait]
impl Provider for ExternalResource {
    fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions { observer: self, suspension: self, adoption: self, ..Extensions::NONE }
    }

    fn change(&self, before: Before<'_>, wanted: &Map) -> Result<Change> {
        let differs = |key: &str, part: &str| {
            let of = |properties: &Map| properties.field(key).value().get(part).cloned();
            wanted.field(key).has_unknown() && of(wanted).is_none()
                || before.properties.iter().any(|held| of(held) != of(wanted))
        };
        let replacing = wanted.field(REPLACING).texts();
        if differs("actions", "CREATE") || replacing.iter().any(|input| differs("input", input)) {
            return Ok(Change::Replace);
        }
        let least = if wanted.field(ALWAYS).is_set() { Change::InPlace } else { Change::None };
        Ok(self.0.change(before, wanted)?.max(least))
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let step = perform(cx, run, "CREATE").await?;
        if step == Step::Done {
            run.instance.physical_id = run.instance.physical_id.take().or_else(|| Some(name(run)));
            run.instance.data.insert(WORKED.to_owned(), true.into());
        }
        Ok(step)
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        match run.changes("input") || run.property(ALWAYS).is_set() {
            true => perform(cx, run, "UPDATE").await,
            false => Ok(Step::Done),
        }
    }

    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        perform(cx, run, "DELETE").await
    }

    async fn attribute(&self, _: &dyn Context, me: &Instance, path: &[Value]) -> Result<Value> {
        let all = outputs(me);
        // Heat gives text, which templates may go on to parse.
        let output = if path.len() > 1 { all } else { python::to_json(&all, false).into() };
        Ok(select(&json!({"output": output}), path))
    }
}

#[async_trait]
impl Observe for ExternalResource {
    async fn compare(&self, _: &dyn Context, held: &mut Existing, _: &Map) -> Result<Finding> {
        let has_worked = held.instance.data.contains_key(WORKED);
        Ok(if has_worked { Finding::Usable } else { Finding::NeverWorked })
    }
}

#[async_trait]
impl Suspend for ExternalResource {
    async fn suspend(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        perform(cx, run, "SUSPEND").await
    }

    async fn resume(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        perform(cx, run, "RESUME").await
    }
}

/// Heat keeps the outputs as JSON text.
impl Adoption for ExternalResource {
    fn export(&self, instance: &Instance) -> Map {
        Map::from_iter([(OUTPUTS.to_owned(), outputs(instance).to_string().into())])
    }

    fn import(&self, instance: &mut Instance, exported: Exported<'_>) -> Result<()> {
        let given =
            serde_json::from_str::<Map>(exported.data.field(OUTPUTS).text().unwrap_or("{}"));
        let given = given.map_err(|_| Failure::invalid(format!("{OUTPUTS} is not a JSON map")))?;
        instance.data.insert(OUTPUTS.to_owned(), given.into());
        instance.data.insert(WORKED.to_owned(), true.into());
        Ok(())
    }
}
