//! What must make way when a subnet changes or goes.
//!
//! A subnet's range cannot change, and no two of a network overlap. So a subnet that grows is
//! deleted before its replacement is made, and its ports are without an address in between.

use std::net::IpAddr;

use ipnet::{IpAdd, IpNet, IpSub};
use serde_json::json;
use settle_resources::{Claim, Fields, Goal, Result, Run};
use settle_template::{Map, Value};

use super::{addresses, blockers, routing};
use crate::client::Collection;
use crate::shape::object::Api;
use crate::shape::takeover::is_outgoing;
use crate::{address, claims};

pub(crate) async fn blockers(api: &Api<'_>, run: &Run, goal: Goal) -> Result<Vec<Claim>> {
    if goal == Goal::Converge && !run.changes("gateway_ip") {
        return Ok(Vec::new());
    }
    let Some(subnet) = api.show(&run.instance).await? else { return Ok(Vec::new()) };
    let (id, cidr) = (subnet.field("id").str(), subnet.field("cidr").str());
    let ports = blockers::ports_using(&api.cloud, Collection::SUBNETS, id).await?;
    let (mut interfaces, mut others): (Vec<_>, Vec<_>) =
        ports.into_iter().partition(routing::is_interface);
    match goal {
        Goal::Converge => {
            let (held, wanted) =
                (subnet.field("gateway_ip").str(), run.property("gateway_ip").str());
            let has_gateway = |port: &Value| {
                held.parse().is_ok_and(|it| addresses::of(&port["fixed_ips"]).contains(&it))
            };
            interfaces.retain(|port| {
                has_gateway(port) && address::canonical(wanted) != held && wanted != "auto"
            });
            others.clear();
        }
        Goal::Delete if !interfaces.is_empty() => return Ok(Vec::new()),
        // With nowhere else to go, they would be cut off for good. Neutron then refuses the delete.
        Goal::Delete
            if !others.iter().all(|port| port.field("fixed_ips").list().len() > 1)
                && !has_successor(api, &subnet).await? =>
        {
            return Ok(Vec::new());
        }
        Goal::Delete | Goal::Release => others.retain(|_| !addresses::is_automatic(&subnet)),
    }
    let mut all = Vec::new();
    for port in &interfaces {
        all.extend(routing::interface_and_users(&api.cloud, port, &subnet).await?);
    }
    for port in &others {
        let held =
            addresses::of(&port["fixed_ips"]).into_iter().filter(|it| address::contains(cidr, *it));
        all.extend(held.map(|address| claims::address_of(port, address)));
    }
    Ok(all)
}

/// Whether the subnet's network has another of its IP version that stays.
async fn has_successor(api: &Api<'_>, subnet: &Value) -> Result<bool> {
    for other in api.having("network_id", &subnet["network_id"]).await? {
        let is_like = other["id"] != subnet["id"] && other["ip_version"] == subnet["ip_version"];
        if is_like && !is_outgoing(api.cx, other.field("id").str()).await? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Completes the fields of an update that moves the gateway, with what Neutron works out only in a
/// create: the first address for `auto`, and pools that leave the gateway out.
pub(super) fn move_gateway(body: &mut Map, run: &Run, subnet: &Value) {
    let Ok(cidr) = subnet.field("cidr").str().parse::<IpNet>() else { return };
    let (first, last) = match cidr {
        IpNet::V4(_) => (step(cidr.network(), true), step(cidr.broadcast(), false)),
        IpNet::V6(_) => (step(cidr.network(), true), cidr.broadcast()),
    };
    if body.field("gateway_ip").str() == "auto" {
        let usual = if first.is_ipv4() { first } else { cidr.network() };
        body.insert("gateway_ip".to_owned(), usual.to_string().into());
    }
    let Ok(gateway) = body.field("gateway_ip").str().parse::<IpAddr>() else { return };
    let bounds = |pool: &Value| {
        pool.field("start").str().parse::<IpAddr>().ok().zip(pool.field("end").str().parse().ok())
    };
    let is_pooled = subnet
        .field("allocation_pools")
        .list()
        .iter()
        .filter_map(bounds)
        .any(|(a, b)| (a..=b).contains(&gateway));
    if is_pooled
        && !run.instance.properties.contains_key("allocation_pools")
        && !body.contains_key("allocation_pools")
    {
        let pools = [(first, step(gateway, false)), (step(gateway, true), last)]
            .into_iter()
            .filter(|(a, b)| a <= b);
        body.insert(
            "allocation_pools".to_owned(),
            pools.map(|(start, end)| json!({"start": start, "end": end})).collect(),
        );
    }
}

/// The address after this one, or before it.
fn step(address: IpAddr, up: bool) -> IpAddr {
    match (address, up) {
        (IpAddr::V4(it), true) => it.saturating_add(1).into(),
        (IpAddr::V4(it), false) => it.saturating_sub(1_u32).into(),
        (IpAddr::V6(it), true) => it.saturating_add(1).into(),
        (IpAddr::V6(it), false) => it.saturating_sub(1_u128).into(),
    }
}
