//! `OS::Cinder::VolumeAttachment`. Nova does the work, and Cinder knows when it is done.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Descriptor, Failure, Fields, Instance, Property, Provider, Result, Run, Step,
};
use settle_template::{Map, Value};

use super::volume::status;
use crate::client::lookup::unless_missing;
use crate::client::{CINDER, Cloud, Collection, NOVA};
use crate::shape::compare::fields;
use crate::shape::link::{Link, is_first_try, link, share, taken};
use crate::shape::steps::{self, note, noted, wait};

const ATTACHMENTS: &str = "os-volume_attachments";

/// How often Nova is asked to detach a volume. A guest may refuse while it is booting.
const DETACH_TRIES: u64 = 3;

pub(super) fn resource_type() -> Arc<dyn Provider> {
    let descriptor = Descriptor::new("OS::Cinder::VolumeAttachment", "Gives a volume to a server.")
        .properties([
            Property::string("instance_uuid").about("The server's id.").required().updatable(),
            Collection::VOLUMES
                .property("volume_id")
                .about("The name or id of the volume.")
                .required()
                .updatable(),
            Property::string("mountpoint")
                .about("The device to ask for, such as /dev/vdb. Not every hypervisor obeys.")
                .any_if_absent()
                .updatable(),
        ]);
    link(CINDER, descriptor, Attachment)
}

struct Attachment;

#[async_trait]
impl Link for Attachment {
    const NOUN: &'static str = "attachment";
    const MOVES: bool = true;

    async fn id(&self, cloud: &Cloud, instance: &Instance) -> Result<String> {
        let volume = instance.property("volume_id").str();
        Collection::VOLUMES.resolve(cloud, volume).await
    }

    async fn exists(&self, cloud: &Cloud, instance: &Instance) -> Result<bool> {
        Ok(self.show(cloud, &instance.properties).await?.is_some())
    }

    fn hands_over(&self, held: &Map, wanted: &Map) -> bool {
        share(held, wanted, "volume_id")
    }

    async fn show(&self, cloud: &Cloud, properties: &Map) -> Result<Option<Value>> {
        match ends(cloud, properties).await? {
            Some((server, volume)) => in_nova(cloud, server, &volume).await,
            None => Ok(None),
        }
    }

    async fn actual(&self, cloud: &Cloud, instance: &Instance) -> Result<Map> {
        let shown = self.show(cloud, &instance.properties).await?;
        Ok(shown.map(|it| fields([("mountpoint", &it["device"])])).unwrap_or_default())
    }

    async fn connect(&self, cloud: &Cloud, run: &mut Run) -> Result<Step> {
        let properties = run.instance.properties.clone();
        let server = properties.field("instance_uuid").str();
        let volume = steps::physical_id(&run.instance)?;
        attach(cloud, run, server, &volume, properties.field("mountpoint").text()).await
    }

    async fn disconnect(&self, cloud: &Cloud, run: &mut Run, held: &Map) -> Result<Step> {
        // The volume's name may have come to mean another, and only this one can be attached.
        let volume = steps::physical_id(&run.instance)?;
        match held.field("instance_uuid").text() {
            Some(server) => detach(cloud, run, server, &volume).await,
            None => Ok(Step::Done),
        }
    }
}

/// The ids of the server and the volume, unless the properties name nothing.
async fn ends<'a>(cloud: &Cloud, held: &'a Map) -> Result<Option<(&'a str, String)>> {
    let volume = held.field("volume_id").str();
    let volume = unless_missing(Collection::VOLUMES.resolve(cloud, volume).await)?;
    Ok(held.field("instance_uuid").text().zip(volume))
}

/// One step of attaching a volume.
pub(super) async fn attach(
    cloud: &Cloud,
    run: &mut Run,
    server: &str,
    id: &str,
    device: Option<&str>,
) -> Result<Step> {
    let (on, asked) = ("the volume to be attached", format!("attaching to {server}"));
    // Nova is asked first: it forgets an attachment only after Cinder has.
    let begun = in_nova(cloud, server, id).await?.is_some();
    if begun && is_first_try(run) {
        return Err(taken(Attachment::NOUN, id));
    }
    let volume = Collection::VOLUMES.show(cloud, id).await?;
    let volume = volume.ok_or_else(|| steps::vanished("volume", id))?;
    let status = status(&volume);
    if begun && status == "in-use" && has_server(&volume, server) {
        return Ok(Step::Done);
    }
    if status.starts_with("error") || (!begun && noted(run, &asked)) {
        let message = format!("Volume attachment failed: Nova left the volume {id} {status}");
        return Err(Failure::new("ResourceUnknownStatus", message));
    }
    if begun || !matches!(status, "available" | "in-use") {
        return Ok(wait(run, on));
    }
    let mut call = cloud.post(NOVA, &["servers", server, ATTACHMENTS]);
    if volume["multiattach"] == true {
        call = call.microversion("2.60");
    }
    let body = json!({"volumeAttachment": {"volumeId": id, "device": device}});
    match call.body(body).send().await {
        // What is in the way may be our own request, whose reply was lost.
        Err(refusal)
            if refusal.transient
                || is_first_try(run)
                || in_nova(cloud, server, id).await?.is_none() =>
        {
            return Err(refusal);
        }
        _ => note(run, &asked),
    }
    Ok(wait(run, on))
}

/// One step of detaching a volume, if this server has it.
pub(super) async fn detach(cloud: &Cloud, run: &mut Run, server: &str, id: &str) -> Result<Step> {
    let (on, key) = ("the volume to be detached", format!("detaching from {server}"));
    let Some(volume) = Collection::VOLUMES.show(cloud, id).await? else { return Ok(Step::Done) };
    if in_nova(cloud, server, id).await?.is_none() {
        let lingers = has_server(&volume, server) && status(&volume) == "detaching";
        return Ok(if lingers { wait(run, on) } else { Step::Done });
    }
    let tries = run.progress[&key].as_u64().unwrap_or_default();
    match status(&volume) {
        "in-use" if has_server(&volume, server) && tries < DETACH_TRIES => {}
        status
            if (status == "in-use" && has_server(&volume, server))
                || status.starts_with("error") =>
        {
            let message = format!(
                "Volume detachment failed: server {server} still has {id}, which is {status}"
            );
            return Err(Failure::new("ResourceUnknownStatus", message));
        }
        _ => return Ok(wait(run, on)),
    }
    match cloud.delete(NOVA, &["servers", server, ATTACHMENTS, id]).send_if_present().await {
        // A server that is being deleted lets go by itself, and a repeat finds the volume detaching.
        Err(refusal) if refusal.kind == "BadRequest" && tries + 1 < DETACH_TRIES => {}
        outcome => drop(outcome?),
    }
    run.progress[&key] = (tries + 1).into();
    Ok(wait(run, on))
}

async fn in_nova(cloud: &Cloud, server: &str, volume: &str) -> Result<Option<Value>> {
    let call = cloud.get(NOVA, &["servers", server, ATTACHMENTS, volume]);
    Ok(call.json_if_present().await?.map(|body| body["volumeAttachment"].clone()))
}

fn has_server(volume: &Value, server: &str) -> bool {
    volume.field("attachments").list().iter().any(|attachment| attachment["server_id"] == server)
}
