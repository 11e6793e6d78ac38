//! `OS::Nova::KeyPair`. Its name is its id.

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Constraint, Map, Value};

use crate::openstack::Cloud;
use crate::openstack::client::Call;
use crate::openstack::client::Service::Compute;
use crate::openstack::lifecycle::Object;
use crate::openstack::lookup::Collection;
use crate::openstack::steps::{text, value, wait};
use crate::{Failure, Instance, Property, Run, Schema, Step};

/// An attribute, and a key in the resource's data. A stored name.
const PRIVATE_KEY: &str = "private_key";

pub(super) struct KeyPair;

#[async_trait]
impl Object for KeyPair {
    const COLLECTION: Collection =
        Collection::new(Compute, &["os-keypairs"], "keypair", "keypairs");
    const SECRETS: &'static [&'static str] = &[PRIVATE_KEY];

    fn schema(&self) -> Schema {
        Schema::new("OS::Nova::KeyPair", "A key for logging in to servers. It belongs to a user.")
            .properties([
                Property::string("name")
                    .about("Its name.")
                    .required()
                    .constraint(Constraint::length(Some(1), Some(255))),
                Property::string("public_key")
                    .about("The public key. Without it, Nova makes a pair."),
                Property::boolean("save_private_key")
                    .about("Whether to keep the private key of a pair that Nova makes.")
                    .default(false),
                Property::string("type")
                    .about("The kind of key.")
                    .constraint(Constraint::allowed_values(["ssh", "x509"])),
                Property::string("user").about("The name or id of its user. For administrators."),
            ])
            .attributes([
                (PRIVATE_KEY, "The private key if it was kept, or else empty."),
                ("public_key", "The public key."),
            ])
    }

    async fn make(&self, cloud: &Cloud, run: &mut Run) -> Result<String, Failure> {
        let Instance { properties, attributes, data, .. } = &mut run.instance;
        let name = text(properties, "name").unwrap_or_default();
        let mut keypair = json!({"name": name});
        let user = user(cloud, properties).await?;
        for (field, given) in [
            ("public_key", text(properties, "public_key").or(text(attributes, "public_key"))),
            ("type", text(properties, "type")),
            ("user_id", user.as_deref()),
        ] {
            if let Some(given) = given {
                keypair[field] = given.into();
            }
        }
        let call = cloud.post(Compute, Self::COLLECTION.path).body(json!({"keypair": keypair}));
        // A private key may be given by mistake, and Nova quotes what it refuses.
        let made = call.secrets(text(properties, "public_key").map(str::to_owned)).json().await?;
        if let Some(key) = made["keypair"].get(PRIVATE_KEY).filter(|_| saves_key(properties)) {
            data.insert(PRIVATE_KEY.to_owned(), key.clone());
        }
        Ok(name.to_owned())
    }

    async fn candidates(&self, cloud: &Cloud, run: &Run) -> Result<Vec<String>, Failure> {
        let name = text(&run.instance.properties, "name").unwrap_or_default();
        Ok(Vec::from_iter(self.show(cloud, name, &run.instance).await?.map(|_| name.to_owned())))
    }

    async fn show(&self, cloud: &Cloud, id: &str, it: &Instance) -> Result<Option<Value>, Failure> {
        let call = cloud.get(Compute, &Self::COLLECTION.at(&[id]));
        let body = of_user(call, cloud, &it.properties).await?.json_if_present().await?;
        Ok(body.map(|body| body["keypair"].clone()))
    }

    /// Nova shows a private key once. If that reply was lost, the pair is of no use.
    async fn shape(
        &self,
        cloud: &Cloud,
        id: &str,
        run: &mut Run,
        it: &Value,
    ) -> Result<Step, Failure> {
        let Instance { properties, data, attributes, .. } = &run.instance;
        let is_new = attributes.is_empty();
        if !is_new || !saves_key(properties) || data.contains_key(PRIVATE_KEY) {
            return Ok(Step::Done);
        }
        if !run.former_properties.is_empty() {
            return Ok(Step::Replace);
        }
        self.remove(cloud, id, run, it).await?;
        run.instance.physical_id = None;
        Ok(wait(run, "a new keypair, since the reply with the private key was lost"))
    }

    async fn remove(
        &self,
        cloud: &Cloud,
        id: &str,
        run: &mut Run,
        _: &Value,
    ) -> Result<Step, Failure> {
        let call = cloud.delete(Compute, &Self::COLLECTION.at(&[id]));
        of_user(call, cloud, &run.instance.properties).await?.send_if_present().await?;
        Ok(Step::Done)
    }

    fn collide(&self, held: &Map, wanted: &Map) -> bool {
        held.get("name") == wanted.get("name")
    }
}

fn saves_key(properties: &Map) -> bool {
    value(properties, "save_private_key") == true && text(properties, "public_key").is_none()
}

async fn user(cloud: &Cloud, properties: &Map) -> Result<Option<String>, Failure> {
    match text(properties, "user") {
        Some(user) => cloud.keystone_id("user", user).await.map(Some),
        None => Ok(None),
    }
}

async fn of_user<'a>(call: Call<'a>, cloud: &Cloud, properties: &Map) -> Result<Call<'a>, Failure> {
    Ok(user(cloud, properties).await?.iter().fold(call, |call, id| call.query("user_id", id)))
}
