//! `OS::Octavia::Listener`.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{Claim, Descriptor, Field, Fields, Instance, Property, Result, Run, Step};
use settle_template::{Value, python};

use super::BALANCER;
use crate::client::Collection;
use crate::properties::{admin_state_up, at_least, formatted, name, port_number};
use crate::shape::object::{Api, Hooks, Object};
use crate::shape::steps::physical_id;

const CERTIFICATE: &str = "default_tls_container_ref";

pub(super) fn resource_type() -> Object {
    let descriptor = Descriptor::new("OS::Octavia::Listener", "A port of a load balancer.")
        .properties([
            name(),
            super::description(),
            admin_state_up(),
            Collection::LOAD_BALANCERS
                .property("loadbalancer")
                .about("Its load balancer.")
                .required(),
            super::protocol().about("What it speaks."),
            port_number("protocol_port").about("The port's number.").required(),
            Collection::POOLS
                .property("default_pool")
                .about("The pool for what no L7 policy takes.")
                .updatable(),
            Property::string(CERTIFICATE)
                .about("Barbican's reference to its certificate.")
                .updatable(),
            Property::list("sni_container_refs")
                .about("References to certificates for other names.")
                .unordered()
                .updatable(),
            at_least("connection_limit", -1)
                .about("The most connections, or -1 for any.")
                .default(-1)
                .updatable(),
            Property::list_of("allowed_cidrs", formatted("", "net_cidr"))
                .about("The networks that may connect. By default, all.")
                .unordered()
                .updatable(),
            super::tenant_id(),
        ])
        .attributes([
            ("loadbalancers", "Its load balancer, as a list of maps with an id."),
            ("default_pool_id", "The id of its default pool."),
        ]);
    Object::new(Collection::LISTENERS, descriptor.part())
        .rename("loadbalancer", "loadbalancer_id")
        .rename("default_pool", "default_pool_id")
        .rename("tenant_id", "project_id")
        .clear("description", "")
        .clear("default_pool", Value::Null)
        .clear(CERTIFICATE, Value::Null)
        .clear("sni_container_refs", json!([]))
        .clear("allowed_cidrs", json!([]))
        .shares(&["default_pool_id"], &[(super::pool::NAME, "listener")])
        .live(["default_pool_id"])
        .owned_by(&BALANCER)
        .holds("l7policies", "L7 policy")
        .hooks(Listener)
}

/// The say in which pool is a listener's default.
pub(super) fn default_pool_of(listener: &str) -> Claim {
    Claim::new(format!("the place of the default pool of the listener {listener}"))
}

struct Listener;

#[async_trait]
impl Hooks for Listener {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        match given.field("protocol").str() {
            "TERMINATED_HTTPS" => given.at_least_one(&[CERTIFICATE]),
            _ => Ok(()),
        }
    }

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        let transport = if instance.property("protocol").str() == "UDP" { "UDP" } else { "TCP" };
        let [port, balancer] = ["protocol_port", "loadbalancer"]
            .map(|key| python::to_text(instance.property(key).value()));
        let port =
            Claim::new(format!("the {transport} port {port} of the load balancer {balancer}"));
        let id =
            instance.physical_id.as_deref().filter(|_| instance.property("default_pool").is_set());
        [port.identifying().inseparable()].into_iter().chain(id.map(default_pool_of)).collect()
    }

    async fn needs(&self, _: &Api<'_>, run: &Run) -> Result<Vec<Claim>> {
        let id =
            run.instance.physical_id.as_deref().filter(|_| run.property("default_pool").is_set());
        Ok(Vec::from_iter(id.map(default_pool_of)))
    }

    async fn release(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        if api.is_deleted_by(run) {
            return self.delete(api, run).await;
        }
        api.put(&physical_id(&run.instance)?, json!({"default_pool_id": null}))
            .await
            .map(|_| Step::Done)
    }

    async fn reclaim(&self, api: &Api<'_>, run: &mut Run, it: &Value) -> Result<Step> {
        if let Some(pool) = run.property("default_pool").text() {
            let pool = Collection::POOLS.resolve(&api.cloud, pool).await?;
            if it.field("default_pool_id").str() != pool {
                api.put(&physical_id(&run.instance)?, json!({"default_pool_id": pool})).await?;
            }
        }
        Ok(Step::Done)
    }

    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        super::delete_within(api, run).await
    }
}
