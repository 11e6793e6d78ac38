//! `OS::Nova::Server`. Its marker is a tag, the only field of a create that Nova can filter by
//! and that users do not need for themselves.

mod attributes;
mod compare;
mod create;
mod delete;
mod disks;
mod hand_over;
mod network;
mod observe;
mod power;
mod request;
mod schema;
#[cfg(test)]
mod tests;
mod update;
mod user_data;
mod volumes;

use async_trait::async_trait;
use settle_resources::guest::{self, Entry, Stored};
use settle_resources::{
    Adoption, AlsoDeleted, Before, Cascade, Change, Claim, Context, CopyResource, Descriptor,
    Existing, Exported, Extensions, Failure, Fields, Finding, Goal, GuestAccess, HandOver, Health,
    Instance, Observe, Observed, Provider, Result, Run, SecretFlow, Sibling, Siblings, Snapshots,
    Step, Suspend,
};
use settle_template::{Map, Partial, Value, python};

use super::floating_ip::routes;
use super::image;
use crate::claims;
use crate::client::lookup::oldest_first;
use crate::client::{Cloud, Feature, NOVA};
use crate::shape::compare::require_image;
use crate::shape::dependencies::subnets_of;
use crate::shape::steps::{self, physical_id};
use crate::shape::{in_service, restore, snapshot_copy};

/// How often to read a server in ERROR again, since Nova records the fault after the status.
const FAULT_READS: u64 = 10;
/// A key that the resource's data has once the server has worked. A stored name.
const SOUND: &str = "sound";

/// The key, in the resource's data, of the ids of the volumes that it was booted with. A stored name.
const DISKS: &str = "disks";
const IDLE: &str = "the server to finish its task";

pub(super) struct Server {
    descriptor: Descriptor,
}

impl Server {
    pub(super) fn new() -> Self {
        let secrets = ["console_urls", "show.OS-EXT-SRV-ATTR:user_data", "show.adminPass"];
        let secrets = secrets.into_iter().chain(guest::server::SECRETS);
        let descriptor = in_service(NOVA, schema::descriptor())
            .provides("nova.server", Some("name"))
            .depends_on(dependencies)
            .secrets(SecretFlow::makes(secrets).password("admin_pass"));
        Self { descriptor: Descriptor { can_snapshot_on_delete: true, ..descriptor } }
    }
}

#[async_trait]
impl Provider for Server {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions {
            observer: self,
            cascade: self,
            suspension: self,
            snapshots: self,
            adoption: self,
            hand_over: self,
            guest: self,
            ..Extensions::NONE
        }
    }

    fn validate(&self, properties: &Partial) -> Result<()> {
        schema::validate(properties.into())
    }

    fn change(&self, before: Before<'_>, properties: &Map) -> Result<Change> {
        update::change(&self.descriptor, before, properties)
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let cloud = Cloud::of(cx, &run.instance).await?;
        let step = create::step(cx, &cloud, run).await;
        cloud.store_names(&mut run.instance.data);
        publish(cx, run, step?).await
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let cloud = Cloud::of(cx, &run.instance).await?;
        let step = update::step(cx, &cloud, run).await;
        cloud.store_names(&mut run.instance.data);
        publish(cx, run, step?).await
    }

    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let step = delete::step(cx, &Cloud::of(cx, &run.instance).await?, run).await?;
        if step == Step::Done {
            guest::published::remove(cx, run).await?;
        }
        Ok(step)
    }

    async fn find(&self, cx: &dyn Context, run: &Run) -> Result<Vec<String>> {
        Ok(oldest_first(marked(&*Cloud::of_tree(cx).await?, run).await?, "created"))
    }

    async fn read_attributes(&self, cx: &dyn Context, run: &Run) -> Result<Map> {
        if let Some(attributes) = steps::kept_attributes(run) {
            return Ok(attributes);
        }
        let id = physical_id(&run.instance)?;
        let server = show(&*Cloud::of_tree(cx).await?, &id)
            .await?
            .ok_or_else(|| steps::vanished("server", &id))?;
        Ok(attributes::stored(&server, &run.marker))
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value> {
        attributes::read(cx, instance, path).await
    }
}

#[async_trait]
impl Observe for Server {
    async fn compare(
        &self,
        cx: &dyn Context,
        held: &mut Existing,
        wanted: &Map,
    ) -> Result<Finding> {
        let cloud = Cloud::of(cx, &held.instance).await?;
        let finding = compare::compare(self, &cloud, held, wanted).await?;
        require_image(self, cx, held, wanted, finding).await
    }

    async fn check(&self, cx: &dyn Context, instance: &Instance) -> Result<Health> {
        observe::check(&*Cloud::of_tree(cx).await?, instance).await
    }

    async fn identify(&self, cx: &dyn Context, instance: &Instance) -> Result<Observed> {
        observe::identify(&Cloud::of(cx, instance).await?, instance).await
    }

    async fn undeclared(&self, cx: &dyn Context, instance: &Instance) -> Result<Vec<Claim>> {
        observe::undeclared(&Cloud::of(cx, instance).await?, instance).await
    }

    async fn observe(&self, cx: &dyn Context, instance: &Instance) -> Result<Observed> {
        observe::observe(&Cloud::of(cx, instance).await?, instance).await
    }
}

#[async_trait]
impl Cascade for Server {
    async fn deleted_with(
        &self,
        cx: &dyn Context,
        instance: &Instance,
    ) -> Result<Vec<AlsoDeleted>> {
        let Some(id) = &instance.physical_id else { return Ok(Vec::new()) };
        let cloud = Cloud::of(cx, instance).await?;
        let Some(server) = show(&cloud, id).await? else { return Ok(Vec::new()) };
        let volumes = volumes::flagged(cx, &cloud, instance, &server).await?.deleted;
        Ok(volumes.iter().map(|id| AlsoDeleted::object("volume", id)).collect())
    }

    async fn delete_leftovers(&self, cx: &dyn Context, run: &Run) -> Result<()> {
        network::own::delete_leftovers(&*Cloud::of_tree(cx).await?, run).await
    }
}

#[async_trait]
impl Suspend for Server {
    async fn suspend(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        power::suspend(&*Cloud::of_tree(cx).await?, run).await
    }

    async fn resume(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        power::resume(&*Cloud::of_tree(cx).await?, run).await
    }
}

impl Snapshots for Server {
    fn snapshot_copy(&self, instance: &Instance) -> Option<CopyResource> {
        snapshot_copy::of(image::NAME, instance)
    }

    fn restore(&self, properties: &mut Map, part: &Instance) {
        // One that boots from a volume cannot be rebuilt.
        if properties.field("image").text().is_some() {
            restore::point_at(properties, "image", part);
        }
    }
}

impl Adoption for Server {
    fn align_attributes(&self, attributes: &mut Map, cached: &Map) {
        attributes::drop_later_floating_ips(attributes, cached);
    }

    fn export(&self, instance: &Instance) -> Map {
        observe::export(instance)
    }

    fn import(&self, instance: &mut Instance, exported: Exported<'_>) -> Result<()> {
        observe::import(instance, exported)
    }
}

#[async_trait]
impl HandOver for Server {
    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        claims::on_record(&self.descriptor, instance, hand_over::claims)
    }

    async fn needs(&self, cx: &dyn Context, run: &Run) -> Result<Vec<Claim>> {
        hand_over::needs(&self.descriptor, &Cloud::of(cx, &run.instance).await?, run).await
    }

    async fn blockers(&self, cx: &dyn Context, run: &Run, goal: Goal) -> Result<Vec<Claim>> {
        hand_over::blockers(&Cloud::of(cx, &run.instance).await?, run, goal).await
    }

    async fn release(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        hand_over::release(cx, &Cloud::of(cx, &run.instance).await?, run).await
    }

    async fn reclaim(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        hand_over::reclaim(cx, &Cloud::of(cx, &run.instance).await?, run).await
    }
}

#[async_trait]
impl GuestAccess for Server {
    fn entries(&self, stored: Stored<'_>) -> Vec<Entry> {
        guest::server::entries(stored)
    }

    async fn metadata(&self, cx: &dyn Context, instance: &Instance) -> Result<Map> {
        user_data::metadata(cx, instance).await
    }
}

/// Passes a step on, and after the last leaves the agent's settings where the template asks.
async fn publish(cx: &dyn Context, run: &Run, step: Step) -> Result<Step> {
    if step == Step::Done {
        guest::published::write(cx, run, &user_data::COLLECTORS).await?;
    }
    Ok(step)
}

fn dependencies(me: Sibling<'_>, siblings: &Siblings<'_>) -> Vec<String> {
    let mut found = subnets_of(me, &["networks", "*", "network"], siblings);
    if !me.targets(&["networks", "*", "floating_ip"]).is_empty() {
        found.extend(routes(siblings));
    }
    found
}

/// The server, unless it is gone.
async fn show(cloud: &Cloud, id: &str) -> Result<Option<Value>> {
    let server = cloud.get(NOVA, &["servers", id]).object_if_present("server").await?;
    Ok(server.map(|server| server.fields).filter(|server| server["status"] != "DELETED"))
}

/// The servers that bear the run's marker.
async fn marked(cloud: &Cloud, run: &Run) -> Result<Vec<Value>> {
    let call = cloud.get(NOVA, &["servers", "detail"]).query("tags", &run.marker);
    let mut servers = call.list("servers").await?;
    servers.retain(|server| server.field("tags").texts().contains(run.marker.as_str()));
    Ok(servers)
}

/// The id of the server's flavor, which later microversions no longer show.
async fn flavor_id(cloud: &Cloud, id: &str) -> Result<Value> {
    let server =
        cloud.get(NOVA, &["servers", id]).needs(Feature::FLAVOR_ID).object("server").await?;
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
