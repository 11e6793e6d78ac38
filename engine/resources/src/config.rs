//! A software config, the declarations of its inputs and outputs, and its deployment as clients see it.

use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use settle_template::{Constraint, Map, Value, python};
use uuid::Uuid;

use crate::{Failure, Invalid, Property, Result};

pub(crate) const UNGROUPED: &str = "Heat::Ungrouped";

/// The key, in a resource's data, of the config that it holds. A stored name.
const KEY: &str = "config";

const TYPES: [&str; 5] = ["String", "Number", "CommaDelimitedList", "Json", "Boolean"];

/// Something for a guest to run. It never changes. Its serde form is Heat's, and is stored.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Config {
    /// Its id. A guest runs each id once.
    pub id: Uuid,
    /// Its name. A guest runs configs in the order of their names.
    pub name: Option<String>,
    /// The hook that runs it.
    pub group: Option<String>,
    /// When it was made.
    pub creation_time: String,
    /// What the hook is given: a script, or data.
    pub config: Value,
    /// The declarations of its inputs, which have a `value` once it is deployed.
    pub inputs: Vec<Value>,
    /// The declarations of its outputs.
    pub outputs: Vec<Value>,
    /// Settings for the hook.
    pub options: Map,
}

/// A config on its way to a server. Its serde form is Heat's, and is stored.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Deployment {
    /// Its id.
    pub id: Uuid,
    /// The server.
    pub server_id: String,
    /// The config.
    pub config_id: Uuid,
    /// The values that were given for the config's inputs.
    pub input_values: Option<Map>,
    /// What the guest has sent back.
    pub output_values: Option<Map>,
    /// The action that it carries out.
    pub action: String,
    /// IN_PROGRESS, COMPLETE or FAILED.
    pub status: String,
    /// Why.
    pub status_reason: String,
    /// When it was made.
    pub creation_time: String,
    /// When it last changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated_time: Option<String>,
}

impl Config {
    /// One with no name and no contents.
    pub fn new(id: Uuid, now: Duration) -> Self {
        let (name, group, config, inputs, outputs, options) = Default::default();
        Self { id, name, group, creation_time: time(now), config, inputs, outputs, options }
    }

    /// Checks and sets its inputs and outputs, each a list or null.
    pub fn declare(&mut self, given_inputs: Value, given_outputs: Value) -> Result<()> {
        let input = input_keys().into_iter().chain([Property::any("value")]);
        self.inputs = items(Property::list_of_maps("inputs", input), given_inputs)?;
        self.outputs = items(outputs(), given_outputs)?;
        self.inputs.iter_mut().filter_map(Value::as_object_mut).try_for_each(settle_input)
    }

    /// The one that a resource with this data holds.
    pub fn of(data: &Map) -> Option<Self> {
        get(data, KEY)
    }

    pub(crate) fn store(&self, data: &mut Map) {
        put(data, KEY, self);
    }

    /// The id of the one that a resource with this data holds, without a copy of the rest.
    pub fn id_in(data: &Map) -> Option<Uuid> {
        get(data.get(KEY)?.as_object()?, "id")
    }
}

fn input_keys() -> [Property; 5] {
    let [name, description, kind] = common_keys();
    let default = Property::any("default").about("Its value if a deployment gives none.");
    let replace = Property::boolean("replace_on_change")
        .about("Whether a new value replaces a deployment, rather than updating it.");
    [name, description, kind, default, replace.default(false)]
}

fn common_keys() -> [Property; 3] {
    [
        Property::string("name").required(),
        Property::string("description"),
        Property::string("type").default("String").constraint(Constraint::allowed_values(TYPES)),
    ]
}

pub(crate) fn inputs() -> Property {
    Property::list_of_maps("inputs", input_keys()).about("What a deployment can pass to it.")
}

pub(crate) fn outputs() -> Property {
    let error = Property::boolean("error_output")
        .about("Whether a deployment fails if the guest sends this.")
        .default(false);
    Property::list_of_maps("outputs", common_keys().into_iter().chain([error]))
        .about("What the guest can send back.")
}

fn items(list: Property, given: Value) -> Result<Vec<Value>> {
    match convert(&list, given)? {
        Value::Array(items) => Ok(items),
        _ => Ok(Vec::new()),
    }
}

fn convert(property: &Property, given: Value) -> Result<Value> {
    let refuse = |invalid: Invalid| {
        let Invalid { path, failure } = invalid.under(property.name());
        Failure::invalid(format!("{}: {}", path.join("."), failure.message))
    };
    Ok(property.convert(given.into()).map_err(refuse)?.into_known().unwrap_or_default())
}

/// Gives an input's default its type, by Heat's rules, since hooks get what it becomes.
fn settle_input(input: &mut Map) -> Result<()> {
    if input["replace_on_change"] == false {
        input.shift_remove("replace_on_change");
    }
    let Some(default) = input.get("default").cloned() else { return Ok(()) };
    let name = format!("inputs.{}.default", python::to_text(&input["name"]));
    input["default"] = match (input["type"].as_str().unwrap_or_default(), default) {
        (_, default) if default == "" => default,
        ("Number", default) => convert(&Property::number(name), default)?,
        ("Boolean", default) => convert(&Property::boolean(name), default)?,
        ("CommaDelimitedList", Value::String(text)) => text.split(',').collect(),
        ("CommaDelimitedList", default) => convert(&Property::list(name), default)?,
        ("Json", list @ Value::Array(_)) => json!(python::to_json(&list, false)),
        ("Json", text @ Value::String(_)) => text,
        ("Json", default) => convert(&Property::map(name), default)?,
        (_, default) => convert(&Property::string(name), default)?,
    };
    Ok(())
}

/// A time since 1970, as Heat writes it.
pub fn time(since_epoch: Duration) -> String {
    humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + since_epoch).to_string()
}

/// What [`put`] stored under a key.
pub(crate) fn get<T: DeserializeOwned>(map: &Map, key: &str) -> Option<T> {
    T::deserialize(map.get(key)?).ok()
}

pub(crate) fn put(map: &mut Map, key: &str, value: &impl Serialize) {
    map.insert(key.to_owned(), serde_json::json!(value));
}
