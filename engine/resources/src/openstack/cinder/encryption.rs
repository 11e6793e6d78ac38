//! `OS::Cinder::EncryptedVolumeType`. A volume type has at most one, whose id is the type's.
//!
//! It is made with the marker as its cipher, which gives way to the template's once the id is stored.

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Constraint, Map, Value};

use crate::openstack::Cloud;
use crate::openstack::client::Service::Volume;
use crate::openstack::lifecycle::{Object, differences, is_due};
use crate::openstack::lookup::Collection;
use crate::openstack::steps::{text, value};
use crate::{Failure, Held, Instance, Property, Run, Schema, Step};

const FIELDS: [&str; 4] = ["provider", "control_location", "cipher", "key_size"];

pub(super) struct Encryption;

#[async_trait]
impl Object for Encryption {
    const COLLECTION: Collection = Collection::new(Volume, &["types"], "encryption", "encryptions");
    const ROLE: Option<&'static str> = Some("admin");

    const PART: bool = true;

    fn schema(&self) -> Schema {
        let about = "Has the volumes of a type encrypted. For administrators.";
        Schema::new("OS::Cinder::EncryptedVolumeType", about).properties([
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
    }

    async fn make(&self, cloud: &Cloud, run: &mut Run) -> Result<String, Failure> {
        let id = volume_type(cloud, run).await?;
        let mut body = json!({"encryption": fields(|key| value(&run.instance.properties, key))});
        body["encryption"]["cipher"] = run.marker.as_str().into();
        cloud.post(Volume, &["types", &id, "encryption"]).body(body).send().await?;
        Ok(id)
    }

    async fn candidates(&self, cloud: &Cloud, run: &Run) -> Result<Vec<String>, Failure> {
        let id = volume_type(cloud, run).await?;
        let found = self.show(cloud, &id, &run.instance).await?;
        Ok(Vec::from_iter(found.filter(|it| it["cipher"] == run.marker).map(|_| id)))
    }

    async fn show(&self, cloud: &Cloud, id: &str, _: &Instance) -> Result<Option<Value>, Failure> {
        let body = cloud.get(Volume, &["types", id, "encryption"]).json_if_present().await?;
        Ok(body.filter(|body| body["encryption_id"].is_string()))
    }

    async fn shape(
        &self,
        cloud: &Cloud,
        id: &str,
        run: &mut Run,
        it: &Value,
    ) -> Result<Step, Failure> {
        let properties = &run.instance.properties;
        let mut changed = differences(self.actual(it, properties), properties);
        changed.retain(|key, field| {
            field.clone_from(value(properties, key));
            is_due(run, key) || it[key] == run.marker
        });
        if !changed.is_empty() {
            let call = cloud.put(Volume, &path(id, it));
            call.body(json!({"encryption": changed})).send().await?;
        }
        Ok(Step::Done)
    }

    async fn remove(
        &self,
        cloud: &Cloud,
        id: &str,
        _: &mut Run,
        it: &Value,
    ) -> Result<Step, Failure> {
        cloud.delete(Volume, &path(id, it)).send_if_present().await.map(|_| Step::Done)
    }

    async fn fixed(&self, _: &Cloud, it: &Value, _: &mut Held, _: &Map) -> Result<Map, Failure> {
        Ok(crate::openstack::compare::fields([("volume_type", &it["volume_type_id"])]))
    }

    fn actual(&self, encryption: &Value, _: &Map) -> Value {
        fields(|key| &encryption[key])
    }

    fn collide(&self, held: &Map, wanted: &Map) -> bool {
        held.get("volume_type") == wanted.get("volume_type")
    }
}

fn fields<'a>(of: impl Fn(&str) -> &'a Value) -> Value {
    FIELDS.into_iter().map(|key| (key, of(key).clone())).collect()
}

fn path<'a>(id: &'a str, encryption: &'a Value) -> [&'a str; 4] {
    ["types", id, "encryption", encryption["encryption_id"].as_str().unwrap_or_default()]
}

async fn volume_type(cloud: &Cloud, run: &Run) -> Result<String, Failure> {
    let given = text(&run.instance.properties, "volume_type").unwrap_or_default();
    Collection::VOLUME_TYPES.resolve(cloud, given).await
}
