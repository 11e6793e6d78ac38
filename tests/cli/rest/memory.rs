//! A server whose memory is far less than what its users' templates come to.

use futures::future::join_all;
use serde_json::{Value, json};

use super::client::Rest;

const LIMIT: &str = "--memory-limit 64MiB";
const BYTES: usize = 200_000;

/// A template with these many values, whose size is known only as it runs.
fn large_values(count: usize, bytes: usize) -> Value {
    let holding = |value| json!({"type": "OS::Heat::Value", "properties": {"value": value}});
    let large =
        json!({"yaql": {"expression": "'x' * $.data", "data": {"get_attr": ["size", "value"]}}});
    let mut resources =
        Value::from_iter((0..count).map(|at| (format!("r{at}"), holding(large.clone()))));
    resources["size"] = holding(bytes.into());
    let outputs = json!({"first": {"value": {"get_attr": ["r0", "value"]}}});
    json!({"heat_template_version": "2021-04-16", "resources": resources, "outputs": outputs})
}

async fn deleted(rest: &Rest, stack: &str) {
    rest.call("DELETE", stack, Value::Null).await.is(204);
    rest.settles(stack, "DELETE_COMPLETE").await;
}

#[tokio::test]
async fn work_that_does_not_fit_all_at_once_waits_and_ends() {
    let rest = Rest::start(LIMIT).await;
    let members = json!({"count": 100, "resource_def": {"type": "member.yaml"}});
    let group = json!({"g": {"type": "OS::Heat::ResourceGroup", "properties": members}});
    let template = json!({"heat_template_version": "2021-04-16", "resources": group});
    let files = json!({"member.yaml": large_values(1, BYTES).to_string()});
    let stack = rest.create("large", json!({"template": template, "files": files})).await;
    let all = format!("{stack}/resources?nested_depth=2");
    for listed in join_all((0..4).map(|_| rest.read(&all))).await {
        assert_eq!(listed["resources"].as_array().unwrap().len(), 301);
    }
    let changed = json!({"template": template, "files": files, "environment": {"parameter_defaults": {"a": 1}}});
    rest.call("PUT", &stack, changed).await.is(202);
    rest.settles(&stack, "UPDATE_COMPLETE").await;
    deleted(&rest, &stack).await;
}

#[tokio::test]
async fn what_can_never_fit_fails_its_own_stack_which_can_still_be_deleted() {
    let rest = Rest::start(LIMIT).await;
    for (count, bytes, why) in
        [(1, 5_000_000, "that one task may have"), (100, BYTES, "The resources of one stack")]
    {
        let stack = rest.begin("large", json!({"template": large_values(count, bytes)})).await;
        let failed = rest.settles(&stack, "CREATE_FAILED").await;
        let reason = failed["stack_status_reason"].as_str().unwrap();
        assert!(reason.contains(why) && reason.contains("--memory-limit"), "{reason}");
        deleted(&rest, &stack).await;
    }
    let template =
        json!({"heat_template_version": "2021-04-16", "description": "x".repeat(2 << 20)});
    let refusal =
        rest.call("POST", "stacks", json!({"stack_name": "s", "template": template})).await;
    refusal.fails(400, "RequestLimitExceeded", "--memory-limit");
    rest.create("small", json!({})).await;
}

#[tokio::test]
async fn a_preview_that_would_not_fit_is_refused() {
    let rest = Rest::start(LIMIT).await;
    let large = json!({"yaql": {"expression": "'x' * $.data", "data": BYTES}});
    let resources = json!({"r": {"type": "OS::Heat::Value", "properties": {"value": large}}});
    let member = json!({"heat_template_version": "2021-04-16", "resources": resources});
    let preview = |count: usize| {
        let members = json!({"count": count, "resource_def": {"type": "member.yaml"}});
        let group = json!({"g": {"type": "OS::Heat::ResourceGroup", "properties": members}});
        let template = json!({"heat_template_version": "2021-04-16", "resources": group});
        let files = json!({"member.yaml": member.to_string()});
        let body = json!({"stack_name": "s", "template": template, "files": files});
        rest.call("POST", "stacks/preview", body)
    };
    preview(3).await.is(200);
    preview(100).await.fails(400, "RequestLimitExceeded", "--memory-limit");
}

#[tokio::test]
async fn a_stack_with_the_largest_outputs_can_be_read_and_deleted() {
    let rest = Rest::start(LIMIT).await;
    for (count, status) in [(10, "CREATE_COMPLETE"), (11, "CREATE_FAILED"), (30, "CREATE_FAILED")] {
        let mut template = large_values(1, BYTES);
        let output = template["outputs"]["first"].take();
        template["outputs"] = (0..count).map(|at| (format!("o{at}"), output.clone())).collect();
        let stack = rest.begin("large", json!({"template": template})).await;
        let shown = rest.settles(&stack, status).await;
        let reason = shown["stack_status_reason"].as_str().unwrap();
        assert_eq!(reason.contains("--memory-limit"), count > 10, "{reason}");
        for part in ["events", "resources?with_detail=true"] {
            rest.read(&format!("{stack}/{part}")).await;
        }
        deleted(&rest, &stack).await;
    }
}
