//! `OS::Nova::Server`. Its marker is a tag, the only field of a create that Nova can filter by
//! and that users do not need for themselves.

mod attributes;
mod create;
mod ports;
mod request;
mod schema;
#[cfg(test)]
mod tests;
mod update;

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Map, Partial, Value, python, select};

use crate::openstack::Cloud;
use crate::openstack::client::Service::Compute;
use crate::openstack::dependencies::subnets_of;
use crate::openstack::lookup::oldest_first;
use crate::openstack::steps::{self, physical_id, tag_set};
use crate::{
    Before, Change, Context, Failure, Instance, ResourceType, Run, Schema, Sibling, Siblings, Step,
};

/// The key, in the resource's data, of the properties that no update can change. A stored name.
const BUILT_FROM: &str = "built_from";
/// A key that the resource's data has while the server was last known to work. A stored name.
const SOUND: &str = "sound";

pub(super) struct Server {
    schema: Schema,
}

impl Server {
    pub(super) fn new() -> Self {
        Self { schema: schema::schema() }
    }
}

#[async_trait]
impl ResourceType for Server {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn acts_outside(&self) -> bool {
        true
    }

    fn service(&self) -> Option<&'static str> {
        Some(Compute.catalog_type())
    }

    fn validate(&self, properties: &Partial) -> Result<(), Failure> {
        schema::validate(properties.into())
    }

    fn hidden_dependencies(&self, me: Sibling<'_>, siblings: &Siblings<'_>) -> Vec<String> {
        subnets_of(me, &["networks", "*", "network"], siblings)
    }

    fn change(&self, before: Before<'_>, properties: &Map) -> Result<Change, Failure> {
        update::change(&self.schema, before, properties)
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        create::step(&*cx.cloud().await?, run).await
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        update::step(&*cx.cloud().await?, run).await
    }

    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let cloud = cx.cloud().await?;
        let id = physical_id(&run.instance)?;
        let mut call = cloud.delete(Compute, &["servers", &id]);
        if run.progress["deleting"] == id {
            let Some(server) = show(&cloud, &id).await? else { return Ok(Step::Done) };
            match server["status"].as_str().unwrap_or_default() {
                _ if is_going(&server) => return Ok(steps::wait(run, "the server to go")),
                "ERROR" => return Err(broken(&server)),
                // It would hold its ports and its quota until the cloud reclaims it.
                "SOFT_DELETED" => {
                    call = cloud
                        .post(Compute, &["servers", &id, "action"])
                        .body(json!({"forceDelete": null}))
                }
                _ => {}
            }
        }
        if !call.send_if_present().await? {
            return Ok(Step::Done);
        }
        run.progress = json!({"deleting": id});
        Ok(steps::wait(run, "the server to go"))
    }

    async fn find(&self, cx: &dyn Context, run: &Run) -> Result<Vec<String>, Failure> {
        Ok(oldest_first(marked(&*cx.cloud().await?, run).await?, "created"))
    }

    fn hands_over(&self, held: &Map, wanted: &Map) -> bool {
        ports::are_shared(held, wanted)
    }

    async fn release(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        ports::detach(&*cx.cloud().await?, run).await
    }

    async fn reclaim(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        ports::attach(&*cx.cloud().await?, run).await
    }

    async fn read_attributes(&self, cx: &dyn Context, run: &Run) -> Result<Map, Failure> {
        if let Some(attributes) = steps::kept_attributes(run) {
            return Ok(attributes);
        }
        let id = physical_id(&run.instance)?;
        let server =
            show(&*cx.cloud().await?, &id).await?.ok_or_else(|| steps::vanished("server", &id))?;
        Ok(attributes::stored(&server, &run.marker))
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value, Failure> {
        let mut attributes = instance.attributes.clone();
        if let Some(id) = &instance.physical_id {
            if path.first().is_some_and(|name| name == "show") {
                attributes.insert("show".to_owned(), show(&*cx.cloud().await?, id).await?.into());
            } else if attributes::need_neutron(&attributes, path) {
                attributes::complete(&*cx.cloud().await?, id, &mut attributes).await?;
            }
        }
        Ok(select(&attributes.into(), path))
    }
}

/// The server, unless it is gone.
async fn show(cloud: &Cloud, id: &str) -> Result<Option<Value>, Failure> {
    let server = cloud.get(Compute, &["servers", id]).object_if_present("server").await?;
    Ok(server.map(|server| server.fields).filter(|server| server["status"] != "DELETED"))
}

/// The servers that bear the run's marker.
async fn marked(cloud: &Cloud, run: &Run) -> Result<Vec<Value>, Failure> {
    let call = cloud.get(Compute, &["servers", "detail"]).query("tags", &run.marker);
    let mut servers = call.list("servers").await?;
    servers.retain(|server| tag_set(&server["tags"]).contains(run.marker.as_str()));
    Ok(servers)
}

fn is_going(server: &Value) -> bool {
    matches!(server["OS-EXT-STS:task_state"].as_str(), Some("deleting" | "soft-deleting"))
}

fn finish(run: &mut Run, server: &Value) -> Step {
    run.instance.data.insert(SOUND.to_owned(), true.into());
    steps::done(run, attributes::stored(server, &run.marker))
}

fn broken(server: &Value) -> Failure {
    let part = |key| server["fault"].get(key).map_or_else(|| "Unknown".to_owned(), python::to_text);
    steps::in_error("ERROR", &format!("Message: {}, Code: {}", part("message"), part("code")))
}
