//! `OS::Neutron::RouterInterface`.
//!
//! An interface is no object of its own and can carry no marker, so it is found by what it joins.
//! That leaves a window: after a call whose outcome is unknown, an interface that someone else
//! made between the same router and subnet is taken for ours.

use std::fmt;

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Map, Partial};

use crate::openstack::Cloud;
use crate::openstack::client::Service::Network;
use crate::openstack::given::Given;
use crate::openstack::lookup::{Collection, NOT_FOUND, items};
use crate::openstack::steps::{self, physical_id, text};
use crate::{Before, Change, Context, Failure, Property, ResourceType, Run, Schema, Step};

pub(super) const NAME: &str = "OS::Neutron::RouterInterface";

/// The progress of a create whose call may have had its effect.
const ASKED: &str = "asked";

/// The `device_owner` of an interface's port, on each kind of router.
const OWNERS: [&str; 3] = [
    "network:router_interface",
    "network:router_interface_distributed",
    "network:ha_router_replicated_interface",
];

pub(super) struct RouterInterface {
    schema: Schema,
}

impl RouterInterface {
    pub(super) fn new() -> Self {
        let schema = Schema::new(NAME, "Joins a router to a subnet.").properties([
            Property::string("router")
                .about("The name or id of the router.")
                .alias("router_id")
                .required(),
            Property::string("subnet")
                .about("The name or id of a subnet, to join at its gateway address.")
                .alias("subnet_id"),
            Property::string("port").about("The name or id of a port to join by.").alias("port_id"),
        ]);
        Self { schema }
    }
}

#[async_trait]
impl ResourceType for RouterInterface {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn acts_outside(&self) -> bool {
        true
    }

    fn service(&self) -> Option<&'static str> {
        Some(Network.catalog_type())
    }

    fn carries_marker(&self) -> bool {
        false
    }

    fn validate(&self, properties: &Partial) -> Result<(), Failure> {
        let given = Given::from(properties);
        given.at_least_one(&["subnet", "port"])?;
        given.not_both("subnet", "port")
    }

    fn change(&self, before: Before<'_>, properties: &Map) -> Result<Change, Failure> {
        steps::change(&self.schema, before, properties)
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        if run.instance.physical_id.is_some() {
            return Ok(Step::Done);
        }
        let cloud = cx.cloud().await?;
        let joint = Joint::resolve(&cloud, &run.instance.properties).await?;
        let asked_before = std::mem::replace(&mut run.progress, ASKED.into()) == ASKED;
        let id = match cloud
            .put(Network, &joint.path("add_router_interface"))
            .body(joint.body())
            .send()
            .await
        {
            Ok(()) => joint.to_string(),
            Err(refusal) if asked_before => steps::own_or(refusal, self.find(cx, run)).await?,
            Err(refusal) => return Err(refusal),
        };
        run.instance.physical_id = Some(id);
        Ok(Step::Done)
    }

    /// Nothing changes in place: this only tells whether a failed interface is there.
    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let Some(id) = &run.instance.physical_id else { return Ok(Step::Replace) };
        let exists = Joint::parse(id)?.exists(&*cx.cloud().await?).await?;
        Ok(if exists { Step::Done } else { Step::Replace })
    }

    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let cloud = cx.cloud().await?;
        let joint = Joint::parse(&physical_id(&run.instance)?)?;
        let call = cloud.put(Network, &joint.path("remove_router_interface")).body(joint.body());
        match call.send_if_present().await {
            Ok(_) => Ok(Step::Done),
            // As for any delete: what uses it may be about to go.
            Err(failure) => Err(Failure {
                transient: failure.transient || failure.kind == "Conflict",
                ..failure
            }),
        }
    }

    async fn find(&self, cx: &dyn Context, run: &Run) -> Result<Vec<String>, Failure> {
        let cloud = cx.cloud().await?;
        match Joint::resolve(&cloud, &run.instance.properties).await {
            Ok(joint) => Ok(Vec::from_iter(joint.exists(&cloud).await?.then(|| joint.to_string()))),
            Err(failure) if failure.kind == NOT_FOUND => Ok(Vec::new()),
            Err(failure) => Err(failure),
        }
    }
}

/// A router and what it is joined to. Its text is the physical id, in Heat's form.
struct Joint {
    router: String,
    /// `subnet_id` or `port_id`.
    field: String,
    target: String,
}

impl Joint {
    async fn resolve(cloud: &Cloud, properties: &Map) -> Result<Self, Failure> {
        let among = if text(properties, "subnet").is_some() {
            Collection::SUBNETS
        } else {
            Collection::PORTS
        };
        let name = |key| text(properties, key).unwrap_or_default();
        Ok(Self {
            router: Collection::ROUTERS.resolve(cloud, name("router")).await?,
            field: format!("{}_id", among.one),
            target: among.resolve(cloud, name(among.one)).await?,
        })
    }

    fn parse(id: &str) -> Result<Self, Failure> {
        match Vec::from_iter(id.split([':', '=']))[..] {
            [router, field, target] => {
                Ok(Self { router: router.into(), field: field.into(), target: target.into() })
            }
            _ => Err(Failure::new(
                "ValueError",
                format!("{id:?} is not the id of a router interface"),
            )),
        }
    }

    fn path<'a>(&'a self, action: &'a str) -> Vec<&'a str> {
        Collection::ROUTERS.at(&[&self.router, action])
    }

    fn body(&self) -> serde_json::Value {
        json!({&self.field: self.target})
    }

    async fn exists(&self, cloud: &Cloud) -> Result<bool, Failure> {
        let ports = Collection::PORTS.having(cloud, "device_id", &self.router).await?;
        let mut interfaces =
            ports.iter().filter(|port| OWNERS.iter().any(|owner| port["device_owner"] == *owner));
        Ok(interfaces.any(|port| {
            port["id"] == self.target
                || items(&port["fixed_ips"])
                    .iter()
                    .any(|address| address["subnet_id"] == self.target)
        }))
    }
}

impl fmt::Display for Joint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}={}", self.router, self.field, self.target)
    }
}
