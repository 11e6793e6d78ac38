//! The things that only one object can have, in the words that all types share.
//!
//! Claims meet only if their words are the same, so each is put into words here alone.

use std::net::IpAddr;

use ipnet::IpNet;
use settle_resources::{Claim, Descriptor, Fields, Instance, Result, Run, is_unknown};
use settle_template::{Map, Value};

use crate::address::{canonical, normalize};
use crate::client::{Cloud, Collection};
use crate::dropped::with_dropped;

/// An address that a template asks for, on the network or the subnet that it names.
pub(crate) fn address(scope: &str, address: &str) -> Option<Claim> {
    Some(Claim::new(format!("an address on {scope}")).at(address.parse().ok()?))
}

/// Whatever addresses a port has, or the ports that Nova has made for a server.
pub(crate) fn addresses_of(id: &str) -> Claim {
    Claim::new(format!("an address of {id}"))
}

/// One address of a port that the cloud shows.
pub(crate) fn address_of(port: &Value, address: IpAddr) -> Claim {
    let holder = port.field("device_id").text().filter(|_| is_nameless(port));
    addresses_of(holder.unwrap_or(port.field("id").str())).at(address)
}

/// Whether a service has made a port by itself. They give it neither a name nor a description.
pub(crate) fn is_nameless(port: &Value) -> bool {
    port["name"] == "" && port["description"] == ""
}

pub(crate) fn mac_address(scope: &str, address: &str) -> Claim {
    Claim::new(format!("the MAC address {} on {scope}", normalize(address)))
}

pub(crate) fn range(network: &str, cidr: &str) -> Option<Claim> {
    let cidr: IpNet = cidr.parse().ok()?;
    Some(Claim::new(format!("a range on {network}")).between(cidr.network(), cidr.broadcast()))
}

/// A port, as a server, a router or a trunk has it.
pub(crate) fn port(id: &str) -> Claim {
    Claim::new(format!("the port {id}"))
}

pub(crate) fn volume(id: &str) -> Claim {
    Claim::new(format!("the volume {id}"))
}

/// The say in where a floating IP leads.
pub(crate) fn binding(floating_ip: &str) -> Claim {
    Claim::new(format!("an association of the floating IP {floating_ip}"))
}

pub(crate) fn gateway(router: &str) -> Claim {
    Claim::new(format!("a gateway for the router {router}"))
}

/// A router's interface at a subnet's gateway address.
pub(crate) fn interface_on(subnet: &str) -> Claim {
    Claim::new(format!("a router interface on the subnet {subnet}"))
}

pub(crate) fn interface_by(port: &str) -> Claim {
    Claim::new(format!("a router interface by the port {port}"))
}

pub(crate) fn route(router: &str, destination: &str, nexthop: &str) -> Claim {
    Claim::new(format!(
        "the route to {} by {} on the router {router}",
        canonical(destination),
        canonical(nexthop)
    ))
}

/// A VLAN, a tunnel's id or a flat physical network, which serves one segment in the whole cloud.
pub(crate) fn segment(properties: &Map) -> Option<Claim> {
    let [kind, physical] =
        ["network_type", "physical_network"].map(|key| properties.field(key).str());
    let id = properties.field("segmentation_id");
    let id = if id.is_set() { settle_template::python::to_text(id.value()) } else { String::new() };
    let words = ["the", kind, "segment", physical, &id].into_iter().filter(|it| !it.is_empty());
    (!id.is_empty() || kind == "flat")
        .then(|| Claim::new(Vec::from_iter(words).join(" ")).identifying().inseparable())
}

/// A unique name. In the services' databases, names that differ only in case exclude each other.
pub(crate) fn name(what: &str) -> Claim {
    Claim::new(what.to_lowercase())
}

/// All that a server has, where nothing can be taken from it.
pub(crate) fn whole_server(id: &str) -> Claim {
    Claim::new(format!("the server {id}, from which Nova detaches nothing in its status"))
        .inseparable()
}

/// All that a record's object has: what its properties ask for, what they once did, and what the
/// cloud has chosen.
pub(crate) fn on_record(
    descriptor: &Descriptor,
    instance: &Instance,
    of: impl Fn(&Instance) -> Vec<Claim>,
) -> Vec<Claim> {
    let mut claims = in_both_spellings(descriptor, &with_dropped(descriptor, instance), &of);
    if claims.iter().any(|claim| claim.deletes) {
        let bare = Instance { attributes: Map::new(), ..instance.clone() };
        let stated = in_both_spellings(descriptor, &bare, &of);
        // Attributes may put a stated range into other words, such as its network's id.
        let is_same = |a: &Claim, b: &Claim| {
            a.overlaps(b) || a.addresses.is_some_and(|it| Some(it) == b.addresses)
        };
        for claim in claims.iter_mut().filter(|claim| claim.deletes) {
            claim.unstated = !stated.iter().any(|it| is_same(it, claim));
        }
    }
    claims
}

/// A record's claims as they are written, and with the ids that its names have resolved to. An
/// older record may know no ids, and a preview none for what is new.
fn in_both_spellings(
    descriptor: &Descriptor,
    instance: &Instance,
    of: impl Fn(&Instance) -> Vec<Claim>,
) -> Vec<Claim> {
    let mut claims = of(instance);
    if !claims.is_empty() {
        let mut properties = Map::clone(&instance.properties);
        for name in descriptor.names_in(&mut properties) {
            let among = Collection::of_constraint(&name.constraint);
            if let Some(id) = among.and_then(|among| Cloud::recorded(instance, among, name.text)) {
                *name.text = id.to_owned();
            }
        }
        add(&mut claims, of(&Instance { properties: properties.into(), ..instance.clone() }));
    }
    claims
}

/// What a run's properties claim, as they are written and with ids in place of names.
pub(crate) async fn declared(
    descriptor: &Descriptor,
    cloud: &Cloud,
    run: &Run,
    of: impl Fn(&Instance) -> Vec<Claim>,
) -> Result<Vec<Claim>> {
    let mut claims =
        of(&Instance { properties: run.instance.properties.clone(), ..Instance::default() });
    if !claims.is_empty() {
        let properties = with_ids(descriptor, cloud, &run.instance.properties).await?.into();
        add(&mut claims, of(&Instance { properties, ..Instance::default() }));
    }
    Ok(claims)
}

/// Properties with ids in place of those names that lead to one object.
pub(crate) async fn with_ids(
    descriptor: &Descriptor,
    cloud: &Cloud,
    properties: &Map,
) -> Result<Map> {
    let mut properties = properties.clone();
    for name in descriptor.names_in(&mut properties) {
        if let Some(among) = Collection::of_constraint(&name.constraint)
            && let Some(id) = id_if_known(cloud, among, name.text).await?
        {
            *name.text = id;
        }
    }
    Ok(properties)
}

/// The id for a name, unless the name is not given, is not known yet, or leads to no one object.
/// The action that needs it says what is wrong.
pub(crate) async fn id_if_known(
    cloud: &Cloud,
    among: Collection,
    name: &str,
) -> Result<Option<String>> {
    if name.is_empty() || is_unknown(&name.into()) {
        return Ok(None);
    }
    match among.resolve(cloud, name).await {
        Err(failure) if failure.transient => Err(failure),
        outcome => Ok(outcome.ok()),
    }
}

fn add(claims: &mut Vec<Claim>, mut more: Vec<Claim>) {
    more.retain(|claim| !claims.contains(claim));
    claims.extend(more);
}
