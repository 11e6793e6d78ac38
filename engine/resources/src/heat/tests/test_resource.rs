use std::time::Duration;

use serde_json::json;

use super::{change, kind};
use crate::testing::{FakeContext, accepted, run};
use crate::{Change, Failure, Result, Step};

const NAME: &str = "OS::Heat::TestResource";

fn waits(millis: u64, on: &str) -> Result<Step> {
    Ok(Step::Wait { pause: Duration::from_millis(millis), on: format!("a simulated {on}") })
}

#[tokio::test]
async fn a_create_has_its_id_at_once_and_waits_out_the_rest_of_its_time() {
    let (test, cx) = (kind(NAME), FakeContext::default());
    let mut run = run(&*test, json!({ "wait_secs": 2.5, "value": "v" }));
    assert!(test.descriptor().acts_outside());
    assert_eq!(test.create(&cx, &mut run).await, waits(2500, "create of 2.5 s"));
    assert_eq!(run.instance.physical_id.as_deref(), Some("stack-thing-abc"));
    run.elapsed = Duration::from_secs(2);
    assert_eq!(test.create(&cx, &mut run).await, waits(500, "create of 2.5 s"));
    run.elapsed = Duration::from_secs(3);
    assert_eq!(test.create(&cx, &mut run).await, Ok(Step::Done));
    assert_eq!(test.read_attributes(&cx, &run).await.unwrap()["output"], "v");
}

#[tokio::test]
async fn each_action_may_have_its_own_wait() {
    let (test, cx) = (kind(NAME), FakeContext::default());
    let mut run = run(
        &*test,
        json!({
            "wait_secs": 1, "action_wait_secs": { "create": 0, "delete": -1 },
            "attr_wait_secs": 10, "constraint_prop_secs": 20,
        }),
    );
    assert_eq!(test.create(&cx, &mut run).await, waits(30_000, "create of 30 s"));
    run.former_properties = vec![accepted(&*test, json!({ "value": "old" }))];
    assert_eq!(test.update(&cx, &mut run).await, waits(31_000, "update of 31 s"));
    run.elapsed = Duration::from_secs(1 << 40);
    assert_eq!(test.delete(&cx, &mut run).await, waits(86_400_000, "delete that never ends"));
}

#[tokio::test]
async fn an_update_that_keeps_the_value_takes_no_time() {
    let test = kind(NAME);
    let mut run = run(&*test, json!({ "wait_secs": 9 }));
    run.former_properties = vec![accepted(&*test, json!({}))];
    assert_eq!(test.update(&FakeContext::default(), &mut run).await, Ok(Step::Done));
}

#[tokio::test]
async fn fail_ends_a_create_or_an_update_after_its_wait_but_not_a_delete() {
    let (test, cx) = (kind(NAME), FakeContext::default());
    let mut run = run(&*test, json!({ "fail": true, "wait_secs": 1 }));
    assert_eq!(test.create(&cx, &mut run).await, waits(1000, "create of 1 s"));
    run.elapsed = Duration::from_secs(1);
    let failed = Err(Failure::new("ValueError", "Test Resource failed thing"));
    assert_eq!(test.create(&cx, &mut run).await, failed);
    assert_eq!(test.update(&cx, &mut run).await, failed);
    assert!(run.instance.data.is_empty());
    assert_eq!(test.delete(&cx, &mut run).await, Ok(Step::Done));
}

#[test]
fn it_is_replaced_on_request_and_after_a_failure() {
    for (wanted, failed, expected) in [
        (json!({}), false, Change::None),
        (json!({}), true, Change::Replace),
        (json!({ "value": "new" }), false, Change::InPlace),
        (json!({ "update_replace": true }), false, Change::InPlace),
        (json!({ "update_replace": true, "value": "new" }), false, Change::Replace),
        (json!({ "update_replace_value": "new" }), false, Change::Replace),
    ] {
        assert_eq!(change(&*kind(NAME), json!({}), wanted.clone(), failed), expected, "{wanted}");
    }
}
