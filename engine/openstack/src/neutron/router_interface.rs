//! `OS::Neutron::RouterInterface`.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    AlsoDeleted, Claim, Context, Descriptor, Failure, Field, Fields, Goal, Instance, Provider,
    Result, Run, Step,
};
use settle_template::{Map, Value};

use super::routing;
use crate::claims::{self, id_if_known};
use crate::client::lookup::pluck;
use crate::shape::takeover::is_outgoing;

use crate::client::{Call, Cloud, Collection, NEUTRON};
use crate::shape::compare::fields;
use crate::shape::link::{Link, is_first_try, link};

pub(super) const NAME: &str = "OS::Neutron::RouterInterface";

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

    fn deleted_with(&self, instance: &Instance) -> Vec<AlsoDeleted> {
        let ends = Ends::of(instance).ok().filter(|ends| ends.field == "port_id");
        Vec::from_iter(ends.map(|ends| AlsoDeleted::object("port", ends.target)))
    }

    async fn exists(&self, cloud: &Cloud, instance: &Instance) -> Result<bool> {
        let Ends { router, target, .. } = Ends::of(instance)?;
        Ok(routing::interfaces(cloud, router).await?.iter().any(|port| {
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

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        let ends = Ends::of(instance).ok();
        let given = |key: &'static str| {
            let own = ends.as_ref().filter(|it| it.field.starts_with(key)).map(|it| it.target);
            instance.property(key).text().into_iter().chain(own)
        };
        let by_port =
            given("port").flat_map(|port| [claims::port(port), claims::interface_by(port)]);
        given("subnet").map(claims::interface_on).chain(by_port).map(Claim::identifying).collect()
    }

    /// A router joins no two subnets that overlap.
    async fn needs(&self, cloud: &Cloud, run: &Run, needs: &mut Vec<Claim>) -> Result<()> {
        let given = |key| run.property(key).str();
        let Some(router) = id_if_known(cloud, Collection::ROUTERS, given("router")).await? else {
            return Ok(());
        };
        let own = match id_if_known(cloud, Collection::PORTS, given("port")).await? {
            Some(port) => subnets(cloud, "port_id", &port).await?,
            None => match id_if_known(cloud, Collection::SUBNETS, given("subnet")).await? {
                Some(subnet) => subnets(cloud, "subnet_id", &subnet).await?,
                None => return Ok(()),
            },
        };
        let ports = routing::interfaces(cloud, &router).await?;
        let joined =
            pluck(ports.iter().flat_map(|port| port.field("fixed_ips").list()), "subnet_id");
        let range = |subnet: &Value| claims::range("", subnet.field("cidr").str());
        for theirs in Collection::SUBNETS.with_ids(cloud, &joined).await? {
            let id = theirs.field("id").str();
            if own
                .iter()
                .any(|own| range(own).zip(range(&theirs)).is_some_and(|(a, b)| a.overlaps(&b)))
            {
                let on_it = ports.iter().filter(|port| {
                    pluck(port.field("fixed_ips").list(), "subnet_id").contains(&id)
                });
                needs.extend(on_it.map(|port| routing::interface(port, id)));
            }
        }
        Ok(())
    }

    async fn blockers(
        &self,
        cx: &dyn Context,
        cloud: &Cloud,
        run: &Run,
        goal: Goal,
    ) -> Result<Vec<Claim>> {
        let Some(Ends { router, field, target }) =
            Ends::of(&run.instance).ok().filter(|_| goal != Goal::Converge)
        else {
            return Ok(Vec::new());
        };
        let by_port = field == "port_id";
        if by_port && run.gives_up(&claims::port(target)) {
            return Err(Failure::unsupported(format!(
                "Neutron deletes the port {target} with the router interface that has it, so it cannot pass to \
                 another resource; replace the port too, with --replace"
            )));
        }
        let mut all = Vec::new();
        for subnet in subnets(cloud, field, target).await? {
            // Where the subnet stays, nothing else would lead to them, and Neutron's refusal is right.
            if goal == Goal::Release || is_outgoing(cx, subnet.field("id").str()).await? {
                all.extend(routing::users(cloud, router, &subnet).await?);
            }
        }
        // The port's own resource must make it again.
        if by_port && (goal == Goal::Release || !is_outgoing(cx, target).await?) {
            all.push(Claim { remakes_holder: true, ..claims::addresses_of(target).yielding() });
        }
        Ok(all)
    }
}

/// The subnets that an interface is on.
async fn subnets(cloud: &Cloud, field: &str, target: &str) -> Result<Vec<Value>> {
    if field != "port_id" {
        return Collection::SUBNETS.with_ids(cloud, &[target]).await;
    }
    let port = Collection::PORTS.show(cloud, target).await?.unwrap_or_default();
    Collection::SUBNETS.with_ids(cloud, &pluck(port.field("fixed_ips").list(), "subnet_id")).await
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
