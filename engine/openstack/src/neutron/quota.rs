//! `OS::Neutron::Quota`.

use crate::client::{Collection, NEUTRON};
use crate::shape::quota::Quota;

pub(super) const NAME: &str = "OS::Neutron::Quota";

pub(super) const QUOTA: Quota = Quota {
    collection: Collection::new(NEUTRON, &["quotas"], "quota", "quotas"),
    defaults: &["", "default"],
    limits: &[
        ("subnet", "subnet", "subnets"),
        ("network", "network", "networks"),
        ("floatingip", "floatingip", "floating IPs"),
        ("security_group_rule", "security_group_rule", "security group rules"),
        ("security_group", "security_group", "security groups"),
        ("router", "router", "routers"),
        ("port", "port", "ports"),
        ("subnetpool", "subnetpool", "subnet pools"),
        ("rbac_policy", "rbac_policy", "RBAC policies"),
    ],
    retired: &[],
};
