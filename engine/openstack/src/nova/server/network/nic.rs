//! The items of a server's `networks`, and which port stands for which.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use serde_json::json;
use settle_resources::{Failure, Field, Fields, Result};
use settle_template::{Map, Value};

use crate::address;
use crate::client::lookup::{pluck, unless_missing};
use crate::client::{Cloud, Collection, NEUTRON};

/// One item of `networks`, with ids in place of names. Part of the stored progress.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Nic {
    /// Its place in the list.
    pub(super) index: usize,
    pub(super) port: Option<String>,
    pub(super) network: Option<String>,
    pub(super) subnet: Option<String>,
    pub(super) fixed_ip: Option<String>,
    pub(super) floating_ip: Option<String>,
    pub(super) tag: Option<String>,
    /// Its `port_extra_properties`.
    pub(super) extras: Map,
}

/// The items that ask for a NIC.
pub(super) fn entries(properties: &Map) -> impl Iterator<Item = &Map> {
    let all = properties.field("networks").list().iter().filter_map(Value::as_object);
    all.filter(|entry| entry.field("allocate_network").text().is_none())
}

/// Whether the choice of a network is left to the cloud.
pub(super) fn is_automatic(properties: &Map) -> bool {
    properties.field("networks").list().iter().all(|entry| entry["allocate_network"] == "auto")
}

impl Nic {
    /// The NICs that these properties ask for.
    pub(super) async fn wanted(cloud: &Cloud, properties: &Map) -> Result<Vec<Self>> {
        let all = entries(properties).enumerate().map(|(index, it)| Self::of(cloud, index, it));
        futures::future::try_join_all(all).await
    }

    /// The NICs that these properties once asked for, but for those whose names now mean nothing.
    pub(super) async fn held(cloud: &Cloud, properties: &Map) -> Result<Vec<Self>> {
        let mut nics = Vec::new();
        for (index, entry) in Vec::from_iter(entries(properties).enumerate()) {
            nics.extend(unless_missing(Self::of(cloud, index, entry).await)?);
        }
        Ok(nics)
    }

    /// The NICs that previewed properties are sure to ask for. A floating IP does not bear on which
    /// port fits.
    pub(super) async fn previewed(cloud: &Cloud, properties: &Map) -> Result<Vec<Self>> {
        let is_known = |entry: &&Map| {
            entry.iter().all(|(key, it)| key == "floating_ip" || !Field::from(it).has_unknown())
        };
        let known = Vec::from_iter(entries(properties).filter(is_known));
        Self::held(cloud, &Map::from_iter([("networks".to_owned(), json!(known))])).await
    }

    /// A NIC on the network that Nova would choose for a new server.
    pub(super) async fn automatic(cloud: &Cloud) -> Result<Self> {
        let project = cloud.account().await?.project_id;
        let mut networks = cloud.get(NEUTRON, &["networks"]).list("networks").await?;
        networks.retain(|it| {
            it["shared"] == true || (it["project_id"] == project && it["admin_state_up"] == true)
        });
        let network = match pluck(&networks, "id")[..] {
            [id] => id.to_owned(),
            [] => {
                let call = cloud.get(NEUTRON, &["auto-allocated-topology", &project]);
                call.object("auto_allocated_topology").await?.id
            }
            _ => {
                let message = "The project can use several networks; name one in networks";
                return Err(Failure::new("UnableToAutoAllocateNetwork", message));
            }
        };
        Ok(Self { network: Some(network), ..Self::default() })
    }

    async fn of(cloud: &Cloud, index: usize, entry: &Map) -> Result<Self> {
        let given = |key| entry.field(key).text().map(str::to_owned);
        let mut nic = Self {
            index,
            fixed_ip: given("fixed_ip"),
            floating_ip: given("floating_ip"),
            tag: given("tag"),
            extras: entry
                .field("port_extra_properties")
                .value()
                .as_object()
                .cloned()
                .unwrap_or_default(),
            ..Self::default()
        };
        if let Some(port) = entry.field("port").text() {
            nic.port = Some(Collection::PORTS.resolve(cloud, port).await?);
            return Ok(nic);
        }
        if let Some(network) = entry.field("network").text() {
            nic.network = Some(Collection::NETWORKS.resolve(cloud, network).await?);
        }
        if let Some(subnet) = entry.field("subnet").text() {
            nic.subnet = Some(Collection::SUBNETS.resolve(cloud, subnet).await?);
        }
        Ok(nic)
    }

    /// Whether it asks for more than Nova can give a port that it makes.
    pub(super) fn needs_own_port(&self) -> bool {
        self.port.is_none()
            && (self.subnet.is_some() || self.floating_ip.is_some() || !self.extras.is_empty())
    }

    /// Whether it asks for something that only one server can have.
    pub(super) fn is_exclusive(&self) -> bool {
        self.port.is_some() || self.fixed_ip.is_some() || self.mac_address().is_some()
    }

    /// Whether this port has all that no update of a port can give it.
    pub(super) fn fits(&self, port: &Value) -> bool {
        if let Some(id) = &self.port {
            return port["id"] == *id;
        }
        let parsed = |text: Option<&str>| text.and_then(|text| text.parse::<IpAddr>().ok());
        let addresses = port.field("fixed_ips").list();
        let has_address = addresses.iter().any(|address| {
            self.subnet.as_ref().is_none_or(|id| address["subnet_id"] == *id)
                && parsed(self.fixed_ip.as_deref())
                    .is_none_or(|ip| parsed(address["ip_address"].as_str()) == Some(ip))
        });
        let mac = port.field("mac_address").str();
        self.network.as_ref().is_none_or(|id| port["network_id"] == *id)
            && (has_address || (self.subnet.is_none() && self.fixed_ip.is_none()))
            && self
                .mac_address()
                .is_none_or(|wanted| address::normalize(wanted) == address::normalize(mac))
            && self.extras.get("no_fixed_ips").is_none_or(|bare| *bare == addresses.is_empty())
    }

    /// Whether it asks for this very port, or for an address that the port has.
    pub(super) fn needs_place_of(&self, port: &Value) -> bool {
        let is_held =
            |wanted: &str, held: &str| address::normalize(wanted) == address::normalize(held);
        let addresses = pluck(port.field("fixed_ips").list(), "ip_address");
        self.port.as_ref().is_some_and(|id| port["id"] == *id)
            || self
                .fixed_ip
                .as_ref()
                .is_some_and(|ip| addresses.iter().any(|held| is_held(ip, held)))
            || self
                .mac_address()
                .zip(port["mac_address"].as_str())
                .is_some_and(|(a, b)| is_held(a, b))
    }

    /// Leads its floating IP, if it has one, to this port.
    pub(super) async fn bind_floating_ip(&self, cloud: &Cloud, port: &str) -> Result<()> {
        let Some(id) = &self.floating_ip else { return Ok(()) };
        let mut binding = json!({"port_id": port});
        if let Some(address) = &self.fixed_ip {
            binding["fixed_ip_address"] = address.as_str().into();
        }
        cloud.put(NEUTRON, &["floatingips", id]).body(json!({"floatingip": binding})).send().await
    }

    fn mac_address(&self) -> Option<&str> {
        self.extras.field("mac_address").text()
    }
}

/// For each NIC, a port of its own that fits it and is `allowed`. The choosiest NICs pick first.
pub(super) fn assign<'a>(
    nics: &[Nic],
    ports: &'a [Value],
    allowed: impl Fn(&Nic, &Value) -> bool,
) -> Vec<Option<&'a Value>> {
    let mut order = Vec::from_iter(nics.iter().enumerate());
    order.sort_by_key(|(_, nic)| (nic.port.is_none(), !nic.is_exclusive(), nic.subnet.is_none()));
    let (mut free, mut chosen) = (Vec::from_iter(ports), vec![None; nics.len()]);
    for (place, nic) in order {
        let found = free.iter().position(|port| nic.fits(port) && allowed(nic, port));
        chosen[place] = found.map(|found| free.remove(found));
    }
    chosen
}
