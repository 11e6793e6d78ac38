//! The life of a plain Neutron object.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Map, Partial, Value, select};

use super::entity::Entity;
use super::request::{self, MARKER};
use crate::openstack::Cloud;
use crate::openstack::client::Service::Network;
use crate::openstack::lookup::oldest_first;
use crate::openstack::steps::{self, physical_id, tag_set, value};
use crate::{
    Before, Change, Context, Failure, Instance, ResourceType, Run, Schema, Sibling, Siblings, Step,
};

/// The progress of an update that has sent its changes.
const SENT: &str = "sent";

pub(super) struct Lifecycle<E> {
    entity: E,
    schema: Schema,
}

impl<E: Entity> Lifecycle<E> {
    pub(super) fn of(entity: E) -> Arc<dyn ResourceType> {
        Arc::new(Self { schema: entity.schema(), entity })
    }

    async fn existing(cloud: &Cloud, id: &str) -> Result<Value, Failure> {
        E::COLLECTION.show(cloud, id).await?.ok_or_else(|| steps::vanished(E::COLLECTION.one, id))
    }

    /// Sets the tags, which a create cannot carry, and waits for the object to be built.
    async fn settle(&self, cloud: &Cloud, run: &mut Run, object: &Value) -> Result<Step, Failure> {
        let tags = tag_set(value(&run.instance.properties, "tags"));
        if (!tags.is_empty() || steps::is_changed(run, "tags")) && tags != tag_set(&object["tags"])
        {
            let id = physical_id(&run.instance)?;
            cloud
                .put(Network, &E::COLLECTION.at(&[&id, "tags"]))
                .body(json!({"tags": tags}))
                .send()
                .await?;
        }
        match object["status"].as_str() {
            None | Some("ACTIVE" | "DOWN" | "N/A") => {
                Ok(steps::done(run, self.attributes_of(object)))
            }
            Some("BUILD") => Ok(steps::wait(run, format!("the {} to be built", E::COLLECTION.one))),
            Some(status) => Err(steps::in_error(status, "Unknown")),
        }
    }

    fn attributes_of(&self, object: &Value) -> Map {
        let stored = self
            .schema
            .attributes
            .iter()
            .map(|attribute| attribute.name)
            .filter(|name| !E::LIVE.contains(name));
        stored.map(|name| (name.to_owned(), object[name].clone())).collect()
    }
}

#[async_trait]
impl<E: Entity> ResourceType for Lifecycle<E> {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn acts_outside(&self) -> bool {
        true
    }

    fn service(&self) -> Option<&'static str> {
        Some(Network.catalog_type())
    }

    fn validate(&self, properties: &Partial) -> Result<(), Failure> {
        request::validate_value_specs(&self.schema, properties.into())?;
        self.entity.validate(properties.into())
    }

    fn hidden_dependencies(&self, me: Sibling<'_>, siblings: &Siblings<'_>) -> Vec<String> {
        self.entity.hidden_dependencies(me, siblings)
    }

    fn change(&self, before: Before<'_>, properties: &Map) -> Result<Change, Failure> {
        if self.entity.always_replaces(properties) {
            return Ok(Change::Replace);
        }
        steps::change(&self.schema, before, properties)
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let cloud = cx.cloud().await?;
        let collection = E::COLLECTION;
        let (id, object) = match &run.instance.physical_id {
            Some(id) => (id.clone(), None),
            None => {
                let body = request::creation(&self.entity, &self.schema, &cloud, run).await?;
                let call = cloud.post(Network, collection.path).body(json!({collection.one: body}));
                match call.object(collection.one).await {
                    Ok(made) => (made.id, Some(made.fields)),
                    Err(refusal) => (steps::own_or(refusal, self.find(cx, run)).await?, None),
                }
            }
        };
        run.instance.physical_id = Some(id.clone());
        let object = match object {
            Some(object) => object,
            None => Self::existing(&cloud, &id).await?,
        };
        self.settle(&cloud, run, &object).await
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let cloud = cx.cloud().await?;
        let collection = E::COLLECTION;
        let Some(id) = run.instance.physical_id.clone() else { return Ok(Step::Replace) };
        let Some(mut object) = collection.show(&cloud, &id).await? else {
            return Ok(Step::Replace);
        };
        if run.progress != SENT {
            if object["status"] == "ERROR" {
                return Ok(Step::Replace);
            }
            let body = request::update(&self.entity, &self.schema, &cloud, run).await?;
            if !body.is_empty() {
                let call =
                    cloud.put(Network, &collection.at(&[&id])).body(json!({collection.one: body}));
                object = call.object(collection.one).await?.fields;
            }
            run.progress = SENT.into();
        }
        self.settle(&cloud, run, &object).await
    }

    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let cloud = cx.cloud().await?;
        let id = physical_id(&run.instance)?;
        let path = E::COLLECTION.at(&[&id]);
        // Some plug-ins answer before they have done it.
        let remains = cloud.delete(Network, &path).send_if_present().await?
            && cloud.get(Network, &path).send_if_present().await?;
        Ok(if remains {
            steps::wait(run, format!("the {} to go", E::COLLECTION.one))
        } else {
            Step::Done
        })
    }

    async fn find(&self, cx: &dyn Context, run: &Run) -> Result<Vec<String>, Failure> {
        let marked = E::COLLECTION.having(&*cx.cloud().await?, MARKER, &run.marker).await?;
        Ok(oldest_first(marked, "created_at"))
    }

    fn hands_over(&self, held: &Map, wanted: &Map) -> bool {
        self.entity.hands_over(held, wanted)
    }

    async fn release(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        self.entity.release(&*cx.cloud().await?, run).await
    }

    async fn reclaim(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        self.entity.reclaim(&*cx.cloud().await?, run).await
    }

    async fn read_attributes(&self, cx: &dyn Context, run: &Run) -> Result<Map, Failure> {
        if let Some(attributes) = steps::kept_attributes(run) {
            return Ok(attributes);
        }
        let object = Self::existing(&*cx.cloud().await?, &physical_id(&run.instance)?).await?;
        Ok(self.attributes_of(&object))
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value, Failure> {
        let mut attributes = instance.attributes.clone();
        if let Some(id) = &instance.physical_id {
            let asked = path.first();
            if asked.is_some_and(|asked| asked == "show") {
                let object = E::COLLECTION.show(&*cx.cloud().await?, id).await?;
                attributes.insert("show".to_owned(), object.into());
            }
            for &name in E::LIVE.iter().filter(|&name| asked.is_none_or(|asked| asked == name)) {
                let live = self.entity.live(&*cx.cloud().await?, id, instance, name).await?;
                attributes.insert(name.to_owned(), live);
            }
        }
        Ok(select(&attributes.into(), path))
    }
}
