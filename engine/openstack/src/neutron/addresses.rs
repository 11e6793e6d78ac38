//! Taking addresses from a port, and giving it others. Ports and servers share this.

use std::net::IpAddr;

use serde_json::json;
use settle_resources::{Claim, Context, Field, Fields, Result, Run};
use settle_template::Value;

use crate::client::lookup::pluck;
use crate::client::{Cloud, Collection, NEUTRON};
use crate::shape::takeover::is_outgoing;
use crate::{address, claims};

/// The addresses in a port's `fixed_ips`.
pub(crate) fn of(fixed_ips: &Value) -> Vec<IpAddr> {
    pluck(Field::from(fixed_ips).list(), "ip_address")
        .iter()
        .filter_map(|text| text.parse().ok())
        .collect()
}

/// Whether a release asks for this address.
pub(crate) fn is_asked_for(release: &Run, address: IpAddr) -> bool {
    release.claims.iter().any(|claim| claim.covers(address))
}

/// The claims of the ports that have this address on the network or the subnet with this id.
pub(crate) async fn holders(
    cloud: &Cloud,
    scope: &str,
    address: &str,
    but: Option<&str>,
) -> Result<Vec<Claim>> {
    let Ok(address) = address.parse::<IpAddr>() else { return Ok(Vec::new()) };
    let call = cloud.get(NEUTRON, &["ports"]).query("fixed_ips", &format!("ip_address={address}"));
    let mut ports = call.list("ports").await?;
    ports.retain(|port| {
        let is_there = port["network_id"] == scope
            || pluck(port.field("fixed_ips").list(), "subnet_id").contains(&scope);
        is_there && of(&port["fixed_ips"]).contains(&address) && port["id"].as_str() != but
    });
    let claim = |port: &Value| {
        let entry = port.field("fixed_ips").list().iter().find(|it| of(&json!([it])) == [address]);
        let instead = entry.and_then(|it| it.field("subnet_id").text()).map(str::to_owned);
        Claim { instead, ..claims::address_of(port, address) }
    };
    Ok(ports.iter().map(claim).collect())
}

/// Takes from a port the addresses that a release asks for.
pub(crate) async fn give_up(cloud: &Cloud, release: &Run, port: &Value) -> Result<()> {
    let mut left = port.field("fixed_ips").list().to_vec();
    let is_asked = |it: &Value| of(&json!([it])).into_iter().any(|it| is_asked_for(release, it));
    if !left.iter().any(is_asked) {
        return Ok(());
    }
    // The new address comes first, since Neutron might otherwise give the old one again.
    if let Some(subnet) =
        release.claims.iter().map(|it| it.instead.as_ref()).collect::<Option<Vec<_>>>()
        && let Some(subnet) = subnet.first()
    {
        set(cloud, port, [left, vec![json!({"subnet_id": subnet})]].concat()).await?;
        let port = Collection::PORTS.show(cloud, port.field("id").str()).await?.unwrap_or_default();
        left = port.field("fixed_ips").list().to_vec();
    }
    left.retain(|entry| !is_asked(entry));
    set(cloud, port, left).await
}

/// Gives a port the addresses that are `asked` for, each by `subnet_id`, `ip_address` or both. With
/// none, any will do. Wherever there is a choice, it gets the `former` ones that it can still have.
pub(crate) async fn restore(
    cx: &dyn Context,
    cloud: &Cloud,
    port: &Value,
    asked: &[Value],
    former: &Value,
) -> Result<()> {
    let mut subnets =
        Collection::SUBNETS.having(cloud, "network_id", port.field("network_id").str()).await?;
    // Neutron gives these addresses by itself, and refuses to be told them.
    subnets.retain(|subnet| {
        !is_automatic(subnet) || pluck(asked, "subnet_id").contains(&subnet.field("id").str())
    });
    let (held, former) = (of(&port["fixed_ips"]), of(former));
    let mut entries = asked.to_vec();
    for entry in entries.iter_mut().filter_map(Value::as_object_mut) {
        // A subnet that has been replaced is no reason to stay without an address.
        entry.retain(|key, id| {
            key != "subnet_id" || subnets.iter().any(|subnet| subnet["id"] == *id)
        });
    }
    entries.retain(|entry| Field::from(entry).is_set());
    if entries.is_empty() {
        let mut staying = Vec::new();
        for subnet in &subnets {
            if !is_outgoing(cx, subnet.field("id").str()).await? {
                staying.push(subnet);
            }
        }
        let of_version =
            |is_v4: bool| staying.iter().copied().find(|it| (it["ip_version"] == 4) == is_v4);
        let chosen = match former.is_empty() {
            true => Vec::from_iter([true, false].into_iter().filter_map(of_version)),
            false => Vec::from_iter(former.iter().filter_map(|&it| {
                subnets.iter().find(|subnet| has(subnet, it)).or(of_version(it.is_ipv4()))
            })),
        };
        entries.extend(chosen.into_iter().map(|subnet| json!({"subnet_id": subnet["id"]})));
    }
    let (network, id, mut free) =
        (port.field("network_id").str(), port.field("id").text(), Vec::new());
    let count = former.len();
    for address in former {
        // One that it has lost by chance is another's by now, and Neutron need not say so first.
        let is_lost = held.len() >= count
            && !held.contains(&address)
            && !holders(cloud, network, &address.to_string(), id).await?.is_empty();
        free.extend((!is_lost).then_some(address));
    }
    let preferred = with_known(&entries, &subnets, &[&free[..], &held].concat());
    let is_there =
        |entry: &Value| entry.field("ip_address").str().parse().is_ok_and(|it| held.contains(&it));
    if preferred.len() == held.len() && preferred.iter().all(is_there) {
        return Ok(());
    }
    match set(cloud, port, preferred).await {
        // Another port has come by a former address.
        Err(refusal) if refusal.kind == "Conflict" && !refusal.transient => {
            set(cloud, port, with_known(&entries, &subnets, &held)).await
        }
        outcome => outcome,
    }
}

/// Fills each entry that names only a subnet with one of these addresses, if one is left that fits.
fn with_known(entries: &[Value], subnets: &[Value], known: &[IpAddr]) -> Vec<Value> {
    let (mut entries, mut taken) = (entries.to_vec(), of(&entries.into()));
    for entry in entries.iter_mut().filter(|entry| entry["ip_address"].is_null()) {
        let subnet = subnets.iter().find(|it| it["id"] == entry["subnet_id"] && !is_automatic(it));
        let fits =
            |it: &&IpAddr| !taken.contains(it) && subnet.is_some_and(|subnet| has(subnet, **it));
        if let Some(&address) = known.iter().find(fits) {
            entry["ip_address"] = address.to_string().into();
            taken.push(address);
        }
    }
    entries
}

/// Whether a port can have this address on this subnet.
fn has(subnet: &Value, address: IpAddr) -> bool {
    address::contains(subnet.field("cidr").str(), address)
        && subnet.field("gateway_ip").str().parse() != Ok(address)
}

/// Whether a subnet's ports all get an address that follows from their MAC address.
pub(super) fn is_automatic(subnet: &Value) -> bool {
    ["ipv6_address_mode", "ipv6_ra_mode"]
        .iter()
        .any(|key| matches!(subnet.field(key).str(), "slaac" | "dhcpv6-stateless"))
}

pub(super) async fn set(cloud: &Cloud, port: &Value, entries: Vec<Value>) -> Result<()> {
    let call = cloud.put(NEUTRON, &Collection::PORTS.at(&[port.field("id").str()]));
    call.body(json!({"port": {"fixed_ips": entries}})).send_if_present().await.map(drop)
}
