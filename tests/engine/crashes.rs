//! Workers that die or stall, and a database that loses replies or goes away.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use settle_converge::{
    Policy, Retry,
    transition::{self, Next, Report},
};
use settle_schema::{Changes, Key, Peer, Schedule, SyncPoint, WorkerId, testing::StoreFault};

use crate::{
    cloud::Mishap,
    rig::{Rig, hot, things, until, with},
};

async fn short_lease() -> Rig {
    Rig::with(|settings| settings.lease = Duration::from_secs(1)).await
}

/// Rewrites the point whose action has begun, as if other processes had been at it.
pub(crate) async fn rewrite_action(rig: &Rig, change: impl FnOnce(&mut SyncPoint)) {
    let transaction = rig.engine.store().begin(rig.id).await.unwrap();
    let mut point = rig.audit().points.values().find(|p| p.begun.is_some()).unwrap().clone();
    change(&mut point);
    let mut changes = Changes::default();
    changes.points.updated.push(point);
    transaction.commit(&changes).await.unwrap();
}

#[tokio::test]
async fn a_dead_workers_wait_is_resumed_from_the_database_alone() {
    let mut rig = short_lease().await;
    rig.cloud.hold("create a");
    let child = things(&["a", "b uses: [@a]"]);
    let spec = with(hot("resources: {child: {type: child.yaml}}"), "child.yaml", child);
    rig.start_create(&spec, Policy::default()).await;
    rig.reaches("create a").await;
    drop(rig.restart().await);
    rig.cloud.release("create a");
    rig.ends("CREATE_COMPLETE").await;
    assert_eq!(rig.cloud.take_calls(), ["create a", "create b"]);
}

#[tokio::test]
async fn a_worker_that_is_full_of_one_tree_makes_room_for_that_tree_s_orphans() {
    let mut rig = short_lease().await;
    rig.settings.slots = 2;
    rig.restart().await.unwrap().shutdown().await;
    let names = ["a", "b", "c", "d"];
    names.iter().for_each(|name| rig.cloud.hold(&format!("create {name}")));
    rig.start_create(&things(&names), Policy::default()).await;
    until("one full worker", || rig.cloud.contents().len() >= 2).await;
    let first_worker = rig.restart().await.unwrap();
    until("two full workers", || rig.cloud.contents().len() == 4).await;
    let dead = Schedule::Claimed(first_worker.id());
    drop(first_worker);
    until("the takeover", || rig.audit().points.values().all(|it| it.schedule != dead)).await;
    rig.cloud.state().held.clear();
    rig.ends("CREATE_COMPLETE").await;
    assert_eq!(rig.cloud.take_calls().len(), 4);
}

#[tokio::test]
async fn an_object_made_just_before_a_crash_is_found() {
    let mut rig = short_lease().await;
    rig.cloud.spoil("create a", Mishap::SlowReply);
    rig.cloud.hold("answer a");
    rig.start_create(&things(&["a"]), Policy::default()).await;
    until("a made", || rig.cloud.contents() == ["a="]).await;
    drop(rig.restart().await);
    rig.ends("CREATE_COMPLETE").await;
    assert_eq!(rig.cloud.take_calls(), ["create a"]);
}

#[tokio::test]
async fn an_object_made_just_before_a_crash_is_found_by_a_delete() {
    let mut rig = short_lease().await;
    rig.cloud.spoil("create a", Mishap::SlowReply);
    rig.cloud.hold("answer a");
    rig.start_create(&things(&["a"]), Policy::default()).await;
    until("a made", || rig.cloud.contents() == ["a="]).await;
    rig.worker = None;
    rig.start_delete().await;
    rig.restart().await;
    rig.ends_deleted().await;
}

#[tokio::test]
async fn what_a_worker_makes_after_losing_its_claim_is_deleted() {
    let mut rig = Rig::new().await;
    rig.cloud.spoil("create a", Mishap::SlowRequest);
    rig.cloud.hold("send a");
    rig.start_create(&things(&["a"]), Policy::default()).await;
    until("the first call", || rig.cloud.state().mishaps.is_empty()).await;
    rewrite_action(&rig, |point| point.schedule = Schedule::Claimed(WorkerId::generate())).await;
    rig.ends("CREATE_COMPLETE").await;
    let recorded = rig.cloud.id_of("a");

    rig.cloud.release("send a");
    until("the duplicate gone", || rig.cloud.state().calls == ["create a", "create a", "delete a"])
        .await;
    assert_eq!(rig.cloud.id_of("a"), recorded);
    assert_eq!(rig.resource("a").await.object.physical_id, Some(recorded));
}

#[tokio::test]
async fn a_living_workers_claim_is_not_taken() {
    let mut rig = Rig::new().await;
    rig.cloud.hold("create a");
    rig.start_create(&things(&["a"]), Policy::default()).await;
    rig.reaches("create a").await;
    let id = rig.audit().points.values().find(|point| point.begun.is_some()).unwrap().id;
    let claim =
        |tree: &mut settle_converge::Tree<'_>| transition::claim(tree, id, WorkerId::generate());
    assert!(rig.engine.transact(rig.id, Retry::Brief, claim).await.unwrap().value.is_none());
}

#[tokio::test]
async fn a_wake_that_arrives_during_a_step_is_not_lost_when_the_step_parks() {
    let mut rig = Rig::new().await;
    rig.cloud.hold("create a");
    rig.start_create(&things(&["a"]), Policy::default()).await;
    rig.reaches("create a").await;
    rig.worker = None;
    rewrite_action(&rig, |point| point.woken = true).await;
    let point = Arc::new(rig.audit().points.values().find(|p| p.begun.is_some()).unwrap().clone());
    let next = Next::Park { pause: Duration::from_secs(600), on: None };
    let report = Report { point, intent: None, learned: None, acted: None, next };
    let parked =
        rig.engine.transact(rig.id, Retry::Brief, |tree| transition::report(tree, &report));
    let parked = parked.await.unwrap();
    assert_eq!((parked.ready.len(), parked.parked.len()), (1, 0));
}

#[tokio::test]
async fn a_point_whose_workers_keep_dying_backs_off_and_then_fails() {
    let mut rig = Rig::new().await;
    rig.cloud.hold("create a");
    rig.start_create(&things(&["a"]), Policy::default()).await;
    rig.reaches("create a").await;
    let orphan = |deaths| {
        move |point: &mut SyncPoint| {
            (point.schedule, point.deaths) = (Schedule::Claimed(WorkerId::generate()), deaths);
        }
    };
    rewrite_action(&rig, orphan(8)).await;
    let pauses =
        |point: &SyncPoint| point.deaths == 9 && matches!(point.schedule, Schedule::Due(_));
    until("the pause", || rig.audit().points.values().any(pauses)).await;
    rewrite_action(&rig, orphan(9)).await;
    let reason = rig.ends("CREATE_FAILED").await;
    assert!(
        reason.ends_with("WorkerLost: resources.a: 10 workers in a row died while working on this")
    );
    rig.delete().await;
}

#[tokio::test]
async fn a_worker_that_shuts_down_hands_over_without_its_lease_running_out() {
    let mut rig = Rig::with(|settings| settings.lease = Duration::from_secs(3600)).await;
    rig.cloud.hold("create a");
    rig.start_create(&things(&["a", "b uses: [@a]"]), Policy::default()).await;
    rig.reaches("create a").await;
    rig.restart().await.unwrap().shutdown().await;
    rig.cloud.release("create a");
    rig.ends("CREATE_COMPLETE").await;
}

#[tokio::test]
async fn losing_the_reply_to_any_one_commit_changes_nothing() {
    let spec = with(
        hot("resources: {child: {type: child.yaml}}"),
        "child.yaml",
        things(&["a", "b uses: [@a]"]),
    );
    let mut rig = short_lease().await;
    for victim in 0.. {
        let commits = Arc::new(AtomicUsize::new(0));
        let counter = commits.clone();
        rig.on_commit(move |_| {
            (counter.fetch_add(1, Ordering::Relaxed) == victim).then_some(StoreFault::LoseReply)
        });
        rig.create(&spec).await;
        assert_eq!(rig.events().await.len(), 4, "commit {victim}");
        rig.delete().await;
        let calls = ["create a", "create b", "delete b", "delete a"];
        assert_eq!(rig.cloud.take_calls(), calls, "commit {victim}");
        if commits.load(Ordering::Relaxed) <= victim {
            assert!(victim > 6);
            break;
        }
    }
}

#[tokio::test]
async fn a_database_outage_only_delays() {
    let mut rig = Rig::new().await;
    rig.cloud.hold("create a");
    rig.start_create(&things(&["a", "b uses: [@a]"]), Policy::default()).await;
    rig.reaches("create a").await;
    let mut refusals = 0..7;
    rig.on_commit(move |_| refusals.next().map(|_| StoreFault::Outage));
    rig.database.disconnect_all().await;
    rig.cloud.release("create a");
    rig.ends("CREATE_COMPLETE").await;
    assert_eq!(rig.cloud.take_calls(), ["create a", "create b"]);
}

#[tokio::test]
async fn a_worker_that_cannot_renew_its_lease_makes_no_calls_until_it_can() {
    let mut rig = short_lease().await;
    rig.cloud.hold("create a");
    rig.start_create(&things(&["a"]), Policy::default()).await;
    rig.reaches("create a").await;
    rig.database.execute("ALTER TABLE workers RENAME TO away").await;
    // That nothing happens is no condition to wait on, so this waits out the lease.
    tokio::time::sleep(rig.settings.lease * 2).await;
    rig.cloud.release("create a");
    tokio::time::sleep(rig.settings.lease / 2).await;
    assert_eq!(rig.resource("a").await.state.to_string(), "CREATE_IN_PROGRESS");
    rig.database.execute("ALTER TABLE away RENAME TO workers").await;
    rig.ends("CREATE_COMPLETE").await;
}

#[tokio::test]
async fn only_a_worker_that_has_renewed_for_a_whole_lease_declares_another_dead() {
    let mut rig = short_lease().await;
    rig.worker.take().unwrap().shutdown().await;
    let (store, dead) = (rig.engine.store().clone(), WorkerId::generate());
    let mut expired = store.heartbeat(Peer { id: dead, address: None }, Duration::from_secs(1));
    expired.renew().await.unwrap();
    rig.database.execute("UPDATE workers SET expires_at = 0").await;

    let started = store.now().await.unwrap();
    rig.restart().await;
    while !store.read(&[Key::Worker(dead)]).await.unwrap().workers.is_empty() {
        assert!(store.now().await.unwrap().since(started) < Duration::from_secs(60));
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    assert!(store.now().await.unwrap().since(started) >= rig.settings.lease);
}
