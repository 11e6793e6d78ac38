//! `AWS::EC2::Subnet`: a subnet, with an interface of its VPC's router.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{Claim, Descriptor, Fields, Goal, Instance, Property, Result, Run, Step};
use settle_template::{Map, Value};

use super::{tags, vpc};
use crate::claims;
use crate::client::{Call, Cloud, Collection, NEUTRON};
use crate::neutron::{blockers, routing, subnet_change};
use crate::properties::formatted;
use crate::shape::object::{Api, Hooks, Object};
use crate::shape::steps::name;

pub(super) const NAME: &str = "AWS::EC2::Subnet";
const ZONE: &str = "AvailabilityZone";

pub(super) fn resource_type() -> Object {
    let descriptor = Descriptor::new(NAME, "A range of a VPC's addresses.")
        .properties([
            Collection::NETWORKS.property("VpcId").about("Its VPC.").required(),
            formatted("CidrBlock", "net_cidr").about("Its range.").required(),
            Property::string(ZONE)
                .about("The value of that attribute. It serves in all zones.")
                .updatable(),
            tags::property(),
        ])
        .attributes([(ZONE, "The zone that it was given.")]);
    Object::new(Collection::SUBNETS, descriptor)
        .rename("VpcId", "network_id")
        .rename("CidrBlock", "cidr")
        .apart([ZONE, tags::TAGS])
        .hooks(Subnet)
}

/// The ids of the routers that have an interface on a subnet.
pub(super) async fn routers_of(cloud: &Cloud, subnet: &str) -> Result<Vec<String>> {
    let ports = blockers::ports_using(cloud, Collection::SUBNETS, subnet).await?;
    let interfaces = ports.iter().filter(|port| routing::is_interface(port));
    Ok(interfaces.map(|port| port.field("device_id").str().to_owned()).collect())
}

/// The id of the router of a subnet's VPC.
pub(super) async fn main_router(cloud: &Cloud, subnet: &Value) -> Result<Option<String>> {
    let router = vpc::router(cloud, subnet.field("network_id").str()).await?;
    Ok(router.map(|it| it.field("id").str().to_owned()))
}

/// Gives a subnet to its VPC's router, unless some router has it.
pub(super) async fn join_main_router(cloud: &Cloud, subnet: &Value) -> Result<()> {
    let id = subnet.field("id").str();
    match main_router(cloud, subnet).await? {
        Some(router) if routers_of(cloud, id).await?.is_empty() => join(cloud, &router, id).await,
        _ => Ok(()),
    }
}

pub(super) async fn join(cloud: &Cloud, router: &str, subnet: &str) -> Result<()> {
    interface(cloud, [router, "add_router_interface"], subnet).send().await
}

pub(super) async fn leave(cloud: &Cloud, router: &str, subnet: &str) -> Result<()> {
    interface(cloud, [router, "remove_router_interface"], subnet).send_if_present().await.map(drop)
}

fn interface<'a>(cloud: &'a Cloud, path: [&str; 2], subnet: &str) -> Call<'a> {
    cloud.put(NEUTRON, &Collection::ROUTERS.at(&path)).body(json!({"subnet_id": subnet}))
}

struct Subnet;

#[async_trait]
impl Hooks for Subnet {
    fn adjust(&self, body: &mut Map, run: &Run, held: Option<&Value>) -> Result<()> {
        if held.is_none() {
            let version = if run.property("CidrBlock").str().contains(':') { 6 } else { 4 };
            body.extend([("name".into(), name(run).into()), ("ip_version".into(), version.into())]);
        }
        Ok(())
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, subnet: &mut Value) -> Result<Step> {
        tags::apply(api, run, subnet, None).await?;
        join_main_router(&api.cloud, subnet).await.map(|()| Step::Done)
    }

    async fn drift(&self, _: &Api<'_>, me: &Instance, object: &Value) -> Result<Map> {
        Ok(tags::drift(me, object))
    }

    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        let Some(subnet) = api.show(&run.instance).await? else { return Ok(Step::Done) };
        let id = subnet.field("id").str();
        let ports = blockers::ports_using(&api.cloud, Collection::SUBNETS, id).await?;
        // While it has another port, the delete fails, and that port must keep its way out.
        if let ([port], Some(router)) = (&ports[..], main_router(&api.cloud, &subnet).await?)
            && port["device_id"] == router
        {
            leave(&api.cloud, &router, id).await?;
        }
        blockers::delete(api, run).await
    }

    async fn attribute(&self, api: &Api<'_>, _: &Value, _: &str) -> Result<Value> {
        Ok(api.property(ZONE).value().clone())
    }

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        let range =
            claims::range(instance.property("VpcId").str(), instance.property("CidrBlock").str());
        Vec::from_iter(range.map(|range| range.identifying().inseparable()))
    }

    /// No other resource has the interface of its VPC's router, which goes with its own delete.
    async fn blockers(&self, api: &Api<'_>, run: &Run, goal: Goal) -> Result<Vec<Claim>> {
        let mut all = subnet_change::blockers(api, run, goal).await?;
        let own = claims::interface_on(run.instance.physical_id.as_deref().unwrap_or_default());
        all.iter_mut().filter(|claim| claim.overlaps(&own)).for_each(|claim| claim.yields = true);
        Ok(all)
    }
}
