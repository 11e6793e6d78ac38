//! `OS::Neutron::SecurityGroupRule`, and what it shares with a group's own rules.
//!
//! A rule's description is the user's and can never change, so it cannot hold a marker. But a group
//! holds no rule twice, so a rule is found by what it says.

use settle_template::{Constraint, Value};

use super::drift::canonical;
use super::entity::{Entity, Rename};
use crate::openstack::given::{Given, formatted, invalid, one_of};
use crate::openstack::lookup::Collection;
use crate::{Failure, Property, Schema};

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

impl Entity for SecurityGroupRule {
    const COLLECTION: Collection = RULES;
    const RENAMES: &'static [Rename] =
        &[(&["security_group"], "security_group_id"), (&["remote_group"], "remote_group_id")];
    const MARKED: bool = false;

    fn schema(&self) -> Schema {
        let group = |name| Collection::SECURITY_GROUPS.property(name);
        Schema::new("OS::Neutron::SecurityGroupRule", "One rule of a security group.")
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

    fn is_like(&self, body: &Value, object: &Value) -> bool {
        object["security_group_id"] == body["security_group_id"]
            && Rule::of(object) == Rule::of(body)
    }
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
        Property::string("description").about("What it is for."),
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
            remote_prefix: text("remote_ip_prefix").filter(|it| !it.ends_with("/0")).map(canonical),
            remote_addresses: text("remote_address_group_id").map(str::to_owned),
        }
    }
}
