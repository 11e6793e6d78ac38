//! `OS::Nova::ServerGroup`.

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Constraint, Map, Value};

use crate::openstack::Cloud;
use crate::openstack::client::Service::Compute;
use crate::openstack::compare::{as_wanted, fields};
use crate::openstack::given::is_set;
use crate::openstack::lifecycle::{Object, name};
use crate::openstack::lookup::{Collection, oldest_first};
use crate::openstack::steps::{text, value};
use crate::{Failure, Held, Property, Run, Schema};

const POLICIES: [&str; 4] = ["anti-affinity", "affinity", "soft-anti-affinity", "soft-affinity"];

pub(super) struct ServerGroup;

#[async_trait]
impl Object for ServerGroup {
    const COLLECTION: Collection = Collection::SERVER_GROUPS;

    fn schema(&self) -> Schema {
        let policy = Property::string("").constraint(Constraint::allowed_values(POLICIES));
        let limit = Property::number("max_server_per_host")
            .about("How many may share a host.")
            .implied(1.0);
        Schema::new("OS::Nova::ServerGroup", "Servers that are placed together, or apart.")
            .properties([
                Property::string("name")
                    .about("Its name. One is made up if none is given.")
                    .any_if_absent(),
                Property::list_of("policies", policy)
                    .about("How its servers are placed. A group has one policy: the first.")
                    .default(json!(["anti-affinity"]))
                    .constraint(Constraint::length(Some(1), None)),
                Property::map_of("rules", [limit]).about("Exceptions to anti-affinity."),
            ])
    }

    async fn make(&self, cloud: &Cloud, run: &mut Run) -> Result<String, Failure> {
        let properties = &run.instance.properties;
        let (policy, rules) = (&value(properties, "policies")[0], value(properties, "rules"));
        let call = cloud.post(Compute, Self::COLLECTION.path);
        let (call, group) = if is_set(rules) {
            (
                call.microversion("2.64"),
                json!({"name": name(run), "policy": policy, "rules": rules}),
            )
        } else {
            (call, json!({"name": name(run), "policies": [policy]}))
        };
        Ok(call.body(json!({"server_group": group})).object("server_group").await?.id)
    }

    /// A name that was made up is the record's own.
    fn is_provable(&self, properties: &Map) -> bool {
        text(properties, "name").is_none()
    }

    async fn candidates(&self, cloud: &Cloud, run: &Run) -> Result<Vec<String>, Failure> {
        let (user, policies) =
            (cloud.identity().await?.user_id, value(&run.instance.properties, "policies"));
        let mut groups = Self::COLLECTION.having(cloud, "name", &name(run)).await?;
        groups.retain(|group| group["user_id"] == user && group["policies"][0] == policies[0]);
        Ok(oldest_first(groups, "id"))
    }

    async fn fixed(
        &self,
        _: &Cloud,
        group: &Value,
        _: &mut Held,
        wanted: &Map,
    ) -> Result<Map, Failure> {
        let mut actual = fields([("name", &group["name"])]);
        if group["policies"][0] == value(wanted, "policies")[0] {
            actual.extend(as_wanted(wanted, &["policies"]));
        }
        Ok(actual)
    }
}
