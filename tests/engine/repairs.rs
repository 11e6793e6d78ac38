//! Hand-overs that do not end, calls that come late, and tasks that die.

use std::{sync::Arc, time::Duration};

use settle_converge::{Dispatch, Engine, PointRef, Policy};
use settle_worker::{Placement, Role, Router, Settings, Worker};

use crate::{
    cloud::Mishap,
    rig::{Rig, hot, request, things, until},
};

fn holder_of_the_address(rig: &Rig) -> Vec<String> {
    let state = rig.cloud.state();
    state.objects.iter().filter(|(_, it)| it.address.is_some()).map(|(id, _)| id.clone()).collect()
}

#[tokio::test]
async fn a_failed_replacement_gives_the_address_back_before_the_stack_fails() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a address: x"])).await;
    let (old, cloud) = (rig.cloud.id_of("a"), rig.cloud.clone());
    let watched = old.clone();
    rig.on_commit(move |changes| {
        if changes.stacks.updated.iter().any(|stack| stack.state.failure().is_some()) {
            let state = &mut *cloud.state();
            let is_back = state.objects[&watched].address.is_some();
            state.violations.extend((!is_back).then(|| "FAILED came first".to_owned()));
        }
        None
    });
    for _ in 0..2 {
        rig.start_update(&things(&["a address: x, model: new, fail: true"]), Policy::DEFAULT).await;
        assert!(rig.ends("UPDATE_FAILED").await.contains("as asked"));
        assert_eq!(holder_of_the_address(&rig), [old.as_str()]);
    }
    rig.update(&things(&["a address: x"])).await;
    assert_eq!(rig.cloud.id_of("a"), old);
}

#[tokio::test]
async fn a_cancelled_replacement_gives_the_address_back() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a address: x"])).await;
    let old = rig.cloud.id_of("a");
    rig.cloud.hold("create a");
    rig.start_update(&things(&["a address: x, model: new"]), Policy::DEFAULT).await;
    rig.reaches("create a").await;
    rig.engine.cancel(&request(), "s", false).await.unwrap();
    rig.ends("UPDATE_FAILED").await;
    assert_eq!(holder_of_the_address(&rig), [old]);
    rig.delete().await;
}

#[tokio::test]
async fn an_update_that_arrives_after_a_newer_one_is_undone() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a value: first"])).await;
    rig.cloud.spoil("update a", Mishap::SlowRequest);
    rig.cloud.hold("send a");
    rig.start_update(&things(&["a value: second"]), Policy::DEFAULT).await;
    until("the slow request", || rig.cloud.state().mishaps.is_empty()).await;
    crate::crashes::rewrite_action(&rig, |point| {
        point.schedule = settle_schema::Schedule::Due(settle_schema::Timestamp(0));
    })
    .await;
    let _slow = rig.restart().await;
    rig.ends("UPDATE_COMPLETE").await;
    rig.update(&things(&["a value: third"])).await;
    rig.cloud.take_calls();

    rig.cloud.release("send a");
    until("the late call and its repair", || rig.cloud.state().calls.len() == 2).await;
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(rig.cloud.contents(), ["a=third"]);
}

struct Broken;

impl Dispatch for Broken {
    fn dispatch(&self, _: Vec<PointRef>) {
        panic!("the dispatcher has a bug");
    }
}

#[tokio::test]
async fn a_worker_whose_background_task_panics_has_died() {
    let mut rig = Rig::new().await;
    rig.worker = None;
    let spec = hot("resources: {pause: {type: OS::Heat::Delay, properties: {min_wait: 3}}}");
    rig.start_create(&spec, Policy::DEFAULT).await;
    let store = rig.engine.store().clone();
    let router = Router::new(store.clone(), Placement::Affinity);
    let engine = Engine::new(store, settle_openstack::catalog(), Arc::new(Broken), None);
    let worker = Worker::start(engine, &router, Role::Private, Settings::default()).await.unwrap();
    worker.serve_tree(rig.id);
    assert_eq!(tokio::time::timeout(Duration::from_secs(60), worker.died()).await, Ok("timer"));
}
