//! Creates that are tried again, and deletes that go on after a failure.

use settle_converge::Policy;

use crate::rig::{Rig, hot, things, until, with};

async fn failing(create_retries: u32) -> Rig {
    let mut rig = Rig::with(|settings| settings.create_retries = create_retries).await;
    rig.cloud.fail("create a", "no host");
    rig.start_create(&things(&["a", "b uses: [@a]"]), Policy::default()).await;
    rig
}

async fn discarded(rig: &Rig) {
    until("a discard", || rig.cloud.state().calls.iter().any(|call| call == "delete a")).await;
}

#[tokio::test]
async fn an_object_that_goes_wrong_is_deleted_and_made_again_by_whichever_worker() {
    let mut rig = failing(5).await;
    discarded(&rig).await;
    rig.cloud.mend("create a");
    rig.restart().await.unwrap().shutdown().await;
    rig.ends("CREATE_COMPLETE").await;
    assert_eq!(rig.cloud.take_calls(), ["create a", "delete a", "create a", "create b"]);
    let story: Vec<_> =
        rig.events().await.into_iter().filter(|line| line.starts_with("a ")).collect();
    let states = "CREATE_IN_PROGRESS CREATE_FAILED DELETE_IN_PROGRESS DELETE_COMPLETE CREATE_IN_PROGRESS CREATE_COMPLETE";
    assert_eq!(story, Vec::from_iter(states.split(' ').map(|state| format!("a {state}"))));
}

#[tokio::test]
async fn the_last_try_fails_the_stack_with_the_clouds_words() {
    let rig = failing(1).await;
    let reason = rig.ends("CREATE_FAILED").await;
    assert_eq!(reason, "Resource CREATE failed: ResourceInError: resources.a: no host");
    assert_eq!(rig.cloud.take_calls(), ["create a", "delete a", "create a"]);
    rig.delete().await;
}

#[tokio::test]
async fn an_update_during_a_discard_waits_for_it() {
    let mut rig = Rig::with(|settings| settings.create_retries = 5).await;
    rig.cloud.hold("delete a");
    rig.start_create(&things(&["a fail: true"]), Policy::default()).await;
    rig.reaches("delete a").await;
    rig.start_update(&things(&["a value: 2"]), Policy::default()).await;
    rig.cloud.release("delete a");
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(rig.cloud.take_calls(), ["create a", "delete a", "create a"]);
    rig.delete().await;
}

#[tokio::test]
async fn a_delete_removes_all_that_a_blocked_object_does_not_need() {
    let top = "resources:
      net: {type: Thing}
      child: {type: c.yaml, depends_on: net}
      far: {type: Thing}
      slow: {type: Thing, properties: {uses: [{get_resource: far}]}}";
    let child = things(&["base", "subnet uses: [@base]", "free"]);
    let mut rig = Rig::new().await;
    rig.create(&with(hot(top), "c.yaml", child)).await;
    rig.cloud.fail("delete subnet", "a stranger's port is on it");
    rig.cloud.hold("delete slow");
    rig.start_delete().await;
    until("the failure", || rig.audit().stacks[&rig.id].traversal.failure.is_some()).await;
    rig.cloud.release("delete slow");
    let reason = rig.ends("DELETE_FAILED").await;
    assert!(reason.ends_with("resources.child.resources.subnet: a stranger's port is on it"));
    assert_eq!(rig.cloud.contents(), ["base=", "net=", "subnet="]);
    rig.cloud.mend("delete subnet");
    rig.delete().await;
}

#[tokio::test]
async fn a_second_try_does_not_fall_back_on_an_object_that_is_gone() {
    let mut rig = Rig::with(|settings| settings.create_retries = 5).await;
    rig.create(&things(&["a"])).await;
    rig.cloud.state().objects.clear();
    rig.cloud.fail("create a", "no host");
    rig.start_update(&things(&["a"]), Policy { observe: true, ..Policy::DEFAULT }).await;
    discarded(&rig).await;
    rig.cloud.mend("create a");
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(rig.cloud.contents(), ["a="]);
}
