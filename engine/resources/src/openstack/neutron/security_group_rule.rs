//! `OS::Neutron::SecurityGroupRule`, and what it shares with a group's own rules.
//!
//! A rule's description can never change, so it holds the marker only if the template gives none.
//! Any other rule is found by what it says, since a group holds no rule twice.

use async_trait::async_trait;
use settle_template::{Constraint, Map, Value};

use super::entity::{Entity, Rename};
use super::request::{self, MARKER};
use super::security_group;
use crate::openstack::compare::{as_wanted, has_unknown};
use crate::openstack::given::{Given, formatted, invalid, one_of};
use crate::openstack::lookup::{Collection, unless_missing};
use crate::openstack::steps::{text, value};
use crate::openstack::{Cloud, address, ownership};
use crate::{Context, Failure, Instance, Property, Run, Schema, Step};

pub(super) const NAME: &str = "OS::Neutron::SecurityGroupRule";

/// The properties that [`Rule`] has one spelling for.
const SPELLED_FREELY: [&str; 4] =
    ["protocol", "port_range_min", "port_range_max", "remote_ip_prefix"];

pub(super) const RULES: Collection = Collection::new(
    crate::openstack::client::Service::Network,
    &["security-group-rules"],
    "security_group_rule",
    "security_group_rules",
);

const ICMP: u8 = 1;
const ICMP_V6: u8 = 58;

/// The protocols that have names, with their numbers.
const PROTOCOLS: [(&str, u8); 22] = [
    ("ah", 51),
    ("dccp", 33),
    ("egp", 8),
    ("esp", 50),
    ("gre", 47),
    ("icmp", ICMP),
    ("icmpv6", ICMP_V6),
    ("igmp", 2),
    ("ipv6-encap", 41),
    ("ipv6-frag", 44),
    ("ipv6-icmp", ICMP_V6),
    ("ipv6-nonxt", 59),
    ("ipv6-opts", 60),
    ("ipv6-route", 43),
    ("ospf", 89),
    ("pgm", 113),
    ("rsvp", 46),
    ("sctp", 132),
    ("tcp", 6),
    ("udp", 17),
    ("udplite", 136),
    ("vrrp", 112),
];

pub(super) struct SecurityGroupRule;

#[async_trait]
impl Entity for SecurityGroupRule {
    const COLLECTION: Collection = RULES;
    const RENAMES: &'static [Rename] =
        &[(&["security_group"], "security_group_id"), (&["remote_group"], "remote_group_id")];
    const MARKED: bool = false;
    const PART: bool = true;
    const RELEASE_DELETES: bool = true;

    fn schema(&self) -> Schema {
        let group = |name| Collection::SECURITY_GROUPS.property(name);
        Schema::new(NAME, "One rule of a security group.")
            .properties([
                group("security_group").about("The group that it belongs to.").required(),
                group("remote_group").about("The group whose ports are at the other end."),
                protocol().default("tcp"),
            ])
            .properties(common_keys())
    }

    fn validate(&self, given: Given<'_>) -> Result<(), Failure> {
        given.not_both("remote_group", "remote_ip_prefix")?;
        validate(given)
    }

    fn marker(&self, run: &Run) -> Option<(&'static str, Value)> {
        text(&run.instance.properties, MARKER)
            .is_none()
            .then(|| (MARKER, run.marker.as_str().into()))
    }

    fn after_marker(&self, _: &Map) -> Option<Value> {
        None
    }

    fn is_like(&self, body: &Value, object: &Value) -> bool {
        object[MARKER] == body[MARKER] && says_the_same(body, object)
    }

    async fn inherit(
        &self,
        cx: &dyn Context,
        cloud: &Cloud,
        body: &Value,
    ) -> Result<Option<String>, Failure> {
        for id in
            security_group::left_rules(cx, body["security_group_id"].as_str().unwrap_or_default())
                .await?
        {
            if RULES.show(cloud, &id).await?.is_some_and(|rule| says_the_same(body, &rule)) {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    async fn actual(
        &self,
        _: &Cloud,
        _: &Instance,
        rule: &Value,
        wanted: &Map,
    ) -> Result<Map, Failure> {
        let spelled = as_wanted(wanted, &SPELLED_FREELY);
        let mut asked = rule.as_object().cloned().unwrap_or_default();
        asked.extend(spelled.clone());
        let is_same =
            !spelled.values().any(has_unknown) && Rule::of(&asked.into()) == Rule::of(rule);
        Ok(if is_same { spelled } else { Map::new() })
    }

    async fn before_delete(
        &self,
        cx: &dyn Context,
        cloud: &Cloud,
        run: &Run,
    ) -> Result<Option<Step>, Failure> {
        let Some(rule) = in_neutrons_terms(cloud, &run.instance.properties).await? else {
            return Ok(None);
        };
        let id = rule["security_group_id"].as_str().unwrap_or_default();
        for group in cx.peers(id).await? {
            let is_left = match group.stays {
                true => security_group::declares(cx, &group.instance, &Rule::of(&rule)).await?,
                // It goes with its group, whoever made it.
                false => ownership::is_unproven(&run.instance),
            };
            if is_left {
                return Ok(Some(Step::Done));
            }
        }
        Ok(None)
    }

    /// A group holds no rule twice, not even with two descriptions.
    fn hands_over(&self, held: &Map, wanted: &Map) -> bool {
        let rule = |properties: &Map| Rule::of(&properties.clone().into());
        ["security_group", "remote_group"].iter().all(|key| value(held, key) == value(wanted, key))
            && rule(held) == rule(wanted)
    }
}

/// The rule that a resource with these properties makes, unless one of its names leads nowhere.
pub(super) async fn in_neutrons_terms(
    cloud: &Cloud,
    properties: &Map,
) -> Result<Option<Value>, Failure> {
    let instance = Instance { properties: properties.clone().into(), ..Instance::default() };
    let (run, schema) = (Run { instance, ..Run::default() }, SecurityGroupRule.schema());
    let body = request::creation(&SecurityGroupRule, &schema, cloud, &run).await;
    Ok(unless_missing(body)?.map(Value::Object))
}

pub(super) fn says_the_same(a: &Value, b: &Value) -> bool {
    a["security_group_id"] == b["security_group_id"] && Rule::of(a) == Rule::of(b)
}

pub(super) fn protocol() -> Property {
    Property::string("protocol")
        .about("An IP protocol's number, or a name such as tcp, udp or icmp.")
}

pub(super) fn common_keys() -> [Property; 6] {
    let port =
        |name| Property::integer(name).constraint(Constraint::range(Some(0.0), Some(65535.0)));
    [
        one_of("direction", ["ingress", "egress"])
            .about("Which way it lets traffic.")
            .default("ingress"),
        one_of("ethertype", ["IPv4", "IPv6"]).about("The version of IP.").default("IPv4"),
        port("port_range_min").about("The lowest port, or the ICMP type."),
        port("port_range_max").about("The highest port, or the ICMP code."),
        formatted("remote_ip_prefix", "net_cidr").about("The network at the other end."),
        Property::string("description").about("What it is for.").any_if_absent(),
    ]
}

pub(super) fn validate(rule: Given<'_>) -> Result<(), Failure> {
    let Some(name) = rule.get("protocol").text().filter(|name| !name.is_empty()) else {
        return Ok(());
    };
    let Some(number) = protocol_number(name) else {
        let names = PROTOCOLS.map(|(name, _)| name).join(", ");
        return Err(invalid(format!("protocol must be a number from 0 to 255, or one of {names}")));
    };
    let port = |key| rule.get(key).known().and_then(Value::as_u64);
    match port("port_range_min").zip(port("port_range_max")) {
        Some((min, max)) if min > max && !matches!(number, ICMP | ICMP_V6) => {
            Err(invalid("port_range_min is above port_range_max"))
        }
        _ => Ok(()),
    }
}

fn protocol_number(text: &str) -> Option<u8> {
    let named = PROTOCOLS.iter().find(|(name, _)| *name == text);
    named.map(|(_, number)| *number).or_else(|| text.parse().ok())
}

/// What a rule says, in one spelling for all that Neutron takes for the same.
#[derive(PartialEq, Eq)]
pub(super) struct Rule {
    pub(super) egress: bool,
    ipv6: bool,
    protocol: Option<Result<u8, String>>,
    ports: (Option<u64>, Option<u64>),
    remote_group: Option<String>,
    remote_prefix: Option<String>,
    remote_addresses: Option<String>,
}

impl Rule {
    /// From a rule in Neutron's terms.
    pub(super) fn of(rule: &Value) -> Self {
        let text = |key: &str| rule[key].as_str().filter(|text| !text.is_empty());
        let ipv6 = rule["ethertype"] == "IPv6";
        let protocol = text("protocol").map(|name| match protocol_number(name) {
            Some(ICMP) if ipv6 => Ok(ICMP_V6),
            number => number.ok_or_else(|| name.to_owned()),
        });
        let ports = match (rule["port_range_min"].as_u64(), rule["port_range_max"].as_u64()) {
            (Some(1), Some(65535)) => (None, None),
            ports => ports,
        };
        Self {
            egress: rule["direction"] == "egress",
            ipv6,
            protocol,
            ports,
            remote_group: text("remote_group_id").map(str::to_owned),
            remote_prefix: text("remote_ip_prefix")
                .filter(|it| !it.ends_with("/0"))
                .map(address::normalize),
            remote_addresses: text("remote_address_group_id").map(str::to_owned),
        }
    }
}
