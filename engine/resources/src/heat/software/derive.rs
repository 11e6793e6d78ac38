//! From a config and a deployment's properties to the config that the server is handed.

use serde_json::json;
use settle_template::{Map, Value, python};
use uuid::Uuid;

use crate::config::{Config, UNGROUPED};
use crate::provider::guests::Endpoint;
use crate::{Context, Failure, Field, Fields, Instance, Result, Run, lost, shorten_name};

/// The config that a deployment names. One that names none deploys its inputs alone.
pub(super) async fn source(cx: &dyn Context, instance: &Instance) -> Result<Config> {
    match instance.property("config").str() {
        "" => Ok(Config::new(Uuid::nil(), Default::default())),
        id => cx.guests().config(id).await?.ok_or_else(|| {
            let id = if Uuid::try_parse(id).is_ok() { id } else { "given as config" };
            Failure::new("NotFound", format!("Software config with id {id} not found"))
        }),
    }
}

/// Whether this action has anything for the server to do. A component decides that itself.
pub(super) fn applies(instance: &Instance, source: &Config, action: &str) -> bool {
    let names = |actions: &Value| Field::from(actions).list().iter().any(|each| each == action);
    match source.group.as_deref() {
        Some("component") => {
            source.config.field("configs").list().iter().any(|it| names(&it["actions"]))
        }
        _ => names(instance.property("actions").value()),
    }
}

/// The config's inputs with their values, and then the values that it does not declare.
pub(super) fn given_inputs(instance: &Instance, source: &Config) -> Vec<Value> {
    let mut values =
        instance.property("input_values").value().as_object().cloned().unwrap_or_default();
    let mut inputs = source.inputs.clone();
    for input in &mut inputs {
        let given = input["name"].as_str().and_then(|name| values.shift_remove(name));
        input["value"] = given.unwrap_or_else(|| input["default"].clone());
    }
    let undeclared = |(name, value)| json!({ "name": name, "type": "String", "value": value });
    inputs.extend(values.into_iter().map(undeclared));
    inputs
}

/// Whether an input that calls for a new deployment has another value than was deployed.
pub(super) fn must_replace(deployed: &Config, inputs: &[Value]) -> bool {
    inputs.iter().filter(|input| input["replace_on_change"] == true).any(|input| {
        let former = deployed.inputs.iter().find(|former| former["name"] == input["name"]);
        former.is_some_and(|former| !python::equal(&former["value"], &input["value"]))
    })
}

pub(super) async fn config(
    cx: &dyn Context,
    run: &Run,
    source: Config,
    action: &str,
    structured: bool,
) -> Result<Config> {
    let instance = &run.instance;
    let mut inputs = given_inputs(instance, &source);
    if inputs.iter().chain([&source.config]).any(lost::is_in) {
        return Err(lost::failure("Its config"));
    }
    let id = Uuid::now_v7();
    inputs.extend(own_inputs(cx, instance, action, id).await?);
    let body = match source.config {
        empty if python::is_falsy(&empty) => {
            if structured {
                json!({})
            } else {
                json!("")
            }
        }
        data if structured => Substitution::new(instance, &inputs).apply(&data)?,
        script => script,
    };
    let name = [instance.property("name").str(), source.name.as_deref().unwrap_or_default()]
        .into_iter()
        .find(|name| !name.is_empty())
        .map_or_else(|| shorten_name(&run.physical_name, 255), str::to_owned);
    Ok(Config {
        name: Some(name),
        group: source.group.filter(|group| !group.is_empty()).or_else(|| Some(UNGROUPED.into())),
        config: body,
        inputs,
        outputs: source.outputs,
        options: source.options,
        ..Config::new(id, run.now)
    })
}

/// Agents act on the inputs that they get, not on the name of the transport. So whichever is
/// named, they are given a URL, and need no other service.
async fn own_inputs(
    cx: &dyn Context,
    instance: &Instance,
    action: &str,
    config: Uuid,
) -> Result<Vec<Value>> {
    let input = |name: &str, about: &str, value: &str| json!({ "name": format!("deploy_{name}"), "description": about, "type": "String", "value": value });
    let (stack, transport) = (cx.stack(), instance.property("signal_transport").str());
    let mut inputs = vec![
        input("server_id", "The server", instance.property("server").str()),
        input("action", "The action to carry out", action),
        input("stack_id", "The deployment's stack", &format!("{}/{}", stack.name, stack.id)),
        input("resource_name", "The deployment's name in its stack", &instance.name),
        input("signal_transport", "The transport that the template names", transport),
    ];
    if transport != "NO_SIGNAL" {
        // The answer to an action that was cut short must not complete the next one.
        let url =
            format!("{}?config={config}", cx.guests().url(&instance.id, Endpoint::Signal).await?);
        let verb = if transport == "TEMP_URL_SIGNAL" { "PUT" } else { "POST" };
        inputs.push(input("signal_id", "Where to send the outputs", &url));
        inputs.push(input("signal_verb", "The HTTP method to send them with", verb));
    }
    Ok(inputs)
}

/// Puts inputs where structured data says `{get_input: NAME}`.
struct Substitution<'a> {
    key: &'a str,
    strict: bool,
    /// Each with its size.
    values: std::collections::HashMap<&'a str, (&'a Value, usize)>,
    /// How many more bytes may be put in. No record could hold more.
    room: usize,
}

impl<'a> Substitution<'a> {
    fn new(instance: &'a Instance, inputs: &'a [Value]) -> Self {
        let value = |input: &'a Value| {
            Some((input["name"].as_str()?, (&input["value"], input["value"].to_string().len())))
        };
        Self {
            key: instance.property("input_key").str(),
            strict: instance.property("input_values_validate").str() == "STRICT",
            values: inputs.iter().filter_map(value).collect(),
            room: 12 << 20,
        }
    }

    fn apply(&mut self, data: &Value) -> Result<Value> {
        match data {
            Value::Array(items) => items.iter().map(|item| self.apply(item)).collect(),
            Value::Object(map) => match map.get(self.key).and_then(Value::as_str) {
                Some(name) if map.len() == 1 => self.input(name),
                _ => (map.iter())
                    .map(|(key, item)| Ok((key.clone(), self.apply(item)?)))
                    .collect::<Result<Map, _>>()
                    .map(Value::Object),
            },
            other => Ok(other.clone()),
        }
    }

    fn input(&mut self, name: &str) -> Result<Value> {
        match self.values.get(name) {
            Some(&(value, size)) => {
                let too_large =
                    || Failure::new("RequestLimitExceeded", "The config grows beyond 12 MiB");
                self.room = self.room.checked_sub(size).ok_or_else(too_large)?;
                Ok(value.clone())
            }
            None if self.strict => {
                let message = format!("The Parameter ({name}) was not provided.");
                Err(Failure::new("UserParameterMissing", message))
            }
            None => Ok(Value::Null),
        }
    }
}
