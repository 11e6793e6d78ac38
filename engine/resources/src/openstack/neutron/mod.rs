//! Neutron's types, which have one of two lifecycles.
//!
//! An [`Entity`](entity::Entity) is an object with an id, and differs from the others in little but
//! its collection and its properties. Its marker is its description, the only field that every
//! create takes and every list can filter by. A [`Relation`](relation::Relation) joins or changes
//! objects that others made, and has no id of its own.

mod agents;
mod blockers;
mod drift;
mod entity;
mod extra_route;
mod extra_route_set;
mod floating_ip;
mod floating_ip_association;
mod lifecycle;
mod net;
mod port;
mod provider_net;
mod qos;
mod relation;
mod request;
mod router;
mod router_gateway;
mod router_interface;
mod security_group;
mod security_group_rule;
mod subnet;
mod subnet_pool;
#[cfg(test)]
mod tests;
mod trunk;

use std::sync::Arc;

pub(super) use floating_ip::is_bound_by_another;
use lifecycle::Lifecycle;
pub(super) use port::subnet_of_each;
use relation::Joint;

use crate::ResourceType;

pub(super) fn types() -> Vec<Arc<dyn ResourceType>> {
    vec![
        Joint::of(extra_route::ExtraRoute),
        Joint::of(extra_route_set::ExtraRouteSet),
        Lifecycle::of(floating_ip::FloatingIp),
        Joint::of(floating_ip_association::FloatingIpAssociation),
        Lifecycle::of(net::Net),
        Lifecycle::of(port::Port),
        Lifecycle::of(provider_net::ProviderNet),
        Lifecycle::of(qos::BandwidthLimitRule),
        Lifecycle::of(qos::Policy),
        Lifecycle::of(router::Router),
        Joint::of(router_gateway::RouterGateway),
        Joint::of(router_interface::RouterInterface),
        Lifecycle::of(security_group::SecurityGroup),
        Lifecycle::of(security_group_rule::SecurityGroupRule),
        Lifecycle::of(subnet::Subnet),
        Lifecycle::of(subnet_pool::SubnetPool),
        Lifecycle::of(trunk::Trunk),
    ]
}
