//! `OS::Neutron::QoSPolicy` and `OS::Neutron::QoSBandwidthLimitRule`.

use async_trait::async_trait;
use settle_template::{Map, Value};

use super::entity::{self, Entity, amount};
use crate::openstack::Cloud;
use crate::openstack::client::Service::Network;
use crate::openstack::given::one_of;
use crate::openstack::lookup::Collection;
use crate::openstack::steps::text;
use crate::{Failure, Schema};

const POLICIES: Collection = Collection::QOS_POLICIES;

pub(super) struct Policy;

impl Entity for Policy {
    const COLLECTION: Collection = POLICIES;
    const LIVE: &'static [&'static str] = &["rules"];
    const ROLE: Option<&'static str> = Some("admin");

    fn schema(&self) -> Schema {
        Schema::new("OS::Neutron::QoSPolicy", "A set of rules for the quality of service.")
            .properties([
                entity::name(),
                entity::description(),
                entity::shared(false).updatable(),
                entity::tenant_id(),
            ])
            .attributes([("rules", "Its rules.")])
    }

    fn cleared(&self, property: &str) -> Option<Value> {
        (property == "description").then(|| "".into())
    }
}

/// It has no field for a marker, but a policy holds only one for each direction.
pub(super) struct BandwidthLimitRule;

#[async_trait]
impl Entity for BandwidthLimitRule {
    const COLLECTION: Collection = Collection::new(
        Network,
        &["bandwidth_limit_rules"],
        "bandwidth_limit_rule",
        "bandwidth_limit_rules",
    );
    const APART: &'static [&'static str] = &["policy"];
    const MARKED: bool = false;
    const ROLE: Option<&'static str> = Some("admin");

    fn schema(&self) -> Schema {
        Schema::new("OS::Neutron::QoSBandwidthLimitRule", "A QoS policy's limit on bandwidth.")
            .properties([
                POLICIES.property("policy").about("The policy that it belongs to.").required(),
                amount("max_kbps").about("The limit, in kilobits a second.").required().updatable(),
                amount("max_burst_kbps")
                    .about("The largest burst, in kilobits.")
                    .default(0)
                    .updatable(),
                one_of("direction", ["egress", "ingress"])
                    .about("The way that it limits, as a port sees it.")
                    .default("egress")
                    .updatable(),
                entity::tenant_id(),
            ])
    }

    async fn parent(&self, cloud: &Cloud, properties: &Map) -> Result<Vec<String>, Failure> {
        let policy =
            POLICIES.resolve(cloud, text(properties, "policy").unwrap_or_default()).await?;
        Ok(POLICIES.at(&[&policy]).into_iter().map(str::to_owned).collect())
    }

    fn is_like(&self, body: &Value, rule: &Value) -> bool {
        ["direction", "max_kbps", "max_burst_kbps"].iter().all(|key| rule[key] == body[key])
    }
}
