//! `OS::Nova::Flavor`. Unless the template gives it an id, it takes that of its record, which no
//! other flavor can have.

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Map, Value};

use crate::openstack::Cloud;
use crate::openstack::client::Service::Compute;
use crate::openstack::compare::fields;
use crate::openstack::lifecycle::{Object, is_due, name, surplus, text_map, text_set};
use crate::openstack::lookup::{Collection, texts};
use crate::openstack::steps::{text, value};
use crate::{Failure, Held, Instance, Property, Run, Schema, Step};

pub(super) struct Flavor;

#[async_trait]
impl Object for Flavor {
    const COLLECTION: Collection = Collection::FLAVORS;
    const ROLE: Option<&'static str> = Some("admin");

    fn schema(&self) -> Schema {
        Schema::new("OS::Nova::Flavor", "A size of server. For administrators.")
            .properties([
                Property::string("name")
                    .about("Its name. One is made up if none is given.")
                    .any_if_absent(),
                Property::string("flavorid")
                    .about("Its id. One is made up if none is given.")
                    .any_if_absent(),
                Property::integer("ram").about("Memory, in MiB.").required(),
                Property::integer("vcpus").about("The number of processors.").required(),
                Property::integer("disk")
                    .about("The root disk, in GiB; 0 fits the image.")
                    .default(0),
                Property::integer("ephemeral").about("A second disk, in GiB.").default(0),
                Property::integer("swap").about("Swap space, in MiB.").default(0),
                Property::number("rxtx_factor").about("Its share of bandwidth.").default(1.0),
                Property::map("extra_specs").about("Keys and values for Nova.").updatable(),
                Property::boolean("is_public")
                    .about("Whether all projects may use it.")
                    .default(true),
                Property::list_of("tenants", Property::string(""))
                    .about(
                        "The projects that may use it if it is not public; else the stack's own.",
                    )
                    .default(json!([]))
                    .updatable(),
            ])
            .attributes([
                ("extra_specs", "Its keys and values."),
                ("is_public", "Whether all projects may use it."),
            ])
    }

    fn is_provable(&self, properties: &Map) -> bool {
        given_id(properties).is_none() || text(properties, "name").is_none()
    }

    async fn fixed(
        &self,
        _: &Cloud,
        flavor: &Value,
        _: &mut Held,
        wanted: &Map,
    ) -> Result<Map, Failure> {
        let id = given_id(wanted).map_or(value(wanted, "flavorid"), |_| &flavor["id"]);
        Ok(fields([("name", &flavor["name"]), ("flavorid", id)]))
    }

    async fn make(&self, cloud: &Cloud, run: &mut Run) -> Result<String, Failure> {
        let properties = &run.instance.properties;

        let mut flavor = json!({
            "id": run.instance.physical_id.as_deref().unwrap_or(id(&run.instance)),
            "name": name(run),
            "OS-FLV-EXT-DATA:ephemeral": value(properties, "ephemeral"),
            "os-flavor-access:is_public": value(properties, "is_public"),
        });
        for key in ["ram", "vcpus", "disk", "swap", "rxtx_factor"] {
            flavor[key] = value(properties, key).clone();
        }
        let call = cloud.post(Compute, &["flavors"]).body(json!({"flavor": flavor}));
        Ok(call.object("flavor").await?.id)
    }

    async fn candidates(&self, cloud: &Cloud, run: &Run) -> Result<Vec<String>, Failure> {
        let all =
            cloud.get(Compute, &["flavors"]).query("is_public", "None").list("flavors").await?;
        let name = name(run);
        let named =
            all.iter().filter(|flavor| flavor["name"] == name && flavor["id"] == id(&run.instance));
        Ok(texts(named, "id").into_iter().map(str::to_owned).collect())
    }

    async fn show(&self, cloud: &Cloud, id: &str, _: &Instance) -> Result<Option<Value>, Failure> {
        let Some(mut flavor) = Self::COLLECTION.show(cloud, id).await? else { return Ok(None) };
        let specs = cloud.get(Compute, &["flavors", id, "os-extra_specs"]).json().await?;
        flavor["extra_specs"] = specs["extra_specs"].clone();
        flavor["is_public"] = flavor["os-flavor-access:is_public"].clone();
        if flavor["is_public"] == false {
            let call = cloud.get(Compute, &["flavors", id, "os-flavor-access"]);
            flavor["tenants"] = texts(&call.list("flavor_access").await?, "tenant_id").into();
        }
        Ok(Some(flavor))
    }

    async fn shape(
        &self,
        cloud: &Cloud,
        id: &str,
        run: &mut Run,
        it: &Value,
    ) -> Result<Step, Failure> {
        let properties = &run.instance.properties;
        let specs = text_map(properties, "extra_specs");
        if is_due(run, "extra_specs") && it["extra_specs"].as_object() != Some(&specs) {
            for key in surplus(&it["extra_specs"], &specs) {
                cloud
                    .delete(Compute, &["flavors", id, "os-extra_specs", key])
                    .send_if_present()
                    .await?;
            }
            let call = cloud.post(Compute, &["flavors", id, "os-extra_specs"]);
            call.body(json!({"extra_specs": specs})).send().await?;
        }
        if is_due(run, "tenants") && it["is_public"] == false {
            let mut wanted = cloud.project_ids(text_set(value(properties, "tenants"))).await?;
            if wanted.is_empty() {
                wanted.insert(cloud.account().await?.project_id);
            }
            let held = text_set(&it["tenants"]);
            for project in held.symmetric_difference(&wanted) {
                let action =
                    if held.contains(project) { "removeTenantAccess" } else { "addTenantAccess" };
                let call = cloud.post(Compute, &["flavors", id, "action"]);
                call.body(json!({action: {"tenant": project}})).send().await?;
            }
        }
        Ok(Step::Done)
    }

    fn actual(&self, flavor: &Value, properties: &Map) -> Value {
        let mut actual = json!({"extra_specs": flavor["extra_specs"]});
        if flavor["is_public"] == false && !text_set(value(properties, "tenants")).is_empty() {
            actual["tenants"] = flavor["tenants"].clone();
        }
        actual
    }

    fn collide(&self, held: &Map, wanted: &Map) -> bool {
        let same =
            |key| text(held, key).is_some_and(|it| it != "auto" && text(wanted, key) == Some(it));
        same("name") || same("flavorid")
    }
}

fn given_id(properties: &Map) -> Option<&str> {
    text(properties, "flavorid").filter(|id| *id != "auto")
}

fn id(instance: &Instance) -> &str {
    given_id(&instance.properties).unwrap_or(&instance.id)
}
