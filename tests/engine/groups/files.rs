//! Changes that reach a group's members through files and the environment.

use serde_json::json;
use settle_converge::{Policy, Spec};
use settle_schema::{SyncPoint, Task};

use super::{Reached, rolling, short_lease};
use crate::rig::{ROLLBACK, Rig, hot, request, things, under, until, with};

/// Groups of three `Member`s that change one at a time.
const GROUPS: [&str; 5] = [
    "g:
    type: OS::Heat::ResourceGroup
    update_policy: {rolling_update: {}}
    properties: {count: 3, resource_def: {type: Member}}",
    "g:
    type: OS::Heat::ResourceGroup
    update_policy: {rolling_update: {}}
    properties:
      count: 3
      resource_def: {type: OS::Heat::ResourceChain, properties: {resources: [Member]}}",
    "g:
    type: OS::Heat::AutoScalingGroup
    properties: {min_size: 3, max_size: 3, resource: {type: Member}}",
    "c: {type: AWS::AutoScaling::LaunchConfiguration, properties: {ImageId: i, InstanceType: t}}
  g:
    type: OS::Heat::InstanceGroup
    update_policy: {RollingUpdate: {}}
    properties: {Size: 3, AvailabilityZones: [z], LaunchConfigurationName: {get_resource: c}}",
    "g:
    type: OS::Heat::SoftwareDeploymentGroup
    update_policy: {rolling_update: {}}
    properties: {servers: {a: a, b: b, c: c}}",
];

/// A group whose members' value is made of a digit from each of the ways that lead to them.
fn spec(group: &str, [member, inner, script, default, registry]: [u8; 5], unused: u8) -> Spec {
    let member = hot(&format!(
        "# {unused}
parameters:
  ImageId: {{type: string, default: ''}}
  InstanceType: {{type: string, default: ''}}
  Tags: {{type: comma_delimited_list, default: ''}}
  server: {{type: string, default: ''}}
  actions: {{type: comma_delimited_list, default: ''}}
  signal_transport: {{type: string, default: ''}}
resources: {{inner: {{type: Inner, properties: {{given: '{member}'}}}}}}"
    ));
    let inner = |registry| {
        hot(&format!(
            "parameters: {{given: {{type: string}}, inherited: {{type: string}}}}
resources:
  a:
    type: Thing
    properties:
      value:
        list_join:
        - ''
        - [{{get_param: given}}, '{inner}', {{get_file: script}}, {{get_param: inherited}}, '{registry}']"
        ))
    };
    let mut spec = with(hot(&format!("resources:\n  {group}")), "member.yaml", member);
    spec = with(with(spec, "inner0.yaml", inner(0)), "inner1.yaml", inner(1));
    spec.files.insert("script".into(), script.to_string());
    spec.files.insert("unused".into(), unused.to_string());
    let environment = format!(
        "parameter_defaults: {{inherited: '{default}', given: '{unused}', other: {unused}}}
resource_registry:
  Member: member.yaml
  AWS::EC2::Instance: member.yaml
  OS::Heat::SoftwareDeployment: member.yaml
  Inner: inner{registry}.yaml
  Other: inner{unused}.yaml"
    );
    under(spec, &environment)
}

#[tokio::test]
async fn whatever_members_use_reaches_them_in_batches_and_nothing_else_starts_any() {
    for group in GROUPS {
        let (mut rig, mut digits) = (Rig::new().await, [0; 5]);
        rig.create(&spec(group, digits, 0)).await;
        let reached = Reached::watch(&rig);
        for way in 0..digits.len() {
            digits[way] = 1;
            rig.update(&spec(group, digits, 0)).await;
            let sizes = Vec::from_iter(reached.take(&rig).await.iter().map(Vec::len));
            assert_eq!(sizes, [1, 1, 1], "{digits:?} in {group}");
            let value = digits.map(|digit| digit.to_string()).concat();
            assert_eq!(rig.cloud.contents(), vec![format!("a={value}"); 3], "{group}");
        }
        rig.cloud.take_calls();
        rig.update(&spec(group, digits, 1)).await;
        assert_eq!(reached.take(&rig).await.len(), 1, "{group}");
        assert_eq!(rig.cloud.take_calls(), [""; 0], "{group}");
    }
}

fn filed(thing: &str, pause: u32) -> Spec {
    with(rolling("{type: m.yaml}", pause), "m.yaml", things(&[thing]))
}

#[tokio::test]
async fn members_keep_their_old_file_across_a_crash_and_a_later_update() {
    let mut rig = short_lease().await;
    rig.create(&filed("a value: old", 0)).await;
    rig.cloud.take_calls();
    rig.cloud.hold("update a");
    rig.start_update(&filed("a value: new", 1000), Policy::default()).await;
    rig.reaches("update a").await;
    drop(rig.restart().await);
    rig.cloud.release("update a");
    until("the pause", || {
        let audit = rig.audit();
        let mut waits =
            audit.points.values().filter_map(|p| p.begun.as_ref()?.waiting_for.as_ref());
        waits.any(|on| on.ends_with("with 1 of 3 members done"))
    })
    .await;
    assert_eq!(rig.cloud.contents(), ["a=new", "a=old", "a=old"]);
    let reached = Reached::watch(&rig);
    rig.update(&filed("a value: new", 0)).await;
    assert_eq!(reached.take(&rig).await, [["2"], ["1"], ["0"]]);
    assert_eq!(rig.cloud.take_calls(), ["update a"; 3]);
}

#[tokio::test]
async fn a_bad_file_reaches_one_batch_however_often_it_is_tried_or_rolled_back() {
    let mut rig = Rig::new().await;
    rig.create(&filed("a value: old", 0)).await;
    let before = Vec::from_iter(rig.cloud.state().objects.keys().cloned());
    let bad = filed("a value: new, model: b, fail: true", 0);
    rig.cloud.take_calls();
    rig.start_update(&bad, ROLLBACK).await;
    rig.ends("ROLLBACK_COMPLETE").await;
    assert_eq!(rig.cloud.take_calls(), ["create a", "delete a"]);
    let reached = Reached::watch(&rig);
    for _ in 0..2 {
        rig.start_update(&bad, Policy { rollback: Some(false), ..Policy::default() }).await;
        rig.ends("UPDATE_FAILED").await;
        assert_eq!(reached.take(&rig).await, [["2"]]);
    }
    rig.update(&filed("a value: old", 0)).await;
    assert_eq!(Vec::from_iter(rig.cloud.state().objects.keys().cloned()), before);
}

#[tokio::test]
async fn members_wait_for_their_batch_though_their_type_has_left_the_registry() {
    let mut rig = Rig::new().await;
    let named = |name: &str| {
        let spec = rolling(&format!("{{type: {name}}}"), 0);
        let spec = with(spec, &format!("{name}.yaml"), things(&[&format!("a value: {name}")]));
        under(spec, &format!("resource_registry: {{{name}: {name}.yaml}}"))
    };
    rig.create(&named("Old")).await;
    let reached = Reached::watch(&rig);
    rig.update(&named("New")).await;
    assert_eq!(reached.take(&rig).await, [["2"], ["1"], ["0"]]);
    assert_eq!(rig.cloud.contents(), ["a=New"; 3]);
}

#[tokio::test]
async fn a_signal_reaches_only_the_members_that_it_adds() {
    let mut rig = Rig::new().await;
    let spec = hot("resources:
  g:
    type: OS::Heat::AutoScalingGroup
    properties: {min_size: 2, max_size: 9, resource: {type: m.yaml}}
  up:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: g}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1");
    rig.create(&with(spec, "m.yaml", things(&["a"]))).await;
    let reached = Reached::watch(&rig);
    rig.engine.signal(&request(), &rig.stack().await, "up", &json!(null)).await.unwrap();
    let scaling = |point: &SyncPoint| matches!(point.task, Task::Adjust { .. });
    until("the scaling", || !rig.audit().points.values().any(scaling)).await;
    assert_eq!(reached.take(&rig).await.concat().len(), 1);
    assert_eq!(rig.cloud.contents().len(), 3);
}
