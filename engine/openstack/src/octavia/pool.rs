//! `OS::Octavia::Pool`.

use async_trait::async_trait;
use reqwest::Method;
use serde_json::json;
use settle_resources::{
    Claim, Descriptor, Failure, Field, Fields, Instance, Property, Result, Run, Step,
};
use settle_template::{Map, Value};

use super::BALANCER;
use super::listener::default_pool_of;
use crate::client::Collection;
use crate::client::lookup::unless_missing;
use crate::properties::{admin_state_up, name, one_of};
use crate::shape::object::{Api, Hooks, Object};
use crate::shape::steps::physical_id;

pub(super) const NAME: &str = "OS::Octavia::Pool";
const PERSISTENCE: &str = "session_persistence";

pub(super) fn resource_type() -> Object {
    let persistence = [
        one_of("type", ["SOURCE_IP", "HTTP_COOKIE", "APP_COOKIE"])
            .about("What a client is known by.")
            .required(),
        Property::string("cookie_name").about("The application's cookie, for APP_COOKIE."),
    ];
    let descriptor = Descriptor::new(NAME, "The members that share a load balancer's traffic.")
        .properties([
            name(),
            super::description(),
            admin_state_up(),
            Collection::LISTENERS
                .property("listener")
                .about("The listener whose default pool it is."),
            Collection::LOAD_BALANCERS
                .property("loadbalancer")
                .about("Its load balancer.")
                .any_if_absent(),
            super::protocol().about("What its members speak."),
            one_of(
                "lb_algorithm",
                ["ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT"],
            )
            .about("How a member is chosen.")
            .required()
            .updatable(),
            Property::map_of(PERSISTENCE, persistence)
                .about("How a client is kept with one member.")
                .updatable(),
            Property::boolean("tls_enabled")
                .about("Whether it speaks TLS to its members.")
                .default(false)
                .updatable(),
        ])
        .attributes([
            ("healthmonitor_id", "The id of its health monitor."),
            ("listeners", "Its listeners, each as a map with an id."),
            ("members", "Its members, each as a map with an id."),
        ]);
    Object::new(Collection::POOLS, descriptor.part())
        .rename("listener", "listener_id")
        .rename("loadbalancer", "loadbalancer_id")
        .clear("description", "")
        .clear(PERSISTENCE, Value::Null)
        .live(["healthmonitor_id", "listeners", "members"])
        .owned_by(&BALANCER)
        .holds("members", "member")
        .hooks(Pool)
}

struct Pool;

impl Pool {
    /// Makes the pool its listener's default, or if it is that, makes it none.
    async fn set_default(api: &Api<'_>, run: &Run, is_default: bool) -> Result<Step> {
        let Some(listener) = run.property("listener").text() else { return Ok(Step::Done) };
        let (id, listener) = (
            physical_id(&run.instance)?,
            Collection::LISTENERS.resolve(&api.cloud, listener).await?,
        );
        let shown = Collection::LISTENERS.show(&api.cloud, &listener).await?;
        if shown.is_some_and(|it| (it["default_pool_id"] == id) != is_default) {
            let call = Collection::LISTENERS.call(&api.cloud, Method::PUT, &[], &[&listener]);
            let fields = json!({"default_pool_id": is_default.then_some(id)});
            api.in_turn(call.wrapping("listener", fields).send()).await?;
        }
        Ok(Step::Done)
    }
}

#[async_trait]
impl Hooks for Pool {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        given.at_least_one(&["listener", "loadbalancer"])?;
        let (kind, cookie) =
            (given.field(PERSISTENCE).field("type"), given.field(PERSISTENCE).field("cookie_name"));
        match kind.str() {
            "APP_COOKIE" if cookie.is_unset() => {
                Err(Failure::invalid("APP_COOKIE needs a cookie_name"))
            }
            "SOURCE_IP" | "HTTP_COOKIE" if cookie.is_set() => {
                Err(Failure::invalid("cookie_name is only for APP_COOKIE"))
            }
            _ => Ok(()),
        }
    }

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        Vec::from_iter(
            instance.property("listener").text().map(|it| default_pool_of(it).identifying()),
        )
    }

    fn restorable(&self) -> Option<&'static str> {
        Some("listener")
    }

    async fn drift(&self, api: &Api<'_>, instance: &Instance, pool: &Value) -> Result<Map> {
        let mut drift = api.drift(instance, pool).await?;
        if let Some(name) = instance.property("listener").text() {
            let listener = Collection::LISTENERS.resolve(&api.cloud, name).await;
            let shown = match unless_missing(listener)? {
                Some(id) => Collection::LISTENERS.show(&api.cloud, &id).await?,
                None => None,
            };
            // A listener that is gone is its own resource's drift.
            if shown.is_some_and(|listener| listener["default_pool_id"] != pool["id"]) {
                drift.insert("listener".to_owned(), Value::Null);
            }
        }
        Ok(drift)
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, _: &mut Value) -> Result<Step> {
        match run.former_properties.iter().any(|held| held.field("listener").is_unset()) {
            true => Self::set_default(api, run, true).await,
            false => Ok(Step::Done),
        }
    }

    async fn release(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        Self::set_default(api, run, false).await
    }

    async fn reclaim(&self, api: &Api<'_>, run: &mut Run, _: &Value) -> Result<Step> {
        Self::set_default(api, run, true).await
    }

    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        super::delete_within(api, run).await
    }

    async fn deleted_with(&self, api: &Api<'_>, id: &str) -> Result<Vec<String>> {
        let (pool, mut parts) =
            (api.get(id).await?.unwrap_or_default(), api.foreign_parts(id).await?);
        let monitor = Vec::from_iter(pool.field("healthmonitor_id").text());
        parts.extend(api.foreign("health monitor", monitor).await?);
        Ok(parts)
    }
}
