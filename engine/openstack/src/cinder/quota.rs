//! `OS::Cinder::Quota`.

use crate::client::{CINDER, Collection};
use crate::shape::quota::Quota;

pub(super) const NAME: &str = "OS::Cinder::Quota";

pub(super) const QUOTA: Quota = Quota {
    collection: Collection::new(CINDER, &["os-quota-sets"], "quota_set", "quota_sets"),
    defaults: &["", "defaults"],
    limits: &[
        ("gigabytes", "gigabytes", "GiB in volumes and snapshots"),
        ("volumes", "volumes", "volumes"),
        ("backups", "backups", "backups"),
        ("backup_gigabytes", "backup_gigabytes", "GiB in backups"),
        ("snapshots", "snapshots", "snapshots"),
    ],
    retired: &[],
};
