//! What the types whose guests poll for deployments have in common.

use std::time::Duration;

use serde_json::json;
use settle_template::{Constraint, Map, Value};
use uuid::Uuid;

use super::{Fetched, HeatGuest};
use crate::config::{get, put, time};
use crate::provider::guests::{Endpoint, Entry, Found, Stored};
use crate::{Context, Instance, Property, Result};

/// The section of the metadata that tells the agent where to poll.
pub const SETTINGS: &str = "os-collect-config";

/// The key, in a server's inbox, of the time of its guest's first poll. A stored name.
const ASKED: &str = "asked";

pub(crate) const DEPLOYED_SERVER: &str = "OS::Heat::DeployedServer";

/// The paths, among its attributes, of the secret URL that its guest polls, and of the secrets that
/// Heat has given one instead.
pub const SECRETS: [&str; 4] = [
    "os_collect_config.request.metadata_url",
    "os_collect_config.cfn.secret_access_key",
    "os_collect_config.heat.password",
    "os_collect_config.zaqar.password",
];

/// The attribute that holds those.
pub const ATTRIBUTE: (&str, &str) =
    ("os_collect_config", "The settings with which its agent finds its deployments.");

/// The property `software_config_transport`.
pub fn transport() -> Property {
    let names = ["POLL_SERVER_CFN", "POLL_SERVER_HEAT", "POLL_TEMP_URL", "ZAQAR_MESSAGE"];
    Property::string("software_config_transport")
        .about("How its agent gets deployments. With each of these, it polls a secret URL.")
        .default(names[0])
        .constraint(Constraint::allowed_values(names))
        .updatable()
}

/// What deployments find a server by.
pub fn entries(stored: Stored<'_>) -> Vec<Entry> {
    // No deployment can name a longer one.
    let id = stored.physical_id.filter(|id| id.chars().count() <= 255);
    Vec::from_iter(id.map(|id| Entry::Server(id.to_owned())))
}

/// Whether its guest has been told where to poll.
pub(crate) fn polls(server: &Found) -> bool {
    server.implementation == DEPLOYED_SERVER
        || server.instance.property("user_data_format").str() == "SOFTWARE_CONFIG"
}

/// Whether its guest reads its metadata elsewhere, so that no poll is ever seen.
pub(crate) fn has_mailbox(server: &Found) -> bool {
    HeatGuest::of(&server.instance.data).is_some_and(|guest| guest.metadata.is_some())
}

/// When its guest first polled.
pub(crate) fn first_poll(server: &Instance) -> Option<String> {
    get(&server.inbox, ASKED)
}

/// The agent's settings: the template's, and ours. `first` are collectors to run before ours.
pub async fn settings(cx: &dyn Context, server: &Instance, first: &[&str]) -> Result<Value> {
    if let Some(settings) = HeatGuest::of(&server.data).and_then(|it| it.settings_of(server)) {
        return Ok(settings.into());
    }
    let mut settings: Map = get(&server.metadata, SETTINGS).unwrap_or_default();
    let url = cx.guests().url(&server.id, Endpoint::Metadata).await?;
    put(&mut settings, "collectors", &[first, &["request", "local"]].concat());
    put(&mut settings, "request", &json!({ "metadata_url": url }));
    Ok(settings.into())
}

/// The template's metadata, with the agent's settings and the deployments.
pub async fn metadata(cx: &dyn Context, server: &Instance, first: &[&str]) -> Result<Map> {
    let deployed = match &server.physical_id {
        Some(id) => cx.guests().deployed(id).await?,
        None => Vec::new(),
    };
    let mut metadata = server.metadata.clone();
    put(&mut metadata, "deployments", &deployed);
    metadata.insert(SETTINGS.to_owned(), settings(cx, server, first).await?);
    Ok(metadata)
}

/// Whether a server's inbox says that its guest polls.
pub fn has_polled(inbox: &Map) -> bool {
    inbox.contains_key(ASKED)
}

/// Notes that it does.
pub fn note_poll(inbox: &mut Map, now: Duration) {
    inbox.entry(ASKED).or_insert_with(|| time(now).into());
}

/// Notes in a deployment's inbox that its server has been handed this config.
pub fn note_fetch(inbox: &mut Map, config: Uuid, now: Duration) {
    Fetched { config, time: time(now) }.store(inbox);
}
