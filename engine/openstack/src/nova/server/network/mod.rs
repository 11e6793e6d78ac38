//! A server's NICs.
//!
//! An update, and taking ports back after a hand-over, are one thing: bringing the server's
//! ports to a list of NICs. Neutron's `device_id` says who has a port. Each step moves one port, in
//! the template's order, so that the guest finds its NICs in the order that it knew.
//!
//! New ports are attached before old ones go, unless they need their place. An update that fails
//! before then gives the server back what it had.

pub(super) mod groups;
pub(super) mod hand_over;
mod nic;
pub(super) mod own;
mod plan;

use std::sync::Arc;

use serde_json::json;
use settle_resources::{Failure, Field, Fields, Instance, Result, Run, Step};
use settle_template::{Map, Value};

use crate::client::lookup::not_found;
use crate::client::{Cloud, Collection, NOVA};
use crate::shape::steps::{note, noted, physical_id, store, wait};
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

/// The plan that an update to the run's properties would follow, as far as they are known, unless
/// it leaves the choice to the cloud as before.
pub(super) async fn intended(cloud: &Cloud, run: &Run) -> Result<Option<Plan>> {
    let (former, properties) = (&run.former_properties, &run.instance.properties);
    let is_sure = !properties.field("networks").has_unknown();
    let wanted = match is_automatic(properties) && is_sure {
        true if former.iter().all(|held| is_automatic(held)) => return Ok(None),
        true => Vec::from_iter(plan::any_own(cloud, run, former).await?),
        false => Nic::previewed(cloud, properties).await?,
    };
    Ok(Some(plan::decide(cloud, run, former, &wanted).await?.0))
}

/// The addresses that such a plan takes from the server, in words.
pub(super) fn losses(run: &Run, plan: Plan) -> Vec<String> {
    let verb = if run.property("networks").has_unknown() { "may delete" } else { "deletes" };
    let deleted = plan.leaving.into_iter().filter(|leaving| leaving.nic.port.is_none());
    Vec::from_iter(deleted.map(|Leaving { id, nic, .. }| {
        let address = nic.fixed_ip.map(|it| format!(" with the address {it}")).unwrap_or_default();
        format!("the change of networks {verb} its port {id}{address}")
    }))
}

/// One step of giving an idle server the NICs of its new properties.
pub(super) async fn update(cloud: &Cloud, run: &mut Run, server: &Value) -> Result<Step> {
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
    match change_ports(cloud, run, server, &former, &wanted).await {
        Err(failure) if !noted(run, ATTACHED) && undo::is_final(run, &failure) => {
            begin_undo(cloud, run, &wanted, &failure).await
        }
        step => step,
    }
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
    for Leaving { id, mac_address, disposable, last, .. } in &plan.leaving {
        let (asked, gone) = (format!("detaching {id}"), format!("detached {id}"));
        if noted(run, &gone) || (*last && !all) {
            continue;
        }
        let port = Collection::PORTS.show(cloud, id).await?;
        let is_attached = port.as_ref().is_some_and(|port| port["device_id"] == server_id);
        if is_attached || shows(server, mac_address) {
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
