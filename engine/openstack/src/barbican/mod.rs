//! Barbican's types. An object's id is its URL, and nothing in it can be changed.

mod container;
mod order;
mod secret;

use std::sync::Arc;

use settle_resources::{Fields, Property, Provider, Result};
use settle_template::Value;

use crate::client::{BARBICAN, Cloud, Collection};
use crate::properties::formatted;

pub(super) fn types() -> Vec<Arc<dyn Provider>> {
    vec![
        container::certificate().into(),
        container::generic().into(),
        container::rsa().into(),
        order::resource_type().into(),
        secret::resource_type().into(),
    ]
}

/// What describes a secret, whether it is stored or ordered.
fn key_properties() -> [Property; 3] {
    [
        formatted("expiration", "expiration").about("When Barbican stops giving it out."),
        Property::string("algorithm").about("The algorithm that it is for."),
        Property::string("mode").about("That algorithm's mode."),
    ]
}

/// A secret's contents: as they are if that is text, and otherwise in base64.
async fn payload(cloud: &Cloud, reference: &str) -> Result<Value> {
    let secret = Collection::SECRETS.show(cloud, reference).await?.unwrap_or_default();
    let Some(form) = secret.field("content_types").field("default").text() else {
        return Ok(Value::Null);
    };
    let call = cloud.get(BARBICAN, &Collection::SECRETS.at(&[reference, "payload"]));
    let reply = call.header("Accept", form).reply_if_present().await?;
    let text = |bytes| {
        String::from_utf8(bytes).unwrap_or_else(|it| {
            base64::Engine::encode(&base64::prelude::BASE64_STANDARD, it.as_bytes())
        })
    };
    Ok(reply.map(|reply| text(reply.body)).into())
}
