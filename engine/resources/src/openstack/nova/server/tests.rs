use std::sync::Arc;

use super::*;
use crate::openstack::mock::{Answer, ID, Mock, error};
use crate::testing::{self, accepted};

const SHOW: &str = "GET /v2.1/servers/x";

fn server() -> Arc<dyn ResourceType> {
    testing::kind("OS::Nova::Server")
}

fn given(mut more: Value) -> Value {
    for key in ["image", "flavor"] {
        more.as_object_mut().unwrap().entry(key).or_insert(ID.into());
    }
    more
}

/// The start of an action on the server `x`.
fn existing(more: Value) -> Run {
    let mut run = testing::run(&*server(), given(more));
    run.instance.physical_id = Some("x".into());
    run
}

fn shown(status: &str, mut more: Value) -> Answer {
    more["id"] = "x".into();
    more["status"] = status.into();
    Answer::Json(200, json!({"server": more}))
}

fn waits(step: Result<Step, Failure>) -> bool {
    matches!(step, Ok(Step::Wait { .. }))
}

#[tokio::test]
async fn a_create_sends_each_property_and_the_marker() {
    let mock = Mock::start().await;
    mock.ok("GET /v2/images", json!({"images": [{"id": "i", "name": "os:1"}]}));
    mock.ok("GET /v2.1/flavors", json!({"flavors": [{"id": "7", "name": "tiny"}]}));
    let cx = mock.ok("POST /v2.1/servers", json!({"server": {"id": "x"}})).context();
    let mut run = testing::run(
        &*server(),
        json!({
            "image": "os:1", "flavor": "tiny", "key_name": "", "config_drive": true, "tags": ["web"],
            "networks": [{"uuid": ID, "fixed_ip": "10.0.0.5"}], "security_groups": ["g"],
            "metadata": {"a": "text", "b": [1, true]}, "scheduler_hints": {"group": "h"},
            "user_data": "hi", "user_data_format": "RAW",
        }),
    );
    run.physical_name = format!("stack-{}-end", "é".repeat(60));
    assert!(waits(server().create(&cx, &mut run).await));
    assert_eq!(run.instance.physical_id.unwrap(), "x");
    let sent = json!({
        "name": format!("st-{}-end", "é".repeat(46)), "imageRef": "i", "flavorRef": "7",
        "config_drive": true, "tags": ["marker-1", "web"], "user_data": "aGk=",
        "networks": [{"uuid": ID, "fixed_ip": "10.0.0.5"}], "security_groups": [{"name": "g"}],
        "metadata": {"a": "text", "b": "[1, true]"},
    });
    assert_eq!(
        mock.bodies("POST /v2.1/servers"),
        [json!({"server": sent, "os:scheduler_hints": {"group": "h"}})]
    );
}

#[tokio::test]
async fn a_server_in_error_is_read_until_it_has_its_fault() {
    let mock = Mock::start().await;
    let fault = json!({"fault": {"message": "No valid host", "code": 500}});
    let cx = mock.on(SHOW, [shown("ERROR", json!({})), shown("ERROR", fault)]).context();
    let mut run = existing(json!({}));
    assert!(waits(server().create(&cx, &mut run).await));
    assert_eq!(
        server().create(&cx, &mut run).await.unwrap_err().to_string(),
        "ResourceInError: Went to status ERROR due to \"Message: No valid host, Code: 500\"",
    );
}

#[tokio::test]
async fn twins_that_fought_over_a_port_all_go_before_a_new_try() {
    let mock = Mock::start().await;
    let twins =
        json!({"servers": [{"id": "x", "tags": ["marker-1"]}, {"id": "y", "tags": ["marker-1"]}]});
    let lists = [twins.clone(), twins, json!({"servers": []})].map(|list| Answer::Json(200, list));
    mock.on("GET /v2.1/servers/detail", lists).on(SHOW, [shown("ACTIVE", json!({}))]);
    let deletes = ["POST /v2.1/servers/x/action", "POST /v2.1/servers/y/action"];
    let cx = mock.ok(deletes[0], json!({})).ok(deletes[1], json!({})).context();
    let mut run = existing(json!({"networks": [{"port": ID}]}));
    for _ in 0..3 {
        assert!(waits(server().create(&cx, &mut run).await));
    }
    assert_eq!(run.instance.physical_id, None);
    assert_eq!(deletes.map(|route| mock.requests(route).len()), [1, 1]);
}

#[tokio::test]
async fn attributes_come_from_the_last_poll_and_from_neutron_only_when_asked() {
    let mock = Mock::start().await;
    let address = |ip, mac| json!([{"addr": ip, "OS-EXT-IPS-MAC:mac_addr": mac}]);
    let addresses = json!({"b": address("10.0.1.1", "m1"), "a": address("10.0.0.1", "m0")});
    let cx = mock
        .on(SHOW, [shown("ACTIVE", json!({"addresses": addresses, "tags": ["marker-1", "web"]}))])
        .context();
    let mut run = existing(json!({}));
    assert_eq!(server().create(&cx, &mut run).await, Ok(Step::Done));
    run.instance.attributes = server().read_attributes(&cx, &run).await.unwrap();
    let read = async |path: Value| {
        server().attribute(&cx, &run.instance, path.as_array().unwrap()).await.unwrap()
    };
    assert_eq!(read(json!(["first_address"])).await, "10.0.1.1");
    assert_eq!(read(json!(["networks", "a", 0])).await, "10.0.0.1");
    assert_eq!(read(json!(["tags"])).await, json!(["web"]));
    assert_eq!(mock.calls(), [SHOW]);

    let port = json!({"id": "p", "device_id": "x", "mac_address": "m0", "network_id": "n", "fixed_ips": [{"subnet_id": "s"}]});
    mock.ok("GET /v2.0/ports", json!({"ports": [port]}));
    mock.ok("GET /v2.0/networks", json!({"networks": [{"id": "n"}]}));
    mock.ok("GET /v2.0/subnets", json!({"subnets": [{"id": "s", "cidr": "10.0.0.0/24"}]}));
    assert_eq!(read(json!(["networks", "n"])).await, json!(["10.0.0.1"]));
    assert_eq!(read(json!(["addresses", "a", 0, "port"])).await, "p");
    assert_eq!(read(json!(["addresses", "n", 0, "subnets", 0, "cidr"])).await, "10.0.0.0/24");
}

#[tokio::test]
async fn a_delete_waits_until_the_server_is_gone_even_where_deletes_are_soft() {
    let mock = Mock::start().await;
    let going = shown("ERROR", json!({"OS-EXT-STS:task_state": "deleting"}));
    mock.on(SHOW, [going, shown("SOFT_DELETED", json!({})), error(404, "Gone")]);
    let cx = mock
        .ok("DELETE /v2.1/servers/x", json!({}))
        .ok("POST /v2.1/servers/x/action", json!({}))
        .context();
    let mut run = existing(json!({}));
    while waits(server().delete(&cx, &mut run).await) {}
    assert_eq!(
        mock.calls(),
        ["DELETE /v2.1/servers/x", SHOW, SHOW, "POST /v2.1/servers/x/action", SHOW]
    );
}

#[test]
fn a_server_is_replaced_only_where_heat_would_replace_it() {
    let raw = |data, policy| json!({"user_data": data, "user_data_format": "RAW", "user_data_update_policy": policy});
    for (from, to, expected) in [
        (json!({}), json!({}), Some(Change::None)),
        (
            json!({}),
            json!({"name": "n", "metadata": {"a": 1}, "tags": ["t"]}),
            Some(Change::InPlace),
        ),
        (json!({}), json!({"key_name": "k", "flavor": "big"}), Some(Change::Replace)),
        (json!({}), json!({"flavor": "big"}), None),
        (json!({}), json!({"image": "new"}), None),
        (json!({}), json!({"networks": [{"port": "p"}]}), None),
        (
            json!({}),
            json!({"flavor": "big", "flavor_update_policy": "REPLACE"}),
            Some(Change::Replace),
        ),
        (raw("a", "REPLACE"), raw("b", "REPLACE"), Some(Change::Replace)),
        (raw("a", "IGNORE"), raw("b", "IGNORE"), Some(Change::InPlace)),
        (raw("a", "REBUILD"), raw("b", "REBUILD"), None),
    ] {
        let before = Before { properties: &[accepted(&*server(), given(from))], failed: false };
        assert_eq!(
            server().change(before, &accepted(&*server(), given(to.clone()))).ok(),
            expected,
            "{to}"
        );
    }
}

#[tokio::test]
async fn a_new_flavor_replaces_a_server_that_never_booted_but_not_a_sound_one() {
    let mock = Mock::start().await;
    let cx = mock.on(SHOW, [shown("ACTIVE", json!({}))]).context();
    let mut made = existing(json!({}));
    server().create(&cx, &mut made).await.unwrap();
    let mut run = existing(json!({"flavor": "big"}));
    run.former_properties = vec![made.instance.properties.clone()];
    let before = Before { properties: &run.former_properties, failed: true };
    assert_eq!(server().change(before, &run.instance.properties), Ok(Change::InPlace));

    run.instance.data = made.instance.data.clone();
    assert!(
        server().update(&cx, &mut run).await.unwrap_err().message.starts_with("changing flavor")
    );
    made.former_properties =
        vec![made.instance.properties.clone(), run.instance.properties.clone()];
    assert_eq!(server().update(&cx, &mut made).await, Ok(Step::Done));

    mock.on(SHOW, [shown("ERROR", json!({}))]);
    assert_eq!(server().update(&cx, &mut run).await.unwrap_err().kind, "ResourceInError");
    assert_eq!(server().update(&cx, &mut run).await, Ok(Step::Replace));
}

#[tokio::test]
async fn new_tags_keep_the_marker() {
    let mock = Mock::start().await;
    mock.on(SHOW, [shown("SHUTOFF", json!({"tags": ["marker-1", "old"]}))]);
    let cx = mock.ok("PUT /v2.1/servers/x/tags", json!({})).context();
    let mut run = existing(json!({"tags": ["new"]}));
    run.former_properties = vec![existing(json!({"tags": ["old"]})).instance.properties];
    assert_eq!(server().update(&cx, &mut run).await, Ok(Step::Done));
    assert_eq!(mock.bodies("PUT /v2.1/servers/x/tags"), [json!({"tags": ["marker-1", "new"]})]);
}
