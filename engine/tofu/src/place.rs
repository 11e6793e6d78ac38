//! Where a configuration leads. A plug-in does not say, so the names of its attributes have to.
//!
//! Two resources may have the same place, the same account, or perhaps the same server. Each of these
//! implies the next.

use std::collections::HashSet;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use moka::future::Cache;
use settle_resources::{Fields, queue};
use settle_template::{Map, Value};

use crate::plugin::{FORMERLY, PROVIDER, Plugin};

/// What the words begin with that say how to connect, and not to what.
const HOW: [&str; 9] =
    ["ssl", "tls", "insecure", "cacert", "timeout", "retr", "max", "expected", "superuser"];
/// The same for those that say which server it is.
const ADDRESS: [&str; 8] =
    ["host", "port", "url", "uri", "endpoint", "address", "server", "region"];
/// And for those that say how to log in to a host. All its logins reach the same objects.
const LOGIN: [&str; 2] = ["user", "database"];
/// And for the secrets that come with no user's name, and alone say whose the objects are.
const KEYS: [&str; 2] = ["token", "key"];
/// How long the addresses of a host are kept.
const ADDRESS_LIFE: Duration = Duration::from_secs(30);

pub(crate) fn has_word(name: &str, beginnings: &[&str]) -> bool {
    name.split('_').any(|word| beginnings.iter().any(|it| word.starts_with(it)))
}

fn is_host(name: &str) -> bool {
    has_word(name, &["host"])
}

/// Whether an attribute of a configuration says which server it is.
pub(crate) fn is_address(name: &str) -> bool {
    has_word(name, &ADDRESS)
}

/// Whether an attribute of a configuration only says how to connect.
pub(crate) fn is_about_connecting(name: &str) -> bool {
    has_word(name, &HOW) && !is_address(name)
}

/// Those of a configuration's properties that are no secrets, and decide which objects it reaches.
#[derive(Default, PartialEq)]
pub(crate) struct Place {
    server: Map,
    /// Whose objects on that server they are, as a tenant says.
    account: Map,
    login: Map,
}

/// The addresses of hosts, by name.
pub(crate) struct Hosts(Cache<String, Arc<HashSet<IpAddr>>>);

impl Hosts {
    pub(crate) fn new() -> Self {
        Self(Cache::builder().time_to_live(ADDRESS_LIFE).build())
    }

    async fn addresses(&self, host: &str) -> Arc<HashSet<IpAddr>> {
        let look_up = async {
            let found = tokio::net::lookup_host((host, 0)).await.into_iter().flatten();
            Arc::new(found.map(|it| it.ip().to_canonical()).collect())
        };
        queue::wait(self.0.get_with_by_ref(host, look_up)).await
    }

    /// Whether one is an address, and the other a name for that. Two names do not count, since one
    /// address may serve each with objects of its own.
    async fn are_one(&self, a: &Value, b: &Value) -> bool {
        let (a, b) = (a.as_str().unwrap_or_default(), b.as_str().unwrap_or_default());
        match (a.parse::<IpAddr>(), b.parse::<IpAddr>()) {
            (Ok(address), _) => self.addresses(b).await.contains(&address.to_canonical()),
            (_, Ok(address)) => self.addresses(a).await.contains(&address.to_canonical()),
            _ => a.eq_ignore_ascii_case(b) && !a.is_empty(),
        }
    }

    /// Whether two servers differ in nothing that both give.
    async fn agree(&self, a: &Map, b: &Map) -> bool {
        for (name, own) in a {
            if let Some(other) = b.get(name).filter(|it| *it != own)
                && !(is_host(name) && self.are_one(own, other).await)
            {
                return false;
            }
        }
        true
    }
}

impl Plugin {
    pub(crate) fn place(&self, configuration: &Map) -> Place {
        let all = self.configuration.plain_parts(configuration, &|it| !is_about_connecting(it));
        let (has_host, mut place) = (all.keys().any(|name| is_host(name)), Place::default());
        for (name, value) in all {
            let part = if is_address(&name) || value.is_object() {
                &mut place.server
            } else if has_host && has_word(&name, &LOGIN) {
                &mut place.login
            } else {
                &mut place.account
            };
            part.insert(name, value);
        }
        place
    }

    fn place_of(&self, properties: &Map) -> Option<Place> {
        Some(self.place(&self.configuration_in(properties).ok()??.properties))
    }

    /// Whether a change from one resource's configuration to the other's changes nothing that it reaches.
    pub(crate) fn is_same_place(&self, a: &Map, b: &Map) -> bool {
        self.place_of(a)
            .is_some_and(|own| a.get(PROVIDER) == b.get(PROVIDER) || Some(own) == self.place_of(b))
    }

    /// Whether the configuration of the `new` resource says that it was [`FORMERLY`] that of the `old`.
    pub(crate) fn was_formerly(&self, new: &Map, old: &Map) -> bool {
        let [Ok(Some(new)), Ok(Some(old))] = [new, old].map(|it| self.configuration_in(it)) else {
            return false;
        };
        let mut former = new.properties.clone();
        former.extend(
            new.properties.field(FORMERLY).value().as_object().cloned().unwrap_or_default(),
        );
        // This gives both the same spelling.
        let place = |it: &Map| Some(self.place(self.configuration.config(it).ok()?.as_object()?));
        place(&former).is_some_and(|it| Some(it) == place(&old.properties))
    }

    /// Whether one id is sure to mean one object to two resources.
    pub(crate) async fn is_same_account(&self, a: &Map, b: &Map) -> bool {
        let [Ok(Some(a)), Ok(Some(b))] = [a, b].map(|it| self.configuration_in(it)) else {
            return false;
        };
        let [own, other] = [&a, &b].map(|it| self.place(&it.properties));
        let names = self.configuration.attributes.iter().map(|it| &it.name);
        let mut keys = names.filter(|name| has_word(name, &KEYS));
        let has_same_keys =
            a.id == b.id || keys.all(|name| a.properties.get(name) == b.properties.get(name));
        has_same_keys
            && own.account == other.account
            && own.server.keys().eq(other.server.keys())
            && self.hosts.agree(&own.server, &other.server).await
    }

    /// Whether two resources' objects may be on one server. What one leaves out may be what the other gives.
    pub(crate) async fn may_share_server(&self, a: &Map, b: &Map) -> bool {
        let [Some(a), Some(b)] = [a, b].map(|it| self.place_of(it)) else { return false };
        self.hosts.agree(&a.server, &b.server).await
    }

    /// A text that is equal for resources whose configurations write their server alike.
    pub(crate) fn server_of(&self, properties: &Map) -> Option<String> {
        Some(format!("{} {}", self.name(), Value::Object(self.place_of(properties)?.server)))
    }
}
