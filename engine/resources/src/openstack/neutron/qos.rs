//! `OS::Neutron::QoSPolicy` and `OS::Neutron::QoSBandwidthLimitRule`.

use async_trait::async_trait;
use settle_template::{Map, Value};

use super::entity::{self, Entity, amount};
use crate::openstack::Cloud;
use crate::openstack::client::Service::Network;
use crate::openstack::given::one_of;
use crate::openstack::lookup::{Collection, items, texts};
use crate::openstack::steps::text;
use crate::{Context, Failure, Run, Schema};

const POLICIES: Collection = Collection::QOS_POLICIES;

pub(super) struct Policy;

#[async_trait]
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

    async fn deleted_with(
        &self,
        cx: &dyn Context,
        cloud: &Cloud,
        id: &str,
    ) -> Result<Vec<String>, Failure> {
        let policy = POLICIES.show(cloud, id).await?.unwrap_or_default();
        let mut rules = Vec::new();
        for rule in texts(items(&policy["rules"]), "id") {
            if cx.peers(rule).await?.is_empty() {
                rules.push(format!("its rule {rule}"));
            }
        }
        Ok(rules)
    }

    fn cleared(&self, property: &str) -> Option<Value> {
        (property == "description").then(|| "".into())
    }
}

/// It has no field for text. So it is made with a limit of over a terabit that follows from the
/// marker, and gets the template's once its id is stored.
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
    const PART: bool = true;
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

    fn marker(&self, run: &Run) -> Option<(&'static str, Value)> {
        let mix = |hash: u32, byte: u8| hash.wrapping_mul(31).wrapping_add(byte.into());
        Some(("max_kbps", ((1 << 30) | (run.marker.bytes().fold(0, mix) % (1 << 30))).into()))
    }

    fn after_marker(&self, properties: &Map) -> Option<Value> {
        properties.get("max_kbps").cloned()
    }
}
