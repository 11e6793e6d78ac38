//! `OS::Zaqar::SignedQueueURL`. Zaqar only signs it and keeps nothing, so there is nothing to delete.

use std::time::{Duration, UNIX_EPOCH};

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Adoption, Context, Descriptor, Exported, Extensions, Failure, Field, Fields, Instance,
    Property, Provider, Result, Run, SecretFlow, Step,
};
use settle_template::{Map, Value, python, select};

use crate::client::{Cloud, Collection, ZAQAR};
use crate::properties::one_of;
use crate::shape::in_service;
use crate::shape::steps::name;

/// The fields of Zaqar's answer, which its data holds under the same keys. Stored names.
const TEXTS: [&str; 3] = ["signature", "expires", "project"];
const LISTS: [&str; 2] = ["paths", "methods"];
/// The last second of the year 9999, after which a time cannot be written.
const LATEST: Duration = Duration::from_secs(253_402_300_799);

pub(super) struct SignedUrl(Descriptor);

impl SignedUrl {
    pub(super) fn new() -> Self {
        let about = "A signature that opens a queue to whoever has it, until it expires.";
        let descriptor = Descriptor::new("OS::Zaqar::SignedQueueURL", about)
            .properties([
                Property::string("queue").about("The queue.").required(),
                Property::list("paths").about("The parts of it that are opened; else messages."),
                Property::integer("ttl").about("The seconds that it lasts; else a day."),
                Property::list_of("methods", one_of("", ["GET", "DELETE", "PATCH", "POST", "PUT"]))
                    .about("The methods that it allows; else GET."),
            ])
            .attributes([
                ("signature", "The signature."),
                ("expires", "When it expires."),
                ("paths", "The paths that it opens."),
                ("methods", "The methods that it allows."),
                ("project", "The id of the queue's project."),
                ("query_str", "All of these, as a query for a URL."),
            ])
            .secrets(SecretFlow::makes(["signature", "query_str"]).keeps("signature"));
        Self(in_service(ZAQAR, Descriptor { carries_marker: false, ..descriptor }))
    }
}

#[async_trait]
impl Provider for SignedUrl {
    fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions { adoption: self, ..Extensions::NONE }
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let given = LISTS.into_iter().filter(|key| run.property(key).is_set());
        let mut body =
            Map::from_iter(given.map(|key| (key.into(), run.property(key).value().clone())));
        if let Some(ttl) = run.property("ttl").count().filter(|ttl| *ttl > 0) {
            let end = UNIX_EPOCH + run.now.saturating_add(Duration::from_secs(ttl)).min(LATEST);
            body.insert(
                "expires".into(),
                humantime::format_rfc3339_seconds(end).to_string().into(),
            );
        }
        let cloud = Cloud::of_tree(cx).await?;
        let call =
            cloud.post(ZAQAR, &Collection::QUEUES.at(&[run.property("queue").str(), "share"]));
        let signed = call.body(body.into()).json().await?;
        let kept = TEXTS.into_iter().chain(LISTS);
        run.instance.data.extend(kept.map(|key| (key.to_owned(), signed[key].clone())));
        run.instance.physical_id = Some(name(run));
        Ok(Step::Done)
    }

    async fn attribute(&self, _: &dyn Context, me: &Instance, path: &[Value]) -> Result<Value> {
        let text = |key| me.data.field(key).str().to_owned();
        let joined =
            |key| Vec::from_iter(me.data.field(key).list().iter().map(python::to_text)).join(",");
        let query = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs([
                ("signature", text("signature")),
                ("expires", text("expires")),
                ("paths", joined("paths")),
                ("methods", joined("methods")),
                ("project_id", text("project")),
                ("queue_name", me.property("queue").str().to_owned()),
            ])
            .finish();
        let mut all = json!(me.data);
        all["query_str"] = query.into();
        Ok(select(&all, path))
    }
}

/// Heat keeps each list as JSON text.
impl Adoption for SignedUrl {
    fn export(&self, instance: &Instance) -> Map {
        Field::from(&json!(instance.data)).text_map()
    }

    fn import(&self, instance: &mut Instance, exported: Exported<'_>) -> Result<()> {
        for key in TEXTS {
            instance.data.insert(key.to_owned(), exported.data.field(key).value().clone());
        }
        for key in LISTS {
            let list = serde_json::from_str(exported.data.field(key).text().unwrap_or("[]"));
            let list = list.map_err(|_| Failure::invalid(format!("{key} is not JSON")))?;
            instance.data.insert(key.to_owned(), list);
        }
        Ok(())
    }
}
