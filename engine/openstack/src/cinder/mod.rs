//! Cinder's types.

pub(crate) mod attachment;
mod backup;
mod encryption;
mod qos;
mod quota;
#[cfg(test)]
mod tests;
pub(crate) mod volume;
mod volume_change;
mod volume_type;

use std::sync::Arc;

use settle_resources::Provider;

use crate::shape::snapshot_copy::SnapshotCopy as _;

pub(super) use attachment::{attach, detach};

pub(super) fn types() -> Vec<Arc<dyn Provider>> {
    vec![
        attachment::resource_type(),
        backup::VolumeBackup.resource_type(backup::NAME, "backup_id").into(),
        encryption::resource_type().into(),
        qos::association(),
        qos::specs().into(),
        quota::QUOTA.resource_type(quota::NAME),
        volume::resource_type().into(),
        volume_type::resource_type().into(),
    ]
}
