//! `OS::Nova::KeyPair`. Its name is its id.
//!
//! But that name is unique only for one user, and others in the project may well have a key of the
//! same name. So the record also has the owner and the public key, and only a keypair with both is
//! the stack's. To have the public key on record before the call, a pair that Nova is to generate
//! is made under the marker's name, and then imported.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Descriptor, Existing, Failure, Fields, Instance, Property, Result, Run, SecretFlow, Step,
    is_unknown,
};
use settle_template::{Constraint, Map, Value};

use crate::client::{Call, Cloud, Collection, Feature, KEYPAIR, NOVA};
use crate::shape::compare::as_wanted;
use crate::shape::object::{Api, Created, Hooks, Object, Proof};
use crate::shape::ownership::WAY_OUT;
use crate::shape::steps::physical_id;

/// Attributes, and keys in the resource's data. Stored names.
const PRIVATE_KEY: &str = "private_key";
const PUBLIC_KEY: &str = "public_key";
/// The key, in the resource's data, of the id of its user. A stored name.
const OWNER: &str = "owner";

const KEYPAIRS: Collection = Collection::new(NOVA, &["os-keypairs"], "keypair", "keypairs");

pub(super) fn resource_type() -> Object {
    let descriptor = Descriptor::new(
        "OS::Nova::KeyPair",
        "A key for logging in to servers. It belongs to a user.",
    )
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
    .provides(KEYPAIR, Some("name"))
    .secrets(SecretFlow::makes([PRIVATE_KEY]).keeps(PRIVATE_KEY));
    Object::new(KEYPAIRS, descriptor).unmarked().exclusive(&["name", "user"]).hooks(KeyPair)
}

struct KeyPair;

#[async_trait]
impl Hooks for KeyPair {
    fn proof(&self, _: &Api<'_>, _: &Run) -> Proof {
        Proof::Unique
    }

    async fn prepare(&self, api: &Api<'_>, run: &mut Run) -> Result<()> {
        let owner = owner(&api.cloud, &run.instance).await?;
        run.instance.data.insert(OWNER.to_owned(), owner.into());
        if public_key(&run.instance).is_some() {
            return Ok(());
        }
        // An earlier try may have left one.
        let path = KEYPAIRS.at(&[&run.marker]);
        api.cloud.delete(NOVA, &path).send_if_present().await?;
        let kind = run.property("type").text().unwrap_or("ssh");
        let call = api.cloud.post(NOVA, KEYPAIRS.path).needs(Feature::GENERATED_KEY);
        let made = call.body(json!({"keypair": {"name": run.marker, "type": kind}})).json().await?;
        api.cloud.delete(NOVA, &path).send_if_present().await?;
        let kept = [PUBLIC_KEY]
            .into_iter()
            .chain(saves_key(&run.instance.properties).then_some(PRIVATE_KEY));
        run.instance.data.extend(kept.map(|key| (key.to_owned(), made["keypair"][key].clone())));
        Ok(())
    }

    async fn create(&self, api: &Api<'_>, run: &Run) -> Result<Created> {
        let (instance, key) = (&run.instance, public_key(&run.instance));
        let name = instance.property("name").str();
        let kind = instance.property("type").text().unwrap_or("ssh");
        let mut keypair = json!({"name": name, "type": kind, "public_key": key});
        if let Some(owner) = other_owner(&api.cloud, instance).await? {
            keypair["user_id"] = owner.into();
        }
        let mut call = api.cloud.post(NOVA, KEYPAIRS.path).body(json!({"keypair": keypair}));
        if name.contains(['@', '.']) {
            call = call.needs(Feature::KEY_NAME);
        }
        // A private key may be given by mistake, and Nova quotes what it refuses.
        call.secrets(key.map(str::to_owned)).send().await?;
        Ok(name.to_owned().into())
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        let name = run.property("name").str();
        if public_key(&run.instance).is_none() || !run.instance.data.contains_key(OWNER) {
            return Ok(Vec::new());
        }
        Ok(Vec::from_iter(self.show(api, name, &run.instance).await?.map(|_| json!({"id": name}))))
    }

    async fn show(&self, api: &Api<'_>, id: &str, it: &Instance) -> Result<Option<Value>> {
        let owner = other_owner(&api.cloud, it).await?;
        let call = of_user(api.cloud.get(NOVA, &KEYPAIRS.at(&[id])), owner.as_deref());
        let body = match (call.json_if_present().await, owner) {
            (Err(failure), Some(owner)) if failure.kind == "Forbidden" => {
                return Err(out_of_reach(id, &format!("belongs to the user {owner}")));
            }
            (body, _) => body?,
        };
        let is_ours = |keypair: &Value| {
            let shown = keypair[PUBLIC_KEY].as_str().map(key_itself);
            // On MySQL, Nova finds a name in any case.
            keypair["name"].as_str().is_none_or(|name| name == id)
                && public_key(it).is_none_or(|key| shown == Some(key_itself(key)))
        };
        let keypair = body.map(|body| body["keypair"].clone()).filter(is_ours);
        let knows_owner = it.data.contains_key(OWNER) || it.property("user").text().is_some();
        if keypair.is_none() && !knows_owner && !it.attributes.is_empty() {
            return Err(out_of_reach(id, "is not among yours, and its owner is not on record"));
        }
        Ok(keypair)
    }

    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        let Some(keypair) = api.show(&run.instance).await? else { return Ok(Step::Done) };
        let id = &physical_id(&run.instance)?;
        // If the reply is lost, the next step must know whose keypair it misses.
        record_owner(&mut run.instance, &keypair);
        let owner = other_owner(&api.cloud, &run.instance).await?;
        let call = api.cloud.delete(NOVA, &KEYPAIRS.at(&[id]));
        of_user(call, owner.as_deref()).send_if_present().await.map(|_| Step::Done)
    }

    async fn actual(
        &self,
        api: &Api<'_>,
        held: &mut Existing,
        keypair: &Value,
        wanted: &Map,
    ) -> Result<Map> {
        record_owner(&mut held.instance, keypair);
        let mut actual = Map::new();
        // Any pair will do, unless its private key is wanted and was not kept.
        if !saves_key(wanted) || held.instance.data.contains_key(PRIVATE_KEY) {
            actual.extend(as_wanted(wanted, &["save_private_key"]));
            if wanted.field(PUBLIC_KEY).text().is_none() {
                actual.extend(as_wanted(wanted, &[PUBLIC_KEY]));
            }
        }
        if let Some(user) =
            wanted.field("user").text().filter(|_| !is_unknown(wanted.field("user").value()))
            && held.instance.property("user").text() != Some(user)
            && keypair["user_id"] == api.cloud.keystone_id("user", user).await?
        {
            actual.extend(as_wanted(wanted, &["user"]));
        }
        Ok(actual)
    }

    fn shows_secret(&self, properties: &Map) -> bool {
        saves_key(properties)
    }
}

fn saves_key(properties: &Map) -> bool {
    properties.field("save_private_key").value() == true
        && properties.field("public_key").text().is_none()
}

/// An SSH key without its comment, which Nova need not keep.
fn key_itself(text: &str) -> String {
    let words = if text.trim_start().starts_with("-----") { usize::MAX } else { 2 };
    Vec::from_iter(text.split_whitespace().take(words)).join(" ")
}

fn public_key(instance: &Instance) -> Option<&str> {
    let Instance { data, attributes, properties, .. } = instance;
    [data, attributes, properties].into_iter().find_map(|it| it.field(PUBLIC_KEY).text())
}

fn record_owner(instance: &mut Instance, keypair: &Value) {
    if keypair["user_id"].is_string() {
        instance.data.insert(OWNER.to_owned(), keypair["user_id"].clone());
    }
}

/// The id of its user. An adopted keypair that names none can only be looked for among the caller's.
async fn owner(cloud: &Cloud, instance: &Instance) -> Result<String> {
    match (instance.data.field(OWNER).text(), instance.property("user").text()) {
        (Some(id), _) => Ok(id.to_owned()),
        (None, Some(user)) => cloud.keystone_id("user", user).await,
        (None, None) => Ok(cloud.identity().await?.user_id),
    }
}

/// Its user, unless that is the caller.
async fn other_owner(cloud: &Cloud, instance: &Instance) -> Result<Option<String>> {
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
