//! What a server's properties do to its cards and its disks.

use reqwest::Method;
use serde_json::{Value, json};

use crate::project::{Project, text};
use crate::stack::Stack;
use crate::update::{ADDRESS, failing, id, resource, template};

fn server(mut properties: Value) -> Value {
    let defaults = [("image", "cirros"), ("flavor", "m1.tiny"), ("user_data_format", "RAW")];
    for (key, default) in defaults {
        properties.as_object_mut().unwrap().entry(key).or_insert(default.into());
    }
    resource("Nova::Server", properties)
}

/// The project's ports that a server has, by their first address.
async fn cards(project: &Project) -> Value {
    let mut ports = project.list("ports").await;
    ports.retain(|port| text(&port["device_owner"]).starts_with("compute:"));
    ports.into_iter().map(|port| (text(&port["fixed_ips"][0]["ip_address"]), port)).collect()
}

async fn volumes(project: &Project) -> Vec<Value> {
    project.member.get("block-storage", "volumes/detail").await["volumes"]
        .as_array()
        .unwrap()
        .clone()
}

#[tokio::test]
async fn a_card_keeps_its_port_however_it_is_spelled_and_one_added_by_hand_stays() {
    let with =
        |networks| template(json!({"server": server(json!({"networks": networks}))})).to_string();
    let project = Project::create().await;
    let stack = Stack::new(&project);
    stack.up(&with(json!([{"network": id("net"), "fixed_ip": ADDRESS}])), &[]).await.outputs();
    let first = cards(&project).await[ADDRESS].clone();
    let by_hand = json!({"interfaceAttachment": {"net_id": first["network_id"], "fixed_ips": [{"ip_address": "10.9.0.99"}]}});
    let path = format!("servers/{}/os-interface", text(&first["device_id"]));
    project.member.call(Method::POST, "compute", &path, by_hand).await;

    let extras = json!({"allowed_address_pairs": [{"ip_address": "10.9.0.200"}]});
    let two = json!([
        {"subnet": id("subnet"), "port_extra_properties": extras},
        {"network": id("net"), "fixed_ip": "10.9.0.51"},
    ]);
    stack.up(&with(two), &[]).await.outputs();
    let now = cards(&project).await;
    assert_eq!(Vec::from_iter(now.as_object().unwrap().keys()).len(), 3, "{now:#}");
    assert_eq!(now[ADDRESS]["id"], first["id"]);
    assert_eq!(now[ADDRESS]["allowed_address_pairs"][0]["ip_address"], "10.9.0.200");

    stack.up(&with(json!([{"allocate_network": "none"}])), &[]).await.outputs();
    assert_eq!(project.only("ports").await["id"], now["10.9.0.99"]["id"]);
    stack.down(project).await;
}

#[tokio::test]
async fn a_replacement_takes_over_both_addresses_and_rollback_gives_them_back() {
    let with = |user_data: &str| {
        let card =
            json!({"subnet": id("subnet"), "fixed_ip": ADDRESS, "floating_ip": id("address")});
        template(json!({
            "router": resource("Neutron::Router", json!({"external_gateway_info": {"network": "public"}})),
            "joint": resource("Neutron::RouterInterface", json!({"router": id("router"), "subnet": id("subnet")})),
            "address": resource("Neutron::FloatingIP", json!({"floating_network": "public"})),
            "server": server(json!({"networks": [card], "user_data": user_data})),
        }))
    };
    let project = Project::create().await;
    let holder = async || {
        let (port, server) =
            (cards(&project).await[ADDRESS].clone(), project.only("servers").await);
        assert_eq!(port["device_id"], server["id"]);
        assert_eq!(project.only("floatingips").await["port_id"], port["id"]);
        server["id"].clone()
    };
    let stack = Stack::new(&project);
    stack.up(&with("one").to_string(), &[]).await.outputs();
    let first = holder().await;
    stack.up(&with("two").to_string(), &[]).await.outputs();
    let second = holder().await;
    assert_ne!(second, first);
    let ending = stack.up(&failing(with("three"), "server"), &["--rollback"]).await;
    assert_eq!(ending.printed["status"], "ROLLBACK_COMPLETE");
    assert_eq!(holder().await, second);
    stack.down(project).await;
}

#[tokio::test]
async fn a_server_is_rebuilt_in_place_and_survives_a_resize_that_fits_no_host() {
    let with = |mut properties: Value| {
        properties["networks"] = json!([{"allocate_network": "none"}]);
        properties["user_data_update_policy"] = "REBUILD".into();
        let mut server = server(properties);
        server["deletion_policy"] = "Snapshot".into();
        template(json!({"server": server})).to_string()
    };
    let project = Project::create().await;
    let stack = Stack::new(&project);
    stack.up(&with(json!({})), &[]).await.outputs();
    let made = project.only("servers").await;
    let path = format!("servers/{}", text(&made["id"]));

    let ending = stack.up(&with(json!({"flavor": "m1.impossible"})), &[]).await;
    ending.assert_error(1, "Resizing to 'm1.impossible' failed: Nova left the server as it was");
    // The image that it has, by its id, and new user data.
    stack.up(&with(json!({"image": made["image"]["id"], "user_data": "new"})), &[]).await.outputs();
    let shown = project.admin.get("compute", &path).await;
    assert_eq!(shown["server"]["OS-EXT-SRV-ATTR:user_data"], "bmV3");

    stack.try_down().await.outputs();
    let images = project.member.get("image", &format!("v2/images?owner={}", project.id)).await;
    let [image] = images["images"].as_array().unwrap().as_slice() else { panic!("{images:#}") };
    assert_eq!((&image["status"], &image["instance_uuid"]), (&json!("active"), &made["id"]));
    let path = format!("v2/images/{}", text(&image["id"]));
    project.member.call(Method::DELETE, "image", &path, Value::Null).await;
    project.remove().await;
}

#[tokio::test]
async fn servers_boot_from_volumes_in_both_forms_and_an_attached_volume_can_change() {
    let with = |data: Value| {
        let none = json!([{"allocate_network": "none"}]);
        let old = json!([{"device_name": "vda", "volume_id": id("root")}]);
        let new = json!([
            {"image_id": "cirros", "volume_size": 1, "volume_type": "__DEFAULT__", "delete_on_termination": true},
        ]);
        template(json!({
            "root": resource("Cinder::Volume", json!({"size": 1, "image": "cirros"})),
            "old": server(json!({"image": null, "networks": none, "block_device_mapping": old})),
            "new": server(json!({"image": null, "networks": none, "block_device_mapping_v2": new})),
            "data": resource("Cinder::Volume", data),
            "link": resource("Cinder::VolumeAttachment", json!({"volume_id": id("data"), "instance_uuid": id("new")})),
        }))
        .to_string()
    };
    let project = Project::create().await;
    let stack = Stack::new(&project);
    stack.up(&with(json!({"name": "data", "size": 1})), &[]).await.outputs();
    stack.up(&with(json!({"name": "data", "size": 2, "read_only": true})), &[]).await.outputs();
    let all = volumes(&project).await;
    assert_eq!(Vec::from_iter(all.iter().map(|volume| &volume["status"])), ["in-use"; 3]);
    let data = all.iter().find(|volume| volume["name"] == "data").unwrap();
    assert_eq!((&data["size"], &data["metadata"]["readonly"]), (&json!(2), &json!("True")));
    let ending = stack.up(&with(json!({"name": "data", "size": 1, "read_only": true})), &[]).await;
    ending.assert_error(2, "Shrinking volume is not supported");

    stack.try_down().await.outputs();
    crate::service::until(async || volumes(&project).await.is_empty()).await;
    project.remove().await;
}
