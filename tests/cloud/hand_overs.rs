//! Updates in which the stack is in its own way.

use serde_json::{Value, json};

use crate::project::{Project, text};
use crate::stack::Stack;
use crate::update::{ADDRESS, id, resource, template, with_ids};

/// A network that leads outside, and these resources on it.
pub(crate) fn routed(mut resources: Value) -> Value {
    resources["router"] =
        resource("Neutron::Router", json!({"external_gateway_info": {"network": "public"}}));
    resources["interface"] = resource(
        "Neutron::RouterInterface",
        json!({"router": id("router"), "subnet": id("subnet")}),
    );
    template(resources)
}

pub(crate) fn server(mut properties: Value) -> Value {
    let usual = json!({"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": id("net")}], "user_data_format": "RAW"});
    for (key, value) in usual.as_object().unwrap() {
        properties.as_object_mut().unwrap().entry(key).or_insert(value.clone());
    }
    resource("Nova::Server", properties)
}

fn port(address: &str) -> Value {
    resource("Neutron::Port", json!({"network": id("net"), "fixed_ips": [{"ip_address": address}]}))
}

fn floating(port: &str) -> Value {
    resource("Neutron::FloatingIP", json!({"floating_network": "public", "port_id": id(port)}))
}

async fn leads_to(project: &Project, floating_ip: &Value) -> Value {
    project.show("floatingip", floating_ip).await["fixed_ip_address"].take()
}

/// Updates the stack, which must then have no drift, and answers with its resources' ids.
pub(crate) async fn up(stack: &Stack, template: Value) -> Value {
    let ids = stack.up(&with_ids(template), &[]).await.outputs();
    assert_eq!(stack.says("drift demo").await, (Some(0), String::new()));
    ids
}

#[tokio::test]
async fn two_ports_swap_their_addresses_under_their_floating_ips() {
    let with = |a, b| {
        routed(json!({"a": port(a), "b": port(b), "to_a": floating("a"), "to_b": floating("b")}))
    };
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let first = up(&stack, with("10.9.0.50", "10.9.0.60")).await;
    assert_eq!(up(&stack, with("10.9.0.60", "10.9.0.50")).await, first);
    assert_eq!(
        [leads_to(&project, &first["to_a"]).await, leads_to(&project, &first["to_b"]).await],
        ["10.9.0.60", "10.9.0.50"]
    );

    stack
        .up(&with_ids(with("10.9.0.50", "10.9.0.50")), &[])
        .await
        .assert_error(2, "and only one can");
    // An address that is on no subnet fails the port, and its floating IP goes back to the old one.
    stack.up(&with_ids(with("10.8.0.1", "10.9.0.50")), &[]).await.assert_error(1, "resources.a");
    assert_eq!(leads_to(&project, &first["to_a"]).await, "10.9.0.60");
    stack.down(project).await;
}

#[tokio::test]
async fn a_protected_port_does_not_go_with_its_router_interface() {
    let with = |router: Option<&str>| {
        let empty = || resource("Neutron::Router", json!({}));
        let mut all = template(json!({"p": port("10.9.0.50"), "one": empty(), "two": empty()}));
        all["resources"]["p"]["protect"] = json!(true);
        if let Some(router) = router {
            let ends = json!({"router": id(router), "port": id("p")});
            all["resources"]["interface"] = resource("Neutron::RouterInterface", ends);
        }
        all
    };
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let ids = up(&stack, with(Some("one"))).await;
    for (router, words) in [(None, "protected"), (Some("two"), "port")] {
        stack.up(&with_ids(with(router)), &[]).await.assert_error(2, words);
    }
    assert_eq!(project.show("port", &ids["p"]).await["device_id"], ids["one"]);
    stack.run("unprotect demo --resource p").await.outputs();
    stack.down(project).await;
}

#[tokio::test]
async fn a_port_gives_up_an_address_that_it_has_only_by_chance() {
    let any = || resource("Neutron::Port", json!({"network": id("net")}));
    let project = Project::create().await;
    let stack = Stack::new(&project);
    up(&stack, routed(json!({"a": port("10.9.0.50"), "to_a": floating("a")}))).await;
    let first = up(&stack, routed(json!({"a": any(), "to_a": floating("a")}))).await;
    assert_eq!(leads_to(&project, &first["to_a"]).await, "10.9.0.50");

    let mut both = routed(json!({"a": any(), "to_a": floating("a"), "b": port("10.9.0.50")}));
    both["resources"]["b"]["depends_on"] = json!("to_a");
    let ids = up(&stack, both).await;
    let [a, b] = [project.show("port", &first["a"]).await, project.show("port", &ids["b"]).await];
    assert_eq!(b["fixed_ips"][0]["ip_address"], "10.9.0.50");
    assert_eq!(a["fixed_ips"].as_array().unwrap().len(), 1);
    assert_eq!(leads_to(&project, &first["to_a"]).await, a["fixed_ips"][0]["ip_address"]);
    stack.down(project).await;
}

#[tokio::test]
async fn a_mac_address_that_a_port_only_keeps_is_freed_by_replace() {
    let port = |name: &str, mac: Value| {
        let mut port = json!({"network": id("net"), "name": name, "mac_address": mac});
        port.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        resource("Neutron::Port", port)
    };
    let (mac, project) = (json!("fa:16:3e:00:00:07"), Project::create().await);
    let stack = Stack::new(&project);
    let first = up(&stack, template(json!({"a": port("one", mac.clone())}))).await;
    assert_eq!(up(&stack, template(json!({"a": port("one", Value::Null)}))).await, first);

    for name in ["one", "two"] {
        let both = template(json!({"a": port(name, Value::Null), "b": port("b", mac.clone())}));
        stack.up(&with_ids(both), &[]).await.assert_error(2, "with --replace a");
    }
    // The plan cannot tell while the address is not known, and the update says the same.
    let mut late = port("b", json!({"get_attr": ["mac", "value"]}));
    late["depends_on"] = json!("a");
    let value = resource("Heat::Value", json!({"value": mac}));
    let late = template(json!({"a": port("two", Value::Null), "b": late, "mac": value}));
    stack.up(&with_ids(late), &[]).await.assert_error(1, "with --replace a");

    let both = template(json!({"a": port("two", Value::Null), "b": port("b", mac.clone())}));
    let ids = stack.up(&with_ids(both), &["--replace", "a"]).await.outputs();
    assert_eq!(project.show("port", &ids["b"]).await["mac_address"], mac);
    stack.down(project).await;
}

#[tokio::test]
async fn an_association_takes_the_place_of_port_id_while_the_ports_change() {
    let unbound = || resource("Neutron::FloatingIP", json!({"floating_network": "public"}));
    let association = |address, port| {
        let ends = json!({"floatingip_id": id(address), "port_id": id(port)});
        resource("Neutron::FloatingIPAssociation", ends)
    };
    let with = |a, mut more: Value| {
        (more["a"], more["b"]) = (port(a), port("10.9.0.60"));
        routed(more)
    };
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let ids = up(&stack, with("10.9.0.50", json!({"x": floating("a"), "y": floating("b")}))).await;
    let ends = async || [leads_to(&project, &ids["x"]).await, leads_to(&project, &ids["y"]).await];

    // The association leads elsewhere, and another address comes to the old port.
    let swapped = json!({"x": unbound(), "to": association("x", "b"), "y": floating("a")});
    up(&stack, with("10.9.0.50", swapped)).await;
    assert_eq!(ends().await, ["10.9.0.60", "10.9.0.50"]);

    // It leads to the same port, which gets a new address after `port_id` has gone.
    let both = json!({"x": unbound(), "to": association("x", "b"), "y": unbound(), "also": association("y", "a")});
    let mut moved = with("10.9.0.70", both);
    moved["resources"]["a"]["depends_on"] = json!("y");
    up(&stack, moved).await;
    assert_eq!(ends().await, ["10.9.0.60", "10.9.0.70"]);
    stack.down(project).await;
}

#[tokio::test]
async fn a_subnet_grows_and_moves_under_all_that_is_on_it() {
    let with = |cidr: &str, gateway: &str| {
        let route = json!({"router_id": id("router"), "destination": "192.0.2.0/24", "nexthop": cidr.replace(".0/2", ".9/2").split('/').next()});
        let mut all = routed(json!({
            "port": resource("Neutron::Port", json!({"network": id("net")})),
            "address": floating("port"),
            "route": resource("Neutron::ExtraRoute", route),
            "server": server(json!({})),
        }));
        all["resources"]["subnet"]["properties"] =
            json!({"network": id("net"), "cidr": cidr, "gateway_ip": gateway});
        all
    };
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let first = up(&stack, with("10.9.0.0/24", "10.9.0.1")).await;
    let places = async || {
        (
            leads_to(&project, &first["address"]).await,
            project.server(&first["server"]).await["addresses"].to_string(),
        )
    };
    let before = places().await;

    // Neutron refuses the new subnet only once the old one has gone.
    stack
        .up(&with_ids(with("10.9.0.0/23", "10.9.1.255")), &[])
        .await
        .assert_error(1, "resources.subnet");
    assert_eq!(
        (project.only("subnets").await["cidr"].take(), places().await),
        ("10.9.0.0/24".into(), before.clone())
    );

    for gateway in ["10.9.0.1", "10.9.1.254"] {
        let ids = up(&stack, with("10.9.0.0/23", gateway)).await;
        assert_eq!(
            (&ids["port"], &ids["server"], places().await),
            (&first["port"], &first["server"], before.clone())
        );
        assert_eq!(project.only("subnets").await["gateway_ip"], gateway);
    }

    let ids = up(&stack, with("10.7.0.0/24", "10.7.0.1")).await;
    let (address, server) = places().await;
    assert!(
        text(&address).starts_with("10.7.0.") && server.contains("10.7.0."),
        "{address} {server}"
    );
    assert_eq!((&ids["port"], &ids["server"]), (&first["port"], &first["server"]));
    stack.down(project).await;
}

#[tokio::test]
async fn a_server_is_replaced_around_its_boot_volume_and_comes_back_if_that_fails() {
    let with = |user_data: &str, flavor: &str| {
        let disks = json!([{"volume_id": id("root"), "delete_on_termination": true}]);
        let mut machine = server(
            json!({"user_data": user_data, "flavor": flavor, "block_device_mapping_v2": disks}),
        );
        machine["properties"].as_object_mut().unwrap().remove("image");
        template(json!({
            "root": resource("Cinder::Volume", json!({"size": 1, "image": "cirros"})),
            "data": resource("Cinder::Volume", json!({"size": 1})),
            "attachment": resource("Cinder::VolumeAttachment", json!({"instance_uuid": id("server"), "volume_id": id("data")})),
            "server": machine,
        }))
    };
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let first = up(&stack, with("one", "m1.tiny")).await;
    let assert_serves = async || {
        let mut servers = project.list("servers").await;
        servers.retain(|server| server["status"] == "ACTIVE");
        let [server] = &servers[..] else { panic!("{servers:#?}") };
        let volumes = project.volumes().await;
        let has = |name: &str| {
            volumes.iter().any(|it| {
                it["id"] == first[name] && it["attachments"][0]["server_id"] == server["id"]
            })
        };
        assert!(has("root") && has("data") && volumes.len() == 2, "{volumes:#?}");
    };
    let ending = stack.up(&with_ids(with("two", "m1.impossible")), &[]).await;
    ending.assert_error(1, "resources.server");
    assert_serves().await;
    assert_ne!(up(&stack, with("two", "m1.tiny")).await["server"], first["server"]);
    assert_serves().await;
    stack.down(project).await;
}

#[tokio::test]
async fn renamed_resources_keep_their_objects() {
    let with = |suffix: &str, description: &str| {
        let name = |name: &str| format!("{name}{suffix}");
        let rule = json!({"security_group": id("group"), "protocol": "TCP", "port_range_min": 22, "port_range_max": 22, "description": description});
        let resources = json!({
            "net": resource("Neutron::Net", json!({})),
            "router": resource("Neutron::Router", json!({})),
            "group": resource("Neutron::SecurityGroup", json!({"rules": [{"protocol": "any", "remote_ip_prefix": "192.0.2.0/24"}]})),
            name("subnet"): resource("Neutron::Subnet", json!({"network": id("net"), "cidr": "10.9.0.0/24"})),
            name("interface"): resource("Neutron::RouterInterface", json!({"router": id("router"), "subnet": id(&name("subnet"))})),
            name("port"): port(ADDRESS),
            name("rule"): resource("Neutron::SecurityGroupRule", rule),
        });
        json!({"heat_template_version": "2021-04-16", "resources": resources})
    };
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let first = up(&stack, with("", "ssh")).await;
    let plan = stack.plan(&with_ids(with("2", "ssh")), &[]).await.printed;
    assert!(
        plan["changes"].as_array().unwrap().iter().all(|it| it["effect"] == "update"),
        "{plan:#}"
    );
    let second = up(&stack, with("2", "ssh")).await;
    for name in ["subnet", "interface", "port", "rule"] {
        assert_eq!(second[format!("{name}2")], first[name]);
    }
    // A rule's description cannot change, so this one makes way.
    let third = up(&stack, with("3", "admin")).await;
    assert_eq!(project.show("security_group_rule", &third["rule3"]).await["description"], "admin");
    stack.down(project).await;
}

#[tokio::test]
async fn a_port_stops_and_starts_filtering_and_gets_an_address_late() {
    let with = |filters: bool| {
        let port = json!({"network": id("net"), "port_security_enabled": filters, "no_fixed_ips": !filters});
        template(json!({"port": resource("Neutron::Port", port)}))
    };
    let project = Project::create().await;
    let stack = Stack::new(&project);
    for filters in [true, false, true] {
        let port = project.show("port", &up(&stack, with(filters)).await["port"]).await;
        let counts =
            ["security_groups", "fixed_ips"].map(|key| port[key].as_array().unwrap().len());
        assert_eq!(counts, [usize::from(filters); 2], "{port:#}");
    }
    stack.down(project).await;
}
