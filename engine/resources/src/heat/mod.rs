//! The types that need no cloud: those under `OS::Heat`, and the one behind nested templates.

mod cloud_formation_stack;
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

use serde_json::Value;
use settle_template::select;

use crate::{Catalog, Provider, Run};

/// A catalog of the types that need no cloud.
pub fn heat_catalog() -> Catalog {
    let types: [Arc<dyn Provider>; _] = [
        Arc::new(cloud_formation_stack::CloudFormationStack::new()),
        Arc::new(delay::Delay::new()),
        Arc::new(none::Placeholder::new()),
        Arc::new(random_string::RandomString::new()),
        Arc::new(resource_chain::ResourceChain::new()),
        Arc::new(resource_group::ResourceGroup::new()),
        Arc::new(scaling::AutoScalingGroup::new()),
        Arc::new(scaling::InstanceGroup::fixed()),
        Arc::new(scaling::InstanceGroup::auto_scaling()),
        Arc::new(scaling::LaunchConfiguration::new()),
        Arc::new(scaling::ScalingPolicy::cloud_formation()),
        Arc::new(scaling::ScalingPolicy::native()),
        Arc::new(crate::reference::StackReference::new()),
        Arc::new(template::NestedTemplate::new()),
        Arc::new(test_resource::TestResource::new()),
        Arc::new(value::StoredValue::new()),
    ];
    let all = types.into_iter().chain(software::types()).chain(wait::types());
    all.fold(Catalog::default(), Catalog::with)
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
