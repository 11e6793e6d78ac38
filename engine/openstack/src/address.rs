//! The spellings of addresses and networks.

use std::net::IpAddr;

use ipnet::IpNet;

/// An IP address, a network, a MAC address or a name in DNS, in its one spelling.
pub(crate) fn normalize(text: &str) -> String {
    let digits = text.replace([':', '-', '.'], "");
    match (text.parse::<IpNet>(), text.parse::<IpAddr>()) {
        (Ok(network), _) => network.trunc().to_string(),
        (_, Ok(address)) => address.to_string(),
        _ if digits.len() == 12 && digits.chars().all(|it| it.is_ascii_hexdigit()) => {
            digits.to_lowercase()
        }
        _ => text.to_lowercase(),
    }
}

/// An IP address or a network as Neutron shows it. Other text stays as it is.
pub(crate) fn canonical(text: &str) -> String {
    let network = text.parse::<IpNet>().map(|it| it.to_string()).ok();
    network
        .or(text.parse::<IpAddr>().map(|it| it.to_string()).ok())
        .unwrap_or_else(|| text.to_owned())
}

/// Whether an address is in a network.
pub(crate) fn contains(cidr: &str, address: IpAddr) -> bool {
    cidr.parse::<IpNet>().is_ok_and(|network| network.contains(&address))
}
