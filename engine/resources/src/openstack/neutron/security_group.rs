//! `OS::Neutron::SecurityGroup`.
//!
//! An update removes only the rules that the group's own properties once asked for. Any other rule
//! is somebody's: most often an `OS::Neutron::SecurityGroupRule`'s.

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Map, Value};

use super::entity::{self, Entity};
use super::request::without_blanks;
use super::security_group_rule::{self as rule, RULES, Rule};
use crate::openstack::Cloud;
use crate::openstack::client::Service::Network;
use crate::openstack::given::{Given, invalid, one_of};
use crate::openstack::lookup::{Collection, items, unless_missing};
use crate::openstack::steps::value;
use crate::{Failure, Instance, Property, Run, Schema};

const GROUPS: Collection = Collection::SECURITY_GROUPS;

pub(super) struct SecurityGroup;

#[async_trait]
impl Entity for SecurityGroup {
    const COLLECTION: Collection = GROUPS;
    const APART: &'static [&'static str] = &["rules"];

    fn schema(&self) -> Schema {
        let keys = rule::common_keys().into_iter().chain([
            rule::protocol(),
            one_of("remote_mode", ["remote_ip_prefix", "remote_group_id"])
                .about("Which of those two keys counts.")
                .default("remote_ip_prefix"),
            GROUPS
                .property("remote_group_id")
                .about("The group whose ports are at the other end. Without one, this group."),
        ]);
        Schema::new("OS::Neutron::SecurityGroup", "Rules for the traffic that ports let through.")
            .properties([
                entity::name(),
                entity::description(),
                Property::list_of_maps("rules", keys)
                    .about("Its rules. With none for egress, all traffic may go out.")
                    .default(json!([]))
                    .updatable(),
                Property::boolean("stateful")
                    .about("Whether replies pass without a rule of their own.")
                    .updatable(),
            ])
    }

    fn validate(&self, given: Given<'_>) -> Result<(), Failure> {
        if given.get("name").text() == Some("default") {
            return Err(invalid("a security group cannot be named \"default\""));
        }
        given.get("rules").items().into_iter().try_for_each(rule::validate)
    }

    fn cleared(&self, property: &str) -> Option<Value> {
        Some(if property == "stateful" { true.into() } else { "".into() })
    }

    async fn complete(&self, cloud: &Cloud, run: &Run, group: &Value) -> Result<(), Failure> {
        let mut wanted = Vec::new();
        for given in items(value(&run.instance.properties, "rules")) {
            wanted.push(request(cloud, given, group).await?);
        }
        let mut former = Vec::new();
        for given in run.former_properties.iter().flat_map(|it| items(value(it, "rules"))) {
            let rule = unless_missing(request(cloud, given, group).await)?;
            former.extend(rule.as_ref().map(Rule::of));
        }
        let limits_egress = wanted.iter().any(|rule| rule["direction"] == "egress");
        let open = ["IPv4", "IPv6"].map(|version| {
            json!({"security_group_id": group["id"], "direction": "egress", "ethertype": version})
        });
        if limits_egress {
            former.extend(open.iter().map(Rule::of));
        } else if former.iter().any(|rule| rule.egress) {
            wanted.extend(open);
        }

        let mut kept = Vec::new();
        for held in items(&group["security_group_rules"]) {
            let rule = Rule::of(held);
            let stale = match wanted.iter().find(|wanted| Rule::of(wanted) == rule) {
                Some(wanted) => {
                    wanted.get("description").is_some_and(|it| *it != held["description"])
                }
                // A new group has only the cloud's default rules.
                None if run.former_properties.is_empty() => rule.egress && limits_egress,
                None => former.contains(&rule),
            };
            match held["id"].as_str() {
                Some(id) if stale => {
                    cloud.delete(Network, &RULES.at(&[id])).send_if_present().await?;
                }
                _ => kept.push(rule),
            }
        }
        wanted.retain(|wanted| {
            let rule = Rule::of(wanted);
            let missing = !kept.contains(&rule);
            kept.push(rule);
            missing
        });
        add(cloud, wanted).await
    }

    async fn drift(
        &self,
        cloud: &Cloud,
        instance: &Instance,
        group: &Value,
    ) -> Result<Map, Failure> {
        let held = Vec::from_iter(items(&group["security_group_rules"]).iter().map(Rule::of));
        let (given, mut present) = (items(value(&instance.properties, "rules")), Vec::new());
        for rule in given {
            if held.contains(&Rule::of(&request(cloud, rule, group).await?)) {
                present.push(rule.clone());
            }
        }
        let differs = present.len() < given.len();
        Ok(Map::from_iter(differs.then(|| ("rules".to_owned(), present.into()))))
    }
}

/// One of a group's `rules`, in Neutron's terms.
async fn request(cloud: &Cloud, given: &Value, group: &Value) -> Result<Value, Failure> {
    let Some(Value::Object(mut rule)) = without_blanks(given) else { return Ok(Value::Null) };
    let remote = rule.remove("remote_group_id");
    if rule.remove("remote_mode").is_some_and(|mode| mode == "remote_group_id") {
        let remote = match remote.as_ref().and_then(Value::as_str) {
            Some(name) => GROUPS.resolve(cloud, name).await?.into(),
            None => group["id"].clone(),
        };
        rule.remove("remote_ip_prefix");
        rule.insert("remote_group_id".to_owned(), remote);
    }
    rule.insert("security_group_id".to_owned(), group["id"].clone());
    Ok(rule.into())
}

async fn add(cloud: &Cloud, rules: Vec<Value>) -> Result<(), Failure> {
    if rules.is_empty() {
        return Ok(());
    }
    let call = cloud.post(Network, RULES.path).body(json!({RULES.many: rules}));
    // An earlier try may have arrived since we looked. The next look will show it.
    call.send().await.map_err(|failure| Failure {
        transient: failure.transient || failure.message.contains("already exists"),
        ..failure
    })
}
