//! `OS::Cinder::EncryptedVolumeType`. A volume type has at most one, whose id is the type's.
//!
//! It is made with the marker as its cipher, which gives way to the template's once the id is stored.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{Descriptor, Existing, Fields, Instance, Property, Result, Run, Step};
use settle_template::{Constraint, Map, Value};

use crate::client::{CINDER, Cloud, Collection};
use crate::shape::compare::fields;
use crate::shape::object::{Api, Created, Hooks, Object, Proof, differences};
use crate::shape::steps::{is_due, physical_id};

const FIELDS: [&str; 4] = ["provider", "control_location", "cipher", "key_size"];

pub(super) fn resource_type() -> Object {
    let about = "Has the volumes of a type encrypted. For administrators.";
    let descriptor = Descriptor::new("OS::Cinder::EncryptedVolumeType", about)
        .properties([
            Collection::VOLUME_TYPES
                .property("volume_type")
                .about("The name or id of the volume type.")
                .required(),
            Property::string("provider").about("The format, such as luks.").required().updatable(),
            Property::string("control_location")
                .about("Whether the compute host or the storage does the work.")
                .default("front-end")
                .constraint(Constraint::allowed_values(["front-end", "back-end"]))
                .updatable(),
            Property::string("cipher")
                .about("The algorithm and its mode.")
                .constraint(Constraint::allowed_values(["aes-xts-plain64", "aes-cbc-essiv"]))
                .updatable(),
            Property::integer("key_size").about("The size of a key, in bits.").updatable(),
        ])
        .role("admin")
        .part();
    Object::new(Collection::new(CINDER, &["types"], "encryption", "encryptions"), descriptor)
        .apart(FIELDS)
        .unmarked()
        .exclusive(&["volume_type"])
        .hooks(Encryption)
}

struct Encryption;

#[async_trait]
impl Hooks for Encryption {
    fn proof(&self, _: &Api<'_>, _: &Run) -> Proof {
        Proof::Unique
    }

    async fn create(&self, api: &Api<'_>, run: &Run) -> Result<Created> {
        let id = volume_type(&api.cloud, run).await?;
        let mut body = json!({"encryption": own_fields(&*run.instance.properties)});
        body["encryption"]["cipher"] = run.marker.as_str().into();
        api.cloud.post(CINDER, &["types", &id, "encryption"]).body(body).send().await?;
        Ok(id.into())
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        let id = volume_type(&api.cloud, run).await?;
        let found = self.show(api, &id, &run.instance).await?;
        Ok(Vec::from_iter(found.filter(|it| it["cipher"] == run.marker).map(|_| json!({"id": id}))))
    }

    async fn show(&self, api: &Api<'_>, id: &str, _: &Instance) -> Result<Option<Value>> {
        let body = api.cloud.get(CINDER, &["types", id, "encryption"]).json_if_present().await?;
        Ok(body.filter(|body| body["encryption_id"].is_string()))
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, it: &mut Value) -> Result<Step> {
        let (id, properties) = (&physical_id(&run.instance)?, &run.instance.properties);
        let mut changed = differences(own_fields(it), properties);
        changed.retain(|key, field| {
            field.clone_from(properties.field(key).value());
            is_due(run, key) || it[key] == run.marker
        });
        if !changed.is_empty() {
            let call = api.cloud.put(CINDER, &path(id, it));
            call.body(json!({"encryption": changed})).send().await?;
        }
        Ok(Step::Done)
    }

    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        let Some(it) = api.show(&run.instance).await? else { return Ok(Step::Done) };
        let id = physical_id(&run.instance)?;
        api.cloud.delete(CINDER, &path(&id, &it)).send_if_present().await.map(|_| Step::Done)
    }

    async fn actual(&self, _: &Api<'_>, _: &mut Existing, it: &Value, _: &Map) -> Result<Map> {
        Ok(fields([("volume_type", &it["volume_type_id"])]))
    }

    async fn drift(&self, api: &Api<'_>, instance: &Instance, encryption: &Value) -> Result<Map> {
        api.drift_from(instance, own_fields(encryption)).await
    }
}

fn own_fields(all: &impl Fields) -> Value {
    FIELDS.into_iter().map(|key| (key, all.field(key).value().clone())).collect()
}

fn path<'a>(id: &'a str, encryption: &'a Value) -> [&'a str; 4] {
    ["types", id, "encryption", encryption.field("encryption_id").str()]
}

async fn volume_type(cloud: &Cloud, run: &Run) -> Result<String> {
    let given = run.property("volume_type").str();
    Collection::VOLUME_TYPES.resolve(cloud, given).await
}
