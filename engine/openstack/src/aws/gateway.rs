//! `AWS::EC2::InternetGateway`, which stands for the cloud's one external network, and
//! `AWS::EC2::VPCGatewayAttachment`, which gives a VPC's route tables their gateways on that.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Claim, Context, Descriptor, Fields, Instance, Property, Provider, Result, Run, Step,
};
use settle_template::{Map, Value};

use super::route_table::{self, all_of, way_out};
use super::tags;
use crate::client::{Cloud, Collection, NEUTRON};
use crate::nova::only_external_network;
use crate::shape::dependencies::pointing_at;
use crate::shape::link::{Link, link};
use crate::shape::steps::name;

pub(super) const ATTACHMENT: &str = "AWS::EC2::VPCGatewayAttachment";

pub(super) struct InternetGateway(Descriptor);

impl InternetGateway {
    pub(super) fn new() -> Self {
        let about = "Stands for the cloud's external network, of which there must be only one.";
        Self(
            Descriptor::new("AWS::EC2::InternetGateway", about)
                .properties([tags::property().about("Notes, which only its record keeps.")]),
        )
    }
}

#[async_trait]
impl Provider for InternetGateway {
    fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    async fn create(&self, _: &dyn Context, run: &mut Run) -> Result<Step> {
        run.instance.physical_id = Some(name(run));
        Ok(Step::Done)
    }
}

pub(super) fn attachment() -> Arc<dyn Provider> {
    let descriptor = Descriptor::new(ATTACHMENT, "Gives a VPC's route tables a way out.")
        .properties([
            Collection::NETWORKS.property("VpcId").about("The VPC.").required(),
            Property::string("InternetGatewayId").about("The internet gateway.").updatable(),
            Property::string("VpnGatewayId").unsupported(),
        ])
        .depends_on(|me, siblings| {
            pointing_at(&me.targets(&["VpcId"]), route_table::NAME, &["VpcId"], siblings)
        });
    link(NEUTRON, descriptor, Attachment)
}

/// Gives a router its gateway on this network, or takes it away.
pub(super) async fn set(cloud: &Cloud, router: &Value, network: Option<&str>) -> Result<()> {
    let gateway = network.map_or(json!({}), |id| json!({"network_id": id}));
    let call = cloud.put(NEUTRON, &Collection::ROUTERS.at(&[router.field("id").str()]));
    call.wrapping("router", json!({"external_gateway_info": gateway})).send().await
}

async fn tables(cloud: &Cloud, me: &Instance) -> Result<Vec<Value>> {
    all_of(cloud, &Collection::NETWORKS.resolve(cloud, me.property("VpcId").str()).await?).await
}

struct Attachment;

#[async_trait]
impl Link for Attachment {
    const NOUN: &'static str = "gateway attachment";

    async fn id(&self, cloud: &Cloud, me: &Instance) -> Result<String> {
        tables(cloud, me).await.map(|_| me.id.clone())
    }

    /// A route table may have its gateway from its VPC's router already.
    async fn reserve(&self, _: &Cloud, _: &mut Instance, _: bool) -> Result<()> {
        Ok(())
    }

    async fn exists(&self, cloud: &Cloud, me: &Instance) -> Result<bool> {
        Ok(tables(cloud, me).await?.iter().all(|table| way_out(table).is_some()))
    }

    async fn connect(&self, cloud: &Cloud, run: &mut Run) -> Result<Step> {
        let network = only_external_network(cloud).await?;
        for table in tables(cloud, &run.instance).await?.iter().filter(|it| way_out(it).is_none()) {
            set(cloud, table, Some(&network)).await?;
        }
        Ok(Step::Done)
    }

    async fn disconnect(&self, cloud: &Cloud, run: &mut Run, _: &Map) -> Result<Step> {
        for table in tables(cloud, &run.instance).await?.iter().filter(|it| way_out(it).is_some()) {
            set(cloud, table, None).await?;
        }
        Ok(Step::Done)
    }

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        vec![
            Claim::new(format!("the way out of the VPC {}", instance.property("VpcId").str()))
                .identifying(),
        ]
    }
}
