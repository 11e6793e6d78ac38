//! Swift's types.

pub(crate) mod container;
mod signal;
mod signal_handle;

use std::sync::Arc;

use reqwest::Method;
use settle_resources::{Provider, Result};
use settle_template::{Map, Value};

use crate::client::lookup::pluck;
use crate::client::{Call, Cloud, SWIFT};

pub(super) fn types() -> Vec<Arc<dyn Provider>> {
    vec![
        container::resource_type().into(),
        Arc::new(signal::Signal::new()),
        Arc::new(signal_handle::Handle::new()),
    ]
}

/// The headers of the account or of a container, by their names in lower case, unless it is gone.
async fn head(cloud: &Cloud, path: &[&str]) -> Result<Option<Value>> {
    let reply = Call::new(cloud, Method::HEAD, SWIFT, path).reply_if_present().await?;
    Ok(reply.map(|reply| {
        let text =
            |(name, value): (&reqwest::header::HeaderName, &reqwest::header::HeaderValue)| {
                (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())
            };
        Map::from_iter(reply.headers.iter().map(text)).into()
    }))
}

/// The names of a container's first objects, in order.
async fn objects(cloud: &Cloud, container: &str, limit: usize) -> Result<Vec<String>> {
    let call =
        cloud.get(SWIFT, &[container]).query("format", "json").query("limit", &limit.to_string());
    let listed = call.json_if_present().await?.unwrap_or_default();
    Ok(pluck(listed.as_array().into_iter().flatten(), "name")
        .into_iter()
        .map(str::to_owned)
        .collect())
}

async fn delete_objects(cloud: &Cloud, container: &str, names: &[String]) -> Result<()> {
    let delete =
        |name: &String| cloud.delete(SWIFT, &[container]).object_name(name).send_if_present();
    futures::future::try_join_all(names.iter().map(delete)).await.map(drop)
}
