//! `OS::Zaqar::Queue`. Its id is its name, and its metadata holds the marker until that is stored.

use async_trait::async_trait;
use reqwest::{Method, StatusCode};
use serde_json::json;
use settle_resources::{Claim, Descriptor, Fields, Instance, Property, Result, Run, Step};
use settle_template::{Constraint, Map, Value};

use crate::client::{Collection, MAX_QUEUE_NAME, ZAQAR};
use crate::properties::fixed_name;
use crate::shape::link::taken;
use crate::shape::object::{Api, Created, Hooks, Object, Proof, added_keys, among};
use crate::shape::steps::{generated_name, is_due, physical_id, was_given};

pub(super) const NAME: &str = "OS::Zaqar::Queue";
const METADATA: &str = "metadata";
const MARKER: &str = "settle_marker";

pub(super) fn resource_type() -> Object {
    let descriptor = Descriptor::new(NAME, "A queue of messages.")
        .properties([
            fixed_name().constraint(Constraint::length(None, Some(MAX_QUEUE_NAME))),
            Property::map(METADATA).about("Its settings, and keys of your own.").updatable(),
        ])
        .attributes([("queue_id", "Its name."), ("href", "Where Zaqar serves it.")]);
    Object::new(Collection::QUEUES, descriptor).known_by(&["name"]).hooks(Queue)
}

fn name(run: &Run) -> String {
    run.property("name").text().map_or_else(|| generated_name(run, MAX_QUEUE_NAME), str::to_owned)
}

struct Queue;

#[async_trait]
impl Hooks for Queue {
    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        Proof::marker(MARKER, run, Some(Value::Null))
    }

    /// Zaqar's own create would take over a queue that is there, with its messages.
    async fn create(&self, api: &Api<'_>, run: &Run) -> Result<Created> {
        let (name, mut metadata) = (name(run), run.property(METADATA).value().clone());
        metadata[MARKER] = run.marker.as_str().into();
        let reply = api.call(Method::PUT, &[&name]).body(metadata).reply_if_present().await?;
        let is_new = reply.is_some_and(|reply| reply.status == StatusCode::CREATED);
        match is_new || !self.candidates(api, run).await?.is_empty() {
            true => Ok(name.into()),
            false => Err(taken("queue", &name)),
        }
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        let queue = self.show(api, &name(run), &run.instance).await?;
        Ok(Vec::from_iter(queue.filter(|queue| queue[METADATA][MARKER] == run.marker)))
    }

    /// Zaqar shows metadata for any name, so only its list tells whether a queue exists.
    async fn show(&self, api: &Api<'_>, id: &str, _: &Instance) -> Result<Option<Value>> {
        if api.having("name", &id.into()).await?.is_empty() {
            return Ok(None);
        }
        let metadata = api.call(Method::GET, &[id]).json_if_present().await?;
        Ok(metadata.map(|metadata| json!({"id": id, METADATA: metadata})))
    }

    async fn change(&self, _: &Api<'_>, _: &Run, _: &Value) -> Result<Value> {
        Ok(Value::Null)
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, queue: &mut Value) -> Result<Step> {
        let (held, wanted) = (queue.field(METADATA), run.property(METADATA));
        let path = |key: &str| format!("/metadata/{}", key.replace('~', "~0").replace('/', "~1"));
        let dropped = held.entries().filter(|(key, _)| {
            wanted.value().get(key).is_none() && (*key == MARKER || was_given(run, METADATA, key))
        });
        let changed =
            wanted.entries().filter(|(key, it)| is_due(run, METADATA) && held.value()[key] != **it);
        let patch = Vec::from_iter(
            (dropped.map(|(key, _)| json!({"op": "remove", "path": path(key)}))).chain(
                changed.map(|(key, it)| json!({"op": "add", "path": path(key), "value": it})),
            ),
        );
        if !patch.is_empty() {
            let call = api.call(Method::PATCH, &[&physical_id(&run.instance)?]).body(patch.into());
            call.header("Content-Type", "application/openstack-messaging-v2.0-json-patch")
                .send()
                .await?;
        }
        Ok(Step::Done)
    }

    async fn deleted_with(&self, api: &Api<'_>, id: &str) -> Result<Vec<String>> {
        let stats = api.call(Method::GET, &[id, "stats"]).json_if_present().await?;
        let count = stats.and_then(|it| it["messages"]["total"].as_u64()).filter(|it| *it > 0);
        Ok(Vec::from_iter(count.map(|count| format!("its messages ({count})"))))
    }

    async fn drift(&self, _: &Api<'_>, instance: &Instance, queue: &Value) -> Result<Map> {
        let (held, wanted) = (&queue[METADATA], instance.property(METADATA));
        let own = wanted.entries().filter_map(|(key, _)| Some((key, held.get(key)?.clone())));
        let differs = wanted.entries().any(|(key, it)| held[key] != *it);
        Ok(Map::from_iter(differs.then(|| (METADATA.to_owned(), own.collect()))))
    }

    async fn undeclared(&self, _: &Api<'_>, me: &Instance, queue: &Value) -> Result<Vec<Claim>> {
        // Zaqar shows all of its own settings, which begin so.
        let added = added_keys(&queue[METADATA], me.property(METADATA)).into_iter();
        Ok(added.filter(|key| !key.starts_with('_')).map(|key| among(&key, METADATA)).collect())
    }

    async fn attribute(&self, api: &Api<'_>, queue: &Value, name: &str) -> Result<Value> {
        let id = queue.field("id").str();
        Ok(match name {
            "href" => api.cloud.url(ZAQAR, &Collection::QUEUES.at(&[id])).await?.as_str().into(),
            _ => id.into(),
        })
    }
}
