//! What rests on the way from a floating IP to a port. Neutron refuses to take any part of that way
//! apart: the port's address, the router's interface, or its gateway.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;
use serde_json::json;
use settle_resources::{Claim, Fields, Result};
use settle_template::Value;

use crate::client::{Cloud, Collection, NEUTRON};
use crate::{address, claims};

/// The `device_owner` of an interface's port, on each kind of router.
const OWNERS: [&str; 3] = [
    "network:router_interface",
    "network:router_interface_distributed",
    "network:ha_router_replicated_interface",
];

pub(crate) fn is_interface(port: &Value) -> bool {
    OWNERS.iter().any(|owner| port["device_owner"] == *owner)
}

/// The ports of a router's interfaces.
pub(super) async fn interfaces(cloud: &Cloud, router: &str) -> Result<Vec<Value>> {
    let mut ports = Collection::PORTS.having(cloud, "device_id", router).await?;
    ports.retain(is_interface);
    Ok(ports)
}

/// The claim of the interface that has this port on this subnet.
pub(super) fn interface(port: &Value, subnet: &str) -> Claim {
    match claims::is_nameless(port) {
        true => claims::interface_on(subnet),
        false => claims::interface_by(port.field("id").str()),
    }
}

/// The floating IPs whose `field` has this id, and that lead to an address which passes the test.
pub(crate) async fn bindings(
    cloud: &Cloud,
    (field, id): (&'static str, &str),
    test: impl Fn(IpAddr) -> bool,
) -> Result<Vec<Claim>> {
    let mut bound = Collection::FLOATING_IPS.having(cloud, field, id).await?;
    bound.retain(|it| it.field("fixed_ip_address").str().parse().is_ok_and(&test));
    Ok(bound.iter().map(|it| claims::binding(it.field("id").str())).collect())
}

/// Has a floating IP lead nowhere, unless someone has changed it since it was `shown`.
pub(crate) async fn unbind(cloud: &Cloud, shown: &Value) -> Result<()> {
    let mut call = cloud.put(NEUTRON, &Collection::FLOATING_IPS.at(&[shown.field("id").str()]));
    if let Some(revision) = shown.field("revision_number").count() {
        call = call.header("If-Match", &format!("revision_number={revision}"));
    }
    call.body(json!({"floatingip": {"port_id": null}})).send_if_present().await.map(drop)
}

/// What is in the way of leading a floating IP to a port: the others of its network that lead to the
/// same address, and that address if no router reaches it.
pub(crate) async fn rivals(
    cloud: &Cloud,
    own: Floating<'_>,
    port: &str,
    address: Option<&str>,
) -> Result<Vec<Claim>> {
    let mut others = Collection::FLOATING_IPS.having(cloud, "port_id", port).await?;
    let address = address.map(address::canonical);
    others.retain(|it| {
        it["id"].as_str() != own.id
            && address.as_ref().is_none_or(|own| it["fixed_ip_address"] == *own)
    });
    let network = match (own.network, own.id) {
        (None, Some(id)) if !others.is_empty() => Collection::FLOATING_IPS
            .show(cloud, id)
            .await?
            .map(|it| it.field("floating_network_id").str().to_owned()),
        (network, _) => network,
    };
    others.retain(|it| network.as_ref().is_none_or(|own| it["floating_network_id"] == *own));
    let stranded = if address.is_none() { stranded(cloud, port).await? } else { None };
    Ok(others.iter().map(|it| claims::binding(it.field("id").str())).chain(stranded).collect())
}

/// Has whatever leads a floating IP to another port give way first. Neutron would take the binding
/// from it unasked, but its own release might then come at the same moment, and undo the new one.
pub(crate) async fn insist_on_binding(
    cloud: &Cloud,
    id: Option<&str>,
    port: &str,
    needs: &mut [Claim],
) -> Result<()> {
    let Some(id) = id else { return Ok(()) };
    let shown = Collection::FLOATING_IPS.show(cloud, id).await?.unwrap_or_default();
    if shown.field("port_id").text().is_some_and(|held| held != port) {
        let binding = claims::binding(id);
        needs
            .iter_mut()
            .filter(|it| it.overlaps(&binding))
            .for_each(|it| (it.yields, it.provisional) = (false, true));
    }
    Ok(())
}

/// A port's only IPv4 address, if routers reach its network by another subnet and not by that one.
/// So it is when a subnet has been succeeded, and its interface has had to make way.
pub(crate) async fn stranded(cloud: &Cloud, port: &str) -> Result<Option<Claim>> {
    let Some(port) = Collection::PORTS.show(cloud, port).await? else { return Ok(None) };
    let entries = |port: &Value| {
        let all = port.field("fixed_ips").list().iter().filter_map(|it| {
            Some((
                it.field("ip_address").str().parse::<Ipv4Addr>().ok()?,
                it.field("subnet_id").str().to_owned(),
            ))
        });
        Vec::from_iter(all)
    };
    let [(address, subnet)] = &entries(&port)[..] else { return Ok(None) };
    let call = cloud
        .get(NEUTRON, Collection::PORTS.path)
        .query("network_id", port.field("network_id").str());
    let interfaces = OWNERS
        .iter()
        .fold(call, |call, owner| call.query("device_owner", owner))
        .list("ports")
        .await?;
    let routed = Vec::from_iter(
        interfaces.iter().filter(|it| is_interface(it)).flat_map(entries).map(|it| it.1),
    );
    let instead = routed.first().filter(|_| !routed.contains(subnet)).cloned();
    Ok(instead
        .map(|it| Claim { instead: Some(it), ..claims::address_of(&port, (*address).into()) }))
}

/// A floating IP, as far as it is known.
pub(crate) struct Floating<'a> {
    pub(crate) id: Option<&'a str>,
    pub(crate) network: Option<String>,
}

/// The floating IPs and the routes that keep a router's interface on this subnet in use.
pub(crate) async fn users(cloud: &Cloud, router: &str, subnet: &Value) -> Result<Vec<Claim>> {
    let Ok(cidr) = subnet.field("cidr").str().parse::<IpNet>() else { return Ok(Vec::new()) };
    let mut users =
        bindings(cloud, ("router_id", router), |address| cidr.contains(&address)).await?;
    let shown = Collection::ROUTERS.show(cloud, router).await?.unwrap_or_default();
    for route in shown.field("routes").list() {
        let [destination, nexthop] = ["destination", "nexthop"].map(|key| route.field(key).str());
        if nexthop.parse::<IpAddr>().is_ok_and(|it| cidr.contains(&it)) {
            users.push(claims::route(router, destination, nexthop));
        }
    }
    Ok(users)
}

/// All that must go for a router's port to leave a subnet, the interface itself last.
pub(super) async fn interface_and_users(
    cloud: &Cloud,
    port: &Value,
    subnet: &Value,
) -> Result<Vec<Claim>> {
    let mut all = users(cloud, port.field("device_id").str(), subnet).await?;
    // Neutron deletes the port with its interface, so its own resource must make it again.
    all.extend(
        (!claims::is_nameless(port))
            .then(|| claims::addresses_of(port.field("id").str()).yielding()),
    );
    all.push(interface(port, subnet.field("id").str()));
    Ok(all)
}

/// The floating IPs that keep a router's gateway on its network, if that is to be another or none.
pub(super) async fn gateway_users(
    cloud: &Cloud,
    router: &Value,
    network: Option<&str>,
) -> Result<Vec<Claim>> {
    match router["external_gateway_info"]["network_id"].as_str() {
        Some(held) if Some(held) != network => {
            bindings(cloud, ("router_id", router.field("id").str()), |_| true).await
        }
        _ => Ok(Vec::new()),
    }
}
