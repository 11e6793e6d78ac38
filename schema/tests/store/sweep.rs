//! The backlog and heartbeats.

use std::time::{Duration, SystemTime};

use settle_schema::*;

use crate::fixtures::*;

const HOUR: Duration = Duration::from_secs(3600);

fn peer(address: Option<&str>) -> Peer {
    Peer { id: WorkerId::generate(), address: address.map(Into::into) }
}

#[tokio::test]
async fn the_clock_counts_milliseconds_since_the_epoch() {
    let (_database, store, _) = tree().await;
    let now = SystemTime::from(store.now().await.unwrap());
    let minute = Duration::from_secs(60);
    assert!(SystemTime::now() - minute < now && now < SystemTime::now() + minute);
}

#[tokio::test]
async fn the_backlog_has_the_due_points_oldest_first_and_the_next_due_time() {
    let (database, store, root) = tree().await;
    assert_eq!(store.backlog(None, 9).await, Ok(Backlog::default()));
    let other = stack("other");
    plant(&store, &other).await.unwrap();
    let now = store.now().await.unwrap();
    let due = |stack, secs: i64| point(stack, Schedule::Due(Timestamp(now.0 + secs * 1000)));
    let ours =
        [due(&root, -1), due(&root, -30), due(&root, 7200), point(&root, Schedule::Blocked(1))];
    let theirs = [due(&other, -20), due(&other, 3600)];
    write(&store, root.id, |changes| changes.points.inserted.extend(ours.clone())).await.unwrap();
    write(&store, other.id, |changes| changes.points.inserted.extend(theirs.clone()))
        .await
        .unwrap();
    // The sweep must not need them.
    database.execute("UPDATE sync_points SET body = id").await;

    let ids = |backlog: &Backlog| Vec::from_iter(backlog.due.iter().map(|it| (it.root, it.id)));
    let all = store.backlog(None, 2).await.unwrap();
    assert_eq!(ids(&all), [(root.id, ours[1].id), (other.id, theirs[0].id)]);
    assert_eq!(all.due[0].overdue - all.due[1].overdue, Duration::from_secs(10));
    assert!(all.orphaned.is_empty());

    let one = store.backlog(Some(root.id), 9).await.unwrap();
    assert_eq!(ids(&one), [(root.id, ours[1].id), (root.id, ours[0].id)]);
}

#[tokio::test]
async fn claims_are_orphaned_when_their_holder_is_evicted_or_retires() {
    let (database, store, root) = tree().await;
    let (dead, alive) = (peer(None), peer(Some("http://127.0.0.1:1")));
    let mut beats = [&dead, &alive].map(|peer| store.heartbeat(peer.clone(), HOUR));
    assert_eq!(beats[0].renew().await, Ok(false));
    assert_eq!(store.peers().await, Ok(vec![dead.clone()]));
    database.execute("UPDATE workers SET expires_at = expires_at - 3600001").await;
    assert_eq!(beats[1].renew().await, Ok(false));
    assert_eq!(store.peers().await, Ok(vec![alive.clone()]));

    let mut points = [(); 2].map(|()| point(&root, Schedule::Due(Timestamp(0))));
    write(&store, root.id, |changes| changes.points.inserted.extend(points.clone())).await.unwrap();
    points[0].schedule = Schedule::Claimed(dead.id);
    points[1].schedule = Schedule::Claimed(alive.id);
    write(&store, root.id, |changes| changes.points.updated.extend(points.clone())).await.unwrap();
    assert_eq!(store.claims_of(alive.id).await, Ok(vec![(root.id, points[1].id)]));

    // To expire is not yet to be evicted.
    let keys = [Key::Worker(dead.id), Key::Worker(alive.id)];
    assert_eq!(store.read(&keys).await.unwrap().workers, [dead.id, alive.id]);
    assert_eq!(store.backlog(None, 9).await, Ok(Backlog::default()));

    assert_eq!(beats[1].evict_expired().await, Ok(1));
    assert_eq!(store.read(&keys).await.unwrap().workers, [alive.id]);
    let orphans = async |tree, limit| store.backlog(tree, limit).await.unwrap().orphaned;
    assert_eq!(orphans(Some(root.id), 9).await, [(root.id, points[0].id)]);
    assert_eq!(orphans(Some(StackId::generate()), 9).await, []);

    let [mut evicted, survivor] = beats;
    survivor.retire().await.unwrap();
    assert_eq!((orphans(None, 9).await.len(), orphans(None, 1).await.len()), (2, 1));
    assert_eq!((evicted.renew().await, evicted.renew().await), (Ok(false), Ok(true)));
}

#[tokio::test]
async fn a_renewal_extends_the_lease_also_after_a_lost_connection() {
    let (database, store, _) = tree().await;
    let me = peer(None);
    let mut heartbeat = store.heartbeat(me.clone(), HOUR);
    assert_eq!(heartbeat.renew().await, Ok(false));
    database.execute("UPDATE workers SET expires_at = 0").await;
    database.disconnect_all().await;
    eventually(async || heartbeat.renew().await == Ok(true)).await;
    assert_eq!(store.peers().await, Ok(vec![me]));
}

#[tokio::test]
async fn a_heartbeat_needs_no_help_from_the_runtime_that_opened_the_store() {
    let (_database, store, _) = tree().await;
    let mut heartbeat = store.heartbeat(peer(None), HOUR);
    let thread = std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async { (heartbeat.renew().await, heartbeat.renew().await) })
    });
    // This blocks the test's only thread.
    assert_eq!(thread.join().unwrap(), (Ok(false), Ok(true)));
}
