//! `OS::Magnum::Cluster`. Its marker is a label, which joins those of its template.

use async_trait::async_trait;
use reqwest::Method;
use serde_json::json;
use settle_resources::{
    Descriptor, Failure, Fields, Finding, Instance, Property, Result, Run, SecretFlow, Step,
};
use settle_template::{Map, Value};

use crate::client::{Collection, MAGNUM};
use crate::properties::{amount, at_least, fixed_name};
use crate::shape::object::{Api, Condition, Hooks, Object, Proof};
use crate::shape::steps::{has_lasted, wait};

const CLUSTERS: Collection =
    Collection::new(MAGNUM, &["clusters"], "cluster", "clusters").detailed();
const MARKER: &str = "settle_marker";
const NODES: &str = "node_count";
/// How long Magnum may take to begin a change that it has accepted.
const TO_BEGIN: std::time::Duration = std::time::Duration::from_secs(120);

pub(super) fn resource_type() -> Object {
    let descriptor =
        Descriptor::new("OS::Magnum::Cluster", "Servers that run containers together.")
            .properties([
                fixed_name(),
                Collection::CLUSTER_TEMPLATES
                    .property("cluster_template")
                    .about("Its settings.")
                    .required(),
                super::keypair().any_if_absent(),
                at_least(NODES, 1).about("How many workers it has.").default(1).updatable(),
                at_least("master_count", 1)
                    .about("How many servers its control plane has.")
                    .default(1)
                    .update_unsupported(),
                Property::string("discovery_url")
                    .about("Where its servers find each other.")
                    .any_if_absent()
                    .update_unsupported(),
                amount("create_timeout")
                    .about("The minutes that its creation may take, or 0 for any.")
                    .default(60)
                    .updatable(),
            ])
            .attributes([
                ("name", "Its name."),
                ("status", "Its status."),
                ("status_reason", "The reason for that."),
                ("api_address", "The URL of its API."),
                ("stack_id", "The id of what Magnum's driver has made."),
                ("coe_version", "The version of what runs its containers."),
                ("container_version", "The version of their runtime."),
                ("master_count", "How many servers its control plane has."),
                ("master_addresses", "Their addresses."),
                (NODES, "How many workers it has."),
                ("node_addresses", "Their addresses."),
                ("discovery_url", "Where its servers find each other."),
                ("cluster_template_id", "The id of its template."),
                ("keypair", "The keypair of its servers."),
                ("create_timeout", "The minutes that its creation could take."),
            ])
            .secrets(SecretFlow::makes(["discovery_url", "show.discovery_url"]));
    Object::new(CLUSTERS, descriptor)
        .rename("cluster_template", "cluster_template_id")
        .live(["status", "status_reason", NODES, "node_addresses", "coe_version"])
        .hooks(Cluster)
}

struct Cluster;

#[async_trait]
impl Hooks for Cluster {
    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        Proof::Marker { field: "labels", value: json!({MARKER: run.marker}), then: None }
    }

    fn adjust(&self, body: &mut Map, _: &Run, held: Option<&Value>) -> Result<()> {
        match held {
            Some(held) => body.retain(|key, count| key == NODES && held[NODES] != *count),
            None => drop(body.insert("merge_labels".to_owned(), true.into())),
        }
        Ok(())
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        let mut clusters = api.call(Method::GET, CLUSTERS.listing).list(CLUSTERS.many).await?;
        clusters.retain(|it| it["labels"][MARKER] == run.marker);
        Ok(clusters)
    }

    /// Magnum takes another change after one that has failed.
    async fn preview(&self, api: &Api<'_>, run: &Run, it: &Value) -> Result<Finding> {
        match api.status(it) {
            "UPDATE_FAILED" => Ok(Finding::Usable),
            _ => api.refuse_if_in_error(run, it),
        }
    }

    /// A cluster shows its last status for a while after it was asked to change.
    async fn configure(&self, api: &Api<'_>, run: &mut Run, it: &mut Value) -> Result<Step> {
        let is_idle = self.condition(api, &run.instance, it) != Condition::Building;
        if !is_idle || !run.changes(NODES) || it.field(NODES).count() == run.property(NODES).count()
        {
            return Ok(Step::Done);
        }
        match has_lasted(run, NODES, TO_BEGIN) {
            true => Err(Failure::new(
                "ResourceInError",
                format!("Magnum has left the cluster at {} workers", it[NODES]),
            )),
            false => Ok(wait(run, "Magnum to resize the cluster")),
        }
    }

    async fn drift(&self, api: &Api<'_>, instance: &Instance, it: &Value) -> Result<Map> {
        api.drift_from(instance, json!({NODES: it[NODES]})).await
    }
}
