//! From properties to the body of a create or an update.

use settle_template::{Map, Value};

use super::entity::{Entity, Rename};
use crate::openstack::Cloud;
use crate::openstack::given::{Given, invalid};
use crate::openstack::lookup::resolve_all;
use crate::openstack::steps::{generated_name, text, value};
use crate::{Failure, Run, Schema};

/// The field that holds the marker.
pub(super) const MARKER: &str = "description";

const MAX_NAME_CHARS: usize = 255;

/// Properties that are no type's fields.
const APART: [&str; 2] = ["tags", "value_specs"];

/// The body of a create, without the marker.
pub(super) async fn creation<E: Entity>(
    entity: &E,
    schema: &Schema,
    cloud: &Cloud,
    run: &Run,
) -> Result<Map, Failure> {
    let given = fields::<E>(schema, run).filter_map(|(key, it)| Some((key.to_owned(), it?)));
    let mut body = given.collect();
    translate::<E>(schema, cloud, &mut body).await?;
    body.extend(value_specs(&run.instance.properties).map(|(key, it)| (key.clone(), it.clone())));
    entity.adjust(&mut body, run, None)?;
    Ok(body)
}

/// Only what may have changed: Nova owns some of a port's fields, and users others.
pub(super) async fn update<E: Entity>(
    entity: &E,
    schema: &Schema,
    cloud: &Cloud,
    run: &Run,
    held: &Value,
) -> Result<Map, Failure> {
    let together = E::TOGETHER.iter().any(|key| run.changes(key));
    let mut body = fields::<E>(schema, run)
        .filter(|(key, _)| run.changes(key) || (together && E::TOGETHER.contains(key)))
        .filter_map(|(key, wanted)| Some((key.to_owned(), wanted.or_else(|| entity.cleared(key))?)))
        .collect();
    translate::<E>(schema, cloud, &mut body).await?;
    let specs = value_specs(&run.instance.properties).filter(|(key, spec)| {
        run.former_properties
            .iter()
            .any(|former| value(former, "value_specs").get(key) != Some(spec))
    });
    body.extend(specs.map(|(key, spec)| (key.clone(), spec.clone())));
    entity.adjust(&mut body, run, Some(held))?;
    Ok(body)
}

/// The description that is to take the marker's place, if the template gives one.
pub(super) fn description(properties: &Map) -> Option<&str> {
    let spec = value(properties, "value_specs")[MARKER].as_str().filter(|text| !text.is_empty());
    text(properties, MARKER).or(spec)
}

/// Refuses `value_specs` that would overrule a property.
pub(super) fn validate_value_specs(schema: &Schema, given: Given<'_>) -> Result<(), Failure> {
    let specs = given.get("value_specs");
    let mut reserved =
        schema.properties.iter().map(|property| property.name()).chain(["shared", "tenant_id"]);
    match reserved.find(|key| specs.get(key).known().is_some_and(|value| !value.is_null())) {
        Some(key) => Err(invalid(format!("{key} is not allowed in value_specs"))),
        None => Ok(()),
    }
}

/// Each property that is a field, with its value if it has one.
fn fields<'a, E: Entity>(
    schema: &'a Schema,
    run: &'a Run,
) -> impl Iterator<Item = (&'a str, Option<Value>)> {
    let keys = schema.properties.iter().map(|property| property.name());
    let keys = keys.filter(|key| !APART.contains(key) && !E::APART.contains(key));
    keys.map(|key| match run.instance.properties.get(key) {
        None if key == "name" => (key, Some(generated_name(run, MAX_NAME_CHARS).into())),
        Some(name) if key == "name" => (key, Some(name.clone())),
        wanted => (key, wanted.and_then(without_blanks)),
    })
}

/// Templates say "not given" with an empty text, which Neutron would refuse.
pub(super) fn without_blanks(value: &Value) -> Option<Value> {
    match value {
        Value::String(text) if text.is_empty() => None,
        Value::Array(items) => Some(items.iter().filter_map(without_blanks).collect()),
        Value::Object(map) => Some(
            map.iter()
                .filter_map(|(key, item)| Some((key.clone(), without_blanks(item)?)))
                .collect(),
        ),
        _ => Some(value.clone()),
    }
}

pub(super) fn value_specs(properties: &Map) -> impl Iterator<Item = (&String, &Value)> {
    value(properties, "value_specs").as_object().into_iter().flatten()
}

/// From the template's names, of objects and of keys, to Neutron's.
async fn translate<E: Entity>(
    schema: &Schema,
    cloud: &Cloud,
    body: &mut Map,
) -> Result<(), Failure> {
    resolve_all(schema, cloud, body).await?;
    for (path, field) in E::RENAMES {
        if let Some((key, way)) = path.split_last() {
            rename(body, way, key, field);
        }
    }
    Ok(())
}

/// An object's fields under the template's keys.
pub(super) fn in_template_terms(renames: &[Rename], mut fields: Map) -> Map {
    for (path, field) in renames {
        if let Some((key, way)) = path.split_last() {
            rename(&mut fields, way, field, key);
        }
    }
    fields
}

fn rename(map: &mut Map, way: &[&str], from: &str, to: &str) {
    let Some((next, way)) = way.split_first() else {
        if let Some(value) = map.remove(from) {
            map.insert(to.to_owned(), value);
        }
        return;
    };
    let inner = match map.get_mut(*next) {
        Some(Value::Array(items)) => items.as_mut_slice(),
        Some(value) => std::slice::from_mut(value),
        None => return,
    };
    for map in inner.iter_mut().filter_map(Value::as_object_mut) {
        rename(map, way, from, to);
    }
}
