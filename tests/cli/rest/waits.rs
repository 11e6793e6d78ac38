//! Wait conditions and their handles.

use serde_json::{Value, json};

use super::client::Rest;

/// The handle is in the root, and the condition in a nested stack.
const ROOT: &str = "
heat_template_version: 2021-04-16
parameters:
  timeout: {type: number, default: 600}
  password: {type: string, default: hunter2, hidden: true}
resources:
  handle: {type: OS::Heat::WaitConditionHandle}
  child:
    type: child.yaml
    properties: {handle: {get_resource: handle}, timeout: {get_param: timeout}}
outputs:
  data: {value: {get_attr: [child, data]}}
";

const CHILD: &str = "
heat_template_version: 2021-04-16
parameters: {handle: {type: string}, timeout: {type: number}}
resources:
  wait:
    type: OS::Heat::WaitCondition
    properties: {handle: {get_param: handle}, timeout: {get_param: timeout}, count: 2}
outputs:
  data: {value: {get_attr: [wait, data]}}
";

const AWS: &str = "
heat_template_version: 2021-04-16
resources:
  handle: {type: OS::Heat::UpdateWaitConditionHandle}
  url: {type: OS::Heat::Value, properties: {value: {get_resource: handle}}}
  wait:
    type: AWS::CloudFormation::WaitCondition
    depends_on: url
    properties: {Handle: {get_resource: handle}, Timeout: '600'}
outputs:
  data: {value: {get_attr: [wait, Data]}}
";

/// Begins a stack, and gives it with the URL at the end of its handle's `curl_cli`.
async fn begin(rest: &Rest, name: &str, timeout: u32) -> (String, String) {
    let parameters = json!({ "timeout": timeout });
    let body =
        json!({ "template": ROOT, "files": {"child.yaml": CHILD}, "parameters": parameters });
    let stack = rest.begin(name, body).await;
    let handle = rest.reaches(&format!("{stack}/resources/handle"), "CREATE_COMPLETE").await;
    let command = handle["attributes"]["curl_cli"].as_str().unwrap();
    assert!(command.starts_with("curl -i -X POST -H 'X-Auth-Token: "), "{command}");
    (stack, command.rsplit(' ').next().unwrap().to_owned())
}

#[tokio::test]
async fn signals_to_a_handle_wake_a_condition_in_another_stack() {
    let rest = Rest::start("--sweep off").await;
    let (stack, url) = begin(&rest, "waits", 600).await;
    let first = json!({"id": "a", "data": "é"});
    assert_eq!(rest.call("POST", &url, first.clone()).await.is(200).body["stored"], true);
    assert_eq!(rest.call("POST", &url, first).await.is(200).body["stored"], false);
    for bad in [json!({"status": "MAYBE"}), json!({"Status": "SUCCESS"})] {
        rest.call("POST", &url, bad).await.fails(400, "ValueError", "Metadata format invalid");
    }
    let child = rest.reaches(&format!("{stack}/resources/child"), "CREATE_IN_PROGRESS").await;
    let child = super::client::link(&child, "nested").unwrap();
    rest.reaches(&format!("{child}/resources/wait"), "CREATE_IN_PROGRESS").await;

    rest.call("POST", &format!("{stack}/resources/handle/signal"), Value::Null).await.is(200);
    rest.settles(&stack, "CREATE_COMPLETE").await;
    assert_eq!(rest.output(&stack, "data").await, r#"{"a": "\u00e9", "2": null}"#);
    let kept = rest.read(&format!("{stack}/resources/handle/metadata")).await;
    assert_eq!(kept["metadata"]["2"]["reason"], "Signal 2 received");
}

#[tokio::test]
async fn a_failure_or_a_timeout_says_what_came() {
    let rest = Rest::start("--sweep off").await;
    let (stack, url) = begin(&rest, "fails", 600).await;
    let quoted = format!("curl {url} said no to hunter2");
    rest.call("POST", &url, json!({"status": "FAILURE", "reason": quoted})).await.is(200);
    let reason = rest.fails_to_create(&stack).await;
    assert!(
        reason.contains("WaitConditionFailure: resources.child.resources.wait: curl "),
        "{reason}"
    );
    let told = rest.read(&format!("{stack}/events?nested_depth=1")).await.to_string() + &reason;
    assert!(!told.contains(url.rsplit('/').nth(1).unwrap()), "{told}");
    let own = rest.read(&format!("{stack}/resources/handle/events")).await.to_string();
    assert!(own.contains("said no to ******"), "{own}");

    let (stack, _) = begin(&rest, "late", 1).await;
    assert!(rest.fails_to_create(&stack).await.ends_with("resources.wait: 0 of 2 received"));
}

#[tokio::test]
async fn every_update_gives_an_update_handle_a_new_url_and_a_new_wait() {
    let rest = Rest::start("--sweep off").await;
    let stack = rest.begin("aws", json!({ "template": AWS })).await;
    let mut urls = Vec::new();
    for action in ["CREATE", "UPDATE"] {
        rest.reaches(&format!("{stack}/resources/wait"), "CREATE_IN_PROGRESS").await;
        let url = rest.read(&format!("{stack}/resources/url")).await["resource"].take();
        urls.push(url["attributes"]["value"].as_str().unwrap().to_owned());
        let signal = json!({"Status": "SUCCESS", "Reason": "up", "UniqueId": "1", "Data": action});
        rest.call("PUT", urls.last().unwrap(), signal).await.is(200);
        rest.settles(&stack, &format!("{action}_COMPLETE")).await;
        assert_eq!(rest.output(&stack, "data").await, format!(r#"{{"1": "{action}"}}"#));
        if action == "CREATE" {
            rest.call("PATCH", &stack, json!({})).await.is(202);
        }
    }
    rest.call("PUT", &urls[0], Value::Null).await.is(404);
}
