//! Batches, records and contents that outgrow a statement or a packet.

use std::{sync::Arc, time::Duration};

use settle_schema::{testing::TestDatabase, *};

use crate::fixtures::*;

/// A busy debug build can take longer to seal this much than a transaction may usually sit idle.
async fn patient_tree() -> (TestDatabase, Store, Stack) {
    let (database, _, root) = tree().await;
    let options = Options { idle_in_transaction: Duration::from_secs(120), ..Options::default() };
    let store = Store::open(database.url(), TestDatabase::keys(), options).await.unwrap();
    (database, store, root)
}

#[tokio::test]
async fn fifty_thousand_records_are_inserted_updated_read_and_removed_at_once() {
    let (database, store, root) = patient_tree().await;
    let mut changes = Changes::default();
    changes.points.inserted.extend((0..50_000).map(|_| point(&root, Schedule::Blocked(1))));
    store.begin(root.id).await.unwrap().commit(&changes).await.unwrap();

    changes.points.updated = std::mem::take(&mut changes.points.inserted);
    changes.points.updated.iter_mut().for_each(|point| point.epoch = 1);
    store.begin(root.id).await.unwrap().commit(&changes).await.unwrap();

    let expected = std::mem::take(&mut changes.points.updated);
    let keys: Vec<_> = expected.iter().map(|point| Key::Point(point.id)).collect();
    changes.points.removed.extend(expected.iter().map(|point| point.id));
    let mut transaction = store.begin(root.id).await.unwrap();
    let rows = transaction.read(&keys).await.unwrap();
    transaction.commit(&changes).await.unwrap();
    assert!(rows.points == expected);
    assert_eq!(database.integers("SELECT COUNT(*) FROM sync_points").await, [0]);
}

#[tokio::test]
async fn batches_of_every_awkward_size_are_whole() {
    let (_database, store, root) = patient_tree().await;
    for size in [1, 2, 4, 5, 255, 256, 257, 513] {
        let batch: Vec<_> = (0..size).map(|n| resource(&root, &format!("{size}.{n}"))).collect();
        write(&store, root.id, |changes| changes.resources.inserted = batch.clone()).await.unwrap();
        let names = batch.iter().map(|it| Key::ResourcesNamed(root.id, it.name.clone()));
        assert!(store.read(&names.collect::<Vec<_>>()).await.unwrap().resources == batch);
    }
}

#[tokio::test]
async fn records_up_to_the_limit_are_stored_and_larger_ones_refused() {
    let (_database, store, root) = patient_tree().await;
    let reason = "x".repeat((15 << 20) - 1000);
    // Together they are more than a packet.
    let events = [event(&root, 1, &reason), event(&root, 2, &reason[..2 << 20])];
    write(&store, root.id, |changes| changes.events.extend(events.clone())).await.unwrap();
    assert!(store.events(&all_events(root.id)).await.unwrap() == events);

    let larger = event(&root, 3, &"x".repeat(15 << 20));
    let error = write(&store, root.id, |changes| changes.events.push(larger)).await.unwrap_err();
    assert!(matches!(&error, Error::Refused(why) if why.contains("15 MiB")), "{error}");
}

#[tokio::test]
async fn contents_of_any_size_are_kept_once_for_each_tree() {
    let (database, store, root) = patient_tree().await;
    // Characters straddle the parts, and no two parts are alike.
    let huge: String = (0..65).map(|n| format!("{n}{}", "€".repeat(349_000))).collect();
    assert!(huge.len() > 64 << 20);
    let texts: [Arc<str>; 3] = ["".into(), "small\0".into(), huge.into()];
    let contents = texts.map(|text| (store.keyring().digest(text.as_bytes()), text));
    let digests = [contents[0].0, contents[1].0, contents[2].0, Digest([0; 32])];
    for _ in 0..2 {
        let twice = contents.iter().chain(&contents).cloned();
        write(&store, root.id, |changes| changes.contents.extend(twice)).await.unwrap();
    }
    assert!(store.content(root.id, &digests).await.unwrap() == contents.clone().into());

    let other = stack("other");
    plant(&store, &other).await.unwrap();
    write(&store, other.id, |changes| changes.contents.push(contents[1].clone())).await.unwrap();
    assert!(store.content(other.id, &digests).await.unwrap() == [contents[1].clone()].into());

    database.execute("DELETE FROM contents WHERE part = 7").await;
    assert!(matches!(store.content(root.id, &digests).await.err(), Some(Error::Corrupt(_))));
}
