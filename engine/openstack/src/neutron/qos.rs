//! `OS::Neutron::QoSPolicy` and `OS::Neutron::QoSBandwidthLimitRule`.

use async_trait::async_trait;
use settle_resources::{Descriptor, Fields, Result, Run};

use super::common;
use crate::client::lookup::pluck;
use crate::client::{Collection, NEUTRON};
use crate::properties::{amount, one_of};
use crate::shape::object::{Api, Hooks, Object, Proof};

const POLICIES: Collection = Collection::QOS_POLICIES;

pub(super) fn policy() -> Object {
    let descriptor =
        Descriptor::new("OS::Neutron::QoSPolicy", "A set of rules for the quality of service.")
            .properties([
                common::name(),
                common::description(),
                common::shared(false).updatable(),
                common::tenant_id(),
            ])
            .attributes([("rules", "Its rules.")])
            .role("admin");
    Object::new(POLICIES, descriptor).clear("description", "").live(["rules"]).hooks(Policy)
}

struct Policy;

#[async_trait]
impl Hooks for Policy {
    async fn deleted_with(&self, api: &Api<'_>, id: &str) -> Result<Vec<String>> {
        let policy = POLICIES.show(&api.cloud, id).await?.unwrap_or_default();
        let mut rules = Vec::new();
        for rule in pluck(policy.field("rules").list(), "id") {
            if api.cx.peers(rule).await?.is_empty() {
                rules.push(format!("its rule {rule}"));
            }
        }
        Ok(rules)
    }
}

/// It has no field for text. So it is made with a limit of over a terabit that follows from the
/// marker, and gets the template's once its id is stored.
pub(super) fn bandwidth_limit_rule() -> Object {
    let descriptor =
        Descriptor::new("OS::Neutron::QoSBandwidthLimitRule", "A QoS policy's limit on bandwidth.")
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
                common::tenant_id(),
            ])
            .role("admin");
    Object::new(
        Collection::new(
            NEUTRON,
            &["bandwidth_limit_rules"],
            "bandwidth_limit_rule",
            "bandwidth_limit_rules",
        ),
        descriptor,
    )
    .child_of("policy", POLICIES)
    .exclusive(&["policy", "direction"])
    .unmarked()
    .hooks(BandwidthLimitRule)
}

struct BandwidthLimitRule;

impl Hooks for BandwidthLimitRule {
    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        let mix = |hash: u32, byte: u8| hash.wrapping_mul(31).wrapping_add(byte.into());
        let value = ((1 << 30) | (run.marker.bytes().fold(0, mix) % (1 << 30))).into();
        Proof::Marker { field: "max_kbps", value, then: run.property("max_kbps").known().cloned() }
    }
}
