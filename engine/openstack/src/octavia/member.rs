//! `OS::Octavia::PoolMember`.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{Descriptor, Result, Run, Step};

use super::BALANCER;
use crate::client::{Collection, OCTAVIA};
use crate::properties::{admin_state_up, bounded, formatted, port_number, tags};
use crate::shape::object::{Api, Hooks, Object};

pub(super) fn resource_type() -> Object {
    let about = "An address and a port that a pool sends traffic to.";
    let descriptor = Descriptor::new("OS::Octavia::PoolMember", about).properties([
        Collection::POOLS.property("pool").about("Its pool.").required(),
        formatted("address", "ip_addr").about("Its address.").required(),
        port_number("protocol_port").about("Its port.").required(),
        Collection::SUBNETS.property("subnet").about("The subnet from which it is reached."),
        formatted("monitor_address", "ip_addr").about("Another address for the health monitor."),
        port_number("monitor_port").about("Another port for the health monitor."),
        bounded("weight", 0, 256).about("Its share of the traffic.").default(1).updatable(),
        admin_state_up(),
        tags(),
    ]);
    Object::new(Collection::new(OCTAVIA, &["members"], "member", "members"), descriptor)
        .child_of("pool", Collection::POOLS)
        .rename("subnet", "subnet_id")
        .clear("tags", json!([]))
        .marked_in("name")
        .exclusive(&["pool", "address", "protocol_port"])
        .owned_by(&BALANCER)
        .hooks(Member)
}

struct Member;

#[async_trait]
impl Hooks for Member {
    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        super::delete_within(api, run).await
    }
}
