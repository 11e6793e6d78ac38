//! `OS::Cinder::VolumeType`. Its description holds the marker until its id is stored.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{Descriptor, Failure, Field, Fields, Instance, Property, Result, Run, Step};
use settle_template::{Map, Value};

use crate::client::lookup::pluck;
use crate::client::{CINDER, Cloud, Collection};
use crate::shape::object::{Api, Hooks, Object, Proof};
use crate::shape::steps::{is_due, physical_id};

pub(super) fn resource_type() -> Object {
    let descriptor =
        Descriptor::new("OS::Cinder::VolumeType", "A class of storage. For administrators.")
            .properties([
                Property::string("name").about("Its name.").required().updatable(),
                Property::string("description").about("What it is for.").updatable(),
                Property::map("metadata").about("Keys and values for the scheduler.").updatable(),
                Property::boolean("is_public")
                    .about("Whether all projects may use it.")
                    .default(true)
                    .updatable(),
                Property::list_of("projects", Property::string(""))
                    .about("The names or ids of the projects that may use it, if it is not public.")
                    .default(json!([]))
                    .updatable(),
            ])
            .role("admin");
    Object::new(Collection::VOLUME_TYPES, descriptor)
        .clear("description", "")
        .apart(["metadata", "projects"])
        .unmarked()
        .additive("metadata", "extra_specs")
        .uniquely_named()
        .hooks(VolumeType)
}

struct VolumeType;

#[async_trait]
impl Hooks for VolumeType {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        if given.field("projects").is_set() && given.field("is_public").is_set() {
            return Err(Failure::invalid("projects needs is_public to be false"));
        }
        Ok(())
    }

    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        Proof::marker("description", run, Some(run.property("description").str().into()))
    }

    /// A create has its own names for these two.
    fn adjust(&self, body: &mut Map, run: &Run, held: Option<&Value>) -> Result<()> {
        if held.is_none() {
            let is_public = body.remove("is_public").unwrap_or_default();
            body.insert("os-volume-type-access:is_public".to_owned(), is_public);
            body.insert("extra_specs".to_owned(), run.property("metadata").text_map().into());
        }
        Ok(())
    }

    async fn show(&self, api: &Api<'_>, id: &str, _: &Instance) -> Result<Option<Value>> {
        let Some(mut kind) = api.get(id).await? else { return Ok(None) };
        kind["projects"] =
            if kind["is_public"] == false { projects(&api.cloud, id).await? } else { json!([]) };
        Ok(Some(kind))
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, it: &mut Value) -> Result<Step> {
        let (id, properties) = (&physical_id(&run.instance)?, &run.instance.properties);
        if is_due(run, "metadata") {
            api.set_specs([id, "extra_specs"], &it["extra_specs"], run, "metadata").await?;
        }
        // A type that was public for a time gets its old list back.
        if run.property("is_public").is_unset()
            && (is_due(run, "projects") || is_due(run, "is_public"))
        {
            let wanted = api.cloud.project_ids(properties.field("projects").strings()).await?;
            let held = Field::from(&projects(&api.cloud, id).await?).strings();
            for project in held.symmetric_difference(&wanted) {
                let action =
                    if held.contains(project) { "removeProjectAccess" } else { "addProjectAccess" };
                api.act(id, json!({action: {"project": project}})).await?;
            }
        }
        Ok(Step::Done)
    }

    async fn drift(&self, api: &Api<'_>, instance: &Instance, it: &Value) -> Result<Map> {
        let actual = json!({
            "name": it["name"], "description": it["description"], "is_public": it["is_public"],
            "metadata": it["extra_specs"], "projects": it["projects"],
        });
        api.drift_from(instance, actual).await
    }
}

async fn projects(cloud: &Cloud, id: &str) -> Result<Value> {
    let call = cloud.get(CINDER, &["types", id, "os-volume-type-access"]);
    Ok(pluck(&call.list("volume_type_access").await?, "project_id").into())
}
