//! What the client takes for granted of the services: their versions, their URLs and their names.

use reqwest::Method;
use serde_json::{Value, json};

use crate::project::{Project, client, text};
use crate::service::until;
use crate::stack::Stack;
use crate::update::{id, resource, template, with_ids};

const KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl";

fn only(resources: Value) -> String {
    json!({"heat_template_version": "2021-04-16", "resources": resources}).to_string()
}

async fn key_names(project: &Project) -> Vec<String> {
    let listed = project.member.get("compute", "os-keypairs").await;
    listed["keypairs"].as_array().unwrap().iter().map(|it| text(&it["keypair"]["name"])).collect()
}

#[tokio::test]
async fn a_key_may_be_named_like_an_address_and_renamed_in_case_alone() {
    let project = Project::create().await;
    let stack = Stack::new(&project);
    for (name, public_key) in
        [("ops@example.org", KEY), ("Ops@example.org", KEY), ("made.by.nova", "")]
    {
        let key = resource("Nova::KeyPair", json!({"name": name, "public_key": public_key}));
        stack.up(&only(json!({"key": key})), &[]).await.outputs();
        assert_eq!(key_names(&project).await, [name]);
    }
    stack.up(&only(json!({})), &[]).await.outputs();
    assert_eq!(key_names(&project).await, [""; 0]);
    stack.down(project).await;
}

#[tokio::test]
async fn a_flavor_is_renamed_in_case_alone() {
    let project = Project::create().await;
    project.grant("admin").await;
    let stack = Stack::new(&project);
    for name in [format!("case-{}", project.id), format!("CASE-{}", project.id)] {
        let flavor = resource("Nova::Flavor", json!({"name": name, "ram": 64, "vcpus": 1}));
        let template = with_ids(template(json!({"flavor": flavor})));
        let id = text(&stack.up(&template, &[]).await.outputs()["flavor"]);
        let shown = project
            .member
            .call(Method::GET, "compute", &format!("flavors/{id}"), Value::Null)
            .await;
        assert_eq!(shown["flavor"]["name"], name);
    }
    stack.down(project).await;
}

#[tokio::test]
async fn a_name_means_the_object_that_has_it_in_the_same_case() {
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let mut ids = Vec::new();
    for name in ["Shop", "shop"] {
        let network = json!({"network": {"name": name}});
        let made = project.member.call(Method::POST, "network", "v2.0/networks", network).await;
        ids.push(text(&made["network"]["id"]));
    }
    let on = |name| only(json!({"port": resource("Neutron::Port", json!({"network": name}))}));
    stack.up(&on("SHOP"), &[]).await.assert_error(2, "\"SHOP\" could not be found");
    stack.up(&on("shop"), &[]).await.outputs();
    assert_eq!(project.only("ports").await["network_id"], ids[1]);
    stack.try_down().await.outputs();
    for id in ids {
        let path = format!("v2.0/networks/{id}");
        project.member.call(Method::DELETE, "network", &path, Value::Null).await;
    }
    project.remove().await;
}

#[tokio::test]
async fn the_services_are_reached_at_urls_with_another_version_or_none() {
    let project = Project::create().await;
    let mut stack = Stack::new(&project);
    for (variable, service, path) in [
        ("OS_COMPUTE_ENDPOINT_OVERRIDE", "compute", "/v2/%(project_id)s"),
        ("OS_VOLUME_ENDPOINT_OVERRIDE", "block-storage", "/%(project_id)s"),
        ("OS_NETWORK_ENDPOINT_OVERRIDE", "network", "/v2.0/"),
        ("OS_IMAGE_ENDPOINT_OVERRIDE", "image", "/v2"),
    ] {
        let url = reqwest::Url::parse(&project.member.endpoints[service]).unwrap();
        stack.variables.insert(variable, url.origin().ascii_serialization() + path);
    }
    for size in [1, 2] {
        let server = json!({"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": id("net")}], "tags": ["web"]});
        let resources = json!({
            "server": resource("Nova::Server", server),
            "volume": resource("Cinder::Volume", json!({"size": size})),
            "key": resource("Nova::KeyPair", json!({"name": "a.b", "public_key": KEY})),
        });
        stack.up(&template(resources).to_string(), &[]).await.outputs();
    }
    assert!(project.only("servers").await["tags"].as_array().unwrap().contains(&json!("web")));
    let volumes = project.member.get("block-storage", "volumes/detail").await;
    assert_eq!(volumes["volumes"][0]["size"], 2);
    stack.down(project).await;
}

async fn placement(project: &Project, method: Method, path: &str, body: Value) -> Value {
    let url = format!("{}/{path}", project.admin.endpoints["placement"]);
    let request = client().request(method, url).header("X-Auth-Token", &project.admin.token);
    let request = request.header("OpenStack-API-Version", "placement 1.20");
    let reply = if body.is_null() { request } else { request.json(&body) }.send().await.unwrap();
    reply.error_for_status().unwrap().json().await.unwrap_or_default()
}

const PACKETS: &str = "NET_PACKET_RATE_KILOPACKET_PER_SEC";

/// Gives the host a switch with a packet rate, as Neutron's agents do, and answers with its path.
async fn add_switch(project: &Project) -> String {
    let hosts = "resource_providers?resources=VCPU:1";
    let hosts = placement(project, Method::GET, hosts, Value::Null).await;
    let host = &hosts["resource_providers"][0]["uuid"];
    let switch = json!({"name": project.name, "parent_provider_uuid": host});
    let switch = placement(project, Method::POST, "resource_providers", switch).await;
    let path = format!("resource_providers/{}", text(&switch["uuid"]));
    placement(project, Method::PUT, "traits/CUSTOM_VNIC_TYPE_NORMAL", Value::Null).await;
    let traits = json!({"resource_provider_generation": 0, "traits": ["CUSTOM_VNIC_TYPE_NORMAL"]});
    placement(project, Method::PUT, &format!("{path}/traits"), traits).await;
    let rate = json!({"resource_provider_generation": 1, "inventories": {PACKETS: {"total": 100}}});
    placement(project, Method::PUT, &format!("{path}/inventories"), rate).await;
    path
}

#[tokio::test]
async fn a_server_boots_is_resized_and_gets_another_port_with_a_minimum_packet_rate() {
    let project = Project::create().await;
    let (stack, admin, switch) = (Stack::new(&project), &project.admin, add_switch(&project).await);
    let policy = json!({"policy": {"name": "fast", "project_id": project.id}});
    let policy = admin.call(Method::POST, "network", "v2.0/qos/policies", policy).await;
    let policy = format!("v2.0/qos/policies/{}", text(&policy["policy"]["id"]));
    let rule = json!({"minimum_packet_rate_rule": {"min_kpps": 10, "direction": "any"}});
    admin.call(Method::POST, "network", &format!("{policy}/minimum_packet_rate_rules"), rule).await;

    let usages = format!("{switch}/usages");
    let port = resource("Neutron::Port", json!({"network": id("net"), "qos_policy": "fast"}));
    for (flavor, ports) in
        [("m1.tiny", &["a"][..]), ("m1.tiny", &["a", "b"]), ("m1.small", &["a", "b"])]
    {
        let networks = Value::from_iter(ports.iter().map(|name| json!({"port": id(name)})));
        let server = json!({"image": "cirros", "flavor": flavor, "networks": networks});
        let resources = json!({"a": port, "b": port, "server": resource("Nova::Server", server)});
        stack.up(&template(resources).to_string(), &[]).await.outputs();
        // Nova frees what the server had before a resize a moment after it has confirmed that.
        until(async || {
            let used = placement(&project, Method::GET, &usages, Value::Null);
            used.await["usages"][PACKETS] == 10 * ports.len()
        })
        .await;
    }
    stack.try_down().await.outputs();
    admin.call(Method::DELETE, "network", &policy, Value::Null).await;
    placement(&project, Method::DELETE, &switch, Value::Null).await;
    project.remove().await;
}
