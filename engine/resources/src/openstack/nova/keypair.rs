//! `OS::Nova::KeyPair`. Its name is its id.
//!
//! But that name is unique only for one user, and others in the project may well have a key of the
//! same name. So the record also has the owner and the public key, and only a keypair with both is
//! the stack's. To have the public key on record before the call, a pair that Nova is to generate
//! is made under the marker's name, and then imported.

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Constraint, Map, Value};

use crate::openstack::Cloud;
use crate::openstack::client::Call;
use crate::openstack::client::Service::Compute;
use crate::openstack::collection::KEYPAIR;
use crate::openstack::compare::{as_wanted, fields};
use crate::openstack::lifecycle::Object;
use crate::openstack::lookup::Collection;
use crate::openstack::ownership::WAY_OUT;
use crate::openstack::steps::{text, value};
use crate::{Failure, Held, Instance, Property, Run, Schema, Step, is_unknown};

/// Attributes, and keys in the resource's data. Stored names.
const PRIVATE_KEY: &str = "private_key";
const PUBLIC_KEY: &str = "public_key";
/// The key, in the resource's data, of the id of its user. A stored name.
const OWNER: &str = "owner";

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
                    .about("The public key. Without it, Nova makes a pair.")
                    .normalized_by(key_itself),
                Property::boolean("save_private_key")
                    .about("Whether to keep the private key of a pair that Nova makes.")
                    .default(false),
                Property::string("type")
                    .about("The kind of key.")
                    .constraint(Constraint::allowed_values(["ssh", "x509"]))
                    .implied("ssh"),
                Property::string("user")
                    .about("The name or id of its user. For administrators.")
                    .any_if_absent(),
            ])
            .attributes([
                (PRIVATE_KEY, "The private key if it was kept, or else empty."),
                ("public_key", "The public key."),
            ])
    }

    fn constraint(&self) -> Option<&'static str> {
        Some(KEYPAIR)
    }

    async fn prepare(&self, cloud: &Cloud, run: &mut Run) -> Result<(), Failure> {
        let owner = owner(cloud, &run.instance).await?;
        run.instance.data.insert(OWNER.to_owned(), owner.into());
        if public_key(&run.instance).is_some() {
            return Ok(());
        }
        // An earlier try may have left one.
        let path = Self::COLLECTION.at(&[&run.marker]);
        cloud.delete(Compute, &path).send_if_present().await?;
        let kind = text(&run.instance.properties, "type").unwrap_or("ssh");
        let call = cloud.post(Compute, Self::COLLECTION.path);
        let made = call.body(json!({"keypair": {"name": run.marker, "type": kind}})).json().await?;
        cloud.delete(Compute, &path).send_if_present().await?;
        let kept = [PUBLIC_KEY]
            .into_iter()
            .chain(saves_key(&run.instance.properties).then_some(PRIVATE_KEY));
        run.instance.data.extend(kept.map(|key| (key.to_owned(), made["keypair"][key].clone())));
        Ok(())
    }

    async fn make(&self, cloud: &Cloud, run: &mut Run) -> Result<String, Failure> {
        let (instance, key) = (&run.instance, public_key(&run.instance));
        let name = text(&instance.properties, "name").unwrap_or_default();
        let kind = text(&instance.properties, "type").unwrap_or("ssh");
        let mut keypair = json!({"name": name, "type": kind, "public_key": key});
        if let Some(owner) = other_owner(cloud, instance).await? {
            keypair["user_id"] = owner.into();
        }
        let call = cloud.post(Compute, Self::COLLECTION.path).body(json!({"keypair": keypair}));
        // A private key may be given by mistake, and Nova quotes what it refuses.
        call.secrets(key.map(str::to_owned)).send().await?;
        Ok(name.to_owned())
    }

    async fn candidates(&self, cloud: &Cloud, run: &Run) -> Result<Vec<String>, Failure> {
        let name = text(&run.instance.properties, "name").unwrap_or_default();
        if public_key(&run.instance).is_none() || !run.instance.data.contains_key(OWNER) {
            return Ok(Vec::new());
        }
        Ok(Vec::from_iter(self.show(cloud, name, &run.instance).await?.map(|_| name.to_owned())))
    }

    async fn show(&self, cloud: &Cloud, id: &str, it: &Instance) -> Result<Option<Value>, Failure> {
        let owner = other_owner(cloud, it).await?;
        let call = of_user(cloud.get(Compute, &Self::COLLECTION.at(&[id])), owner.as_deref());
        let body = match (call.json_if_present().await, owner) {
            (Err(failure), Some(owner)) if failure.kind == "Forbidden" => {
                return Err(out_of_reach(id, &format!("belongs to the user {owner}")));
            }
            (body, _) => body?,
        };
        let is_ours = |keypair: &Value| {
            let shown = keypair[PUBLIC_KEY].as_str().map(key_itself);
            public_key(it).is_none_or(|key| shown == Some(key_itself(key)))
        };
        let keypair = body.map(|body| body["keypair"].clone()).filter(is_ours);
        let knows_owner = it.data.contains_key(OWNER) || text(&it.properties, "user").is_some();
        if keypair.is_none() && !knows_owner && !it.attributes.is_empty() {
            return Err(out_of_reach(id, "is not among yours, and its owner is not on record"));
        }
        Ok(keypair)
    }

    async fn remove(
        &self,
        cloud: &Cloud,
        id: &str,
        run: &mut Run,
        keypair: &Value,
    ) -> Result<Step, Failure> {
        // If the reply is lost, the next step must know whose keypair it misses.
        record_owner(&mut run.instance, keypair);
        let owner = other_owner(cloud, &run.instance).await?;
        let call = cloud.delete(Compute, &Self::COLLECTION.at(&[id]));
        of_user(call, owner.as_deref()).send_if_present().await.map(|_| Step::Done)
    }

    async fn fixed(
        &self,
        cloud: &Cloud,
        keypair: &Value,
        held: &mut Held,
        wanted: &Map,
    ) -> Result<Map, Failure> {
        record_owner(&mut held.instance, keypair);
        let mut actual = fields([(PUBLIC_KEY, &keypair[PUBLIC_KEY])]);
        // Any pair will do, unless its private key is wanted and was not kept.
        if !saves_key(wanted) || held.instance.data.contains_key(PRIVATE_KEY) {
            actual.extend(as_wanted(wanted, &["save_private_key"]));
            if text(wanted, PUBLIC_KEY).is_none() {
                actual.extend(as_wanted(wanted, &[PUBLIC_KEY]));
            }
        }
        if let Some(user) = text(wanted, "user").filter(|_| !is_unknown(value(wanted, "user")))
            && text(&held.instance.properties, "user") != Some(user)
            && keypair["user_id"] == cloud.keystone_id("user", user).await?
        {
            actual.extend(as_wanted(wanted, &["user"]));
        }
        Ok(actual)
    }

    fn shows_secrets(&self, properties: &Map) -> bool {
        saves_key(properties)
    }

    fn collide(&self, held: &Map, wanted: &Map) -> bool {
        held.get("name") == wanted.get("name")
    }
}

fn saves_key(properties: &Map) -> bool {
    value(properties, "save_private_key") == true && text(properties, "public_key").is_none()
}

/// An SSH key without its comment, which Nova need not keep.
fn key_itself(text: &str) -> String {
    let words = if text.trim_start().starts_with("-----") { usize::MAX } else { 2 };
    Vec::from_iter(text.split_whitespace().take(words)).join(" ")
}

fn public_key(instance: &Instance) -> Option<&str> {
    let Instance { data, attributes, properties, .. } = instance;
    [data, attributes, properties].into_iter().find_map(|it| text(it, PUBLIC_KEY))
}

fn record_owner(instance: &mut Instance, keypair: &Value) {
    if keypair["user_id"].is_string() {
        instance.data.insert(OWNER.to_owned(), keypair["user_id"].clone());
    }
}

/// The id of its user. An adopted keypair that names none can only be looked for among the caller's.
async fn owner(cloud: &Cloud, instance: &Instance) -> Result<String, Failure> {
    match (text(&instance.data, OWNER), text(&instance.properties, "user")) {
        (Some(id), _) => Ok(id.to_owned()),
        (None, Some(user)) => cloud.keystone_id("user", user).await,
        (None, None) => Ok(cloud.identity().await?.user_id),
    }
}

/// Its user, unless that is the caller.
async fn other_owner(cloud: &Cloud, instance: &Instance) -> Result<Option<String>, Failure> {
    let (owner, caller) = (owner(cloud, instance).await?, cloud.identity().await?.user_id);
    Ok((owner != caller).then_some(owner))
}

fn of_user<'a>(call: Call<'a>, user: Option<&str>) -> Call<'a> {
    user.into_iter().fold(call, |call, id| call.query("user_id", id))
}

fn out_of_reach(name: &str, why: &str) -> Failure {
    let message = format!(
        "The stack's keypair {name} {why}. Only its owner or an administrator can see or delete it, \
         and no key of yours was touched. Have the owner do this, or {WAY_OUT}"
    );
    Failure::new("Forbidden", message)
}
