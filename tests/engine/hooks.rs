//! Hooks, and restricted actions.

use std::time::Duration;

use serde_json::json;
use settle_converge::{Error, Policy, Spec};
use settle_schema::{Hook, Pause};

use crate::rig::{Rig, hot, things, under, until, with};

fn guarded(spec: Spec, entries: &str) -> Spec {
    under(spec, &format!("resource_registry: {{resources: {{{entries}}}}}"))
}

/// Waits for the pause, checks what the cloud has been asked so far, and clears the hook.
async fn pass(rig: &Rig, name: &str, hook: &str, calls: &[&str]) {
    let at = Hook::named(hook).unwrap();
    until(hook, || {
        rig.audit().points.values().any(|p| matches!(p.pause, Pause::At(it, _) if it == at))
    })
    .await;
    assert_eq!(rig.cloud.take_calls(), calls);
    rig.signal(name, json!({"unset_hook": hook})).await.unwrap();
}

#[tokio::test]
async fn every_hook_holds_its_place_until_it_is_cleared() {
    let all =
        "a: {hooks: [pre-create, post-create, pre-update, post-update, pre-delete, post-delete]}";
    let spec = |value| {
        guarded(
            things(&[
                "base",
                &format!("a value: {value}, uses: [@base]"),
                &format!("b value: {value}, uses: [@a]"),
            ]),
            all,
        )
    };
    let mut rig = Rig::new().await;
    rig.start_create(&spec(1), Policy::default()).await;
    pass(&rig, "a", "pre-create", &["create base"]).await;
    pass(&rig, "a", "post-create", &["create a"]).await;
    rig.ends("CREATE_COMPLETE").await;
    rig.start_update(&spec(2), Policy::default()).await;
    pass(&rig, "a", "pre-update", &["create b"]).await;
    pass(&rig, "a", "post-update", &["update a"]).await;
    rig.ends("UPDATE_COMPLETE").await;
    rig.start_delete().await;
    pass(&rig, "a", "pre-delete", &["update b", "delete b"]).await;
    pass(&rig, "a", "post-delete", &["delete a"]).await;
    rig.ends_deleted().await;
}

#[tokio::test]
async fn a_hook_that_is_not_cleared_times_out_by_name_also_in_a_nested_stack() {
    let spec = with(hot("resources: {child: {type: c.yaml}}"), "c.yaml", things(&["inner"]));
    let spec = guarded(spec, "child: {'in*': {hooks: pre-create}}");
    let mut rig = Rig::new().await;
    rig.start_create(&spec, Policy { timeout: Some(Duration::from_secs(3)), ..Policy::DEFAULT })
        .await;
    let reason = rig.ends("CREATE_FAILED").await;
    let cause =
        "resources.child.resources.inner: Timed out waiting for hook pre-create to be cleared";
    assert!(reason.ends_with(cause), "{reason}");
    for hook in ["pre-create", "nonsense"] {
        let late = rig.signal("inner", json!({"unset_hook": hook})).await;
        assert!(
            matches!(late, Err(Error::Refused(failure)) if failure.kind == "InvalidBreakPointHook")
        );
    }
    rig.delete().await;
}

#[tokio::test]
async fn a_later_operation_drops_a_pause() {
    let mut rig = Rig::new().await;
    rig.start_create(&guarded(things(&["a"]), "a: {hooks: post-create}"), Policy::default()).await;
    until("the pause", || rig.audit().points.values().any(|point| point.pause != Pause::None))
        .await;
    rig.update(&things(&["a"])).await;
    assert_eq!(rig.cloud.take_calls(), ["create a"]);
}

#[tokio::test]
async fn a_restricted_action_fails_the_stack_and_leaves_the_resource_alone() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a value: 1"])).await;
    for (line, action) in [("a value: 2", "update"), ("a value: 1, model: x", "replace")] {
        let entry = format!("a: {{restricted_actions: {action}}}");
        rig.start_update(&guarded(things(&[line]), &entry), Policy::default()).await;
        let reason = rig.ends("UPDATE_FAILED").await;
        assert!(reason.ends_with(&format!("resources.a: {action} is restricted for resource.")));
        assert_eq!(rig.resource("a").await.state.to_string(), "CREATE_COMPLETE");
    }
    rig.update(&guarded(things(&["a value: 3"]), "a: {restricted_actions: replace}")).await;
    assert_eq!(rig.cloud.take_calls(), ["create a", "update a"]);
}
