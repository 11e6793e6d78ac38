//! An operation that arrives while another runs.

use settle_converge::Policy;

use crate::rig::{Rig, hot, request, things, until, with};

/// A rig whose create waits for the cloud to make `a`.
async fn creating(lines: &[&str]) -> Rig {
    let mut rig = Rig::new().await;
    rig.cloud.hold("create a");
    rig.start_create(&things(lines), Policy::default()).await;
    rig.reaches("create a").await;
    rig
}

#[tokio::test]
async fn an_update_during_a_create_lets_the_cloud_finish_and_drops_the_rest() {
    let rig = creating(&["a value: 1", "never uses: [@a]"]).await;
    rig.start_update(&things(&["a value: 2", "b"]), Policy::default()).await;
    until("b made", || rig.cloud.contents() == ["a=1", "b="]).await;
    rig.cloud.release("create a");
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(rig.cloud.take_calls(), ["create a", "create b", "update a"]);
}

#[tokio::test]
async fn a_begun_action_is_waited_for_through_several_updates() {
    let rig = creating(&["a value: 1"]).await;
    for lines in [&["a value: 2"][..], &[], &["a value: 3"]] {
        rig.start_update(&things(lines), Policy::default()).await;
    }
    rig.cloud.release("create a");
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(rig.cloud.take_calls(), ["create a", "update a"]);
    assert_eq!(rig.cloud.contents(), ["a=3"]);
}

#[tokio::test]
async fn a_resource_removed_while_it_is_made_is_deleted_once_it_is() {
    let rig = creating(&["a"]).await;
    rig.start_update(&things(&[]), Policy::default()).await;
    rig.cloud.release("create a");
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(rig.cloud.take_calls(), ["create a", "delete a"]);
}

#[tokio::test]
async fn the_failure_of_a_superseded_action_does_not_fail_the_new_operation() {
    let rig = creating(&["a value: 1, fail: true"]).await;
    rig.start_update(&things(&["a value: 2"]), Policy::default()).await;
    rig.cloud.release("create a");
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(rig.cloud.contents(), ["a=2"]);
}

#[tokio::test]
async fn a_delete_during_a_create_interrupts_it_and_leaves_nothing() {
    let rig = creating(&["base", "a uses: [@base]", "never uses: [@a]"]).await;
    rig.delete().await;
    assert_eq!(rig.cloud.take_calls(), ["create base", "create a", "delete a", "delete base"]);
}

#[tokio::test]
async fn a_delete_interrupts_a_parked_wait() {
    let mut rig = Rig::new().await;
    let spec = hot(
        "resources: {a: {type: OS::Heat::TestResource, properties: {action_wait_secs: {create: 3000}}}}",
    );
    rig.start_create(&spec, Policy::default()).await;
    let parked = |point: &settle_schema::SyncPoint| {
        point.begun.is_some() && matches!(point.schedule, settle_schema::Schedule::Due(_))
    };
    until("a parked", || rig.audit().points.values().any(parked)).await;
    rig.delete().await;
}

#[tokio::test]
async fn an_update_stops_nested_traversals_at_once_and_carries_their_actions_on() {
    let mut rig = Rig::new().await;
    let tree = |leaf| {
        let middle = with(hot("resources: {inner: {type: leaf.yaml}}"), "leaf.yaml", leaf);
        with(hot("resources: {outer: {type: middle.yaml}}"), "middle.yaml", middle)
    };
    rig.cloud.hold("create a");
    rig.start_create(&tree(things(&["a", "never uses: [@a]"])), Policy::default()).await;
    rig.reaches("create a").await;
    rig.start_update(&tree(things(&["a", "b uses: [@a]"])), Policy::default()).await;
    rig.cloud.release("create a");
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(rig.cloud.take_calls(), ["create a", "create b"]);
    assert_eq!(rig.audit().stacks.len(), 3, "the nested stacks are kept");

    rig.cloud.hold("create c");
    rig.start_update(&tree(things(&["c"])), Policy::default()).await;
    rig.reaches("create c").await;
    rig.delete().await;
}

#[tokio::test]
async fn the_same_definition_can_join_the_operation_that_runs() {
    let rig = creating(&["a"]).await;
    let running = rig.stack().await.traversal.id;
    let join = async |spec| {
        rig.engine.update(&request(), "s", &spec, Policy::default(), true).await.unwrap().traversal
    };
    assert_eq!(join(things(&["a"])).await, running);
    assert_ne!(join(things(&["a value: 1"])).await, running);
}

#[tokio::test]
async fn a_second_delete_joins_the_first_and_an_update_is_refused() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a"])).await;
    rig.cloud.hold("delete a");
    let first = rig.start_delete().await;
    assert_eq!(rig.start_delete().await.traversal, first.traversal);
    let update = rig.engine.update(&request(), "s", &things(&[]), Policy::default(), false).await;
    assert_eq!(
        update.unwrap_err().to_string(),
        "A stack that is DELETE_IN_PROGRESS can only be deleted."
    );
    rig.cloud.release("delete a");
    rig.ends_deleted().await;
}
