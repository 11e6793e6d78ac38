//! `OS::Neutron::RouterInterface`.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{Descriptor, Failure, Field, Fields, Instance, Provider, Result, Run, Step};
use settle_template::Map;

use crate::client::{Call, Cloud, Collection, NEUTRON};
use crate::shape::compare::fields;
use crate::shape::link::{Link, is_first_try, link, share};

pub(super) const NAME: &str = "OS::Neutron::RouterInterface";

/// The `device_owner` of an interface's port, on each kind of router.
const OWNERS: [&str; 3] = [
    "network:router_interface",
    "network:router_interface_distributed",
    "network:ha_router_replicated_interface",
];

pub(super) fn resource_type() -> Arc<dyn Provider> {
    let descriptor = Descriptor::new(NAME, "Joins a router to a subnet.")
        .properties([
            Collection::ROUTERS
                .property("router")
                .about("The router.")
                .alias("router_id")
                .required(),
            Collection::SUBNETS
                .property("subnet")
                .about("A subnet, to join at its gateway address.")
                .alias("subnet_id"),
            Collection::PORTS.property("port").about("A port to join by.").alias("port_id"),
        ])
        .part();
    link(NEUTRON, descriptor, RouterInterface)
}

struct RouterInterface;

#[async_trait]
impl Link for RouterInterface {
    const NOUN: &'static str = "router interface";

    fn validate(&self, given: Field<'_>) -> Result<()> {
        given.at_least_one(&["subnet", "port"])?;
        given.not_both("subnet", "port")
    }

    async fn id(&self, cloud: &Cloud, instance: &Instance) -> Result<String> {
        let name = |key| instance.property(key).str();
        let among = if name("subnet").is_empty() { Collection::PORTS } else { Collection::SUBNETS };
        let router = Collection::ROUTERS.resolve(cloud, name("router")).await?;
        let target = among.resolve(cloud, name(among.one)).await?;
        Ok(format!("{router}:{}_id={target}", among.one))
    }

    async fn actual(&self, _: &Cloud, instance: &Instance) -> Result<Map> {
        let Ok(Ends { router, field, target }) = Ends::of(instance) else { return Ok(Map::new()) };
        Ok(fields([("router", &router.into()), (field.trim_end_matches("_id"), &target.into())]))
    }

    fn deleted_with(&self, instance: &Instance) -> Vec<String> {
        let ends = Ends::of(instance).ok().filter(|ends| ends.field == "port_id");
        Vec::from_iter(ends.map(|ends| format!("the port {}", ends.target)))
    }

    async fn exists(&self, cloud: &Cloud, instance: &Instance) -> Result<bool> {
        let Ends { router, target, .. } = Ends::of(instance)?;
        let ports = Collection::PORTS.having(cloud, "device_id", router).await?;
        let mut interfaces =
            ports.iter().filter(|port| OWNERS.iter().any(|owner| port["device_owner"] == *owner));
        Ok(interfaces.any(|port| {
            port["id"] == target
                || port
                    .field("fixed_ips")
                    .list()
                    .iter()
                    .any(|address| address["subnet_id"] == target)
        }))
    }

    async fn connect(&self, cloud: &Cloud, run: &mut Run) -> Result<Step> {
        let call = Ends::of(&run.instance)?.call(cloud, "add_router_interface");
        match call.send().await {
            // An earlier try is what stands in its way.
            Err(refusal)
                if !refusal.transient
                    && !is_first_try(run)
                    && self.exists(cloud, &run.instance).await? => {}
            outcome => outcome?,
        }
        Ok(Step::Done)
    }

    async fn disconnect(&self, cloud: &Cloud, run: &mut Run, _: &Map) -> Result<Step> {
        let call = Ends::of(&run.instance)?.call(cloud, "remove_router_interface");
        call.send_if_present().await.map(|_| Step::Done)
    }

    /// A subnet has one gateway address. A port is never handed over: Neutron deletes it with its
    /// interface.
    fn hands_over(&self, held: &Map, wanted: &Map) -> bool {
        share(held, wanted, "subnet")
    }
}

/// A router and what it is joined to, as the physical id has them.
struct Ends<'a> {
    router: &'a str,
    /// `subnet_id` or `port_id`.
    field: &'a str,
    target: &'a str,
}

impl<'a> Ends<'a> {
    fn of(instance: &'a Instance) -> Result<Self> {
        let id = instance.physical_id.as_deref().unwrap_or_default();
        match Vec::from_iter(id.split([':', '=']))[..] {
            [router, field, target] => Ok(Self { router, field, target }),
            // As Heat once wrote it.
            [router, target] => Ok(Self { router, field: "subnet_id", target }),
            _ => Err(Failure::new(
                "ValueError",
                format!("{id:?} is not the id of a router interface"),
            )),
        }
    }

    fn call<'c>(&self, cloud: &'c Cloud, action: &str) -> Call<'c> {
        let path = Collection::ROUTERS.at(&[self.router, action]);
        cloud.put(NEUTRON, &path).body(json!({self.field: self.target}))
    }
}
