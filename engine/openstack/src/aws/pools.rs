//! The pools behind an AWS load balancer, and an instance's membership of them.
//!
//! Each listener has a pool, and each instance is a member of all. An instance that names its load
//! balancers joins and leaves by itself, so a group's are there just as long as they run.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{Context, Failure, Fields, Result, Run, Step};
use settle_template::Value;

use crate::client::lookup::{not_found, unless_missing};
use crate::client::{Call, Cloud, Collection, OCTAVIA};
use crate::nova::first_address;
use crate::shape::steps::{all_properties, physical_id, wait};
use crate::shape::translated::Companion;

/// The property of an instance that names them.
pub(super) const BALANCERS: &str = "LoadBalancerNames";

/// A pool that is one of ours. Its name says where its members listen, and is stored in the cloud.
pub(super) struct Pool {
    pub(super) shown: Value,
    pub(super) members: Vec<Value>,
    ports: [u16; 2],
}

/// The name of the pool for a listener's port, with its members' ports for traffic and for checks.
pub(super) fn name(protocol: &str, [own, instance, monitor]: [u64; 3]) -> String {
    format!("elb-{protocol}-{own}-{instance}-{monitor}")
}

impl Pool {
    pub(super) async fn all(cloud: &Cloud, balancer: &str) -> Result<Vec<Self>> {
        let listed = cloud.get(OCTAVIA, Collection::POOLS.path).query("loadbalancer_id", balancer);
        let mut all = Vec::new();
        for shown in listed.list(Collection::POOLS.many).await? {
            let parts = Vec::from_iter(shown.field("name").str().split('-'));
            let ["elb", _, _, instance, monitor] = parts[..] else { continue };
            let (Ok(instance), Ok(monitor)) = (instance.parse(), monitor.parse()) else { continue };
            if shown["loadbalancers"][0]["id"] == balancer {
                let path = Collection::POOLS.at(&[shown.field("id").str(), "members"]);
                let members = cloud.get(OCTAVIA, &path).list("members").await?;
                all.push(Self { shown, members, ports: [instance, monitor] });
            }
        }
        Ok(all)
    }

    pub(super) fn id(&self) -> &str {
        self.shown.field("id").str()
    }

    /// A member's name is the id of its instance.
    pub(super) fn member(&self, instance: &str) -> Option<&Value> {
        self.members.iter().find(|member| member["name"] == instance)
    }

    /// The call that adds a member like this one.
    pub(super) fn add<'a>(&self, cloud: &'a Cloud, like: &Value) -> Call<'a> {
        let mut member = Value::from_iter(
            ["name", "address", "subnet_id", "tags"].map(|key| (key, like[key].clone())),
        );
        [member["protocol_port"], member["monitor_port"]] = self.ports.map(Value::from);
        cloud
            .post(OCTAVIA, &Collection::POOLS.at(&[self.id(), "members"]))
            .wrapping("member", member)
    }

    pub(super) fn remove<'a>(&self, cloud: &'a Cloud, member: &Value) -> Call<'a> {
        cloud.delete(
            OCTAVIA,
            &Collection::POOLS.at(&[self.id(), "members", member.field("id").str()]),
        )
    }
}

/// An instance as a member, without its ports.
pub(super) async fn member_for(cloud: &Cloud, instance: &str, tags: &[&str]) -> Result<Value> {
    let (port, address) = first_address(cloud, instance).await?.ok_or_else(|| {
        Failure::new("InterfaceNotFound", format!("The instance {instance} has no IPv4 address"))
    })?;
    let port =
        Collection::PORTS.show(cloud, &port).await?.ok_or_else(|| not_found("port", &port))?;
    let own = port.field("fixed_ips").list().iter().find(|it| it["ip_address"] == address);
    Ok(
        json!({"name": instance, "address": address, "subnet_id": own.map(|it| &it["subnet_id"]), "tags": tags}),
    )
}

/// One step of having the run's instance in these load balancers, and in none that it had before.
async fn step(cloud: &Cloud, run: &Run, wanted: &[String]) -> Result<Step> {
    let (instance, mut balancers) = (physical_id(&run.instance)?, wanted.to_vec());
    for name in all_properties(run).iter().flat_map(|it| it.field(BALANCERS).strings()) {
        balancers.extend(unless_missing(Collection::LOAD_BALANCERS.resolve(cloud, &name).await)?);
    }
    for id in balancers {
        let (_turn, joins) = (cloud.turn_at(&id).await, wanted.contains(&id));
        let busy = wait(run, format!("the load balancer {id} to be ready for another change"));
        let shown = Collection::LOAD_BALANCERS.show(cloud, &id).await?.unwrap_or_default();
        match shown.field(OCTAVIA.status).str() {
            "ACTIVE" => {}
            status if OCTAVIA.building.contains(&status) => return Ok(busy),
            _ if joins => {
                return Err(Failure::new(
                    "Error",
                    format!("The load balancer {id} is gone or in error"),
                ));
            }
            _ => continue,
        }
        let pools = Pool::all(cloud, &id).await?;
        let Some(pool) = pools.iter().find(|pool| pool.member(&instance).is_some() != joins) else {
            continue;
        };
        let change = match pool.member(&instance) {
            Some(member) => pool.remove(cloud, member),
            None => pool.add(cloud, &member_for(cloud, &instance, &[]).await?),
        };
        return match change.send().await {
            // Another worker's change has come between.
            Err(refusal)
                if refusal.kind != "Conflict" || !refusal.message.contains("immutable") =>
            {
                Err(refusal)
            }
            _ => Ok(busy),
        };
    }
    Ok(Step::Done)
}

pub(super) struct Membership;

#[async_trait]
impl Companion for Membership {
    async fn follow(&self, cx: &dyn Context, run: &Run) -> Result<Step> {
        let (cloud, mut wanted) = (Cloud::of(cx, &run.instance).await?, Vec::new());
        for name in run.property(BALANCERS).strings() {
            wanted.push(Collection::LOAD_BALANCERS.resolve(&cloud, &name).await?);
        }
        step(&cloud, run, &wanted).await
    }

    async fn leave(&self, cx: &dyn Context, run: &Run) -> Result<Step> {
        step(&Cloud::of(cx, &run.instance).await?, run, &[]).await
    }
}
