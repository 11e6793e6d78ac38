//! `OS::Cinder::VolumeType`. Its description holds the marker until its id is stored.

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Map, Value};

use crate::openstack::Cloud;
use crate::openstack::client::Service::Volume;
use crate::openstack::given::{Given, invalid};
use crate::openstack::lifecycle::{Object, is_due, name, surplus, text_map, text_set};
use crate::openstack::lookup::{Collection, texts};
use crate::openstack::steps::{text, value};
use crate::{Failure, Instance, Property, Run, Schema, Step};

pub(super) struct VolumeType;

#[async_trait]
impl Object for VolumeType {
    const COLLECTION: Collection = Collection::VOLUME_TYPES;
    const ROLE: Option<&'static str> = Some("admin");

    fn schema(&self) -> Schema {
        Schema::new("OS::Cinder::VolumeType", "A class of storage. For administrators.").properties(
            [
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
            ],
        )
    }

    fn validate(&self, given: Given<'_>) -> Result<(), Failure> {
        if given.get("projects").is_set() && given.get("is_public").is_set() {
            return Err(invalid("projects needs is_public to be false"));
        }
        Ok(())
    }

    async fn make(&self, cloud: &Cloud, run: &mut Run) -> Result<String, Failure> {
        let properties = &run.instance.properties;
        let body = json!({"volume_type": {
            "name": name(run),
            "description": run.marker,
            "os-volume-type-access:is_public": value(properties, "is_public"),
            "extra_specs": text_map(properties, "metadata"),
        }});
        Ok(cloud.post(Volume, &["types"]).body(body).object("volume_type").await?.id)
    }

    async fn candidates(&self, cloud: &Cloud, run: &Run) -> Result<Vec<String>, Failure> {
        let all =
            cloud.get(Volume, &["types"]).query("is_public", "None").list("volume_types").await?;
        let named = all.iter().filter(|kind| kind["description"] == run.marker);
        Ok(texts(named, "id").into_iter().map(str::to_owned).collect())
    }

    async fn show(&self, cloud: &Cloud, id: &str, _: &Instance) -> Result<Option<Value>, Failure> {
        let Some(mut kind) = Self::COLLECTION.show(cloud, id).await? else { return Ok(None) };
        kind["projects"] =
            if kind["is_public"] == false { projects(cloud, id).await? } else { json!([]) };
        Ok(Some(kind))
    }

    async fn shape(
        &self,
        cloud: &Cloud,
        id: &str,
        run: &mut Run,
        it: &Value,
    ) -> Result<Step, Failure> {
        let properties = &run.instance.properties;
        let mut fields = Map::new();
        for key in ["name", "description"] {
            let wanted = text(properties, key).unwrap_or_default();
            if (is_due(run, key) || it[key] == run.marker)
                && it[key].as_str().unwrap_or_default() != wanted
            {
                fields.insert(key.to_owned(), wanted.into());
            }
        }
        let is_public = value(properties, "is_public");
        if is_due(run, "is_public") && it["is_public"] != *is_public {
            fields.insert("is_public".to_owned(), is_public.clone());
        }
        if !fields.is_empty() {
            cloud.put(Volume, &["types", id]).body(json!({"volume_type": fields})).send().await?;
        }
        let specs = text_map(properties, "metadata");
        if is_due(run, "metadata") && it["extra_specs"].as_object() != Some(&specs) {
            for key in surplus(&it["extra_specs"], &specs) {
                cloud.delete(Volume, &["types", id, "extra_specs", key]).send_if_present().await?;
            }
            let call = cloud.post(Volume, &["types", id, "extra_specs"]);
            call.body(json!({"extra_specs": specs})).send().await?;
        }
        // A type that was public for a time gets its old list back.
        if is_public == false && (is_due(run, "projects") || is_due(run, "is_public")) {
            let wanted = cloud.project_ids(text_set(value(properties, "projects"))).await?;
            let held = text_set(&projects(cloud, id).await?);
            for project in held.symmetric_difference(&wanted) {
                let action =
                    if held.contains(project) { "removeProjectAccess" } else { "addProjectAccess" };
                let call = cloud.post(Volume, &["types", id, "action"]);
                call.body(json!({action: {"project": project}})).send().await?;
            }
        }
        Ok(Step::Done)
    }

    fn actual(&self, it: &Value, _: &Map) -> Value {
        json!({
            "name": it["name"], "description": it["description"], "is_public": it["is_public"],
            "metadata": it["extra_specs"], "projects": it["projects"],
        })
    }
}

async fn projects(cloud: &Cloud, id: &str) -> Result<Value, Failure> {
    let call = cloud.get(Volume, &["types", id, "os-volume-type-access"]);
    Ok(texts(&call.list("volume_type_access").await?, "project_id").into())
}
