//! Listings: their filters, order and pages.

use settle_schema::*;

use crate::fixtures::*;

#[tokio::test]
async fn stacks_are_listed_newest_first() {
    let (_database, store, root) = tree().await;
    let nested = child(&root, "nested");
    write(&store, root.id, |changes| changes.stacks.inserted.push(nested.clone())).await.unwrap();
    let deleted = Stack { deleted_at: Some(Timestamp(5)), ..stack("deleted") };
    let foreign = Stack { project: "elsewhere".into(), ..stack("foreign") };
    let newest = stack("newest");
    for stack in [&deleted, &foreign, &newest] {
        plant(&store, stack).await.unwrap();
    }

    for (nested, deleted, before, limit, expected) in [
        (false, false, None, 9, "newest root"),
        (true, false, None, 9, "newest nested root"),
        (false, true, None, 9, "newest deleted root"),
        (true, true, None, 3, "newest deleted nested"),
        (true, true, Some(deleted.id), 9, "nested root"),
        (true, true, None, 0, ""),
    ] {
        let query = StackQuery { project: PROJECT.into(), nested, deleted, before, limit };
        let names: Vec<_> =
            store.stacks(&query).await.unwrap().into_iter().map(|s| s.name).collect();
        assert_eq!(names.join(" "), expected, "{query:?}");
    }
}

#[tokio::test]
async fn resources_are_listed_by_id() {
    let (_database, store, root) = tree().await;
    let nested = child(&root, "nested");
    let old = Resource { current: false, ..resource(&root, "c") };
    let all = [old, resource(&nested, "b"), resource(&root, "a")];
    write(&store, root.id, |it| it.resources.inserted.extend(all.clone())).await.unwrap();

    for (root, stack, after, limit, expected) in [
        (root.id, None, None, usize::MAX, "cba"),
        (root.id, None, Some(all[0].id), 1, "b"),
        (root.id, Some(root.id), None, 9, "ca"),
        (root.id, Some(root.id), Some(all[0].id), 9, "a"),
        (StackId::generate(), Some(root.id), None, 9, ""),
    ] {
        let query = ResourceQuery { root, stack, after, limit };
        let page = store.resources(&query).await.unwrap();
        assert_eq!(page.into_iter().map(|it| it.name).collect::<String>(), expected, "{query:?}");
    }
}

#[tokio::test]
async fn events_are_listed_between_positions_in_either_order() {
    let (_database, store, root) = tree().await;
    let nested = child(&root, "nested");
    let all = (1..=6).map(|at| event(if at % 2 == 0 { &nested } else { &root }, at, ""));
    write(&store, root.id, |changes| changes.events.extend(all)).await.unwrap();

    for (stack, after, before, newest_first, limit, expected) in [
        (None, None, None, false, 9, vec![1, 2, 3, 4, 5, 6]),
        (None, Some(2), Some(5), false, 9, vec![3, 4]),
        (None, None, Some(5), true, 2, vec![4, 3]),
        (Some(nested.id), Some(2), None, false, 1, vec![4]),
        (Some(root.id), None, None, true, 9, vec![5, 3, 1]),
    ] {
        let (after, before) = (after.map(Position), before.map(Position));
        let query = EventQuery { root: root.id, stack, after, before, newest_first, limit };
        let page = store.events(&query).await.unwrap();
        assert_eq!(page.iter().map(|it| it.position.0).collect::<Vec<_>>(), expected, "{query:?}");
    }
    for stack in [None, Some(nested.id)] {
        let of_another_tree = EventQuery { stack, ..all_events(StackId::generate()) };
        assert_eq!(store.events(&of_another_tree).await, Ok(Vec::new()));
    }
}
