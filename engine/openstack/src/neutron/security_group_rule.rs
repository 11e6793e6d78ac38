//! `OS::Neutron::SecurityGroupRule`, and what it shares with a group's own rules.
//!
//! A rule's description can never change, so it holds the marker only if the template gives none.
//! Any other rule is found by what it says, since a group holds no rule twice.

use std::fmt;

use async_trait::async_trait;
use settle_resources::{
    Claim, Descriptor, Existing, Failure, Field, Fields, Instance, Property, Result, Run, Step,
    is_unknown,
};
use settle_template::{Constraint, Map, Value};

use super::security_group;
use crate::address;
use crate::client::lookup::unless_missing;
use crate::client::{Cloud, Collection, NEUTRON};
use crate::properties::{formatted, one_of};
use crate::shape::compare::as_wanted;
use crate::shape::object::{Api, Created, Hooks, Object, Proof};
use crate::shape::ownership;

pub(super) const NAME: &str = "OS::Neutron::SecurityGroupRule";

const GROUP: &str = "security_group_id";

/// The properties that [`Rule`] has one spelling for.
const SPELLED_FREELY: [&str; 4] =
    ["protocol", "port_range_min", "port_range_max", "remote_ip_prefix"];

pub(super) const RULES: Collection = Collection::new(
    NEUTRON,
    &["security-group-rules"],
    "security_group_rule",
    "security_group_rules",
);

/// The protocol that stands for all. Older releases of Neutron do not know it, so it is never sent.
const ANY: &str = "any";
const ICMP: u8 = 1;
const ICMP_V6: u8 = 58;

/// The protocols that have names, with their numbers.
const PROTOCOLS: [(&str, u8); 25] = [
    ("ah", 51),
    ("dccp", 33),
    ("egp", 8),
    ("esp", 50),
    ("gre", 47),
    ("hopopt", 0),
    ("icmp", ICMP),
    ("icmpv6", ICMP_V6),
    ("igmp", 2),
    ("ip", 0),
    ("ipip", 4),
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

pub(super) fn resource_type() -> Object {
    let group = |name| Collection::SECURITY_GROUPS.property(name);
    let descriptor = Descriptor::new(NAME, "One rule of a security group.")
        .properties([
            group("security_group").about("The group that it belongs to.").required(),
            group("remote_group").about("The group whose ports are at the other end."),
            protocol().default("tcp"),
        ])
        .properties(common_keys())
        .part();
    Object::new(RULES, descriptor)
        .rename("security_group", GROUP)
        .rename("remote_group", "remote_group_id")
        .unmarked()
        .released_by_deletion()
        .hooks(SecurityGroupRule)
}

struct SecurityGroupRule;

#[async_trait]
impl Hooks for SecurityGroupRule {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        given.not_both("remote_group", "remote_ip_prefix")?;
        validate(given)
    }

    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        match run.property("description").text() {
            Some(_) => Proof::Ambiguous,
            None => Proof::marker("description", run, None),
        }
    }

    fn adjust(&self, body: &mut Map, _: &Run, _: Option<&Value>) -> Result<()> {
        drop_any_protocol(body);
        Ok(())
    }

    /// A rule that its group has left for it becomes its own.
    async fn create(&self, api: &Api<'_>, run: &Run) -> Result<Created> {
        let body = api.creation(run).await?;
        let refusal = match api.post(run, body.clone()).await {
            Err(refusal) if refusal.kind == "Conflict" => refusal,
            outcome => return outcome,
        };
        let body = Value::Object(body);
        for id in security_group::left_rules(api.cx, body.field(GROUP).str()).await? {
            if api.get(&id).await?.is_some_and(|rule| says_the_same(&body, &rule)) {
                return Ok(id.into());
            }
        }
        Err(refusal)
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        let Some(description) = run.property("description").text() else {
            return api.having("description", &run.marker.as_str().into()).await;
        };
        let body = Value::Object(api.creation(run).await?);
        let mut rules = api.having(GROUP, &body[GROUP]).await?;
        rules.retain(|rule| rule["description"] == description && says_the_same(&body, rule));
        Ok(rules)
    }

    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        if let Some(rule) = unless_missing(api.creation(run).await)?.map(Value::Object) {
            for group in api.cx.peers(rule.field(GROUP).str()).await? {
                let is_left = match group.stays {
                    true => {
                        security_group::declares(api.cx, &group.instance, &Rule::of(&rule)).await?
                    }
                    // It goes with its group, whoever made it.
                    false => ownership::is_unproven(&run.instance),
                };
                if is_left {
                    return Ok(Step::Done);
                }
            }
        }
        api.delete(run).await
    }

    async fn release(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        api.delete(run).await
    }

    async fn actual(
        &self,
        _: &Api<'_>,
        _: &mut Existing,
        rule: &Value,
        wanted: &Map,
    ) -> Result<Map> {
        let spelled = as_wanted(wanted, &SPELLED_FREELY);
        let mut asked = rule.as_object().cloned().unwrap_or_default();
        asked.extend(spelled.clone());
        let is_same =
            !spelled.values().any(is_unknown) && Rule::of(&asked.into()) == Rule::of(rule);
        Ok(if is_same { spelled } else { Map::new() })
    }

    /// A group holds no rule twice, not even with two descriptions.
    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        let mut rule = Map::clone(&instance.properties);
        rule.insert(
            "remote_group_id".to_owned(),
            instance.property("remote_group").value().clone(),
        );
        let is_known = !SPELLED_FREELY
            .iter()
            .chain(&["direction", "ethertype"])
            .any(|key| instance.property(key).has_unknown());
        Vec::from_iter(
            is_known
                .then(|| Rule::of(&rule.into()).claim(instance.property("security_group").str())),
        )
    }
}

pub(super) fn drop_any_protocol(rule: &mut Map) {
    rule.retain(|key, value| {
        key != "protocol" || !Field::from(&*value).str().eq_ignore_ascii_case(ANY)
    });
}

/// The rule that a resource with these properties makes, unless one of its names leads nowhere.
pub(super) async fn in_neutrons_terms(
    kind: &Object,
    cloud: &Cloud,
    properties: Map,
) -> Result<Option<Value>> {
    let instance = Instance { properties: properties.into(), ..Instance::default() };
    let body = kind.creation(cloud, &Run { instance, ..Run::default() }).await;
    Ok(unless_missing(body)?.map(Value::Object))
}

pub(super) fn says_the_same(a: &Value, b: &Value) -> bool {
    a[GROUP] == b[GROUP] && Rule::of(a) == Rule::of(b)
}

pub(super) fn protocol() -> Property {
    Property::string("protocol")
        .about("An IP protocol's number, a name such as tcp, udp or icmp, or any.")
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

pub(super) fn validate(rule: Field<'_>) -> Result<()> {
    let Some(name) = rule.field("protocol").text().filter(|it| !it.eq_ignore_ascii_case(ANY))
    else {
        return Ok(());
    };
    let Some(number) = protocol_number(name) else {
        let names = PROTOCOLS.map(|(name, _)| name).join(", ");
        return Err(Failure::invalid(format!(
            "protocol must be a number from 0 to 255, or one of {names}, {ANY}"
        )));
    };
    let port = |key| rule.field(key).count();
    match port("port_range_min").zip(port("port_range_max")) {
        Some((min, max)) if min > max && !matches!(number, ICMP | ICMP_V6) => {
            Err(Failure::invalid("port_range_min is above port_range_max"))
        }
        _ => Ok(()),
    }
}

fn protocol_number(text: &str) -> Option<u8> {
    let named = PROTOCOLS.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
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

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (direction, side) = if self.egress { ("egress", "to") } else { ("ingress", "from") };
        write!(f, "{direction} IPv{}", if self.ipv6 { 6 } else { 4 })?;
        match &self.protocol {
            Some(Ok(number)) => match PROTOCOLS.iter().find(|it| it.1 == *number) {
                Some((name, _)) => write!(f, " {name}")?,
                None => write!(f, " protocol {number}")?,
            },
            Some(Err(name)) => write!(f, " {name}")?,
            None => {}
        }
        match self.ports {
            (None, None) => {}
            (Some(low), Some(high)) if low == high => write!(f, " {low}")?,
            (low, high) => write!(
                f,
                " {}",
                [low, high].map(|it| it.map(|it| it.to_string()).unwrap_or_default()).join("-")
            )?,
        }
        let remote = self
            .remote_group
            .as_ref()
            .or(self.remote_prefix.as_ref())
            .or(self.remote_addresses.as_ref());
        write!(f, " {side} {}", remote.map_or("anywhere", String::as_str))
    }
}

impl Rule {
    pub(super) fn claim(&self, group: &str) -> Claim {
        Claim::new(format!("the rule \"{self}\" in the group {group}")).identifying()
    }
    /// From a rule in Neutron's terms.
    pub(super) fn of(rule: &Value) -> Self {
        let text = |key: &str| rule.field(key).text();
        let ipv6 = rule["ethertype"] == "IPv6";
        let protocol = text("protocol").filter(|it| !it.eq_ignore_ascii_case(ANY)).map(|name| {
            match protocol_number(name) {
                Some(ICMP) if ipv6 => Ok(ICMP_V6),
                number => number.ok_or_else(|| name.to_owned()),
            }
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
