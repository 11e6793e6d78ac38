use serde_json::{Value, json};
use settle_resources::testing::run;
use settle_resources::{Exported, Step};

use super::updating;
use crate::mock::{Answer, ID, Mock, error, kind};

const INTERFACE: &str = "OS::Neutron::RouterInterface";

fn ports(joined: bool) -> Answer {
    let port = json!({"device_id": ID, "device_owner": "network:router_interface", "fixed_ips": [{"subnet_id": ID}]});
    Answer::Json(200, json!({"ports": Vec::from_iter(joined.then_some(port))}))
}

#[tokio::test]
async fn an_interface_that_is_there_already_is_not_ours() {
    let (mock, interface) = (Mock::start().await, kind(INTERFACE));
    let cx = mock.on("GET /v2.0/ports", [ports(true)]).context();
    let mut run = run(&*interface, json!({"router": ID, "subnet": ID}));
    assert_eq!(interface.create(&cx, &mut run).await.unwrap_err().kind, "PhysicalResourceExists");
    assert_eq!(run.instance.physical_id, None);
}

#[tokio::test]
async fn an_interface_that_appears_before_our_first_call_is_not_ours() {
    for (is_resumed, is_ours) in [(false, false), (true, true)] {
        let (mock, interface) = (Mock::start().await, kind(INTERFACE));
        let add = format!("PUT /v2.0/routers/{ID}/add_router_interface");
        mock.on(&add, [error(400, "Router already has a port on subnet")]);
        let cx = mock.on("GET /v2.0/ports", [ports(false), ports(true)]).context();
        let mut run = run(&*interface, json!({"router": ID, "subnet": ID}));
        assert!(matches!(interface.create(&cx, &mut run).await, Ok(Step::Wait { .. })));
        // A worker that died may have made the call.
        run.is_resumed = is_resumed;
        assert_eq!(interface.create(&cx, &mut run).await.is_ok(), is_ours);
        assert_eq!(run.instance.physical_id.is_some(), is_ours);
    }
}

#[tokio::test]
async fn a_link_that_format_1_left_half_made_is_finished() {
    let (mock, interface) = (Mock::start().await, kind(INTERFACE));
    let cx = mock.ok("PUT /v2.0/routers/r/add_router_interface", json!({})).context();
    let mut run = run(&*interface, json!({"router": "r", "subnet": "s"}));
    (run.instance.physical_id, run.progress) = (Some("r:subnet_id=s".into()), "claimed".into());
    assert_eq!(interface.create(&cx, &mut run).await, Ok(Step::Done));
}

#[tokio::test]
async fn an_interface_has_its_id_before_the_call_that_makes_it() {
    let (mock, interface) = (Mock::start().await, kind(INTERFACE));
    let add = format!("PUT /v2.0/routers/{ID}/add_router_interface");
    mock.on(&add, [Answer::Lost, error(400, "Router already has a port on subnet")]);
    let cx = mock.on("GET /v2.0/ports", [ports(false), ports(true)]).context();
    let mut run = run(&*interface, json!({"router": ID, "subnet": ID}));
    assert!(matches!(interface.create(&cx, &mut run).await, Ok(Step::Wait { .. })));
    assert_eq!(run.instance.physical_id, Some(format!("{ID}:subnet_id={ID}")));
    assert!(mock.requests(&add).is_empty());
    assert!(interface.create(&cx, &mut run).await.unwrap_err().transient);
    assert_eq!(interface.create(&cx, &mut run).await, Ok(Step::Done));
}

#[tokio::test]
async fn what_was_handed_over_is_not_removed_with_its_old_resource() {
    let (mock, interface) = (Mock::start().await, kind(INTERFACE));
    let cx = mock.ok("PUT /v2.0/routers/r/remove_router_interface", json!({})).context();
    let mut run = run(&*interface, json!({"router": "r", "subnet": "s"}));
    run.instance.physical_id = Some("r:s".into());
    assert_eq!(
        interface.extensions().hand_over.claims(&run.instance)[0].what,
        "a router interface on the subnet s"
    );
    assert_eq!(interface.extensions().hand_over.release(&cx, &mut run).await, Ok(Step::Done));
    assert_eq!(interface.delete(&cx, &mut run).await, Ok(Step::Done));
    assert_eq!(mock.calls().len(), 1);
}

#[tokio::test]
async fn a_set_of_routes_never_comes_to_own_anothers_route() {
    let (mock, set) = (Mock::start().await, kind("OS::Neutron::ExtraRouteSet"));
    let [ours, theirs] =
        [1, 2].map(|n| json!({"destination": format!("10.{n}.0.0/16"), "nexthop": "10.0.0.9"}));
    let remove = "PUT /v2.0/routers/x/remove_extraroutes";
    mock.ok("GET /v2.0/routers/x", json!({"router": {"id": "x", "routes": [ours, theirs]}}));
    let cx = mock.ok(remove, json!({})).context();
    let with = |routes: Value| json!({"router": ID, "routes": routes});
    let mut adopted = updating(&*set, with(json!([ours])), with(json!([ours]))).instance;
    set.extensions()
        .adoption
        .import(&mut adopted, Exported::new(&Default::default(), &[]))
        .unwrap();

    let mut run = updating(&*set, with(json!([ours])), with(json!([ours, theirs])));
    run.instance.data = adopted.data;
    assert_eq!(set.update(&cx, &mut run).await.unwrap_err().kind, "PhysicalResourceExists");
    assert_eq!(set.delete(&cx, &mut run).await, Ok(Step::Done));
    assert_eq!(mock.bodies(remove), [json!({"router": {"routes": [ours]}})]);
}

#[tokio::test]
async fn an_address_that_now_leads_elsewhere_is_left_alone() {
    let (mock, binding) = (Mock::start().await, kind("OS::Neutron::FloatingIPAssociation"));
    let shown = |port| Answer::Json(200, json!({"floatingip": {"id": "f", "port_id": port}}));
    mock.on("GET /v2.0/floatingips/f", [shown("another"), shown(ID)]);
    let cx = mock.ok("PUT /v2.0/floatingips/f", json!({})).context();
    let mut run = run(&*binding, json!({"floatingip_id": "f", "port_id": ID}));
    run.instance.physical_id = Some("x".into());
    for calls in [0, 1] {
        assert_eq!(binding.delete(&cx, &mut run).await, Ok(Step::Done));
        assert_eq!(mock.requests("PUT /v2.0/floatingips/f").len(), calls);
    }
}

#[tokio::test]
async fn a_delete_goes_by_the_ids_that_the_create_found() {
    let mock = Mock::start().await;
    let (unbind, rules) = ("PUT /v2.0/floatingips/f", "/v2.0/qos/policies/q/bandwidth_limit_rules");
    let listed = |key: &str, id: &str| {
        let lists = [json!([{"id": id, "name": "old"}]), json!([])];
        lists.map(|list| Answer::Json(200, json!({key: list})))
    };
    mock.on("GET /v2.0/ports", listed("ports", "p")).ok(unbind, json!({}));
    mock.ok("GET /v2.0/floatingips/f", json!({"floatingip": {"id": "f", "port_id": "p"}}));
    mock.on("GET /v2.0/qos/policies", listed("policies", "q"));
    mock.ok(&format!("POST {rules}"), json!({"bandwidth_limit_rule": {"id": "r"}}));
    mock.ok(&format!("GET {rules}/r"), json!({"bandwidth_limit_rule": {"id": "r"}}));
    let cx = mock.on(&format!("DELETE {rules}/r"), [error(404, "Gone")]).context();
    for (name, given, call) in [
        (
            "FloatingIPAssociation",
            json!({"floatingip_id": "f", "port_id": "old"}),
            unbind.to_owned(),
        ),
        (
            "QoSBandwidthLimitRule",
            json!({"policy": "old", "max_kbps": 1}),
            format!("DELETE {rules}/r"),
        ),
    ] {
        let kind = kind(&format!("OS::Neutron::{name}"));
        let mut run = run(&*kind, given);
        while kind.create(&cx, &mut run).await.unwrap() != Step::Done {}
        let before = mock.requests(&call).len();
        assert_eq!(kind.delete(&cx, &mut run).await, Ok(Step::Done));
        assert_eq!(mock.requests(&call).len(), before + 1, "{name}");
    }
}
