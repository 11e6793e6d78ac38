//! Designate's types. An object is PENDING until the name servers have it.

mod record_set;
mod zone;

use std::sync::Arc;

use settle_resources::{Instance, Property, Provider};
use settle_template::{Constraint, Value};

use crate::properties::bounded;
use crate::shape::object::{Api, Condition};

pub(super) fn types() -> Vec<Arc<dyn Provider>> {
    vec![record_set::resource_type().into(), zone::resource_type().into()]
}

fn name() -> Property {
    Property::string("name")
        .constraint(Constraint::length(None, Some(255)))
        .normalized_by(str::to_lowercase)
}

fn description() -> Property {
    crate::properties::description().constraint(Constraint::length(None, Some(160)))
}

fn ttl() -> Property {
    bounded("ttl", 1, i32::MAX).about("How many seconds a resolver may keep an answer.").updatable()
}

/// A delete has no status of its own.
fn condition(api: &Api<'_>, instance: &Instance, object: &Value) -> Condition {
    match Condition::by_status(api, instance, object) {
        Condition::Building if object["action"] == "DELETE" => Condition::Deleting,
        condition => condition,
    }
}
