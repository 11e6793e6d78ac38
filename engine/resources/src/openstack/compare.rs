//! Comparing new properties with an object, and not only with the text that it was made from.
//!
//! A property has not changed if its new value is another spelling of the old one, is what the
//! object has, or leaves the choice open. The record then takes the new spelling, so that the
//! planner and the update both see no change in it.

use std::sync::Arc;

use serde_json::json;
use settle_template::{Map, Value};

use super::lookup::Collection;
use super::steps::value;
use super::{Cloud, restore};
use crate::schema::is_empty;
use crate::{
    Before, Change, Failure, Held, Instance, Property, ResourceType, Run, Schema, is_unknown,
};

/// The key, in a resource's data, of the values that its object has kept although the template has
/// dropped them. To bring one back, as a rollback does, is no change. A stored name.
const DROPPED: &str = "dropped";

/// Gives `held` the spelling of `wanted` wherever the two mean the same. `actual` holds those of
/// the object's properties that the cloud shows.
pub(super) async fn normalize(
    schema: &Schema,
    cloud: &Cloud,
    held: &mut Held,
    wanted: &Map,
    actual: &Map,
) -> Result<(), Failure> {
    forget_unused_names(schema, cloud, held);
    let settled = names(schema, oldest(held));
    for property in &schema.properties {
        let (key, new) = (property.name(), wanted.get(property.name()));
        if all(held).all(|it| it.get(key) == new) || new.is_some_and(has_unknown) {
            continue;
        }
        let is_open = property.is_left_open(wanted);
        let same = same_values(schema, cloud, property, held, wanted, actual).await?;
        let old = value(oldest(held), key).clone();
        if is_open && !property.is_updatable() && !is_empty(&old) {
            held.instance.data.entry(DROPPED).or_insert(Value::Null)[key] = old;
        }
        for properties in all_mut(held).filter(|it| is_open || same.contains(value(it, key))) {
            let properties = Arc::make_mut(properties);
            match new {
                Some(new) => properties.insert(key.to_owned(), new.clone()),
                None => properties.shift_remove(key),
            };
        }
        if all(held).any(|it| it.get(key) != new) {
            refresh_names(schema, cloud, key, value(wanted, key), &settled).await?;
        }
    }
    cloud.store_names(&mut held.instance.data);
    Ok(())
}

/// Those of the values that the object may have for a property which mean what `wanted` asks for.
async fn same_values(
    schema: &Schema,
    cloud: &Cloud,
    property: &Property,
    held: &Held,
    wanted: &Map,
    actual: &Map,
) -> Result<Vec<Value>, Failure> {
    let (key, mut same) = (property.name(), Vec::new());
    let new = meaning(schema, cloud, key, value(wanted, key)).await?;
    let is_there = match actual.get(key) {
        // The object has none, whatever the property's default is.
        Some(Value::Null) => new.is_null(),
        Some(actual) => meaning(schema, cloud, key, actual).await? == new,
        None => false,
    };
    for properties in Vec::from_iter(all(held)) {
        let written = value(properties, key);
        let dropped = value(&held.instance.data, DROPPED).get(key);
        let old = dropped.filter(|_| property.is_left_open(properties)).unwrap_or(written);
        // A name that is not on record may have passed to another object, so the cloud's word counts.
        let is_stale = actual.contains_key(key)
            && names(schema, &only(key, old)).iter().any(|(among, name)| {
                !super::lookup::is_uuid(name) && cloud.recall(*among, name).is_none()
            });
        if is_there
            || old == value(wanted, key)
            || (!is_stale && meaning(schema, cloud, key, old).await? == new)
        {
            same.push(written.clone());
        }
    }
    Ok(same)
}

/// A property's value in its one spelling, with ids in place of names. A name that leads nowhere
/// stays: the stack may be about to make it, or else the action that needs it says what is wrong.
pub(super) async fn meaning(
    schema: &Schema,
    cloud: &Cloud,
    key: &str,
    given: &Value,
) -> Result<Value, Failure> {
    let mut properties = only(key, given);
    for name in schema.names_in(&mut properties) {
        let Some(among) = Collection::of_constraint(&name.constraint) else { continue };
        match among.resolve(cloud, name.text).await {
            Ok(id) => *name.text = id,
            Err(failure) if failure.transient => return Err(failure),
            Err(_) => {}
        }
    }
    let property = schema.properties.iter().find(|property| property.name() == key);
    Ok(property.map_or_else(|| given.clone(), |it| it.canonical(value(&properties, key))))
}

/// Drops the differences that are only another spelling of what the properties ask for.
pub(super) async fn real_differences(
    schema: &Schema,
    cloud: &Cloud,
    properties: &Map,
    differences: Map,
) -> Result<Map, Failure> {
    let mut real = Map::new();
    for (key, actual) in differences {
        let asked = meaning(schema, cloud, &key, value(properties, &key)).await?;
        if meaning(schema, cloud, &key, &actual).await? != asked {
            real.insert(key, actual);
        }
    }
    Ok(real)
}

/// A name is kept for as long as the record means its object, in any spelling.
fn forget_unused_names(schema: &Schema, cloud: &Cloud, held: &Held) {
    let dropped = value(&held.instance.data, DROPPED).as_object();
    let used = all(held).chain(dropped).flat_map(|it| names(schema, it));
    let used = Vec::from_iter(
        used.map(|(among, name)| (among.many, cloud.recall(among, &name).unwrap_or(name))),
    );
    cloud.retain_names(|among, _, id| used.iter().any(|used| used.0 == among && used.1 == id));
}

/// Resolves anew, in a value that is about to be sent, each name whose object is gone or that only
/// a failed update has used. The update would otherwise fail in the same way for ever.
async fn refresh_names(
    schema: &Schema,
    cloud: &Cloud,
    key: &str,
    new: &Value,
    settled: &[(Collection, String)],
) -> Result<(), Failure> {
    for name in names(schema, &only(key, new)) {
        let Some(id) = cloud.recall(name.0, &name.1) else { continue };
        if !settled.contains(&name) || !name.0.has(cloud, &id).await? {
            cloud.retain_names(|among, known, _| (among, known) != (name.0.many, &name.1));
        }
    }
    meaning(schema, cloud, key, new).await.map(drop)
}

/// The names and ids of other objects among properties, also those that a restore has put aside.
pub(super) fn names(schema: &Schema, properties: &Map) -> Vec<(Collection, String)> {
    let mut found = Vec::new();
    for mut properties in [properties.clone(), restore::own_values(properties)] {
        found.extend(schema.names_in(&mut properties).into_iter().filter_map(|name| {
            Some((Collection::of_constraint(&name.constraint)?, name.text.clone()))
        }));
    }
    found
}

fn only(key: &str, value: &Value) -> Map {
    Map::from_iter([(key.to_owned(), value.clone())])
}

fn oldest(held: &Held) -> &Map {
    held.former_properties.first().unwrap_or(&held.instance.properties)
}

/// Every set of properties that the object may have.
pub(super) fn all(held: &Held) -> impl Iterator<Item = &Map> {
    held.former_properties.iter().chain([&held.instance.properties]).map(Arc::as_ref)
}

pub(super) fn all_mut(held: &mut Held) -> impl Iterator<Item = &mut Arc<Map>> {
    held.former_properties.iter_mut().chain([&mut held.instance.properties])
}

/// The start of the update in place that would follow, unless none would. A comparison asks of it
/// what the steps will ask, so that the two cannot disagree.
pub(super) fn next_update(kind: &dyn ResourceType, held: &Held, wanted: &Map) -> Option<Run> {
    let mut former_properties = held.former_properties.clone();
    former_properties.push(held.instance.properties.clone());
    let before = Before { properties: &former_properties, failed: held.failed };
    (kind.change(before, wanted) == Ok(Change::InPlace)).then(|| Run {
        instance: Instance { properties: wanted.clone().into(), ..held.instance.clone() },
        former_properties,
        ..Run::default()
    })
}

/// Whether any part of a foreseen value is not known yet.
pub(super) fn has_unknown(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_unknown),
        Value::Object(map) => map.values().any(has_unknown),
        _ => is_unknown(value),
    }
}

/// These properties as `wanted` has them, for an object that is known to have them too.
pub(super) fn as_wanted(wanted: &Map, keys: &[&str]) -> Map {
    keys.iter().map(|&key| (key.to_owned(), value(wanted, key).clone())).collect()
}

/// These fields of an object, each under the name of its property.
pub(super) fn fields<const N: usize>(fields: [(&str, &Value); N]) -> Map {
    fields.into_iter().map(|(key, field)| (key.to_owned(), json!(field))).collect()
}
