//! `AWS::EC2::VPC`: a network, and a router that joins its subnets until a route table takes them.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{Claim, Descriptor, Fields, Instance, Property, Result, Run, Step};
use settle_template::{Map, Value};

use super::tags;
use crate::client::{Cloud, Collection, NEUTRON};
use crate::neutron::blockers;
use crate::properties::formatted;
use crate::shape::object::{Api, Hooks, Object};
use crate::shape::steps::{name, physical_id};

const ROUTERS: Collection = Collection::ROUTERS;

pub(super) fn resource_type() -> Object {
    let descriptor = Descriptor::new("AWS::EC2::VPC", "A network, with a router for its subnets.")
        .properties([
            formatted("CidrBlock", "net_cidr")
                .about("A note of its range. Each subnet has its own.")
                .updatable(),
            Property::string("InstanceTenancy").default("default").unsupported(),
            tags::property(),
        ]);
    Object::new(Collection::NETWORKS, descriptor).apart(["CidrBlock", tags::TAGS]).hooks(Vpc)
}

/// The description by which a VPC's router is found. It is stored in the cloud.
fn label(vpc: &str) -> String {
    format!("The router of the VPC {vpc}")
}

/// A VPC's routers. There is more than one only after a call that came late.
async fn routers(cloud: &Cloud, vpc: &str) -> Result<Vec<Value>> {
    let labelled = ROUTERS.having(cloud, "description", &label(vpc)).await?;
    let network = match labelled.is_empty() {
        true => Collection::NETWORKS.show(cloud, vpc).await?.unwrap_or_default(),
        false => return Ok(labelled),
    };
    // Heat gives it the network's name, and no description.
    let Some(name) = network.field("name").text() else { return Ok(Vec::new()) };
    let mut named = ROUTERS.having(cloud, "name", name).await?;
    named.retain(|it| {
        it.field("description").is_unset() && it["project_id"] == network["project_id"]
    });
    Ok(if named.len() == 1 { named } else { Vec::new() })
}

/// The router of a network that is a VPC.
pub(super) async fn router(cloud: &Cloud, vpc: &str) -> Result<Option<Value>> {
    let age = |it: &Value| ["created_at", "id"].map(|key| it.field(key).str().to_owned());
    Ok(routers(cloud, vpc).await?.into_iter().min_by_key(age))
}

struct Vpc;

#[async_trait]
impl Hooks for Vpc {
    fn adjust(&self, body: &mut Map, run: &Run, held: Option<&Value>) -> Result<()> {
        body.extend(held.is_none().then(|| ("name".to_owned(), name(run).into())));
        Ok(())
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, network: &mut Value) -> Result<Step> {
        tags::apply(api, run, network, None).await?;
        let id = network.field("id").str();
        if router(&api.cloud, id).await?.is_none() {
            let router = json!({"name": network["name"], "description": label(id)});
            api.cloud.post(NEUTRON, ROUTERS.path).wrapping(ROUTERS.one, router).send().await?;
        }
        Ok(Step::Done)
    }

    async fn drift(&self, _: &Api<'_>, me: &Instance, object: &Value) -> Result<Map> {
        Ok(tags::drift(me, object))
    }

    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        let id = physical_id(&run.instance)?;
        // A subnet that is left keeps the network, and must keep its router too.
        if api.get(&id).await?.is_none_or(|network| network.field("subnets").is_unset()) {
            for router in routers(&api.cloud, &id).await? {
                let path = ROUTERS.at(&[router.field("id").str()]);
                api.cloud.delete(NEUTRON, &path).send_if_present().await?;
            }
        }
        blockers::delete_network(api, run).await
    }

    async fn undeclared(&self, api: &Api<'_>, _: &Instance, network: &Value) -> Result<Vec<Claim>> {
        let is_lost = router(&api.cloud, network.field("id").str()).await?.is_none();
        Ok(Vec::from_iter(is_lost.then(|| Claim::new("lost its router"))))
    }
}
