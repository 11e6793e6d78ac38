//! Swift's types.

pub(crate) mod container;
mod signal;
mod signal_handle;

use std::sync::Arc;

use reqwest::Method;
use settle_resources::{Provider, Result};
use settle_template::{Map, Value};

use crate::client::objects::{Place, delete_objects, objects};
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
