//! What a server claims, and how it makes way.
//!
//! It gives up only what it is asked for, and runs on. An address is taken from its port, which
//! stays plugged in. But Nova detaches no boot volume, and nothing at all from a server that is in
//! error, suspended or rescued. Freeing a port in Neutron alone would not do, since Nova unbinds it
//! from whoever has it when the old server is deleted. Such a server is deleted first instead.

use std::time::Duration;

use serde_json::json;
use settle_resources::{Claim, Context, Descriptor, Fields, Goal, Instance, Result, Run, Step};
use settle_template::Value;

use super::{IDLE, SOUND, create, delete, disks, is_busy, is_lost, marked, network, request, show};
use crate::cinder::{attach, detach};
use crate::claims::{self, id_if_known};
use crate::client::lookup::{oldest_first, pluck};
use crate::client::{Cloud, Collection};
use crate::server_status::Change;
use crate::shape::steps::{self, note, noted, physical_id, store, wait};

/// Keys of the resource's data, and stored names: a flag that the server was deleted to make way,
/// and the device of each volume that it has given up.
const DELETED: &str = "deleted_for_hand_over";
const DETACHED: &str = "released_volumes";
/// A note that this release deletes the server.
const GOING: &str = "going";
/// A note that this reclaim has made it again.
const BOOTED: &str = "booted";
/// How long Cinder is given to see that a server has gone.
const GRACE: Duration = Duration::from_secs(60);

pub(super) fn claims(instance: &Instance) -> Vec<Claim> {
    let mut all = network::hand_over::claims(instance);
    for (volume, boots) in disks::named_volumes(&instance.properties) {
        all.push(Claim { deletes: boots, ..claims::volume(volume) });
    }
    all.extend(instance.physical_id.as_deref().map(claims::whole_server));
    all
}

pub(super) async fn needs(descriptor: &Descriptor, cloud: &Cloud, run: &Run) -> Result<Vec<Claim>> {
    let mut needs = claims::declared(descriptor, cloud, run, claims).await?;
    for (name, _) in disks::named_volumes(&run.instance.properties) {
        if let Some(id) = id_if_known(cloud, Collection::VOLUMES, name).await?
            && disks::is_shared(cloud, &id).await?
        {
            needs.retain(|claim| {
                !claim.overlaps(&claims::volume(name)) && !claim.overlaps(&claims::volume(&id))
            });
        }
    }
    needs.extend(network::hand_over::needs(cloud, run).await?);
    Ok(needs)
}

pub(super) async fn blockers(cloud: &Cloud, run: &Run, goal: Goal) -> Result<Vec<Claim>> {
    let Some(id) = &run.instance.physical_id else { return Ok(Vec::new()) };
    match goal {
        Goal::Converge if run.changes("networks") => {
            return network::hand_over::bindings_of_leaving(cloud, run).await;
        }
        Goal::Release if !run.claims.is_empty() => {}
        _ => return Ok(Vec::new()),
    }
    let Some(server) = show(cloud, id).await?.filter(|server| !is_lost(server)) else {
        return Ok(Vec::new());
    };
    let is_stuck = is_stuck(cloud, run, &server).await?;
    let goes = is_stuck || run.claims.iter().any(|claim| claim.deletes);
    let mut all = network::hand_over::bindings_in_the_way(cloud, run, goes).await?;
    if goes && Change::Volumes.is_possible(&server) {
        // The delete would detach them too, but then nothing would attach them again after a failure.
        let own = disks::given_volumes(cloud, &run.instance.properties).await?;
        let others = attached(&server).into_iter().filter(|id| !own.iter().any(|own| own == id));
        all.extend(others.map(|id| claims::volume(id).yielding()));
    }
    all.extend(is_stuck.then(|| claims::whole_server(id)));
    Ok(all)
}

/// Whether a release asks for something that Nova will not detach in the server's status.
async fn is_stuck(cloud: &Cloud, run: &Run, server: &Value) -> Result<bool> {
    Ok((!Change::Volumes.is_possible(server)
        && !asked_volumes(cloud, run, server).await?.is_empty())
        || (!Change::Ports.is_possible(server)
            && !network::hand_over::asked_ports(cloud, run).await?.is_empty()))
}

/// The ids of the volumes that the server has and that a release asks for.
async fn asked_volumes(cloud: &Cloud, run: &Run, server: &Value) -> Result<Vec<String>> {
    let mut asked = Vec::new();
    for (name, _) in disks::named_volumes(&run.instance.properties) {
        let id = id_if_known(cloud, Collection::VOLUMES, name).await?;
        let is_asked =
            |id: &String| run.gives_up(&claims::volume(name)) || run.gives_up(&claims::volume(id));
        asked.extend(id.filter(|id| is_asked(id) && attached(server).contains(&id.as_str())));
    }
    Ok(asked)
}

fn attached(server: &Value) -> Vec<&str> {
    pluck(server.field("os-extended-volumes:volumes_attached").list(), "id")
}

pub(super) async fn release(cx: &dyn Context, cloud: &Cloud, run: &mut Run) -> Result<Step> {
    if run.instance.physical_id.is_none()
        || noted(run, GOING)
        || run.claims.iter().any(|claim| claim.deletes)
    {
        return go(cx, cloud, run).await;
    }
    let id = physical_id(&run.instance)?;
    let Some(server) = show(cloud, &id).await? else {
        return network::own::sweep(cloud, run, &id).await.map(|()| Step::Done);
    };
    if is_busy(&server) {
        return Ok(wait(run, IDLE));
    }
    if is_stuck(cloud, run, &server).await? {
        // One that has worked is deleted only when the engine asks for that, with its user's consent.
        if steps::has_worked(&run.instance) || run.instance.data.contains_key(SOUND) {
            Change::Volumes.check(&server).and(Change::Ports.check(&server))?;
        }
        note(run, GOING);
        return go(cx, cloud, run).await;
    }
    for volume in asked_volumes(cloud, run, &server).await? {
        if run.instance.data.field(DETACHED).value().get(&volume).is_none() {
            let shown = Collection::VOLUMES.show(cloud, &volume).await?.unwrap_or_default();
            let own = shown.field("attachments").list().iter().find(|it| it["server_id"] == id);
            run.instance.data.entry(DETACHED).or_insert(json!({}))[&volume] =
                json!(own.map(|it| &it["device"]));
            return Ok(store("the server to give up a volume"));
        }
    }
    for volume in
        Vec::from_iter(run.instance.data.field(DETACHED).entries().map(|(id, _)| id.clone()))
    {
        match detach(cloud, run, &id, &volume).await? {
            Step::Done => {}
            step => return Ok(step),
        }
    }
    network::hand_over::release(cloud, run, &server).await
}

/// One step of deleting the server, and of waiting for its volumes to be free.
async fn go(cx: &dyn Context, cloud: &Cloud, run: &mut Run) -> Result<Step> {
    let Some(id) = run.instance.physical_id.clone() else {
        // A create that made no server may yet have made ports.
        return network::own::sweep(cloud, run, "").await.map(|()| Step::Done);
    };
    if run.instance.data.insert(DELETED.to_owned(), true.into()).is_none() {
        return Ok(store("the server to go"));
    }
    match delete::step(cx, cloud, run).await? {
        Step::Done => {}
        step => return Ok(step),
    }
    let is_late = steps::has_lasted(run, "gone", GRACE);
    for volume in disks::given_volumes(cloud, &run.instance.properties).await? {
        let shown = Collection::VOLUMES.show(cloud, &volume).await?.unwrap_or_default();
        let lingers = matches!(shown.field("status").str(), "detaching" | "reserved")
            || pluck(shown.field("attachments").list(), "server_id").contains(&id.as_str());
        if lingers && !is_late {
            return Ok(wait(run, format!("the volume {volume} to be free")));
        }
    }
    Ok(Step::Done)
}

/// One step of taking it all back. A server that is lost is left to the update that follows.
pub(super) async fn reclaim(cx: &dyn Context, cloud: &Cloud, run: &mut Run) -> Result<Step> {
    let id = physical_id(&run.instance)?;
    let server = show(cloud, &id).await?;
    let boots_from_volume = disks::named_volumes(&run.instance.properties).any(|(_, boots)| boots);
    if run.instance.data.contains_key(DELETED) && boots_from_volume {
        // Its disk has outlived it, so a new server on that carries on where it left off.
        match &server {
            Some(server) if is_lost(server) => return Ok(wait(run, "the server to go")),
            Some(server) if server["status"] == "BUILD" || noted(run, BOOTED) => {
                note(run, BOOTED);
                let step = create::step(cx, cloud, run).await?;
                if step == Step::Done {
                    run.instance.data.retain(|key, _| key != DELETED && key != DETACHED);
                }
                return Ok(step);
            }
            Some(_) => {}
            None => {
                let found = oldest_first(marked(cloud, run).await?, "created").pop();
                run.instance.physical_id = Some(match found {
                    Some(id) => id,
                    None => request::boot(cx, cloud, run).await?,
                });
                note(run, BOOTED);
                return Ok(store("the server to be made again"));
            }
        }
    }
    let Some(server) = server else { return Ok(Step::Done) };
    run.instance.data.remove(DELETED);
    if is_busy(&server) {
        return Ok(wait(run, IDLE));
    }
    let detached =
        run.instance.data.field(DETACHED).value().as_object().cloned().unwrap_or_default();
    for (volume, device) in detached {
        match attach(cloud, run, &id, &volume, device.as_str()).await? {
            Step::Done => {}
            step => return Ok(step),
        }
    }
    run.instance.data.remove(DETACHED);
    network::hand_over::reclaim(cx, cloud, run, &server).await
}
