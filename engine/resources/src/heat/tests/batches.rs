//! A resource group's removal policies, batched creates and rolling updates.

use std::time::Duration;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use super::nest::{Act, Batch, Nest, holding, shown};
use crate::{Exported, MemberState};

const NAME: &str = "OS::Heat::ResourceGroup";

fn group(count: usize, value: &str) -> Value {
    json!({ "count": count, "resource_def": holding(value) })
}

fn removing(count: usize, value: &str, list: Value, mode: &str) -> Value {
    let mut group = group(count, value);
    group["removal_policies"] = json!([{ "resource_list": list }]);
    group["removal_policies_mode"] = mode.into();
    group
}

fn rolling(in_service: usize, batch: usize, pause: u64) -> Value {
    let policy =
        json!({ "min_in_service": in_service, "max_batch_size": batch, "pause_time": pause });
    json!({ "rolling_update": policy })
}

fn all(batches: &[Batch]) -> Vec<String> {
    batches.iter().map(shown).collect()
}

#[tokio::test]
async fn a_create_goes_in_batches_with_pauses_between() {
    let mut nest = Nest::new(NAME, group(5, "a"));
    nest.policy(json!({ "batch_create": { "max_batch_size": 2, "pause_time": 7 } }));
    let batches = nest.act(Act::Create).await.unwrap();
    assert_eq!(all(&batches), ["0a 1a", "0a 1a 2a 3a", "0a 1a 2a 3a 4a"]);
    assert_eq!(nest.pauses, [Duration::from_secs(7); 2]);
}

#[tokio::test]
async fn a_rolling_update_takes_the_highest_first_and_adds_spares_to_stay_in_service() {
    let mut nest = Nest::created(NAME, group(3, "a")).await;
    nest.policy(rolling(0, 2, 0));
    assert_eq!(all(&nest.update(group(3, "b")).await.unwrap()), ["0a 1b 2b", "0b 1b 2b"]);
    nest.policy(rolling(2, 2, 0));
    assert_eq!(
        all(&nest.update(group(3, "c")).await.unwrap()),
        ["0b 1b 2c 3c", "0c 1c 2c 3c", "0c 1c 2c"]
    );
    assert_eq!(all(&nest.update(group(6, "c")).await.unwrap()), ["0c 1c 2c 3c 4c 5c"]);
}

#[tokio::test]
async fn an_update_carries_on_where_an_interrupted_one_stopped_and_mends_failed_members_first() {
    let mut nest = Nest::created(NAME, group(4, "a")).await;
    nest.policy(rolling(0, 1, 0));
    nest.max_batches = 1;
    assert_eq!(all(&nest.update(group(4, "b")).await.unwrap()), ["0a 1a 2a 3b"]);
    (nest.max_batches, nest.cx.list_resources[0].state) = (10, MemberState::Failed);
    assert_eq!(
        all(&nest.update(group(4, "b")).await.unwrap()),
        ["0b 1a 2a 3b", "0b 1a 2b 3b", "0b 1b 2b 3b"]
    );
}

#[tokio::test]
async fn impaired_and_marked_members_go_first_but_keep_to_the_size_of_a_batch() {
    let mut nest = Nest::created(NAME, group(4, "a")).await;
    nest.policy(rolling(0, 1, 0));
    nest.cx.list_resources[0].state = MemberState::Impaired;
    nest.cx.list_resources[1].state = MemberState::Marked;
    assert_eq!(
        all(&nest.update(group(4, "b")).await.unwrap()),
        ["0a 1b 2a 3a", "0b 1b 2a 3a", "0b 1b 2a 3b", "0b 1b 2b 3b"]
    );
}

#[tokio::test]
async fn an_update_after_an_interrupted_create_keeps_to_its_batches() {
    let mut nest = Nest::new(NAME, group(3, "a"));
    nest.policy(json!({ "batch_create": { "max_batch_size": 1 } }));
    nest.max_batches = 1;
    nest.act(Act::Create).await.unwrap();
    nest.max_batches = 10;
    assert_eq!(all(&nest.update(group(3, "a")).await.unwrap()), ["0a", "0a 1a", "0a 1a 2a"]);
    assert_eq!(all(&nest.update(group(5, "a")).await.unwrap()), ["0a 1a 2a 3a 4a"]);
}

#[tokio::test]
async fn pauses_that_would_outlast_the_operation_are_refused_before_any_batch() {
    let mut nest = Nest::created(NAME, group(3, "a")).await;
    nest.policy(rolling(0, 1, 1800));
    let failure = nest.update(group(3, "b")).await.unwrap_err();
    assert!(failure.message.contains("will result in stack update timeout"), "{failure}");
    assert_eq!(shown(&nest.members()), "0a 1a 2a");
    nest.policy(rolling(0, 1, 1799));
    assert_eq!(nest.update(group(3, "b")).await.unwrap().len(), 3);
}

#[tokio::test]
async fn any_rolling_update_ends_at_its_goal_and_keeps_to_its_policy() {
    for seed in 0..400 {
        let mut rng = StdRng::seed_from_u64(seed);
        let [from, to, in_service] = [(); 3].map(|()| rng.random_range(0..9_usize));
        let (batch, retired) = (rng.random_range(1..6), rng.random_range(0..12));
        let mut nest = Nest::created(NAME, removing(from, "a", json!([retired]), "append")).await;
        nest.policy(rolling(in_service, batch, 0));
        let mut before = nest.members();
        let batches = nest.update(removing(to, "b", json!([]), "update")).await.unwrap();
        assert!(batches.len() <= to + 2, "seed {seed}: {:?}", all(&batches));
        for after in batches {
            let untouched = after.iter().filter(|&(name, it)| before.get(name) == Some(it)).count();
            assert!(after.len() - untouched <= batch, "seed {seed}: {}", shown(&after));
            assert!(untouched >= in_service.min(from).min(to), "seed {seed}: {}", shown(&after));
            before = after;
        }
        let goal = Vec::from_iter((0..to).map(|index| format!("{index}b")));
        assert_eq!(shown(&before), goal.join(" "), "seed {seed}");
    }
}

#[tokio::test]
async fn a_member_that_is_removed_by_its_reference_stays_away_through_all_batches() {
    let mut nest = Nest::created(NAME, group(3, "a")).await;
    nest.policy(rolling(0, 1, 0));
    let batches = nest.update(removing(2, "b", json!(["id-1", "7"]), "update")).await.unwrap();
    assert_eq!(all(&batches), ["0a 2b", "0b 2b"]);
    assert_eq!(nest.read(json!(["removed_rsrc_list"])).await, Ok(json!(["1"])));
    assert_eq!(nest.read(json!(["refs"])).await, Ok(json!(["id-0", "id-2"])));
}

#[tokio::test]
async fn an_adopted_group_has_the_exported_members_at_once() {
    let mut old = Nest::created(NAME, group(3, "a")).await;
    let properties = removing(3, "a", json!(["id-0", 1]), "update");
    old.update(properties.clone()).await.unwrap();
    let data = old.kind.extensions().adoption.export(&old.run.instance);
    assert_eq!(Value::from(data.clone()), json!({ "name_blacklist": "0,1" }));

    let mut new = Nest::new(NAME, properties);
    new.policy(json!({ "batch_create": { "max_batch_size": 1 } }));
    new.kind
        .extensions()
        .adoption
        .import(&mut new.run.instance, Exported::new(&data, &old.names()))
        .unwrap();
    assert_eq!(all(&new.act(Act::Create).await.unwrap()), ["2a 3a 4a"]);
}

#[tokio::test]
async fn a_chain_orders_its_members_unless_it_is_concurrent() {
    for (concurrent, expected) in [(false, json!(["0"])), (true, Value::Null)] {
        let chain = json!({ "resources": ["A", "B"], "concurrent": concurrent });
        let members = Nest::created("OS::Heat::ResourceChain", chain).await.members();
        assert_eq!(members["0"], json!({ "type": "A" }));
        assert_eq!(members["1"]["depends_on"], expected);
    }
}
