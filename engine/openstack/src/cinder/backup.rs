//! A backup of a volume.

use async_trait::async_trait;
use serde_json::{Value, json};
use settle_resources::{Failure, Fields, Result, Run, Step};

use super::volume::{is_busy, status};
use crate::client::{CINDER, Cloud, Collection};
use crate::shape::snapshot_copy::SnapshotCopy;
use crate::shape::steps::{self, note, noted, wait};

/// A note that Cinder has accepted the delete.
const DELETING: &str = "deleting";

/// A stored name.
pub(super) const NAME: &str = "Settle::VolumeBackup";

pub(super) struct VolumeBackup;

#[async_trait]
impl SnapshotCopy for VolumeBackup {
    const COLLECTION: Collection = Collection::VOLUME_BACKUPS;

    async fn start(cloud: &Cloud, volume: &str, name: &str) -> Result<String> {
        let body = json!({"backup": {"volume_id": volume, "name": name, "force": true}});
        Ok(cloud.post(CINDER, &["backups"]).body(body).object("backup").await?.id)
    }

    async fn is_ready(cloud: &Cloud, volume: &str, backup: &Value) -> Result<bool> {
        let id = backup.field("id").str();
        match status(backup) {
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

    async fn remove(cloud: &Cloud, id: &str, _: &str, run: &mut Run) -> Result<Step> {
        let Some(backup) = Self::COLLECTION.show(cloud, id).await? else { return Ok(Step::Done) };
        match status(&backup) {
            "creating" | "restoring" | "deleting" => {}
            status if noted(run, DELETING) => {
                let reason = backup["fail_reason"].as_str().unwrap_or("delete");
                return Err(steps::in_error(status, reason));
            }
            _ if !cloud.delete(CINDER, &["backups", id]).send_if_present().await? => {
                return Ok(Step::Done);
            }
            _ => note(run, DELETING),
        }
        Ok(wait(run, "the backup to go"))
    }
}
