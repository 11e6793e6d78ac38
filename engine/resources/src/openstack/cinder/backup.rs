//! A backup of a volume.

use async_trait::async_trait;
use serde_json::json;

use super::volume::{is_busy, status};
use crate::openstack::Cloud;
use crate::openstack::client::Service::Volume;
use crate::openstack::lifecycle::{Keepsake, note, noted};
use crate::openstack::lookup::Collection;
use crate::openstack::steps::{self, wait};
use crate::{Failure, Run, Step};

/// A note that Cinder has accepted the delete.
const DELETING: &str = "deleting";

pub(super) struct VolumeBackup;

#[async_trait]
impl Keepsake for VolumeBackup {
    const NAME: &'static str = "Settle::VolumeBackup";
    const COLLECTION: Collection = Collection::VOLUME_BACKUPS;
    const EXPORT_KEY: &'static str = "backup_id";

    async fn start(cloud: &Cloud, volume: &str, name: &str) -> Result<String, Failure> {
        let body = json!({"backup": {"volume_id": volume, "name": name, "force": true}});
        Ok(cloud.post(Volume, &["backups"]).body(body).object("backup").await?.id)
    }

    async fn is_ready(cloud: &Cloud, volume: &str, id: &str) -> Result<bool, Failure> {
        let backup = Self::COLLECTION.show(cloud, id).await?;
        let backup = backup.ok_or_else(|| steps::vanished("backup", id))?;
        match status(&backup) {
            "creating" => Ok(false),
            "available" => {
                let volume = Collection::VOLUMES.show(cloud, volume).await?;
                Ok(volume.is_none_or(|volume| !is_busy(status(&volume))))
            }
            status => {
                let reason = backup["fail_reason"].as_str().unwrap_or("Unknown");
                let message =
                    format!("The backup {id} went to status {status} due to \"{reason}\"");
                Err(Failure::new("Error", message))
            }
        }
    }

    async fn remove(cloud: &Cloud, id: &str, _: &str, run: &mut Run) -> Result<Step, Failure> {
        let Some(backup) = Self::COLLECTION.show(cloud, id).await? else { return Ok(Step::Done) };
        match status(&backup) {
            "creating" | "restoring" | "deleting" => {}
            status if noted(run, DELETING) => {
                let reason = backup["fail_reason"].as_str().unwrap_or("delete");
                return Err(steps::in_error(status, reason));
            }
            _ if !cloud.delete(Volume, &["backups", id]).send_if_present().await? => {
                return Ok(Step::Done);
            }
            _ => note(run, DELETING),
        }
        Ok(wait(run, "the backup to go"))
    }
}
