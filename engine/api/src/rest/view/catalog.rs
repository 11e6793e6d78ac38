//! Resource types, versions of the language, and workers.

use serde_json::{Value, json};
use settle_converge::{Service, TypeInfo};
use settle_resources::PropertyInfo;
use settle_template::{Constraint, Version};

use super::time;

pub(in crate::rest) fn resource_type(kind: &TypeInfo, with_description: bool) -> Value {
    let attributes = kind.attributes.iter();
    let attributes = attributes.map(|it| (&it.name, json!({ "description": it.description })));
    let mut view = json!({
        "resource_type": kind.name,
        "properties": properties(&kind.properties),
        "attributes": attributes.collect::<Value>(),
        "support_status":
            { "status": "SUPPORTED", "message": null, "version": null, "previous_status": null },
    });
    if with_description {
        view["description"] = kind.description.as_str().into();
    }
    view
}

fn properties(all: &[PropertyInfo]) -> Value {
    all.iter().map(|each| (each.name.as_str(), property(each))).collect()
}

fn property(property: &PropertyInfo) -> Value {
    let mut view = json!({
        "type": property.kind.name(),
        "description": property.description,
        "required": property.required,
        "update_allowed": property.updatable,
        "immutable": property.immutable,
    });
    if let Some(default) = &property.default {
        view["default"] = default.clone();
    }
    if !property.constraints.is_empty() {
        view["constraints"] = property.constraints.iter().map(Constraint::as_written).collect();
    }
    if !property.children.is_empty() {
        view["schema"] = properties(&property.children);
    }
    view
}

pub(in crate::rest) fn version(version: &Version) -> Value {
    let spell = |text| format!("{}.{text}", version.section());
    let format = if version.is_hot() { "hot" } else { "cfn" };
    let aliases = Vec::from_iter(version.name().map(spell));
    json!({ "version": spell(version.date()), "type": format, "aliases": aliases })
}

/// A worker, as the engine whose place it takes. Only those that are up are known.
pub(in crate::rest) fn service(service: &Service) -> Value {
    let host = service.address.as_deref().unwrap_or_default();
    json!({
        "id": service.id,
        "engine_id": service.id,
        "binary": "settle",
        "host": host,
        "hostname": host,
        "topic": "engine",
        "report_interval": null,
        "created_at": time(service.started_at),
        "updated_at": time(service.seen_at),
        "deleted_at": null,
        "status": "up",
    })
}
