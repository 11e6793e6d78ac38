//! `Settle::StackReference`.

use settle_converge::{Drift, Effect, Error, Policy, Spec};
use settle_schema::StackId;

use crate::history::{apply, save};
use crate::rig::{Rig, hot, request};

const USER: &str = "resources:
  net: {type: Settle::StackReference, properties: {stack: base}}
  vm: {type: Thing, properties: {value: {get_attr: [net, outputs, name]}, model: {get_attr: [net, outputs, key]}}}";

fn base(name: &str, key: &str, fail: bool) -> Spec {
    hot(&format!(
        "parameters: {{key: {{type: string, hidden: true, default: {key}}}}}
resources: {{t: {{type: Thing, properties: {{fail: {fail}}}}}}}
outputs: {{name: {{value: {name}}}, key: {{value: {{get_param: key}}}}}}"
    ))
}

/// Has the stack `base` converge on a definition, and answers with its id.
async fn converge_base(rig: &mut Rig, spec: Spec) -> StackId {
    let accepted = match rig.engine.create(&request(), "base", &spec, Policy::DEFAULT).await {
        Err(Error::Exists(_)) => {
            rig.engine.update(&request(), "base", &spec, Policy::DEFAULT, false).await
        }
        created => created,
    };
    let own = std::mem::replace(&mut rig.id, accepted.unwrap().stack.id);
    rig.worker.as_ref().unwrap().serve_tree(rig.id);
    rig.settle().await;
    std::mem::replace(&mut rig.id, own)
}

#[tokio::test]
async fn an_output_is_read_in_plans_and_updates_and_its_change_is_drift() {
    let mut rig = Rig::new().await;
    converge_base(&mut rig, base("one", "hunter2", false)).await;
    let plan =
        rig.engine.preview_create(&request(), "s", &hot(USER), &Policy::DEFAULT).await.unwrap();
    assert_eq!(plan.resources[1].properties["value"], "one");
    rig.create(&hot(USER)).await;
    assert_eq!(rig.engine.drift(&rig.stack().await).await.unwrap().drifts.len(), 0);

    converge_base(&mut rig, base("two", "hunter2", false)).await;
    let drifts = rig.engine.drift(&rig.stack().await).await.unwrap().drifts;
    let [(_, Drift::Changed { differences, .. })] = &drifts[..] else { panic!("{drifts:?}") };
    assert_eq!(differences[0].new.as_ref().unwrap()["name"], "two");
    let next =
        rig.engine.preview_update(&request(), "s", &hot(USER), &Policy::DEFAULT).await.unwrap();
    assert_eq!((next.resources[1].effect, next.resources[1].uncertain), (Effect::Updated, false));
    assert!(!format!("{plan:?}{differences:?}{next:?}").contains("hunter2"));
    rig.update(&hot(USER)).await;
    assert_eq!(rig.cloud.contents(), ["t=", "vm=two"]);

    // A stack that has failed has no outputs, so those that were last read stay.
    converge_base(&mut rig, base("three", "hunter3", true)).await;
    rig.update(&hot(USER)).await;
    assert_eq!(rig.cloud.contents(), ["t=", "vm=two"]);
}

#[tokio::test]
async fn a_saved_plan_is_stale_once_a_secret_output_has_changed_again() {
    let mut rig = Rig::new().await;
    converge_base(&mut rig, base("one", "hunter2", false)).await;
    rig.create(&hot(USER)).await;
    converge_base(&mut rig, base("one", "hunter3", false)).await;
    let sealed = save(&rig, &hot(USER), Policy::DEFAULT).await;
    converge_base(&mut rig, base("one", "hunter4", false)).await;
    assert!(matches!(apply(&rig, &request(), &sealed).await, Err(Error::Busy(_))));
}

#[tokio::test]
async fn a_stack_cannot_go_while_it_is_referred_to() {
    let mut rig = Rig::new().await;
    converge_base(&mut rig, base("one", "k", false)).await;
    rig.create(&hot(USER)).await;
    let refusal = rig.engine.delete(&request(), "base").await.unwrap_err().to_string();
    assert!(refusal.ends_with("other stacks refer to it: s."), "{refusal}");
    assert!(rig.engine.abandon(&request(), "base").await.is_err());
    rig.update(&hot("")).await;
    rig.engine.delete(&request(), "base").await.unwrap();
}

#[tokio::test]
async fn of_a_delete_and_a_new_reference_that_race_only_one_succeeds() {
    for pause in 0..8 {
        let mut rig = Rig::new().await;
        converge_base(&mut rig, base("one", "k", false)).await;
        rig.start_create(&hot(USER), Policy::DEFAULT).await;
        tokio::time::sleep(std::time::Duration::from_millis(3 * pause)).await;
        let deleted = rig.engine.delete(&request(), "base").await;
        assert_ne!(deleted.is_ok(), rig.settle().await.state.failure().is_none(), "{deleted:?}");
    }
}

#[tokio::test]
async fn a_plan_refuses_a_stack_or_an_output_that_is_not_there() {
    let mut rig = Rig::new().await;
    converge_base(&mut rig, base("one", "k", false)).await;
    for (old, new, words) in [
        ("stack: base", "stack: nope", "could not be found"),
        ("name]", "nmae]", "did you mean \"name\""),
    ] {
        let spec = hot(&USER.replace(old, new));
        let refusal =
            rig.engine.preview_create(&request(), "s", &spec, &Policy::DEFAULT).await.unwrap_err();
        assert!(refusal.to_string().contains(words), "{refusal}");
    }
}
