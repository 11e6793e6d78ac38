//! What is written reads back, and what could not is refused.

use std::sync::Arc;

use rand::{Rng, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use settle_schema::{CredentialChange, testing::StoreFault, *};

use crate::fixtures::*;

#[tokio::test]
async fn each_key_names_its_records_once() {
    let (_database, store, root) = tree().await;
    let nested = child(&root, "nested");
    let resources = [resource(&root, "a"), resource(&root, "a"), resource(&nested, "a")];
    let other = resource(&root, "b");
    let points = [point(&root, Schedule::Blocked(2)), point(&nested, Schedule::Due(Timestamp(5)))];
    let proof = receipt(&root, PROJECT, "one");
    write(&store, root.id, |changes| {
        changes.stacks.inserted.push(nested.clone());
        changes.resources.inserted.extend(resources.iter().chain([&other]).cloned());
        changes.points.inserted.extend(points.clone());
        changes.receipts.push(proof.clone());
    })
    .await
    .unwrap();

    let read = async |keys: &[Key]| store.read(keys).await.unwrap();
    let stacks = [nested.id, root.id, nested.id, StackId::generate()].map(Key::Stack);
    assert_eq!(read(&stacks).await.stacks, [root.clone(), nested.clone()]);
    assert_eq!(read(&[Key::ResourcesNamed(root.id, "a".into())]).await.resources, resources[..2]);
    let overlapping = [Key::ResourcesOfStack(nested.id), Key::Resource(resources[2].id)];
    assert_eq!(read(&overlapping).await.resources, resources[2..]);
    assert_eq!(read(&[Key::Point(points[0].id)]).await.points, points[..1]);
    assert_eq!(read(&[Key::PointsOfStack(nested.id)]).await.points, points[1..]);

    let mut transaction = store.begin(root.id).await.unwrap();
    let request = Key::Receipt { project: PROJECT.into(), request: "one".into() };
    let rows = transaction.read(&[Key::PointsOfTree(root.id), request]).await.unwrap();
    assert_eq!((rows.points, rows.receipts), (points.to_vec(), vec![proof]));
    assert!(rows.stacks.is_empty() && rows.resources.is_empty() && rows.workers.is_empty());
}

#[tokio::test]
async fn updates_replace_records_and_removals_remove_them() {
    let (database, store, mut root) = tree().await;
    let mut stacks = [child(&root, "kept"), child(&root, "gone")];
    let mut resources = [resource(&root, "kept"), resource(&root, "gone")];
    let mut points = [point(&root, Schedule::Blocked(1)), point(&root, Schedule::Blocked(1))];
    write(&store, root.id, |changes| {
        changes.stacks.inserted.extend(stacks.clone());
        changes.resources.inserted.extend(resources.clone());
        changes.points.inserted.extend(points.clone());
    })
    .await
    .unwrap();

    (root.state, stacks[0].state) = (failed("root"), failed("nested"));
    resources[0].current = false;
    points[0].schedule = Schedule::Blocked(7);
    write(&store, root.id, |changes| {
        changes.stacks.updated.extend([root.clone(), stacks[0].clone()]);
        changes.stacks.removed.push(stacks[1].id);
        changes.resources.updated.push(resources[0].clone());
        changes.resources.removed.push(resources[1].id);
        changes.points.updated.push(points[0].clone());
        changes.points.removed.push(points[1].id);
    })
    .await
    .unwrap();

    let mut keys = vec![Key::ResourcesOfStack(root.id), Key::PointsOfTree(root.id)];
    keys.extend([root.id, stacks[0].id, stacks[1].id].map(Key::Stack));
    let rows = store.read(&keys).await.unwrap();
    assert_eq!(rows.stacks, [root, stacks[0].clone()]);
    assert_eq!(rows.resources, resources[..1]);
    assert_eq!(rows.points, points[..1]);
    assert_eq!(database.integers("SELECT COUNT(*) FROM stacks WHERE status = 'FAILED'").await, [2]);
    assert_eq!(database.integers("SELECT COUNT(*) FROM resources WHERE is_current").await, [0]);
    assert_eq!(database.integers("SELECT waiting FROM sync_points").await, [7]);
}

#[tokio::test]
async fn a_reason_of_a_megabyte_with_emoji_and_nul_is_stored() {
    let (_database, store, mut root) = tree().await;
    let reason = "💥\0'\"\\ no;\n".repeat(100_000);
    root.state = failed(&reason);
    let server = Resource { state: failed(&reason), ..resource(&root, "server") };
    let news = event(&root, 1, &reason);
    write(&store, root.id, |changes| {
        changes.stacks.updated.push(root.clone());
        changes.resources.inserted.push(server.clone());
        changes.events.push(news.clone());
    })
    .await
    .unwrap();

    let rows = store.read(&[Key::Stack(root.id), Key::Resource(server.id)]).await.unwrap();
    assert!(store.events(&all_events(root.id)).await.unwrap() == [news]);
    assert!(rows.stacks == [root] && rows.resources == [server]);
}

async fn round_trip(store: &Store, root: &Stack, value: Value) -> Result<Value, Error> {
    let holder = Resource { properties: map("value", value).into(), ..resource(root, "holder") };
    let key = Key::Resource(holder.id);
    write(store, root.id, |changes| changes.resources.inserted.push(holder)).await?;
    Ok(store.read(&[key]).await.unwrap().resources[0].properties["value"].clone())
}

#[tokio::test]
async fn numbers_and_the_order_of_keys_read_back_exactly() {
    let (_database, store, root) = tree().await;
    let mut random = StdRng::seed_from_u64(1);
    let mut floats: Vec<_> = (0..5000).map(|_| f64::from_bits(random.random())).collect();
    floats.retain(|float| float.is_finite());
    floats.extend([-0.0, 1.0, 0.1, f64::MAX, f64::MIN_POSITIVE, 5e-324]);
    let value = json!({"z": floats, "a": [u64::MAX, i64::MIN]});
    let back = round_trip(&store, &root, value.clone()).await.unwrap();
    assert!(serde_json::to_string(&back).unwrap() == serde_json::to_string(&value).unwrap());
}

#[tokio::test]
async fn a_value_is_refused_unless_it_would_read_back() {
    let (_database, store, root) = tree().await;
    let nested = |depth| (0..depth).fold(json!(0), |inner, _| Value::Object(map("in", inner)));
    // The record and its properties are two levels more.
    assert!(round_trip(&store, &root, nested(254)).await == Ok(nested(254)));
    for value in [nested(255), json!({"$serde_json::private::RawValue": 1})] {
        assert!(matches!(round_trip(&store, &root, value).await, Err(Error::Refused(_))));
    }
}

#[tokio::test]
async fn a_refused_commit_writes_nothing() {
    let (_database, store, root) = tree().await;
    let stranger = stack("stranger");
    let first = event(&root, 1, "first");
    write(&store, root.id, |changes| changes.events.push(first.clone())).await.unwrap();
    for spoiler in [event(&stranger, 2, "of another tree"), event(&root, 1, "at a taken position")]
    {
        let outcome = write(&store, root.id, |changes| {
            // More than one round, so that some of it has reached the database.
            let bulky =
                |_| Resource { state: failed(&"x".repeat(1 << 20)), ..resource(&root, "r") };
            changes.resources.inserted.extend((0..2).map(bulky));
            changes.events.push(spoiler);
            changes.credential = Some(CredentialChange::Set("token".into()));
        });
        assert!(matches!(outcome.await, Err(Error::Refused(_))));
    }
    assert!(store.read(&[Key::ResourcesOfStack(root.id)]).await.unwrap().resources.is_empty());
    assert_eq!(store.events(&all_events(root.id)).await.unwrap(), [first]);
    assert_eq!(store.begin(root.id).await.unwrap().revision(), 3);
}

#[tokio::test]
async fn a_credential_stays_until_it_is_replaced_or_forgotten() {
    let (_database, store, root) = tree().await;
    assert_eq!(store.credential(StackId::generate()).await, Ok(None));
    for (change, expected) in [
        (None, None),
        (Some(CredentialChange::Set("one".into())), Some("one")),
        (None, Some("one")),
        (Some(CredentialChange::Set("two".into())), Some("two")),
        (Some(CredentialChange::Remove), None),
    ] {
        write(&store, root.id, |changes| changes.credential = change).await.unwrap();
        assert_eq!(store.credential(root.id).await.unwrap().as_deref(), expected);
    }
}

#[tokio::test]
async fn injected_faults_write_and_answer_as_they_say() {
    let (_database, store, root) = tree().await;
    for (fault, transient, written) in [
        (StoreFault::Outage, true, 0),
        (StoreFault::Refuse, false, 0),
        (StoreFault::LoseReply, true, 1),
    ] {
        let faulty = store.with_faults(Arc::new(move |_, _, it| (!it.is_empty()).then_some(fault)));
        let outcome = write(&faulty, root.id, |it| it.events.push(event(&root, 1, ""))).await;
        assert_eq!(outcome.unwrap_err().is_transient(), transient);
        assert_eq!(store.events(&all_events(root.id)).await.unwrap().len(), written);
        write(&faulty, root.id, |_| {}).await.unwrap();
    }
}
