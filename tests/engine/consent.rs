//! An update destroys only what its user agreed to, and what its user asked it to replace.

use settle_converge::{Policy, ResourcePreview, Spec, Visit};

use crate::rig::{ROLLBACK, Rig, hot, request, things, with};

fn tokens(resources: &[ResourcePreview]) -> Vec<String> {
    resources.iter().flat_map(|it| [it.consent.clone(), tokens(&it.nested)].concat()).collect()
}

async fn agreed(rig: &Rig, spec: &Spec) -> Policy {
    let plan = rig.engine.preview_update(&request(), "s", spec, &Policy::DEFAULT).await.unwrap();
    Policy { consent: Some(tokens(&plan.resources)), ..Policy::DEFAULT }
}

fn nested(lines: &[&str]) -> Spec {
    with(hot("resources: {inner: {type: inner.yaml}}"), "inner.yaml", things(lines))
}

#[tokio::test]
async fn what_has_been_made_since_the_plan_is_not_deleted() {
    for spec in [things, nested] {
        let mut rig = Rig::new().await;
        rig.create(&spec(&["a", "b"])).await;
        let policy = agreed(&rig, &spec(&["a value: new"])).await;
        rig.update(&spec(&["a", "b", "c"])).await;
        rig.start_update(&spec(&["a value: new"]), policy).await;
        assert!(rig.ends("UPDATE_FAILED").await.contains("NoConsent"));
        assert_eq!(rig.cloud.contents(), ["a=new", "c="]);

        let policy = agreed(&rig, &spec(&["a value: new"])).await;
        rig.start_update(&spec(&["a value: new"]), policy).await;
        rig.ends("UPDATE_COMPLETE").await;
        assert_eq!(rig.cloud.contents(), ["a=new"]);
    }
}

#[tokio::test]
async fn neither_a_replacement_nor_an_erasure_begins_without_consent() {
    for change in ["a address: x, model: new", "a address: x, value: erased"] {
        let mut rig = Rig::new().await;
        rig.create(&things(&["a address: x"])).await;
        rig.cloud.take_calls();
        let nothing = Policy { consent: Some(Vec::new()), ..Policy::DEFAULT };
        rig.start_update(&things(&[change]), nothing).await;
        assert!(rig.ends("UPDATE_FAILED").await.contains("NoConsent"));
        assert_eq!(rig.cloud.take_calls(), [""; 0]);

        rig.start_update(&things(&[change]), agreed(&rig, &things(&[change])).await).await;
        rig.ends("UPDATE_COMPLETE").await;
    }
}

#[tokio::test]
async fn a_rollback_may_delete_what_its_update_has_made() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a"])).await;
    let policy = Policy { consent: Some(Vec::new()), ..ROLLBACK };
    rig.start_update(&things(&["a", "b", "c fail: true, uses: [@b]"]), policy).await;
    rig.ends("ROLLBACK_COMPLETE").await;
    assert_eq!(rig.cloud.contents(), ["a="]);
}

#[tokio::test]
async fn a_rollback_returns_to_the_definition_that_last_completed() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a value: good"])).await;
    rig.start_update(&things(&["a value: one, fail: true"]), Policy::DEFAULT).await;
    rig.ends("UPDATE_FAILED").await;
    rig.engine.visit(&request(), "s", Visit::Check).await.unwrap();
    rig.settle().await;
    rig.start_update(&things(&["a value: two, fail: true"]), ROLLBACK).await;
    rig.ends("ROLLBACK_COMPLETE").await;
    assert_eq!(rig.cloud.contents(), ["a=good"]);
}

#[tokio::test]
async fn one_member_of_a_group_is_replaced_on_request() {
    for policy in ["{}", "{rolling_update: {max_batch_size: 1}}"] {
        let spec = hot(&format!(
            "resources:
  web:
    type: OS::Heat::ResourceGroup
    update_policy: {policy}
    properties: {{count: 3, resource_def: {{type: Thing}}}}"
        ));
        let mut rig = Rig::new().await;
        rig.create(&spec).await;
        rig.cloud.take_calls();
        let policy = Policy { replace: vec!["web/1".into()], ..Policy::DEFAULT };
        let plan = rig.engine.preview_update(&request(), "s", &spec, &policy).await.unwrap();
        let consent = tokens(&plan.resources);
        assert_eq!(consent.len(), 1, "{plan:#?}");
        rig.start_update(&spec, Policy { consent: Some(consent), ..policy }).await;
        rig.ends("UPDATE_COMPLETE").await;
        rig.update(&spec).await;
        assert_eq!(rig.cloud.take_calls(), ["create 1", "delete 1"]);
    }
}

#[tokio::test]
async fn a_rollback_returns_to_what_was_replaced_on_request() {
    let spec = |more: &str| {
        hot(&format!(
            "resources:
  disk: {{type: Thing}}
  web: {{type: OS::Heat::ResourceGroup, properties: {{count: 2, resource_def: {{type: Thing}}}}}}
  user: {{type: Thing, depends_on: web}}
  {more}"
        ))
    };
    let mut rig = Rig::new().await;
    rig.create(&spec("")).await;
    let ids = |rig: &Rig| Vec::from_iter(rig.cloud.state().objects.keys().cloned());
    let before = ids(&rig);
    let replace = vec!["disk".into(), "web/1".into()];
    let failing = spec("last: {type: Thing, depends_on: [disk, user], properties: {fail: true}}");
    rig.start_update(&failing, Policy { replace, ..crate::rig::ROLLBACK }).await;
    rig.ends("ROLLBACK_COMPLETE").await;
    assert_eq!(ids(&rig), before);

    let again = Policy { replace: vec!["disk".into(), "web/1".into()], ..Policy::DEFAULT };
    let plan = rig.engine.preview_update(&request(), "s", &spec(""), &again).await.unwrap();
    assert_eq!(tokens(&plan.resources).len(), 2, "{plan:#?}");
}
