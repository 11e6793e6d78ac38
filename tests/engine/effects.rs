//! Calls whose outcome is unknown: no object may be forgotten, and none made twice.

use std::time::Duration;

use settle_converge::Policy;
use settle_schema::{Changes, Schedule, Task, Timestamp};
use settle_worker::Stage;

use crate::{
    cloud::Mishap,
    rig::{Rig, things, until},
};

/// Brings the late orphan checks forward to now, and waits until they are over.
async fn run_late_orphan_checks(rig: &Rig) {
    let mut checks: Vec<_> = rig.audit().points.values().cloned().collect();
    assert!(
        !checks.is_empty()
            && checks.iter().all(|p| matches!(p.task, Task::OrphanCheck { last: true, .. }))
    );
    checks.iter_mut().for_each(|check| check.schedule = Schedule::Due(Timestamp(0)));
    let mut changes = Changes::default();
    changes.points.updated = checks;
    rig.engine.store().begin(rig.id).await.unwrap().commit(&changes).await.unwrap();
    until("the orphan checks over", || rig.audit().points.is_empty()).await;
}

#[tokio::test]
async fn the_intent_is_committed_before_the_first_call() {
    let mut rig = Rig::new().await;
    rig.cloud.spoil("create b", Mishap::SlowRequest);
    rig.cloud.hold("send b");
    rig.start_create(&things(&["a", "b uses: [@a], value: v"]), Policy::default()).await;
    until("the call", || rig.cloud.state().mishaps.is_empty()).await;
    let b = rig.resource("b").await;
    assert_eq!(b.state.to_string(), "CREATE_IN_PROGRESS");
    assert_eq!(
        (&b.properties["value"], &b.requires),
        (&"v".into(), &vec![rig.resource("a").await.id])
    );
    rig.cloud.release("send b");
    rig.ends("CREATE_COMPLETE").await;
    assert_eq!(
        Some(&rig.cloud.state().objects.values().last().unwrap().marker),
        b.object.marker.as_ref()
    );
}

#[tokio::test]
async fn an_object_whose_reply_was_lost_is_found_and_not_made_again() {
    let mut rig = Rig::new().await;
    rig.cloud.spoil("create a", Mishap::ReplyLost);
    rig.create(&things(&["a"])).await;
    assert_eq!(rig.cloud.take_calls(), ["create a"]);
    assert_eq!(rig.resource("a").await.object.physical_id, Some(rig.cloud.id_of("a")));
    rig.delete().await;
}

#[tokio::test]
async fn a_step_that_hangs_is_cut_off_and_its_object_found() {
    let mut rig = Rig::with(|settings| settings.step_timeout = Duration::from_secs(2)).await;
    rig.cloud.spoil("create a", Mishap::SlowReply);
    rig.cloud.hold("answer a");
    rig.create(&things(&["a"])).await;
    assert_eq!(rig.cloud.take_calls(), ["create a"]);
}

#[tokio::test]
async fn an_empty_search_is_believed_only_after_the_grace() {
    let mut rig = Rig::with(|settings| settings.marker_grace = Duration::from_secs(3)).await;
    rig.cloud.spoil("create a", Mishap::Delayed);
    rig.start_create(&things(&["a"]), Policy::default()).await;
    until("the first search", || rig.cloud.state().searches == 1).await;
    rig.cloud.state().deliver();
    rig.ends("CREATE_COMPLETE").await;
    assert_eq!(rig.cloud.take_calls(), ["create a"]);
}

#[tokio::test]
async fn a_cloud_that_is_busy_for_a_while_only_delays() {
    let mut rig = Rig::new().await;
    rig.cloud.spoil("create a", Mishap::Busy);
    rig.cloud.spoil("create a", Mishap::Busy);
    rig.create(&things(&["a"])).await;
    assert_eq!(rig.cloud.take_calls(), ["create a"]);
}

#[tokio::test]
async fn a_duplicate_that_shows_during_the_create_is_gone_when_the_stack_completes() {
    let mut rig = Rig::new().await;
    rig.cloud.spoil("create a", Mishap::Delayed);
    rig.cloud.hold("create a");
    rig.start_create(&things(&["a"]), Policy::default()).await;
    rig.reaches("create a").await;
    let recorded = rig.cloud.id_of("a");
    rig.cloud.state().deliver();
    rig.cloud.release("create a");
    rig.ends("CREATE_COMPLETE").await;
    assert_eq!(rig.cloud.id_of("a"), recorded);
}

#[tokio::test]
async fn a_duplicate_that_shows_much_later_is_removed_by_the_late_orphan_check() {
    let mut rig = Rig::new().await;
    rig.cloud.spoil("create a", Mishap::Delayed);
    rig.create(&things(&["a"])).await;
    let recorded = rig.cloud.id_of("a");
    rig.cloud.state().deliver();
    run_late_orphan_checks(&rig).await;
    assert_eq!(rig.cloud.id_of("a"), recorded);
}

#[tokio::test]
async fn a_delete_removes_duplicates_before_what_they_use() {
    let mut rig = Rig::new().await;
    rig.cloud.spoil("create b", Mishap::Delayed);
    rig.create(&things(&["a", "b uses: [@a]"])).await;
    rig.cloud.state().deliver();
    rig.cloud.take_calls();
    rig.delete().await;
    assert_eq!(rig.cloud.take_calls(), ["delete b", "delete b", "delete a"]);
}

#[tokio::test]
async fn a_duplicate_that_shows_after_the_stack_is_deleted_is_removed_too() {
    let mut rig = Rig::new().await;
    rig.cloud.spoil("create a", Mishap::Delayed);
    rig.create(&things(&["a"])).await;
    rig.delete().await;
    rig.cloud.state().deliver();
    run_late_orphan_checks(&rig).await;
    assert_eq!(rig.cloud.contents(), [""; 0]);
}

#[tokio::test]
async fn a_duplicate_that_cannot_be_deleted_is_told_of_and_fails_no_stack() {
    let mut rig = Rig::new().await;
    rig.cloud.spoil("create a", Mishap::Delayed);
    rig.create(&things(&["a"])).await;
    rig.cloud.state().deliver();
    rig.cloud.fail("delete a", "locked");
    run_late_orphan_checks(&rig).await;
    rig.ends("CREATE_COMPLETE").await;
    assert_eq!(rig.events().await.last().unwrap(), "a DELETE_FAILED");
    assert_eq!(rig.resource("a").await.state.to_string(), "CREATE_COMPLETE");
}

#[tokio::test]
async fn a_poll_that_learns_nothing_writes_nothing() {
    let mut rig = Rig::new().await;
    rig.cloud.hold("create a");
    rig.start_create(&things(&["a"]), Policy::default()).await;
    rig.reaches("create a").await;
    let commits = rig.audit().commits;
    let polls = std::sync::Arc::new(std::sync::atomic::AtomicUsize::new(0));
    let counter = polls.clone();
    rig.on_stage(move |_, _| {
        counter.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        Ok(())
    });
    until("ten polls", || polls.load(std::sync::atomic::Ordering::Relaxed) >= 10).await;
    assert_eq!(rig.audit().commits, commits);
}

#[tokio::test]
async fn what_a_failed_create_may_have_made_is_gone_before_its_replacement_is_made() {
    let mut rig = Rig::new().await;
    rig.cloud.spoil("create a", Mishap::ReplyLost);
    // No step after the first, so the create never finds what it made.
    let cloud = rig.cloud.clone();
    rig.on_stage(move |stage, point| {
        let retry = stage == Stage::Act && point.retries > 0 && cloud.contents() == ["a=1"];
        if retry { Err("injected".into()) } else { Ok(()) }
    });
    rig.cloud.hold("delete a");
    rig.start_create(&things(&["a value: 1, address: x"]), Policy::default()).await;
    rig.ends("CREATE_FAILED").await;
    assert_eq!(rig.resource("a").await.object.physical_id, None);

    rig.start_update(&things(&["a value: 2, address: x"]), Policy::default()).await;
    rig.reaches("delete a").await;
    rig.cloud.release("delete a");
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(rig.cloud.take_calls(), ["create a", "delete a", "create a"]);
}

#[tokio::test]
async fn the_duplicate_of_a_create_that_failed_is_deleted_too() {
    let mut rig = Rig::new().await;
    rig.cloud.spoil("create a", Mishap::Delayed);
    rig.cloud.hold("create a");
    rig.start_create(&things(&["a fail: true"]), Policy::default()).await;
    rig.reaches("create a").await;
    let recorded = rig.cloud.id_of("a");
    rig.cloud.state().deliver();
    rig.cloud.release("create a");
    until("the duplicate gone", || rig.cloud.contents().len() == 1).await;
    assert_eq!(rig.cloud.id_of("a"), recorded);
}

#[tokio::test]
async fn the_late_orphan_check_spares_an_abandoned_object_and_takes_its_duplicate() {
    let mut rig = Rig::new().await;
    rig.cloud.spoil("create a", Mishap::Delayed);
    rig.create(&things(&["a"])).await;
    let recorded = rig.cloud.id_of("a");
    rig.engine.abandon(&crate::rig::request(), "s").await.unwrap();
    rig.ends("DELETE_COMPLETE").await;
    rig.cloud.state().deliver();
    run_late_orphan_checks(&rig).await;
    assert_eq!(rig.cloud.id_of("a"), recorded);
}
