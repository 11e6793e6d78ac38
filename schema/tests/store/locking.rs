//! The tree's lock: what it orders, and every way in which it is freed.

use std::time::Duration;

use futures::{FutureExt, future::join_all};
use settle_schema::{testing::TestDatabase, *};

use crate::fixtures::*;

async fn open_with(database: &TestDatabase, connections: usize, idle_secs: u64) -> Store {
    let options = Options { connections, idle_in_transaction: Duration::from_secs(idle_secs) };
    Store::open(database.url(), TestDatabase::keys(), options).await.unwrap()
}

#[tokio::test]
async fn only_a_commit_makes_a_tree_or_raises_its_revision() {
    let (_database, store, _) = tree().await;
    let root = StackId::generate();
    assert_eq!(store.begin(root).await.err(), Some(Error::NoSuchTree));
    store.begin_new(root).await.unwrap().rollback().await;
    assert_eq!(store.begin(root).await.err(), Some(Error::NoSuchTree));

    for expected in [1, 2] {
        let transaction = store.begin_new(root).await.unwrap();
        assert_eq!(transaction.revision(), expected);
        transaction.commit(&Changes::default()).await.unwrap();
    }
    store.begin(root).await.unwrap().rollback().await;
    assert_eq!(store.begin(root).await.unwrap().revision(), 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn writers_lose_no_update_and_no_event_appears_behind_a_reader() {
    const WRITERS: usize = 8;
    const TURNS: usize = 15;
    let (database, store, root) = tree().await;
    let stores = [store.clone(), database.open().await];
    let writers = (0..WRITERS).map(|n| {
        let (store, root) = (stores[n % 2].clone(), root.id);
        tokio::spawn(async move {
            for _ in 0..TURNS {
                let mut transaction = store.begin(root).await.unwrap();
                let mut stack =
                    transaction.read(&[Key::Stack(root)]).await.unwrap().stacks.remove(0);
                stack.timeout_secs += 1;
                let position = Position::before(transaction.revision()).next();
                let news = event(&stack, position.0, &stack.timeout_secs.to_string());
                let mut changes = Changes::default();
                changes.events.push(Event { time: transaction.now(), ..news });
                changes.stacks.updated.push(stack);
                transaction.commit(&changes).await.unwrap();
            }
        })
    });
    let writers: Vec<_> = writers.collect();

    let mut seen: Vec<Event> = Vec::new();
    eventually(async || {
        let done = writers.iter().all(|writer| writer.is_finished());
        let query = EventQuery { after: seen.last().map(|it| it.position), ..all_events(root.id) };
        seen.extend(store.events(&query).await.unwrap());
        done
    })
    .await;
    join_all(writers).await.into_iter().for_each(Result::unwrap);
    let counts: Vec<usize> = seen.iter().map(|event| event.reason.parse().unwrap()).collect();
    assert_eq!(counts, Vec::from_iter(3601..=3600 + WRITERS * TURNS));
    assert!(seen.is_sorted_by_key(|event| event.time));
}

#[tokio::test]
async fn no_transaction_begins_if_its_lock_fails() {
    let (database, store, root) = tree().await;
    let obstacle = if is_on(&database, "sqlite") {
        "CREATE TRIGGER stop BEFORE UPDATE ON trees BEGIN SELECT RAISE(ABORT, 'stop'); END"
    } else {
        "ALTER TABLE trees ADD CONSTRAINT stop CHECK (revision = 1)"
    };
    database.execute(obstacle).await;
    let begun = store.begin(root.id).await;
    assert!(matches!(&begun, Err(Error::Refused(why)) if why.contains("stop")), "{begun:?}");
}

#[tokio::test]
async fn the_time_is_read_after_the_wait_for_the_lock() {
    let (database, store, root) = tree().await;
    let other = database.open().await;
    write(&other, root.id, |_| {}).await.unwrap();
    let holder = open_with(&database, 2, 3600).await.begin(root.id).await.unwrap();
    let waiter = tokio::spawn(async move { other.begin(root.id).await.unwrap().now() });
    let release = holder.now() + Duration::from_millis(200);
    eventually(async || store.now().await.unwrap() >= release).await;
    holder.rollback().await;
    assert!(waiter.await.unwrap() >= release);
}

#[tokio::test]
async fn dropping_a_transaction_or_its_future_frees_the_lock() {
    let (database, other, root) = tree().await;
    // No idle limit comes to the rescue.
    let store = open_with(&database, 2, 3600).await;
    let revision = async || other.begin(root.id).await.unwrap().revision();

    drop(store.begin(root.id).await.unwrap());
    assert_eq!(revision().await, 2);

    // An answer may come at once, and then there is no future left to drop.
    let mut transaction = store.begin(root.id).await.unwrap();
    while transaction.read(&[Key::Stack(root.id)]).now_or_never().is_some() {}
    assert_eq!(revision().await, 2);
    assert!(transaction.commit(&Changes::default()).await.unwrap_err().is_transient());

    let holder = other.begin(root.id).await.unwrap();
    let impatient = tokio::time::timeout(Duration::from_millis(50), store.begin(root.id));
    assert!(impatient.await.is_err());
    holder.rollback().await;
    assert_eq!(revision().await, 2);

    let _ = store.begin(root.id).await.unwrap().commit(&Changes::default()).now_or_never();
    assert!([2, 3].contains(&revision().await));
    write(&store, root.id, |_| {}).await.unwrap();
}

#[tokio::test]
async fn a_server_cuts_off_an_idle_transaction_and_sqlite_lets_it_commit() {
    let (database, store, root) = tree().await;
    let paused = open_with(&database, 2, 1).await.begin(root.id).await.unwrap();
    let mut changes = Changes::default();
    changes.events.push(event(&root, 1, "late"));

    if is_on(&database, "sqlite") {
        let limit = paused.now() + Duration::from_millis(1100);
        eventually(async || store.now().await.unwrap() > limit).await;
        assert_eq!(paused.commit(&changes).await, Ok(()));
    } else {
        write(&store, root.id, |_| {}).await.unwrap();
        assert!(paused.commit(&changes).await.unwrap_err().is_transient());
        assert_eq!(store.events(&all_events(root.id)).await, Ok(Vec::new()));
    }
}

#[tokio::test]
async fn those_who_wait_for_a_lock_starve_neither_reads_nor_each_other() {
    let (database, _, root) = tree().await;
    let store = open_with(&database, 2, 3600).await;
    let turn = async || {
        let transaction = store.begin(root.id).await.unwrap();
        assert_eq!(store.credential(root.id).await, Ok(None));
        transaction.commit(&Changes::default()).await.unwrap();
    };
    join_all((0..20).map(|_| turn())).await;
    assert_eq!(store.begin(root.id).await.unwrap().revision(), 22);
}

#[tokio::test]
async fn connections_that_died_in_the_pool_are_replaced_unnoticed() {
    let (database, store, root) = tree().await;
    let use_many = async || {
        for outcome in join_all((0..4).map(|_| write(&store, root.id, |_| {}))).await {
            assert_eq!(outcome, Ok(()));
        }
        for found in join_all((0..4).map(|_| store.stack_named(PROJECT, "root"))).await {
            assert_eq!(found, Ok(Some(root.clone())));
        }
    };
    use_many().await;
    database.disconnect_all().await;
    use_many().await;
}
