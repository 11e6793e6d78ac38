//! Updates, their previews, and actions.

use serde_json::json;
use settle_proto::v1;

use super::client::{Rest, column};
use crate::templates::CHAIN;

#[tokio::test]
async fn patch_keeps_what_it_leaves_out_and_put_does_not() {
    let rest = Rest::start("").await;
    let body = json!({
        "parameters": {"word": "two", "wait": 0.01},
        "tags": ["a"], "timeout_mins": 5, "disable_rollback": "False",
    });
    let stack = rest.create("web", body).await;

    let patched = rest.update("PATCH", &stack, json!({"clear_parameters": ["wait"]})).await;
    assert_eq!(patched["parameters"]["word"], "two");
    assert_eq!(patched["parameters"]["wait"], "0");
    assert_eq!(patched["tags"], json!(["a"]));
    assert!(patched["updated_time"].is_string());

    let put = rest.update("PUT", &stack, json!({"template": CHAIN, "timeout_mins": null})).await;
    assert_eq!(put["parameters"]["word"], "one");
    assert_eq!(put["tags"], json!([]));
    assert_eq!((&put["timeout_mins"], &put["disable_rollback"]), (&json!(5), &json!(false)));
    rest.call("PUT", &stack, json!({})).await.fails(400, "HTTPBadRequest", "No template");
}

#[tokio::test]
async fn an_empty_text_of_tags_comes_back_as_one_empty_tag_and_only_over_rest() {
    let rest = Rest::start("").await;
    let stack = rest.create("web", json!({"tags": ""})).await;
    assert_eq!(rest.read(&stack).await["stack"]["tags"], json!([""]));
    for (sent, shown) in [(json!(",a"), "a"), (json!(""), ""), (json!([""]), ""), (json!(null), "")]
    {
        let patched = rest.update("PATCH", &stack, json!({"tags": sent})).await;
        assert_eq!(patched["tags"], json!([shown]), "{sent}");
    }

    let (project, stack) = ("demo".into(), "web".into());
    let request = v1::GetStackRequest { project, stack, ..Default::default() };
    let found = rest.server.client().await.get_stack(request).await.unwrap().into_inner();
    assert_eq!(found.stack.unwrap().tags, [""; 0]);
}

#[tokio::test]
async fn a_resource_that_is_marked_unhealthy_is_replaced_by_an_empty_patch() {
    let rest = Rest::start("").await;
    let stack = rest.create("web", json!({})).await;
    let address = format!("{stack}/resources/first");
    let mark = json!({"mark_unhealthy": true, "resource_status_reason": "it smokes"});
    rest.call("PATCH", &address, mark).await.is(200);
    let marked = rest.read(&address).await["resource"].take();
    assert_eq!(marked["resource_status"], "CHECK_FAILED");
    assert_eq!(marked["resource_status_reason"], "it smokes");

    rest.update("PATCH", &stack, json!({})).await;
    let replaced = rest.read(&address).await["resource"].take();
    assert_ne!(replaced["physical_resource_id"], marked["physical_resource_id"]);
    for wrong in [json!({}), json!({"mark_unhealthy": 2}), json!({"mark_unhealthy": true, "a": 1})]
    {
        rest.call("PATCH", &address, wrong).await.fails(400, "HTTPBadRequest", "mark");
    }
}

#[tokio::test]
async fn previews_tell_what_would_happen_and_change_nothing() {
    let rest = Rest::start("").await;
    let body = json!({"stack_name": "web", "template": CHAIN});
    let preview = rest.call("POST", "stacks/preview", body).await.is(200).body;
    assert_eq!(column(&preview["stack"]["resources"], "resource_name"), ["first", "second"]);
    assert_eq!(preview["stack"]["resources"][0]["properties"]["value"], "one");
    assert_eq!(preview["stack"]["parameters"]["OS::stack_id"], "None");

    let stack = rest.create("web", json!({})).await;
    let address = format!("{stack}/preview");
    let same = rest.call("PATCH", &address, json!({})).await.is(200).body;
    assert_eq!(
        column(&same["resource_changes"]["unchanged"], "resource_name"),
        ["first", "second"]
    );
    let body = json!({"template": CHAIN.replace("second", "third"), "parameters": {"word": "two"}});
    let changes = rest.call("PUT", &address, body).await.is(200).body;
    for (effect, name) in [("updated", "first"), ("added", "third"), ("deleted", "second")] {
        assert_eq!(column(&changes["resource_changes"][effect], "resource_name"), [name]);
    }
    rest.settles(&stack, "CREATE_COMPLETE").await;
}

#[tokio::test]
async fn an_update_is_in_progress_when_it_is_accepted_and_can_be_cancelled() {
    let rest = Rest::start("").await;
    let stack = rest.create("web", json!({})).await;
    let actions = format!("{stack}/actions");
    let cancel = json!({"cancel_without_rollback": null});
    rest.call("POST", &actions, cancel.clone()).await.fails(400, "NotSupported", "");

    rest.call("PATCH", &stack, json!({"parameters": {"word": "two", "wait": 3000}})).await.is(202);
    assert_eq!(rest.read(&stack).await["stack"]["stack_status"], "UPDATE_IN_PROGRESS");
    rest.call("POST", &actions, cancel).await.is(200);
    rest.settles(&stack, "UPDATE_FAILED").await;

    for (body, kind, words) in [
        (json!({}), "HTTPBadRequest", "No action"),
        (json!({"dance": null}), "HTTPBadRequest", "dance"),
        (json!({"check": null, "resume": null}), "HTTPBadRequest", "Multiple"),
    ] {
        rest.call("POST", &actions, body).await.fails(400, kind, words);
    }
}

#[tokio::test]
async fn a_cancel_without_rollback_lets_a_running_action_finish_and_begins_no_other() {
    let rest = Rest::start("").await;
    // A signal would end a wait at a chosen moment, but only a cloud's action is left to run.
    let template = "
heat_template_version: 2021-04-16
resources:
  slow: {type: OS::Heat::TestResource, properties: {action_wait_secs: {create: 5}}}
  endless: {type: OS::Heat::TestResource, properties: {action_wait_secs: {create: -1}}}
  later: {type: OS::Heat::TestResource, depends_on: slow}";
    let stack = rest.begin("web", json!({"template": template})).await;
    let resource = |name: &str| format!("{stack}/resources/{name}");
    for name in ["slow", "endless"] {
        rest.reaches(&resource(name), "CREATE_IN_PROGRESS").await;
    }
    let cancel = json!({"cancel_without_rollback": null});
    rest.call("POST", &format!("{stack}/actions"), cancel).await.is(200);
    assert_eq!(rest.read(&stack).await["stack"]["stack_status"], "CREATE_FAILED");

    rest.reaches(&resource("slow"), "CREATE_COMPLETE").await;
    for (name, status) in [("endless", "CREATE_IN_PROGRESS"), ("later", "INIT_COMPLETE")] {
        assert_eq!(rest.read(&resource(name)).await["resource"]["resource_status"], status);
    }
    rest.delete(&stack).await;
}
