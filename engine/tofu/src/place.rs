//! Where a configuration leads. A plug-in does not say, so the names of its attributes have to.

use settle_template::{Map, Value};

use crate::plugin::{PROVIDER, Plugin};

/// What the words begin with that say how to connect, and not to what.
const HOW: [&str; 9] =
    ["ssl", "tls", "insecure", "cacert", "timeout", "retr", "max", "expected", "superuser"];
/// The same for those that say which server it is.
const ADDRESS: [&str; 8] =
    ["host", "port", "url", "uri", "endpoint", "address", "server", "region"];

fn has_word(name: &str, beginnings: &[&str]) -> bool {
    name.split('_').any(|word| beginnings.iter().any(|it| word.starts_with(it)))
}

/// Whether an attribute of a configuration only says how to connect.
pub(crate) fn is_about_connecting(name: &str) -> bool {
    has_word(name, &HOW) && !has_word(name, &ADDRESS)
}

impl Plugin {
    /// Those of a configuration's properties that decide which objects it reaches.
    pub(crate) fn place(&self, configuration: &Map) -> Map {
        self.configuration.plain_parts(configuration, &|name| !is_about_connecting(name))
    }

    fn place_of(&self, properties: &Map) -> Option<Map> {
        Some(self.place(&self.configuration_in(properties).ok()??.properties))
    }

    /// Whether the configurations of two resources are sure to reach the same objects.
    pub(crate) fn is_same_place(&self, a: &Map, b: &Map) -> bool {
        self.place_of(a)
            .is_some_and(|own| a.get(PROVIDER) == b.get(PROVIDER) || Some(own) == self.place_of(b))
    }

    /// Whether one id means one object to two resources. The users of a host share its objects, but a
    /// token or a key comes with no user's name, and alone says whose they are.
    pub(crate) fn is_same_account(&self, a: &Map, b: &Map) -> bool {
        let [Ok(Some(a)), Ok(Some(b))] = [a, b].map(|it| self.configuration_in(it)) else {
            return false;
        };
        let [own, other] = [&a, &b].map(|it| {
            let mut place = self.place(&it.properties);
            let has_host = place.keys().any(|name| has_word(name, &["host"]));
            place.retain(|name, _| !(has_host && has_word(name, &["user"])));
            place
        });
        let names = self.configuration.attributes.iter().map(|it| &it.name);
        let mut keys = names.filter(|name| has_word(name, &["token", "key"]));
        own == other
            && (a.id == b.id || keys.all(|name| a.properties.get(name) == b.properties.get(name)))
    }

    fn address_of(&self, properties: &Map) -> Option<Map> {
        let mut place = self.place_of(properties)?;
        place.retain(|name, value| has_word(name, &ADDRESS) || value.is_object());
        Some(place)
    }

    /// Whether two resources' objects may be on one server, as when their configurations differ only in
    /// the user or the database. What one leaves out may be what the other gives.
    pub(crate) fn may_share_server(&self, a: &Map, b: &Map) -> bool {
        let [Some(a), Some(b)] = [a, b].map(|it| self.address_of(it)) else { return false };
        a.iter().all(|(name, own)| b.get(name).is_none_or(|other| other == own))
    }

    /// A text that is equal for resources whose configurations give the same address.
    pub(crate) fn server_of(&self, properties: &Map) -> Option<String> {
        Some(format!("{} {}", self.name(), Value::Object(self.address_of(properties)?)))
    }
}
