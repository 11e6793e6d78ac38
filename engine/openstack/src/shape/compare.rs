//! Comparing new properties with an object, and not only with the text that it was made from.
//!
//! A property has not changed if its new value is another spelling of the old one, is what the
//! object has, or leaves the choice open. The record then takes the new spelling, so that the
//! planner and the update both see no change in it.

use std::sync::Arc;

use serde_json::json;
use settle_resources::{
    Before, Change, Context, Descriptor, Existing, Failure, Fields, Finding, Instance, Property,
    Provider, Result, Run,
};
use settle_template::{Map, Value};

use super::restore;
use crate::client::lookup::{NOT_FOUND, is_uuid};
use crate::client::{Cloud, Collection};
use crate::dropped::DROPPED;

/// Gives `held` the spelling of `wanted` wherever the two mean the same. `actual` holds those of
/// the object's properties that the cloud shows.
pub(crate) async fn normalize(
    descriptor: &Descriptor,
    cloud: &Cloud,
    held: &mut Existing,
    wanted: &Map,
    actual: &Map,
) -> Result<()> {
    forget_unused_names(descriptor, cloud, held);
    let settled = names(descriptor, oldest(held));
    for property in &descriptor.properties {
        let (key, new) = (property.name(), wanted.get(property.name()));
        if all(held).all(|it| it.get(key) == new) || wanted.field(key).has_unknown() {
            continue;
        }
        let is_open = property.is_left_open(wanted);
        let same = same_values(descriptor, cloud, property, held, wanted, actual).await?;
        let old = oldest(held).field(key).value().clone();
        if is_open && !property.is_updatable() && !property.canonical(&old).is_null() {
            held.instance.data.entry(DROPPED).or_insert(Value::Null)[key] = old;
        }
        for properties in all_mut(held).filter(|it| is_open || same.contains(it.field(key).value()))
        {
            let properties = Arc::make_mut(properties);
            match new {
                Some(new) => properties.insert(key.to_owned(), new.clone()),
                None => properties.shift_remove(key),
            };
        }
        if all(held).any(|it| it.get(key) != new) {
            refresh_names(descriptor, cloud, key, wanted.field(key).value(), &settled).await?;
        }
    }
    cloud.store_names(&mut held.instance.data);
    Ok(())
}

/// Those of the values that the object may have for a property which mean what `wanted` asks for.
async fn same_values(
    descriptor: &Descriptor,
    cloud: &Cloud,
    property: &Property,
    held: &Existing,
    wanted: &Map,
    actual: &Map,
) -> Result<Vec<Value>> {
    let (key, mut same) = (property.name(), Vec::new());
    let new = meaning(descriptor, cloud, key, wanted.field(key).value()).await?;
    let is_there = match actual.get(key) {
        // The object has none, whatever the property's default is.
        Some(Value::Null) => new.is_null(),
        Some(actual) => meaning(descriptor, cloud, key, actual).await? == new,
        None => false,
    };
    for properties in Vec::from_iter(all(held)) {
        let written = properties.field(key).value();
        let dropped = held.instance.data.field(DROPPED).value().get(key);
        let old = dropped.filter(|_| property.is_left_open(properties)).unwrap_or(written);
        // A name that is not on record may have passed to another object, so the cloud's word counts.
        let is_stale = actual.contains_key(key)
            && names(descriptor, &only(key, old))
                .iter()
                .any(|(among, name)| !is_uuid(name) && cloud.recall(*among, name).is_none());
        if is_there
            || old == wanted.field(key).value()
            || (!is_stale && meaning(descriptor, cloud, key, old).await? == new)
        {
            same.push(written.clone());
        }
    }
    Ok(same)
}

/// A property's value in its one spelling, with ids in place of names. A name that leads nowhere
/// stays: the stack may be about to make it, or else the action that needs it says what is wrong.
pub(crate) async fn meaning(
    descriptor: &Descriptor,
    cloud: &Cloud,
    key: &str,
    given: &Value,
) -> Result<Value> {
    let mut properties = only(key, given);
    for name in descriptor.names_in(&mut properties) {
        let Some(among) = Collection::of_constraint(&name.constraint) else { continue };
        match among.resolve(cloud, name.text).await {
            Ok(id) => *name.text = id,
            Err(failure) if failure.transient => return Err(failure),
            Err(_) => {}
        }
    }
    let property = descriptor.property(key);
    Ok(property.map_or_else(|| given.clone(), |it| it.canonical(properties.field(key).value())))
}

/// Drops the differences that are only another spelling of what the properties ask for.
pub(crate) async fn real_differences(
    descriptor: &Descriptor,
    cloud: &Cloud,
    properties: &Map,
    differences: Map,
) -> Result<Map> {
    let mut real = Map::new();
    for (key, actual) in differences {
        let asked = meaning(descriptor, cloud, &key, properties.field(&key).value()).await?;
        if meaning(descriptor, cloud, &key, &actual).await? != asked {
            real.insert(key, actual);
        }
    }
    Ok(real)
}

/// A name is kept for as long as the record means its object, in any spelling.
fn forget_unused_names(descriptor: &Descriptor, cloud: &Cloud, held: &Existing) {
    let dropped = held.instance.data.field(DROPPED).value().as_object();
    let used = all(held).chain(dropped).flat_map(|it| names(descriptor, it));
    let used = Vec::from_iter(
        used.map(|(among, name)| (among.many, cloud.recall(among, &name).unwrap_or(name))),
    );
    cloud.retain_names(|among, _, id| used.iter().any(|used| used.0 == among && used.1 == id));
}

/// Resolves anew, in a value that is about to be sent, each name whose object is gone or that only
/// a failed update has used. The update would otherwise fail in the same way for ever.
async fn refresh_names(
    descriptor: &Descriptor,
    cloud: &Cloud,
    key: &str,
    new: &Value,
    settled: &[(Collection, String)],
) -> Result<()> {
    for name in names(descriptor, &only(key, new)) {
        let Some(id) = cloud.recall(name.0, &name.1) else { continue };
        if !settled.contains(&name) || !name.0.has(cloud, &id).await? {
            cloud.retain_names(|among, known, _| (among, known) != (name.0.many, &name.1));
        }
    }
    meaning(descriptor, cloud, key, new).await.map(drop)
}

/// The names and ids of other objects among properties, also those that a restore has put aside.
pub(crate) fn names(descriptor: &Descriptor, properties: &Map) -> Vec<(Collection, String)> {
    let mut found = Vec::new();
    for mut properties in [properties.clone(), restore::own_values(properties)] {
        found.extend(descriptor.names_in(&mut properties).into_iter().filter_map(|name| {
            Some((Collection::of_constraint(&name.constraint)?, name.text.clone()))
        }));
    }
    found
}

fn only(key: &str, value: &Value) -> Map {
    Map::from_iter([(key.to_owned(), value.clone())])
}

fn oldest(held: &Existing) -> &Map {
    held.former_properties.first().unwrap_or(&held.instance.properties)
}

/// Every set of properties that the object may have.
pub(crate) fn all(held: &Existing) -> impl Iterator<Item = &Map> {
    held.former_properties.iter().chain([&held.instance.properties]).map(Arc::as_ref)
}

pub(crate) fn all_mut(held: &mut Existing) -> impl Iterator<Item = &mut Arc<Map>> {
    held.former_properties.iter_mut().chain([&mut held.instance.properties])
}

/// The start of the update in place that would follow, unless none would. A comparison asks of it
/// what the steps will ask, so that the two cannot disagree.
pub(crate) fn next_update(kind: &dyn Provider, held: &Existing, wanted: &Map) -> Option<Run> {
    let (former_properties, change) = next_change(kind, held, wanted);
    (change == Ok(Change::InPlace)).then(|| Run {
        instance: Instance { properties: wanted.clone().into(), ..held.instance.clone() },
        former_properties,
        ..Run::default()
    })
}

fn next_change(
    kind: &dyn Provider,
    held: &Existing,
    wanted: &Map,
) -> (Vec<Arc<Map>>, Result<Change>) {
    let all =
        Vec::from_iter(held.former_properties.iter().chain([&held.instance.properties]).cloned());
    let change = kind.change(Before { properties: &all, failed: held.failed }, wanted);
    (all, change)
}

/// Passes a finding on, unless it leads to a replacement whose image is gone. A stack may keep the
/// name of a retired image, but nothing new can be made from it.
pub(crate) async fn require_image(
    kind: &dyn Provider,
    cx: &dyn Context,
    held: &Existing,
    wanted: &Map,
    finding: Finding,
) -> Result<Finding> {
    let is_replaced = matches!(finding, Finding::Gone | Finding::NeverWorked)
        || next_change(kind, held, wanted).1 == Ok(Change::Replace);
    let image = wanted.field("image");
    // A volume is filled from its backup instead.
    if is_replaced
        && image.is_set()
        && !image.has_unknown()
        && wanted.field("backup_id").is_unset()
        && let Err(failure) =
            Collection::IMAGES.verify(&*Cloud::of_tree(cx).await?, image.str()).await
        && failure.kind == NOT_FOUND
    {
        let message = format!("It would be replaced, and its image is gone. {}", failure.message);
        return Err(Failure { message, ..failure });
    }
    Ok(finding)
}

/// These properties as `wanted` has them, for an object that is known to have them too.
pub(crate) fn as_wanted(wanted: &Map, keys: &[&str]) -> Map {
    keys.iter().map(|&key| (key.to_owned(), wanted.field(key).value().clone())).collect()
}

/// These fields of an object, each under the name of its property.
pub(crate) fn fields<const N: usize>(fields: [(&str, &Value); N]) -> Map {
    fields.into_iter().map(|(key, field)| (key.to_owned(), json!(field))).collect()
}
