//! Which ports a server keeps, and which it gives up.
//!
//! A port that fits a NIC is kept, however the NIC is spelled, so its address stays. A port that
//! someone attached by hand is left alone. The plan is made once and stored, because half way
//! through, the ports no longer tell which NIC they stood for.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use settle_resources::{Result, Run};
use settle_template::{Map, Value};

use super::nic::{Nic, assign, is_automatic};
use super::own;
use crate::client::{Cloud, Collection};
use crate::shape::steps::physical_id;

/// Part of the stored progress.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::nova::server) struct Plan {
    /// The port of each wanted NIC, once it is known.
    pub(super) ports: Vec<Option<String>>,
    pub(super) leaving: Vec<Leaving>,
    /// The ids of the ports that the server had.
    #[serde(default)]
    pub(super) had: Vec<String>,
    /// The floating IPs that it had, each as a NIC with the port that it led to.
    #[serde(default)]
    pub(super) floating: Vec<Nic>,
}

impl Plan {
    /// Whether it attaches or detaches any port.
    pub(in crate::nova::server) fn rewires(&self) -> bool {
        !self.leaving.is_empty() || self.ports.iter().any(Option::is_none)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(in crate::nova::server) struct Leaving {
    pub(super) id: String,
    pub(super) mac_address: String,
    /// Whether it was made for this server, and goes when it is detached.
    pub(super) disposable: bool,
    /// Whether it stays until the new ports are attached, since none of them needs its place.
    #[serde(default)]
    pub(super) last: bool,
    /// A NIC that gives the server this port again, or one like it if it has been deleted.
    #[serde(default)]
    pub(super) nic: Nic,
}

/// A port that is kept, with the NICs that it may have stood for and the one that it will.
pub(super) struct Kept {
    port: Value,
    former: Vec<Nic>,
    nic: Nic,
}

/// The server's ports, oldest first.
pub(super) async fn attached(cloud: &Cloud, server: &str) -> Result<Vec<Value>> {
    let mut ports = Collection::PORTS.having(cloud, "device_id", server).await?;
    ports.sort_by(|a, b| a["created_at"].as_str().cmp(&b["created_at"].as_str()));
    Ok(ports)
}

/// Makes the plan, and the changes that need no attaching or detaching.
pub(super) async fn make(
    cloud: &Cloud,
    run: &Run,
    former: &[Arc<Map>],
    wanted: &[Nic],
) -> Result<Plan> {
    let (plan, kept) = decide(cloud, run, former, wanted).await?;
    for Kept { port, former, nic } in kept.iter().filter(|kept| kept.nic.port.is_none()) {
        own::update(cloud, port, &Vec::from_iter(former), nic).await?;
    }
    Ok(plan)
}

/// The NIC that keeps one of the ports that were made for the server, if it has any.
pub(super) async fn any_own(cloud: &Cloud, run: &Run, former: &[Arc<Map>]) -> Result<Option<Nic>> {
    let (plan, _) = decide(cloud, run, former, &[]).await?;
    let own = plan.leaving.into_iter().find(|leaving| leaving.nic.port.is_none());
    Ok(own.map(|Leaving { nic, .. }| Nic { network: nic.network, tag: nic.tag, ..Nic::default() }))
}

/// Makes the plan, and changes nothing.
pub(super) async fn decide(
    cloud: &Cloud,
    run: &Run,
    former: &[Arc<Map>],
    wanted: &[Nic],
) -> Result<(Plan, Vec<Kept>)> {
    let ports = attached(cloud, &physical_id(&run.instance)?).await?;
    let mut held = Vec::new();
    for properties in former {
        held.push(Nic::held(cloud, properties).await?);
    }
    // Nova gives the ports that it makes neither a name nor a description.
    let is_disposable = |port: &Value| {
        let named = held.iter().flatten().any(|nic| nic.port.is_some() && nic.fits(port));
        own::is_own(run, port) || (!named && port["name"] == "" && port["description"] == "")
    };
    let may_stand_for = |nic: &Nic, port: &Value| nic.port.is_some() || is_disposable(port);
    let mut pairs = Vec::new();
    for nics in &held {
        let assigned = assign(nics, &ports, may_stand_for).into_iter().zip(nics);
        pairs.extend(assigned.filter_map(|(port, nic)| Some((port?, nic))));
    }
    let nics_of = |port: &Value| {
        Vec::from_iter(pairs.iter().filter(|(it, _)| it["id"] == port["id"]).map(|(_, nic)| *nic))
    };
    // Only a new attachment can have another tag.
    let kept = assign(wanted, &ports, |nic, port| {
        let former = nics_of(port);
        may_stand_for(nic, port) && (former.iter().any(|it| it.tag == nic.tag) || former.is_empty())
    });

    // Where the choice was the cloud's, it has made one port.
    let automatic = ports.iter().filter(|port| is_disposable(port));
    let automatic = automatic.min_by_key(|port| !own::is_own(run, port));
    let automatic = automatic.filter(|_| former.iter().any(|held| is_automatic(held)));
    let leaving = ports.iter().filter(|&port| {
        let is_ours =
            !nics_of(port).is_empty() || own::is_own(run, port) || automatic == Some(port);
        is_ours && !kept.contains(&Some(port))
    });
    let text = |field: &Value| field.as_str().unwrap_or_default().to_owned();
    let leaving = leaving.map(|port| {
        let (id, former) = (text(&port["id"]), nics_of(port));
        let is_wanted = wanted.iter().any(|it| it.port.as_ref() == Some(&id));
        let mut nic = former.last().copied().cloned().unwrap_or_default();
        nic.port = (is_wanted || !is_disposable(port)).then(|| id.clone());
        if nic.port.is_none() {
            nic.network = Some(text(&port["network_id"]));
            nic.fixed_ip = port["fixed_ips"][0]["ip_address"].as_str().map(str::to_owned);
            nic.extras.insert("mac_address".to_owned(), port["mac_address"].clone());
        }
        let mut new = wanted.iter().zip(&kept).filter(|(_, port)| port.is_none());
        Leaving {
            mac_address: text(&port["mac_address"]),
            // Nova deletes its own as it detaches them, but a broken server's would hold their addresses.
            disposable: !is_wanted
                && (own::is_own(run, port)
                    || former.iter().any(|nic| nic.port.is_none() && nic.is_exclusive())),
            last: !new.any(|(nic, _)| nic.needs_place_of(port)),
            nic,
            id,
        }
    });
    let floating = pairs.iter().filter(|(_, nic)| nic.floating_ip.is_some());
    let plan = Plan {
        ports: kept.iter().map(|port| port.map(|port| text(&port["id"]))).collect(),
        leaving: leaving.collect(),
        had: ports.iter().map(|port| text(&port["id"])).collect(),
        floating: floating
            .map(|(port, nic)| Nic { port: Some(text(&port["id"])), ..(*nic).clone() })
            .collect(),
    };
    let kept = wanted.iter().zip(&kept).filter_map(|(nic, port)| {
        let former = nics_of((*port)?).into_iter().cloned().collect();
        Some(Kept { port: (*port)?.clone(), former, nic: nic.clone() })
    });
    Ok((plan, kept.collect()))
}

/// Takes from the server the floating IPs that no wanted NIC has.
pub(super) async fn unbind_floating_ips(cloud: &Cloud, plan: &Plan, wanted: &[Nic]) -> Result<()> {
    for held in plan
        .floating
        .iter()
        .filter(|it| !wanted.iter().any(|nic| nic.floating_ip == it.floating_ip))
    {
        let Some(id) = &held.floating_ip else { continue };
        let shown = Collection::FLOATING_IPS.show(cloud, id).await?;
        if let Some(it) = shown.filter(|it| it["port_id"] == json!(held.port)) {
            crate::neutron::routing::unbind(cloud, &it).await?;
        }
    }
    Ok(())
}
