//! A server's NICs.
//!
//! An update, a hand-over to a replacement and its undoing are all one thing: bringing the server's
//! ports to a list of NICs. Neutron's `device_id` says who has a port. Each step moves one port, in
//! the template's order, so that the guest finds its NICs in the order that it knew.
//!
//! New ports are attached before old ones go, unless they need their place. An update that fails
//! before then gives the server back what it had.

mod nic;
pub(super) mod own;
mod plan;

use std::sync::Arc;

use serde_json::json;
use settle_resources::{Context, Failure, Field, Fields, Instance, Result, Run, Step};
use settle_template::{Map, Value};

use super::{IDLE, is_busy, show};
use crate::client::lookup::not_found;
use crate::client::{Cloud, Collection, NEUTRON, NOVA};
use crate::shape::steps::{all_properties, note, noted, physical_id, store, wait};
use crate::shape::undo;
use nic::{Nic, assign, entries, is_automatic};
use plan::{Leaving, Plan};

/// Keys of the progress.
const PLAN: &str = "wiring";
const ATTACHED: &str = "attached";
const WIRED: &str = "wired";
const RETURNING: &str = "returning";

const WIRING: &str = "the server's ports to change";

/// The `networks` of Nova's create. It makes the ports that Nova cannot.
pub(super) async fn for_boot(cloud: &Cloud, run: &mut Run) -> Result<Value> {
    if is_automatic(&run.instance.properties) {
        return Ok("auto".into());
    }
    let mut networks = Vec::new();
    for nic in Nic::wanted(cloud, &run.instance.properties).await? {
        let port = match nic.needs_own_port() {
            true => Some(own::obtain(cloud, run, &nic).await?),
            false => nic.port.clone(),
        };
        let mut network = match &port {
            Some(port) => json!({"port": port}),
            None => json!({"uuid": nic.network}),
        };
        match (&port, &nic.fixed_ip) {
            (Some(port), _) => nic.bind_floating_ip(cloud, port).await?,
            (None, Some(address)) => network["fixed_ip"] = address.as_str().into(),
            (None, None) => {}
        }
        if let Some(tag) = nic.tag {
            network["tag"] = tag.into();
        }
        networks.push(network);
    }
    Ok(if networks.is_empty() { "none".into() } else { networks.into() })
}

/// Whether the create gives Nova any port.
pub(super) fn has_ports(properties: &Map) -> bool {
    let keys = ["port", "subnet", "floating_ip", "port_extra_properties"];
    entries(properties).any(|entry| keys.iter().any(|key| entry.field(key).is_set()))
}

/// The ports that the template names.
pub(super) fn named_ports(properties: &Map) -> impl Iterator<Item = &str> {
    entries(properties).filter_map(|entry| entry.field("port").text())
}

/// Whether both ask for a port or an address that only one can have.
pub(super) fn are_shared(held: &Map, wanted: &Map) -> bool {
    let claims = |properties| {
        Vec::from_iter(entries(properties).flat_map(|entry| {
            let mac = entry.field("port_extra_properties").value()["mac_address"].as_str();
            [
                entry.field("port").text(),
                entry.field("fixed_ip").text(),
                entry.field("floating_ip").text(),
                mac,
            ]
        }))
    };
    let wanted = claims(wanted);
    claims(held).iter().any(|claim| claim.is_some() && wanted.contains(claim))
}

/// The addresses that an update would take from the server, in words for the plan.
pub(super) async fn losses(cloud: &Cloud, run: &Run) -> Result<Vec<String>> {
    let (former, properties) = (&run.former_properties, &run.instance.properties);
    let is_sure = !properties.field("networks").has_unknown();
    let wanted = match is_automatic(properties) && is_sure {
        true if former.iter().all(|held| is_automatic(held)) => return Ok(Vec::new()),
        true => Vec::from_iter(plan::any_own(cloud, run, former).await?),
        false => Nic::previewed(cloud, properties).await?,
    };
    let (plan, _) = plan::decide(cloud, run, former, &wanted).await?;
    let verb = if is_sure { "deletes" } else { "may delete" };
    let deleted = plan.leaving.into_iter().filter(|leaving| leaving.nic.port.is_none());
    Ok(Vec::from_iter(deleted.map(|Leaving { id, nic, .. }| {
        let address = nic.fixed_ip.map(|it| format!(" with the address {it}")).unwrap_or_default();
        format!("the change of networks {verb} its port {id}{address}")
    })))
}

/// One step of giving an idle server the NICs of its new properties.
pub(super) async fn update(
    cx: &dyn Context,
    cloud: &Cloud,
    run: &mut Run,
    server: &Value,
) -> Result<Step> {
    if let Some(cause) = undo::cause(run) {
        let nics: Vec<Nic> =
            serde_json::from_value(run.progress[RETURNING].clone()).unwrap_or_default();
        return undo::conclude(cause, change_ports(cloud, run, server, &[], &nics).await);
    }
    let (former, properties) = (run.former_properties.clone(), &run.instance.properties);
    let wanted = match is_automatic(properties) {
        _ if noted(run, WIRED) => return Ok(Step::Done),
        true if former.iter().all(|held| is_automatic(held)) => return Ok(Step::Done),
        true => match plan::any_own(cloud, run, &former).await? {
            Some(nic) => vec![nic],
            None => vec![Nic::automatic(cloud).await?],
        },
        false => Nic::wanted(cloud, properties).await?,
    };
    let Some(mut plan) = planned(cloud, run, &former, &wanted).await? else {
        return Ok(store(WIRING));
    };
    // Two servers that swap their ports would each wait for the other.
    let is_named = |leaving: &Leaving| leaving.last && leaving.nic.port.is_some();
    if plan.leaving.iter().any(is_named) && awaits_peer(cx, cloud, server, &wanted).await? {
        plan.leaving.iter_mut().filter(|it| is_named(it)).for_each(|it| it.last = false);
        run.progress[PLAN] = json!(plan);
    }
    match change_ports(cloud, run, server, &former, &wanted).await {
        Err(failure) if !noted(run, ATTACHED) && undo::is_final(run, &failure) => {
            begin_undo(cloud, run, &wanted, &failure).await
        }
        step => step,
    }
}

/// Whether another server that stays in the stack has one of the wanted ports.
async fn awaits_peer(
    cx: &dyn Context,
    cloud: &Cloud,
    server: &Value,
    wanted: &[Nic],
) -> Result<bool> {
    for id in Vec::from_iter(wanted.iter().filter_map(|nic| nic.port.as_ref())) {
        let port = Collection::PORTS.show(cloud, id).await?.unwrap_or_default();
        if let Some(device) =
            port["device_id"].as_str().filter(|it| !it.is_empty() && server["id"] != *it)
            && cx.peers(device).await?.iter().any(|peer| peer.stays)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Puts in place of the plan one that undoes what has been done of it.
async fn begin_undo(cloud: &Cloud, run: &mut Run, wanted: &[Nic], cause: &Failure) -> Result<Step> {
    let plan: Plan = serde_json::from_value(run.progress[PLAN].clone()).unwrap_or_default();
    let mut added = Vec::new();
    for (nic, port) in wanted.iter().zip(&plan.ports) {
        let id = nic.port.as_ref().or(port.as_ref()).filter(|id| !plan.had.contains(id));
        let Some(id) = id.cloned() else { continue };
        let port = Collection::PORTS.show(cloud, &id).await?.unwrap_or_default();
        let mac_address = port.field("mac_address").str().to_owned();
        added.push(Leaving {
            id,
            mac_address,
            disposable: nic.port.is_none(),
            ..Leaving::default()
        });
    }
    let gone =
        Vec::from_iter(plan.leaving.iter().filter(|it| noted(run, &format!("detached {}", it.id))));
    let bound =
        plan.floating.iter().filter(|nic| !gone.iter().any(|it| nic.port.as_ref() == Some(&it.id)));
    let nics = Vec::from_iter(gone.iter().map(|it| &it.nic).chain(bound));
    let step = undo::begin(run, cause);
    run.progress[PLAN] =
        json!(Plan { ports: vec![None; nics.len()], leaving: added, ..Plan::default() });
    run.progress[RETURNING] = json!(nics);
    Ok(step)
}

/// One step of giving up the ports and addresses that only one server can have.
pub(super) async fn release(cloud: &Cloud, run: &mut Run) -> Result<Step> {
    // A create that made no server may yet have made ports.
    let Some(id) = run.instance.physical_id.clone() else {
        return own::sweep(cloud, run, "").await.map(|()| Step::Done);
    };
    let Some(server) = show(cloud, &id).await? else {
        return own::sweep(cloud, run, &id).await.map(|()| Step::Done);
    };
    if is_busy(&server) {
        return Ok(wait(run, IDLE));
    }
    let mut wanted = Nic::held(cloud, &run.instance.properties).await?;
    wanted.retain(|nic| !nic.is_exclusive());
    let Some(plan) = planned(cloud, run, &all_properties(run), &wanted).await? else {
        return Ok(store(WIRING));
    };
    plan::unbind_floating_ips(cloud, &plan, &wanted).await?;
    match detach_leaving(cloud, run, &server, &plan, true).await? {
        Step::Done => own::sweep(cloud, run, "").await.map(|()| Step::Done),
        step => Ok(step),
    }
}

/// One step of taking them back. A server that is lost is left to the update that follows.
pub(super) async fn reclaim(cloud: &Cloud, run: &mut Run) -> Result<Step> {
    match show(cloud, &physical_id(&run.instance)?).await? {
        Some(server) if is_busy(&server) => Ok(wait(run, IDLE)),
        Some(server) if server["status"] != "ERROR" => {
            let wanted = Nic::held(cloud, &run.instance.properties).await?;
            change_ports(cloud, run, &server, &all_properties(run), &wanted).await
        }
        _ => Ok(Step::Done),
    }
}

/// The items of `networks` that still have a port, if any have lost theirs.
pub(super) async fn observe(cloud: &Cloud, instance: &Instance) -> Result<Option<Value>> {
    let nics = Nic::held(cloud, &instance.properties).await?;
    let ports = plan::attached(cloud, &physical_id(instance)?).await?;
    let assigned = assign(&nics, &ports, |_, _| true);
    let is_whole = match is_automatic(&instance.properties) {
        true => !ports.is_empty(),
        false => assigned.iter().all(Option::is_some),
    };
    let all = Vec::from_iter(entries(&instance.properties));
    let left = nics.iter().zip(assigned).filter(|(_, port)| port.is_some());
    let mut left = Vec::from_iter(left.map(|(nic, _)| json!(all[nic.index])));
    if left.is_empty() {
        left.push(json!({"allocate_network": "none"}));
    }
    Ok((!is_whole).then(|| left.into()))
}

/// The stored plan. If there is none yet, it is made, and must be stored before it is followed.
async fn planned(
    cloud: &Cloud,
    run: &mut Run,
    former: &[Arc<Map>],
    wanted: &[Nic],
) -> Result<Option<Plan>> {
    let stored = serde_json::from_value::<Plan>(run.progress[PLAN].clone()).ok();
    let stored = stored.filter(|plan| plan.ports.len() == wanted.len());
    if stored.is_none() {
        run.progress[PLAN] = json!(plan::make(cloud, run, former, wanted).await?);
    }
    Ok(stored)
}

async fn change_ports(
    cloud: &Cloud,
    run: &mut Run,
    server: &Value,
    former: &[Arc<Map>],
    wanted: &[Nic],
) -> Result<Step> {
    let Some(mut plan) = planned(cloud, run, former, wanted).await? else {
        return Ok(store(WIRING));
    };
    match detach_leaving(cloud, run, server, &plan, false).await? {
        Step::Done => {}
        step => return Ok(step),
    }
    for (place, nic) in wanted.iter().enumerate() {
        let Some(port) = nic.port.as_ref().or(plan.ports[place].as_ref()) else {
            plan.ports[place] = Some(own::obtain(cloud, run, nic).await?);
            run.progress[PLAN] = json!(plan);
            return Ok(store(WIRING));
        };
        if !attach(cloud, server, nic, port).await? {
            return Ok(wait(run, format!("the server to take port {port}")));
        }
    }
    if !noted(run, ATTACHED) {
        plan::unbind_floating_ips(cloud, &plan, wanted).await?;
        for (nic, port) in wanted.iter().zip(&plan.ports) {
            if let Some(port) = nic.port.as_ref().or(port.as_ref()) {
                nic.bind_floating_ip(cloud, port).await?;
            }
        }
        note(run, ATTACHED);
    }
    match detach_leaving(cloud, run, server, &plan, true).await? {
        Step::Done => {}
        step => return Ok(step),
    }
    own::sweep(cloud, run, "").await?;
    note(run, WIRED);
    Ok(Step::Done)
}

/// One step of detaching the ports that leave: `all` of them, or those that must go first.
async fn detach_leaving(
    cloud: &Cloud,
    run: &mut Run,
    server: &Value,
    plan: &Plan,
    all: bool,
) -> Result<Step> {
    let server_id = physical_id(&run.instance)?;
    let is_broken = server["status"] == "ERROR";
    for Leaving { id, mac_address, disposable, last, .. } in &plan.leaving {
        let (asked, gone) = (format!("detaching {id}"), format!("detached {id}"));
        if noted(run, &gone) || (*last && !all) {
            continue;
        }
        let port = Collection::PORTS.show(cloud, id).await?;
        let is_attached = port.as_ref().is_some_and(|port| port["device_id"] == server_id);
        if is_attached && is_broken {
            // Nova detaches nothing from a broken server.
            let body = json!({"port": {"device_id": "", "device_owner": ""}});
            cloud.put(NEUTRON, &["ports", id]).body(body).send_if_present().await?;
        } else if is_attached || (!is_broken && shows(server, mac_address)) {
            // Nova is done with a port only when it no longer shows the address.
            if is_attached && !noted(run, &asked) {
                let call = cloud.delete(NOVA, &["servers", &server_id, "os-interface", id]);
                call.send_if_present().await?;
                note(run, &asked);
            }
            return Ok(wait(run, format!("the server to give up port {id}")));
        }
        if *disposable && port.is_some() {
            own::delete(cloud, vec![id]).await?;
        }
        note(run, &gone);
        // It may be attached again, with another tag.
        return Ok(store(WIRING));
    }
    Ok(Step::Done)
}

/// Attaches a port. Answers whether the server has it already.
async fn attach(cloud: &Cloud, server: &Value, nic: &Nic, id: &str) -> Result<bool> {
    let port = Collection::PORTS.show(cloud, id).await?.ok_or_else(|| not_found("port", id))?;
    let server_id = server.field("id").str();
    match port.field("device_id").str() {
        "" => {}
        device if device == server_id => {
            let mac_address = port.field("mac_address").str();
            return Ok(port.field("fixed_ips").list().is_empty() || shows(server, mac_address));
        }
        // The same update may be taking it from another server.
        device => {
            return Err(Failure::transient("Conflict", format!("{device} has the port {id}")));
        }
    }
    let mut attachment = json!({"port_id": id});
    if let Some(tag) = &nic.tag {
        attachment["tag"] = tag.as_str().into();
    }
    let call = cloud.post(NOVA, &["servers", server_id, "os-interface"]);
    match call.body(json!({"interfaceAttachment": attachment})).send().await {
        // What is in the way may be our own request, whose reply was lost.
        Err(refusal) if refusal.kind == "Conflict" => Err(Failure { transient: true, ..refusal }),
        outcome => outcome.map(|()| false),
    }
}

/// Whether Nova lists an address on the NIC with this MAC address.
fn shows(server: &Value, mac_address: &str) -> bool {
    let lists = server["addresses"].as_object().into_iter().flat_map(Map::values);
    lists
        .flat_map(|list| Field::from(list).list())
        .any(|address| address["OS-EXT-IPS-MAC:mac_addr"] == mac_address)
}
