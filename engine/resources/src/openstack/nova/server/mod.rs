//! `OS::Nova::Server`. Its marker is a tag, the only field of a create that Nova can filter by
//! and that users do not need for themselves.

mod attributes;
mod compare;
mod create;
mod delete;
mod disks;
mod network;
mod power;
mod reality;
mod request;
mod schema;
#[cfg(test)]
mod tests;
mod update;
mod user_data;
mod volumes;

use async_trait::async_trait;
use settle_template::{Map, Partial, Value, python};

use super::floating_ip::routes;
use super::image::ServerImage;
use crate::guest::{self, Entry, Stored};
use crate::openstack::Cloud;
use crate::openstack::client::Service::Compute;
use crate::openstack::dependencies::subnets_of;
use crate::openstack::lifecycle::Keepsake;
use crate::openstack::lookup::{Collection, oldest_first};
use crate::openstack::restore;
use crate::openstack::steps::{self, physical_id, tag_set};
use crate::{
    Before, Change, Context, Exported, Failure, Finding, Health, Held, Instance, Observed, Part,
    ResourceType, Run, Schema, Sibling, Siblings, Step,
};

/// How often to read a server in ERROR again, since Nova records the fault after the status.
const FAULT_READS: u64 = 10;
/// A key that the resource's data has once the server has worked. A stored name.
const SOUND: &str = "sound";

const IDLE: &str = "the server to finish its task";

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
        let mut found = subnets_of(me, &["networks", "*", "network"], siblings);
        if !me.targets(&["networks", "*", "floating_ip"]).is_empty() {
            found.extend(routes(siblings));
        }
        found
    }

    fn change(&self, before: Before<'_>, properties: &Map) -> Result<Change, Failure> {
        update::change(&self.schema, before, properties)
    }

    fn constraint(&self) -> Option<&'static str> {
        Collection::SERVERS.constraint()
    }

    async fn compare(
        &self,
        cx: &dyn Context,
        held: &mut Held,
        wanted: &Map,
    ) -> Result<Finding, Failure> {
        compare::compare(self, &Cloud::of(cx, &held.instance).await?, held, wanted).await
    }

    async fn deleted_with(
        &self,
        cx: &dyn Context,
        instance: &Instance,
    ) -> Result<Vec<String>, Failure> {
        let Some(id) = &instance.physical_id else { return Ok(Vec::new()) };
        let cloud = Cloud::of(cx, instance).await?;
        let Some(server) = show(&cloud, id).await? else { return Ok(Vec::new()) };
        let volumes = volumes::flagged(cx, &cloud, instance, &server).await?.deleted;
        Ok(volumes.iter().map(|id| format!("the volume {id}")).collect())
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let cloud = Cloud::of(cx, &run.instance).await?;
        let step = create::step(cx, &cloud, run).await;
        cloud.store_names(&mut run.instance.data);
        step
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let cloud = Cloud::of(cx, &run.instance).await?;
        let step = update::step(cx, &cloud, run).await;
        cloud.store_names(&mut run.instance.data);
        step
    }

    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        delete::step(cx, &Cloud::of(cx, &run.instance).await?, run).await
    }

    fn can_snapshot_on_delete(&self) -> bool {
        true
    }

    async fn suspend(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        power::suspend(&*cx.cloud().await?, run).await
    }

    async fn resume(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        power::resume(&*cx.cloud().await?, run).await
    }

    async fn check(&self, cx: &dyn Context, instance: &Instance) -> Result<Health, Failure> {
        reality::check(&*cx.cloud().await?, instance).await
    }

    async fn observe(&self, cx: &dyn Context, instance: &Instance) -> Result<Observed, Failure> {
        reality::observe(&Cloud::of(cx, instance).await?, instance).await
    }

    fn snapshot_part(&self, instance: &Instance) -> Option<Part> {
        ServerImage::part(instance)
    }

    fn restore(&self, properties: &mut Map, part: &Instance) {
        // One that boots from a volume cannot be rebuilt.
        if steps::text(properties, "image").is_some() {
            restore::point_at(properties, "image", part);
        }
    }

    fn export(&self, instance: &Instance) -> Map {
        reality::export(instance)
    }

    fn import(&self, instance: &mut Instance, exported: Exported<'_>) -> Result<(), Failure> {
        reality::import(instance, exported.data)
    }

    async fn find(&self, cx: &dyn Context, run: &Run) -> Result<Vec<String>, Failure> {
        Ok(oldest_first(marked(&*cx.cloud().await?, run).await?, "created"))
    }

    async fn tidy(&self, cx: &dyn Context, run: &Run) -> Result<(), Failure> {
        network::own::tidy(&*cx.cloud().await?, run).await
    }

    fn hands_over(&self, held: &Map, wanted: &Map) -> bool {
        network::are_shared(held, wanted)
    }

    async fn release(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        network::release(&Cloud::of(cx, &run.instance).await?, run).await
    }

    async fn reclaim(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        network::reclaim(&Cloud::of(cx, &run.instance).await?, run).await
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

    fn entries(&self, stored: Stored<'_>) -> Vec<Entry> {
        guest::server::entries(stored)
    }

    async fn metadata(&self, cx: &dyn Context, instance: &Instance) -> Result<Map, Failure> {
        user_data::metadata(cx, instance).await
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value, Failure> {
        attributes::read(cx, instance, path).await
    }
}

pub(crate) async fn exists(cloud: &Cloud, id: &str) -> Result<bool, Failure> {
    Ok(show(cloud, id).await?.is_some())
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

/// The id of the server's flavor, which later microversions no longer show.
async fn flavor_id(cloud: &Cloud, id: &str) -> Result<Value, Failure> {
    let server = cloud.get(Compute, &["servers", id]).microversion("2.46").object("server").await?;
    Ok(server.fields["flavor"]["id"].clone())
}

fn is_busy(server: &Value) -> bool {
    server["status"] == "BUILD" || server["OS-EXT-STS:task_state"].is_string()
}

fn is_going(server: &Value) -> bool {
    matches!(server["OS-EXT-STS:task_state"].as_str(), Some("deleting" | "soft-deleting"))
}

/// Whether someone has deleted it, although Nova still shows it.
fn is_lost(server: &Value) -> bool {
    is_going(server) || server["status"] == "SOFT_DELETED"
}

/// It may have come up after its create was given up on, which only Nova then knows.
fn has_worked(instance: &Instance, server: &Value) -> bool {
    steps::has_worked(instance)
        || instance.data.contains_key(SOUND)
        || server["OS-SRV-USG:launched_at"].is_string()
}

/// The failure of an update that meets the server in ERROR.
fn kept(instance: &Instance, server: &Value) -> Failure {
    match has_worked(instance, server) {
        true => steps::kept_in_error("server", instance, broken(server)),
        false => broken(server),
    }
}

fn finish(run: &mut Run, server: &Value) -> Step {
    run.instance.data.insert(SOUND.to_owned(), true.into());
    steps::done(run, attributes::stored(server, &run.marker))
}

/// The failure of a server in ERROR, unless its fault is worth another read.
fn failure_of(run: &mut Run, server: &Value) -> Option<Failure> {
    let reads = run.progress["fault_reads"].as_u64().unwrap_or_default();
    run.progress["fault_reads"] = (reads + 1).into();
    (server["fault"].is_object() || reads >= FAULT_READS).then(|| broken(server))
}

fn broken(server: &Value) -> Failure {
    let part = |key| server["fault"].get(key).map_or_else(|| "Unknown".to_owned(), python::to_text);
    steps::in_error("ERROR", &format!("Message: {}, Code: {}", part("message"), part("code")))
}
