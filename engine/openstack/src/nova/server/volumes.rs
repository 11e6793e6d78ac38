//! The volumes that Nova would delete along with a server.
//!
//! A volume that has a resource of its own goes or stays as that resource says. So before the
//! server is deleted, such a volume loses its `delete_on_termination`.

use serde_json::json;
use settle_resources::{Context, Failure, Fields, Instance, Result, Run};
use settle_template::Value;

use super::{SOUND, disks};
use crate::client::lookup::pluck;
use crate::client::{Cloud, Feature, NOVA};
use crate::shape::steps::has_worked;

/// The ids of the volumes with `delete_on_termination`.
#[derive(Default)]
pub(super) struct Flagged {
    /// Those that must outlast the server.
    spared: Vec<String>,
    /// Those that go with it.
    pub(super) deleted: Vec<String>,
}

pub(super) async fn flagged(
    cx: &dyn Context,
    cloud: &Cloud,
    instance: &Instance,
    server: &Value,
) -> Result<Flagged> {
    let attached = server.field("os-extended-volumes:volumes_attached").list().iter();
    let mut flagged = Flagged::default();
    for id in pluck(attached.filter(|volume| volume["delete_on_termination"] == true), "id") {
        // A failed try must leave the volumes that it was given to the next one.
        let is_spared = !cx.peers(id).await?.is_empty()
            || (!has_worked(instance)
                && !instance.data.contains_key(SOUND)
                && disks::given_volumes(cloud, &instance.properties)
                    .await?
                    .iter()
                    .any(|it| it == id));
        if is_spared { &mut flagged.spared } else { &mut flagged.deleted }.push(id.to_owned());
    }
    Ok(flagged)
}

/// Clears the flag of each volume that must outlast the server, or fails.
pub(super) async fn spare(
    cx: &dyn Context,
    cloud: &Cloud,
    run: &Run,
    server: &Value,
) -> Result<()> {
    let id = server.field("id").str();
    let Flagged { mut spared, deleted } = flagged(cx, cloud, &run.instance, server).await?;
    // A server that only makes way leaves the volumes that it was given to whoever comes next.
    if !run.claims.is_empty() && !deleted.is_empty() {
        let given = disks::given_volumes(cloud, &run.instance.properties).await?;
        spared.extend(deleted.into_iter().filter(|id| given.contains(id)));
    }
    for volume in spared {
        let call = cloud.put(NOVA, &["servers", id, "os-volume_attachments", &volume]);
        let body =
            json!({"volumeAttachment": {"volumeId": volume, "delete_on_termination": false}});
        call.needs(Feature::ATTACHMENT_UPDATE).body(body).send_if_present().await.map_err(
            |failure| {
                let message = format!(
                    "Nova would delete the volume {volume} along with the server {id}, and its \
                 delete_on_termination cannot be cleared: {}. If the volume \
                 may go, delete the server by hand and try again",
                    failure.message
                );
                Failure { message, ..failure }
            },
        )?;
    }
    Ok(())
}
