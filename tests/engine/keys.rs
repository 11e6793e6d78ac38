//! A resource's `metadata`, `deletion_policy` and `external_id`, and `resource_facade`.

use serde_json::json;
use settle_converge::{Policy, Protect, ResourcePreview, Spec};

use crate::{
    cloud::Object,
    rig::{ROLLBACK, Rig, hot, request, things, with},
};

#[tokio::test]
async fn metadata_orders_a_resource_and_changes_without_a_call() {
    let spec = |note| {
        hot(&format!(
            "resources:
          a: {{type: Thing, metadata: {{note: {note}, of: {{get_attr: [b, value]}}}}}}
          b: {{type: Thing, properties: {{value: bee}}}}"
        ))
    };
    let mut rig = Rig::new().await;
    rig.create(&spec(1)).await;
    rig.update(&spec(2)).await;
    assert_eq!(rig.cloud.take_calls(), ["create b", "create a"]);
    let shown = rig.engine.resource(&rig.stack().await, "a", &[]).await.unwrap();
    assert_eq!(json!(shown.metadata), json!({"note": 2, "of": "bee"}));
    assert_eq!(shown.view.resource.state.to_string(), "UPDATE_COMPLETE");
    assert_eq!(rig.resource("b").await.state.to_string(), "CREATE_COMPLETE");
}

/// `a`, which fails on request, and after it a `disk` with these keys, here, one stack down and in a group.
fn after_a(fails: bool, keys: &str, model: &str) -> Spec {
    let disk = format!("type: Thing, {keys} properties: {{model: {model}, value: {model}}}");
    let top = format!(
        "resources:
  a: {{type: Thing, properties: {{fail: {fails}}}}}
  disk: {{depends_on: a, {disk}}}
  child: {{depends_on: a, type: c.yaml}}
  g: {{depends_on: a, type: OS::Heat::ResourceGroup, properties: {{count: 2, resource_def: {{type: c.yaml}}}}}}"
    );
    with(hot(&top), "c.yaml", hot(&format!("resources: {{inner: {{{disk}}}}}")))
}

#[tokio::test]
async fn a_safeguard_counts_although_its_update_fails_before_it() {
    let mut rig = Rig::new().await;
    rig.create(&after_a(false, "", "x")).await;
    rig.start_update(
        &after_a(true, "protect: true, deletion_policy: Retain,", "x"),
        Policy::DEFAULT,
    )
    .await;
    rig.ends("UPDATE_FAILED").await;
    for path in ["disk", "child/inner", "g/0/inner", "g/1/inner"] {
        let refusal = rig.engine.delete(&request(), "s").await.unwrap_err().to_string();
        assert!(refusal.contains(path), "{refusal}");
        rig.engine.protect(&request(), "s", Protect::LiftResource(path)).await.unwrap();
    }
    rig.start_delete().await;
    rig.ends("DELETE_COMPLETE").await;
    assert_eq!(rig.cloud.contents(), ["disk=x", "inner=x", "inner=x", "inner=x"]);
}

#[tokio::test]
async fn a_rollback_drops_it_again() {
    let mut rig = Rig::new().await;
    rig.create(&after_a(false, "", "x")).await;
    rig.start_update(&after_a(true, "protect: true, deletion_policy: Retain,", "x"), ROLLBACK)
        .await;
    rig.ends("ROLLBACK_COMPLETE").await;
    rig.delete().await;
}

#[tokio::test]
async fn one_that_is_added_after_half_a_replacement_counts_for_the_old_object() {
    let spec = |keys: &str, model: &str, fails: bool| {
        hot(&format!(
            "resources:
  disk: {{type: Thing, {keys} properties: {{model: {model}, value: {model}}}}}
  z: {{type: Thing, depends_on: disk, properties: {{fail: {fails}}}}}"
        ))
    };
    let mut rig = Rig::new().await;
    rig.create(&spec("", "x", false)).await;
    let old = rig.resource("disk").await.object.physical_id.unwrap();
    rig.start_update(&spec("", "z", true), Policy::DEFAULT).await;
    rig.ends("UPDATE_FAILED").await;
    let plan = async |keys| {
        rig.engine.preview_update(&request(), "s", &spec(keys, "z", false), &Policy::DEFAULT).await
    };
    let names_old = |it: &ResourcePreview| it.remarks.iter().any(|it| it.contains(&old));
    assert!(plan("").await.unwrap().resources.iter().any(names_old));
    let refusal = plan("protect: true,").await.unwrap_err().to_string();
    assert!(refusal.contains("disk would be deleted"), "{refusal}");
    let retaining = "deletion_policy: Retain,";
    assert!(plan(retaining).await.unwrap().resources.iter().any(|it| it.retains));
    rig.update(&spec(retaining, "z", false)).await;
    assert_eq!(rig.cloud.contents(), ["disk=x", "disk=z", "z="]);
}

#[tokio::test]
async fn a_retained_object_outlives_its_replacement_and_its_stack() {
    let spec = |model| {
        let top = format!("resources:
          a: {{type: Thing, deletion_policy: Retain, properties: {{model: {model}, value: {model}}}}}
          child: {{type: c.yaml, deletion_policy: Retain}}
          b: {{type: Thing}}");
        with(hot(&top), "c.yaml", things(&["inner"]))
    };
    let mut rig = Rig::new().await;
    rig.create(&spec("x")).await;
    rig.update(&spec("z")).await;
    rig.start_delete().await;
    rig.ends("DELETE_COMPLETE").await;
    assert_eq!(rig.cloud.contents(), ["a=x", "a=z", "inner="]);
    assert!(rig.audit().resources.is_empty());
}

#[tokio::test]
async fn a_snapshot_policy_is_refused_where_the_type_has_none() {
    let spec = hot("resources: {a: {type: Thing, deletion_policy: Snapshot}}");
    let refusal = Rig::new().await.engine.create(&request(), "s", &spec, Policy::default()).await;
    assert!(refusal.unwrap_err().to_string().contains("Snapshot is not supported by Thing"));
}

#[tokio::test]
async fn an_external_object_is_read_and_never_changed() {
    let mut rig = Rig::new().await;
    let (name, value) = ("theirs".to_owned(), "own".to_owned());
    let id = rig.cloud.state().create(Object {
        name,
        value,
        marker: String::new(),
        uses: vec![],
        address: None,
    });
    let spec = |id: &str| {
        hot(&format!(
            "resources: {{a: {{type: Thing, external_id: '{id}', properties: {{value: mine}}}}}}
outputs: {{value: {{value: {{get_attr: [a, value]}}}}}}"
        ))
    };
    rig.start_create(&spec("nothing"), Policy::default()).await;
    assert!(rig.ends("CREATE_FAILED").await.ends_with("Invalid external resource: it is gone"));
    rig.update(&spec(&id)).await;
    assert_eq!(rig.output("value").await, "own");
    rig.start_update(&spec("another"), Policy::default()).await;
    assert!(rig.ends("UPDATE_FAILED").await.contains("NotSupported"));
    rig.start_delete().await;
    rig.ends("DELETE_COMPLETE").await;
    assert_eq!(rig.cloud.take_calls(), ["create theirs"]);
}

#[tokio::test]
async fn a_nested_template_sees_its_resources_keys() {
    let top = "resources:
  child: {type: c.yaml, metadata: {k: v}, update_policy: {p: 1}, deletion_policy: Retain}
outputs: {seen: {value: {get_attr: [child, seen]}}}";
    let child = "outputs: {seen: {value:
      [{resource_facade: metadata}, {resource_facade: update_policy}, {resource_facade: deletion_policy}]}}";
    let mut rig = Rig::new().await;
    rig.create(&with(hot(top), "c.yaml", hot(child))).await;
    assert_eq!(rig.output("seen").await, json!([{"k": "v"}, {"p": 1}, "Retain"]));
}
