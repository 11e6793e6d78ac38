//! The types that need no cloud: those under `OS::Heat`, and the one behind nested templates.

mod delay;
mod group;
mod nested;
mod none;
mod random_string;
mod resource_chain;
mod resource_group;
mod scaling;
mod software;
mod template;
mod test_resource;
#[cfg(test)]
mod tests;
mod value;
mod wait;

use std::sync::Arc;

pub use group::parse_generated;
use settle_template::{Partial, Value, select};
pub(crate) use template::NAME as TEMPLATE;

use crate::lifecycle::{ResourceType, Run};

pub(crate) fn types() -> Vec<Arc<dyn ResourceType>> {
    vec![
        Arc::new(delay::Delay::new()),
        Arc::new(none::Placeholder::new()),
        Arc::new(random_string::RandomString::new()),
        Arc::new(resource_chain::ResourceChain::new()),
        Arc::new(resource_group::ResourceGroup::new()),
        Arc::new(scaling::AutoScalingGroup::new()),
        Arc::new(scaling::InstanceGroup::fixed()),
        Arc::new(scaling::InstanceGroup::scaling()),
        Arc::new(scaling::LaunchConfiguration::new()),
        Arc::new(scaling::ScalingPolicy::cloud_formation()),
        Arc::new(scaling::ScalingPolicy::native()),
        Arc::new(template::NestedTemplate::new()),
        Arc::new(test_resource::TestResource::new()),
        Arc::new(value::StoredValue::new()),
    ]
}

/// The types that configure servers, or wait for them.
pub(crate) fn guest_types() -> impl Iterator<Item = Arc<dyn ResourceType>> {
    software::types().into_iter().chain(wait::types())
}

/// Makes the physical name the resource's id. A long one keeps its end, which makes it unique.
fn use_name_as_id(run: &mut Run) {
    run.instance.physical_id.get_or_insert_with(|| crate::shorten_name(&run.physical_name, 255));
}

/// `get_attr` for a type with one attribute.
fn sole_attribute(name: &str, value: Option<&Value>, path: &[Value]) -> Value {
    let value = value.unwrap_or(&Value::Null);
    match path.split_first() {
        None => Value::from_iter([(name, value.clone())]),
        Some((first, rest)) if first == name => select(value, rest),
        Some(_) => Value::Null,
    }
}

/// One entry of a map, if it is there and has no holes.
fn known<'a>(map: &'a Partial, key: &str) -> Option<&'a Value> {
    match map {
        Partial::Known(value) => value.get(key),
        Partial::Map(entries) => entries.get(key)?.known(),
        Partial::Unknown | Partial::List(_) => None,
    }
}

/// A copy of one entry of a map, if it is there or may be.
fn part(map: &Partial, key: &str) -> Option<Partial> {
    match map {
        Partial::Known(value) => value.get(key).cloned().map(Partial::Known),
        Partial::Map(entries) => entries.get(key).cloned(),
        Partial::Unknown => Some(Partial::Unknown),
        Partial::List(_) => None,
    }
}
