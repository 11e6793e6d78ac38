//! `OS::Nova::HostAggregate`. Its name is the marker until its id is stored.

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Map, Value, python};

use crate::openstack::Cloud;
use crate::openstack::client::Service::Compute;
use crate::openstack::given::unsupported;
use crate::openstack::lifecycle::{Object, is_due, surplus, text_map, text_set};
use crate::openstack::lookup::Collection;
use crate::openstack::steps::{text, value};
use crate::{Failure, Finding, Instance, Property, Run, Schema, Step, is_unknown};

/// A field, which Nova also shows among the metadata.
const ZONE: &str = "availability_zone";

pub(super) struct HostAggregate;

#[async_trait]
impl Object for HostAggregate {
    const COLLECTION: Collection =
        Collection::new(Compute, &["os-aggregates"], "aggregate", "aggregates");
    const ROLE: Option<&'static str> = Some("admin");

    fn schema(&self) -> Schema {
        Schema::new("OS::Nova::HostAggregate", "A set of compute hosts. For administrators.")
            .properties([
                Property::string("name").about("Its name.").required().updatable(),
                Property::string(ZONE).about("The zone that its hosts make up.").updatable(),
                Property::list_of("hosts", Property::string(""))
                    .about("The names of its hosts.")
                    .updatable(),
                Property::map("metadata")
                    .about("Keys and values for the scheduler.")
                    .default(Map::new())
                    .updatable(),
            ])
    }

    async fn make(&self, cloud: &Cloud, run: &mut Run) -> Result<String, Failure> {
        let fields = json!({"name": run.marker, ZONE: text(&run.instance.properties, ZONE)});
        let call = cloud.post(Compute, Self::COLLECTION.path).body(json!({"aggregate": fields}));
        Ok(id_of(&call.json().await?["aggregate"]))
    }

    async fn candidates(&self, cloud: &Cloud, run: &Run) -> Result<Vec<String>, Failure> {
        Ok(Self::COLLECTION.having(cloud, "name", &run.marker).await?.iter().map(id_of).collect())
    }

    async fn show(&self, cloud: &Cloud, id: &str, _: &Instance) -> Result<Option<Value>, Failure> {
        let body = cloud.get(Compute, &Self::COLLECTION.at(&[id])).json_if_present().await?;
        Ok(body.map(|body| body["aggregate"].clone()))
    }

    async fn shape(
        &self,
        cloud: &Cloud,
        id: &str,
        run: &mut Run,
        it: &Value,
    ) -> Result<Step, Failure> {
        let properties = &run.instance.properties;
        self.foresee(cloud, run, it).await?;
        let held = text_set(&it["hosts"]);
        let wanted =
            if is_due(run, "hosts") { text_set(value(properties, "hosts")) } else { held.clone() };
        // Hosts leave first and join last, since a host can be in only one zone.
        for host in held.difference(&wanted) {
            act(cloud, id, json!({"remove_host": {"host": host}})).await?;
        }
        let fields = Map::from_iter(["name", ZONE].into_iter().filter_map(|key| {
            let wanted = text(properties, key)?;
            ((is_due(run, key) || it[key] == run.marker) && it[key] != wanted)
                .then(|| (key.to_owned(), wanted.into()))
        }));
        if !fields.is_empty() {
            let call = cloud.put(Compute, &Self::COLLECTION.at(&[id]));
            call.body(json!({"aggregate": fields})).send().await?;
        }
        let (had, mut metadata) = (own_metadata(it, properties), text_map(properties, "metadata"));
        if is_due(run, "metadata") && had.as_object() != Some(&metadata) {
            metadata
                .extend(surplus(&had, &metadata).into_iter().map(|key| (key.into(), Value::Null)));
            act(cloud, id, json!({"set_metadata": {"metadata": metadata}})).await?;
        }
        for host in wanted.difference(&held) {
            act(cloud, id, json!({"add_host": {"host": host}})).await?;
        }
        Ok(Step::Done)
    }

    async fn remove(
        &self,
        cloud: &Cloud,
        id: &str,
        _: &mut Run,
        it: &Value,
    ) -> Result<Step, Failure> {
        for host in text_set(&it["hosts"]) {
            let call = cloud.post(Compute, &Self::COLLECTION.at(&[id, "action"]));
            call.body(json!({"remove_host": {"host": host}})).send_if_present().await?;
        }
        cloud.delete(Compute, &Self::COLLECTION.at(&[id])).send_if_present().await?;
        Ok(Step::Done)
    }

    async fn foresee(&self, _: &Cloud, run: &Run, it: &Value) -> Result<Finding, Failure> {
        let (properties, has_zone) = (&run.instance.properties, |it: &Value| it[ZONE].is_string());
        let metadata = value(properties, "metadata");
        if is_due(run, ZONE)
            && has_zone(it)
            && text(properties, ZONE).is_none()
            && !has_zone(metadata)
            && !is_unknown(metadata)
        {
            return Err(unsupported("Nova cannot take an aggregate's availability_zone away"));
        }
        Ok(Finding::Usable)
    }

    fn actual(&self, it: &Value, properties: &Map) -> Value {
        let metadata = own_metadata(it, properties);
        json!({"name": it["name"], ZONE: it[ZONE], "hosts": it["hosts"], "metadata": metadata})
    }
}

/// An aggregate's id is a number.
fn id_of(aggregate: &Value) -> String {
    python::to_text(&aggregate["id"])
}

/// The metadata, without the zone unless the template puts that there itself.
fn own_metadata(aggregate: &Value, properties: &Map) -> Value {
    let mut metadata = aggregate["metadata"].as_object().cloned().unwrap_or_default();
    metadata.retain(|key, _| key != ZONE || value(properties, "metadata").get(ZONE).is_some());
    metadata.into()
}

async fn act(cloud: &Cloud, id: &str, action: Value) -> Result<(), Failure> {
    cloud.post(Compute, &HostAggregate::COLLECTION.at(&[id, "action"])).body(action).send().await
}
