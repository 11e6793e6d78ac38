//! `AWS::EC2::RouteTable`, which is a router, and `AWS::EC2::SubnetRouteTableAssociation`, which moves
//! a subnet to it from its VPC's own.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Claim, Context, Descriptor, Fields, Goal, Instance, Provider, Result, Run, Step,
};
use settle_template::{Map, Value};

use super::subnet::{join, join_main_router, leave, main_router, routers_of};
use super::{tags, vpc};
use crate::claims;
use crate::client::{Cloud, Collection, NEUTRON};
use crate::neutron::{blockers, routing};
use crate::shape::link::{Link, link};
use crate::shape::object::{Api, Created, Hooks, Object};
use crate::shape::steps::{name, vanished};

pub(super) const NAME: &str = "AWS::EC2::RouteTable";
pub(super) const ASSOCIATION: &str = "AWS::EC2::SubnetRouteTableAssociation";

pub(super) fn resource_type() -> Object {
    let descriptor = Descriptor::new(NAME, "A router for some of a VPC's subnets.").properties([
        Collection::NETWORKS.property("VpcId").about("Its VPC.").required(),
        tags::property(),
    ]);
    Object::new(Collection::ROUTERS, descriptor).apart([tags::TAGS]).hooks(RouteTable)
}

/// The tag by which a VPC's route tables are found. It is stored in the cloud.
fn tag(vpc: &str) -> String {
    format!("vpc:{vpc}")
}

pub(super) async fn all_of(cloud: &Cloud, vpc: &str) -> Result<Vec<Value>> {
    let call = cloud.get(NEUTRON, Collection::ROUTERS.path).query("tags", &tag(vpc));
    let mut routers = call.list(Collection::ROUTERS.many).await?;
    routers.retain(|router| router.field("tags").texts().contains(tag(vpc).as_str()));
    Ok(routers)
}

/// The id of the network that a router has its gateway on.
pub(super) fn way_out(router: &Value) -> Option<&str> {
    router["external_gateway_info"]["network_id"].as_str()
}

async fn vpc_of(api: &Api<'_>) -> Result<String> {
    Collection::NETWORKS.resolve(&api.cloud, api.property("VpcId").str()).await
}

struct RouteTable;

#[async_trait]
impl Hooks for RouteTable {
    /// It gets the way out that its VPC's other routers have.
    async fn create(&self, api: &Api<'_>, run: &Run) -> Result<Created> {
        let vpc = vpc_of(api).await?;
        let mut others = all_of(&api.cloud, &vpc).await?;
        others.extend(vpc::router(&api.cloud, &vpc).await?);
        let gateway = others.iter().find_map(way_out).map(|network| json!({"network_id": network}));
        api.post(run, json!({"name": name(run), "external_gateway_info": gateway})).await
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, router: &mut Value) -> Result<Step> {
        tags::apply(api, run, router, Some(tag(&vpc_of(api).await?))).await.map(|()| Step::Done)
    }

    async fn drift(&self, _: &Api<'_>, me: &Instance, object: &Value) -> Result<Map> {
        Ok(tags::drift(me, object))
    }

    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        blockers::delete(api, run).await
    }
}

pub(super) fn association() -> Arc<dyn Provider> {
    let descriptor =
        Descriptor::new(ASSOCIATION, "Moves a subnet from its VPC's router to a route table.")
            .properties([
                Collection::ROUTERS.property("RouteTableId").about("The route table.").required(),
                Collection::SUBNETS.property("SubnetId").about("The subnet.").required(),
            ])
            .part();
    link(NEUTRON, descriptor, Association)
}

/// The id of the route table, and the subnet unless it is gone.
async fn ends(cloud: &Cloud, me: &Instance) -> Result<(String, Option<Value>)> {
    let table = Collection::ROUTERS.resolve(cloud, me.property("RouteTableId").str()).await?;
    let subnet = Collection::SUBNETS.resolve(cloud, me.property("SubnetId").str()).await?;
    Ok((table, Collection::SUBNETS.show(cloud, &subnet).await?))
}

struct Association;

#[async_trait]
impl Link for Association {
    const NOUN: &'static str = "association";

    async fn id(&self, cloud: &Cloud, me: &Instance) -> Result<String> {
        ends(cloud, me).await.map(|_| me.id.clone())
    }

    async fn exists(&self, cloud: &Cloud, me: &Instance) -> Result<bool> {
        let (table, Some(subnet)) = ends(cloud, me).await? else { return Ok(false) };
        Ok(routers_of(cloud, subnet.field("id").str()).await?.contains(&table))
    }

    async fn connect(&self, cloud: &Cloud, run: &mut Run) -> Result<Step> {
        let (table, subnet) = ends(cloud, &run.instance).await?;
        let subnet = subnet.ok_or_else(|| vanished("subnet", run.property("SubnetId").str()))?;
        let id = subnet.field("id").str();
        let routers = routers_of(cloud, id).await?;
        if routers.contains(&table) {
            return Ok(Step::Done);
        }
        if let Some(main) = main_router(cloud, &subnet).await?.filter(|it| routers.contains(it)) {
            leave(cloud, &main, id).await?;
        }
        match join(cloud, &table, id).await {
            Err(refusal) if !refusal.transient => {
                join_main_router(cloud, &subnet).await.and(Err(refusal))
            }
            outcome => outcome.map(|()| Step::Done),
        }
    }

    async fn disconnect(&self, cloud: &Cloud, run: &mut Run, _: &Map) -> Result<Step> {
        if let (table, Some(subnet)) = ends(cloud, &run.instance).await? {
            leave(cloud, &table, subnet.field("id").str()).await?;
            join_main_router(cloud, &subnet).await?;
        }
        Ok(Step::Done)
    }

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        vec![claims::interface_on(instance.property("SubnetId").str()).identifying()]
    }

    /// The addresses that lead through the router which the subnet leaves.
    async fn blockers(
        &self,
        _: &dyn Context,
        cloud: &Cloud,
        run: &Run,
        goal: Goal,
    ) -> Result<Vec<Claim>> {
        let name = |key| run.property(key).str();
        let Some(id) = claims::id_if_known(cloud, Collection::SUBNETS, name("SubnetId")).await?
        else {
            return Ok(Vec::new());
        };
        let table = claims::id_if_known(cloud, Collection::ROUTERS, name("RouteTableId")).await?;
        let (subnet, mut all) =
            (Collection::SUBNETS.show(cloud, &id).await?.unwrap_or_default(), Vec::new());
        for router in routers_of(cloud, &id).await? {
            if (Some(&router) == table.as_ref()) != (goal == Goal::Converge) {
                all.extend(routing::users(cloud, &router, &subnet).await?);
            }
        }
        Ok(all)
    }
}
