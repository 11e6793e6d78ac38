//! After a failed replacement, reads tell of the old object, which is still in service.

use settle_converge::{Drift, Policy, Spec, Visit};

use crate::rig::{Rig, request, things};

fn spec(properties: &str) -> Spec {
    let mut spec = things(&[&format!("a {properties}")]);
    spec.template.text +=
        "outputs: {id: {value: {get_resource: a}}, v: {value: {get_attr: [a, value]}}}";
    spec
}

#[tokio::test]
async fn outputs_and_drift_are_about_the_old_object_and_the_failure_names_it() {
    let mut rig = Rig::new().await;
    rig.create(&spec("value: old")).await;
    let old = rig.cloud.id_of("a");
    rig.start_update(&spec("value: new, model: b, fail: true"), Policy::DEFAULT).await;
    let stack = rig.settle().await;

    let said =
        format!("The old object {old} is still in service. Its replacement failed: as asked");
    assert_eq!(rig.resource("a").await.state.failure().unwrap().message, said);
    assert_eq!(rig.engine.explain(&stack).await.unwrap().causes[0].failure.message, said);

    rig.cloud.state().objects.get_mut(&old).unwrap().value = "by hand".into();
    let report = rig.engine.drift(&stack).await.unwrap();
    let [(view, Drift::Changed { .. })] = &report.drifts[..] else { panic!("{report:?}") };
    assert_eq!(view.resource.object.physical_id.as_ref(), Some(&old));

    for _ in ["after the update", "after a check"] {
        assert_eq!(
            (rig.output("id").await, rig.output("v").await),
            (old.as_str().into(), "old".into())
        );
        rig.engine.visit(&request(), "s", Visit::Check).await.unwrap();
        rig.settle().await;
    }
}
