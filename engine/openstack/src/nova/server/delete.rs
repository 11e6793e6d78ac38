//! Deleting a server, and then the ports that were made for it.

use serde_json::json;
use settle_resources::{Context, Fields, Result, Run, Step};

use super::network::own;
use super::{broken, has_worked, is_going, volumes};
use crate::client::{Cloud, Collection, NOVA};
use crate::nova::image::ServerImage;
use crate::shape::snapshot_copy::{cannot_keep, keep_before_delete};
use crate::shape::steps::{has_lasted, note, noted, physical_id, wait};

/// A note that Nova has accepted the delete.
const DELETING: &str = "deleting";

/// How often to read a server again whose status is DELETED.
const LAST_READS: u64 = 20;

/// How long a server may show ERROR after Nova has accepted its delete.
const GRACE: std::time::Duration = std::time::Duration::from_secs(30);
const GONE: &str = "the server to go";

pub(super) async fn step(cx: &dyn Context, cloud: &Cloud, run: &mut Run) -> Result<Step> {
    let id = physical_id(&run.instance)?;
    let Some(server) = Collection::SERVERS.show(cloud, &id).await? else {
        return gone(cloud, run, &id).await;
    };
    // A server that never worked has nothing to keep.
    let keeps = run.instance.snapshot_on_delete && has_worked(&run.instance, &server);
    let mut call = cloud.delete(NOVA, &["servers", &id]);
    match server.field("status").str() {
        // It is still listed, and counted, while Nova clears up. A host that dies leaves it so.
        "DELETED" => {
            let reads = run.progress["last_reads"].as_u64().unwrap_or_default();
            run.progress["last_reads"] = (reads + 1).into();
            return match reads < LAST_READS {
                true => Ok(wait(run, GONE)),
                false => gone(cloud, run, &id).await,
            };
        }
        _ if is_going(&server) && (keeps || noted(run, DELETING)) => return Ok(wait(run, GONE)),
        // A build that the delete has cut short shows ERROR for a moment, and may drop the delete.
        "ERROR" if noted(run, DELETING) && has_lasted(run, "error", GRACE) => {
            return Err(broken(&server));
        }
        "ERROR" if noted(run, DELETING) => {}
        "ERROR" if keeps => return Err(cannot_keep("server", &id, "ERROR")),
        // It would hold its ports and its quota until the cloud reclaims it.
        "SOFT_DELETED" => {
            let action = cloud.post(NOVA, &["servers", &id, "action"]);
            call = action.body(json!({"forceDelete": null}));
        }
        _ if keeps => match keep_before_delete::<ServerImage>(cloud, run).await? {
            Step::Done => {}
            step => return Ok(step),
        },
        _ => {}
    }
    volumes::spare(cx, cloud, run, &server).await?;
    if !call.send_if_present().await? {
        return gone(cloud, run, &id).await;
    }
    note(run, DELETING);
    Ok(wait(run, GONE))
}

async fn gone(cloud: &Cloud, run: &mut Run, id: &str) -> Result<Step> {
    own::sweep(cloud, run, id).await.map(|()| Step::Done)
}
