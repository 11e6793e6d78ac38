//! `OS::Nova::Flavor`. Unless the template gives it an id, it takes that of its record, which no
//! other flavor can have.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Claim, Descriptor, Existing, Fields, Instance, Property, Result, Run, Step,
};
use settle_template::{Map, Value};

use crate::client::lookup::pluck;
use crate::client::{Collection, NOVA};
use crate::shape::compare::fields;
use crate::shape::object::{Api, Created, Hooks, Object, Proof};
use crate::shape::steps::{is_due, name, physical_id};

pub(super) fn resource_type() -> Object {
    let descriptor = Descriptor::new("OS::Nova::Flavor", "A size of server. For administrators.")
        .properties([
            Property::string("name")
                .about("Its name. One is made up if none is given.")
                .any_if_absent(),
            Property::string("flavorid")
                .about("Its id. One is made up if none is given.")
                .any_if_absent(),
            Property::integer("ram").about("Memory, in MiB.").required(),
            Property::integer("vcpus").about("The number of processors.").required(),
            Property::integer("disk").about("The root disk, in GiB; 0 fits the image.").default(0),
            Property::integer("ephemeral").about("A second disk, in GiB.").default(0),
            Property::integer("swap").about("Swap space, in MiB.").default(0),
            Property::number("rxtx_factor").about("Its share of bandwidth.").default(1.0),
            Property::map("extra_specs").about("Keys and values for Nova.").updatable(),
            Property::boolean("is_public").about("Whether all projects may use it.").default(true),
            Property::list_of("tenants", Property::string(""))
                .about("The projects that may use it if it is not public; else the stack's own.")
                .default(json!([]))
                .updatable(),
        ])
        .attributes([
            ("extra_specs", "Its keys and values."),
            ("is_public", "Whether all projects may use it."),
        ])
        .role("admin")
        .provides("nova.flavor", Some("flavorid"));
    Object::new(Collection::FLAVORS, descriptor)
        .apart(["extra_specs", "tenants"])
        .additive("extra_specs", "extra_specs")
        .unmarked()
        .released_by_deletion()
        .hooks(Flavor)
}

struct Flavor;

#[async_trait]
impl Hooks for Flavor {
    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        match given_id(&run.instance.properties).and(run.property("name").text()) {
            Some(_) => Proof::Ambiguous,
            None => Proof::Unique,
        }
    }

    async fn actual(
        &self,
        _: &Api<'_>,
        _: &mut Existing,
        flavor: &Value,
        wanted: &Map,
    ) -> Result<Map> {
        let id = given_id(wanted).map_or(wanted.field("flavorid").value(), |_| &flavor["id"]);
        Ok(fields([("flavorid", id)]))
    }

    async fn create(&self, api: &Api<'_>, run: &Run) -> Result<Created> {
        let properties = &run.instance.properties;

        let mut flavor = json!({
            "id": run.instance.physical_id.as_deref().unwrap_or(id(&run.instance)),
            "name": name(run),
            "OS-FLV-EXT-DATA:ephemeral": properties.field("ephemeral").value(),
            "os-flavor-access:is_public": properties.field("is_public").value(),
        });
        for key in ["ram", "vcpus", "disk", "swap", "rxtx_factor"] {
            flavor[key] = properties.field(key).value().clone();
        }
        Ok(api.post(run, flavor).await?.id.into())
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        let mut named = api.having("name", &name(run).into()).await?;
        named.retain(|flavor| flavor["id"] == id(&run.instance));
        Ok(named)
    }

    async fn show(&self, api: &Api<'_>, id: &str, _: &Instance) -> Result<Option<Value>> {
        let Some(mut flavor) = api.get(id).await? else { return Ok(None) };
        let specs = api.cloud.get(NOVA, &["flavors", id, "os-extra_specs"]).json().await?;
        flavor["extra_specs"] = specs["extra_specs"].clone();
        flavor["is_public"] = flavor["os-flavor-access:is_public"].clone();
        if flavor["is_public"] == false {
            let call = api.cloud.get(NOVA, &["flavors", id, "os-flavor-access"]);
            flavor["tenants"] = pluck(&call.list("flavor_access").await?, "tenant_id").into();
        }
        Ok(Some(flavor))
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, it: &mut Value) -> Result<Step> {
        let (id, properties) = (physical_id(&run.instance)?, &run.instance.properties);
        if is_due(run, "extra_specs") {
            api.set_specs([&id, "os-extra_specs"], &it["extra_specs"], run, "extra_specs").await?;
            it["extra_specs"] = properties.field("extra_specs").text_map().into();
        }
        if is_due(run, "tenants") && it["is_public"] == false {
            let mut wanted = api.cloud.project_ids(properties.field("tenants").strings()).await?;
            if wanted.is_empty() {
                wanted.insert(api.cloud.account().await?.project_id);
            }
            let held = it.field("tenants").strings();
            for project in held.symmetric_difference(&wanted) {
                let action =
                    if held.contains(project) { "removeTenantAccess" } else { "addTenantAccess" };
                api.act(&id, json!({action: {"tenant": project}})).await?;
            }
        }
        Ok(Step::Done)
    }

    async fn drift(&self, api: &Api<'_>, instance: &Instance, flavor: &Value) -> Result<Map> {
        let mut actual = json!({"extra_specs": flavor["extra_specs"]});
        if flavor["is_public"] == false && !instance.property("tenants").texts().is_empty() {
            actual["tenants"] = flavor["tenants"].clone();
        }
        api.drift_from(instance, actual).await
    }

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        let given =
            [("name", instance.property("name").text()), ("id", given_id(&instance.properties))];
        let given =
            given.into_iter().filter_map(|(key, text)| Some(format!("the flavor {key} {}", text?)));
        given.map(|what| crate::claims::name(&what).identifying().inseparable()).collect()
    }
}

fn given_id(properties: &Map) -> Option<&str> {
    properties.field("flavorid").text().filter(|id| *id != "auto")
}

fn id(instance: &Instance) -> &str {
    given_id(&instance.properties).unwrap_or(&instance.id)
}
