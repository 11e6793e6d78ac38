//! Everything that a test has in the cloud.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::project::{Project, Session};

/// The key of each list, its service, its path, and whether all that it shows is the user's own.
/// From the others we take what is in the project, or has the project's name in its own.
const LISTS: [(&str, &str, &str, bool); 23] = [
    ("aggregates", "compute", "os-aggregates", false),
    ("flavors", "compute", "flavors/detail?is_public=None", false),
    ("keypairs", "compute", "os-keypairs", true),
    ("server_groups", "compute", "os-server-groups", true),
    ("servers", "compute", "servers", true),
    ("address_scopes", "network", "v2.0/address-scopes?project_id=", false),
    ("floatingips", "network", "v2.0/floatingips?project_id=", false),
    ("networks", "network", "v2.0/networks?project_id=", false),
    ("policies", "network", "v2.0/qos/policies?project_id=", false),
    ("ports", "network", "v2.0/ports?project_id=", false),
    ("rbac_policies", "network", "v2.0/rbac-policies?project_id=", false),
    ("routers", "network", "v2.0/routers?project_id=", false),
    ("security_groups", "network", "v2.0/security-groups?project_id=", false),
    ("security_group_rules", "network", "v2.0/security-group-rules?project_id=", false),
    ("segments", "network", "v2.0/segments", false),
    ("subnetpools", "network", "v2.0/subnetpools?project_id=", false),
    ("subnets", "network", "v2.0/subnets?project_id=", false),
    ("trunks", "network", "v2.0/trunks?project_id=", false),
    ("images", "image", "v2/images?owner=", true),
    ("snapshots", "block-storage", "snapshots", true),
    ("volume_types", "block-storage", "types?is_public=None", false),
    ("volumes", "block-storage", "volumes", true),
    ("stacks", "orchestration", "stacks", true),
];

/// Each object's id, with the key of its list.
pub(super) type Inventory = BTreeMap<String, &'static str>;

/// The objects of these services, as `user` sees them.
pub(super) async fn take(project: &Project, user: &Session, services: &[&str]) -> Inventory {
    let is_admin = user.user_id != project.user_id;
    let mut inventory = Inventory::new();
    for (key, service, path, own) in LISTS {
        if !services.contains(&service) || (matches!(key, "aggregates" | "segments") && !is_admin) {
            continue;
        }
        let path = if path.ends_with('=') { format!("{path}{}", project.id) } else { path.into() };
        for object in user.get(service, &path).await[key].as_array().unwrap() {
            let named = object["name"].as_str().is_some_and(|name| name.contains(&project.name));
            if own || named || object["project_id"] == project.id {
                let id = match object.get("id").unwrap_or(&object["keypair"]["name"]) {
                    Value::String(id) => id.clone(),
                    number => number.to_string(),
                };
                inventory.insert(id, key);
            }
        }
    }
    inventory
}
