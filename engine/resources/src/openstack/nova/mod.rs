//! Nova's types.

mod flavor;
mod floating_ip;
mod host_aggregate;
mod image;
mod keypair;
mod server;
mod server_group;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub(crate) use server::exists as server_exists;

use super::lifecycle::{Bonded, Kept, Managed};
use crate::ResourceType;

pub(super) fn types() -> Vec<Arc<dyn ResourceType>> {
    vec![
        Managed::of(flavor::Flavor),
        Managed::of(floating_ip::FloatingIp),
        Bonded::of(floating_ip::Association),
        Managed::of(host_aggregate::HostAggregate),
        Kept::of(image::ServerImage),
        Managed::of(keypair::KeyPair),
        Arc::new(server::Server::new()),
        Managed::of(server_group::ServerGroup),
    ]
}
