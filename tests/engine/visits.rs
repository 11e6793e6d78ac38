//! Suspend, resume, check, and updates that look at the cloud.

use settle_converge::{Error, Policy, Spec, Visit};

use crate::rig::{Rig, hot, request, things, with};

/// `inner`, in a nested stack, uses `base`.
fn tree() -> Spec {
    let top = "resources:
      base: {type: Thing}
      child: {type: child.yaml, depends_on: base}
      idle: {type: OS::Heat::Value, properties: {value: 1}}";
    with(hot(top), "child.yaml", things(&["inner"]))
}

async fn built() -> Rig {
    let mut rig = Rig::new().await;
    rig.create(&tree()).await;
    rig.cloud.take_calls();
    rig
}

#[tokio::test]
async fn dependents_are_suspended_first_and_resumed_last() {
    let rig = built().await;
    rig.visit(Visit::Suspend, "SUSPEND_COMPLETE").await;
    assert_eq!(rig.resource("inner").await.state.to_string(), "SUSPEND_COMPLETE");
    let update = rig.engine.update(&request(), "s", &tree(), Policy::default(), false).await;
    assert!(matches!(update, Err(Error::Precondition(_))));
    rig.visit(Visit::Suspend, "SUSPEND_COMPLETE").await;
    rig.visit(Visit::Resume, "RESUME_COMPLETE").await;
    assert_eq!(
        rig.cloud.take_calls(),
        ["suspend inner", "suspend base", "resume base", "resume inner"]
    );
    rig.update(&tree()).await;
    assert_eq!(rig.cloud.take_calls(), [""; 0]);
}

#[tokio::test]
async fn a_failed_suspension_is_resumed_as_far_as_it_came_and_costs_no_object() {
    let rig = built().await;
    rig.cloud.fail("suspend inner", "no");
    let reason = rig.visit(Visit::Suspend, "SUSPEND_FAILED").await;
    assert_eq!(
        reason,
        "Resource SUSPEND failed: ResourceInError: resources.child.resources.inner: no"
    );
    rig.cloud.fail("resume inner", "not yet");
    rig.visit(Visit::Resume, "RESUME_FAILED").await;
    assert!(rig.visit(Visit::Check, "CHECK_FAILED").await.contains("must be resumed"));
    rig.cloud.mend("resume inner");
    rig.visit(Visit::Resume, "RESUME_COMPLETE").await;
    rig.update(&tree()).await;
    assert_eq!(rig.cloud.take_calls(), ["resume inner"]);
}

#[tokio::test]
async fn a_visit_waits_for_no_operation_and_a_delete_interrupts_it() {
    let rig = built().await;
    rig.cloud.hold("suspend inner");
    rig.engine.visit(&request(), "s", Visit::Suspend).await.unwrap();
    rig.reaches("suspend inner").await;
    assert!(matches!(rig.engine.visit(&request(), "s", Visit::Resume).await, Err(Error::Busy(_))));
    rig.delete().await;
}

#[tokio::test]
async fn a_check_looks_at_everything_and_the_next_update_replaces_only_what_is_broken() {
    let rig = built().await;
    rig.visit(Visit::Check, "CHECK_COMPLETE").await;
    assert_eq!(rig.resource("idle").await.reason(), "CHECK not supported for OS::Heat::Value");

    let (inner, child) = (rig.cloud.id_of("inner"), rig.resource("child").await.id);
    rig.cloud.state().objects.remove(&inner);
    rig.cloud.fail("check base", "no verdict");
    rig.visit(Visit::Check, "CHECK_FAILED").await;
    assert_eq!(rig.resource("inner").await.reason(), "Unhealthy: resources.inner: it is gone");
    assert_eq!(rig.resource("base").await.reason(), "Forbidden: resources.base: no verdict");
    rig.update(&tree()).await;
    assert_eq!(rig.cloud.take_calls(), ["create inner"]);
    assert_eq!(rig.resource("child").await.id, child);
}

#[tokio::test]
async fn a_visit_does_not_wipe_out_a_failure() {
    let mut rig = Rig::new().await;
    rig.start_create(&things(&["a fail: true"]), Policy::default()).await;
    rig.ends("CREATE_FAILED").await;
    rig.visit(Visit::Check, "CHECK_FAILED").await;
    assert!(rig.resource("a").await.is_found_broken());
    rig.update(&things(&["a"])).await;

    rig.start_update(&things(&["a fail: true"]), Policy::default()).await;
    rig.ends("UPDATE_FAILED").await;
    let reason = rig.visit(Visit::Check, "CHECK_FAILED").await;
    assert!(reason.contains("resources.a: a resource that is UPDATE_FAILED"), "{reason}");
    assert_eq!(rig.resource("a").await.state.to_string(), "UPDATE_FAILED");
}

#[tokio::test]
async fn an_observing_update_undoes_what_was_done_by_hand() {
    let rig = built().await;
    let (base, inner) = (rig.cloud.id_of("base"), rig.cloud.id_of("inner"));
    rig.cloud.state().objects.get_mut(&base).unwrap().value = "by hand".into();
    rig.cloud.state().objects.remove(&inner);
    rig.update(&tree()).await;
    assert_eq!(rig.cloud.contents(), ["base=by hand"]);
    rig.start_update(&tree(), Policy { observe: true, ..Policy::DEFAULT }).await;
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(rig.cloud.take_calls(), ["update base", "create inner"]);
    assert_eq!(rig.cloud.contents(), ["base=", "inner="]);
}

#[tokio::test]
async fn no_number_of_checks_makes_a_failed_create_pass_for_sound() {
    let mut rig = Rig::new().await;
    rig.cloud.fail("create a", "no");
    rig.start_create(&things(&["a"]), Policy::default()).await;
    rig.ends("CREATE_FAILED").await;
    let half_made = rig.cloud.id_of("a");
    for _ in 0..2 {
        assert!(rig.visit(Visit::Check, "CHECK_FAILED").await.ends_with("its creation has failed"));
    }
    rig.cloud.mend("create a");
    rig.update(&things(&["a"])).await;
    assert_ne!(rig.cloud.id_of("a"), half_made);
}
