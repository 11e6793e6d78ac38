use std::sync::Arc;

use serde_json::{Value, json};
use settle_resources::testing::{self, accepted};
use settle_resources::{Before, Change, Exported, Instance, Peer, Provider, Result, Run, Step};
use settle_template::Map;

use crate::mock::{Answer, ID, Mock, error, kind};

const SHOW: &str = "GET /v2.1/servers/x";
const ACTION: &str = "POST /v2.1/servers/x/action";
const PORTS: &str = "GET /v2.0/ports";

fn server() -> Arc<dyn Provider> {
    kind("OS::Nova::Server")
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

fn waits(step: Result<Step>) -> bool {
    matches!(step, Ok(Step::Wait { .. }))
}

#[tokio::test]
async fn a_create_sends_each_property_and_the_marker() {
    let mock = Mock::start().await;
    mock.ok("GET /v2/images", json!({"images": [{"id": "i", "name": "os:1"}]}));
    mock.ok("GET /v2.1/flavors", json!({"flavors": [{"id": "7", "name": "tiny"}]}));
    mock.ok("GET /v2.0/security-groups", json!({"security_groups": [{"id": "s", "name": "g"}]}));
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
    assert_eq!(run.instance.data["names"]["images"], json!({"os:1": "i"}));
    let sent = json!({
        "name": format!("st-{}-end", "é".repeat(46)), "imageRef": "i", "flavorRef": "7",
        "config_drive": true, "tags": ["marker-1", "web"], "user_data": "aGk=",
        "networks": [{"uuid": ID, "fixed_ip": "10.0.0.5"}], "security_groups": [{"name": "s"}],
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
    let duplicates =
        json!({"servers": [{"id": "x", "tags": ["marker-1"]}, {"id": "y", "tags": ["marker-1"]}]});
    let lists = [duplicates.clone(), duplicates, json!({"servers": []})]
        .map(|list| Answer::Json(200, list));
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
    let [soft, hard] = ["SOFT_DELETED", "DELETED"].map(|status| shown(status, json!({})));
    mock.on(SHOW, [shown("ACTIVE", json!({})), going, soft, hard, error(404, "Gone")]);
    let cx = mock
        .ok("DELETE /v2.1/servers/x", json!({}))
        .ok(PORTS, json!({"ports": []}))
        .ok("POST /v2.1/servers/x/action", json!({}))
        .context();
    let mut run = existing(json!({}));
    while waits(server().delete(&cx, &mut run).await) {}
    assert_eq!(
        mock.calls(),
        [
            SHOW,
            "DELETE /v2.1/servers/x",
            SHOW,
            SHOW,
            "POST /v2.1/servers/x/action",
            SHOW,
            SHOW,
            PORTS
        ]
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
        (json!({}), json!({"flavor": "big"}), Some(Change::InPlace)),
        (json!({}), json!({"image": "new"}), Some(Change::InPlace)),
        (json!({}), json!({"networks": [{"port": "p"}]}), Some(Change::InPlace)),
        (
            json!({}),
            json!({"flavor": "big", "flavor_update_policy": "REPLACE"}),
            Some(Change::Replace),
        ),
        (raw("a", "REPLACE"), raw("b", "REPLACE"), Some(Change::Replace)),
        (raw("a", "IGNORE"), raw("b", "IGNORE"), Some(Change::InPlace)),
        (raw("a", "REBUILD"), raw("b", "REBUILD"), Some(Change::InPlace)),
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
async fn a_server_that_worked_fails_every_update_while_it_is_in_error() {
    let mock = Mock::start().await;
    let fault = json!({"fault": {"message": "Disk", "code": 500}});
    let cx = mock.on(SHOW, [shown("ACTIVE", json!({})), shown("ERROR", fault)]).context();
    let mut run = existing(json!({}));
    server().create(&cx, &mut run).await.unwrap();
    for _ in 0..3 {
        let failure = server().update(&cx, &mut run).await.unwrap_err();
        assert!(
            failure.message.contains("Disk") && failure.message.contains("--replace"),
            "{failure}"
        );
    }
}

#[tokio::test]
async fn a_server_is_not_deleted_while_nova_would_take_a_volume_of_the_stack_along() {
    let mock = Mock::start().await;
    let volumes = ["ours", "other"].map(|id| json!({"id": id, "delete_on_termination": true}));
    mock.on(SHOW, [shown("ACTIVE", json!({"os-extended-volumes:volumes_attached": volumes}))]);
    let clear = "PUT /v2.1/servers/x/os-volume_attachments/ours";
    mock.on(clear, [error(406, "Too new"), Answer::Text(202, "")]);
    let mut cx = mock.ok("DELETE /v2.1/servers/x", json!({})).context();
    let instance = Instance { physical_id: Some("ours".into()), ..Instance::default() };
    cx.peers.push(Peer {
        is_new: false,
        other_stack: None,
        implementation: "OS::Cinder::Volume".into(),
        instance,
        stays: true,
        is_retained: false,
        is_busy: false,
    });
    let mut run = existing(json!({}));
    assert_eq!(
        server().extensions().cascade.deleted_with(&cx, &run.instance).await.unwrap(),
        [settle_resources::AlsoDeleted::object("volume", "other")]
    );
    assert!(server().delete(&cx, &mut run).await.unwrap_err().message.contains("Too new"));
    assert!(waits(server().delete(&cx, &mut run).await));
    assert_eq!(mock.calls()[1..], [SHOW, clear, SHOW, clear, "DELETE /v2.1/servers/x"]);
}

#[tokio::test]
async fn only_user_data_that_the_server_lacks_costs_it_its_disk() {
    let with = |data| {
        existing(
            json!({"user_data": data, "user_data_format": "RAW", "user_data_update_policy": "REBUILD"}),
        )
    };
    let mock = Mock::start().await;
    mock.on(SHOW, [shown("ACTIVE", json!({"image": {"id": "i"}}))]);
    let cx = mock.ok(ACTION, json!({})).ok("GET /v2/images/i", json!({})).context();
    let mut made = with("a");
    server().create(&cx, &mut made).await.unwrap();
    let both = vec![with("a").instance.properties, with("b").instance.properties];
    for (data, rebuilds) in [("a", 0), ("b", 1)] {
        let mut run = Run { former_properties: both.clone(), ..with(data) };
        run.instance.data = made.instance.data.clone();
        while waits(server().update(&cx, &mut run).await) {}
        assert_eq!(mock.bodies(ACTION).len(), rebuilds);
    }
    let rebuild = json!({"imageRef": "i", "user_data": "Yg==", "metadata": {}});
    assert_eq!(mock.bodies(ACTION), [json!({"rebuild": rebuild})]);
}

#[test]
fn each_restore_is_a_change_even_to_the_image_that_the_server_has() {
    let restored = |operation: &str| {
        let part =
            Instance { id: operation.into(), physical_id: Some(ID.into()), ..Instance::default() };
        let mut properties = existing(json!({})).instance.properties;
        server().extensions().snapshots.restore(Arc::make_mut(&mut properties), &part);
        properties
    };
    let before = Before { properties: &[restored("first")], failed: false };
    assert_eq!(server().change(before, &restored("first")), Ok(Change::None));
    assert_eq!(server().change(before, &restored("second")), Ok(Change::InPlace));
}

#[tokio::test]
async fn a_refused_create_leaves_no_port_and_quotes_no_secret() {
    let mock = Mock::start().await;
    let port = json!({"id": "p", "description": "marker-1", "device_id": ""});
    let lists = [json!({"ports": []}), json!({"ports": [port]})];
    mock.on(PORTS, lists.map(|list| Answer::Json(200, list)));
    mock.ok(&format!("GET /v2.0/subnets/{ID}"), json!({"subnet": {"id": ID, "network_id": "n"}}));
    mock.ok("POST /v2.0/ports", json!({"port": port})).ok("DELETE /v2.0/ports/p", json!({}));
    mock.ok("GET /v2.1/servers/detail", json!({"servers": []}));
    let cx = mock.on("POST /v2.1/servers", [error(400, "Invalid: s3cret, a2V5")]).context();
    let more =
        json!({"networks": [{"subnet": ID}], "admin_pass": "s3cret", "personality": {"/k": "key"}});
    let failure =
        server().create(&cx, &mut testing::run(&*server(), given(more))).await.unwrap_err();
    assert!(
        !failure.transient && failure.message.starts_with("Invalid: ******, ******"),
        "{failure}"
    );
    assert_eq!(mock.calls().last().unwrap(), "DELETE /v2.0/ports/p");
}

#[test]
fn a_server_needs_exactly_one_disk_to_boot_from() {
    let volume = json!({"volume_id": ID});
    for (properties, is_valid) in [
        (json!({}), false),
        (json!({"block_device_mapping": [{"device_name": "vdb", "volume_id": ID}]}), false),
        (json!({"block_device_mapping": [{"device_name": "vda", "volume_id": ID}]}), true),
        (json!({"block_device_mapping_v2": [volume, {"swap_size": 1}]}), true),
        (json!({"block_device_mapping_v2": [{"image_id": ID, "volume_id": ID}]}), false),
        (json!({"image": ID, "block_device_mapping_v2": [volume]}), false),
        (
            json!({"image": ID, "block_device_mapping_v2": [{"volume_id": ID, "boot_index": -1}]}),
            true,
        ),
    ] {
        let mut all = properties.clone();
        all["flavor"] = ID.into();
        let converted = server().convert(all.into(), None).unwrap();
        assert_eq!(server().validate(&converted).is_ok(), is_valid, "{properties}");
    }
}

#[tokio::test]
async fn the_ports_that_heat_made_are_exported_as_they_came_and_go_with_the_server() {
    let data = Map::from_iter([("internal_ports".to_owned(), r#"[{"id": "p"}]"#.into())]);
    let mut run = existing(json!({}));
    server().extensions().adoption.import(&mut run.instance, Exported::new(&data, &[])).unwrap();
    assert_eq!(server().extensions().adoption.export(&run.instance), data);

    let mock = Mock::start().await;
    mock.on(SHOW, [error(404, "Gone")]).ok("DELETE /v2.0/ports/p", json!({}));
    let cx = mock
        .ok(PORTS, json!({"ports": [{"id": "p", "device_id": ""}, {"id": "q", "device_id": ""}]}))
        .context();
    assert_eq!(server().delete(&cx, &mut run).await, Ok(Step::Done));
    assert_eq!(mock.calls().last().unwrap(), "DELETE /v2.0/ports/p");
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
