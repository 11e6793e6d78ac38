//! `OS::Heat::SwiftSignalHandle`.
//!
//! A handle is a temporary URL for an object in a container of its own, which keeps every version.
//! The key that signs it is that container's, so it opens nothing else in the account.

use async_trait::async_trait;
use aws_lc_rs::hmac;
use percent_encoding::percent_decode_str;
use serde_json::json;
use settle_resources::{
    Adoption, Context, Descriptor, Exported, Extensions, Failure, Fields, Health, Instance,
    Observe, Observed, Provider, Result, Run, SecretFlow, Step,
};
use settle_template::{Map, Value, select};
use url::Url;

use super::{Place, head};
use crate::client::{Cloud, SWIFT};
use crate::shape::in_service;
use crate::shape::steps::{generated_name, store, vanished};

/// The keys, in its data, of its URL and of the key that signs that. Stored names.
const ENDPOINT: &str = "endpoint";
const KEY: &str = "key";
/// The end of 32-bit time, which is as late as every Swift takes.
const EXPIRES: &str = "2147483647";
/// It leaves room in the name of a version, which is longer.
const MAX_NAME_CHARS: usize = 200;
pub(super) struct Handle(Descriptor);

impl Handle {
    pub(super) fn new() -> Self {
        let about = "A URL in Swift, to which a server can send signals without reaching Settle.";
        let descriptor = Descriptor::new("OS::Heat::SwiftSignalHandle", about)
            .attributes([
                (ENDPOINT, "The URL, for a PUT."),
                ("curl_cli", "A command that sends a signal. Add --data-binary for its contents."),
                ("token", "Empty, since the URL needs none."),
            ])
            .secrets(
                SecretFlow::makes([ENDPOINT, "curl_cli", "token"])
                    .keeps(ENDPOINT)
                    .by_reference(true),
            );
        Self(in_service(SWIFT, Descriptor { carries_marker: false, ..descriptor }))
    }
}

fn place(instance: &Instance) -> Option<Place> {
    Place::of(instance.data.field(ENDPOINT).str())
}

fn signed(mut url: Url, name: &str, key: &str) -> Url {
    url.path_segments_mut().iter_mut().for_each(|path| {
        path.pop_if_empty().extend([name, name]);
    });
    let path = percent_decode_str(url.path()).decode_utf8_lossy().into_owned();
    // What a proxy puts before the version is not signed.
    let path = path.find("/v1/").map_or(&*path, |at| &path[at..]);
    let signature = hmac::sign(
        &hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()),
        format!("PUT\n{EXPIRES}\n{path}").as_bytes(),
    );
    url.query_pairs_mut()
        .append_pair("temp_url_sig", &hex::encode(signature))
        .append_pair("temp_url_expires", EXPIRES);
    url
}

#[async_trait]
impl Provider for Handle {
    fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions { observer: self, adoption: self, ..Extensions::NONE }
    }

    /// Nobody else has its name, so that is stored first, and the call can be repeated.
    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let cloud = Cloud::of_tree(cx).await?;
        let Some(name) = &run.instance.physical_id else {
            let (name, mut key) = (generated_name(run, MAX_NAME_CHARS), [0; 32]);
            aws_lc_rs::rand::fill(&mut key)
                .map_err(|_| Failure::new("Error", "There is no source of chance"))?;
            let (key, root) = (hex::encode(key), cloud.root(SWIFT).await?);
            run.instance
                .data
                .insert(ENDPOINT.to_owned(), signed(root, &name, &key).as_str().into());
            run.instance.data.insert(KEY.to_owned(), key.into());
            run.instance.physical_id = Some(name);
            return Ok(store("the container to be made"));
        };
        let call = cloud
            .put(SWIFT, &[name])
            .header("X-Container-Meta-Temp-URL-Key", run.instance.data.field(KEY).str());
        let versions =
            percent_encoding::utf8_percent_encode(name, percent_encoding::NON_ALPHANUMERIC);
        call.header("X-Versions-Location", &versions.to_string()).send().await.map(|()| Step::Done)
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        match self.observe(cx, &run.instance).await? {
            Observed::Gone if run.instance.data.contains_key(KEY) => self.create(cx, run).await,
            Observed::Gone => Ok(Step::Replace),
            _ => Ok(Step::Done),
        }
    }

    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let Some(place) = place(&run.instance) else { return Ok(Step::Done) };
        let is_gone = place.remove_some(&*Cloud::of_tree(cx).await?).await?;
        Ok(if is_gone { Step::Done } else { store("the signals to be deleted") })
    }

    async fn attribute(
        &self,
        _: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value> {
        let url = instance.data.field(ENDPOINT).str();
        let command = format!("curl -i -X PUT '{}'", url.replace('\'', "%27"));
        Ok(select(&json!({ENDPOINT: url, "curl_cli": command, "token": ""}), path))
    }

    async fn reference(&self, _: &dyn Context, instance: &Instance) -> Result<Value> {
        Ok(instance.data.field(ENDPOINT).value().clone())
    }
}

#[async_trait]
impl Observe for Handle {
    async fn observe(&self, cx: &dyn Context, instance: &Instance) -> Result<Observed> {
        let Some(place) = place(instance) else { return Ok(Observed::Gone) };
        let container = head(&*Cloud::of_tree(cx).await?, &[&place.container]).await?;
        Ok(container.map_or(Observed::Gone, |_| Observed::Differs(Map::new())))
    }

    async fn check(&self, cx: &dyn Context, instance: &Instance) -> Result<Health> {
        Ok(match self.observe(cx, instance).await? {
            Observed::Gone => {
                Health::Broken(vanished("container of the handle", &instance.name).message)
            }
            _ => Health::Healthy,
        })
    }
}

impl Adoption for Handle {
    fn export(&self, instance: &Instance) -> Map {
        instance.data.clone()
    }

    fn import(&self, instance: &mut Instance, exported: Exported<'_>) -> Result<()> {
        let known = [ENDPOINT, KEY].map(|key| exported.data.get_key_value(key));
        instance
            .data
            .extend(known.into_iter().flatten().map(|(key, it)| (key.clone(), it.clone())));
        Ok(())
    }
}
