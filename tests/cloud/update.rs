//! Changing, replacing and rolling back.

use serde_json::{Value, json};

use crate::project::Project;
use crate::stack::Stack;

pub(crate) const ADDRESS: &str = "10.9.0.50";

/// A network with one subnet, and these resources on it.
pub(crate) fn template(mut resources: Value) -> Value {
    resources["net"] = json!({"type": "OS::Neutron::Net"});
    resources["subnet"] =
        resource("Neutron::Subnet", json!({"network": id("net"), "cidr": "10.9.0.0/24"}));
    json!({"heat_template_version": "2021-04-16", "resources": resources})
}

pub(crate) fn resource(kind: &str, properties: Value) -> Value {
    json!({"type": format!("OS::{kind}"), "properties": properties})
}

pub(crate) fn id(resource: &str) -> Value {
    json!({"get_resource": resource})
}

/// The template's text, with an output for the id of each resource.
pub(crate) fn with_ids(mut template: Value) -> String {
    let names = template["resources"].as_object().unwrap().keys();
    template["outputs"] = names.map(|name| (name, json!({"value": id(name)}))).collect();
    template.to_string()
}

/// The template, with a last resource that fails.
pub(crate) fn failing(mut template: Value, after: &str) -> String {
    template["resources"]["last"] =
        resource("Heat::TestResource", json!({"fail": true, "value": id(after)}));
    template.to_string()
}

#[tokio::test]
async fn a_ports_replacement_takes_over_its_address_and_rollback_gives_it_back() {
    // A new MAC address needs a new port.
    let with = |mac: &str| {
        let port = json!({"network": id("net"), "mac_address": mac, "fixed_ips": [{"ip_address": ADDRESS}]});
        template(json!({"port": resource("Neutron::Port", port)}))
    };
    let project = Project::create().await;
    let stack = Stack::new(&project);
    stack.up(&with("fa:16:3e:00:00:01").to_string(), &[]).await.outputs();
    stack.up(&with("fa:16:3e:00:00:02").to_string(), &[]).await.outputs();
    let second = project.only("ports").await;
    assert_eq!(second["mac_address"], "fa:16:3e:00:00:02");
    assert_eq!(second["fixed_ips"][0]["ip_address"], ADDRESS);

    let ending = stack.up(&failing(with("fa:16:3e:00:00:03"), "port"), &["--rollback"]).await;
    ending.assert_error(1, "resources.last");
    assert_eq!(ending.printed["status"], "ROLLBACK_COMPLETE");
    let restored = project.only("ports").await;
    assert_eq!((&restored["id"], &restored["fixed_ips"]), (&second["id"], &second["fixed_ips"]));
    stack.down(project).await;
}

#[tokio::test]
async fn a_servers_replacement_takes_over_its_port_and_rollback_gives_it_back() {
    let with = |user_data: &str| {
        let server = json!({
            "image": "cirros", "flavor": "m1.tiny", "networks": [{"port": id("port")}],
            "user_data": user_data, "user_data_format": "RAW",
        });
        let port = resource("Neutron::Port", json!({"network": id("net")}));
        template(json!({"port": port, "server": resource("Nova::Server", server)}))
    };
    let project = Project::create().await;
    let stack = Stack::new(&project);
    stack.up(&with("one").to_string(), &[]).await.outputs();
    let first = project.only("servers").await;
    stack.up(&with("two").to_string(), &[]).await.outputs();
    let second = project.only("servers").await;
    assert_ne!(second["id"], first["id"]);
    assert_eq!(project.only("ports").await["device_id"], second["id"]);

    let ending = stack.up(&failing(with("three"), "server"), &["--rollback"]).await;
    ending.assert_error(1, "resources.last");
    assert_eq!(ending.printed["status"], "ROLLBACK_COMPLETE");
    assert_eq!(project.only("servers").await["id"], second["id"]);
    assert_eq!(project.only("ports").await["device_id"], second["id"]);
    stack.down(project).await;
}

#[tokio::test]
async fn plain_changes_are_made_in_place_and_can_be_taken_back() {
    let server = json!({"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": id("net"), "fixed_ip": ADDRESS}]});
    let mut plain = template(
        json!({"router": resource("Neutron::Router", json!({})), "server": resource("Nova::Server", server)}),
    );
    plain["outputs"] = json!({
        "subnets": {"value": {"get_attr": ["net", "subnets"]}},
        "cidr": {"value": {"get_attr": ["server", "addresses", id("net"), 0, "subnets", 0, "cidr"]}},
        "status": {"value": {"get_attr": ["server", "show", "status"]}},
    });
    // Each change, and the field of the same name that shows it.
    let changes = [
        ("net", "networks", "name", json!("renamed")),
        ("net", "networks", "tags", json!(["blue"])),
        ("subnet", "subnets", "dns_nameservers", json!(["192.0.2.53"])),
        (
            "subnet",
            "subnets",
            "host_routes",
            json!([{"destination": "10.8.0.0/24", "nexthop": "10.9.0.9"}]),
        ),
        ("router", "routers", "admin_state_up", json!(false)),
        ("server", "servers", "name", json!("renamed")),
        ("server", "servers", "metadata", json!({"role": "web"})),
    ];
    let mut changed = plain.clone();
    for (resource, _, key, value) in &changes {
        changed["resources"][resource]["properties"][key] = value.clone();
    }
    let project = Project::create().await;
    let stack = Stack::new(&project);

    let outputs = stack.up(&plain.to_string(), &[]).await.outputs();
    let subnet = project.only("subnets").await;
    assert_eq!(
        outputs,
        json!({"subnets": [subnet["id"]], "cidr": "10.9.0.0/24", "status": "ACTIVE"})
    );
    let mut originals = Vec::new();
    for (_, kind, ..) in &changes {
        originals.push(project.only(kind).await);
    }
    stack.up(&changed.to_string(), &[]).await.outputs();
    for (_, kind, key, value) in &changes {
        assert_eq!(project.only(kind).await[key], *value);
    }

    stack.up(&plain.to_string(), &[]).await.outputs();
    for ((_, kind, key, _), original) in changes.iter().zip(originals) {
        let object = project.only(kind).await;
        assert_eq!((&object["id"], &object[key]), (&original["id"], &original[key]));
    }
    stack.down(project).await;
}
