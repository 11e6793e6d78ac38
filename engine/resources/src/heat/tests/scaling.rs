use std::time::Duration;

use serde_json::{Value, json};
use settle_template::Map;

use super::nest::{Act, Nest, holding};
use super::{kind, refusal};
use crate::testing::run;
use crate::{Exported, MemberState, Signal, SignalOutcome};

const GROUP: &str = "OS::Heat::AutoScalingGroup";
const POLICY: &str = "OS::Heat::ScalingPolicy";
const PERCENT: &str = "percent_change_in_capacity";

fn with(mut map: Value, more: Value) -> Value {
    map.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    map
}

fn group(value: &str, more: Value) -> Value {
    with(json!({ "min_size": 1, "max_size": 20, "resource": holding(value) }), more)
}

fn policy(kind: &str, amount: f64, more: Value) -> Value {
    let policy = json!({ "auto_scaling_group_id": "g", "adjustment_type": kind });
    with(with(policy, json!({ "scaling_adjustment": amount })), more)
}

fn receive(properties: Value, details: Value) -> (Value, String) {
    let (policy, now) = (kind(POLICY), Duration::ZERO);
    let signal = Signal { details: &details, now, busy: false };
    match policy.extensions().signals.receive(&run(&*policy, properties).instance, signal).unwrap()
    {
        SignalOutcome::Adjust { target, request, reason } if target == "g" => (request, reason),
        other => panic!("{other:?}"),
    }
}

/// The group's size after a signal to this policy, at this second.
async fn scale(nest: &mut Nest, policy: Value, second: u64) -> usize {
    (nest.run.request, nest.run.now) =
        (receive(policy, Value::Null).0, Duration::from_secs(second));
    nest.act(Act::Adjust).await.unwrap();
    nest.members().len()
}

fn change(amount: f64) -> Value {
    policy("change_in_capacity", amount, json!({}))
}

#[tokio::test]
async fn every_kind_of_adjustment_is_rounded_as_in_heat_and_held_within_the_bounds() {
    let step = |step| json!({ "min_adjustment_step": step });
    for (policy, expected) in [
        (change(3.0), 13),
        (change(-30.0), 1),
        (change(1e30), 20),
        (policy("exact_capacity", 4.0, json!({})), 4),
        (policy(PERCENT, 29.0, json!({})), 12),
        (policy(PERCENT, -29.0, json!({})), 8),
        (policy(PERCENT, 1.0, json!({})), 11),
        (policy(PERCENT, -1.0, json!({})), 9),
        (policy(PERCENT, 10.0, step(3)), 13),
        (policy(PERCENT, -10.0, step(3)), 7),
        (policy(PERCENT, 50.0, step(3)), 15),
    ] {
        let mut nest = Nest::created(GROUP, group("a", json!({ "desired_capacity": 10 }))).await;
        assert_eq!(scale(&mut nest, policy.clone(), 0).await, expected, "{policy}");
    }
}

#[tokio::test]
async fn failed_members_go_first_and_then_the_oldest() {
    let mut nest = Nest::created(GROUP, group("a", json!({ "desired_capacity": 4 }))).await;
    let names = nest.names();
    nest.cx.list_resources[2].state = MemberState::Failed;
    assert_eq!(nest.read(json!(["current_size"])).await, Ok(json!(3)));
    assert_eq!(nest.read(json!(["resource.2"])).await, Ok(json!(format!("id-{}", names[3]))));
    scale(&mut nest, change(-1.0), 0).await;
    assert_eq!(nest.names(), [&*names[1], &*names[3]]);
}

#[tokio::test]
async fn a_cooldown_follows_a_create_and_every_change_of_size() {
    let mut nest = Nest::created(GROUP, group("a", json!({ "cooldown": 10 }))).await;
    let slow = policy("change_in_capacity", 1.0, json!({ "cooldown": 100 }));
    for (policy, second, size) in [
        (change(1.0), 9, 1),
        (change(-1.0), 10, 1),
        (change(1.0), 11, 2),
        (change(1.0), 20, 2),
        (slow, 21, 3),
        (change(1.0), 120, 3),
        (change(1.0), 121, 4),
    ] {
        assert_eq!(scale(&mut nest, policy, second).await, size, "at {second} s");
    }
}

#[tokio::test]
async fn a_rolling_update_keeps_its_members_and_drops_its_spares() {
    let rolling = json!({ "min_in_service": 8, "max_batch_size": 4 });
    let sized = json!({ "desired_capacity": 10, "rolling_updates": rolling });
    let mut nest = Nest::created(GROUP, group("a", sized.clone())).await;
    let old = nest.names();
    let batches = nest.update(group("b", sized)).await.unwrap();
    let fresh = |batch: &Map| batch.values().filter(|it| **it == holding("b")).count();
    let sizes = Vec::from_iter(batches.iter().map(|batch| (batch.len(), fresh(batch))));
    assert_eq!(sizes, [(12, 4), (12, 8), (12, 12), (10, 10)]);
    assert_eq!(nest.names(), old);
}

#[tokio::test]
async fn only_a_shrink_drops_an_impaired_member() {
    let mut nest = Nest::created(GROUP, group("a", json!({ "desired_capacity": 4 }))).await;
    let names = nest.names();
    nest.cx.list_resources[1..3].iter_mut().for_each(|it| it.state = MemberState::Impaired);
    assert_eq!(scale(&mut nest, change(1.0), 0).await, 5);
    assert_eq!(nest.cx.list_resources[1].state, MemberState::Impaired);
    assert_eq!(scale(&mut nest, change(-1.0), 0).await, 4);
    assert_eq!(nest.names()[..3], [&*names[0], &*names[2], &*names[3]]);
    let kept = nest.names();
    nest.update(group("b", json!({}))).await.unwrap();
    assert_eq!(nest.names(), kept);
}

#[tokio::test]
async fn an_interrupted_update_stops_scaling_and_its_spares_do_not_count_as_size() {
    let rolling = json!({ "min_size": 2, "rolling_updates": { "min_in_service": 2 } });
    let mut nest = Nest::created(GROUP, group("a", rolling.clone())).await;
    nest.max_batches = 1;
    assert_eq!(nest.update(group("b", rolling.clone())).await.unwrap()[0].len(), 3);
    nest.max_batches = 10;
    assert_eq!(scale(&mut nest, change(5.0), 0).await, 3);
    nest.update(group("b", rolling)).await.unwrap();
    assert_eq!(nest.read(json!(["outputs_list", "value"])).await, Ok(json!(["b", "b"])));
    assert_eq!(scale(&mut nest, change(5.0), 0).await, 7);
}

#[tokio::test]
async fn an_adopted_group_keeps_its_members_whatever_its_desired_size() {
    let mut nest = Nest::new(GROUP, group("a", json!({ "desired_capacity": 1 })));
    let members = ["x".to_owned(), "y".to_owned()];
    let data = Map::new();
    let exported = Exported::new(&data, &members);
    nest.kind.extensions().adoption.import(&mut nest.run.instance, exported).unwrap();
    assert_eq!(nest.act(Act::Create).await.unwrap().len(), 1);
    assert_eq!(nest.names(), members);
    assert_eq!(scale(&mut nest, change(1.0), 0).await, 3);
}

#[test]
fn an_alarms_change_of_state_is_the_reason_of_its_event() {
    let alarm = json!({ "previous": "ok", "current": "alarm", "reason": "load" });
    assert_eq!(receive(change(1.0), alarm).1, "alarm state changed from ok to alarm (load)");
    assert_eq!(receive(change(1.0), Value::Null).1, "No signal details provided");
}

#[test]
fn sizes_out_of_order_are_refused_by_name() {
    for (sizes, expected) in [
        (json!({ "min_size": 21 }), "min_size is greater than max_size"),
        (json!({ "desired_capacity": 21 }), "desired_capacity is greater than max_size"),
        (json!({ "desired_capacity": 0 }), "min_size is greater than desired_capacity"),
    ] {
        assert_eq!(refusal(&*kind(GROUP), group("a", sizes)), expected);
    }
}
