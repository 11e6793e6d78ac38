use std::time::Duration;

use serde_json::json;
use settle_resources::testing::{accepted, run};
use settle_resources::{Before, Change, Health, Observed, Run, Step};
use settle_template::Value;

use super::updating;
use crate::mock::{Answer, ID, Mock, error, kind};

const NET: &str = "OS::Neutron::Net";
const PORT: &str = "OS::Neutron::Port";

#[tokio::test]
async fn a_create_carries_the_marker_and_costs_one_call() {
    let (mock, net) = (Mock::start().await, kind(NET));
    let cx = mock
        .ok("POST /v2.0/networks", json!({"network": {"id": "x", "status": "ACTIVE", "mtu": 1450}}))
        .context();
    let mut run = run(&*net, json!({"value_specs": {"mtu": 1450}}));
    assert_eq!(net.create(&cx, &mut run).await, Ok(Step::Done));
    assert_eq!(net.read_attributes(&cx, &run).await.unwrap()["mtu"], 1450);
    assert_eq!(run.instance.physical_id.unwrap(), "x");
    let sent = json!({"name": "stack-thing-abc", "admin_state_up": true, "shared": false, "mtu": 1450, "description": "marker-1"});
    assert_eq!(mock.bodies("POST /v2.0/networks"), [json!({"network": sent})]);
    assert_eq!(mock.calls().len(), 1);
}

#[tokio::test]
async fn a_create_goes_on_from_an_object_that_was_found() {
    let (mock, net) = (Mock::start().await, kind(NET));
    let shown = ["BUILD", "ACTIVE"]
        .map(|status| Answer::Json(200, json!({"network": {"id": "x", "status": status}})));
    let cx =
        mock.on("GET /v2.0/networks/x", shown).ok("PUT /v2.0/networks/x/tags", json!({})).context();
    let mut run = run(&*net, json!({"tags": ["blue"]}));
    run.instance.physical_id = Some("x".into());
    assert!(matches!(net.create(&cx, &mut run).await, Ok(Step::Wait { .. })));
    assert_eq!(net.create(&cx, &mut run).await, Ok(Step::Done));
    assert_eq!(mock.bodies("PUT /v2.0/networks/x/tags")[0], json!({"tags": ["blue"]}));
}

#[tokio::test]
async fn a_create_that_collides_with_its_own_earlier_try_takes_that_object() {
    let (mock, port) = (Mock::start().await, kind(PORT));
    let ours = json!({"id": "x", "description": "marker-1", "status": "DOWN"});
    let lists =
        [json!({"ports": []}), json!({"ports": [ours]})].map(|list| Answer::Json(200, list));
    mock.on("POST /v2.0/ports", [error(409, "Address already allocated")])
        .on("GET /v2.0/ports", lists);
    let cx = mock.ok("GET /v2.0/ports/x", json!({"port": ours})).context();
    let mut run = run(&*port, json!({"network": ID}));
    assert_eq!(port.create(&cx, &mut run).await.unwrap_err().kind, "Conflict");
    assert_eq!(port.create(&cx, &mut run).await, Ok(Step::Done));
    assert_eq!(run.instance.physical_id.unwrap(), "x");
}

#[tokio::test]
async fn find_trusts_no_filter_and_puts_the_oldest_first() {
    let (mock, net) = (Mock::start().await, kind(NET));
    let network = |id, marker, time| json!({"id": id, "description": marker, "created_at": time});
    let all = [
        network("a", "marker-1", "03"),
        network("b", "other", "01"),
        network("c", "marker-1", "02"),
    ];
    let cx = mock.ok("GET /v2.0/networks", json!({"networks": all})).context();
    assert_eq!(net.find(&cx, &run(&*net, json!({}))).await.unwrap(), ["c", "a"]);
}

#[tokio::test]
async fn a_delete_is_done_only_when_the_object_is_gone() {
    let (mock, net) = (Mock::start().await, kind(NET));
    mock.on("DELETE /v2.0/networks/x", [error(409, "In use"), Answer::Text(204, "")]);
    mock.ok("GET /v2.0/ports", json!({"ports": []}));
    let shown = Answer::Json(200, json!({"network": {"id": "x"}}));
    let cx = mock
        .on("GET /v2.0/networks/x", [shown.clone(), shown.clone(), shown, error(404, "Gone")])
        .context();
    let mut run = updating(&*net, json!({}), json!({}));
    assert!(net.delete(&cx, &mut run).await.unwrap_err().transient);
    assert!(matches!(net.delete(&cx, &mut run).await, Ok(Step::Wait { .. })));
    assert_eq!(net.delete(&cx, &mut run).await, Ok(Step::Done));
}

#[tokio::test]
async fn an_update_sends_what_changed_and_clears_what_was_removed() {
    let (mock, port) = (Mock::start().await, kind(PORT));
    let shown = json!({"port": {"id": "x", "status": "ACTIVE"}});
    mock.ok("GET /v2.0/ports/x", shown.clone()).ok("PUT /v2.0/ports/x", shown);
    let cx = mock
        .ok(
            "GET /v2.0/security-groups",
            json!({"security_groups": [{"id": "g", "name": "default"}]}),
        )
        .context();
    let mut run = updating(
        &*port,
        json!({"network": ID, "name": "old", "security_groups": ["web"], "dns_name": "same"}),
        json!({"network_id": ID, "fixed_ips": [{"subnet_id": ID}], "dns_name": "same"}),
    );
    assert_eq!(port.update(&cx, &mut run).await, Ok(Step::Done));
    let sent = json!({"name": "stack-thing-abc", "fixed_ips": [{"subnet_id": ID}], "security_groups": ["g"]});
    assert_eq!(mock.bodies("PUT /v2.0/ports/x"), [json!({"port": sent})]);
}

#[tokio::test]
async fn a_failed_object_is_kept_unless_it_is_gone() {
    let (mock, net) = (Mock::start().await, kind(NET));
    let shown = |status| Answer::Json(200, json!({"network": {"id": "x", "status": status}}));
    let cx = mock
        .on("GET /v2.0/networks/x", [shown("ACTIVE"), shown("ERROR"), error(404, "Gone")])
        .context();
    let run = updating(&*net, json!({}), json!({}));
    let before = Before { properties: &run.former_properties, failed: true };
    assert_eq!(net.change(before, &run.instance.properties), Ok(Change::InPlace));
    for step in [Some(Step::Done), None, Some(Step::Replace)] {
        assert_eq!(net.update(&cx, &mut run.clone()).await.ok(), step);
    }
}

#[tokio::test]
async fn a_network_is_not_deleted_with_a_subnet_on_it() {
    let (mock, net) = (Mock::start().await, kind(NET));
    let cx = mock
        .ok("GET /v2.0/networks/x", json!({"network": {"id": "x", "subnets": ["s"]}}))
        .context();
    let mut run = updating(&*net, json!({}), json!({}));
    assert!(matches!(net.delete(&cx, &mut run).await, Ok(Step::Wait { .. })));
    run.elapsed = Duration::from_secs(60);
    assert!(
        net.delete(&cx, &mut run).await.unwrap_err().message.contains("still has the subnet s")
    );
}

#[tokio::test]
async fn a_rule_that_was_found_without_a_marker_is_not_deleted() {
    let (mock, kind) = (Mock::start().await, kind("OS::Neutron::SecurityGroupRule"));
    let rule =
        json!({"id": "x", "security_group_id": ID, "protocol": "tcp", "description": "mine"});
    mock.on("POST /v2.0/security-group-rules", [Answer::Lost, error(409, "Exists")]);
    let lists = [json!([]), json!([rule])].map(|it| json!({"security_group_rules": it}));
    mock.on("GET /v2.0/security-group-rules", lists.map(|list| Answer::Json(200, list)));
    let cx =
        mock.ok("GET /v2.0/security-group-rules/x", json!({"security_group_rule": rule})).context();
    let mut run = run(&*kind, json!({"security_group": ID, "description": "mine"}));
    assert!(matches!(kind.create(&cx, &mut run).await, Ok(Step::Wait { .. })));
    assert!(kind.create(&cx, &mut run).await.unwrap_err().transient);
    assert_eq!(kind.create(&cx, &mut run).await, Ok(Step::Done));
    assert!(kind.delete(&cx, &mut run).await.unwrap_err().message.contains("someone else"));
}

#[tokio::test]
async fn actions_that_format_1_left_half_done_are_finished() {
    let (mock, net) = (Mock::start().await, kind(NET));
    let made = json!({"network": {"id": "x", "status": "ACTIVE"}});
    let cx =
        mock.ok("POST /v2.0/networks", made.clone()).ok("GET /v2.0/networks/x", made).context();
    let mut creating = Run { progress: "asked".into(), ..run(&*net, json!({})) };
    assert_eq!(net.create(&cx, &mut creating).await, Ok(Step::Done));
    let renaming = updating(&*net, json!({"name": "a"}), json!({"name": "b"}));
    let mut renaming = Run { progress: "sent".into(), ..renaming };
    assert_eq!(net.update(&cx, &mut renaming).await, Ok(Step::Done));
    assert_eq!(mock.calls(), ["POST /v2.0/networks", "GET /v2.0/networks/x"]);
}

#[tokio::test]
async fn a_subnets_gateway_may_be_chosen_absent_or_automatic() {
    let subnet = kind("OS::Neutron::Subnet");
    for (given, sent) in
        [("10.0.0.9", Some(json!("10.0.0.9"))), ("", Some(Value::Null)), ("auto", None)]
    {
        let mock = Mock::start().await;
        let cx = mock.ok("POST /v2.0/subnets", json!({"subnet": {"id": "x"}})).context();
        let mut run =
            run(&*subnet, json!({"network": ID, "cidr": "10.0.0.0/24", "gateway_ip": given}));
        subnet.create(&cx, &mut run).await.unwrap();
        assert_eq!(mock.bodies("POST /v2.0/subnets")[0]["subnet"].get("gateway_ip"), sent.as_ref());
    }
}

#[test]
fn ports_meet_only_in_the_same_address_on_the_same_network() {
    let port = kind(PORT);
    let claims = |network, address| {
        let given = json!({"network": network, "fixed_ips": [{"ip_address": address}]});
        let instance = settle_resources::Instance {
            properties: accepted(&*port, given),
            ..Default::default()
        };
        port.extensions().hand_over.claims(&instance)
    };
    let meets = |network, address| {
        claims("n", "fd00::1")
            .iter()
            .any(|a| claims(network, address).iter().any(|b| a.overlaps(b)))
    };
    assert_eq!(
        [meets("n", "FD00:0::1"), meets("n", "fd00::2"), meets("m", "fd00::1")],
        [true, false, false]
    );
}

#[tokio::test]
async fn a_port_stores_its_addresses_before_it_gives_up_the_one_that_is_asked_for() {
    let (mock, port) = (Mock::start().await, kind(PORT));
    let addresses =
        ["10.0.0.7", "10.0.0.8"].map(|address| json!({"subnet_id": "s", "ip_address": address}));
    let shown = |addresses| json!({"port": {"id": "x", "network_id": ID, "fixed_ips": addresses}});
    mock.ok(
        "GET /v2.0/subnets",
        json!({"subnets": [{"id": "s", "network_id": ID, "cidr": "10.0.0.0/24", "ip_version": 4}]}),
    );
    let cx = mock
        .ok("GET /v2.0/ports/x", shown(&addresses[..]))
        .ok("PUT /v2.0/ports/x", json!({}))
        .context();
    let mut run = updating(&*port, json!({"network": ID}), json!({"network": ID}));
    run.claims.extend(crate::claims::address(ID, "10.0.0.7"));
    let hand_over = port.extensions().hand_over;
    assert!(matches!(hand_over.release(&cx, &mut run).await, Ok(Step::Wait { .. })));
    assert!(mock.requests("PUT /v2.0/ports/x").is_empty());
    assert_eq!(hand_over.release(&cx, &mut run).await, Ok(Step::Done));
    mock.ok("GET /v2.0/ports/x", shown(&addresses[1..]));
    assert_eq!(hand_over.reclaim(&cx, &mut run).await, Ok(Step::Done));
    let sent = [&addresses[1..], &addresses[..]].map(|list| json!({"port": {"fixed_ips": list}}));
    assert_eq!(mock.bodies("PUT /v2.0/ports/x"), sent);
}

#[tokio::test]
async fn a_port_that_blocks_a_delete_is_waited_for_and_then_named() {
    let (mock, net) = (Mock::start().await, kind(NET));
    let port = |id, owner| json!({"id": id, "name": "n", "network_id": "x", "device_owner": owner});
    mock.ok("GET /v2.0/ports", json!({"ports": [port("dhcp", "network:dhcp"), port("p", "")]}));
    mock.ok("GET /v2.0/networks/x", json!({"network": {"id": "x"}}));
    let cx = mock.on("DELETE /v2.0/networks/x", [error(409, "In use")]).context();
    let mut run = updating(&*net, json!({}), json!({}));
    assert!(matches!(net.delete(&cx, &mut run).await, Ok(Step::Wait { .. })));
    run.elapsed = Duration::from_secs(60);
    let failure = net.delete(&cx, &mut run).await.unwrap_err();
    assert!(failure.message.starts_with("The network x is still in use by port p \"n\". "));
    assert!(!failure.transient);
}

#[tokio::test]
async fn a_description_replaces_the_marker_only_once_the_id_is_stored() {
    let (mock, net) = (Mock::start().await, kind(NET));
    let made = json!({"network": {"id": "x", "description": "marker-1"}});
    mock.ok("POST /v2.0/networks", made.clone()).ok("GET /v2.0/networks/x", made.clone());
    let cx = mock.ok("PUT /v2.0/networks/x", made).context();
    let mut run = run(&*net, json!({"value_specs": {"description": "mine"}}));
    assert!(matches!(net.create(&cx, &mut run).await, Ok(Step::Wait { .. })));
    assert_eq!(mock.bodies("POST /v2.0/networks")[0]["network"]["description"], "marker-1");
    assert_eq!(mock.calls().len(), 1);
    assert_eq!(net.create(&cx, &mut run).await, Ok(Step::Done));
    assert_eq!(mock.bodies("PUT /v2.0/networks/x"), [json!({"network": {"description": "mine"}})]);
}

#[tokio::test]
async fn only_what_the_template_gives_can_drift() {
    let (mock, port) = (Mock::start().await, kind(PORT));
    let shown = json!({"port": {
        "id": "x", "status": "DOWN", "name": "theirs", "device_id": "a server",
        "admin_state_up": false, "tags": ["b", "a"], "security_groups": ["default"], "mtu": 9000,
        "fixed_ips": [{"subnet_id": ID, "ip_address": "fd00::1"}],
    }});
    let cx = mock.on("GET /v2.0/ports/x", [Answer::Json(200, shown), error(404, "Gone")]).context();
    let given = json!({
        "network": "not looked up", "tags": ["a", "b"], "value_specs": {"mtu": 1400},
        "fixed_ips": [{"subnet": ID, "ip_address": "FD00:0::1"}],
    });
    let instance = updating(&*port, given.clone(), given).instance;
    let Ok(Observed::Differs(found)) = port.extensions().observer.observe(&cx, &instance).await
    else {
        panic!()
    };
    assert_eq!(json!(found), json!({"admin_state_up": false, "value_specs": {"mtu": 9000}}));
    assert_eq!(port.extensions().observer.observe(&cx, &instance).await, Ok(Observed::Gone));
    assert!(matches!(
        port.extensions().observer.check(&cx, &instance).await,
        Ok(Health::Broken(_))
    ));
}

#[tokio::test]
async fn the_attributes_of_an_object_from_elsewhere_are_read() {
    let (mock, net) = (Mock::start().await, kind(NET));
    let cx = mock.ok("GET /v2.0/networks/x", json!({"network": {"id": "x", "mtu": 1}})).context();
    let mut instance = updating(&*net, json!({}), json!({})).instance;
    assert_eq!(net.attribute(&cx, &instance, &["mtu".into()]).await, Ok(json!(1)));
    instance.attributes.insert("mtu".into(), 2.into());
    assert_eq!(net.attribute(&cx, &instance, &["mtu".into()]).await, Ok(json!(2)));
}

#[tokio::test]
async fn a_new_profile_keeps_the_keys_that_others_have_set() {
    let (mock, port) = (Mock::start().await, kind(PORT));
    let shown = json!({"port": {"id": "x", "binding:profile": {"old": 1, "slot": "nova's"}}});
    let cx = mock.ok("GET /v2.0/ports/x", shown.clone()).ok("PUT /v2.0/ports/x", shown).context();
    let with = |profile| json!({"network": ID, "value_specs": {"binding:profile": profile}});
    let mut run = updating(&*port, with(json!({"old": 1})), with(json!({"new": 2})));
    assert_eq!(port.update(&cx, &mut run).await, Ok(Step::Done));
    let sent = &mock.bodies("PUT /v2.0/ports/x")[0]["port"]["binding:profile"];
    assert_eq!(*sent, json!({"new": 2, "slot": "nova's"}));
}

#[tokio::test]
async fn a_router_leaves_its_agent_before_it_joins_another() {
    let (mock, router) = (Mock::start().await, kind("OS::Neutron::Router"));
    let (leave, join) = ("DELETE /v2.0/agents/a/l3-routers/x", "POST /v2.0/agents/b/l3-routers");
    mock.ok("GET /v2.0/routers/x", json!({"router": {"id": "x"}}));
    mock.ok("GET /v2.0/routers/x/l3-agents", json!({"agents": [{"id": "a"}]}));
    let cx = mock.ok(leave, json!({})).ok(join, json!({})).context();
    let mut run = updating(&*router, json!({"l3_agent_id": "a"}), json!({"l3_agent_ids": ["b"]}));
    assert_eq!(router.update(&cx, &mut run).await, Ok(Step::Done));
    assert_eq!(mock.calls()[2..], [leave, join]);
    assert_eq!(mock.bodies(join), [json!({"router_id": "x"})]);
}

#[tokio::test]
async fn a_group_changes_its_own_rules_and_no_others() {
    let (mock, group) = (Mock::start().await, kind("OS::Neutron::SecurityGroup"));
    let web =
        |port: u16| json!({"protocol": "tcp", "port_range_min": port, "port_range_max": port});
    let held = |id: &str, port| {
        let mut rule = web(port);
        (rule["id"], rule["protocol"]) = (id.into(), "6".into());
        rule
    };
    let rules = [held("kept", 22), held("old", 80), held("theirs", 25)];
    let shown = json!({"security_group": {"id": "x", "security_group_rules": rules}});
    let (remove, add) =
        ("DELETE /v2.0/security-group-rules/old", "POST /v2.0/security-group-rules");
    let cx = mock.ok("GET /v2.0/security-groups/x", shown).ok(remove, json!({})).ok(add, json!({}));
    let (from, to) = (json!([web(22), web(80)]), json!([web(22), web(443), web(443)]));
    let mut run = updating(&*group, json!({"rules": from}), json!({"rules": to}));
    assert_eq!(group.update(&cx.context(), &mut run).await, Ok(Step::Done));
    assert_eq!(mock.calls()[1..], [add, remove]);
    let added = mock.bodies(add)[0]["security_group_rules"].clone();
    assert_eq!((&added[0]["port_range_min"], &added[1]), (&json!(443), &Value::Null));
}
