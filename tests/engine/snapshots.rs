//! Snapshots. The copy of a thing is a thing whose value begins with "copy of".

use settle_converge::{Error, Patch, Policy, Spec};
use settle_schema::StackQuery;

use crate::{
    cloud::Mishap,
    rig::{Rig, hot, request, things, until, with},
};

fn tree(value: u32) -> Spec {
    let top = format!(
        "resources:
      a: {{type: Thing, properties: {{value: {value}}}}}
      child: {{type: c.yaml}}"
    );
    with(hot(&top), "c.yaml", things(&[&format!("b value: {value}")]))
}

async fn built() -> Rig {
    let mut rig = Rig::new().await;
    rig.create(&tree(1)).await;
    rig
}

async fn start(rig: &Rig) -> String {
    rig.engine.snapshot(&request(), "s", Some("nightly")).await.unwrap().traversal.to_string()
}

async fn remove(rig: &Rig, id: &str) {
    rig.engine.delete_snapshot(&request(), "s", id).await.unwrap();
    rig.settle().await;
}

#[tokio::test]
async fn a_restore_reaches_nested_stacks_and_outlasts_its_snapshot_and_a_patch() {
    let rig = built().await;
    let id = start(&rig).await;
    rig.ends("SNAPSHOT_COMPLETE").await;
    assert_eq!(rig.cloud.contents(), ["a=1", "a=copy of 1", "b=1", "child/b=copy of 1"]);
    let all = StackQuery { nested: true, ..StackQuery::default() };
    assert_eq!(rig.engine.count_stacks(&all).await.unwrap(), 2);
    assert!(matches!(rig.engine.stack("p", &id).await, Err(Error::NotFound(_))));

    rig.update(&things(&["other"])).await;
    rig.engine.restore(&request(), "s", &id).await.unwrap();
    rig.ends("RESTORE_COMPLETE").await;
    remove(&rig, &id).await;
    rig.engine.patch(&request(), "s", &Patch::default(), Policy::default()).await.unwrap();
    rig.ends("UPDATE_COMPLETE").await;
    rig.update(&tree(1)).await;
    assert_eq!(rig.cloud.contents(), ["a=restored 1", "b=restored 1"]);
    assert!(rig.engine.snapshots(&rig.stack().await).await.unwrap().is_empty());
    rig.update(&tree(2)).await;
    assert_eq!(rig.cloud.contents(), ["a=2", "b=2"]);
}

#[tokio::test]
async fn an_abandoned_stack_leaves_the_copies_of_its_snapshots() {
    let rig = built().await;
    start(&rig).await;
    rig.ends("SNAPSHOT_COMPLETE").await;
    let before = rig.cloud.contents();
    rig.engine.abandon(&request(), "s").await.unwrap();
    rig.ends("DELETE_COMPLETE").await;
    assert_eq!((rig.cloud.contents(), rig.stack().await.retained.len()), (before, 4));
}

#[tokio::test]
async fn a_half_made_snapshot_names_its_cause_cannot_be_restored_and_goes_with_its_stack() {
    let rig = built().await;
    rig.cloud.fail("create child/b", "in rescue");
    rig.cloud.spoil("create a", Mishap::ReplyLost);
    let id = start(&rig).await;
    let reason = rig.ends("SNAPSHOT_FAILED").await;
    assert_eq!(
        reason,
        "Resource SNAPSHOT failed: ResourceInError: resources.child.resources.b: in rescue"
    );
    assert!(matches!(rig.engine.restore(&request(), "s", &id).await, Err(Error::Precondition(_))));
    rig.delete().await;
}

#[tokio::test]
async fn a_delete_during_a_snapshot_leaves_no_copy() {
    let rig = built().await;
    rig.cloud.hold("create child/b");
    let id = start(&rig).await;
    rig.reaches("create child/b").await;
    let early = rig.engine.delete_snapshot(&request(), "s", &id).await;
    assert!(matches!(early, Err(Error::Precondition(_))));
    assert!(matches!(rig.engine.snapshot(&request(), "s", None).await, Err(Error::Busy(_))));
    rig.delete().await;
}

#[tokio::test]
async fn an_update_does_not_stop_the_deletion_of_a_snapshot() {
    let rig = built().await;
    let id = start(&rig).await;
    rig.ends("SNAPSHOT_COMPLETE").await;
    rig.cloud.hold("delete child/b");
    rig.engine.delete_snapshot(&request(), "s", &id).await.unwrap();
    rig.reaches("delete child/b").await;
    rig.start_update(&tree(2), Policy::default()).await;
    until("the update", || rig.audit().stacks[&rig.id].is_settled()).await;
    rig.cloud.release("delete child/b");
    assert!(rig.settle().await.snapshots.is_empty());
    assert_eq!(rig.cloud.contents(), ["a=2", "b=2"]);
}

#[tokio::test]
async fn a_copy_that_cannot_be_deleted_is_reported_when_all_else_has_gone() {
    let rig = built().await;
    let id = start(&rig).await;
    rig.ends("SNAPSHOT_COMPLETE").await;
    rig.cloud.fail("delete child/b", "protected");
    rig.start_delete().await;
    let reason = rig.ends("DELETE_FAILED").await;
    assert!(
        reason.ends_with(&format!("resources.b: its copy in snapshot {id} is left: protected")),
        "{reason}"
    );
    assert_eq!(rig.cloud.contents(), ["child/b=copy of 1"]);
    rig.cloud.mend("delete child/b");
    rig.delete().await;
}
