//! `OS::Cinder::VolumeAttachment`. Nova does the work, and Cinder knows when it is done.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Claim, Context, Descriptor, Failure, Fields, Goal, Instance, Property, Provider, Result, Run,
    Step,
};
use settle_template::{Map, Value};

use super::volume::status;
use crate::claims::{self, id_if_known};
use crate::client::lookup::unless_missing;
use crate::client::{CINDER, Cloud, Collection, Feature, NOVA};
use crate::server_status::{Change, is_shelved};
use crate::shape::compare::fields;
use crate::shape::link::{Link, is_first_try, link, taken};
use crate::shape::steps::{self, note, noted, wait};
use crate::shape::takeover::is_outgoing;

const ATTACHMENTS: &str = "os-volume_attachments";

/// How often Nova is asked to detach a volume. A guest may refuse while it is booting.
const DETACH_TRIES: u64 = 3;
/// How long a volume is waited for that is reserved for another server, which may be shelved.
const RESERVED_FOR: std::time::Duration = std::time::Duration::from_secs(120);

pub(crate) fn resource_type() -> Arc<dyn Provider> {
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

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        let (server, volume) =
            (instance.property("instance_uuid").str(), instance.property("volume_id").str());
        let device =
            instance.property("mountpoint").text().map(|it| it.trim_start_matches("/dev/"));
        let device = device.map(|it| Claim::new(format!("the device {it} of the server {server}")));
        [claims::volume(volume).identifying()].into_iter().chain(device).collect()
    }

    async fn needs(&self, cloud: &Cloud, run: &Run, needs: &mut Vec<Claim>) -> Result<()> {
        let (name, server) = (run.property("volume_id").str(), run.property("instance_uuid").str());
        if let Some(id) = id_if_known(cloud, Collection::VOLUMES, name).await?
            && Collection::VOLUMES
                .show(cloud, &id)
                .await?
                .is_some_and(|it| it["multiattach"] == true && !has_server(&it, server))
        {
            needs.retain(|claim| {
                !claim.overlaps(&claims::volume(name)) && !claim.overlaps(&claims::volume(&id))
            });
        }
        Ok(())
    }

    async fn blockers(
        &self,
        _: &dyn Context,
        cloud: &Cloud,
        run: &Run,
        goal: Goal,
    ) -> Result<Vec<Claim>> {
        let wanted = run.property("instance_uuid");
        if goal == Goal::Converge && !wanted.has_unknown() {
            // The same update may rebuild one that is in error.
            let server = server(cloud, wanted.str()).await?.filter(|it| it["status"] != "ERROR");
            server.iter().try_for_each(|server| Change::Volumes.check(server))?;
        }
        let held = run
            .former_properties
            .first()
            .unwrap_or(&run.instance.properties)
            .field("instance_uuid")
            .str();
        let Some(volume) = &run.instance.physical_id else { return Ok(Vec::new()) };
        let refusal = why_stuck(cloud, held, volume).await?.map(|refusal| refusal.message);
        Ok(Vec::from_iter(
            refusal.is_some().then(|| Claim { refusal, ..claims::whole_server(held) }),
        ))
    }

    /// Where Nova detaches nothing, the server's own delete does.
    async fn is_left(&self, cx: &dyn Context, me: &Instance) -> Result<bool> {
        let server = me.property("instance_uuid").str();
        Ok(is_outgoing(cx, server).await?
            && why_stuck(&Cloud::of(cx, me).await?, server, &steps::physical_id(me)?)
                .await?
                .is_some())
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

async fn server(cloud: &Cloud, id: &str) -> Result<Option<Value>> {
    if id.is_empty() { Ok(None) } else { Collection::SERVERS.show(cloud, id).await }
}

/// The refusal, if a server has a volume and a status in which Nova does not detach it.
async fn why_stuck(cloud: &Cloud, id: &str, volume: &str) -> Result<Option<Failure>> {
    match server(cloud, id).await?.and_then(|it| Change::Volumes.check(&it).err()) {
        Some(refusal) if in_nova(cloud, id, volume).await?.is_some() => Ok(Some(refusal)),
        _ => Ok(None),
    }
}

/// Whether a volume is only reserved because its server is on no host. That lasts until it is unshelved.
async fn awaits_unshelving(cloud: &Cloud, id: &str, volume: &Value) -> Result<bool> {
    Ok(status(volume) == "reserved"
        && server(cloud, id)
            .await?
            .is_some_and(|it| is_shelved(&it) && it["OS-EXT-STS:task_state"].is_null()))
}

/// A refusal for the server's status, with what to do about it. It is no use to try again.
async fn explained(cloud: &Cloud, id: &str, refusal: Failure) -> Failure {
    let shown = if refusal.message.contains("vm_state") {
        server(cloud, id).await.ok().flatten()
    } else {
        None
    };
    shown.and_then(|server| Change::Volumes.check(&server).err()).unwrap_or(refusal)
}

/// The ids of the server and the volume, unless the properties name nothing.
async fn ends<'a>(cloud: &Cloud, held: &'a Map) -> Result<Option<(&'a str, String)>> {
    let volume = held.field("volume_id").str();
    let volume = unless_missing(Collection::VOLUMES.resolve(cloud, volume).await)?;
    Ok(held.field("instance_uuid").text().zip(volume))
}

/// One step of attaching a volume.
pub(crate) async fn attach(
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
    if begun
        && ((status == "in-use" && has_server(&volume, server))
            || awaits_unshelving(cloud, server, &volume).await?)
    {
        return Ok(Step::Done);
    }
    if status.starts_with("error") || (!begun && noted(run, &asked)) {
        let message = format!("Volume attachment failed: Nova left the volume {id} {status}");
        return Err(Failure::new("ResourceUnknownStatus", message));
    }
    if status == "awaiting-transfer"
        || (!begun && status == "reserved" && steps::has_lasted(run, status, RESERVED_FOR))
    {
        return Err(Failure::new(
            "ResourceUnknownStatus",
            format!("The volume {id} cannot be attached while it is {status}"),
        ));
    }
    if begun || !matches!(status, "available" | "in-use") {
        return Ok(wait(run, on));
    }
    let mut call = cloud.post(NOVA, &["servers", server, ATTACHMENTS]);
    if volume["multiattach"] == true {
        call = call.needs(Feature::MULTIATTACH);
    }
    let body = json!({"volumeAttachment": {"volumeId": id, "device": device}});
    match call.body(body).send().await {
        // What is in the way may be our own request, whose reply was lost.
        Err(refusal)
            if refusal.transient
                || is_first_try(run)
                || in_nova(cloud, server, id).await?.is_none() =>
        {
            return Err(explained(cloud, server, refusal).await);
        }
        _ => note(run, &asked),
    }
    Ok(wait(run, on))
}

/// One step of detaching a volume, if this server has it.
pub(crate) async fn detach(cloud: &Cloud, run: &mut Run, server: &str, id: &str) -> Result<Step> {
    let (on, key) = ("the volume to be detached", format!("detaching from {server}"));
    let Some(volume) = Collection::VOLUMES.show(cloud, id).await? else { return Ok(Step::Done) };
    if in_nova(cloud, server, id).await?.is_none() {
        let lingers = has_server(&volume, server) && status(&volume) == "detaching";
        return Ok(if lingers { wait(run, on) } else { Step::Done });
    }
    let tries = run.progress[&key].as_u64().unwrap_or_default();
    let is_held = (status(&volume) == "in-use" && has_server(&volume, server))
        || awaits_unshelving(cloud, server, &volume).await?;
    match status(&volume) {
        _ if is_held && tries < DETACH_TRIES => {}
        status if is_held || status.starts_with("error") => {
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
        Err(refusal) => return Err(explained(cloud, server, refusal).await),
        Ok(_) => {}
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
