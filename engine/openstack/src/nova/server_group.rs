//! `OS::Nova::ServerGroup`.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{Descriptor, Existing, Field, Fields, Property, Result, Run};
use settle_template::{Constraint, Map, Value};

use crate::client::{Collection, Feature, NOVA};
use crate::shape::compare::as_wanted;
use crate::shape::object::{Api, Created, Hooks, Object, Proof};
use crate::shape::steps::name;

const POLICIES: [&str; 4] = ["anti-affinity", "affinity", "soft-anti-affinity", "soft-affinity"];

pub(super) fn resource_type() -> Object {
    let policy = Property::string("").constraint(Constraint::allowed_values(POLICIES));
    let limit =
        Property::number("max_server_per_host").about("How many may share a host.").implied(1.0);
    let descriptor =
        Descriptor::new("OS::Nova::ServerGroup", "Servers that are placed together, or apart.")
            .properties([
                Property::string("name")
                    .about("Its name. One is made up if none is given.")
                    .any_if_absent(),
                Property::list_of("policies", policy)
                    .about("How its servers are placed. A group has one policy: the first.")
                    .default(json!(["anti-affinity"]))
                    .constraint(Constraint::length(Some(1), None)),
                Property::map_of("rules", [limit]).about("Exceptions to anti-affinity."),
            ]);
    Object::new(Collection::SERVER_GROUPS, descriptor)
        .unmarked()
        .released_by_deletion()
        .hooks(ServerGroup)
}

struct ServerGroup;

#[async_trait]
impl Hooks for ServerGroup {
    async fn create(&self, api: &Api<'_>, run: &Run) -> Result<Created> {
        let properties = &run.instance.properties;
        let (policy, rules) =
            (&properties.field("policies").value()[0], properties.field("rules").value());
        let call = api.cloud.post(NOVA, api.collection().path);
        let (call, group) = if Field::from(rules).is_set() {
            (
                call.needs(Feature::GROUP_RULES),
                json!({"name": name(run), "policy": policy, "rules": rules}),
            )
        } else {
            (call, json!({"name": name(run), "policies": [policy]}))
        };
        Ok(call.body(json!({"server_group": group})).object("server_group").await?.id.into())
    }

    /// A name that was made up is the record's own.
    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        if run.property("name").is_set() { Proof::Ambiguous } else { Proof::Unique }
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        let (user, policies) =
            (api.cloud.identity().await?.user_id, run.property("policies").value());
        let mut groups = api.having("name", &name(run).into()).await?;
        groups.retain(|group| group["user_id"] == user && group["policies"][0] == policies[0]);
        Ok(groups)
    }

    async fn actual(
        &self,
        _: &Api<'_>,
        _: &mut Existing,
        group: &Value,
        wanted: &Map,
    ) -> Result<Map> {
        let is_same = group["policies"][0] == wanted.field("policies").value()[0];
        Ok(if is_same { as_wanted(wanted, &["policies"]) } else { Map::new() })
    }
}
