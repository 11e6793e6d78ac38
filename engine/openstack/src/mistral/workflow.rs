//! `OS::Mistral::Workflow`. Its id is its name, and its marker a comment in its first definition.

use async_trait::async_trait;
use reqwest::Method;
use serde_json::json;
use settle_resources::guest::Endpoint;
use settle_resources::{
    Context, Descriptor, Failure, Field, Fields, Instance, Property, Result, Run, SecretFlow,
    Signal, SignalOutcome, Signals, Step,
};
use settle_template::{Map, Value, parse_document, to_yaml};

use super::definition;
use super::execution::{EXECUTIONS, Request, has_ended, parsed};
use crate::client::lookup::pluck;
use crate::client::{Call, Cloud, Collection, MISTRAL};
use crate::properties::fixed_name;
use crate::shape::object::{Api, Created, Hooks, Object, Proof};
use crate::shape::steps::{name, physical_id, store};

const WHOLE_BODY: &str = "use_request_body_as_input";
/// The description of the runs that signals have started, by which they are found. A stored name.
const SIGNALLED: &str = "Started by a signal to its stack";
/// How many runs one step of a delete removes.
const DELETE_STEP: usize = 100;

pub(super) fn resource_type() -> Object {
    let descriptor = Descriptor::new("OS::Mistral::Workflow", "Tasks that a signal sets going.")
        .properties([fixed_name()])
        .properties(definition::properties())
        .properties([
            Property::map("params").about("The parameters of each run.").updatable(),
            Property::boolean(WHOLE_BODY)
                .about("Whether a signal's body is the input, and has no keys input and params.")
                .updatable(),
        ])
        .attributes([
            ("data", "Its name and input."),
            ("alarm_url", "A secret URL. A POST to it is a signal."),
            ("executions", "The runs that signals have started."),
        ])
        .secrets(SecretFlow::makes(["alarm_url"]));
    Object::new(Collection::WORKFLOWS, descriptor)
        .known_by(&["name"])
        .live(["alarm_url", "executions"])
        .signals(&Workflow)
        .hooks(Workflow)
}

fn document(name: &str, properties: &Map) -> String {
    to_yaml(&json!({"version": "2.0", name: definition::of(properties)}))
}

fn comment(run: &Run) -> String {
    format!("# {}\n", run.marker)
}

/// These calls take and give plain text.
fn with_text<'a>(call: Call<'a>, text: &str) -> Call<'a> {
    call.header("Content-Type", "text/plain; charset=UTF-8").header("Accept", "*/*").text(text)
}

/// The workflow's own part of its definition.
fn defined(workflow: &Value) -> Value {
    let document = parse_document("", workflow.field("definition").str()).unwrap_or_default();
    document.field(workflow.field("name").str()).value().clone()
}

async fn signalled(api: &Api<'_>, workflow: &Value, with_output: bool) -> Result<Vec<Value>> {
    let call = api.cloud.get(MISTRAL, EXECUTIONS.path).query("description", SIGNALLED);
    let call = call.query("include_output", &with_output.to_string());
    let mut runs = EXECUTIONS.filter(call, "workflow_id", &workflow["id"]).await?;
    runs.retain(|it| it["description"] == SIGNALLED);
    Ok(runs)
}

struct Workflow;

#[async_trait]
impl Hooks for Workflow {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        if given.field("name").str() == "version" {
            return Err(Failure::invalid("a workflow cannot be named \"version\""));
        }
        definition::validate(given)
    }

    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        Proof::marker("marker", run, None)
    }

    async fn create(&self, api: &Api<'_>, run: &Run) -> Result<Created> {
        let text = comment(run) + &document(&name(run), &run.instance.properties);
        with_text(api.call(Method::POST, &[]), &text).send().await?;
        Ok(name(run).into())
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        let mut found = api.having("name", &name(run).into()).await?;
        found.retain(|it| it.field("definition").str().starts_with(&comment(run)));
        Ok(found)
    }

    async fn change(&self, api: &Api<'_>, run: &Run, held: &Value) -> Result<Value> {
        let properties = &run.instance.properties;
        if defined(held) != definition::of(properties) {
            let call = api.call(Method::PUT, &[held.field("id").str()]);
            let call = call.query("scope", held.field("scope").str());
            with_text(call, &document(held.field("name").str(), properties)).send().await?;
        }
        Ok(Value::Null)
    }

    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        let Some(workflow) = api.show(&run.instance).await? else { return Ok(Step::Done) };
        let runs = signalled(api, &workflow, false).await?;
        let ended = pluck(runs.iter().filter(|it| has_ended(it)).take(DELETE_STEP), "id");
        for id in &ended {
            api.cloud.delete(MISTRAL, &EXECUTIONS.at(&[id])).send_if_present().await?;
        }
        if ended.is_empty() { api.delete(run).await } else { Ok(store("its runs to be deleted")) }
    }

    async fn deleted_with(&self, api: &Api<'_>, id: &str) -> Result<Vec<String>> {
        let Some(workflow) = api.get(id).await? else { return Ok(Vec::new()) };
        let count =
            signalled(api, &workflow, false).await?.iter().filter(|it| has_ended(it)).count();
        Ok(Vec::from_iter((count > 0).then(|| format!("the records of its runs ({count})"))))
    }

    async fn drift(&self, _: &Api<'_>, instance: &Instance, held: &Value) -> Result<Map> {
        let (actual, wanted) = (defined(held), definition::of(&instance.properties));
        let differs = |name: &str| {
            let (actual, wanted) = (actual.field(name), wanted.field(name));
            actual.value() != wanted.value() && (actual.is_set() || wanted.is_set())
        };
        let differing = definition::PARTS.into_iter().filter(|(_, name)| differs(name));
        Ok(differing.map(|(key, name)| (key.to_owned(), actual[name].clone())).collect())
    }

    async fn attribute(&self, api: &Api<'_>, workflow: &Value, name: &str) -> Result<Value> {
        let shown = |it: &Value| {
            let plain = ["id", "workflow_name", "created_at", "updated_at", "state"];
            let maps = ["input", "output"].map(|key| (key, parsed(it, key)));
            Value::from_iter(plain.map(|key| (key, it[key].clone())).into_iter().chain(maps))
        };
        Ok(match name {
            "alarm_url" => api.cx.guests().url(&api.record, Endpoint::Signal).await?.into(),
            "executions" => signalled(api, workflow, true).await?.iter().rev().map(shown).collect(),
            _ => json!({"name": workflow["name"], "input": api.property("input").value()}),
        })
    }
}

#[async_trait]
impl Signals for Workflow {
    fn receive(&self, instance: &Instance, signal: Signal<'_>) -> Result<SignalOutcome> {
        let (input, params) = match instance.property(WHOLE_BODY).is_set() {
            true => (signal.details, &Value::Null),
            false => (&signal.details["input"], &signal.details["params"]),
        };
        if ![signal.details, input, params].iter().all(|it| it.is_null() || it.is_object()) {
            return Err(Failure::invalid("A signal, its input and its params must be maps"));
        }
        let declared = instance.property("input").value();
        if let Some((key, _)) = Field::from(input).entries().find(|it| declared.get(it.0).is_none())
        {
            return Err(Failure::invalid(format!("The workflow has no input {key:?}")));
        }
        Ok(SignalOutcome::Adjust {
            target: instance.name.clone(),
            request: json!({"input": input, "params": params}),
            reason: "the workflow is started".to_owned(),
        })
    }

    async fn adjust(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let Some(id) = run.progress.as_str() else {
            run.progress = uuid::Uuid::new_v4().to_string().into();
            return Ok(store("the workflow to start"));
        };
        let merged = |key| {
            let all = run.property(key).entries().chain(run.request.field(key).entries());
            Value::from_iter(all.map(|(key, it)| (key, it.clone())))
        };
        let (input, params) = (&merged("input"), &merged("params"));
        let workflow = &physical_id(&run.instance)?;
        let request = Request { id, workflow, description: SIGNALLED, input, params };
        request.send(&*Cloud::of_tree(cx).await?).await.map(|()| Step::Done)
    }
}
