//! `AWS::EC2::SecurityGroup`.

use serde_json::json;
use settle_resources::{Descriptor, Failure, Field, Fields, Property, Result, is_unknown};
use settle_template::{Map, Value};

use crate::client::Collection;
use crate::neutron;
use crate::properties::formatted;
use crate::shape::translated::Translated;

/// Each list of rules, with its direction.
const LISTS: [(&str, &str); 2] =
    [("SecurityGroupIngress", "ingress"), ("SecurityGroupEgress", "egress")];
const PORTS: [(&str, &str); 2] = [("FromPort", "port_range_min"), ("ToPort", "port_range_max")];
const SOURCES: [&str; 2] = ["SourceSecurityGroupId", "SourceSecurityGroupName"];

pub(super) fn resource_type() -> Translated {
    let rules = |(name, _): (&'static str, _)| {
        let keys = [
            Property::string("IpProtocol").about("The protocol; -1 for all."),
            Property::string(PORTS[0].0).about("The first port, or ICMP's type; -1 for all."),
            Property::string(PORTS[1].0).about("The last port, or ICMP's code."),
            formatted("CidrIp", "net_cidr").about("The addresses at the other end."),
            Collection::SECURITY_GROUPS.property(SOURCES[0]).about("The group at the other end."),
            Collection::SECURITY_GROUPS.property(SOURCES[1]).about("The same, by name."),
            Property::string("SourceSecurityGroupOwnerId").unsupported(),
        ];
        Property::list_of_maps(name, keys).updatable()
    };
    let descriptor = Descriptor::new("AWS::EC2::SecurityGroup", "A security group of Neutron's.")
        .properties([
            Property::string("GroupDescription").about("What it is for.").required().updatable(),
            Property::string("VpcId")
                .about("A VPC to make first. The group serves in all.")
                .updatable(),
            rules(LISTS[0]).about("What may come in."),
            rules(LISTS[1]).about("What may go out. Without a rule, all may."),
        ]);
    Translated::new(neutron::security_group::resource_type(), descriptor)
        .rename("GroupDescription", "description")
        .convert(&LISTS.map(|(name, _)| name), "rules", all_rules, those_left)
        .validated_by(validate)
}

fn validate(given: Field<'_>) -> Result<()> {
    for rule in LISTS.iter().flat_map(|(name, _)| given.field(name).items()) {
        SOURCES.iter().try_for_each(|source| rule.not_both("CidrIp", source))?;
        for (key, _) in PORTS {
            if rule.field(key).text().is_some_and(|port| port.trim().parse::<i32>().is_err()) {
                return Err(Failure::invalid(format!("{key} must be a number")));
            }
        }
    }
    Ok(())
}

/// Heat drops the addresses of a rule that has no ports, and so opens it to everyone. They count here.
fn rule(given: &Value, direction: &str) -> Value {
    let mut rule =
        json!({"direction": direction, "ethertype": "IPv4", "remote_mode": "remote_ip_prefix"});
    if let Some(protocol) = given.field("IpProtocol").text().filter(|it| *it != "-1") {
        rule["protocol"] = protocol.into();
    }
    for (key, field) in PORTS {
        match given.field(key).str().trim().parse::<u32>() {
            Ok(port) => rule[field] = port.into(),
            Err(_) if is_unknown(&given[key]) => rule[field] = given[key].clone(),
            Err(_) => {}
        }
    }
    if let Some(range) = given.field("CidrIp").text() {
        rule["remote_ip_prefix"] = range.into();
        rule["ethertype"] = if range.contains(':') { "IPv6" } else { "IPv4" }.into();
    }
    if let Some(group) = SOURCES.iter().find_map(|key| given.field(key).text()) {
        (rule["remote_mode"], rule["remote_group_id"]) = ("remote_group_id".into(), group.into());
    }
    rule
}

fn all_rules(properties: &Map) -> Value {
    let of =
        |(name, direction)| properties.field(name).list().iter().map(move |it| rule(it, direction));
    LISTS.into_iter().flat_map(of).collect()
}

/// The rules of one list that the group still has.
fn those_left(property: &str, given: &Value, present: &Value) -> Value {
    let direction = if property == LISTS[0].0 { LISTS[0].1 } else { LISTS[1].1 };
    let is_there = |it: &&Value| Field::from(present).list().contains(&rule(it, direction));
    Field::from(given).list().iter().filter(is_there).cloned().collect()
}
