//! Where an object has moved away from its properties.
//!
//! Only what the template gives and can change in place is compared. What it leaves open belongs to
//! the cloud, or to whoever has set it since.

use std::net::IpAddr;

use settle_template::{Map, Value, python};

use super::entity::Entity;
use super::request;
use crate::openstack::Cloud;
use crate::openstack::steps::{tag_set, value};
use crate::{Failure, Instance, Run, Schema};

/// Neutron also shows an object as shared when an access rule shares it, which an update cannot undo.
const UNOBSERVED: &str = "shared";

/// The properties that differ, with the object's values.
pub(super) async fn differences<E: Entity>(
    entity: &E,
    schema: &Schema,
    cloud: &Cloud,
    instance: &Instance,
    object: &Value,
) -> Result<Map, Failure> {
    let mut differences = entity.drift(cloud, instance, object).await?;
    let updatable = schema.describe_properties().into_iter().filter(|property| property.updatable);
    let mut properties = Map::clone(&instance.properties);
    let keys = Vec::from_iter(updatable.map(|property| property.name));
    properties.retain(|key, _| keys.contains(key) && key != UNOBSERVED);
    let run = Run {
        instance: Instance { properties: properties.into(), ..instance.clone() },
        ..Run::default()
    };
    let properties = &run.instance.properties;

    let wanted = request::creation(entity, schema, cloud, &run).await?;
    let wanted = request::in_template_terms(E::RENAMES, wanted);
    let actual = object.as_object().cloned().unwrap_or_default();
    // A field that is missing is one that this user may not see.
    for (key, actual) in request::in_template_terms(E::RENAMES, actual) {
        let differs = match key.as_str() {
            _ if !properties.contains_key(&key) => false,
            "tags" => tag_set(&actual) != tag_set(value(properties, "tags")),
            _ => wanted.get(&key).is_some_and(|wanted| !fulfils(&actual, wanted)),
        };
        if differs {
            differences.insert(key, actual);
        }
    }
    let specs = request::value_specs(properties).map(|(key, spec)| {
        let actual = object.get(key).filter(|actual| !fulfils(actual, spec));
        (key.clone(), actual.unwrap_or(spec).clone())
    });
    let specs = Value::Object(specs.collect());
    if properties.get("value_specs").is_some_and(|given| *given != specs) {
        differences.insert("value_specs".to_owned(), specs);
    }
    Ok(differences)
}

/// Whether Neutron, asked for `wanted`, may show `actual`. It adds keys, reorders lists, and has its
/// own spelling of numbers and addresses.
pub(super) fn fulfils(actual: &Value, wanted: &Value) -> bool {
    match (actual, wanted) {
        (Value::Object(actual), Value::Object(wanted)) => {
            wanted.iter().all(|(key, wanted)| fulfils(value(actual, key), wanted))
        }
        (Value::Array(actual), Value::Array(wanted)) => {
            actual.len() == wanted.len()
                && wanted.iter().all(|wanted| actual.iter().any(|actual| fulfils(actual, wanted)))
        }
        _ => canonical(&python::to_text(actual)) == canonical(&python::to_text(wanted)),
    }
}

/// An address or a network in its one spelling. Other text stays as it is.
pub(super) fn canonical(text: &str) -> String {
    let (address, prefix) = text.split_at(text.find('/').unwrap_or(text.len()));
    match address.parse::<IpAddr>() {
        Ok(address) => format!("{address}{prefix}"),
        Err(_) => text.to_owned(),
    }
}
