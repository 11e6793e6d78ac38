//! Cinder's types.

mod attachment;
mod backup;
mod encryption;
#[cfg(test)]
mod tests;
mod volume;
mod volume_change;
mod volume_type;

use std::sync::Arc;

use super::lifecycle::{Bonded, Kept, Managed};
use crate::ResourceType;

pub(super) fn types() -> Vec<Arc<dyn ResourceType>> {
    vec![
        Bonded::of(attachment::Attachment),
        Kept::of(backup::VolumeBackup),
        Managed::of(encryption::Encryption),
        Managed::of(volume::Volume),
        Managed::of(volume_type::VolumeType),
    ]
}
