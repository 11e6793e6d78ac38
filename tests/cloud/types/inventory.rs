//! Everything that a test has in the cloud.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::project::{Project, Session};

/// The key of each list, its service, its path, and whether all that it shows is the user's own.
/// From the others we take what is in the project, or has the project's name in its own.
const LISTS: &[(&str, &str, &str, bool)] = &[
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
    ("qos_specs", "block-storage", "qos-specs", false),
    ("stacks", "orchestration", "stacks", true),
    ("metering_labels", "network", "v2.0/metering/metering-labels", false),
    ("ikepolicies", PLUGINS, "v2.0/vpn/ikepolicies", false),
    ("ipsecpolicies", PLUGINS, "v2.0/vpn/ipsecpolicies", false),
    ("ipsec_site_connections", PLUGINS, "v2.0/vpn/ipsec-site-connections", false),
    ("vpnservices", PLUGINS, "v2.0/vpn/vpnservices", false),
    ("tap_flows", PLUGINS, "v2.0/taas/tap_flows", false),
    ("tap_services", PLUGINS, "v2.0/taas/tap_services", false),
    ("l2_gateways", PLUGINS, "v2.0/l2-gateways", false),
    ("l2_gateway_connections", PLUGINS, "v2.0/l2-gateway-connections", false),
    ("loadbalancers", "load-balancer", "v2/lbaas/loadbalancers?project_id=", false),
    ("listeners", "load-balancer", "v2/lbaas/listeners?project_id=", false),
    ("pools", "load-balancer", "v2/lbaas/pools?project_id=", false),
    ("healthmonitors", "load-balancer", "v2/lbaas/healthmonitors?project_id=", false),
    ("l7policies", "load-balancer", "v2/lbaas/l7policies?project_id=", false),
    ("flavors", "load-balancer", "v2/lbaas/flavors", false),
    ("flavorprofiles", "load-balancer", "v2/lbaas/flavorprofiles", false),
    ("availability_zones", "load-balancer", "v2/lbaas/availabilityzones", false),
    ("availability_zone_profiles", "load-balancer", "v2/lbaas/availabilityzoneprofiles", false),
    ("alarms", "alarming", "v2/alarms", true),
    ("domains", "identity", "domains", false),
    ("endpoints", "identity", "endpoints", false),
    ("groups", "identity", "groups", false),
    ("projects", "identity", "projects", false),
    ("regions", "identity", "regions", false),
    ("roles", "identity", "roles", false),
    ("services", "identity", "services", false),
    ("users", "identity", "users", false),
    ("zones", "dns", "v2/zones", true),
    ("secrets", "key-manager", "v1/secrets?limit=100", true),
    ("containers", "key-manager", "v1/containers?limit=100", true),
    ("orders", "key-manager", "v1/orders?limit=100", true),
    ("shares", "sharev2", "shares", true),
    ("share_networks", "sharev2", "share-networks", true),
    ("security_services", "sharev2", "security-services", true),
    ("share_types", "sharev2", "types?is_public=all", false),
    ("clusters", "container-infra", "clusters", true),
    ("clustertemplates", "container-infra", "clustertemplates", false),
    ("workflows", "workflowv2", "workflows?fields=name&scope=private", true),
    ("cron_triggers", "workflowv2", "cron_triggers", true),
    ("executions", "workflowv2", "executions", true),
    ("leases", "reservation", "leases", false),
    ("hosts", "reservation", "os-hosts", true),
    ("queues", "messaging", "v2/queues", true),
    ("instances", "database", "instances", true),
    ("clusters", "database", "clusters", true),
    ("containers", "container", "containers", true),
    ("containers", "object-store", "?format=json", true),
];

/// Stands for the parts of Neutron that a cloud may lack.
pub(super) const PLUGINS: &str = "neutron-plugins";

const FOR_ADMINISTRATORS: [&str; 8] = [
    "l2_gateway_connections",
    "l2_gateways",
    "aggregates",
    "availability_zone_profiles",
    "flavorprofiles",
    "metering_labels",
    "qos_specs",
    "segments",
];

/// The fields that may hold an object's id. The first that it has does.
const IDS: [&str; 7] =
    ["id", "alarm_id", "uuid", "order_ref", "container_ref", "secret_ref", "name"];

/// Each object's id, with the key of its list.
pub(super) type Inventory = BTreeMap<String, &'static str>;

/// The objects of these services, as `user` sees them.
pub(super) async fn take(project: &Project, user: &Session, services: &[&str]) -> Inventory {
    let is_admin = user.user_id != project.user_id;
    let mut inventory = Inventory::new();
    for &(key, service, path, own) in LISTS {
        if !services.contains(&service) || (FOR_ADMINISTRATORS.contains(&key) && !is_admin) {
            continue;
        }
        let path = if path.ends_with('=') { format!("{path}{}", project.id) } else { path.into() };
        let listed = user.get(if service == PLUGINS { "network" } else { service }, &path).await;
        for object in listed.as_array().or(listed[key].as_array()).unwrap() {
            let name = object.get("name").unwrap_or(&object["id"]);
            let named = name.as_str().is_some_and(|name| name.contains(&project.name));
            if own
                || named
                || [&object["project_id"], &object["tenant_id"]]
                    .contains(&&project.id.as_str().into())
            {
                // Mistral's are known by their names.
                let by_name = object.get("name").filter(|_| service == "workflowv2");
                let id = by_name.or_else(|| IDS.iter().find_map(|key| object.get(key)));
                let id = match id.unwrap_or(&object["keypair"]["name"]) {
                    Value::String(id) => id.clone(),
                    number => number.to_string(),
                };
                inventory.insert(id, key);
            }
        }
    }
    inventory
}
