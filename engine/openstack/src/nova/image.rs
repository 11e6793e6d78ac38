//! An image of a server's disks.
//!
//! The image of a server that boots from a volume is only a list of Cinder snapshots. They go with
//! it, since each would keep its volume from being deleted.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{Failure, Fields, Result, Run, Step};
use settle_template::Value;

use crate::client::{CINDER, Cloud, Collection, GLANCE, NOVA};
use crate::shape::snapshot_copy::SnapshotCopy;
use crate::shape::steps::{note, noted, wait};

/// A stored name.
pub(super) const NAME: &str = "Settle::ServerImage";

pub(super) struct ServerImage;

#[async_trait]
impl SnapshotCopy for ServerImage {
    const COLLECTION: Collection = Collection::IMAGES;

    async fn start(cloud: &Cloud, server: &str, name: &str) -> Result<String> {
        let call = cloud.post(NOVA, &["servers", server, "action"]);
        match call.body(json!({"createImage": {"name": name}})).json().await {
            Ok(reply) => reply["image_id"].as_str().map(str::to_owned).ok_or_else(|| {
                Failure::transient("InvalidResponse", "Nova's reply does not name the image")
            }),
            // A task ends by itself, but a state such as `rescued` lasts until someone ends it.
            Err(refusal) if refusal.message.contains("vm_state") => {
                Err(Failure::new("Error", refusal.message))
            }
            Err(failure) => Err(failure),
        }
    }

    async fn is_ready(cloud: &Cloud, server: &str, image: &Value) -> Result<bool> {
        match image.field("status").str() {
            "active" => {}
            "queued" | "saving" | "uploading" | "importing" => return Ok(false),
            status => return Err(unfinished("image", image.field("id").str(), status)),
        }
        let snapshots = match image["name"].as_str() {
            Some(name) if image["bdm_v2"].is_string() => volume_snapshots(cloud, name).await?,
            _ => Vec::new(),
        };
        for (id, status) in snapshots {
            match &*status {
                "available" => {}
                "creating" => return Ok(false),
                status => return Err(unfinished("volume snapshot", &id, status)),
            }
        }
        let server = Collection::SERVERS.show(cloud, server).await?.unwrap_or_default();
        Ok(!server["OS-EXT-STS:task_state"].as_str().is_some_and(|task| task.starts_with("image_")))
    }

    async fn remove(cloud: &Cloud, id: &str, name: &str, run: &mut Run) -> Result<Step> {
        let mut snapshots = match volume_snapshots(cloud, name).await {
            Err(failure) if failure.kind == "EndpointNotFound" => Vec::new(),
            outcome => outcome?,
        };
        // A duplicate has the same name, and so have its snapshots.
        for duplicate in Self::COLLECTION.having(cloud, "name", name).await? {
            let listed = duplicate.field("block_device_mapping").str();
            snapshots.retain(|(snapshot, _)| duplicate["id"] == id || !listed.contains(snapshot));
        }
        for (id, status) in &snapshots {
            match &**status {
                "creating" | "deleting" => {}
                status if noted(run, id) => {
                    let message = format!("Cinder left the volume snapshot {id} {status}");
                    return Err(Failure::new("Error", message));
                }
                _ => {
                    cloud.delete(CINDER, &["snapshots", id]).send_if_present().await?;
                    note(run, id);
                }
            }
        }
        if !snapshots.is_empty() {
            return Ok(wait(run, "the image's volume snapshots to go"));
        }
        cloud.delete(GLANCE, &["images", id]).send_if_present().await.map(|_| Step::Done)
    }
}

/// The id and status of each Cinder snapshot that Nova made for the image with this name. They are
/// found by their own name, since the image that lists them may be gone.
async fn volume_snapshots(cloud: &Cloud, name: &str) -> Result<Vec<(String, String)>> {
    let name = format!("snapshot for {name}");
    let snapshots = Collection::VOLUME_SNAPSHOTS.having(cloud, "name", &name).await?;
    let text = |field: &Value| field.as_str().unwrap_or_default().to_owned();
    Ok(snapshots.iter().map(|it| (text(&it["id"]), text(&it["status"]))).collect())
}

fn unfinished(what: &str, id: &str, status: &str) -> Failure {
    Failure::new("Error", format!("The {what} {id} went to status {status} before it was made"))
}
