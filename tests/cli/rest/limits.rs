//! The limits of each project.

use serde_json::{Value, json};
use settle_proto::v1::ListStacksRequest;
use tonic::Code;

use super::client::Rest;
use crate::{sandbox::until, templates::CHAIN};

/// A server, with limits that were set before its first request.
async fn limited(words: &str) -> Rest {
    let rest = Rest::start("").await;
    rest.sandbox.run(&format!("limits {words}")).await.exits(0);
    rest
}

fn stack(name: &str) -> Value {
    json!({"stack_name": name, "template": CHAIN})
}

#[tokio::test]
async fn a_project_at_its_limit_of_stacks_is_refused_through_every_interface_and_others_are_not() {
    let rest = limited("--project demo stacks=1").await;
    let first = rest.create("one", json!({})).await;
    for path in ["stacks", "stacks/preview"] {
        let refusal = rest.call("POST", path, stack("two")).await;
        refusal.fails(400, "RequestLimitExceeded", "limit of 1 for stacks");
    }
    for server in [String::new(), format!("--server {}", rest.server.url)] {
        let ran = rest.sandbox.run(&format!("up chain.yaml --project demo {server}")).await;
        ran.exits(2).saying("limit of 1 for stacks");
    }
    rest.call("POST", "/v1/other/stacks", stack("two")).await.is(201);
    rest.update("PATCH", &first, json!({})).await;
    rest.call("DELETE", &first, Value::Null).await.is(204);
    rest.settles(&first, "DELETE_COMPLETE").await;
    rest.create("two", json!({})).await;

    rest.sandbox.run("limits --project demo stacks=none").await.exits(0);
    until(async || rest.call("POST", "stacks", stack("three")).await.status == 201).await;
}

#[tokio::test]
async fn a_stack_with_too_many_resources_is_refused_as_soon_as_that_is_known() {
    let rest = limited("--project demo resources=5").await;
    let group = |count: Value| {
        let member = json!({"type": "OS::Heat::None"});
        json!({"stack_name": "g", "template": {"heat_template_version": "2021-04-16", "resources": {
            "late": {"type": "OS::Heat::Value", "properties": {"value": 6}},
            "g": {"type": "OS::Heat::ResourceGroup", "properties": {"count": count, "resource_def": member}},
        }}})
    };
    let refusal = rest.call("POST", "stacks", group(json!(4))).await;
    refusal.fails(400, "RequestLimitExceeded", "6 resources, and the project's limit is 5");
    let stack = rest.create("g", group(json!(3))).await;
    let template = group(json!({"get_attr": ["late", "value"]}))["template"].take();
    rest.call("PUT", &stack, json!({"template": template})).await.is(202);
    let reason = rest.settles(&stack, "UPDATE_FAILED").await["stack_status_reason"].to_string();
    assert!(reason.contains("the project's limit is 5"), "{reason}");
}

#[tokio::test]
async fn snapshots_configs_and_deployments_have_limits_too() {
    let rest =
        limited("--every-project snapshots=0 software-configs=1 software-deployments=1").await;
    let stack = rest.create("one", json!({})).await;
    let refusal = rest.call("POST", &format!("{stack}/snapshots"), json!({})).await;
    refusal.fails(400, "RequestLimitExceeded", "limit of 0 for snapshots");
    let config = rest.call("POST", "software_configs", json!({"config": "x"})).await.is(200).body;
    let refusal = rest.call("POST", "software_configs", json!({"config": "y"})).await;
    refusal.fails(400, "RequestLimitExceeded", "limit of 1 for software-configs");
    let deployment = json!({"config_id": config["software_config"]["id"], "server_id": "s"});
    rest.call("POST", "software_deployments", deployment.clone()).await.is(200);
    let refusal = rest.call("POST", "software_deployments", deployment).await;
    refusal.fails(400, "RequestLimitExceeded", "limit of 1 for software-deployments");
}

#[tokio::test]
async fn a_project_that_asks_too_fast_is_told_when_to_return_and_others_are_answered() {
    let rest = limited("--project demo requests-per-second=1").await;
    let mut answered = 0;
    let refusal = loop {
        match rest.get("stacks").await {
            reply if reply.status == 200 => answered += 1,
            refusal => break refusal,
        }
    };
    assert!(answered >= 10, "{answered}");
    assert_eq!(refusal.header("retry-after"), "1");
    refusal.fails(429, "HTTPTooManyRequests", "limit of 1 requests a second");
    let mut client = rest.server.client().await;
    let list = ListStacksRequest { project: "demo".into(), ..Default::default() };
    let refused = |status: tonic::Status| status.code() == Code::Unavailable;
    until(async || client.list_stacks(list.clone()).await.is_err_and(refused)).await;
    rest.read("/v1/other/stacks").await;
    until(async || rest.get("stacks").await.status == 200).await;
}

#[tokio::test]
async fn a_projects_own_limit_counts_before_that_of_every_project_until_it_is_reset() {
    let rest = limited("--every-project stacks=5").await;
    for (words, value, source) in [
        ("--project demo", json!(5), "every project"),
        ("--project demo stacks=none", json!(null), "this project"),
        ("--project other", json!(5), "every project"),
        ("--project demo stacks=default", json!(5), "every project"),
        ("--every-project stacks=default", json!(20_000), "built in"),
    ] {
        let shown = rest.sandbox.json(&format!("limits {words}")).await;
        assert_eq!(
            shown[0],
            json!({"limit": "stacks", "value": value, "source": source}),
            "{words}"
        );
    }
    for (words, message) in [
        ("stacks=1", "--project or --every-project"),
        ("--every-project stack=1", "the limits are stacks, "),
        ("--every-project requests-per-second=0", "a rate is at least 1"),
        ("--every-project stacks=-1", "a whole number"),
    ] {
        rest.sandbox.run(&format!("limits {words}")).await.exits(2).saying(message);
    }
}
