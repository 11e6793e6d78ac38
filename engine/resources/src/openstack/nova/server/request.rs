//! From a server's properties to Nova's fields.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use settle_template::{Map, Value, python};

use crate::openstack::Cloud;
use crate::openstack::client::{Object, Service};
use crate::openstack::given::is_set;
use crate::openstack::lookup::{Collection, items};
use crate::openstack::steps::{generated_name, tag_set, text, value};
use crate::{Failure, Run};

/// Heat's limit, which leaves room for a domain within a host name's 63.
const MAX_NAME_CHARS: usize = 53;

/// Properties that go to Nova as they are, and their fields.
const PLAIN: [(&str, &str); 5] = [
    ("admin_pass", "adminPass"),
    ("availability_zone", "availability_zone"),
    ("config_drive", "config_drive"),
    ("diskConfig", "OS-DCF:diskConfig"),
    ("key_name", "key_name"),
];

/// Asks Nova for the server.
pub(super) async fn boot(cloud: &Cloud, run: &Run) -> Result<Object, Failure> {
    let properties = &run.instance.properties;
    let named = |key| text(properties, key).unwrap_or_default();
    let (image, flavor, networks) = tokio::try_join!(
        Collection::IMAGES.resolve(cloud, named("image")),
        Collection::FLAVORS.resolve(cloud, named("flavor")),
        networks(cloud, properties),
    )?;
    let mut server = json!({
        "name": name(run),
        "imageRef": image,
        "flavorRef": flavor,
        "networks": networks,
        "metadata": metadata(properties),
        "tags": tags(run),
    });
    for (key, field) in PLAIN {
        if is_set(value(properties, key)) {
            server[field] = value(properties, key).clone();
        }
    }
    let groups = items(value(properties, "security_groups")).iter().filter(|group| is_set(group));
    let groups = Vec::from_iter(groups.map(|group| json!({"name": group})));
    if !groups.is_empty() {
        server["security_groups"] = groups.into();
    }
    let user_data = text(properties, "user_data").map(|data| BASE64_STANDARD.encode(data));
    if let Some(user_data) = &user_data {
        server["user_data"] = user_data.as_str().into();
    }
    let mut body = json!({"server": server});
    if is_set(value(properties, "scheduler_hints")) {
        body["os:scheduler_hints"] = value(properties, "scheduler_hints").clone();
    }
    // Nova quotes a value that it refuses, and nobody else would know a secret in base64.
    let secrets = user_data.into_iter().chain(text(properties, "admin_pass").map(str::to_owned));
    cloud.post(Service::Compute, &["servers"]).body(body).secrets(secrets).object("server").await
}

pub(super) fn name(run: &Run) -> String {
    text(&run.instance.properties, "name")
        .map_or_else(|| generated_name(run, MAX_NAME_CHARS), str::to_owned)
}

pub(super) fn metadata(properties: &Map) -> Map {
    let as_text = |item: &Value| {
        if item.is_string() { item.clone() } else { python::to_json(item, false).into() }
    };
    let entries = value(properties, "metadata").as_object().into_iter().flatten();
    entries.map(|(key, item)| (key.clone(), as_text(item))).collect()
}

/// The template's tags, and the marker.
pub(super) fn tags(run: &Run) -> BTreeSet<&str> {
    let mut tags = tag_set(value(&run.instance.properties, "tags"));
    tags.insert(&run.marker);
    tags
}

async fn networks(cloud: &Cloud, properties: &Map) -> Result<Value, Failure> {
    let mut cards = Vec::new();
    for entry in items(value(properties, "networks")).iter().filter_map(Value::as_object) {
        if let Some(choice) = text(entry, "allocate_network") {
            return Ok(choice.into());
        }
        let mut card = match (text(entry, "port"), text(entry, "network").unwrap_or_default()) {
            (Some(port), _) => json!({"port": Collection::PORTS.resolve(cloud, port).await?}),
            (None, network) => json!({"uuid": Collection::NETWORKS.resolve(cloud, network).await?}),
        };
        for key in ["fixed_ip", "tag"] {
            if let Some(text) = text(entry, key) {
                card[key] = text.into();
            }
        }
        cards.push(card);
    }
    Ok(if cards.is_empty() { "auto".into() } else { cards.into() })
}
