use serde_json::json;
use settle_template::Value;

use crate::openstack::mock::{Answer, ID, Mock, error};
use crate::testing::{accepted, kind, run};
use crate::{Before, Change, ResourceType, Run, Step};

const NET: &str = "OS::Neutron::Net";
const PORT: &str = "OS::Neutron::Port";
const INTERFACE: &str = "OS::Neutron::RouterInterface";

/// The start of an update of the object `x`.
fn updating(kind: &dyn ResourceType, from: Value, to: Value) -> Run {
    let mut run = run(kind, to);
    run.former_properties = vec![accepted(kind, from)];
    run.instance.physical_id = Some("x".into());
    run
}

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
    let cx = mock
        .on("GET /v2.0/networks/x", [Answer::Json(200, json!({})), error(404, "Gone")])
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
async fn a_failed_object_is_kept_unless_it_is_broken_or_gone() {
    let (mock, net) = (Mock::start().await, kind(NET));
    let shown = |status| Answer::Json(200, json!({"network": {"id": "x", "status": status}}));
    let cx = mock
        .on("GET /v2.0/networks/x", [shown("ACTIVE"), shown("ERROR"), error(404, "Gone")])
        .context();
    let run = updating(&*net, json!({}), json!({}));
    let before = Before { properties: &run.former_properties, failed: true };
    assert_eq!(net.change(before, &run.instance.properties), Ok(Change::InPlace));
    for step in [Step::Done, Step::Replace, Step::Replace] {
        assert_eq!(net.update(&cx, &mut run.clone()).await, Ok(step));
    }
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
fn ports_hand_over_only_if_they_may_want_the_same_address() {
    let port = kind(PORT);
    let with = |addresses| accepted(&*port, json!({"network": "n", "fixed_ips": addresses}));
    let (any, one, two) = (
        with(json!([])),
        with(json!([{"ip_address": "10.0.0.1"}])),
        with(json!([{"ip_address": "10.0.0.2"}])),
    );
    for (a, b, expected) in
        [(&one, &one, true), (&one, &any, true), (&one, &two, false), (&any, &any, false)]
    {
        assert_eq!((port.hands_over(a, b), port.hands_over(b, a)), (expected, expected));
    }
}

#[tokio::test]
async fn a_port_stores_its_addresses_before_it_gives_them_up() {
    let (mock, port) = (Mock::start().await, kind(PORT));
    let addresses = json!([{"subnet_id": "s", "ip_address": "10.0.0.7"}]);
    mock.ok("GET /v2.0/ports/x", json!({"port": {"id": "x", "fixed_ips": addresses}}));
    let cx = mock.ok("PUT /v2.0/ports/x", json!({})).context();
    let mut run = updating(&*port, json!({"network": ID}), json!({"network": ID}));
    assert!(matches!(port.release(&cx, &mut run).await, Ok(Step::Wait { .. })));
    assert!(mock.requests("PUT /v2.0/ports/x").is_empty());
    assert_eq!(port.release(&cx, &mut run).await, Ok(Step::Done));
    assert_eq!(port.reclaim(&cx, &mut run).await, Ok(Step::Done));
    let sent = [json!([]), addresses].map(|list| json!({"port": {"fixed_ips": list}}));
    assert_eq!(mock.bodies("PUT /v2.0/ports/x"), sent);
}

#[tokio::test]
async fn an_interface_that_is_there_already_is_ours_only_after_an_unanswered_call() {
    let interface = kind(INTERFACE);
    let joined = json!({"device_id": ID, "device_owner": "network:router_interface", "fixed_ips": [{"subnet_id": ID}]});
    let route = format!("PUT /v2.0/routers/{ID}/add_router_interface");
    let taken = error(400, "Router already has a port on subnet");
    let mock = Mock::start().await;
    let cx = mock
        .ok("GET /v2.0/ports", json!({"ports": [joined]}))
        .on(&route, [taken.clone(), Answer::Lost, taken])
        .context();
    let mut run = run(&*interface, json!({"router": ID, "subnet": ID}));

    assert_eq!(interface.create(&cx, &mut run.clone()).await.unwrap_err().kind, "BadRequest");
    assert!(interface.create(&cx, &mut run).await.unwrap_err().transient);
    assert_eq!(interface.create(&cx, &mut run).await, Ok(Step::Done));
    assert_eq!(run.instance.physical_id.unwrap(), format!("{ID}:subnet_id={ID}"));
}
