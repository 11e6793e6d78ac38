//! From a server's properties to Nova's fields.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use settle_resources::{Context, Fields, Result, Run};
use settle_template::{Map, Value};

use super::{disks, network};
use crate::client::lookup::pluck;
use crate::client::{Call, Cloud, Collection, Feature, NOVA};
use crate::shape::steps::{generated_name, physical_id};

/// Heat's limit, which leaves room for a domain within a host name's 63.
const MAX_NAME_CHARS: usize = 53;

/// Properties that go to Nova as they are, and their fields.
const PLAIN: [(&str, &str); 4] = [
    ("availability_zone", "availability_zone"),
    ("config_drive", "config_drive"),
    ("diskConfig", "OS-DCF:diskConfig"),
    ("key_name", "key_name"),
];

/// Asks Nova for the server, and answers with its id.
pub(super) async fn boot(cx: &dyn Context, cloud: &Cloud, run: &mut Run) -> Result<String> {
    let user_data = user_data(cx, run).await?;
    let properties = &run.instance.properties;
    let (image, flavor) = tokio::try_join!(image(cloud, properties), flavor(cloud, properties))?;
    let mut server = json!({
        "name": name(run),
        "imageRef": image.unwrap_or_default(),
        "flavorRef": flavor,
        "metadata": properties.field("metadata").text_map(),
        "tags": tags(run),
    });
    for (key, field) in PLAIN {
        if properties.field(key).is_set() {
            server[field] = properties.field(key).value().clone();
        }
    }
    let mut groups = Vec::new();
    for group in properties.field("security_groups").strings() {
        groups.push(json!({"name": Collection::SECURITY_GROUPS.resolve(cloud, &group).await?}));
    }
    if !groups.is_empty() {
        server["security_groups"] = groups.into();
    }
    let mut call =
        cloud.post(NOVA, &["servers"]).secrets(add_secrets(properties, user_data, &mut server));
    let mut features = disks::add_to(cloud, properties, &mut server).await?;
    features.extend(server.get("personality").map(|_| Feature::PERSONALITY));
    call = features.into_iter().fold(call.needs(Feature::SERVER), Call::needs);
    let mut body = json!({"server": server});
    if properties.field("scheduler_hints").is_set() {
        body["os:scheduler_hints"] = properties.field("scheduler_hints").value().clone();
    }
    body["server"]["networks"] = network::for_boot(cloud, run).await?;
    Ok(call.body(body).object("server").await?.id)
}

/// Asks Nova to write this image over the server's disk, and perhaps to change its user data.
pub(super) async fn rebuild(
    cx: &dyn Context,
    cloud: &Cloud,
    run: &mut Run,
    image: &str,
    with_user_data: bool,
) -> Result<()> {
    let mut call = cloud.post(NOVA, &["servers", &physical_id(&run.instance)?, "action"]);
    let mut rebuild = json!({"imageRef": image});
    let mut data = None;
    if with_user_data {
        call = call.needs(Feature::REBUILD_USER_DATA);
        (rebuild["user_data"], data) = (Value::Null, user_data(cx, run).await?);
    }
    let properties = &run.instance.properties;
    if properties.field("image_update_policy").value() == "REBUILD_PRESERVE_EPHEMERAL" {
        rebuild["preserve_ephemeral"] = true.into();
    }
    // The guest reads its metadata as it boots.
    rebuild["metadata"] = properties.field("metadata").text_map().into();
    let secrets = add_secrets(properties, data, &mut rebuild);
    call.secrets(secrets).body(json!({"rebuild": rebuild})).send().await
}

/// The user data, as Nova takes it.
async fn user_data(cx: &dyn Context, run: &Run) -> Result<Option<String>> {
    let plain = super::user_data::build(cx, run).await?;
    Ok(plain.map(|data| BASE64_STANDARD.encode(data)))
}

/// Adds the fields that may hold secrets, and answers with their values. Nova quotes a value that
/// it refuses, and nobody else would know a secret in base64.
fn add_secrets(properties: &Map, user_data: Option<String>, fields: &mut Value) -> Vec<String> {
    let files = Vec::from_iter(properties.field("personality").text_map().into_iter().map(|(path, it)| {
        json!({"path": path, "contents": BASE64_STANDARD.encode(it.as_str().unwrap_or_default())})
    }));
    if !files.is_empty() {
        fields["personality"] = files.into();
    }
    let mut secrets = Vec::from_iter(
        pluck(fields.field("personality").list(), "contents").into_iter().map(str::to_owned),
    );
    let password = properties.field("admin_pass").text().map(str::to_owned);
    for (field, secret) in [("user_data", user_data), ("adminPass", password)] {
        if let Some(secret) = secret {
            fields[field] = secret.as_str().into();
            secrets.push(secret);
        }
    }
    secrets
}

pub(super) async fn image(cloud: &Cloud, properties: &Map) -> Result<Option<String>> {
    match properties.field("image").text() {
        Some(image) => Collection::IMAGES.resolve(cloud, image).await.map(Some),
        None => Ok(None),
    }
}

pub(super) async fn flavor(cloud: &Cloud, properties: &Map) -> Result<String> {
    Collection::FLAVORS.resolve(cloud, properties.field("flavor").str()).await
}

pub(super) fn name(run: &Run) -> String {
    run.property("name").text().map_or_else(|| generated_name(run, MAX_NAME_CHARS), str::to_owned)
}

/// The template's tags, and the marker if it has one.
pub(super) fn tags(run: &Run) -> BTreeSet<&str> {
    let mut tags = run.property("tags").texts();
    tags.insert(&run.marker);
    tags.remove("");
    tags
}
