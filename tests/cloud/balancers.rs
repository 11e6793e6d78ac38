//! Whole stacks with a load balancer.

use reqwest::Method;
use serde_json::{Value, json};

use crate::hand_overs::up;
use crate::project::{Project, text};
use crate::proxy::{Fault, Proxy};
use crate::service::{Service, until};
use crate::stack::Stack;
use crate::update::{id, resource, template, with_ids};

const OCTAVIA: &str = "load-balancer";

async fn members(project: &Project, pool: &Value) -> Vec<Value> {
    let path = format!("v2/lbaas/pools/{}/members", text(pool));
    project.member.get(OCTAVIA, &path).await["members"].as_array().unwrap().clone()
}

/// A load balancer whose listener speaks this protocol, with a monitored pool of so many members.
fn balanced(protocol: &str, monitor: &str, count: usize) -> Value {
    let member = json!({"pool": id("pool"), "address": "10.9.0.1%index%", "protocol_port": 80});
    template(json!({
        "balancer": resource("Octavia::LoadBalancer", json!({"vip_subnet": id("subnet")})),
        "listener": resource("Octavia::Listener", json!({"loadbalancer": id("balancer"), "protocol": protocol, "protocol_port": 80})),
        "pool": resource("Octavia::Pool", json!({"listener": id("listener"), "protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN"})),
        "monitor": resource("Octavia::HealthMonitor", json!({"pool": id("pool"), "type": monitor, "delay": 5, "timeout": 5, "max_retries": 3})),
        "members": resource("Heat::ResourceGroup", json!({"count": count, "resource_def": resource("Octavia::PoolMember", member)})),
    }))
}

#[tokio::test]
async fn an_alarm_grows_a_group_behind_a_load_balancer() {
    let (service, project) = tokio::join!(Service::start("service"), Project::create());
    let (_worker, user) = (service.worker().await, &project.member);
    let body = json!({
        "stack_name": "web",
        "template": include_str!("../../examples/autoscaling/main.yaml"),
        "files": {"member.yaml": include_str!("../../examples/autoscaling/member.yaml")},
        "parameters": {"image": "cirros", "flavor": "m1.tiny"},
    });
    let stacks = format!("{}/stacks", project.id);
    let made = service.call(user, Method::POST, &stacks, body).await;
    let stack = format!("{stacks}/web/{}", text(&made["stack"]["id"]));
    service.settles(user, &stack, "CREATE_COMPLETE").await;
    let output = async |name| {
        service.get(user, &format!("{stack}/outputs/{name}")).await["output"]["output_value"].take()
    };
    let (pool, alarm) = (output("pool").await, output("alarm").await);
    assert_eq!(members(&project, &pool).await.len(), 1);

    user.call(
        Method::PUT,
        "alarming",
        &format!("v2/alarms/{}/state", text(&alarm)),
        json!("alarm"),
    )
    .await;
    until(async || members(&project, &pool).await.len() == 2).await;
    assert_eq!(project.list("servers").await.len(), 2);

    service.delete(user, &stack).await;
    assert_eq!(user.get("alarming", "v2/alarms").await, json!([]));
    service.stop().await;
    project.remove().await;
}

#[tokio::test]
async fn fifty_members_go_in_with_one_try_each() {
    let project = Project::create().await;
    let mut stack = Stack::new(&project);
    let proxy = Proxy::start(&project, &mut stack.variables, Fault::Aimed).await;
    let ids = stack.up(&with_ids(balanced("HTTP", "TCP", 50)), &[]).await.outputs();
    assert_eq!(members(&project, &ids["pool"]).await.len(), 50);
    let posts =
        proxy.calls().into_iter().filter(|it| it.starts_with("POST") && it.ends_with("/members"));
    assert_eq!(posts.count(), 50);
    stack.down(project).await;
}

#[tokio::test]
async fn what_only_one_can_have_in_a_load_balancer_passes_to_a_replacement() {
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let first = up(&stack, balanced("HTTP", "TCP", 1)).await;
    // A pool has one monitor.
    let second = up(&stack, balanced("HTTP", "PING", 1)).await;
    assert_eq!(
        [second["pool"] == first["pool"], second["monitor"] == first["monitor"]],
        [true, false]
    );
    // A port has one listener.
    let third = up(&stack, balanced("TCP", "PING", 1)).await;
    assert_eq!(
        [third["balancer"] == first["balancer"], third["listener"] == first["listener"]],
        [true, false]
    );
    // A listener has one default pool.
    let mut proxied = balanced("TCP", "PING", 1);
    proxied["resources"]["pool"]["properties"]["protocol"] = "PROXY".into();
    let fourth = up(&stack, proxied).await;
    let listener = project
        .member
        .get(OCTAVIA, &format!("v2/lbaas/listeners/{}", text(&third["listener"])))
        .await;
    assert_eq!(listener["listener"]["default_pool_id"], fourth["pool"]);
    assert_eq!(members(&project, &fourth["pool"]).await.len(), 1);
    stack.down(project).await;
}

#[tokio::test]
async fn drift_shows_a_strange_member_and_a_listener_without_its_pool_which_a_repair_gives_back() {
    let project = Project::create().await;
    let (stack, user, same) = (Stack::new(&project), &project.member, balanced("HTTP", "TCP", 1));
    let ids = up(&stack, same.clone()).await;
    assert_eq!(stack.says("drift demo").await.0, Some(0));
    let path = |kind: &str, name: &str| format!("v2/lbaas/{kind}/{}", text(&ids[name]));
    let is_active = async || {
        let shown = user.get(OCTAVIA, &path("loadbalancers", "balancer")).await;
        shown["loadbalancer"]["provisioning_status"] == "ACTIVE"
    };
    let (listener, pool) = (path("listeners", "listener"), path("pools", "pool"));
    user.call(Method::PUT, OCTAVIA, &listener, json!({"listener": {"default_pool_id": null}}))
        .await;
    until(&is_active).await;
    let member = json!({"member": {"address": "10.9.0.99", "protocol_port": 80}});
    let theirs = user.call(Method::POST, OCTAVIA, &format!("{pool}/members"), member).await;
    until(&is_active).await;

    let (code, drift) = stack.says("drift demo").await;
    assert!(code == Some(1) && drift.contains("listener:"), "{drift}");
    assert!(drift.contains(&format!("the member {}", text(&theirs["member"]["id"]))), "{drift}");
    assert_eq!(stack.up(&with_ids(same), &["--repair"]).await.outputs(), ids);
    assert_eq!(user.get(OCTAVIA, &listener).await["listener"]["default_pool_id"], ids["pool"]);
    assert_eq!(members(&project, &ids["pool"]).await.len(), 2);
    stack.down(project).await;
}

#[tokio::test]
async fn a_load_balancer_in_error_is_kept_until_it_is_deleted_with_all_in_it() {
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let ids = up(&stack, balanced("HTTP", "TCP", 1)).await;
    let mut broken = balanced("HTTP", "TCP", 1);
    broken["resources"]["balancer"]["properties"]["name"] = "impossible".into();
    stack.up(&with_ids(broken.clone()), &[]).await.assert_error(1, "ERROR");
    stack
        .up(&with_ids(broken), &[])
        .await
        .assert_error(2, &format!("{} of resource balancer is kept", text(&ids["balancer"])));
    stack.down(project).await;
}

#[tokio::test]
async fn the_shipped_environment_maps_lbaas_to_octavia() {
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let old = with_ids(balanced("HTTP", "TCP", 0)).replace("OS::Octavia::", "OS::Neutron::LBaaS::");
    stack.plan(&old, &[]).await.assert_error(2, "OS::Octavia::*");
    stack.write("map.yaml", include_str!("../../examples/cloud/lbaas-to-octavia.yaml"));
    let ids = stack.up(&old, &["-e", "map.yaml"]).await.outputs();
    assert_eq!(members(&project, &ids["pool"]).await, [Value::Null; 0]);
    stack.down(project).await;
}
