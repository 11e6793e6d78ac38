//! The spellings of addresses and networks.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// An IP address, a network, a MAC address or a name in DNS, in its one spelling.
pub(super) fn normalize(text: &str) -> String {
    if let Some((first, length)) = network(text) {
        return format!("{first}/{length}");
    }
    let digits = text.replace([':', '-', '.'], "");
    match text.parse::<IpAddr>() {
        Ok(address) => address.to_string(),
        Err(_) if digits.len() == 12 && digits.chars().all(|it| it.is_ascii_hexdigit()) => {
            digits.to_lowercase()
        }
        Err(_) => text.to_lowercase(),
    }
}

/// A network's first address, and the length of its prefix.
pub(super) fn network(cidr: &str) -> Option<(IpAddr, u32)> {
    let (address, length) = cidr.split_once('/')?;
    let length = length.parse().ok()?;
    Some((first_of(address.parse().ok()?, length)?, length))
}

/// Whether an address is in a network.
pub(super) fn contains(cidr: &str, address: IpAddr) -> bool {
    network(cidr).is_some_and(|(first, length)| first_of(address, length) == Some(first))
}

fn first_of(address: IpAddr, length: u32) -> Option<IpAddr> {
    Some(match address {
        IpAddr::V4(address) => {
            let mask = u32::MAX.checked_shl(u32::BITS.checked_sub(length)?).unwrap_or(0);
            Ipv4Addr::from_bits(address.to_bits() & mask).into()
        }
        IpAddr::V6(address) => {
            let mask = u128::MAX.checked_shl(u128::BITS.checked_sub(length)?).unwrap_or(0);
            Ipv6Addr::from_bits(address.to_bits() & mask).into()
        }
    })
}
