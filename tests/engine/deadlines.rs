//! Operations that run out of time.

use std::time::{Duration, SystemTime};

use settle_converge::Policy;
use settle_schema::Task;
use settle_worker::Stage;

use crate::rig::{Rig, hot, things, until, with};

/// Long enough for a busy machine to reach the wait that is to time out.
const SHORT: Policy = {
    let mut policy = Policy::DEFAULT;
    policy.timeout = Some(Duration::from_secs(4));
    policy
};

#[tokio::test]
async fn a_wait_in_memory_times_out_and_says_for_what() {
    let mut rig = Rig::new().await;
    rig.cloud.hold("create a");
    rig.start_create(&things(&["a"]), SHORT).await;
    let reason = rig.ends("CREATE_FAILED").await;
    assert_eq!(
        reason,
        "Resource CREATE failed: Timeout: resources.a: Timed out waiting for the cloud to create a"
    );
    rig.delete().await;
}

#[tokio::test]
async fn a_parked_wait_in_a_nested_stack_times_out_by_its_roots_deadline() {
    let mut rig = Rig::new().await;
    let child = hot(
        "resources: {slow: {type: OS::Heat::TestResource, properties: {action_wait_secs: {create: 3000}}}}",
    );
    rig.start_create(
        &with(hot("resources: {child: {type: child.yaml}}"), "child.yaml", child),
        SHORT,
    )
    .await;
    let blame = "Timeout: resources.child.resources.slow: Timed out waiting for a simulated create of 3000 s";
    assert_eq!(rig.ends("CREATE_FAILED").await, format!("Resource CREATE failed: {blame}"));
    assert!(rig.audit().stacks.values().all(|stack| stack.state.to_string() == "CREATE_FAILED"));
    rig.delete().await;
}

#[tokio::test]
async fn an_action_times_out_although_its_stack_has_failed_already() {
    let mut rig = Rig::new().await;
    rig.cloud.hold("create slow");
    rig.cloud.hold("create bad");
    rig.start_create(&things(&["slow", "bad fail: true"]), SHORT).await;
    rig.reaches("create slow").await;
    rig.cloud.release("create bad");
    assert!(rig.ends("CREATE_FAILED").await.contains("resources.bad"));
    assert_eq!(rig.resource("slow").await.state.failure().unwrap().kind, "Timeout");
}

#[tokio::test]
async fn a_superseded_action_keeps_its_own_deadline_and_fails_only_itself() {
    let mut rig = Rig::new().await;
    rig.cloud.hold("create a");
    rig.start_create(&things(&["a"]), SHORT).await;
    rig.reaches("create a").await;
    let long = Policy { timeout: Some(Duration::from_secs(3600)), ..Policy::DEFAULT };
    rig.start_update(&things(&["a"]), long).await;
    until("a replacement", || rig.cloud.contents().len() == 2).await;
    rig.cloud.release("create a");
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(rig.cloud.contents(), ["a="]);
}

#[tokio::test]
async fn a_rollback_has_time_of_its_own() {
    let mut rig = Rig::new().await;
    rig.cloud.hold("create a");
    rig.start_create(&things(&["a"]), Policy { rollback: Some(true), ..SHORT }).await;
    rig.ends("ROLLBACK_COMPLETE").await;
    assert_eq!(rig.cloud.contents(), [""; 0]);
}

#[tokio::test]
async fn a_parked_wait_ends_by_itself_with_the_sweep_off() {
    let mut rig = Rig::with(|settings| settings.sweep = None).await;
    rig.create(&hot(
        "resources: {a: {type: OS::Heat::TestResource, properties: {wait_secs: 2.5}}}",
    ))
    .await;
}

#[tokio::test]
async fn an_operation_that_waits_for_an_older_action_keeps_its_own_deadline() {
    let mut rig = Rig::new().await;
    rig.cloud.hold("create a");
    rig.start_create(&things(&["a"]), Policy::default()).await;
    rig.reaches("create a").await;
    rig.start_update(&things(&["a value: 2"]), SHORT).await;
    until("the timeout", || rig.audit().stacks[&rig.id].is_settled()).await;
    rig.cloud.release("create a");
    let reason = rig.ends("UPDATE_FAILED").await;
    assert!(reason.ends_with("Timeout: resources.a: Timed out waiting for the cloud to create a"));
    assert_eq!(rig.resource("a").await.state.to_string(), "CREATE_COMPLETE");
}

#[tokio::test]
async fn an_operation_that_completes_in_time_leaves_no_alarm_behind() {
    let mut rig = Rig::new().await;
    rig.cloud.hold("create a");
    rig.start_create(&things(&["a"]), Policy::default()).await;
    rig.reaches("create a").await;
    let shorter = Policy { timeout: Some(Duration::from_secs(600)), ..Policy::DEFAULT };
    rig.start_update(&things(&["a value: 2"]), shorter).await;
    rig.cloud.release("create a");
    rig.ends("UPDATE_COMPLETE").await;
    assert!(rig.audit().points.is_empty());
}

#[tokio::test]
async fn a_delete_has_an_hour_however_short_the_stacks_timeout() {
    let mut rig = Rig::new().await;
    rig.start_create(&things(&[]), SHORT).await;
    let stack = rig.start_delete().await.stack;
    assert_eq!(
        stack.traversal.deadline.since(stack.updated_at.unwrap()),
        Duration::from_secs(3600)
    );
}

#[tokio::test]
async fn a_clean_up_that_is_planned_past_the_deadline_times_out() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a model: old"])).await;
    rig.on_stage(|stage, point| {
        if (stage, &point.task) == (Stage::Evaluate, &Task::Finish) {
            let deadline = SystemTime::from(point.deadline) + Duration::from_millis(10);
            std::thread::sleep(deadline.duration_since(SystemTime::now()).unwrap_or_default());
        }
        Ok(())
    });
    rig.start_update(&things(&["a model: new"]), SHORT).await;
    assert!(rig.ends("UPDATE_FAILED").await.ends_with("Timeout: resources.a: Timed out"));
    rig.on_stage(|_, _| Ok(()));
    rig.delete().await;
}
