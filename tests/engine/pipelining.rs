//! Pipelined checks, which run before their claim is committed.

use std::sync::{Arc, Mutex};

use settle_converge::{Policy, Spec};
use settle_schema::{Phase, Schedule, Work, testing::StoreFault};
use settle_worker::Stage;

use crate::rig::{Rig, hot, request, things, until};

const LINKS: usize = 200;

fn chain(first: &str) -> Spec {
    let link = |at| match at {
        0 => format!("  r0: {{type: OS::Heat::Value, properties: {{value: {first}}}}}\n"),
        _ => format!(
            "  r{at}: {{type: OS::Heat::Value, properties: {{value: {{get_attr: [r{}, value]}}}}}}\n",
            at - 1
        ),
    };
    let links: String = (0..LINKS).map(link).collect();
    hot(&format!(
        "resources:\n{links}outputs: {{last: {{value: {{get_attr: [r{}, value]}}}}}}",
        LINKS - 1
    ))
}

#[tokio::test]
async fn a_chain_without_effects_shares_commits_and_keeps_its_order() {
    let mut rig = Rig::with(|settings| settings.sweep = None).await;
    rig.create(&chain("one")).await;
    rig.update(&chain("two")).await;
    assert_eq!(rig.output("last").await, "two");
    assert!(rig.audit().commits < LINKS);
    let steps = (0..LINKS)
        .flat_map(|at| ["IN_PROGRESS", "COMPLETE"].map(|phase| format!("r{at} CREATE_{phase}")));
    assert_eq!(rig.events().await[1..=2 * LINKS], Vec::from_iter(steps));
}

#[tokio::test]
async fn a_pipelined_intent_has_no_effect_until_it_is_committed() {
    let mut rig = Rig::new().await;
    let (cloud, refused) = (rig.cloud.clone(), Arc::new(Mutex::new(Vec::new())));
    let calls = refused.clone();
    rig.on_commit(move |changes| {
        let creates = changes
            .points
            .updated
            .iter()
            .flat_map(|point| &point.begun)
            .any(|it| it.work == Work::Create);
        let mut calls = calls.lock().unwrap();
        (creates && calls.len() < 3)
            .then(|| calls.push(cloud.state().calls.len()))
            .map(|()| StoreFault::Outage)
    });
    rig.create(&things(&["a", "b uses: [@a]"])).await;
    assert_eq!(*refused.lock().unwrap(), [0; 3]);
    assert_eq!(rig.cloud.take_calls(), ["create a", "create b"]);
}

#[tokio::test]
async fn a_result_is_not_blamed_for_a_refusal_of_what_was_pipelined_with_it() {
    let mut rig = Rig::with(|settings| settings.sweep = None).await;
    let refusals = Arc::new(Mutex::new(0));
    let count = refusals.clone();
    rig.on_commit(move |changes| {
        let has = |name, phase| {
            changes
                .events
                .iter()
                .any(|it| it.resource.as_deref() == Some(name) && it.phase == phase)
        };
        let both = has("a", Phase::Complete) && has("b", Phase::InProgress);
        *count.lock().unwrap() += usize::from(both);
        both.then_some(StoreFault::Refuse)
    });
    rig.create(&things(&["a", "b uses: [@a]"])).await;
    assert_eq!(*refusals.lock().unwrap(), 1);
    assert_eq!(rig.cloud.take_calls(), ["create a", "create b"]);
}

#[tokio::test]
async fn a_point_that_the_sweep_brings_is_claimed_before_it_is_checked() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a value: 1"])).await;
    let deaf = rig.engine.clone();
    rig.restart().await.unwrap().shutdown().await;
    let story = Arc::new(Mutex::new(Vec::new()));
    let (claims, checks) = (story.clone(), story.clone());
    rig.on_commit(move |changes| {
        let claimed =
            changes.points.updated.iter().any(|it| matches!(it.schedule, Schedule::Claimed(_)));
        claims.lock().unwrap().extend(claimed.then_some("claimed"));
        None
    });
    rig.on_stage(move |stage, _| {
        checks.lock().unwrap().extend((stage == Stage::Load).then_some("checked"));
        Ok(())
    });
    deaf.update(&request(), "s", &things(&["a value: 2"]), Policy::DEFAULT, false).await.unwrap();
    until("a check", || story.lock().unwrap().contains(&"checked")).await;
    assert_eq!(story.lock().unwrap()[..2], ["claimed", "checked"]);
    rig.ends("UPDATE_COMPLETE").await;
}

#[tokio::test]
async fn a_full_worker_fills_a_slot_in_the_commit_that_frees_it_and_loses_no_task_if_that_fails() {
    let mut rig = Rig::with(|settings| (settings.slots, settings.sweep) = (1, None)).await;
    let mut commits = 0;
    rig.on_commit(move |_| {
        commits += 1;
        (commits == 10).then_some(StoreFault::Refuse)
    });
    let names: Vec<_> = (0..40).map(|n| format!("r{n}")).collect();
    rig.create(&things(&names.iter().map(String::as_str).collect::<Vec<_>>())).await;
    assert_eq!(rig.cloud.contents().len(), 40);
    assert!(rig.audit().commits < 60, "a claim and a result for each would take 80");
}
