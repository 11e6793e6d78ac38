//! The three types of handle. A handle's inbox holds its signals by their ids.

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Constraint, Map, Value, python, select};

use super::queue;
use crate::provider::guests::{Endpoint, Found};
use crate::{
    Adoption, Before, Change, Context, Descriptor, Exported, Extensions, Failure, Fields,
    GuestAccess, GuestLogin, Instance, Property, Provider, Result, Run, SecretFlow, Signal,
    SignalOutcome, Signals, Step, guest,
};

pub(super) const HEAT: &str = "OS::Heat::WaitConditionHandle";
pub(super) const AWS: &str = "AWS::CloudFormation::WaitConditionHandle";
pub(super) const UPDATE: &str = "OS::Heat::UpdateWaitConditionHandle";

/// The key of its URL in its data. Servers were built with it, so it must never change.
const URL: &str = "url";

/// The key of its signals in an export.
const SIGNALS: &str = "signals";

/// The names of a signal's fields: its id, status, reason and data.
fn fields(kind: &str) -> [&'static str; 4] {
    match kind {
        HEAT => ["id", "status", "reason", "data"],
        _ => ["UniqueId", "Status", "Reason", "Data"],
    }
}

/// One signal that a handle has kept.
pub(super) struct Received<'a> {
    pub(super) id: &'a str,
    pub(super) succeeded: bool,
    pub(super) reason: String,
    pub(super) data: &'a Value,
}

/// The signals of a resource, if it is a handle.
pub(super) fn signals(handle: &Found) -> Option<Vec<Received<'_>>> {
    let kind = [HEAT, AWS, UPDATE].into_iter().find(|kind| *kind == handle.implementation)?;
    let [_, status, reason, data] = fields(kind);
    let signals = handle.instance.inbox.iter().map(|(id, signal)| Received {
        id,
        succeeded: signal[status] == "SUCCESS",
        reason: python::to_text(&signal[reason]),
        data: &signal[data],
    });
    Some(signals.collect())
}

/// Adds the messages that a condition has read to its copy of a handle. Those that are no signals
/// are passed over: there is nobody to refuse them to.
pub(super) fn add_messages(handle: &mut Instance, condition: &Instance) {
    for body in queue::bodies(condition) {
        if let Ok((id, signal)) = read(HEAT, body, handle.inbox.len() + 1) {
            handle.inbox.insert(id, signal);
        }
    }
}

/// Checks a signal, fills in what Heat's own handle lets a guest leave out, and takes out its id.
fn read(kind: &str, details: &Value, number: usize) -> Result<(String, Value), String> {
    let names @ [id, status, reason, data] = fields(kind);
    let mut signal = match details {
        Value::Object(signal) => signal.clone(),
        Value::Null => Map::new(),
        _ => return Err("it must be a JSON object".to_owned()),
    };
    if kind == HEAT {
        signal.entry(reason).or_insert_with(|| format!("Signal {number} received").into());
        signal.entry(data).or_insert(Value::Null);
        signal.entry(id).or_insert(number.into());
        signal.entry(status).or_insert("SUCCESS".into());
    }
    if signal.len() != names.len() || !names.iter().all(|name| signal.contains_key(*name)) {
        return Err(format!("its keys are {}, and no others", names.join(", ")));
    }
    if signal[status] != "SUCCESS" && signal[status] != "FAILURE" {
        return Err(format!("{status} must be SUCCESS or FAILURE"));
    }
    Ok((python::to_text(&signal.shift_remove(id).unwrap_or_default()), signal.into()))
}

pub(super) struct Handle(Descriptor);

impl Handle {
    pub(super) fn new(kind: &'static str) -> Self {
        let transports = [
            "CFN_SIGNAL",
            "TEMP_URL_SIGNAL",
            "HEAT_SIGNAL",
            "NO_SIGNAL",
            queue::TRANSPORT,
            "TOKEN_SIGNAL",
        ];
        let descriptor = match kind {
            HEAT => Descriptor::new(HEAT, "Collects the signals that a wait condition counts.")
                .properties([Property::string("signal_transport")
                    .about("Decides which attributes give its secret URL, or a queue in Zaqar.")
                    .calls_if(queue::TRANSPORT, GuestLogin::SERVICE)
                    .default("TOKEN_SIGNAL")
                    .constraint(Constraint::allowed_values(transports))])
                .attributes([
                    ("token", "With TOKEN_SIGNAL, the secret part of the endpoint."),
                    ("endpoint", "With TOKEN_SIGNAL, the URL to send signals to."),
                    ("curl_cli", "With TOKEN_SIGNAL, a command that sends one."),
                    (
                        "signal",
                        "Otherwise JSON text with that URL as alarm_url, or a login and queue_id.",
                    ),
                ]),
            AWS => Descriptor::new(AWS, "A URL that collects the signals of a wait condition."),
            _ => Descriptor::new(UPDATE, "A URL for signals, which every update replaces."),
        };
        let secrets = SecretFlow::makes(descriptor.attributes.iter().map(|it| it.name.as_str()));
        let secrets = secrets.alone().keeps(queue::PASSWORD).by_reference(kind != HEAT);
        Self(Descriptor { is_remade_on_adoption: true, secrets, ..descriptor })
    }
}

async fn url(cx: &dyn Context, handle: &Instance) -> Result<String> {
    match guest::get(&handle.data, URL) {
        Some(url) => Ok(url),
        None => cx.guests().url(&handle.id, Endpoint::Signal).await,
    }
}

#[async_trait]
impl Provider for Handle {
    fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions { signals: self, guest: self, adoption: self, ..Extensions::NONE }
    }

    fn change(&self, before: Before<'_>, properties: &Map) -> Result<Change> {
        match self.0.name == UPDATE {
            true => Ok(Change::Replace),
            false => self.0.change(before, properties),
        }
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        run.instance.physical_id.get_or_insert_with(|| run.instance.id.clone());
        match run.property("signal_transport").str() {
            "NO_SIGNAL" => {}
            queue::TRANSPORT => return queue::create(cx, run).await,
            _ => {
                let url = url(cx, &run.instance).await?;
                guest::put(&mut run.instance.data, URL, &url);
            }
        }
        Ok(Step::Done)
    }

    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        queue::delete(cx, &run.instance).await.map(|()| Step::Done)
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value> {
        if self.0.name != HEAT {
            return Ok(select(&json!({}), path));
        }
        let mut all = json!({ "token": null, "endpoint": null, "curl_cli": null });
        let signal = match instance.property("signal_transport").str() {
            "NO_SIGNAL" => json!({}),
            queue::TRANSPORT => queue::signal(instance),
            "TOKEN_SIGNAL" => {
                let url = url(cx, instance).await?;
                let token = url.rsplit('/').nth(1).unwrap_or_default();
                let command = guest::heat::curl(token, &url);
                all = json!({ "token": token, "endpoint": url, "curl_cli": command });
                Value::Null
            }
            _ => json!({ "alarm_url": url(cx, instance).await? }),
        };
        all["signal"] = python::to_json(&signal, false).into();
        Ok(select(&all, path))
    }

    async fn reference(&self, cx: &dyn Context, instance: &Instance) -> Result<Value> {
        Ok(if self.0.name == HEAT { instance.id.clone() } else { url(cx, instance).await? }.into())
    }
}

impl Signals for Handle {
    fn receive(&self, instance: &Instance, signal: Signal<'_>) -> Result<SignalOutcome> {
        if signal.details.is_null() && self.0.name != HEAT {
            return Ok(SignalOutcome::Ignored);
        }
        let [_, status, reason, _] = fields(&self.0.name);
        let (id, kept) = read(&self.0.name, signal.details, instance.inbox.len() + 1)
            .map_err(|why| Failure::new("ValueError", format!("Metadata format invalid: {why}")))?;
        let former = instance.inbox.get(&id);
        // The number in a reason that was filled in says nothing new.
        let same = |former: &Value| {
            let mut sent = fields(&self.0.name).into_iter().skip(1);
            sent.all(|key| {
                former[key] == kept[key] || (key == reason && signal.details.get(key).is_none())
            })
        };
        if former.is_some_and(same) {
            return Ok(SignalOutcome::Ignored);
        }
        let [status, reason] = [status, reason].map(|key| python::to_text(&kept[key]));
        let mut inbox = instance.inbox.clone();
        inbox.insert(id, kept);
        Ok(SignalOutcome::Kept { inbox, reason: format!("status:{status} reason:{reason}") })
    }
}

impl Adoption for Handle {
    /// Heat has them in the metadata.
    fn export(&self, instance: &Instance) -> Map {
        let signals = Value::from(instance.inbox.clone()).to_string();
        Map::from_iter((!instance.inbox.is_empty()).then(|| (SIGNALS.to_owned(), signals.into())))
    }

    fn import(&self, instance: &mut Instance, exported: Exported<'_>) -> Result<()> {
        let own = serde_json::from_str::<Map>(exported.data.field(SIGNALS).text().unwrap_or("{}"));
        let own = own.map_err(|_| Failure::invalid(format!("{SIGNALS} is not a JSON map")))?;
        let [_, status, ..] = fields(&self.0.name);
        let all = exported.metadata.cloned().into_iter().flatten().chain(own);
        instance.inbox.extend(all.filter(|(_, signal)| signal.get(status).is_some()));
        Ok(())
    }
}

#[async_trait]
impl GuestAccess for Handle {
    async fn metadata(&self, _cx: &dyn Context, instance: &Instance) -> Result<Map> {
        Ok(instance.metadata.clone().into_iter().chain(instance.inbox.clone()).collect())
    }
}
