//! `OS::Octavia::Quota`.

use crate::client::{Collection, OCTAVIA};
use crate::shape::quota::Quota;

pub(super) const NAME: &str = "OS::Octavia::Quota";

pub(super) const QUOTA: Quota = Quota {
    collection: Collection::new(OCTAVIA, &["lbaas", "quotas"], "quota", "quotas"),
    defaults: &["defaults"],
    limits: &[
        ("healthmonitor", "health_monitor", "health monitors"),
        ("listener", "listener", "listeners"),
        ("loadbalancer", "load_balancer", "load balancers"),
        ("pool", "pool", "pools"),
        ("member", "member", "members"),
    ],
    retired: &[],
};
