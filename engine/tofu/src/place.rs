//! Where a configuration leads. A plug-in does not say, so the names of its attributes have to.
//!
//! Two resources may have the same place, the same account, or perhaps the same server. Each of these
//! implies the next.

use settle_resources::Fields;
use settle_template::{Map, Value};

use crate::address::{Sameness, has_word, is_address, is_host};
use crate::plugin::{FORMERLY, PROVIDER, Plugin};

/// What the words begin with that say how to connect, and not to what.
const HOW: [&str; 9] =
    ["ssl", "tls", "insecure", "cacert", "timeout", "retr", "max", "expected", "superuser"];
/// The same for those that say how to log in to a host. All its logins reach the same objects.
const LOGIN: [&str; 2] = ["user", "database"];
/// And for the secrets that come with no user's name, and alone say whose the objects are.
const KEYS: [&str; 2] = ["token", "key"];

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
            && self.hosts.compare(&own.server, &other.server).await == Sameness::Same
    }

    /// Whether two resources' objects may be on one server. What one leaves out may be what the other gives.
    pub(crate) async fn may_share_server(&self, a: &Map, b: &Map) -> bool {
        let [Some(a), Some(b)] = [a, b].map(|it| self.place_of(it)) else { return false };
        self.hosts.compare(&a.server, &b.server).await != Sameness::Other
    }

    /// A text that is equal for resources whose configurations write their server alike.
    pub(crate) fn server_of(&self, properties: &Map) -> Option<String> {
        Some(format!("{} {}", self.name(), Value::Object(self.place_of(properties)?.server)))
    }
}
