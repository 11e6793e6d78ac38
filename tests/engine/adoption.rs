//! Export, abandon and adopt.

use serde_json::{Value, json};
use settle_converge::{Document, Error, Patch, Policy, Spec};

use crate::rig::{Rig, hot, request, things, with};

fn tree(value: u32) -> Spec {
    let top = format!(
        "parameters: {{word: {{type: string, hidden: true}}}}
resources:
  a: {{type: Thing, properties: {{value: {value}}}, metadata: {{word: {{get_param: word}}}}}}
  key: {{type: OS::Heat::RandomString}}
  group: {{type: OS::Heat::ResourceGroup, properties: {{count: 2, resource_def: {{type: c.yaml}}}}}}
outputs: {{key: {{value: {{get_attr: [key, value]}}}}}}"
    );
    let mut spec = with(hot(&top), "c.yaml", things(&["inner"]));
    spec.parameters.insert("word".into(), json!("swordfish"));
    spec
}

async fn adopt(rig: &mut Rig, export: &Value, given: Patch) -> Result<(), Error> {
    let export = Document { name: "export".into(), text: export.to_string() };
    rig.id = rig.engine.adopt(&request(), "s", export, given, Policy::default()).await?.stack.id;
    rig.worker.iter().for_each(|worker| worker.serve_tree(rig.id));
    Ok(())
}

/// A rig whose stack has been abandoned, with its masked export, its whole one, and its key.
async fn abandoned() -> (Rig, Value, Value, Value) {
    let mut rig = Rig::new().await;
    rig.create(&tree(1)).await;
    rig.cloud.take_calls();
    let (masked, key) =
        (rig.engine.export(&rig.stack().await).await.unwrap(), rig.output("key").await);
    let whole = rig.engine.abandon(&request(), "s").await.unwrap().1.unwrap();
    rig.ends("DELETE_COMPLETE").await;
    (rig, masked, whole, key)
}

#[tokio::test]
async fn an_abandoned_tree_is_adopted_without_a_call_and_can_then_be_updated_and_deleted() {
    let (mut rig, _, whole, key) = abandoned().await;
    adopt(&mut rig, &whole, Patch::default()).await.unwrap();
    rig.ends("ADOPT_COMPLETE").await;
    assert_eq!(rig.output("key").await, key);
    rig.update(&tree(1)).await;
    assert_eq!(rig.cloud.take_calls(), [""; 0]);
    rig.update(&tree(2)).await;
    assert_eq!(rig.cloud.take_calls(), ["update a"]);
    rig.delete().await;
}

#[tokio::test]
async fn a_second_adoption_of_an_export_fails_and_its_delete_takes_nothing() {
    let (mut rig, _, whole, _) = abandoned().await;
    adopt(&mut rig, &whole, Patch::default()).await.unwrap();
    rig.ends("ADOPT_COMPLETE").await;
    let (export, given) =
        (Document { name: "export".into(), text: whole.to_string() }, Patch::default());
    rig.id = rig
        .engine
        .adopt(&request(), "copy", export, given, Policy::default())
        .await
        .unwrap()
        .stack
        .id;
    rig.worker.iter().for_each(|worker| worker.serve_tree(rig.id));
    let reason = rig.ends("ADOPT_FAILED").await;
    assert!(reason.ends_with("of stack s"), "{reason}");
    rig.engine.delete(&request(), "copy").await.unwrap();
    rig.ends("DELETE_COMPLETE").await;
    assert_eq!(rig.cloud.take_calls(), [""; 0]);
}

#[tokio::test]
async fn an_export_masks_hidden_values_and_an_adoption_asks_for_them() {
    let (mut rig, masked, _, _) = abandoned().await;
    assert!(!masked.to_string().contains("swordfish"));
    assert!(matches!(adopt(&mut rig, &masked, Patch::default()).await, Err(Error::Invalid(_))));
    adopt(&mut rig, &masked, Patch { parameters: tree(1).parameters, ..Patch::default() })
        .await
        .unwrap();
    rig.ends("ADOPT_COMPLETE").await;
    rig.delete().await;
}

#[tokio::test]
async fn an_adoption_that_lacks_an_id_fails_by_name_and_makes_nothing() {
    let (mut rig, _, mut whole, _) = abandoned().await;
    whole["resources"]["group"]["resources"]["1"]["resources"]["inner"]["resource_id"] =
        json!(null);
    adopt(&mut rig, &whole, Patch::default()).await.unwrap();
    let reason = rig.ends("ADOPT_FAILED").await;
    assert!(
        reason.ends_with(
            "resources.group.resources[1].resources.inner: Resource ID was not provided."
        ),
        "{reason}"
    );
    let update = rig.engine.update(&request(), "s", &tree(1), Policy::default(), false).await;
    assert!(matches!(update, Err(Error::Precondition(_))));
    rig.start_delete().await;
    rig.ends("DELETE_COMPLETE").await;
    assert_eq!(rig.cloud.take_calls(), [""; 0]);
}

#[tokio::test]
async fn a_stack_is_not_abandoned_while_a_replaced_object_would_be_forgotten() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a"])).await;
    rig.start_update(&things(&["a model: x, fail: true"]), Policy::default()).await;
    rig.ends("UPDATE_FAILED").await;
    let refusal = rig.engine.abandon(&request(), "s").await;
    assert!(matches!(refusal, Err(Error::Precondition(why)) if why.contains("a#0001")));
}

#[tokio::test]
async fn what_a_failed_delete_has_left_is_adopted_and_an_update_makes_the_rest() {
    let spec = with(
        hot("resources: {a: {type: Thing}, child: {type: c.yaml}}"),
        "c.yaml",
        things(&["stuck", "b"]),
    );
    let mut rig = Rig::new().await;
    rig.create(&spec).await;
    rig.cloud.fail("delete stuck", "it is in use");
    rig.start_delete().await;
    rig.ends("DELETE_FAILED").await;
    let export = rig.engine.abandon(&request(), "s").await.unwrap().1.unwrap();
    rig.ends("DELETE_COMPLETE").await;
    adopt(&mut rig, &export, Patch::default()).await.unwrap();
    rig.ends("ADOPT_COMPLETE").await;
    rig.cloud.take_calls();
    rig.update(&spec).await;
    let mut calls = rig.cloud.take_calls();
    calls.sort();
    assert_eq!(calls, ["create a", "create b"]);
}
