use std::time::Duration;

use serde_json::json;

use super::nest::{Act, Nest};
use crate::Step;

const NAME: &str = "OS::Heat::Delay";

#[tokio::test]
async fn the_jitter_is_drawn_once_and_within_its_range() {
    let properties = json!({ "min_wait": 10, "max_jitter": 5, "jitter_multiplier": 2 });
    let nest = Nest::created(NAME, properties).await;
    let [pause] = nest.pauses[..] else { panic!("{:?}", nest.pauses) };
    assert!((10.0..=20.0).contains(&pause.as_secs_f64()), "{pause:?}");
}

#[tokio::test]
async fn only_the_listed_actions_wait() {
    let Nest { kind, cx, mut run, pauses, .. } =
        Nest::created(NAME, json!({ "min_wait": 3, "actions": ["DELETE", "RESUME"] })).await;
    assert_eq!(pauses, []);
    let waits = Ok(Step::Wait { pause: Duration::from_secs(3), on: "a delay of 3.0 s".into() });
    assert_eq!(kind.extensions().suspension.suspend(&cx, &mut run).await, Ok(Step::Done));
    assert_eq!(kind.extensions().suspension.resume(&cx, &mut run).await, waits);
    assert_eq!(kind.delete(&cx, &mut run).await, waits);
}

#[tokio::test]
async fn a_delay_that_may_outlast_the_stacks_timeout_is_refused() {
    let mut nest = Nest::new(NAME, json!({ "min_wait": 3000, "max_jitter": 601 }));
    let failure = nest.act(Act::Create).await.unwrap_err();
    assert_eq!(failure.message, "OS::Heat::Delay maximum delay 3601s exceeds stack timeout.");
}
