//! Neutron's types.
//!
//! An object's marker is its description, the only field that every create takes and every list can
//! filter by.

mod address_scope;
pub(crate) mod addresses;
mod agents;
pub(crate) mod blockers;
mod common;
mod extra_route;
mod extra_route_set;
mod floating_ip;
mod floating_ip_association;
mod l2_gateway;
mod metering;
mod net;
pub(crate) mod port;
mod port_forward;
mod port_hand_over;
mod provider_net;
mod qos;
mod quota;
mod rbac_policy;
mod router;
mod router_gateway;
mod router_interface;
pub(crate) mod routing;
pub(crate) mod security_group;
mod security_group_rule;
mod segment;
mod subnet;
pub(crate) mod subnet_change;
mod subnet_pool;
mod tap;
#[cfg(test)]
mod tests;
mod trunk;
mod vpn;

use std::sync::Arc;

use settle_resources::Provider;

pub(super) use floating_ip::{condition as floating_ip_condition, is_bound_by_another};
pub(super) use port::subnet_of_each;

pub(super) fn types() -> Vec<Arc<dyn Provider>> {
    vec![
        address_scope::resource_type().into(),
        extra_route::resource_type(),
        extra_route_set::resource_type(),
        floating_ip::resource_type().into(),
        floating_ip_association::resource_type(),
        l2_gateway::connection().into(),
        l2_gateway::gateway().into(),
        metering::label().into(),
        metering::rule().into(),
        net::resource_type().into(),
        port::resource_type().into(),
        port_forward::resource_type().into(),
        provider_net::resource_type().into(),
        qos::bandwidth_limit_rule().into(),
        qos::dscp_marking_rule().into(),
        qos::minimum_bandwidth_rule().into(),
        qos::minimum_packet_rate_rule().into(),
        qos::policy().into(),
        quota::QUOTA.resource_type(quota::NAME),
        rbac_policy::resource_type().into(),
        router::resource_type().into(),
        router_gateway::resource_type(),
        router_interface::resource_type(),
        security_group::resource_type().into(),
        security_group_rule::resource_type().into(),
        segment::resource_type().into(),
        subnet::resource_type().into(),
        subnet_pool::resource_type().into(),
        tap::flow().into(),
        tap::service().into(),
        trunk::resource_type().into(),
        vpn::connection().into(),
        vpn::ike_policy().into(),
        vpn::ipsec_policy().into(),
        vpn::service().into(),
    ]
}
