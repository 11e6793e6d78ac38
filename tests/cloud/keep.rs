//! What an update or a delete must leave as it is.

use reqwest::Method;
use serde_json::{Value, json};

use crate::project::{Project, text};
use crate::stack::Stack;
use crate::update::{ADDRESS, id, resource, template};

const NO_SUCH_ID: &str = "11111111-1111-4111-8111-111111111111";

fn server(networks: Value) -> Value {
    resource("Nova::Server", json!({"image": "cirros", "flavor": "m1.tiny", "networks": networks}))
}

#[tokio::test]
async fn a_volume_of_the_stack_outlasts_the_server_that_was_to_take_it_along() {
    let disk = resource("Cinder::Volume", json!({"size": 1}));
    let mut vm = server(json!([{"subnet": id("subnet")}]));
    vm["properties"]["block_device_mapping_v2"] =
        json!([{"volume_id": id("disk"), "boot_index": -1, "delete_on_termination": true}]);
    let project = Project::create().await;
    let stack = Stack::new(&project);
    stack.up(&template(json!({"disk": disk, "vm": vm})).to_string(), &[]).await.outputs();
    stack.up(&template(json!({"disk": disk})).to_string(), &[]).await.outputs();
    assert_eq!(project.list("servers").await.len(), 0);
    let volumes = project.member.get("block-storage", "volumes/detail").await;
    assert_eq!(volumes["volumes"][0]["status"], "available");
    stack.down(project).await;
}

#[tokio::test]
async fn a_change_of_networks_that_fails_leaves_the_server_its_ports() {
    let with = |more: Value| {
        let port = resource("Neutron::Port", json!({"network": id("net")}));
        template(json!({"port": port, "vm": server(more)})).to_string()
    };
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let own = json!({"subnet": id("subnet"), "fixed_ip": ADDRESS});
    stack.up(&with(json!([{"port": id("port")}, own])), &[]).await.outputs();
    let cards = async || {
        let ports = project.list("ports").await.into_iter().filter(|port| port["device_id"] != "");
        let mut cards =
            Vec::from_iter(ports.map(|it| format!("{} {}", it["mac_address"], it["fixed_ips"])));
        cards.sort();
        cards
    };
    let before = cards().await;
    assert_eq!(before.len(), 2);
    // The first needs the place of the server's own port, and the last cannot be made.
    let extras = json!({"mac_address": "fa:16:3e:00:00:09"});
    let failing = json!([
        {"subnet": id("subnet"), "fixed_ip": ADDRESS, "port_extra_properties": extras},
        {"subnet": id("subnet"), "fixed_ip": "10.200.0.1"},
    ]);
    stack.up(&with(failing), &[]).await.assert_error(1, "10.200.0.1");
    assert_eq!(cards().await, before);
    stack.down(project).await;
}

#[tokio::test]
async fn an_attachment_that_cannot_be_moved_stays_where_it_was() {
    let with = |to: Value| {
        let resources = json!({
            "disk": resource("Cinder::Volume", json!({"size": 1})),
            "vm": server(json!([{"allocate_network": "none"}])),
            "link": resource("Cinder::VolumeAttachment", json!({"volume_id": id("disk"), "instance_uuid": to})),
        });
        template(resources).to_string()
    };
    let project = Project::create().await;
    let stack = Stack::new(&project);
    stack.up(&with(id("vm")), &[]).await.outputs();
    stack.up(&with(NO_SUCH_ID.into()), &[]).await.assert_error(1, NO_SUCH_ID);
    let volumes = project.member.get("block-storage", "volumes/detail").await;
    assert_eq!(
        volumes["volumes"][0]["attachments"][0]["server_id"],
        project.only("servers").await["id"]
    );
    stack.down(project).await;
}

#[tokio::test]
async fn a_rule_a_gateway_and_an_association_move_into_their_hosts_and_out_again() {
    let ssh = json!({"protocol": "tcp", "port_range_min": 22, "port_range_max": 22});
    let with = |is_inline: bool| {
        let mut all = json!({
            "group": resource("Neutron::SecurityGroup", json!({})),
            "router": resource("Neutron::Router", json!({})),
            "way": resource("Neutron::RouterInterface", json!({"router": id("router"), "subnet": id("subnet")})),
            "port": resource("Neutron::Port", json!({"network": id("net")})),
            "address": resource("Neutron::FloatingIP", json!({"floating_network": "public"})),
        });
        if is_inline {
            all["group"]["properties"]["rules"] = json!([ssh]);
            all["router"]["properties"]["external_gateway_info"] = json!({"network": "public"});
            all["address"]["properties"]["port_id"] = id("port");
        } else {
            all["rule"] = resource("Neutron::SecurityGroupRule", ssh.clone());
            all["rule"]["properties"]["security_group"] = id("group");
            all["gateway"] = resource(
                "Neutron::RouterGateway",
                json!({"router_id": id("router"), "network": "public"}),
            );
            let ends = json!({"floatingip_id": id("address"), "port_id": id("port")});
            all["link"] = resource("Neutron::FloatingIPAssociation", ends);
        }
        template(all).to_string()
    };
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let state = async || {
        let rules =
            project.member.get("network", "v2.0/security-group-rules?port_range_min=22").await;
        let gateway =
            project.only("routers").await["external_gateway_info"]["external_fixed_ips"].take();
        [
            rules["security_group_rules"][0]["id"].clone(),
            gateway,
            project.only("floatingips").await["port_id"].take(),
        ]
    };
    stack.up(&with(true), &[]).await.outputs();
    let before = state().await;
    assert!(!before.contains(&Value::Null), "{before:?}");
    for is_inline in [false, true] {
        stack.up(&with(is_inline), &[]).await.outputs();
        assert_eq!(state().await, before, "inline: {is_inline}");
    }
    stack.down(project).await;
}

#[tokio::test]
async fn a_rule_moves_into_its_group_from_a_nested_stack_that_goes() {
    let ssh = json!({"protocol": "tcp", "port_range_min": 22, "port_range_max": 22});
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let mut rule = resource("Neutron::SecurityGroupRule", ssh.clone());
    rule["properties"]["security_group"] = json!({"get_param": "group"});
    let nested = json!({"heat_template_version": "2021-04-16", "parameters": {"group": {"type": "string"}}, "resources": {"rule": rule}});
    stack.write("rule.yaml", &nested.to_string());
    let with = |rules: Value, pause: u64| {
        let mut group = resource("Neutron::SecurityGroup", json!({"rules": rules}));
        group["depends_on"] = "pause".into();
        let pause = json!({"value": pause, "action_wait_secs": {"update": pause}});
        json!({"group": group, "pause": resource("Heat::TestResource", pause)})
    };
    let rule = async || {
        let rules =
            project.member.get("network", "v2.0/security-group-rules?port_range_min=22").await;
        text(&rules["security_group_rules"][0]["id"])
    };
    let mut apart = with(json!([]), 0);
    apart["nested"] = json!({"type": "rule.yaml", "properties": {"group": id("group")}});
    stack.up(&template(apart).to_string(), &[]).await.outputs();
    let before = rule().await;
    stack.up(&template(with(json!([ssh]), 2)).to_string(), &[]).await.outputs();
    assert_eq!(rule().await, before);
    stack.down(project).await;
}

#[tokio::test]
async fn a_colleague_is_told_whose_keypair_it_is_and_keeps_their_own() {
    let key = json!({"key": resource("Nova::KeyPair", json!({"name": "deploy"}))});
    let mut project = Project::create().await;
    let mut stack = Stack::new(&project);
    stack.up(&template(key).to_string(), &[]).await.outputs();
    let colleague = project.add_user("member").await;
    colleague
        .call(Method::POST, "compute", "os-keypairs", json!({"keypair": {"name": "deploy"}}))
        .await;

    stack.variables.insert("OS_USERNAME", colleague.user_name.clone());
    stack.try_down().await.assert_error(1, &format!("belongs to the user {}", project.user_id));
    stack.run("down demo --retain key").await.outputs();
    for user in [&colleague, &project.member] {
        let keypair = user.get("compute", "os-keypairs/deploy").await;
        assert_eq!(text(&keypair["keypair"]["user_id"]), user.user_id);
        user.call(Method::DELETE, "compute", "os-keypairs/deploy", Value::Null).await;
    }
    project.remove().await;
}

#[tokio::test]
async fn a_misspelt_name_is_refused_before_anything_is_made() {
    let mut vm = server(json!([{"subnet": id("subnet")}]));
    vm["properties"]["key_name"] = "nobodys".into();
    let project = Project::create().await;
    let ending = Stack::new(&project).up(&template(json!({"vm": vm})).to_string(), &[]).await;
    ending.assert_error(2, "resources.vm.properties.key_name");
    project.remove().await;
}
