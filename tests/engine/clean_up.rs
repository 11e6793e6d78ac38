//! An old resource goes only when nothing in the whole tree still uses it. The tests' cloud objects
//! to any delete that comes sooner.

use settle_converge::{Policy, Spec};

use crate::rig::{ROLLBACK, Rig, hot, with};

/// A subnet, two levels down and built on the root's network, under a port in another nested stack.
fn tree(subnet: &str, model: &str, port: &str) -> Spec {
    let top = hot(&format!(
        "resources:
  net: {{type: Thing, properties: {{model: {model}}}}}
  outer: {{type: outer.yaml, properties: {{base: {{get_resource: net}}}}}}
  sibling: {{type: sibling.yaml, properties: {{base: {{get_attr: [outer, id]}}}}}}"
    ));
    let taking = |body: String| hot(&format!("parameters: {{base: {{type: string}}}}\n{body}"));
    let outer = "resources: {inner: {type: inner.yaml, properties: {base: {get_param: base}}}}
outputs: {id: {value: {get_attr: [inner, id]}}}";
    let inner = format!(
        "resources: {{{subnet}: {{type: Thing, properties: {{built_on: {{get_param: base}}}}}}}}
outputs: {{id: {{value: {{get_resource: {subnet}}}}}}}"
    );
    let sibling = format!("resources: {{port: {{type: Thing, properties: {{{port}}}}}}}");
    let top = with(top, "outer.yaml", taking(outer.into()));
    with(with(top, "inner.yaml", taking(inner)), "sibling.yaml", taking(sibling))
}

const PORT: &str = "built_on: {get_param: base}";

#[tokio::test]
async fn a_replaced_or_renamed_resource_waits_for_its_users_in_other_stacks() {
    let mut rig = Rig::new().await;
    rig.create(&tree("sub", "old", PORT)).await;
    rig.cloud.take_calls();
    rig.update(&tree("sub", "new", PORT)).await;
    assert_eq!(
        rig.cloud.take_calls(),
        ["create net", "create sub", "create port", "delete port", "delete sub", "delete net"]
    );
    rig.update(&tree("other", "new", PORT)).await;
    assert_eq!(
        rig.cloud.take_calls(),
        ["create other", "create port", "delete port", "delete sub"]
    );
    assert!(
        rig.audit().resources.values().all(|it| it.deferred_requires.is_none() && !it.is_stale())
    );
}

#[tokio::test]
async fn what_a_failed_update_leaves_in_nested_stacks_is_reused_or_deleted_in_order() {
    let failing = tree("sub", "new", &format!("{PORT}, fail: true"));
    let mut rig = Rig::new().await;
    rig.create(&tree("sub", "old", PORT)).await;
    let first = rig.cloud.id_of("sub");
    rig.start_update(&failing, ROLLBACK).await;
    rig.ends("ROLLBACK_COMPLETE").await;
    assert_eq!(rig.cloud.id_of("sub"), first);

    rig.start_update(&failing, Policy { rollback: Some(false), ..Policy::DEFAULT }).await;
    rig.ends("UPDATE_FAILED").await;
    rig.delete().await;
}

#[tokio::test]
async fn a_group_that_is_only_named_cleans_up_batch_by_batch() {
    let spec = |model: &str| {
        hot(&format!(
            "resources:
  web:
    type: OS::Heat::ResourceGroup
    update_policy: {{rolling_update: {{max_batch_size: 1}}}}
    properties: {{count: 2, resource_def: {{type: Thing, properties: {{model: {model}}}}}}}
  policy: {{type: OS::Heat::Value, properties: {{value: {{get_resource: web}}}}}}"
        ))
    };
    let mut rig = Rig::new().await;
    rig.create(&spec("old")).await;
    rig.cloud.take_calls();
    rig.update(&spec("new")).await;
    let verbs = Vec::from_iter(rig.cloud.take_calls().iter().map(|call| call[..6].to_owned()));
    assert_eq!(verbs, ["create", "delete", "create", "delete"]);
}
