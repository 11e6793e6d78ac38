//! A step that queues holds no slot and spends none of its time.

use std::time::Duration;

use futures::TryStreamExt;
use settle_converge::{Policy, Request};
use settle_schema::Position;

use crate::{
    cloud::Mishap,
    rig::{Rig, hot, request, things, until},
};

/// Starts a stack whose two creates queue, on a worker with two slots.
async fn queued(step_timeout: Duration) -> Rig {
    let mut rig = Rig::with(|it| (it.slots, it.step_timeout) = (2, step_timeout)).await;
    for name in ["a", "b"] {
        rig.cloud.hold(&format!("queue {name}"));
        rig.cloud.spoil(&format!("create {name}"), Mishap::Queued);
    }
    rig.start_create(&things(&["a", "b"]), Policy::default()).await;
    until("both in the queue", || rig.cloud.state().mishaps.is_empty()).await;
    rig
}

fn end_queue(rig: &Rig) {
    rig.cloud.release("queue a");
    rig.cloud.release("queue b");
}

#[tokio::test]
async fn steps_that_queue_leave_their_slots_to_another_stack() {
    let rig = queued(Duration::from_secs(600)).await;
    let request = Request { project: "other".into(), ..request() };
    let other = rig.engine.create(&request, "t", &things(&["c"]), Policy::default()).await;
    rig.worker.as_ref().unwrap().serve_tree(other.unwrap().stack.id);
    until("the other stack's object", || rig.cloud.state().calls == ["create c"]).await;
    end_queue(&rig);
    rig.ends("CREATE_COMPLETE").await;
}

#[tokio::test]
async fn the_time_in_a_queue_does_not_count_against_the_step_timeout() {
    let step_timeout = Duration::from_millis(500);
    let rig = queued(step_timeout).await;
    tokio::time::sleep(3 * step_timeout).await;
    assert_eq!(rig.cloud.take_calls(), [""; 0], "a step that is cut off tries again");
    end_queue(&rig);
    rig.ends("CREATE_COMPLETE").await;
    assert_eq!(rig.cloud.state().searches, 0);
}

#[tokio::test]
async fn a_stack_whose_steps_queue_for_ever_can_be_deleted() {
    let rig = queued(Duration::from_millis(100)).await;
    rig.delete().await;
}

#[tokio::test]
async fn a_costly_expression_has_its_value_although_it_is_evaluated_elsewhere() {
    let sum =
        "{yaql: {expression: 'range(0, 100000).sum() + $.data', data: {get_attr: [a, value]}}}";
    let mut rig = Rig::new().await;
    rig.create(&hot(&format!(
        "resources:
           a: {{type: OS::Heat::Value, properties: {{value: 7}}}}
           b: {{type: OS::Heat::Value, properties: {{value: {sum}}}}}\n\
         outputs: {{own: {{value: {sum}}}, b: {{value: {{get_attr: [b, value]}}}}}}"
    )))
    .await;
    assert_eq!([rig.output("own").await, rig.output("b").await], [4_999_950_007_u64; 2]);
}

#[tokio::test]
async fn a_watcher_sees_the_commits_of_another_process() {
    let mut rig = queued(Duration::from_secs(600)).await;
    let (working, _worker) = (rig.engine.clone(), rig.restart().await);
    rig.worker.take().unwrap().shutdown().await;
    let events = rig.engine.watch(&rig.stack().await, false, Position::default(), true);
    let mut events = Box::pin(events);
    assert!(events.try_next().await.unwrap().is_some());
    end_queue(&rig);
    let rest: Vec<_> = events.try_concat().await.unwrap();
    assert_eq!(rest.len(), 3, "{rest:#?}");
    assert_eq!(working.stack("p", "s").await.unwrap().state.to_string(), "CREATE_COMPLETE");
}
