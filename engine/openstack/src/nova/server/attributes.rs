//! A server's attributes.
//!
//! Its addresses are stored as Nova showed them when the action ended, so that a floating IP that
//! comes later does not change what other resources were built from. What only Neutron knows
//! about them is fetched when a template asks for it.

use serde_json::json;
use settle_resources::{Context, Field, Fields, Instance, Result, guest};
use settle_template::{Map, Value, select};
use uuid::Uuid;

use super::{show, user_data};
use crate::client::lookup::pluck;
use crate::client::{Cloud, Collection, NOVA};
use crate::neutron::subnet_of_each;

/// Each type of console, and its protocol.
const CONSOLES: [(&str, &str); 6] = [
    ("novnc", "vnc"),
    ("xvpvnc", "vnc"),
    ("spice-html5", "spice"),
    ("rdp-html5", "rdp"),
    ("serial", "serial"),
    ("webmks", "mks"),
];

/// The value of `get_attr`.
pub(super) async fn read(cx: &dyn Context, instance: &Instance, path: &[Value]) -> Result<Value> {
    let mut attributes = instance.attributes.clone();
    let Some(id) = &instance.physical_id else { return Ok(select(&attributes.into(), path)) };
    let (settings, _) = guest::server::ATTRIBUTE;
    if path.first().is_some_and(|name| name == settings) {
        return Ok(select(&user_data::settings(cx, instance).await?, &path[1..]));
    }
    match path.first().and_then(Value::as_str) {
        Some("show") => {
            attributes
                .insert("show".to_owned(), show(&*Cloud::of_tree(cx).await?, id).await?.into());
        }
        // Each URL is a way into the server, so none is made unless it is asked for.
        Some(name @ "console_urls") => {
            attributes.insert(
                name.to_owned(),
                consoles(&*Cloud::of_tree(cx).await?, id, path.get(1)).await,
            );
        }
        _ => {
            // Nothing is stored of a server that the stack did not make.
            if attributes.is_empty()
                && let Some(server) = show(&*Cloud::of_tree(cx).await?, id).await?
            {
                attributes = stored(&server, "");
            }
            if need_neutron(&attributes, path) {
                complete(&*Cloud::of_tree(cx).await?, id, &mut attributes).await?;
            }
        }
    }
    Ok(select(&attributes.into(), path))
}

/// The URL of each type of console, or of the one that is asked for. As in Heat, one that the cloud
/// does not offer has the reason in its place.
async fn consoles(cloud: &Cloud, id: &str, asked: Option<&Value>) -> Value {
    let mut urls = json!({});
    for (kind, protocol) in CONSOLES {
        if asked.is_none_or(|asked| asked == kind) {
            let call = cloud.post(NOVA, &["servers", id, "remote-consoles"]);
            let body = json!({"remote_console": {"protocol": protocol, "type": kind}});
            urls[kind] = match call.body(body).json().await {
                Ok(reply) => reply["remote_console"]["url"].clone(),
                Err(failure) => format!("Cannot get console url: {}", failure.message).into(),
            };
        }
    }
    urls
}

/// The server's tags, without this marker or one from a stack that held the server before.
pub(super) fn tags(server: &Value, marker: &str) -> Value {
    let is_marker = |tag: &str| {
        let id =
            tag.strip_prefix("settle-").and_then(|rest| rest.get(..uuid::fmt::Hyphenated::LENGTH));
        tag == marker || id.is_some_and(|id| Uuid::try_parse(id).is_ok())
    };
    server
        .field("tags")
        .list()
        .iter()
        .filter(|tag| !tag.as_str().is_some_and(is_marker))
        .cloned()
        .collect()
}

pub(super) fn stored(server: &Value, marker: &str) -> Map {
    let addresses = server["addresses"].as_object().cloned().unwrap_or_default();
    let networks = plain(&addresses);
    // Heat's choice: the first address on the network whose name sorts last.
    let first = networks
        .iter()
        .filter_map(|(name, list)| Some((name, list.get(0)?)))
        .max_by_key(|(name, _)| *name);
    [
        ("accessIPv4", server["accessIPv4"].clone()),
        ("accessIPv6", server["accessIPv6"].clone()),
        ("first_address", first.map_or_else(|| json!(""), |(_, address)| address.clone())),
        ("instance_name", server["OS-EXT-SRV-ATTR:instance_name"].clone()),
        ("name", server["name"].clone()),
        ("tags", tags(server, marker)),
        ("addresses", addresses.into()),
        ("networks", networks.into()),
    ]
    .into_iter()
    .map(|(name, value)| (name.to_owned(), value))
    .collect()
}

/// Leaves out the floating IPs that came after Heat had cached the addresses.
pub(super) fn drop_later_floating_ips(stored: &mut Map, cached: &Map) {
    let from_addresses = || cached.get("addresses")?.as_object().map(plain);
    let seen = cached.field("networks").value().as_object().cloned().or_else(from_addresses);
    let (Some(seen), Some(Value::Object(addresses))) = (seen, stored.get_mut("addresses")) else {
        return;
    };
    for (network, list) in
        addresses.iter_mut().filter_map(|(name, it)| Some((name, it.as_array_mut()?)))
    {
        list.retain(|it| {
            it["OS-EXT-IPS:type"] != "floating" || seen.field(network).list().contains(&it["addr"])
        });
    }
    let networks = plain(addresses);
    stored.insert("networks".to_owned(), networks.into());
}

/// Whether what is stored cannot answer this path.
fn need_neutron(stored: &Map, path: &[Value]) -> bool {
    match path {
        [] => true,
        [name, Value::String(network), ..] if name == "networks" => {
            stored.field("networks").value().get(network).is_none()
        }
        [name, ..] => name == "networks" || name == "addresses",
    }
}

/// Adds each address's port, subnets and network, and lists it under its network's id as well.
async fn complete(cloud: &Cloud, id: &str, attributes: &mut Map) -> Result<()> {
    let ports = Collection::PORTS.having(cloud, "device_id", id).await?;
    let network_ids = pluck(&ports, "network_id");
    let subnet_ids =
        pluck(ports.iter().flat_map(|port| port.field("fixed_ips").list()), "subnet_id");
    let (networks, subnets) = tokio::try_join!(
        Collection::NETWORKS.with_ids(cloud, &network_ids),
        Collection::SUBNETS.with_ids(cloud, &subnet_ids),
    )?;

    let mut addresses =
        attributes.field("addresses").value().as_object().cloned().unwrap_or_default();
    let mut by_id = Map::new();
    for address in addresses
        .values_mut()
        .filter_map(Value::as_array_mut)
        .flatten()
        .filter_map(Value::as_object_mut)
    {
        let nic = address.field("OS-EXT-IPS-MAC:mac_addr").value();
        let Some(port) = ports.iter().find(|port| port["mac_address"] == *nic) else { continue };
        if address.field("OS-EXT-IPS:type").value() == "floating" {
            address.insert("port".to_owned(), Value::Null);
        } else {
            let network = networks.iter().find(|network| network["id"] == port["network_id"]);
            address.insert("port".to_owned(), port["id"].clone());
            address.insert("subnets".to_owned(), subnet_of_each(&port["fixed_ips"], &subnets));
            address.insert("network".to_owned(), network.cloned().into());
        }
        if let Some(network) = port["network_id"].as_str()
            && let Value::Array(list) = by_id.entry(network).or_insert_with(|| json!([]))
        {
            list.push(address.clone().into());
        }
    }
    addresses.extend(by_id);
    attributes.insert("networks".to_owned(), plain(&addresses).into());
    attributes.insert("addresses".to_owned(), addresses.into());
    Ok(())
}

/// Each network's addresses, as text alone.
fn plain(addresses: &Map) -> Map {
    addresses
        .iter()
        .map(|(network, list)| (network.clone(), pluck(Field::from(list).list(), "addr").into()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_keeps_only_the_floating_ips_that_heat_had_seen() {
        let address = |addr, kind| json!({"addr": addr, "OS-EXT-IPS:type": kind});
        let all = [address("a", "fixed"), address("b", "floating"), address("c", "floating")];
        for (cached, expected) in [
            (json!({}), json!(["a", "b", "c"])),
            (json!({"networks": {"lan": ["a", "b"]}}), json!(["a", "b"])),
            (json!({"addresses": {"lan": [all[0]]}}), json!(["a"])),
        ] {
            let mut attributes = stored(&json!({"addresses": {"lan": all}}), "");
            drop_later_floating_ips(&mut attributes, cached.as_object().unwrap());
            assert_eq!(attributes["networks"]["lan"], expected);
        }
    }
}
