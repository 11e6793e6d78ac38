//! Rollback, after a failure and after a cancel.

use settle_converge::Policy;
use settle_schema::Task;
use settle_worker::Stage;

use crate::rig::{ROLLBACK, Rig, hot, request, things, with};

#[tokio::test]
async fn a_failed_create_rolls_back_to_nothing_after_saying_that_it_failed() {
    let mut rig = Rig::new().await;
    rig.start_create(&things(&["a", "b uses: [@a], fail: true"]), ROLLBACK).await;
    rig.ends("ROLLBACK_COMPLETE").await;
    assert_eq!(rig.cloud.take_calls(), ["create a", "create b", "delete b", "delete a"]);
    let events = rig.events().await;
    let own: Vec<_> = events.iter().filter_map(|event| event.strip_prefix("s ")).collect();
    assert_eq!(
        own,
        ["CREATE_IN_PROGRESS", "CREATE_FAILED", "ROLLBACK_IN_PROGRESS", "ROLLBACK_COMPLETE"]
    );
    rig.update(&things(&["a"])).await;
    rig.delete().await;
}

#[tokio::test]
async fn an_early_rollback_touches_only_what_was_reached() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a value: 1", "b value: 1, uses: [@a]"])).await;
    rig.cloud.take_calls();
    let spec = things(&["new fail: true", "a value: 2, uses: [@new]", "b value: 2, uses: [@a]"]);
    rig.start_update(&spec, ROLLBACK).await;
    rig.ends("ROLLBACK_COMPLETE").await;
    assert_eq!(rig.cloud.take_calls(), ["create new", "delete new"]);
}

#[tokio::test]
async fn a_late_rollback_undoes_every_update() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a value: 1", "b value: 1, uses: [@a]"])).await;
    let ids = [rig.cloud.id_of("a"), rig.cloud.id_of("b")];
    let spec = things(&["a value: 2", "b value: 2, uses: [@a]", "new uses: [@b], fail: true"]);
    rig.start_update(&spec, ROLLBACK).await;
    rig.ends("ROLLBACK_COMPLETE").await;
    assert_eq!(rig.cloud.contents(), ["a=1", "b=1"]);
    assert_eq!([rig.cloud.id_of("a"), rig.cloud.id_of("b")], ids);
}

#[tokio::test]
async fn a_rollback_after_a_replacement_goes_back_to_the_old_resource() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a model: one", "b uses: [@a]"])).await;
    let old = rig.cloud.id_of("a");
    rig.cloud.take_calls();
    let spec = things(&["a model: two", "b uses: [@a]", "c uses: [@b], fail: true"]);
    rig.start_update(&spec, ROLLBACK).await;
    rig.ends("ROLLBACK_COMPLETE").await;
    assert_eq!(rig.cloud.id_of("a"), old);
    let b = rig.cloud.id_of("b");
    assert_eq!(rig.cloud.state().objects[&b].uses, [old]);
    assert_eq!(rig.cloud.take_calls().iter().filter(|call| *call == "create a").count(), 1);
    rig.delete().await;
}

#[tokio::test]
async fn a_rollback_makes_anew_what_had_begun_to_be_deleted() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a"])).await;
    let old = rig.cloud.id_of("a");
    rig.cloud.hold("delete a");
    rig.cloud.hold("create bad");
    rig.start_update(&things(&["bad fail: true"]), ROLLBACK).await;
    rig.reaches("delete a").await;
    rig.cloud.release("create bad");
    crate::rig::until("bad rolled back", || rig.cloud.state().calls.contains(&"delete bad".into()))
        .await;
    rig.cloud.release("delete a");
    rig.ends("ROLLBACK_COMPLETE").await;
    assert_ne!(rig.cloud.id_of("a"), old);
}

#[tokio::test]
async fn a_replacement_takes_over_an_address_and_a_rollback_gives_it_back() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a model: one, address: x"])).await;
    let old = rig.cloud.id_of("a");
    rig.cloud.take_calls();
    rig.start_update(&things(&["a model: two, address: x, fail: true"]), ROLLBACK).await;
    rig.ends("ROLLBACK_COMPLETE").await;
    let calls = ["release a", "create a", "release a", "reclaim a", "delete a"];
    assert_eq!(rig.cloud.take_calls(), calls);
    assert_eq!(rig.cloud.state().objects[&old].address.as_deref(), Some("x"));
}

#[tokio::test]
async fn a_rollback_that_fails_ends_failed_and_can_be_updated() {
    let mut rig = Rig::new().await;
    rig.cloud.fail("delete a", "in use");
    rig.start_create(&things(&["a fail: true"]), ROLLBACK).await;
    let reason = rig.ends("ROLLBACK_FAILED").await;
    assert_eq!(reason, "Resource DELETE failed: ResourceInError: resources.a: in use");
    rig.cloud.mend("delete a");
    rig.update(&things(&["a value: 1"])).await;
    assert_eq!(rig.cloud.contents(), ["a=1"]);
}

#[tokio::test]
async fn a_nested_stack_is_rolled_back_by_its_root_to_its_old_resources() {
    let mut rig = Rig::new().await;
    let top = hot("resources: {child: {type: child.yaml}}");
    rig.create(&with(top.clone(), "child.yaml", things(&["a model: one"]))).await;
    let old = rig.cloud.id_of("a");
    let child = things(&["a model: two", "b uses: [@a], fail: true"]);
    rig.start_update(&with(top, "child.yaml", child), ROLLBACK).await;
    rig.ends("ROLLBACK_COMPLETE").await;
    assert_eq!((rig.cloud.contents(), rig.cloud.id_of("a")), (vec!["a=".to_owned()], old));
    rig.delete().await;
}

#[tokio::test]
async fn a_cancel_interrupts_the_cloud_and_leaves_the_stack_failed() {
    let mut rig = Rig::new().await;
    rig.cloud.hold("create a");
    rig.start_create(&things(&["a", "b uses: [@a]"]), ROLLBACK).await;
    rig.reaches("create a").await;
    rig.engine.cancel(&request(), "s", false).await.unwrap();
    let reason = rig.ends("CREATE_FAILED").await;
    assert_eq!(reason, "Stack CREATE failed: Cancelled: The operation was cancelled");
    assert_eq!(rig.resource("a").await.state.to_string(), "CREATE_FAILED");
    assert_eq!(rig.cloud.contents(), ["a="]);
    rig.delete().await;
}

#[tokio::test]
async fn a_stopped_traversal_lets_the_cloud_finish_in_a_nested_stack_and_begins_nothing() {
    let mut rig = Rig::new().await;
    let top = hot("resources: {child: {type: child.yaml}}");
    let spec = with(top, "child.yaml", things(&["a", "b uses: [@a]"]));
    rig.cloud.hold("create a");
    rig.start_create(&spec, ROLLBACK).await;
    rig.reaches("create a").await;
    let stopped = rig.engine.stop_traversal(&request(), "s").await.unwrap();
    assert_eq!(stopped.stack.state.to_string(), "CREATE_FAILED");
    rig.cloud.release("create a");
    crate::rig::until("the last action", || rig.audit().points.is_empty()).await;
    assert_eq!(rig.cloud.contents(), ["a="]);

    let made = rig.cloud.id_of("a");
    rig.update(&spec).await;
    assert_eq!(rig.cloud.id_of("a"), made);
    rig.delete().await;
}

#[tokio::test]
async fn a_cancel_can_roll_back() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a value: 1"])).await;
    rig.cloud.hold("create b");
    rig.start_update(&things(&["a value: 2", "b uses: [@a]"]), Policy::default()).await;
    rig.reaches("create b").await;
    rig.engine.cancel(&request(), "s", true).await.unwrap();
    rig.ends("ROLLBACK_COMPLETE").await;
    assert_eq!(rig.cloud.contents(), ["a=1"]);
}

#[tokio::test]
async fn a_clean_up_that_failed_before_it_began_leaves_its_resource_to_the_rollback() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a model: one"])).await;
    let old = rig.resource("a").await;
    rig.on_stage(move |stage, point| match (stage, &point.task) {
        (Stage::Load, Task::CleanUp { resource }) if *resource == old.id => Err("injected".into()),
        _ => Ok(()),
    });
    rig.start_update(&things(&["a model: two"]), ROLLBACK).await;
    rig.ends("ROLLBACK_COMPLETE").await;
    assert_eq!(Some(rig.cloud.id_of("a")), old.object.physical_id);
}
