//! Where an object has moved away from its properties.
//!
//! Only what the template gives and can change in place is compared. What it leaves open belongs to
//! the cloud, or to whoever has set it since.

use serde_json::Value;
use settle_resources::{Field, Fields, Instance, Property, Result, Run};
use settle_template::{Map, python};

use super::Api;
use crate::address::canonical;
use crate::shape::compare::real_differences;

/// Neutron also shows an object as shared when an access rule shares it, which an update cannot undo.
const UNOBSERVED: &str = "shared";

impl Api<'_> {
    /// The properties that differ from the object's fields, with the object's values.
    pub(crate) async fn drift(&self, instance: &Instance, object: &Value) -> Result<Map> {
        let is_updatable =
            |key: &str| self.kind.descriptor.property(key).is_some_and(Property::is_updatable);
        let mut properties = Map::clone(&instance.properties);
        properties.retain(|key, _| is_updatable(key) && key != UNOBSERVED);
        let instance = Instance { properties: properties.into(), ..instance.clone() };
        let run = Run { instance, ..Run::default() };
        let wanted = self.kind.in_template_terms(self.creation(&run).await?);
        // A field that is missing is one that this user may not see.
        let mut drift =
            self.kind.in_template_terms(object.as_object().cloned().unwrap_or_default());
        drift.retain(|key, actual| match key.as_str() {
            _ if !run.instance.properties.contains_key(key) => false,
            "tags" => Field::from(&*actual).texts() != run.property(key).texts(),
            _ => wanted.get(key).is_some_and(|wanted| !fulfils(actual, wanted)),
        });
        let given = run.property("value_specs");
        let specs = given.entries().map(|(key, spec)| {
            let actual = object.get(key).filter(|actual| !fulfils(actual, spec));
            (key.clone(), actual.unwrap_or(spec).clone())
        });
        let specs = Value::Object(specs.collect());
        if given.known().is_some_and(|given| *given != specs) {
            drift.insert("value_specs".to_owned(), specs);
        }
        Ok(drift)
    }

    /// Those of these properties, as the object has them, that mean something else than the
    /// instance's. Unlike in [`Self::drift`], one that the template leaves out must be empty.
    pub(crate) async fn drift_from(&self, instance: &Instance, actual: Value) -> Result<Map> {
        let differing = differences(actual, &instance.properties);
        real_differences(&self.kind.descriptor, &self.cloud, &instance.properties, differing).await
    }
}

/// Those of an object's `actual` properties that differ from what it should have.
pub(crate) fn differences(actual: Value, properties: &Map) -> Map {
    let Value::Object(mut actual) = actual else { return Map::new() };
    let is_blank = |value: &Value| value.is_null() || value == "";
    actual.retain(|key, actual| match actual {
        Value::Object(map) => *map != properties.field(key).text_map(),
        Value::Array(_) => Field::from(&*actual).texts() != properties.field(key).texts(),
        _ if is_blank(actual) => !is_blank(properties.field(key).value()),
        _ => actual != properties.field(key).value(),
    });
    actual
}

/// Whether a service, asked for `wanted`, may show `actual`. It adds keys, reorders lists, and has
/// its own spelling of numbers and addresses.
pub(crate) fn fulfils(actual: &Value, wanted: &Value) -> bool {
    match (actual, wanted) {
        (Value::Object(actual), Value::Object(wanted)) => {
            wanted.iter().all(|(key, wanted)| fulfils(actual.field(key).value(), wanted))
        }
        (Value::Number(actual), Value::Number(wanted)) => actual.as_f64() == wanted.as_f64(),
        (Value::Array(actual), Value::Array(wanted)) => {
            actual.len() == wanted.len()
                && wanted.iter().all(|wanted| actual.iter().any(|actual| fulfils(actual, wanted)))
        }
        _ => canonical(&python::to_text(actual)) == canonical(&python::to_text(wanted)),
    }
}
