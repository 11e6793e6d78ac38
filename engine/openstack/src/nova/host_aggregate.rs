//! `OS::Nova::HostAggregate`. Its name is the marker until its id is stored.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Claim, Descriptor, Failure, Field, Fields, Finding, Instance, Property, Result, Run, Step,
    is_unknown,
};
use settle_template::{Map, Value};

use crate::client::{COMPUTE_ZONE, Collection, NOVA};
use crate::shape::object::{Api, Hooks, Object};
use crate::shape::steps::{is_due, physical_id, was_given};

const AGGREGATES: Collection = Collection::new(NOVA, &["os-aggregates"], "aggregate", "aggregates");

/// A field, which Nova also shows among the metadata.
const ZONE: &str = "availability_zone";

pub(super) fn resource_type() -> Object {
    let descriptor =
        Descriptor::new("OS::Nova::HostAggregate", "A set of compute hosts. For administrators.")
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
            .role("admin")
            .provides(COMPUTE_ZONE, None);
    Object::new(AGGREGATES, descriptor)
        .apart(["hosts", "metadata"])
        .marked_in("name")
        .unmarked()
        .additive("hosts", "hosts")
        .additive("metadata", "metadata")
        .uniquely_named()
        .hooks(HostAggregate)
}

struct HostAggregate;

#[async_trait]
impl Hooks for HostAggregate {
    fn adjust(&self, body: &mut Map, _: &Run, held: Option<&Value>) -> Result<()> {
        body.retain(|key, _| key != ZONE || held.is_none());
        Ok(())
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, it: &mut Value) -> Result<Step> {
        let (id, properties) = (&physical_id(&run.instance)?, &run.instance.properties);
        let held = it.field("hosts").strings();
        let wanted =
            if is_due(run, "hosts") { properties.field("hosts").strings() } else { held.clone() };
        // Hosts leave first and join last, since a host can be in only one zone.
        for host in held.difference(&wanted).filter(|host| was_given(run, "hosts", host)) {
            api.act(id, json!({"remove_host": {"host": host}})).await?;
        }
        if let Some(zone) =
            properties.field(ZONE).text().filter(|zone| is_due(run, ZONE) && it[ZONE] != *zone)
        {
            api.put(id, json!({ZONE: zone})).await?;
        }
        let (had, mut metadata) =
            (own_metadata(it, properties), properties.field("metadata").text_map());
        if is_due(run, "metadata") && had.as_object() != Some(&metadata) {
            for (key, _) in
                Field::from(&had).entries().filter(|(key, _)| was_given(run, "metadata", key))
            {
                metadata.entry(key).or_insert(Value::Null);
            }
            api.act(id, json!({"set_metadata": {"metadata": metadata}})).await?;
        }
        for host in wanted.difference(&held) {
            api.act(id, json!({"add_host": {"host": host}})).await?;
        }
        Ok(Step::Done)
    }

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        let Some(id) = &instance.physical_id else { return Vec::new() };
        instance.property("hosts").texts().into_iter().map(|host| membership(host, id)).collect()
    }

    /// A host can be in several aggregates, and in only one zone.
    async fn needs(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Claim>> {
        let (zone, hosts) = (run.property(ZONE), run.property("hosts").texts());
        if zone.is_unset() || zone.has_unknown() || hosts.is_empty() {
            return Ok(Vec::new());
        }
        let mut needs = Vec::new();
        for other in api.cloud.get(NOVA, AGGREGATES.path).list(AGGREGATES.many).await? {
            let id = other["id"].to_string();
            if other.field(ZONE).text().is_some_and(|theirs| theirs != zone.str())
                && run.instance.physical_id.as_ref() != Some(&id)
            {
                needs.extend(
                    other
                        .field("hosts")
                        .texts()
                        .intersection(&hosts)
                        .map(|host| membership(host, &id)),
                );
            }
        }
        Ok(needs)
    }

    async fn release(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        let (id, it) =
            (physical_id(&run.instance)?, api.show(&run.instance).await?.unwrap_or_default());
        for host in it
            .field("hosts")
            .texts()
            .into_iter()
            .filter(|host| run.gives_up(&membership(host, &id)))
        {
            api.act(&id, json!({"remove_host": {"host": host}})).await?;
        }
        Ok(Step::Done)
    }

    async fn reclaim(&self, api: &Api<'_>, run: &mut Run, it: &Value) -> Result<Step> {
        self.configure(api, run, &mut it.clone()).await?;
        let (id, it) = (physical_id(&run.instance)?, api.existing(&run.instance).await?);
        for host in run.property("hosts").strings().difference(&it.field("hosts").strings()) {
            api.act(&id, json!({"add_host": {"host": host}})).await?;
        }
        Ok(Step::Done)
    }

    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        let (id, it) =
            (physical_id(&run.instance)?, api.show(&run.instance).await?.unwrap_or_default());
        for host in it.field("hosts").texts() {
            let call = api.cloud.post(NOVA, &AGGREGATES.at(&[&id, "action"]));
            call.body(json!({"remove_host": {"host": host}})).send_if_present().await?;
        }
        api.delete(run).await
    }

    async fn preview(&self, _: &Api<'_>, run: &Run, it: &Value) -> Result<Finding> {
        let (properties, has_zone) = (&run.instance.properties, |it: &Value| it[ZONE].is_string());
        let metadata = properties.field("metadata").value();
        if is_due(run, ZONE)
            && has_zone(it)
            && properties.field(ZONE).text().is_none()
            && !has_zone(metadata)
            && !is_unknown(metadata)
        {
            return Err(Failure::unsupported(
                "Nova cannot take an aggregate's availability_zone away",
            ));
        }
        Ok(Finding::Usable)
    }

    async fn drift(&self, api: &Api<'_>, instance: &Instance, it: &Value) -> Result<Map> {
        let metadata = own_metadata(it, &instance.properties);
        let actual =
            json!({"name": it["name"], ZONE: it[ZONE], "hosts": it["hosts"], "metadata": metadata});
        api.drift_from(instance, actual).await
    }
}

fn membership(host: &str, aggregate: &str) -> Claim {
    Claim::new(format!("the host {host} in the aggregate {aggregate}"))
}

/// The metadata, without the zone unless the template puts that there itself.
fn own_metadata(aggregate: &Value, properties: &Map) -> Value {
    let mut metadata = aggregate["metadata"].as_object().cloned().unwrap_or_default();
    metadata
        .retain(|key, _| key != ZONE || properties.field("metadata").value().get(ZONE).is_some());
    metadata.into()
}
