//! `OS::Heat::SoftwareDeployment` and `StructuredDeployment`: a config, run on one server.
//!
//! An action's first step derives a config with a new id, and the commit that stores it is the one
//! that shows it to the server. So a crash before it leaves nothing, and one after it the same id.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Constraint, Map, Value, python, select};
use uuid::Uuid;

use super::{derive, explain};
use crate::config::{Config, Deployment};
use crate::descriptor::Passes;
use crate::guest::server::has_mailbox;
use crate::guest::{self, Answer, Offer};
use crate::lost::LOST;
use crate::provider::guests::{Entry, Stored};
use crate::{
    Adoption, Context, Descriptor, Exported, Extensions, Failure, Fields, GuestAccess, HeatRecord,
    Instance, Observe, Property, Provider, Result, Run, SecretFlow, Signal, SignalOutcome, Signals,
    Step, Suspend,
};

pub(super) const NAMES: [&str; 2] =
    ["OS::Heat::SoftwareDeployment", "OS::Heat::StructuredDeployment"];

const STATUS_CODE: &str = "deploy_status_code";
const STANDARD: [(&str, &str); 3] = [
    ("deploy_stdout", "What the script printed."),
    ("deploy_stderr", "What it printed as errors."),
    (STATUS_CODE, "Its exit code."),
];

/// In the progress of an action whose server reads its metadata elsewhere, until that has been written.
const UNANNOUNCED: &str = "unannounced";

/// The key of its outputs in an export.
const OUTPUTS: &str = "outputs";
/// In the data of one that was adopted without its outputs. A stored name.
const WITHOUT_OUTPUTS: &str = "without_outputs";

/// A signal or a fetch wakes the wait. It looks by itself only to keep its explanation true.
const LOOK_AGAIN: Duration = Duration::from_secs(60);
/// Nothing tells a delete that its server has gone.
const LOOK_FOR_SERVER: Duration = Duration::from_secs(10);

pub(super) struct Deployer {
    descriptor: Descriptor,
    structured: bool,
}

/// The properties that a deployment shares with a group of them.
pub(super) fn properties(structured: bool) -> Vec<Property> {
    let actions = ["CREATE", "UPDATE", "DELETE", "SUSPEND", "RESUME"];
    let transports = ["CFN_SIGNAL", "TEMP_URL_SIGNAL", "HEAT_SIGNAL", "NO_SIGNAL", "ZAQAR_SIGNAL"];
    let action = Property::string("").constraint(Constraint::allowed_values(actions));
    let mut properties = vec![
        Property::string("config").about("The id of the config to run.").updatable(),
        Property::map("input_values").about("Values for the config's inputs.").updatable(),
        Property::list_of("actions", action)
            .about("The actions that run the config.")
            .default(json!(["CREATE", "UPDATE"]))
            .updatable(),
        Property::string("name").about("A server runs its configs by name.").updatable(),
        Property::string("signal_transport")
            .about("With NO_SIGNAL nothing is waited for. Any other signals to a secret URL.")
            .default(transports[0])
            .constraint(Constraint::allowed_values(transports)),
    ];
    if structured {
        properties.extend([
            Property::string("input_key")
                .about("The key of a map, in the config, that stands for an input.")
                .default("get_input"),
            Property::string("input_values_validate")
                .about("With STRICT, naming an input that is not there is an error.")
                .default("LAX")
                .constraint(Constraint::allowed_values(["LAX", "STRICT"])),
        ]);
    }
    properties
}

impl Deployer {
    pub(super) fn new(structured: bool) -> Self {
        let about = match structured {
            false => "Runs a config on a server. Each output of the config is an attribute.",
            true => "Puts inputs into a structured config, and runs it on a server.",
        };
        let server = Property::string("server")
            .about("The id of the server, which may be in any stack of the project.")
            .required()
            .constraint(Constraint::length(None, Some(255)));
        let descriptor = Descriptor::new(NAMES[usize::from(structured)], about)
            .properties([server])
            .properties(properties(structured))
            .attributes(STANDARD)
            .any_attribute()
            .secrets(SecretFlow::passes(Passes::ToGuest));
        Self { descriptor, structured }
    }

    async fn step(&self, cx: &dyn Context, run: &mut Run, action: &str) -> Result<Step> {
        let deleting = action == "DELETE";
        if run.progress.is_null() {
            let source = match derive::source(cx, &run.instance).await {
                Err(failure) if deleting && !failure.transient => return Ok(Step::Done),
                source => source?,
            };
            if let Some(deployed) = Config::of(&run.instance.data).filter(|_| action == "UPDATE")
                && derive::must_replace(&deployed, &derive::given_inputs(&run.instance, &source))
            {
                return Ok(Step::Replace);
            }
            if !derive::applies(&run.instance, &source, action) {
                return Ok(Step::Done);
            }
            let config = match derive::config(cx, run, source, action, self.structured).await {
                // It could not be made, so it must not stand in the way of its own removal.
                Err(failure) if deleting && !failure.transient => return Ok(Step::Done),
                config => config?,
            };
            offer(run, &config, action);
            if cx.guests().servers(run.property("server").str()).await?.iter().any(has_mailbox) {
                run.progress[UNANNOUNCED] = true.into();
                return Ok(Step::Wait {
                    pause: Duration::ZERO,
                    on: "its config to be stored".into(),
                });
            }
        }
        if run.progress[UNANNOUNCED] == true {
            cx.guests().announce(run.property("server").str()).await?;
            run.progress[UNANNOUNCED] = false.into();
        }

        let offer = Offer::of(&run.instance.data).filter(|offer| offer.awaited);
        let Some(offer) = offer else { return Ok(Step::Done) };
        match offer.answer(&run.instance.inbox).map(|answer| answer.failure) {
            Some(None) => Ok(Step::Done),
            Some(Some(why)) => {
                Err(Failure::new("Error", format!("Deployment to server failed: {why}")))
            }
            None if deleting && !explain::may_answer(cx, &offer.server).await? => Ok(Step::Done),
            None => Ok(Step::Wait {
                pause: if deleting { LOOK_FOR_SERVER } else { LOOK_AGAIN },
                on: explain::wait(cx, &run.instance, &offer).await?,
            }),
        }
    }
}

fn offer(run: &mut Run, config: &Config, action: &str) {
    let (former, now) = (Offer::of(&run.instance.data), guest::time(run.now));
    let offer = Offer {
        server: run.property("server").str().to_owned(),
        config: config.id,
        action: action.to_owned(),
        awaited: run.property("signal_transport").str() != "NO_SIGNAL",
        renewed: former.is_some().then(|| now.clone()),
        since: former.map_or(now, |former| former.since),
    };
    offer.store(&mut run.instance.data);
    config.store(&mut run.instance.data);
    run.progress = json!({ "offered": config.id });
}

/// Adds what a signal says to the outputs, and answers with the reasons why it is a failure.
fn read_signal(config: &Config, details: &Map, outputs: &mut Map) -> Vec<String> {
    let code = details.get(STATUS_CODE).filter(|code| !python::is_falsy(code) && *code != "0");
    let mut faults = Vec::from_iter(code.map(python::to_text).map(|code| {
        format!("{STATUS_CODE} : Deployment exited with non-zero status code: {code}")
    }));
    for output in &config.outputs {
        let sent = output["name"].as_str().and_then(|name| details.get_key_value(name));
        let Some((name, value)) = sent else { continue };
        outputs.insert(name.clone(), value.clone());
        if output["error_output"] == true {
            faults.push(format!("{name} : {}", python::to_text(value)));
        }
    }
    for (name, _) in STANDARD {
        outputs.insert(name.to_owned(), details.get(name).cloned().unwrap_or_default());
    }
    faults
}

#[async_trait]
impl Provider for Deployer {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions {
            observer: self,
            suspension: self,
            signals: self,
            adoption: self,
            guest: self,
            ..Extensions::NONE
        }
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        if run.instance.physical_id.is_none() {
            explain::check(cx, &run.instance).await?;
            run.instance.physical_id = Some(run.instance.id.clone());
        }
        self.step(cx, run, "CREATE").await
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        self.step(cx, run, "UPDATE").await
    }

    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        self.step(cx, run, "DELETE").await
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value> {
        let answer = Answer::latest(&instance.inbox);
        if answer.is_none() && instance.data.contains_key(WITHOUT_OUTPUTS) {
            return Ok(LOST.into());
        }
        let sent = answer.map(|it| it.outputs).unwrap_or_default();
        let Some(name) = path.first().map(python::to_text) else {
            let declared = derive::source(cx, instance).await?.outputs;
            let declared = declared.iter().filter_map(|output| output["name"].as_str());
            let names = STANDARD.iter().map(|(name, _)| *name).chain(declared);
            return Ok(names.map(|name| (name, sent.get(name).cloned())).collect());
        };
        if let Some(value) = sent.get(&name) {
            return Ok(select(value, &path[1..]));
        }
        if self.descriptor.declares_attribute(&name) {
            return Ok(Value::Null);
        }
        let declared = derive::source(cx, instance).await?.outputs;
        if declared.iter().any(|output| output["name"] == name) {
            return Ok(Value::Null);
        }
        let message = format!(
            "The Referenced Attribute ({} {name}) is incorrect. Its config has no such output.",
            instance.name
        );
        Err(Failure::new("InvalidTemplateAttribute", message))
    }
}

impl Observe for Deployer {
    /// It is the new config that says which inputs call for a new deployment.
    fn may_replace(&self, held: &Instance, properties: &Map) -> bool {
        let calls_for_it = |input: &Value| input["replace_on_change"] == true;
        held.properties.get("config") != properties.get("config")
            || Config::of(&held.data).is_some_and(|config| config.inputs.iter().any(calls_for_it))
    }
}

#[async_trait]
impl Suspend for Deployer {
    async fn suspend(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        self.step(cx, run, "SUSPEND").await
    }

    async fn resume(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        self.step(cx, run, "RESUME").await
    }
}

impl Signals for Deployer {
    fn receive(&self, instance: &Instance, signal: Signal<'_>) -> Result<SignalOutcome> {
        let details = match signal.details {
            Value::Object(details) => details,
            Value::Null => &Map::new(),
            _ => return Err(Failure::new("ValueError", "A signal must be a JSON object")),
        };
        let open = |offer: &Offer| offer.awaited && offer.answer(&instance.inbox).is_none();
        let waiting = signal.busy && Offer::of(&instance.data).is_some_and(|offer| open(&offer));
        let Some(config) = Config::of(&instance.data).filter(|_| waiting) else {
            return Ok(SignalOutcome::Ignored);
        };
        let mut outputs = Answer::latest(&instance.inbox).map(|it| it.outputs).unwrap_or_default();
        let faults = read_signal(&config, details, &mut outputs);
        let outcome = if faults.is_empty() { "succeeded" } else { "failed" };
        let failure = (!faults.is_empty()).then(|| faults.join(", "));
        let mut inbox = instance.inbox.clone();
        Answer { config: config.id, time: guest::time(signal.now), failure, outputs }
            .store(&mut inbox);
        Ok(SignalOutcome::Kept { inbox, reason: format!("deployment {} {outcome}", instance.id) })
    }
}

impl Adoption for Deployer {
    fn export(&self, instance: &Instance) -> Map {
        let outputs = match Answer::latest(&instance.inbox) {
            None if instance.data.contains_key(WITHOUT_OUTPUTS) => return Map::new(),
            answer => answer.map(|it| it.outputs).unwrap_or_default(),
        };
        Map::from_iter([(OUTPUTS.to_owned(), Value::from(outputs).to_string().into())])
    }

    fn import(&self, instance: &mut Instance, exported: Exported<'_>) -> Result<()> {
        let awaited = instance.property("signal_transport").str() != "NO_SIGNAL";
        let has_run = instance.physical_id.is_some();
        // Heat gives none to one that has not run. Without one, it would not run at its delete.
        instance.physical_id.get_or_insert_with(|| instance.id.clone());
        match (exported.record, exported.data.field(OUTPUTS).text()) {
            (Some(HeatRecord { config: Some(config), deployment: Some(it), .. }), _) => {
                config.store(&mut instance.data);
                take_over(instance, it, awaited);
            }
            (None, Some(text)) => {
                let outputs = serde_json::from_str(text);
                let outputs = outputs.map_err(|_| Failure::invalid("outputs is not a JSON map"))?;
                Answer { config: Uuid::nil(), time: String::new(), failure: None, outputs }
                    .store(&mut instance.inbox);
            }
            (None, None) if awaited && has_run => {
                instance.data.insert(WITHOUT_OUTPUTS.to_owned(), true.into());
            }
            _ => {}
        }
        Ok(())
    }
}

/// Stores what Heat has put before a server, and what that has answered.
fn take_over(instance: &mut Instance, deployment: &Deployment, awaited: bool) {
    let Deployment { server_id, config_id, action, creation_time, updated_time, .. } =
        deployment.clone();
    let time = updated_time.clone().unwrap_or_else(|| creation_time.clone());
    let (server, since, renewed) = (server_id, creation_time, updated_time);
    Offer { server, config: config_id, action, awaited, since, renewed }.store(&mut instance.data);
    let Some(outputs) = deployment.output_values.clone() else { return };
    let config = if deployment.status == "IN_PROGRESS" { Uuid::nil() } else { config_id };
    let failure = (deployment.status == "FAILED").then(|| deployment.status_reason.clone());
    Answer { config, time, failure, outputs }.store(&mut instance.inbox);
}

impl GuestAccess for Deployer {
    fn entries(&self, stored: Stored<'_>) -> Vec<Entry> {
        let deployment = Offer::of(stored.data).map(|offer| Entry::Deployment(offer.server));
        deployment.into_iter().chain(guest::config_entry(stored)).collect()
    }
}
