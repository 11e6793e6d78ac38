//! Groups that change in batches, or scale, while workers die.

mod batches;
mod files;
mod health;
mod plans;

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use serde_json::json;
use settle_converge::{Policy, Spec};
use settle_schema::{PointId, Resource, Stack, StackId, SyncPoint, Task};
use settle_worker::Stage;

use crate::rig::{ROLLBACK, Rig, hot, request, things, until, with};

async fn short_lease() -> Rig {
    Rig::with(|settings| settings.lease = Duration::from_secs(1)).await
}

fn rolling(member: &str, pause: u32) -> Spec {
    hot(&format!(
        "resources:
  g:
    type: OS::Heat::ResourceGroup
    update_policy: {{rolling_update: {{pause_time: {pause}}}}}
    properties: {{count: 3, resource_def: {member}}}"
    ))
}

/// The nested stack of the group `g`.
async fn nest(rig: &Rig) -> Stack {
    let id = rig.resource("g").await.object.physical_id.unwrap();
    rig.engine.stack_anywhere(id.parse().unwrap()).await.unwrap()
}

/// The members of `g`, by name.
async fn members(rig: &Rig) -> Vec<Resource> {
    let (id, mut members) = (nest(rig).await.id, Vec::new());
    for resource in rig.audit().resources.values() {
        members
            .extend((resource.stack == id && resource.current).then(|| Resource::clone(resource)));
    }
    members.sort_by(|a, b| a.name.cmp(&b.name));
    members
}

/// Notes which resources of a stack are converged together, and so report to the same point.
#[derive(Clone, Default)]
struct Reached(Arc<Mutex<Vec<Check>>>);

type Check = (StackId, Vec<PointId>, String);

impl Reached {
    fn watch(rig: &Rig) -> Self {
        let reached = Self::default();
        let shared = reached.clone();
        rig.on_stage(move |stage, point| {
            if let (Stage::Evaluate, Task::Converge { name }) = (stage, &point.task) {
                shared.0.lock().unwrap().push((
                    point.stack,
                    point.dependents.clone(),
                    name.clone(),
                ));
            }
            Ok(())
        });
        reached
    }

    /// The members of `g` in each batch, since this was last asked.
    async fn take(&self, rig: &Rig) -> Vec<Vec<String>> {
        let id = nest(rig).await.id;
        let mut all = std::mem::take(&mut *self.0.lock().unwrap());
        all.retain(|(stack, ..)| *stack == id);
        let names = |batch: &[(_, _, String)]| {
            Vec::from_iter(std::collections::BTreeSet::from_iter(
                batch.iter().map(|it| it.2.clone()),
            ))
        };
        all.chunk_by(|a, b| a.1 == b.1).map(names).collect()
    }
}

fn valued(value: &str) -> String {
    format!("{{type: Thing, properties: {{value: {value}}}}}")
}

#[tokio::test]
async fn a_rolling_update_carries_on_in_order_after_a_crash_in_a_batch() {
    let mut rig = short_lease().await;
    rig.create(&rolling(&valued("old"), 0)).await;
    rig.cloud.take_calls();
    rig.cloud.hold("update 1");
    rig.start_update(&rolling(&valued("new"), 0), Policy::default()).await;
    rig.reaches("update 1").await;
    drop(rig.restart().await);
    assert_eq!(rig.cloud.contents()[0], "0=old");
    rig.cloud.release("update 1");
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(rig.cloud.take_calls(), ["update 2", "update 1", "update 0"]);
}

#[tokio::test]
async fn an_update_takes_over_from_one_that_pauses_and_touches_no_member_twice() {
    let mut rig = short_lease().await;
    rig.create(&rolling(&valued("old"), 0)).await;
    rig.cloud.take_calls();
    rig.start_update(&rolling(&valued("new"), 1000), Policy::default()).await;
    until("the pause", || {
        let audit = rig.audit();
        let mut waits =
            audit.points.values().filter_map(|p| p.begun.as_ref()?.waiting_for.as_ref());
        waits.any(|on| on.ends_with("with 1 of 3 members done"))
    })
    .await;
    drop(rig.restart().await);
    assert_eq!(rig.cloud.contents(), ["0=old", "1=old", "2=new"]);
    rig.update(&rolling(&valued("new"), 0)).await;
    assert_eq!(rig.cloud.take_calls(), ["update 2", "update 1", "update 0"]);
}

#[tokio::test]
async fn a_failed_batch_stops_the_update_and_the_rollback_has_the_old_file() {
    let mut rig = Rig::new().await;
    let using =
        |file: &str, thing| with(rolling(&format!("{{type: {file}}}"), 0), file, things(&[thing]));
    rig.create(&using("old.yaml", "a value: old")).await;
    rig.cloud.take_calls();
    rig.start_update(&using("new.yaml", "b fail: true"), ROLLBACK).await;
    rig.ends("ROLLBACK_COMPLETE").await;
    assert_eq!(rig.cloud.contents(), ["a=old"; 3]);
    // One member was tried. Whether its old resource went before its new one failed is a race.
    assert_eq!(rig.cloud.take_calls().iter().filter(|call| *call == "create b").count(), 1);
}

#[tokio::test]
async fn groups_whose_sizes_are_known_only_later_are_held_to_the_limit_too() {
    let mut rig = Rig::new().await;
    let group = |size, member| {
        hot(&format!(
            "resources:
  size: {{type: OS::Heat::Value, properties: {{value: {size}}}}}
  g:
    type: OS::Heat::ResourceGroup
    properties: {{count: {{get_attr: [size, value]}}, resource_def: {{type: {member}}}}}"
        ))
    };
    let names = Vec::from_iter((0..600).map(|index| format!("t{index}")));
    let leaf = things(&Vec::from_iter(names.iter().map(String::as_str)));
    let inner = with(group(300, "leaf.yaml"), "leaf.yaml", leaf);
    let spec = with(group(2, "inner.yaml"), "inner.yaml", inner);
    rig.start_create(&spec, Policy::default()).await;
    let reason = rig.ends("CREATE_FAILED").await;
    assert!(reason.ends_with("more than the limit of 250000 resources"), "{reason}");
    assert_eq!(rig.cloud.take_calls(), [""; 0]);
}

#[tokio::test]
async fn signals_scale_a_group_once_each_though_its_worker_dies() {
    let mut rig = short_lease().await;
    let spec = hot("resources:
  g:
    type: OS::Heat::AutoScalingGroup
    properties: {min_size: 1, max_size: 9, resource: {type: member.yaml}}
  up:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: g}
      adjustment_type: change_in_capacity
      scaling_adjustment: 2
outputs:
  size: {value: {get_attr: [g, current_size]}}
  url: {value: {get_attr: [up, alarm_url]}}");
    rig.create(&with(spec, "member.yaml", things(&["a"]))).await;
    rig.cloud.hold("create a");
    rig.engine.signal(&request(), &rig.stack().await, "up", &json!(null)).await.unwrap();
    let url = rig.output("url").await;
    let pass = rig.engine.signal_grant(url.as_str().unwrap().rsplit('/').nth(1).unwrap(), None);
    assert!(rig.engine.guest_signal(pass.unwrap(), &json!(null)).await.unwrap());
    rig.reaches("create a").await;
    drop(rig.restart().await);
    rig.cloud.release("create a");
    let scaling = |point: &SyncPoint| matches!(point.task, Task::Adjust { .. });
    until("both scalings", || !rig.audit().points.values().any(scaling)).await;
    rig.ends("CREATE_COMPLETE").await;
    assert_eq!(rig.cloud.take_calls(), ["create a"; 5]);
    assert_eq!(rig.output("size").await, 5);
    rig.delete().await;
}
