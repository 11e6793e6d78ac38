//! Which attributes of a configuration say where its server is, and whether two such values agree.

use std::collections::HashSet;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use moka::future::Cache;
use settle_resources::queue;
use settle_template::{Map, Value};

/// What the words begin with that say which server it is.
const ADDRESS: [&str; 8] =
    ["host", "port", "url", "uri", "endpoint", "address", "server", "region"];
/// How long the addresses of a host are kept.
const ADDRESS_LIFE: Duration = Duration::from_secs(30);

pub(crate) fn has_word(name: &str, beginnings: &[&str]) -> bool {
    name.split('_').any(|word| beginnings.iter().any(|it| word.starts_with(it)))
}

pub(crate) fn is_host(name: &str) -> bool {
    has_word(name, &["host"])
}

/// Whether an attribute of a configuration says which server it is.
pub(crate) fn is_address(name: &str) -> bool {
    has_word(name, &ADDRESS)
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
    pub(crate) async fn agree(&self, a: &Map, b: &Map) -> bool {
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
