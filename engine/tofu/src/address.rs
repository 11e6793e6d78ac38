//! Which attributes of a configuration say where its server is, and whether two such values agree.

use std::collections::HashSet;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use moka::future::Cache;
use settle_resources::queue;
use settle_template::Map;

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

/// Whether two configurations lead to one server.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sameness {
    Other,
    /// Two names have one address, which may serve each with objects of its own.
    Perhaps,
    Same,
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

    async fn compare_hosts(&self, a: &str, b: &str) -> Sameness {
        if a.is_empty() || b.is_empty() {
            Sameness::Other
        } else if a.eq_ignore_ascii_case(b) {
            Sameness::Same
        } else if self.addresses(a).await.is_disjoint(&*self.addresses(b).await) {
            Sameness::Other
        } else if [a, b].iter().any(|it| it.parse::<IpAddr>().is_ok()) {
            Sameness::Same
        } else {
            Sameness::Perhaps
        }
    }

    /// Compares two servers in all that both give.
    pub(crate) async fn compare(&self, a: &Map, b: &Map) -> Sameness {
        let mut sameness = Sameness::Same;
        for (name, own) in a {
            let Some(other) = b.get(name).filter(|it| *it != own) else { continue };
            let Some((own, other)) = own.as_str().zip(other.as_str()).filter(|_| is_host(name))
            else {
                return Sameness::Other;
            };
            sameness = sameness.min(self.compare_hosts(own, other).await);
        }
        sameness
    }
}

#[cfg(test)]
mod tests {
    use super::{Hosts, Sameness};

    #[tokio::test]
    async fn two_names_for_one_address_are_perhaps_one_server() {
        // To the resolver, 127.1 is a name for 127.0.0.1.
        for (other, sameness) in [
            ("LOCALHOST", Sameness::Same),
            ("127.0.0.1", Sameness::Same),
            ("127.1", Sameness::Perhaps),
            ("127.0.0.2", Sameness::Other),
        ] {
            assert!(Hosts::new().compare_hosts("localhost", other).await == sameness, "{other}");
        }
    }
}
