//! What a comparison makes of an object: its status, its spellings, its names and its restores.

use std::sync::Arc;

use serde_json::json;
use settle_resources::testing::{FakeContext, accepted, run, source};
use settle_resources::{Before, Change, Existing, Finding, Instance, Observed, Provider, Result};
use settle_template::{Map, Value};

use crate::mock::{Answer, ID, Mock, error, kind};

const OTHER: &str = "22222222-2222-4222-8222-222222222222";
const COPY: &str = "33333333-3333-4333-8333-333333333333";
const SERVER: &str = "GET /v2.1/servers/x";
const VOLUME: &str = "GET /v3/volumes/x";

/// The record of the object `x`, which has worked.
struct Record {
    kind: Arc<dyn Provider>,
    held: Existing,
    cx: FakeContext,
}

impl Record {
    fn new(mock: &Mock, name: &str, given: Value) -> Self {
        let kind = kind(&format!("OS::{name}"));
        let mut instance = run(&*kind, given).instance;
        instance.physical_id = Some("x".into());
        instance.attributes.insert("name".into(), "it".into());
        Self { kind, held: Existing { instance, ..Existing::default() }, cx: mock.context() }
    }

    /// Compares, and answers with the finding and with what the planner would then do.
    async fn compare(&mut self, wanted: &Map) -> Result<(Finding, Change)> {
        let finding =
            self.kind.extensions().observer.compare(&self.cx, &mut self.held, wanted).await?;
        let Existing { instance, former_properties, failed, .. } = &self.held;
        let properties =
            [&former_properties[..], std::slice::from_ref(&instance.properties)].concat();
        Ok((
            finding,
            self.kind.change(Before { properties: &properties, failed: *failed }, wanted)?,
        ))
    }

    async fn given(&mut self, wanted: Value) -> Result<(Finding, Change)> {
        self.compare(&accepted(&*self.kind, wanted)).await
    }

    fn restored(&self) -> Arc<Map> {
        let part =
            Instance { id: "once".into(), physical_id: Some(COPY.into()), ..Instance::default() };
        let mut properties = self.held.instance.properties.clone();
        self.kind.extensions().snapshots.restore(Arc::make_mut(&mut properties), &part);
        properties
    }
}

const SAME: Result<(Finding, Change)> = Ok((Finding::Usable, Change::None));

fn with(base: &Value, more: &Value) -> Value {
    let mut all = base.as_object().unwrap().clone();
    all.extend(more.as_object().unwrap().clone());
    all.into()
}

fn erases(outcome: Result<(Finding, Change)>, words: &str) -> bool {
    matches!(outcome.unwrap(), (Finding::Erased(said), Change::InPlace) if said.contains(words))
}

fn show_server(mock: &Mock, more: Value) {
    let server = json!({"id": "x", "status": "ACTIVE", "image": {"id": ID}, "flavor": {"id": ID}, "metadata": {}});
    mock.ok(SERVER, json!({"server": with(&server, &more)}));
    mock.ok("GET /v2.0/ports", json!({"ports": [{"id": "p", "device_id": "x", "network_id": ID, "name": "", "description": ""}]}));
    for image in [ID, OTHER] {
        mock.ok(&format!("GET /v2/images/{image}"), json!({}));
    }
}

fn tiny(more: Value) -> Value {
    with(&json!({"image": ID, "flavor": ID}), &more)
}

#[tokio::test]
async fn no_other_spelling_replaces_an_object_and_a_real_change_does() {
    let rule = json!({"security_group": ID, "port_range_min": 1, "port_range_max": 65535});
    let disk = json!({"block_device_mapping": [{"device_name": "vda", "volume_id": ID}]});
    let server = json!({"OS-EXT-AZ:availability_zone": "a", "OS-DCF:diskConfig": "MANUAL"});
    // The type, where it is shown and as what, its properties, the same again, and a real change.
    for (name, route, shown, given, same, other) in [
        (
            "Cinder::Volume",
            "/v3/volumes",
            json!({"volume": {"availability_zone": "a", "status": "available"}}),
            json!({"size": 1}),
            json!([{"availability_zone": ""}, {"availability_zone": "a"}, {"image": null, "scheduler_hints": {}}]),
            json!({"availability_zone": "b"}),
        ),
        (
            "Neutron::Port",
            "/v2.0/ports",
            json!({"port": {"network_id": ID, "mac_address": "fa:16:3e:00:00:0a"}}),
            json!({"network": ID}),
            json!([{"mac_address": "FA:16:3E:00:00:0A"}, {"network": "net"}, {}]),
            json!({"mac_address": "fa:16:3e:00:00:0b"}),
        ),
        (
            "Neutron::Subnet",
            "/v2.0/subnets",
            json!({"subnet": {"cidr": "fd00::/64", "tenant_id": "p1", "gateway_ip": "fd00::1"}}),
            json!({"network": ID, "cidr": "fd00::/64", "ip_version": 6, "gateway_ip": "fd00::1"}),
            json!([{"cidr": "FD00:0::/64"}, {"tenant_id": "p1"}, {"gateway_ip": "auto"}]),
            json!({"cidr": "fd01::/64"}),
        ),
        (
            "Neutron::FloatingIP",
            "/v2.0/floatingips",
            json!({"floatingip": {"floating_ip_address": "192.0.2.9", "floating_network_id": ID}}),
            json!({"floating_network": "renamed since"}),
            json!([{"floating_ip_address": "192.0.2.9"}, {"floating_network": ID}]),
            json!({"floating_ip_address": "192.0.2.8"}),
        ),
        (
            "Neutron::SecurityGroupRule",
            "/v2.0/security-group-rules",
            json!({"security_group_rule": {"security_group_id": ID, "protocol": "tcp"}}),
            rule,
            json!([{"protocol": "6"}, {"remote_ip_prefix": "0.0.0.0/0"}]),
            json!({"protocol": "udp"}),
        ),
        (
            "Neutron::SecurityGroupRule",
            "/v2.0/security-group-rules",
            json!({"security_group_rule": {"security_group_id": ID, "protocol": null}}),
            json!({"security_group": ID, "protocol": ""}),
            json!([{"description": ""}]),
            json!({"protocol": "tcp"}),
        ),
        (
            "Nova::Server",
            "/v2.1/servers",
            json!({"server": server}),
            tiny(json!({"security_groups": [ID, OTHER]})),
            json!([
                {"security_groups": [OTHER, ID]}, {"availability_zone": "a", "diskConfig": "MANUAL"},
                {"key_name": "", "config_drive": false, "block_device_mapping_v2": []},
            ]),
            json!({"key_name": "k"}),
        ),
        (
            "Nova::Server",
            "/v2.1/servers",
            json!({"server": {}}),
            with(&json!({"flavor": ID}), &disk),
            json!([{"block_device_mapping": [], "block_device_mapping_v2": [{"volume_id": ID, "boot_index": 0}]}]),
            json!({"block_device_mapping": [{"device_name": "vda", "volume_id": OTHER}]}),
        ),
        (
            "Nova::ServerGroup",
            "/v2.1/os-server-groups",
            json!({"server_group": {"name": "made up", "policies": ["anti-affinity"]}}),
            json!({}),
            json!([{"name": "made up", "rules": {}}, {"policies": ["anti-affinity", "affinity"]}]),
            json!({"policies": ["affinity"]}),
        ),
    ] {
        let (mock, mut shown) = (Mock::start().await, shown);
        shown.as_object_mut().unwrap().values_mut().for_each(|it| it["id"] = "x".into());
        mock.ok(&format!("GET {route}/x"), shown).ok("GET /v2.0/ports", json!({"ports": []}));
        mock.ok("GET /v2.0/networks", json!({"networks": [{"id": ID, "name": "net"}]}));
        for more in same.as_array().unwrap() {
            let mut record = Record::new(&mock, name, given.clone());
            assert_eq!(record.given(with(&given, more)).await, SAME, "{name}: {more}");
        }
        let changed = Record::new(&mock, name, given.clone()).given(with(&given, &other)).await;
        assert_eq!(changed, Ok((Finding::Usable, Change::Replace)), "{name}: {other}");
    }
}

#[tokio::test]
async fn a_dropped_value_can_come_back_although_the_cloud_does_not_show_it() {
    let mock = Mock::start().await;
    mock.ok(VOLUME, json!({"volume": {"id": "x", "status": "available"}}));
    let hinted = |host| json!({"size": 1, "scheduler_hints": {"same_host": host}});
    let mut record = Record::new(&mock, "Cinder::Volume", hinted("a"));
    assert_eq!(record.given(json!({"size": 1})).await, SAME);
    assert_eq!(record.given(hinted("a")).await, SAME);
    assert_eq!(record.given(hinted("b")).await, Ok((Finding::Usable, Change::Replace)));
}

#[tokio::test]
async fn only_an_object_that_never_worked_is_replaced_for_its_status() {
    for (name, route, shown, given) in [
        (
            "Nova::Server",
            SERVER,
            json!({"server": {"id": "x", "status": "ERROR"}}),
            tiny(json!({})),
        ),
        (
            "Cinder::Volume",
            VOLUME,
            json!({"volume": {"id": "x", "status": "error"}}),
            json!({"size": 1}),
        ),
        (
            "Neutron::Net",
            "GET /v2.0/networks/x",
            json!({"network": {"id": "x", "status": "ERROR"}}),
            json!({}),
        ),
    ] {
        let mock = Mock::start().await;
        let mut record = Record::new(mock.ok(route, shown), name, given.clone());
        record.held.failed = true;
        for _ in 0..2 {
            let refusal = record.given(given.clone()).await.unwrap_err().message;
            assert!(
                refusal.contains("up --replace PATH") && refusal.contains("unhealthy"),
                "{refusal}"
            );
        }
        record.held.instance.attributes.clear();
        assert_eq!(record.given(given.clone()).await.unwrap().0, Finding::NeverWorked, "{name}");
        mock.on(route, [error(404, "Gone")]);
        assert_eq!(record.given(given).await.unwrap().0, Finding::Gone, "{name}");
    }
}

#[tokio::test]
async fn an_object_that_is_being_deleted_is_gone() {
    let mock = Mock::start().await;
    show_server(&mock, json!({"OS-EXT-STS:task_state": "deleting"}));
    mock.ok(VOLUME, json!({"volume": {"id": "x", "status": "deleting"}}));
    for (name, given) in [("Nova::Server", tiny(json!({}))), ("Cinder::Volume", json!({"size": 1}))]
    {
        let Record { kind, held, cx } = Record::new(&mock, name, given);
        assert_eq!(
            kind.extensions().observer.observe(&cx, &held.instance).await,
            Ok(Observed::Gone),
            "{name}"
        );
    }
}

#[tokio::test]
async fn a_name_keeps_its_meaning_when_another_object_takes_it() {
    let mock = Mock::start().await;
    show_server(&mock, json!({}));
    mock.ok("GET /v2/images", json!({"images": [{"id": OTHER, "name": "base"}]}));
    let named = tiny(json!({"image": "base"}));
    let mut record = Record::new(&mock, "Nova::Server", named.clone());
    let observed =
        record.kind.extensions().observer.observe(&record.cx, &record.held.instance).await;
    assert_eq!(observed, Ok(Observed::Differs(Map::new())));
    assert_eq!(record.given(tiny(json!({}))).await, SAME);
    assert_eq!(record.given(named).await, SAME);
    assert!(erases(record.given(tiny(json!({"image": OTHER}))).await, "a new image"));
}

#[tokio::test]
async fn a_name_whose_object_is_gone_is_resolved_anew_when_it_must_be_sent() {
    let mock = Mock::start().await;
    mock.ok("GET /v2.0/ports/x", json!({"port": {"id": "x"}}));
    mock.ok(
        "GET /v2.0/security-groups",
        json!({"security_groups": [{"id": "new", "name": "web"}]}),
    );
    let groups = |list| json!({"network": ID, "security_groups": list});
    for (answer, id) in [(Answer::Json(200, json!({})), "old"), (error(404, "Gone"), "new")] {
        mock.on("GET /v2.0/security-groups/old", [answer]);
        let mut record = Record::new(&mock, "Neutron::Port", groups(json!(["web"])));
        record
            .held
            .instance
            .data
            .insert("names".into(), json!({"security_groups": {"web": "old"}}));
        record.given(groups(json!(["web", ID]))).await.unwrap();
        assert_eq!(record.held.instance.data["names"]["security_groups"]["web"], id);
    }
}

#[tokio::test]
async fn what_an_update_erases_is_announced_and_what_it_cannot_do_is_refused() {
    let mock = Mock::start().await;
    show_server(&mock, json!({}));
    let on =
        |network| json!({"networks": [{"network": network}], "user_data_update_policy": "REBUILD"});
    for (more, words) in [
        (json!({"image": OTHER}), "root disk"),
        (json!({"user_data": "new"}), "user_data"),
        (on(OTHER), "deletes its port p"),
    ] {
        let mut record = Record::new(&mock, "Nova::Server", tiny(on(ID)));
        assert!(erases(record.given(with(&tiny(on(ID)), &more)).await, words), "{more}");
    }
    let renamed =
        Record::new(&mock, "Nova::Server", tiny(on(ID))).given(tiny(json!({"name": "n"}))).await;
    assert_eq!(renamed, Ok((Finding::Usable, Change::InPlace)));

    show_server(&mock, json!({"image": ""}));
    let mut record = Record::new(&mock, "Nova::Server", tiny(on(ID)));
    let refusal = record.given(with(&tiny(on(ID)), &json!({"user_data": "new"}))).await;
    assert!(refusal.unwrap_err().message.contains("boots from a volume"));

    mock.ok(VOLUME, json!({"volume": {"id": "x", "status": "available", "size": 2}}));
    let mut record = Record::new(&mock, "Cinder::Volume", json!({"size": 2}));
    assert!(erases(record.given(json!({"size": 2, "backup_id": ID})).await, "backup"));
    assert!(record.given(json!({"size": 1})).await.unwrap_err().message.contains("Shrinking"));
}

#[tokio::test]
async fn a_retired_image_refuses_a_replacement_and_no_other_change() {
    let mock = Mock::start().await;
    show_server(&mock, json!({}));
    mock.on(&format!("GET /v2/images/{ID}"), [error(404, "Gone")]);
    mock.ok(VOLUME, json!({"volume": {"id": "x", "status": "available"}}));
    for (name, given) in
        [("Nova::Server", tiny(json!({}))), ("Cinder::Volume", json!({"size": 1, "image": ID}))]
    {
        let mut record = Record::new(&mock, name, given.clone());
        let renamed = record.given(with(&given, &json!({"name": "n"}))).await;
        assert_eq!(renamed, Ok((Finding::Usable, Change::InPlace)), "{name}");
        let moved = record.given(with(&given, &json!({"availability_zone": "b"}))).await;
        assert!(moved.unwrap_err().message.contains("its image is gone"), "{name}");
    }
}

#[tokio::test]
async fn a_restored_disk_stays_until_the_templates_own_value_changes() {
    let mock = Mock::start().await;
    show_server(&mock, json!({"image": {"id": COPY}}));
    mock.ok(VOLUME, json!({"volume": {"id": "x", "status": "available"}}));
    for (name, given, key) in [
        ("Nova::Server", tiny(json!({})), "image"),
        ("Nova::Server", tiny(json!({"image_update_policy": "REPLACE"})), "image"),
        ("Cinder::Volume", json!({"size": 1, "backup_id": ID}), "backup_id"),
    ] {
        for is_old_record in [false, true] {
            let mut record = Record::new(&mock, name, given.clone());
            let restored = record.restored();
            record.held.instance.properties = restored.clone();
            if is_old_record {
                Arc::make_mut(&mut record.held.instance.properties)
                    .remove("restored_over")
                    .unwrap();
            }
            assert_eq!(record.given(given.clone()).await, SAME, "{name}");
            let observed =
                record.kind.extensions().observer.observe(&record.cx, &record.held.instance).await;
            assert!(matches!(observed, Ok(Observed::Differs(it)) if !it.contains_key(key)));

            // The way back from an update that failed before it touched the disk.
            let changed = accepted(&*record.kind, with(&given, &json!({key: OTHER})));
            assert_ne!(record.compare(&changed).await, SAME, "{name}");
            record.held.former_properties = vec![changed];
            assert_eq!(record.given(given.clone()).await, SAME, "{name}");
            assert_eq!(record.compare(&restored).await, SAME, "{name}");
        }
    }
}

#[tokio::test]
async fn a_remote_stack_announces_what_its_region_would_destroy() {
    let (mock, path) = (Mock::start().await, "/v1/p1/stacks/s/x");
    mock.ok(
        &format!("GET {path}"),
        json!({"stack": {"id": "x", "stack_status": "CREATE_COMPLETE"}}),
    );
    let mut record = Record::new(&mock, "Heat::Stack", json!({"template": "a"}));
    record.held.instance.data.insert("stack_name".into(), "s".into());
    record.cx.source = Some(source("", &[]));
    let (preview, wanted) = (
        format!("PUT {path}/preview"),
        json!({"template": "b", "context": {"region_name": "One"}}),
    );
    mock.ok(&preview, json!({"resource_changes": {"added": [{"resource_name": "new"}]}}));
    assert_eq!(record.given(wanted.clone()).await, Ok((Finding::Usable, Change::InPlace)));
    mock.ok(&preview, json!({"resource_changes": {"deleted": [{"resource_name": "disk"}]}}));
    assert!(erases(record.given(wanted.clone()).await, "deletes disk"));
    mock.on(&preview, [error(403, "No")]);
    assert!(erases(record.given(wanted).await, "no preview"));
}
