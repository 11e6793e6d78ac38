//! Neutron's types.
//!
//! Most of them differ only in their collection and their properties. Each declares those as an
//! [`Entity`](entity::Entity), and one lifecycle serves them all. The marker is the object's
//! description, the only field that every create takes and every list can filter by.

mod entity;
mod floating_ip;
mod lifecycle;
mod net;
mod port;
mod request;
mod router;
mod router_interface;
mod subnet;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use lifecycle::Lifecycle;
pub(super) use port::subnet_of_each;

use crate::ResourceType;

pub(super) fn types() -> Vec<Arc<dyn ResourceType>> {
    vec![
        Lifecycle::of(floating_ip::FloatingIp),
        Lifecycle::of(net::Net),
        Lifecycle::of(port::Port),
        Lifecycle::of(router::Router),
        Arc::new(router_interface::RouterInterface::new()),
        Lifecycle::of(subnet::Subnet),
    ]
}
