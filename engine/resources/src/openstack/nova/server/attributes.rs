//! A server's attributes.
//!
//! Its addresses are stored as Nova showed them when the action ended, so that a floating IP that
//! comes later does not change what other resources were built from. What only Neutron knows
//! about them is fetched when a template asks for it.

use serde_json::json;
use settle_template::{Map, Value};

use crate::Failure;
use crate::openstack::Cloud;
use crate::openstack::lookup::{Collection, items, texts};
use crate::openstack::neutron::subnet_of_each;
use crate::openstack::steps::value;

pub(super) fn stored(server: &Value, marker: &str) -> Map {
    let addresses = server["addresses"].as_object().cloned().unwrap_or_default();
    let networks = plain(&addresses);
    // Heat's choice: the first address on the network whose name sorts last.
    let first = networks
        .iter()
        .filter_map(|(name, list)| Some((name, list.get(0)?)))
        .max_by_key(|(name, _)| *name);
    let tags = items(&server["tags"]).iter().filter(|tag| *tag != marker).cloned().collect();
    [
        ("accessIPv4", server["accessIPv4"].clone()),
        ("accessIPv6", server["accessIPv6"].clone()),
        ("first_address", first.map_or_else(|| json!(""), |(_, address)| address.clone())),
        ("instance_name", server["OS-EXT-SRV-ATTR:instance_name"].clone()),
        ("name", server["name"].clone()),
        ("tags", tags),
        ("addresses", addresses.into()),
        ("networks", networks.into()),
    ]
    .into_iter()
    .map(|(name, value)| (name.to_owned(), value))
    .collect()
}

/// Whether what is stored cannot answer this path.
pub(super) fn need_neutron(stored: &Map, path: &[Value]) -> bool {
    match path {
        [] => true,
        [name, Value::String(network), ..] if name == "networks" => {
            value(stored, "networks").get(network).is_none()
        }
        [name, ..] => name == "networks" || name == "addresses",
    }
}

/// Adds each address's port, subnets and network, and lists it under its network's id as well.
pub(super) async fn complete(cloud: &Cloud, id: &str, attributes: &mut Map) -> Result<(), Failure> {
    let ports = Collection::PORTS.having(cloud, "device_id", id).await?;
    let network_ids = texts(&ports, "network_id");
    let subnet_ids = texts(ports.iter().flat_map(|port| items(&port["fixed_ips"])), "subnet_id");
    let (networks, subnets) = tokio::try_join!(
        Collection::NETWORKS.with_ids(cloud, &network_ids),
        Collection::SUBNETS.with_ids(cloud, &subnet_ids),
    )?;

    let mut addresses = value(attributes, "addresses").as_object().cloned().unwrap_or_default();
    let mut by_id = Map::new();
    for address in addresses
        .values_mut()
        .filter_map(Value::as_array_mut)
        .flatten()
        .filter_map(Value::as_object_mut)
    {
        let card = value(address, "OS-EXT-IPS-MAC:mac_addr");
        let Some(port) = ports.iter().find(|port| port["mac_address"] == *card) else { continue };
        if value(address, "OS-EXT-IPS:type") == "floating" {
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
        .map(|(network, list)| (network.clone(), texts(items(list), "addr").into()))
        .collect()
}
