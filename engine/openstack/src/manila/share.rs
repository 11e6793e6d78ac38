//! `OS::Manila::Share`.

use async_trait::async_trait;
use reqwest::Method;
use serde_json::json;
use settle_resources::{
    Claim, Descriptor, Failure, Fields, Finding, Instance, Property, Result, Run, Step,
};
use settle_template::{Map, Value};

use super::access::{self, RULES};
use crate::client::lookup::pluck;
use crate::client::{Collection, MANILA};
use crate::properties::{description, name, one_of};
use crate::shape::object::{Api, Condition, Hooks, Object};
use crate::shape::steps::{is_due, note, noted, physical_id, wait, was_given};

const SHARES: Collection = Collection::new(MANILA, &["shares"], "share", "shares").detailed();
/// A note that Manila has accepted the new size.
const EXTENDING: &str = "extending";

pub(super) fn resource_type() -> Object {
    let descriptor =
        Descriptor::new("OS::Manila::Share", "A file system that servers mount over the network.")
            .properties([
                name(),
                description(),
                one_of("share_protocol", ["NFS", "CIFS", "GlusterFS", "HDFS", "CEPHFS"])
                    .about("How it is mounted.")
                    .required()
                    .normalized_by(str::to_uppercase),
                Property::integer("size")
                    .about("Its size in GiB. It can only grow.")
                    .required()
                    .updatable(),
                Collection::SHARE_SNAPSHOTS
                    .property("snapshot")
                    .about("A snapshot to fill it from.")
                    .any_if_absent(),
                Collection::SHARE_NETWORKS
                    .property("share_network")
                    .about("The network to export it on.")
                    .any_if_absent(),
                Collection::SHARE_TYPES
                    .property("share_type")
                    .about("Its class of storage.")
                    .any_if_absent(),
                Property::map("metadata").about("Keys and values of your own.").updatable(),
                Property::boolean("is_public")
                    .about("Whether every project may see it.")
                    .default(false)
                    .updatable(),
                access::property(),
            ])
            .attributes([
                ("availability_zone", "Its zone."),
                ("host", "The back end that has it. For administrators."),
                ("export_locations", "The paths to mount."),
                ("share_server_id", "The id of the server that exports it. For administrators."),
                ("created_at", "When it was made."),
                ("status", "Its status."),
                ("project_id", "The id of its project."),
            ]);
    Object::new(SHARES, descriptor)
        .rename("share_protocol", "share_proto")
        .rename("snapshot", "snapshot_id")
        .rename("share_network", "share_network_id")
        .rename_in_update("name", "display_name")
        .rename_in_update("description", "display_description")
        .clear("description", "")
        .apart([RULES])
        .additive("metadata", "metadata")
        .live(["export_locations", "host", "share_server_id", "status"])
        .hooks(Share)
}

struct Share;

#[async_trait]
impl Hooks for Share {
    fn adjust(&self, body: &mut Map, run: &Run, held: Option<&Value>) -> Result<()> {
        body.entry("metadata").and_modify(|it| *it = run.property("metadata").text_map().into());
        body.retain(|key, _| held.is_none() || !matches!(key.as_str(), "size" | "metadata"));
        Ok(())
    }

    async fn preview(&self, api: &Api<'_>, run: &Run, it: &Value) -> Result<Finding> {
        api.refuse_if_in_error(run, it)?;
        match run.property("size").count().zip(it.field("size").count()) {
            Some((wanted, held)) if wanted < held && run.changes("size") => {
                Err(Failure::unsupported(format!(
                    "the share has {held} GiB, and Settle does not shrink it; ask for a new one with --replace"
                )))
            }
            _ => Ok(Finding::Usable),
        }
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, it: &mut Value) -> Result<Step> {
        if self.condition(api, &run.instance, it) != Condition::Ready {
            return Ok(Step::Done);
        }
        let id = &physical_id(&run.instance)?;
        if run.property("size").count() > it.field("size").count() {
            if noted(run, EXTENDING) {
                return Err(Failure::new("ResourceInError", "Manila could not extend the share"));
            }
            api.act(id, json!({"extend": {"new_size": run.property("size").value()}})).await?;
            note(run, EXTENDING);
            return Ok(wait(run, "the share to grow"));
        }
        if is_due(run, "metadata") {
            let (wanted, held) =
                (run.property("metadata").text_map(), it.field("metadata").text_map());
            for key in held
                .keys()
                .filter(|key| !wanted.contains_key(*key) && was_given(run, "metadata", key))
            {
                api.call(Method::DELETE, &[id, "metadata", key]).send_if_present().await?;
            }
            if wanted.iter().any(|(key, value)| held.get(key) != Some(value)) {
                api.call(Method::POST, &[id, "metadata"])
                    .body(json!({"metadata": wanted}))
                    .send()
                    .await?;
            }
        }
        if is_due(run, RULES) { access::converge(api, run, id).await } else { Ok(Step::Done) }
    }

    /// Manila deletes no share that is being changed.
    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        match api.show(&run.instance).await? {
            Some(it) if self.condition(api, &run.instance, &it) == Condition::Building => {
                Ok(wait(run, "the share to be built"))
            }
            _ => api.delete(run).await,
        }
    }

    async fn drift(&self, api: &Api<'_>, instance: &Instance, it: &Value) -> Result<Map> {
        let mut drift = api.drift(instance, it).await?;
        drift.extend(access::drift(api, instance).await?.map(|left| (RULES.to_owned(), left)));
        Ok(drift)
    }

    async fn undeclared(
        &self,
        api: &Api<'_>,
        instance: &Instance,
        _: &Value,
    ) -> Result<Vec<Claim>> {
        access::undeclared(api, instance).await
    }

    async fn attribute(&self, api: &Api<'_>, it: &Value, name: &str) -> Result<Value> {
        if name != "export_locations" {
            return Ok(it[name].clone());
        }
        Ok(pluck(&api.call(Method::GET, &[it.field("id").str(), name]).list(name).await?, "path")
            .into())
    }
}
