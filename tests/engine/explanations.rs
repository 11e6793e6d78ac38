//! Why a stack has failed, how it has drifted, and deleting it around what will not go.

use serde_json::json;
use settle_converge::{Drift, Effect, Error, Policy, Spec};

use crate::rig::{Rig, hot, request, things, with};

fn tree() -> Spec {
    let top = hot("resources:
  base: {type: Thing}
  child: {type: child.yaml, depends_on: base}");
    with(top, "child.yaml", things(&["x", "y"]))
}

#[tokio::test]
async fn every_failure_at_the_bottom_is_a_cause_with_its_tries() {
    let mut rig = Rig::with(|settings| settings.create_retries = 1).await;
    rig.cloud.fail("create x", "no room for x");
    rig.start_create(&tree(), Policy::DEFAULT).await;
    let told = rig.engine.explain(&rig.settle().await).await.unwrap();
    let [cause] = &told.causes[..] else { panic!("{told:?}") };
    assert_eq!((cause.failure.path.join("/"), cause.tries), ("child/x".into(), 2));
    assert_eq!(cause.failure.message, "no room for x");
    assert_eq!(
        cause.place.as_ref().map(|(file, at)| format!("{file}:{at}")).unwrap(),
        "child.yaml:3:3"
    );

    rig.cloud.mend("create x");
    rig.update(&tree()).await;
    assert!(rig.engine.explain(&rig.stack().await).await.unwrap().causes.is_empty());
    ["delete x", "delete y"].into_iter().for_each(|call| rig.cloud.fail(call, "locked"));
    rig.start_delete().await;
    let told = rig.engine.explain(&rig.settle().await).await.unwrap();
    let mut paths = Vec::from_iter(told.causes.iter().map(|cause| cause.failure.path.join("/")));
    paths.sort();
    assert_eq!(paths, ["child/x", "child/y"]);
}

#[tokio::test]
async fn a_delete_leaves_what_it_is_told_to_retain() {
    let mut rig = Rig::new().await;
    rig.create(&tree()).await;
    rig.cloud.hold("delete x");
    rig.start_delete().await;
    rig.reaches("delete x").await;
    for wrong in ["x", "child/z", "base/x", "child/x/", ""] {
        let refused = rig.engine.delete_except(&request(), "s", &[wrong.into()]).await;
        assert!(matches!(refused, Err(Error::NotFound(_))), "{wrong}: {refused:?}");
    }
    rig.engine.delete_except(&request(), "s", &["child/x".into()]).await.unwrap();
    rig.ends("DELETE_COMPLETE").await;
    assert_eq!(rig.cloud.contents(), ["x="]);
}

#[tokio::test]
async fn drift_is_found_without_a_change_and_a_plan_to_repair_has_it_too() {
    let mut rig = Rig::new().await;
    rig.create(&tree()).await;
    let (stack, commits) = (rig.stack().await, rig.audit().commits);
    assert!(rig.engine.drift(&stack).await.unwrap().drifts.is_empty());
    let (base, x) = (rig.cloud.id_of("base"), rig.cloud.id_of("x"));
    rig.cloud.state().objects.get_mut(&base).unwrap().value = "by hand".into();
    rig.cloud.state().objects.remove(&x);

    let report = rig.engine.drift(&stack).await.unwrap();
    let [(_, Drift::Changed { differences: changed, .. }), (gone, Drift::Gone)] =
        &report.drifts[..]
    else {
        panic!("{report:?}")
    };
    assert_eq!((report.compared, &*gone.resource.name), (3, "x"));
    assert_eq!((&changed[0].old, &changed[0].new), (&Some(json!("")), &Some(json!("by hand"))));

    let plan = rig
        .engine
        .preview_update(&request(), "s", &tree(), &Policy { observe: true, ..Policy::DEFAULT })
        .await
        .unwrap()
        .resources;
    assert_eq!(
        (plan[0].effect, &plan[0].differences[0].old),
        (Effect::Updated, &Some(json!("by hand")))
    );
    assert_eq!(
        (plan[1].nested[0].reason, plan[1].nested[0].destroys),
        (Some("it is gone from the cloud"), false)
    );
    assert_eq!(rig.audit().commits, commits);
}

#[tokio::test]
async fn the_cause_of_a_rollback_is_not_one_of_an_earlier_operation() {
    let mut rig = Rig::with(|settings| settings.create_retries = 0).await;
    let rollback = Policy { rollback: Some(true), ..Policy::DEFAULT };
    rig.create(&things(&["base"])).await;
    for name in ["x", "xx"] {
        rig.cloud.fail(&format!("create {name}"), "no room, as for x and xx");
        rig.start_update(&things(&["base", name]), rollback.clone()).await;
        let told = rig.engine.explain(&rig.settle().await).await.unwrap();
        let [cause] = &told.causes[..] else { panic!("{told:?}") };
        assert_eq!(cause.failure.path, [name]);
    }
}

#[tokio::test]
async fn a_delete_that_fails_names_the_retained_resource_that_depends_on_it() {
    let mut rig = Rig::new().await;
    rig.create(&tree()).await;
    rig.cloud.fail("delete base", "It is in use.");
    rig.engine.delete_except(&request(), "s", &["child/x".into()]).await.unwrap();
    let reason = rig.ends("DELETE_FAILED").await;
    let remedy = "It is in use. The retained resource child/x depends on it. Retain base too";
    assert!(reason.contains(remedy), "{reason}");
    rig.engine.delete_except(&request(), "s", &["base".into()]).await.unwrap();
    rig.ends("DELETE_COMPLETE").await;
    assert_eq!(rig.cloud.contents(), ["base=", "x="]);
}
