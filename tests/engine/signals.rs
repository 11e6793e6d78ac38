//! Signals that a resource keeps.

use std::sync::{
    Arc, Once,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use serde_json::json;
use settle_converge::{Error, Policy};
use settle_schema::testing::StoreFault;
use settle_worker::Stage;
use tokio::{runtime::Handle, task::block_in_place};

use crate::rig::{Rig, hot, request, things};

#[tokio::test]
async fn a_signal_wakes_its_resource_and_counts_once_when_its_reply_is_lost() {
    let mut rig = Rig::new().await;
    rig.start_create(&things(&["a value: listens"]), Policy::default()).await;
    rig.reaches("signal").await;
    let mut once = Some(StoreFault::LoseReply);
    rig.on_commit(move |changes| once.take_if(|_| !changes.receipts.is_empty()));
    rig.signal("a", json!({"n": 1})).await.unwrap();
    rig.ends("CREATE_COMPLETE").await;
    assert_eq!(json!(rig.resource("a").await.inbox), json!({"heard": {"n": 1}}));
    assert_eq!(rig.events().await.iter().filter(|line| line.contains("SIGNAL")).count(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_update_that_has_read_a_resource_does_not_overwrite_a_later_signal() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a value: 1"])).await;
    let (engine, stack, sent) = (rig.engine.clone(), rig.stack().await, Once::new());
    // Its tasks now go nowhere, and the sweep's are checked outside the lock.
    let deaf = rig.engine.clone();
    rig.restart().await.unwrap().shutdown().await;
    rig.on_stage(move |stage, _| {
        let signal =
            async { engine.signal(&request(), &stack, "a", &json!("late")).await.unwrap() };
        if stage == Stage::Evaluate {
            sent.call_once(|| block_in_place(|| Handle::current().block_on(signal)));
        }
        Ok(())
    });
    deaf.update(&request(), "s", &things(&["a value: 2"]), Policy::DEFAULT, false).await.unwrap();
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(rig.resource("a").await.inbox["heard"], "late");
}

#[tokio::test]
async fn a_signal_that_nobody_takes_is_refused() {
    let mut rig = Rig::new().await;
    rig.create(&hot("resources: {v: {type: OS::Heat::Value, properties: {value: 1}}}")).await;
    let refused = rig.signal("v", json!(null)).await;
    assert!(matches!(refused, Err(Error::Refused(it)) if it.kind == "ResourceActionNotSupported"));
}

#[tokio::test]
async fn a_guests_signal_outlasts_an_outage_that_a_users_request_does_not() {
    let mut rig = Rig::new().await;
    rig.start_create(&things(&["a value: listens"]), Policy::default()).await;
    rig.reaches("signal").await;
    let token = rig.engine.store().keyring().guest_token(rig.resource("a").await.id, "signal");
    let pass = rig.engine.signal_grant(&token, None).unwrap();
    let away = Arc::new(AtomicBool::new(true));
    let is_away = away.clone();
    rig.on_commit(move |_| is_away.load(Relaxed).then_some(StoreFault::Outage));

    let details = json!("from the guest");
    let user = async {
        let refused = rig.signal("a", json!("from a user")).await;
        assert!(matches!(refused, Err(Error::Unavailable(_))), "{refused:?}");
        away.store(false, Relaxed);
    };
    assert!(tokio::join!(rig.engine.guest_signal(pass, &details), user).0.unwrap());
    rig.ends("CREATE_COMPLETE").await;
    assert_eq!(rig.resource("a").await.inbox["heard"], details);
}
