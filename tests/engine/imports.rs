//! `import_id`.

use settle_converge::{Effect, Policy, Spec};

use crate::{
    cloud::{Mishap, Object},
    rig::{ROLLBACK, Rig, hot, request, things},
};

/// Makes an object that no stack has, and answers with its id.
pub(crate) fn by_hand(rig: &Rig, value: &str) -> String {
    let address = Some(format!("at {value}"));
    let object = Object {
        name: "x".into(),
        marker: String::new(),
        value: value.into(),
        uses: Vec::new(),
        address,
    };
    let id = rig.cloud.state().create(object);
    rig.cloud.take_calls();
    id
}

fn importing(id: &str, properties: &str, more: &str) -> Spec {
    hot(&format!(
        "resources:\n  x: {{type: Thing, import_id: '{id}', properties: {{{properties}}}}}\n{more}"
    ))
}

#[tokio::test]
async fn an_object_is_converged_as_its_plan_shows_and_is_then_the_stacks_own() {
    let mut rig = Rig::new().await;
    let id = by_hand(&rig, "old");
    let spec = importing(
        &id,
        "value: new, address: at old",
        "  user: {type: Thing, properties: {uses: [{get_resource: x}]}}",
    );
    let plan = rig.engine.preview_create(&request(), "s", &spec, &Policy::DEFAULT).await.unwrap();
    let (x, difference) = (&plan.resources[0], &plan.resources[0].differences[0]);
    assert_eq!(
        (x.effect, x.import_id.as_ref(), x.differences.len()),
        (Effect::Updated, Some(&id), 1)
    );
    assert_eq!([&difference.old, &difference.new], [&Some("old".into()), &Some("new".into())]);
    assert_eq!(plan.resources[1].properties["uses"][0], id.as_str());

    rig.create(&spec).await;
    rig.update(&spec).await;
    assert_eq!(
        (rig.cloud.take_calls(), rig.cloud.id_of("x")),
        (vec!["update x".into(), "create user".into()], id.clone())
    );
    // The key stays, and has been dealt with.
    rig.update(&importing(&id, "model: other", "")).await;
    rig.update(&importing(&id, "model: other", "")).await;
    assert_ne!(rig.cloud.id_of("x"), id);
    rig.delete().await;
}

#[tokio::test]
async fn an_empty_id_creates() {
    let mut rig = Rig::new().await;
    rig.create(&importing(" ", "", "")).await;
    assert_eq!(rig.cloud.take_calls(), ["create x"]);
}

#[tokio::test]
async fn what_cannot_be_imported_is_refused_before_anything_is_touched() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a"])).await;
    let (owned, free) = (rig.cloud.id_of("a"), by_hand(&rig, "v"));
    let twice = format!("  y: {{type: Thing, import_id: '{free}'}}");
    for (spec, words) in [
        (
            importing(&free, "address: elsewhere", ""),
            "no update can give it the template's address",
        ),
        (importing(&free, "value: erased", ""), "it would lose data"),
        (importing("nothing", "", ""), "no such object"),
        (importing(&owned, "", ""), "it belongs to a of stack s"),
        (importing(&free, "", &twice), "x and y have the same import_id"),
        (
            hot("resources: {x: {type: OS::Heat::RandomString, import_id: a}}"),
            "an import_id is not supported",
        ),
        (
            hot("resources: {x: {type: Thing, import_id: a, external_id: a}}"),
            "both an external_id and an import_id",
        ),
    ] {
        let refusal =
            rig.engine.create(&request(), "other", &spec, Policy::DEFAULT).await.unwrap_err();
        assert!(refusal.to_string().contains(words), "{refusal}");
    }
    let onto_a = hot(&format!("resources: {{a: {{type: Thing, import_id: '{free}'}}}}"));
    for (spec, words) in [(importing(&owned, "", ""), "Use moved"), (onto_a, "has another object")]
    {
        let refusal =
            rig.engine.update(&request(), "s", &spec, Policy::DEFAULT, false).await.unwrap_err();
        assert!(refusal.to_string().contains(words), "{refusal}");
    }
    assert_eq!(rig.cloud.take_calls(), [""; 0]);
}

#[tokio::test]
async fn an_operation_that_fails_costs_nobody_the_object_that_it_has_imported() {
    let bad = "  bad: {type: Thing, depends_on: x, properties: {fail: true}}";
    for (policy, ends) in [(ROLLBACK, "ROLLBACK_COMPLETE"), (Policy::DEFAULT, "CREATE_FAILED")] {
        let mut rig = Rig::new().await;
        rig.start_create(&importing(&by_hand(&rig, "v"), "value: v", bad), policy).await;
        rig.ends(ends).await;
        rig.start_delete().await;
        rig.ends("DELETE_COMPLETE").await;
        assert_eq!(rig.cloud.contents(), ["x=v"]);
    }
}

#[tokio::test]
async fn nor_does_its_rollback_to_a_template_that_had_failed_for_that_object() {
    let bad = "  bad: {type: Thing, depends_on: x, properties: {fail: true}}";
    for (first, ends) in [
        ("value: v", "ROLLBACK_COMPLETE"),
        ("value: erased", "ROLLBACK_FAILED"),
        ("value: v, model: other", "ROLLBACK_FAILED"),
    ] {
        let mut rig = Rig::new().await;
        let id = by_hand(&rig, "v");
        let x = format!("resources: {{x: {{type: Thing, properties: {{range: at v, {first}}}}}}}");
        rig.cloud.spoil("create x", Mishap::Refused);
        rig.start_create(&hot(&x), Policy::DEFAULT).await;
        rig.ends("CREATE_FAILED").await;
        rig.start_update(&importing(&id, "range: at v, value: v", bad), ROLLBACK).await;
        rig.ends(ends).await;
        rig.start_delete().await;
        rig.ends("DELETE_COMPLETE").await;
        assert_eq!(rig.cloud.contents(), ["x=v"], "{first}");
    }
}

#[tokio::test]
async fn it_ends_an_external_id_and_a_revert_lets_go_again() {
    let mut rig = Rig::new().await;
    let id = by_hand(&rig, "v");
    rig.create(&hot(&format!("resources: {{x: {{type: Thing, external_id: '{id}'}}}}"))).await;
    rig.update(&importing(&id, "value: w", "")).await;
    rig.start_update(&Spec::default(), Policy { revision: Some(1), ..Policy::DEFAULT }).await;
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(rig.resource("x").await.options.external_id, Some(id.clone()));
    rig.update(&importing(&id, "value: w", "")).await;
    assert_eq!(rig.cloud.take_calls(), ["update x"]);
    rig.delete().await;
    assert_eq!(rig.stack().await.retained, [""; 0]);
}

#[tokio::test]
async fn of_two_stacks_that_import_one_object_at_once_at_most_one_gets_it() {
    let mut rig = Rig::new().await;
    let spec = importing(&by_hand(&rig, "v"), "value: v", "");
    rig.worker = None;
    let mut ids = Vec::new();
    for name in ["s", "t"] {
        ids.push(
            rig.engine.create(&request(), name, &spec, Policy::DEFAULT).await.unwrap().stack.id,
        );
    }
    rig.restart().await;
    ids.iter().for_each(|id| rig.worker.as_ref().unwrap().serve_tree(*id));
    let mut complete = 0;
    for id in ids {
        rig.id = id;
        complete += usize::from(rig.settle().await.state.failure().is_none());
    }
    assert!(complete <= 1);
}
