//! What Heat has given a resource's guest, or an alarm. It goes on working after an import.
//!
//! Other resources have been made from these values. So the resource goes on answering with them, and
//! an update finds nothing changed. A replacement has none of this, and gets secret URLs.

use serde::{Deserialize, Serialize};
use serde_json::json;
use settle_template::{Map, Value, python, select};

use super::server::SETTINGS;
use crate::config::{Config, get, put};
use crate::{Descriptor, Fields, GuestLogin, Instance, Query};

/// Its key in a resource's data. A stored name.
const KEY: &str = "heat_guest";

/// Where a guest or an alarm was told to poll or to signal, and with which login. A stored format.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HeatGuest {
    /// The id of the Keystone user that Heat has made for the resource.
    pub user_id: Option<String>,
    /// That user's project.
    pub project_id: String,
    /// That user's password.
    pub password: Option<String>,
    /// The access key and the secret key with which requests are signed.
    pub keys: Option<(String, String)>,
    /// A URL that they sign, for its host and its path.
    pub signed_url: Option<String>,
    /// The settings of a server's agent.
    pub settings: Option<Map>,
    /// Where that agent reads its metadata, if it does not ask the API.
    pub metadata: Option<Mailbox>,
    /// Where signals arrive, if they are not sent to the API.
    pub signals: Option<Mailbox>,
    reference: Option<String>,
    attributes: Map,
}

/// A place in the cloud through which a guest and the engine talk.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mailbox {
    /// The object in Swift that this temporary URL opens.
    Object(String),
    /// The queue in Zaqar with this name, in the project of the guest's user.
    Queue(String),
}

/// What Heat has stored of a resource that may have a guest.
pub struct Stored<'a> {
    /// Its physical id.
    pub physical_id: Option<&'a str>,
    /// Its `resource_data`.
    pub data: &'a Map,
    /// Its metadata.
    pub metadata: &'a Map,
    /// The attributes that Heat has cached.
    pub attributes: &'a Map,
    /// The project of its stack's users.
    pub project_id: &'a str,
    /// The signed URL to which its signals go, if that is known.
    pub signed_url: Option<String>,
}

impl HeatGuest {
    /// That of a resource with this data.
    pub fn of(data: &Map) -> Option<Self> {
        get(data, KEY)
    }

    /// Gives an instance what Heat has given its guest, if anything.
    pub fn import(instance: &mut Instance, kind: &Descriptor, stored: Stored<'_>) {
        let text = |key| stored.data.field(key).text().map(str::to_owned);
        let mailbox =
            |url, queue| text(url).map(Mailbox::Object).or(text(queue).map(Mailbox::Queue));
        let settings = stored.metadata.get(SETTINGS).and_then(Value::as_object);
        let polled = settings.and_then(|it| it.field("cfn").field("metadata_url").text());
        let signed_url = text("ec2_signed_url").or(stored.signed_url.clone());
        let mut guest = Self {
            user_id: text("user_id"),
            project_id: stored.project_id.to_owned(),
            password: text("password"),
            keys: text("access_key").zip(text("secret_key")),
            signed_url: polled.map(str::to_owned).or(signed_url.clone()),
            settings: settings.cloned(),
            metadata: mailbox("metadata_put_url", "metadata_queue_id"),
            signals: mailbox("swift_signal_url", "zaqar_signal_queue_id"),
            ..Self::default()
        };
        if guest.user_id.is_none() && guest.metadata.is_none() && guest.signals.is_none() {
            return;
        }
        guest.reference = match kind.secrets.made(&Query::Reference).any() {
            true => signed_url.clone(),
            false => stored.physical_id.map(str::to_owned),
        };
        let (token, endpoint) = (text("token"), text("endpoint"));
        let command = token.as_ref().zip(endpoint.as_ref()).map(|(token, url)| curl(token, url));
        let signal = text("swift_signal_url").or(signed_url.clone());
        let signal = signal.map(|url| python::to_json(&json!({ "alarm_url": url }), false));
        let known = [
            ("alarm_url", signed_url.clone()),
            ("AlarmUrl", signed_url),
            ("signal_url", text("heat_signal_url")),
            ("token", token),
            ("endpoint", endpoint),
            ("curl_cli", command),
            ("signal", signal),
        ];
        for (name, value) in known.into_iter().filter(|(name, _)| kind.declares_attribute(name)) {
            let cached = stored.attributes.field(name).text().map(str::to_owned);
            guest.attributes.extend(cached.or(value).map(|it| (name.to_owned(), it.into())));
        }
        put(&mut instance.data, KEY, &guest);
    }

    /// Puts what Heat would have answered in place of a type's own answer.
    pub fn amend(&self, query: &Query, answer: &mut Value) {
        match (query, answer) {
            (Query::Reference, answer) => {
                self.reference.iter().for_each(|it| *answer = it.as_str().into());
            }
            (Query::Attribute(path), Value::Object(all)) if path.is_empty() => {
                all.extend(self.attributes.clone());
            }
            (Query::Attribute(path), answer) => {
                if let Some(own) = path.first().and_then(|name| self.attributes.get(name.as_str()?))
                {
                    *answer = select(own, &path[1..]);
                }
            }
        }
    }

    /// The login of its user.
    pub fn login(&self) -> Option<GuestLogin> {
        let (user_id, password) = self.user_id.clone().zip(self.password.clone())?;
        let (auth_url, username, domain_id) = Default::default();
        let project_id = self.project_id.clone();
        Some(GuestLogin { auth_url, username, user_id, password, project_id, domain_id })
    }

    /// What its server's agent is to read.
    pub fn metadata_of(&self, server: &Instance, deployed: &[Config]) -> Map {
        let mut metadata = server.metadata.clone();
        put(&mut metadata, "deployments", &deployed);
        put(&mut metadata, SETTINGS, &self.settings_of(server));
        metadata
    }

    /// The agent's settings: Heat's, with what the template says now.
    pub(super) fn settings_of(&self, server: &Instance) -> Option<Map> {
        let mut settings = self.settings.clone()?;
        let given: Map = get(&server.metadata, SETTINGS).unwrap_or_default();
        let is_ours = |key: &str| ["collectors", "cfn", "heat", "request", "zaqar"].contains(&key);
        settings.extend(given.into_iter().filter(|(key, _)| !is_ours(key)));
        Some(settings)
    }
}

/// The command that sends a signal with a token.
pub(crate) fn curl(token: &str, url: &str) -> String {
    format!(
        "curl -i -X POST -H 'X-Auth-Token: {token}' \
         -H 'Content-Type: application/json' -H 'Accept: application/json' {url}"
    )
}
