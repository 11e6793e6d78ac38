//! `OS::Octavia::HealthMonitor`.

use async_trait::async_trait;
use settle_resources::{Descriptor, Property, Result, Run, Step};
use settle_template::Value;

use super::BALANCER;
use crate::client::{Collection, OCTAVIA};
use crate::properties::{admin_state_up, amount, bounded, one_of};
use crate::shape::object::{Api, Hooks, Object};

const MONITORS: Collection =
    Collection::new(OCTAVIA, &["lbaas", "healthmonitors"], "healthmonitor", "healthmonitors");
const METHODS: [&str; 9] =
    ["GET", "HEAD", "POST", "PUT", "DELETE", "TRACE", "OPTIONS", "CONNECT", "PATCH"];

pub(super) fn resource_type() -> Object {
    let about = "The probe that tells which of a pool's members work.";
    let descriptor = Descriptor::new("OS::Octavia::HealthMonitor", about)
        .properties([
            Collection::POOLS.property("pool").about("Its pool.").required(),
            one_of("type", ["PING", "TCP", "HTTP", "HTTPS", "UDP-CONNECT"])
                .about("The kind of probe.")
                .required(),
            amount("delay").about("The seconds between probes.").required().updatable(),
            amount("timeout").about("The seconds that a probe may take.").required().updatable(),
            bounded("max_retries", 1, 10)
                .about("How many good probes put a member back.")
                .required()
                .updatable(),
            one_of("http_method", METHODS).about("The method of an HTTP probe.").updatable(),
            Property::string("url_path").about("Its path.").updatable(),
            Property::string("expected_codes")
                .about("The statuses of a good answer, as in 200,202 or 200-204.")
                .updatable(),
            admin_state_up(),
            super::tenant_id(),
        ])
        .attributes([("pools", "Its pool, as a list of maps with an id.")]);
    Object::new(MONITORS, descriptor.part())
        .rename("pool", "pool_id")
        .rename("tenant_id", "project_id")
        .clear("http_method", Value::Null)
        .clear("url_path", Value::Null)
        .clear("expected_codes", Value::Null)
        .marked_in("name")
        .exclusive(&["pool"])
        .owned_by(&BALANCER)
        .hooks(HealthMonitor)
}

struct HealthMonitor;

#[async_trait]
impl Hooks for HealthMonitor {
    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        super::delete_within(api, run).await
    }
}
