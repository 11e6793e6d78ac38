//! Resources.

use serde_json::{Value, json};
use settle_converge::{ResourceDetail, ResourceView};

use super::{link, merged, time};
use crate::rest::links::{self, Links};

pub(in crate::rest) fn summary(links: &Links, project: &str, found: &ResourceView) -> Value {
    let resource = &found.resource;
    let stack = links.stack_named(project, &found.stack_name, resource.stack);
    let mut related =
        vec![link("self", &links::resource(&stack, &resource.name)), link("stack", &stack)];
    if let Some((id, name)) = &found.nested {
        related.push(link("nested", &links.stack_named(project, name, *id)));
    }
    let mut view = json!({
        "resource_name": resource.name,
        "logical_resource_id": resource.name,
        "physical_resource_id": resource.object.physical_id.as_deref().unwrap_or_default(),
        "resource_type": resource.type_name,
        "resource_status": resource.state.to_string(),
        "resource_status_reason": resource.reason(),
        "creation_time": time(resource.created_at),
        "updated_time": time(resource.updated_at),
        "required_by": found.required_by,
        "links": related,
    });
    if let Some(parent) = found.stack_path.last() {
        view["parent_resource"] = json!(parent);
    }
    view
}

pub(in crate::rest) fn detail(links: &Links, project: &str, detail: ResourceDetail) -> Value {
    let description = detail.description.unwrap_or_default();
    let more = json!({ "description": description, "attributes": detail.attributes });
    merged(summary(links, project, &detail.view), more)
}
