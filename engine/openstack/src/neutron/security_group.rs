//! `OS::Neutron::SecurityGroup`.
//!
//! An update removes only the rules that the group's own properties once asked for. Any other rule
//! is somebody's: most often an `OS::Neutron::SecurityGroupRule`'s. A rule that moves out to such a
//! resource is left in place for it.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Claim, Context, Descriptor, Failure, Field, Fields, Finding, Instance, Property, Provider as _,
    Result, Run, Step,
};
use settle_template::{Map, Partial, Value};

use super::security_group_rule::{RULES, Rule};
use super::{blockers, common, security_group_rule as rule};
use crate::client::lookup::unless_missing;
use crate::client::{Cloud, Collection, NEUTRON};
use crate::properties::one_of;
use crate::shape::object::{Api, Hooks, Object, without_blanks};
use crate::shape::takeover;

const NAME: &str = "OS::Neutron::SecurityGroup";

/// The key, in the resource's data, of the ids of the rules that it has left to resources of their
/// own. A stored name.
const LEFT: &str = "left_rules";

/// The key, in the resource's data, of the rules that the cloud gave the new group, each in words. A
/// stored name.
const DEFAULTS: &str = "default_rules";
const GROUPS: Collection = Collection::SECURITY_GROUPS;

pub(crate) fn resource_type() -> Object {
    let keys = rule::common_keys().into_iter().chain([
        rule::protocol(),
        one_of("remote_mode", ["remote_ip_prefix", "remote_group_id"])
            .about("Which of those two keys counts.")
            .default("remote_ip_prefix"),
        GROUPS
            .property("remote_group_id")
            .about("The group whose ports are at the other end. Without one, this group."),
    ]);
    let descriptor = Descriptor::new(NAME, "Rules for the traffic that ports let through.")
        .properties([
            common::name(),
            common::description(),
            Property::list_of_maps("rules", keys)
                .about("Its rules. With none for egress, all traffic may go out.")
                .default(json!([]))
                .updatable(),
            Property::boolean("stateful")
                .about("Whether replies pass without a rule of their own.")
                .updatable(),
        ]);
    Object::new(GROUPS, descriptor)
        .clear("description", "")
        .clear("stateful", true)
        .apart(["rules"])
        .hooks(SecurityGroup)
}

struct SecurityGroup;

#[async_trait]
impl Hooks for SecurityGroup {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        if given.field("name").text() == Some("default") {
            return Err(Failure::invalid("a security group cannot be named \"default\""));
        }
        given.field("rules").items().into_iter().try_for_each(rule::validate)
    }

    /// Without the extension Neutron refuses the field, and every group is stateful.
    fn adjust(&self, body: &mut Map, _: &Run, held: Option<&Value>) -> Result<()> {
        let is_stateful = held.is_some_and(|group| group["stateful"] != false);
        body.retain(|key, value| {
            key != "stateful" || *value != true || (held.is_some() && !is_stateful)
        });
        Ok(())
    }

    async fn preview(&self, api: &Api<'_>, run: &Run, group: &Value) -> Result<Finding> {
        let (wanted, id) = (run.property("stateful"), group.field("id").str());
        let flips = run.changes("stateful")
            && !wanted.has_unknown()
            && (wanted.value() == false) != (group["stateful"] == false);
        if flips && let Some(port) = blockers::ports_using(&api.cloud, GROUPS, id).await?.first() {
            return Err(Failure::unsupported(format!(
                "stateful cannot be changed while a port has the group, as {} does; ask for a new group with --replace",
                port.field("id").str()
            )));
        }
        Ok(Finding::Usable)
    }

    async fn undeclared(
        &self,
        api: &Api<'_>,
        instance: &Instance,
        group: &Value,
    ) -> Result<Vec<Claim>> {
        let mut declared = Vec::new();
        for given in instance.property("rules").list() {
            declared.extend(
                unless_missing(request(&api.cloud, given, group).await)?.as_ref().map(Rule::of),
            );
        }
        let limits_egress = declared.iter().any(|rule| rule.egress);
        let mut usual = match instance.data.get(DEFAULTS) {
            Some(rules) => Field::from(rules).strings(),
            None => open_egress(group).iter().map(|it| Rule::of(it).to_string()).collect(),
        };
        usual.retain(|words| !(limits_egress && words.starts_with("egress")));
        let held = Vec::from_iter(group.field("security_group_rules").list().iter().map(Rule::of));
        let added = held
            .iter()
            .filter(|rule| !declared.contains(rule) && !usual.contains(&rule.to_string()));
        let lost = usual.iter().filter(|words| {
            instance.data.contains_key(DEFAULTS) && !held.iter().any(|it| it.to_string() == **words)
        });
        let lost = lost.map(|words| Claim::new(format!("lost the default rule \"{words}\"")));
        Ok(added.map(|rule| rule.claim(group.field("id").str())).chain(lost).collect())
    }

    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        blockers::delete(api, run).await
    }

    async fn deleted_with(&self, api: &Api<'_>, id: &str) -> Result<Vec<String>> {
        let mut lost = Vec::new();
        for rule in RULES.having(&api.cloud, "remote_group_id", id).await? {
            let [own, group] = ["id", "security_group_id"].map(|key| rule.field(key).str());
            // The stack's own groups and rules move off it first.
            if api.cx.peers(group).await?.is_empty() && api.cx.peers(own).await?.is_empty() {
                lost.push(format!("the rule {own} of the security group {group}"));
            }
        }
        Ok(lost)
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, group: &mut Value) -> Result<Step> {
        let mut wanted = Vec::new();
        for given in run.property("rules").list() {
            wanted.push(request(&api.cloud, given, group).await?);
        }
        let mut former = Vec::new();
        for given in run.former_properties.iter().flat_map(|it| it.field("rules").list()) {
            let rule = unless_missing(request(&api.cloud, given, group).await)?;
            former.extend(rule.as_ref().map(Rule::of));
        }
        let limits_egress = wanted.iter().any(|rule| rule["direction"] == "egress");
        let open = open_egress(group);
        if run.former_properties.is_empty() && !run.instance.data.contains_key(DEFAULTS) {
            let given = group.field("security_group_rules").list().iter().map(Rule::of);
            // A step before this one may have added some of its own.
            let given = given.filter(|rule| {
                open.iter().any(|it| Rule::of(it) == *rule)
                    || !wanted.iter().any(|it| Rule::of(it) == *rule)
            });
            run.instance
                .data
                .insert(DEFAULTS.to_owned(), given.map(|rule| rule.to_string()).collect());
        }
        if limits_egress {
            former.extend(open.iter().map(Rule::of));
        } else if former.iter().any(|rule| rule.egress) {
            wanted.extend(open);
        }

        let (held, left) =
            (group.field("security_group_rules").list(), run.instance.data.field(LEFT).strings());
        let mut present = Vec::from_iter(held.iter().map(Rule::of));
        let missing = wanted.iter().filter(|wanted| {
            let is_missing = !present.contains(&Rule::of(wanted));
            present.push(Rule::of(wanted));
            is_missing
        });
        // The new rules come first, so that a refusal leaves the old ones in force.
        add(&api.cloud, missing.cloned().collect()).await?;

        let mut leaving = Vec::new();
        for held in held {
            let (rule, id) = (Rule::of(held), held.field("id").str());
            let again = wanted.iter().find(|wanted| Rule::of(wanted) == rule);
            let is_stale = match again {
                Some(wanted) => !has_description_of(held, wanted),
                // A new group has only the cloud's default rules.
                None if run.former_properties.is_empty() => rule.egress && limits_egress,
                None => former.contains(&rule) || left.contains(id),
            };
            if !is_stale {
                continue;
            }
            if again.is_none() && !run.former_properties.is_empty() {
                if !takeover::staying(api.cx, rule::NAME, id).await?.is_empty() {
                    continue;
                }
                if is_declared_apart(api.cx, &api.cloud, held).await? {
                    leaving.push(id);
                    continue;
                }
            }
            api.cloud.delete(NEUTRON, &RULES.at(&[id])).send_if_present().await?;
            add(&api.cloud, again.into_iter().cloned().collect()).await?;
        }
        match leaving.is_empty() {
            true => run.instance.data.remove(LEFT),
            false => run.instance.data.insert(LEFT.to_owned(), leaving.into()),
        };
        Ok(Step::Done)
    }

    async fn drift(&self, api: &Api<'_>, instance: &Instance, group: &Value) -> Result<Map> {
        let held = Vec::from_iter(group.field("security_group_rules").list().iter().map(Rule::of));
        let (given, mut present) = (instance.property("rules").list(), Vec::new());
        for rule in given {
            if held.contains(&Rule::of(&request(&api.cloud, rule, group).await?)) {
                present.push(rule.clone());
            }
        }
        let differs = present.len() < given.len();
        let mut drift = api.drift(instance, group).await?;
        drift.extend(differs.then(|| ("rules".to_owned(), present.into())));
        Ok(drift)
    }
}

/// The rules that let all traffic out.
fn open_egress(group: &Value) -> [Value; 2] {
    ["IPv4", "IPv6"].map(|version| json!({"security_group_id": group["id"], "direction": "egress", "ethertype": version}))
}

fn has_description_of(held: &Value, wanted: &Value) -> bool {
    wanted.get("description").is_none_or(|it| *it == held["description"])
}

/// Whether the template has an `OS::Neutron::SecurityGroupRule` for this rule.
async fn is_declared_apart(cx: &dyn Context, cloud: &Cloud, held: &Value) -> Result<bool> {
    let kind = rule::resource_type();
    for declared in takeover::declared(cx, rule::NAME).await? {
        if let Ok(Partial::Known(Value::Object(properties))) = kind.convert(declared, None)
            && let Some(wanted) = rule::in_neutrons_terms(&kind, cloud, properties).await?
            && rule::says_the_same(&wanted, held)
            && has_description_of(held, &wanted)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The ids of the rules that the stack's group with this id has left to resources of their own.
pub(super) async fn left_rules(cx: &dyn Context, id: &str) -> Result<Vec<String>> {
    let groups = takeover::staying(cx, NAME, id).await?;
    Ok(groups.iter().flat_map(|group| group.data.field(LEFT).strings()).collect())
}

/// Whether a group's own `rules` ask for this one.
pub(super) async fn declares(cx: &dyn Context, group: &Instance, rule: &Rule) -> Result<bool> {
    let (cloud, shown) = (Cloud::of(cx, group).await?, json!({"id": group.physical_id}));
    for given in group.property("rules").list() {
        let asked = unless_missing(request(&cloud, given, &shown).await)?;
        if asked.is_some_and(|asked| Rule::of(&asked) == *rule) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// One of a group's `rules`, in Neutron's terms.
async fn request(cloud: &Cloud, given: &Value, group: &Value) -> Result<Value> {
    let Some(Value::Object(mut rule)) = without_blanks(given) else { return Ok(Value::Null) };
    rule::drop_any_protocol(&mut rule);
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

async fn add(cloud: &Cloud, rules: Vec<Value>) -> Result<()> {
    if rules.is_empty() {
        return Ok(());
    }
    let call = cloud.post(NEUTRON, RULES.path).body(json!({RULES.many: rules}));
    // An earlier try may have arrived since we looked. The next look will show it.
    call.send().await.map_err(|failure| Failure {
        transient: failure.transient || failure.message.contains("already exists"),
        ..failure
    })
}
