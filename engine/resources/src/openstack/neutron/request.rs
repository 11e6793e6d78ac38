//! From properties to the body of a create or an update.

use settle_template::{Map, Value};

use super::entity::{Entity, Link};
use crate::openstack::Cloud;
use crate::openstack::given::{Given, invalid, unsupported};
use crate::openstack::steps::{generated_name, is_changed, value};
use crate::{Failure, Run, Schema};

/// The field that holds the marker.
pub(super) const MARKER: &str = "description";

const MAX_NAME_CHARS: usize = 255;

/// Properties that are not fields of a request.
const APART: [&str; 2] = ["tags", "value_specs"];

pub(super) async fn creation<E: Entity>(
    entity: &E,
    schema: &Schema,
    cloud: &Cloud,
    run: &Run,
) -> Result<Map, Failure> {
    let mut body =
        fields(schema, run).filter_map(|(key, wanted)| Some((key.to_owned(), wanted?))).collect();
    finish(entity, cloud, run, &mut body).await?;
    body.extend(
        value_specs(&run.instance.properties).map(|(key, spec)| (key.clone(), spec.clone())),
    );
    body.insert(MARKER.to_owned(), run.marker.as_str().into());
    Ok(body)
}

/// Only what may have changed: Nova owns some of a port's fields, and users others.
pub(super) async fn update<E: Entity>(
    entity: &E,
    schema: &Schema,
    cloud: &Cloud,
    run: &Run,
) -> Result<Map, Failure> {
    let mut body = fields(schema, run)
        .filter(|(key, _)| is_changed(run, key))
        .filter_map(|(key, wanted)| Some((key.to_owned(), wanted.or_else(|| entity.cleared(key))?)))
        .collect();
    finish(entity, cloud, run, &mut body).await?;
    let specs = value_specs(&run.instance.properties).filter(|(key, spec)| {
        run.former_properties
            .iter()
            .any(|former| value(former, "value_specs").get(key) != Some(spec))
    });
    body.extend(specs.map(|(key, spec)| (key.clone(), spec.clone())));
    Ok(body)
}

/// Refuses `value_specs` that would overrule a property or the marker.
pub(super) fn validate_value_specs(schema: &Schema, given: Given<'_>) -> Result<(), Failure> {
    let specs = given.get("value_specs");
    if specs.get(MARKER).known().is_some_and(|value| !value.is_null()) {
        return Err(unsupported(
            "value_specs cannot set description, which holds the object's marker",
        ));
    }
    let mut reserved =
        schema.properties.iter().map(|property| property.name()).chain(["shared", "tenant_id"]);
    match reserved.find(|key| specs.get(key).known().is_some_and(|value| !value.is_null())) {
        Some(key) => Err(invalid(format!("{key} is not allowed in value_specs"))),
        None => Ok(()),
    }
}

/// Each property that is a field, with its value if it has one.
fn fields<'a>(schema: &'a Schema, run: &'a Run) -> impl Iterator<Item = (&'a str, Option<Value>)> {
    let keys =
        schema.properties.iter().map(|property| property.name()).filter(|key| !APART.contains(key));
    keys.map(|key| match run.instance.properties.get(key) {
        None if key == "name" => (key, Some(generated_name(run, MAX_NAME_CHARS).into())),
        Some(name) if key == "name" => (key, Some(name.clone())),
        wanted => (key, wanted.and_then(without_blanks)),
    })
}

/// Templates say "not given" with an empty text, which Neutron would refuse.
fn without_blanks(value: &Value) -> Option<Value> {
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

fn value_specs(properties: &Map) -> impl Iterator<Item = (&String, &Value)> {
    value(properties, "value_specs").as_object().into_iter().flatten()
}

async fn finish<E: Entity>(
    entity: &E,
    cloud: &Cloud,
    run: &Run,
    body: &mut Map,
) -> Result<(), Failure> {
    entity.adjust(body, run)?;
    for link in E::LINKS {
        resolve(link, cloud, body).await?;
    }
    Ok(())
}

/// Puts ids in place of the names along a link.
async fn resolve(link: &Link, cloud: &Cloud, body: &mut Map) -> Result<(), Failure> {
    let Some((last, way)) = link.path.split_last() else { return Ok(()) };
    let mut holders = vec![body];
    for key in way {
        let inner = holders.into_iter().filter_map(|holder| holder.get_mut(*key));
        holders = inner.flat_map(each).filter_map(Value::as_object_mut).collect();
    }
    for holder in holders {
        let Some(mut names) = holder.remove(*last) else { continue };
        for name in each(&mut names) {
            if let Value::String(text) = name {
                *text = link.among.resolve(cloud, text).await?;
            }
        }
        holder.insert(link.field.to_owned(), names);
    }
    Ok(())
}

fn each(value: &mut Value) -> &mut [Value] {
    match value {
        Value::Array(items) => items,
        value => std::slice::from_mut(value),
    }
}
