//! `OS::Cinder::QoSSpecs` and `OS::Cinder::QoSAssociation`.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use reqwest::Method;
use serde_json::json;
use settle_resources::{
    Claim, Descriptor, Fields, Instance, Observed, Property, Provider, Result, Run, Step,
};
use settle_template::{Map, Value};

use crate::client::lookup::{pluck, unless_missing};
use crate::client::{CINDER, Cloud, Collection};
use crate::properties::fixed_name;
use crate::shape::link::{Link, link};
use crate::shape::object::{Api, Hooks, Object, Proof};
use crate::shape::steps::{all_properties, is_due, physical_id, was_given};

const QOS: Collection = Collection::VOLUME_QOS_SPECS;
const SPECS: &str = "specs";
/// One of the specs holds the marker, until the id is stored.
const MARKER: &str = "settle_marker";
const TYPES: &str = "volume_types";

pub(super) fn specs() -> Object {
    let descriptor = Descriptor::new("OS::Cinder::QoSSpecs", "Limits on the speed of volumes.")
        .properties([
            fixed_name(),
            Property::map(SPECS)
                .about("The limits, in the words of the storage driver.")
                .required()
                .updatable(),
        ])
        .role("admin");
    Object::new(QOS, descriptor)
        .apart([SPECS])
        .additive(SPECS, SPECS)
        .known_by(&["name"])
        .hooks(Specs)
}

struct Specs;

#[async_trait]
impl Hooks for Specs {
    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        Proof::marker(MARKER, run, Some(Value::Null))
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        let mut all = api.call(Method::GET, &[]).list(QOS.many).await?;
        all.retain(|it| it[SPECS][MARKER] == run.marker);
        Ok(all)
    }

    /// Cinder takes `consumer` among the specs, and shows it beside them.
    async fn show(&self, api: &Api<'_>, id: &str, instance: &Instance) -> Result<Option<Value>> {
        let mut shown = api.get(id).await?;
        for it in shown.iter_mut().filter(|_| instance.property(SPECS).field("consumer").is_set()) {
            it[SPECS]["consumer"] = it["consumer"].clone();
        }
        Ok(shown)
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, it: &mut Value) -> Result<Step> {
        let (id, held, mut wanted) = (
            &physical_id(&run.instance)?,
            it.field(SPECS).text_map(),
            run.property(SPECS).text_map(),
        );
        if was_given(run, SPECS, "consumer") {
            wanted.entry("consumer").or_insert("back-end".into());
        }
        if is_due(run, SPECS) && wanted.iter().any(|(key, spec)| held.get(key) != Some(spec)) {
            api.call(Method::PUT, &[id]).wrapping(QOS.one, wanted.clone().into()).send().await?;
        }
        let is_dropped = |key: &&String| {
            *key == MARKER || (!wanted.contains_key(*key) && was_given(run, SPECS, key))
        };
        let keys = Vec::from_iter(held.keys().filter(is_dropped));
        if !keys.is_empty() {
            api.call(Method::PUT, &[id, "delete_keys"]).body(json!({"keys": keys})).send().await?;
        }
        Ok(Step::Done)
    }

    /// Cinder keeps specs that a volume type has, unless it is told to part them.
    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        let call = api.call(Method::DELETE, &[&physical_id(&run.instance)?]).query("force", "true");
        api.delete_by(call, run).await
    }

    async fn drift(&self, api: &Api<'_>, instance: &Instance, it: &Value) -> Result<Map> {
        api.drift_from(instance, json!({SPECS: it[SPECS]})).await
    }
}

pub(super) fn association() -> Arc<dyn Provider> {
    let descriptor =
        Descriptor::new("OS::Cinder::QoSAssociation", "Gives volume types their QoS specs.")
            .properties([
                QOS.property("qos_specs").about("The specs.").required(),
                Property::list_of(TYPES, Collection::VOLUME_TYPES.property(""))
                    .about("The volume types.")
                    .required()
                    .unordered()
                    .updatable(),
            ])
            .role("admin");
    link(CINDER, descriptor.part(), Association)
}

struct Association;

/// The id of the specs, and those of the volume types that have them. Specs that are gone have none.
async fn associated(cloud: &Cloud, properties: &Map) -> Result<(String, BTreeSet<String>)> {
    let id = QOS.resolve(cloud, properties.field("qos_specs").str()).await?;
    let listed = cloud
        .get(CINDER, &QOS.at(&[&id, "associations"]))
        .json_if_present()
        .await?
        .unwrap_or_default();
    Ok((
        id,
        pluck(listed.field("qos_associations").list(), "id")
            .into_iter()
            .map(str::to_owned)
            .collect(),
    ))
}

/// The ids of those of these volume types that exist.
async fn known_types(cloud: &Cloud, names: BTreeSet<String>) -> Result<BTreeSet<String>> {
    let mut ids = BTreeSet::new();
    for name in names {
        ids.extend(unless_missing(Collection::VOLUME_TYPES.resolve(cloud, &name).await)?);
    }
    Ok(ids)
}

/// Gives the specs to the `wanted` types, and takes them from the others that the template has named.
async fn associate(cloud: &Cloud, run: &Run, wanted: BTreeSet<String>) -> Result<Step> {
    let (id, held) = associated(cloud, &run.instance.properties).await?;
    let named = all_properties(run).iter().flat_map(|it| it.field(TYPES).strings()).collect();
    let leaving = &(&known_types(cloud, named).await? & &held) - &wanted;
    for (action, types) in [("disassociate", leaving), ("associate", &wanted - &held)] {
        for kind in types {
            cloud
                .get(CINDER, &QOS.at(&[&id, action]))
                .query("vol_type_id", &kind)
                .with_effects()
                .send()
                .await?;
        }
    }
    Ok(Step::Done)
}

#[async_trait]
impl Link for Association {
    const NOUN: &'static str = "QoS association";

    async fn id(&self, _: &Cloud, instance: &Instance) -> Result<String> {
        Ok(instance.id.clone())
    }

    async fn exists(&self, cloud: &Cloud, instance: &Instance) -> Result<bool> {
        Ok(self.observe(cloud, instance).await? == Observed::Differs(Map::new()))
    }

    async fn reserve(&self, cloud: &Cloud, instance: &mut Instance, is_new: bool) -> Result<()> {
        let (_, held) = associated(cloud, &instance.properties).await?;
        match known_types(cloud, instance.property(TYPES).strings())
            .await?
            .intersection(&held)
            .next()
        {
            Some(kind) if is_new => {
                Err(crate::shape::link::taken("QoS association of the volume type", kind))
            }
            _ => Ok(()),
        }
    }

    async fn connect(&self, cloud: &Cloud, run: &mut Run) -> Result<Step> {
        let mut wanted = BTreeSet::new();
        for name in run.property(TYPES).strings() {
            wanted.insert(Collection::VOLUME_TYPES.resolve(cloud, &name).await?);
        }
        associate(cloud, run, wanted).await
    }

    async fn disconnect(&self, cloud: &Cloud, run: &mut Run, _: &Map) -> Result<Step> {
        Ok(unless_missing(associate(cloud, run, BTreeSet::new()).await)?.unwrap_or(Step::Done))
    }

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        let claim =
            |kind| Claim::new(format!("the QoS specs of the volume type {kind}")).identifying();
        instance.property(TYPES).texts().into_iter().map(claim).collect()
    }

    async fn observe(&self, cloud: &Cloud, instance: &Instance) -> Result<Observed> {
        let Some((_, held)) = unless_missing(associated(cloud, &instance.properties).await)? else {
            return Ok(Observed::Gone);
        };
        let (given, mut left) = (instance.property(TYPES).strings(), Vec::new());
        for name in &given {
            let id = known_types(cloud, [name.clone()].into()).await?;
            left.extend((!id.is_disjoint(&held)).then_some(name));
        }
        Ok(Observed::Differs(Map::from_iter(
            (left.len() < given.len()).then(|| (TYPES.to_owned(), json!(left))),
        )))
    }
}
