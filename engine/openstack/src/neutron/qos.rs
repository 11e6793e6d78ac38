//! `OS::Neutron::QoSPolicy`, and the four types of its rules.

use async_trait::async_trait;
use settle_resources::{Descriptor, Property, Result, Run};
use settle_template::{Constraint, Value};

use super::common;
use crate::client::{Collection, NEUTRON};
use crate::properties::{amount, one_of};
use crate::shape::object::{Api, Hooks, Object, Proof};

const POLICIES: Collection = Collection::QOS_POLICIES;
const MARKS: [u8; 21] =
    [0, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30, 32, 34, 36, 38, 40, 46, 48, 56];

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
    Object::new(POLICIES, descriptor)
        .clear("description", "")
        .live(["rules"])
        .holds("rules", "rule")
}

pub(super) fn bandwidth_limit_rule() -> Object {
    let own = [
        amount("max_kbps").about("The limit, in kilobits a second.").required().updatable(),
        amount("max_burst_kbps").about("The largest burst, in kilobits.").default(0).updatable(),
        one_of("direction", ["egress", "ingress"])
            .about("The way that it limits, as a port sees it.")
            .default("egress")
            .updatable(),
    ];
    rule("BandwidthLimit", "A QoS policy's limit on bandwidth.", &["bandwidth_limit_rules"], own)
        .exclusive(&["policy", "direction"])
        .hooks(Limit)
}

pub(super) fn minimum_bandwidth_rule() -> Object {
    let own = [
        amount("min_kbps").about("The bandwidth, in kilobits a second.").required().updatable(),
        one_of("direction", ["egress", "ingress"])
            .about("The way that it is for, as a port sees it.")
            .default("egress")
            .updatable(),
    ];
    rule(
        "MinimumBandwidth",
        "The bandwidth that a QoS policy assures.",
        &["minimum_bandwidth_rules"],
        own,
    )
    .exclusive(&["policy", "direction"])
    .hooks(Unmarked("min_kbps"))
}

pub(super) fn minimum_packet_rate_rule() -> Object {
    let own = [
        amount("min_kpps")
            .about("The rate, in thousands of packets a second.")
            .required()
            .updatable(),
        one_of("direction", ["any", "egress", "ingress"])
            .about("The way that it is for, as a port sees it.")
            .default("egress")
            .updatable(),
    ];
    rule(
        "MinimumPacketRate",
        "The rate of packets that a QoS policy assures.",
        &["minimum_packet_rate_rules"],
        own,
    )
    .exclusive(&["policy", "direction"])
    .hooks(Unmarked("min_kpps"))
}

pub(super) fn dscp_marking_rule() -> Object {
    let mark = Property::integer("dscp_mark")
        .about("The mark.")
        .constraint(Constraint::allowed_values(MARKS));
    rule(
        "DscpMarking",
        "The mark that a QoS policy puts on packets.",
        &["dscp_marking_rules"],
        [mark.required().updatable()],
    )
    .exclusive(&["policy"])
    .hooks(Unmarked("dscp_mark"))
}

fn rule(
    kind: &str,
    about: &str,
    path: &'static [&'static str; 1],
    own: impl IntoIterator<Item = Property>,
) -> Object {
    let descriptor = Descriptor::new(format!("OS::Neutron::QoS{kind}Rule"), about)
        .properties([POLICIES
            .property("policy")
            .about("The policy that it belongs to.")
            .required()])
        .properties(own)
        .properties([common::tenant_id()])
        .role("admin");
    let collection = Collection::new(NEUTRON, path, path[0].trim_end_matches('s'), path[0]);
    Object::new(collection, descriptor).child_of("policy", POLICIES).unmarked()
}

/// A rule has no field for text. So a limit is made with a rate of over a terabit that follows from
/// the marker, and gets the template's once its id is stored.
struct Limit;

impl Hooks for Limit {
    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        let mix = |hash: u32, byte: u8| hash.wrapping_mul(31).wrapping_add(byte.into());
        let value = ((1 << 30) | (run.marker.bytes().fold(0, mix) % (1 << 30))).into();
        Proof::Marker { field: "max_kbps", value, then: run.property("max_kbps").known().cloned() }
    }
}

/// A rule in which any other value would have an effect. It is found by the one in this field.
struct Unmarked(&'static str);

#[async_trait]
impl Hooks for Unmarked {
    fn proof(&self, _: &Api<'_>, _: &Run) -> Proof {
        Proof::Ambiguous
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        let mut rules = api.having(self.0, run.property(self.0).value()).await?;
        rules.retain(|rule| rule["direction"] == *run.property("direction").value());
        Ok(rules)
    }
}
