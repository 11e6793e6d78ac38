//! Objects in Swift: those of a container, and the one that a temporary URL opens, with its earlier versions.

use futures::future::try_join_all;
use percent_encoding::percent_decode_str;
use settle_resources::Result;
use url::Url;

use super::lookup::pluck;
use super::{Cloud, SWIFT};

/// Above the most signals that a condition can wait for.
pub(crate) const MAX_SIGNALS: usize = 10_000;
/// What Heat puts into a handle's object at first.
const PLACEHOLDER: &[u8] = b"in progress";

/// Only these names are taken from the URL, and no call goes there.
pub(crate) struct Place {
    pub(crate) container: String,
    pub(crate) object: String,
}

impl Place {
    pub(crate) fn of(url: &str) -> Option<Self> {
        let url = Url::parse(url)
            .ok()
            .filter(|url| url.query_pairs().any(|(key, _)| key == "temp_url_sig"))?;
        let mut names =
            url.path_segments()?.map(|it| percent_decode_str(it).decode_utf8_lossy().into_owned());
        let (object, container) = (names.next_back()?, names.next_back()?);
        Some(Self { container, object })
    }

    /// What has been put there, oldest first.
    pub(crate) async fn bodies(&self, cloud: &Cloud) -> Result<Vec<Vec<u8>>> {
        let names = self.versions(cloud).await?;
        let read = |name: &String| {
            cloud.get(SWIFT, &[&self.container]).object_name(name).reply_if_present()
        };
        let replies = try_join_all(names.iter().map(read)).await?.into_iter().flatten();
        Ok(replies.filter(|it| it.body != PLACEHOLDER).map(|it| it.body.to_vec()).collect())
    }

    /// One step of removing it, and its container if that has nothing else. True once it is gone.
    pub(crate) async fn remove_some(&self, cloud: &Cloud) -> Result<bool> {
        let mut versions = self.versions(cloud).await?;
        // Deleting the object itself would bring back the version before.
        if versions.len() > 1 {
            versions.pop();
        }
        if !versions.is_empty() {
            return delete_objects(cloud, &self.container, &versions).await.map(|()| false);
        }
        // Heat's handles share a container.
        if objects(cloud, &self.container, 1).await?.is_empty() {
            cloud.delete(SWIFT, &[&self.container]).send_if_present().await?;
        }
        Ok(true)
    }

    /// The names of the object's versions, oldest first.
    async fn versions(&self, cloud: &Cloud) -> Result<Vec<String>> {
        let mut names = objects(cloud, &self.container, MAX_SIGNALS).await?;
        let earlier = format!("{:03x}{}/", self.object.len(), self.object);
        names.retain(|name| *name == self.object || name.starts_with(&earlier));
        names.sort_by_key(|name| *name == self.object);
        Ok(names)
    }
}

/// The names of a container's first objects, in order.
pub(crate) async fn objects(cloud: &Cloud, container: &str, limit: usize) -> Result<Vec<String>> {
    let call =
        cloud.get(SWIFT, &[container]).query("format", "json").query("limit", &limit.to_string());
    let listed = call.json_if_present().await?.unwrap_or_default();
    Ok(pluck(listed.as_array().into_iter().flatten(), "name")
        .into_iter()
        .map(str::to_owned)
        .collect())
}

pub(crate) async fn delete_objects(cloud: &Cloud, container: &str, names: &[String]) -> Result<()> {
    let delete =
        |name: &String| cloud.delete(SWIFT, &[container]).object_name(name).send_if_present();
    try_join_all(names.iter().map(delete)).await.map(drop)
}
