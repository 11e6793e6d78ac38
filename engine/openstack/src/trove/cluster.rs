//! `OS::Trove::Cluster`. Nothing of it can be changed, so only a name that is made up is a marker.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{Descriptor, Field, Fields, Instance, Property, Result, Run, Step};
use settle_template::Value;

use super::Readiness;
use crate::client::lookup::pluck;
use crate::client::{Collection, TROVE};
use crate::properties::fixed_name;
use crate::shape::object::{Api, Condition, Created, Hooks, Object, Proof};
use crate::shape::steps::{has_worked, name};

const CLUSTERS: Collection = Collection::new(TROVE, &["clusters"], "cluster", "clusters");

pub(super) fn resource_type() -> Object {
    let member = [
        Collection::FLAVORS.property("flavor").about("Its flavor.").required(),
        super::volume_size("volume_size"),
        super::networks(),
        Property::string("availability_zone").about("Its zone."),
    ];
    let descriptor = Descriptor::new("OS::Trove::Cluster", "Database servers that work as one.")
        .properties([super::short(fixed_name())])
        .properties(super::datastore().map(Property::required))
        .properties([Property::list_of_maps("instances", member).about("Its servers.").required()])
        .attributes([("instances", "The ids of its servers."), ("ip", "Its addresses.")])
        .depends_on(|me, siblings| {
            super::dependencies(me, &["instances", "*", "networks", "*", "network"], siblings)
        });
    Object::new(CLUSTERS, descriptor).hooks(Cluster)
}

fn task(cluster: &Value) -> &str {
    cluster.field("task").field("name").str()
}

/// The status of a server of it that has failed.
fn fault(cluster: &Value) -> Option<&str> {
    let statuses = pluck(cluster.field("instances").list(), "status");
    statuses.into_iter().find(|status| matches!(*status, "ERROR" | "FAILED"))
}

struct Cluster;

#[async_trait]
impl Hooks for Cluster {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        given.field("instances").items().into_iter().try_for_each(super::validate_networks)
    }

    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        Proof::in_free_field(run, &[])
    }

    async fn create(&self, api: &Api<'_>, run: &Run) -> Result<Created> {
        let mut members = Vec::new();
        for given in run.property("instances").list() {
            let flavor =
                Collection::FLAVORS.resolve(&api.cloud, given.field("flavor").str()).await?;
            let mut member = json!({"flavorRef": flavor, "volume": {"size": given["volume_size"]}});
            if given.field("networks").is_set() {
                member["nics"] = super::nics(&api.cloud, given.field("networks")).await?;
            }
            if let Some(zone) = given.field("availability_zone").text() {
                member["availability_zone"] = zone.into();
            }
            members.push(member);
        }
        let [kind, version] =
            ["datastore_type", "datastore_version"].map(|it| run.property(it).str());
        let datastore = json!({"type": kind, "version": version});
        api.post(run, json!({"name": name(run), "datastore": datastore, "instances": members}))
            .await
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        api.marked_namesakes(run).await
    }

    async fn show(&self, api: &Api<'_>, id: &str, _: &Instance) -> Result<Option<Value>> {
        let mut cluster = api.get(id).await?;
        // It has no status of its own, and messages name one.
        cluster
            .iter_mut()
            .for_each(|it| it["status"] = fault(it).unwrap_or(task(it)).to_owned().into());
        Ok(cluster)
    }

    fn condition(&self, _: &Api<'_>, me: &Instance, cluster: &Value) -> Condition {
        match (task(cluster), fault(cluster)) {
            ("DELETING", _) => Condition::Deleting,
            (_, Some(_)) if has_worked(me) => Condition::Broken,
            (_, Some(_)) => Condition::NeverWorked,
            ("NONE", None) => Condition::Ready,
            _ => Condition::Building,
        }
    }

    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        let readiness =
            |it: &Value| if task(it) == "NONE" { Readiness::Idle } else { Readiness::Busy };
        super::delete(api, run, readiness).await
    }

    async fn attribute(&self, _: &Api<'_>, cluster: &Value, name: &str) -> Result<Value> {
        Ok(match name {
            "instances" => pluck(cluster.field(name).list(), "id").into(),
            _ => cluster[name].clone(),
        })
    }
}
