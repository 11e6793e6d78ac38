//! A status costs a group no member.

use settle_converge::{Policy, Spec, Visit};

use super::{Reached, members, nest};
use crate::rig::{Rig, hot, request, things, with};

/// Groups of three. The size of the last is its own to keep.
const GROUPS: [&str; 3] = [
    "type: OS::Heat::ResourceGroup
    update_policy: {rolling_update: {min_in_service: 3}}
    properties: {count: 3, resource_def: {type: m.yaml}}",
    "type: OS::Heat::ResourceChain
    properties: {resources: [m.yaml, m.yaml, m.yaml]}",
    "type: OS::Heat::AutoScalingGroup
    properties:
      min_size: {if: [SIZED, 3, 1]}
      max_size: 9
      resource: {type: m.yaml}
      rolling_updates: {min_in_service: 3}",
];

fn spec(group: &str, first: bool, member: &[&str]) -> Spec {
    let group = group.replace("SIZED", &first.to_string());
    with(hot(&format!("resources:\n  g:\n    {group}")), "m.yaml", things(member))
}

fn objects(rig: &Rig) -> Vec<String> {
    rig.cloud.state().objects.keys().filter(|id| id.starts_with('a')).cloned().collect()
}

#[tokio::test]
async fn a_failed_check_or_update_costs_neither_a_member_nor_the_nested_stack() {
    for group in GROUPS {
        let mut rig = Rig::new().await;
        rig.create(&spec(group, true, &["a"])).await;
        let (before, stack) = (objects(&rig), nest(&rig).await.id);

        rig.cloud.fail("check a", "no answer");
        rig.visit(Visit::Check, "CHECK_FAILED").await;
        rig.update(&spec(group, false, &["a"])).await;
        assert_eq!(objects(&rig), before, "{group}");

        rig.visit(Visit::Check, "CHECK_FAILED").await;
        rig.update(&spec(group, false, &["a value: 2"])).await;
        assert_eq!(objects(&rig), before, "{group}");

        let failing = spec(group, false, &["a value: 2", "b fail: true"]);
        rig.start_update(&failing, Policy::default()).await;
        rig.ends("UPDATE_FAILED").await;
        rig.update(&spec(group, false, &["a value: 3"])).await;
        assert_eq!((objects(&rig), nest(&rig).await.id), (before, stack), "{group}");
        assert_eq!(rig.cloud.contents(), ["a=3"; 3], "{group}");
    }
}

#[tokio::test]
async fn a_marked_member_is_replaced_and_the_group_keeps_its_size() {
    for group in GROUPS {
        let mut rig = Rig::new().await;
        rig.create(&spec(group, true, &["a"])).await;
        let (before, name) = (objects(&rig), members(&rig).await[1].name.clone());
        rig.engine.mark_unhealthy(&request(), &nest(&rig).await, &name, Some("bad")).await.unwrap();
        let reached = Reached::watch(&rig);
        rig.update(&spec(group, false, &["a"])).await;
        let after = objects(&rig);
        let kept = after.iter().filter(|id| before.contains(id)).count();
        let batches = if group.contains("Chain") { 2 } else { 1 };
        assert_eq!((after.len(), kept, reached.take(&rig).await.len()), (3, 2, batches), "{group}");
    }
}
