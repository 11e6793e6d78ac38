//! Listings: their filters, order and pages.

use settle_schema::{testing::TestDatabase, *};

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

    for (nested, deleted, marker, limit, expected) in [
        (false, false, None, 9, "newest root"),
        (true, false, None, 9, "newest nested root"),
        (false, true, None, 9, "newest deleted root"),
        (true, true, None, 3, "newest deleted nested"),
        (true, true, Some(deleted.id), 9, "nested root"),
        (true, true, None, 0, ""),
    ] {
        let query = StackQuery { nested, deleted, marker, limit: Some(limit), ..ours() };
        assert_eq!(names(&store, &query).await, expected, "{query:?}");
    }
    assert_eq!(names(&store, &StackQuery::default()).await, "newest foreign root");
}

fn ours() -> StackQuery {
    StackQuery { project: Some(PROJECT.into()), ..StackQuery::default() }
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(Into::into).collect()
}

async fn names(store: &Store, query: &StackQuery) -> String {
    let names: Vec<_> = store.stacks(query).await.unwrap().into_iter().map(|s| s.name).collect();
    names.join(" ")
}

#[tokio::test]
async fn stacks_are_filtered_and_counted_without_reading_the_others() {
    let (database, store, root) = tree().await;
    let nested = child(&root, "nested");
    write(&store, root.id, |changes| changes.stacks.inserted.push(nested.clone())).await.unwrap();
    let updated = State { action: Action::Update, status: Status::Complete };
    let x = Stack { tags: words("x"), owner: Some("ann".into()), state: updated, ..stack("x") };
    let xy = Stack { tags: words("x y x"), state: failed("no"), ..stack("xy") };
    let odd = Stack { tags: words("X %'\0💥"), ..stack("odd") };
    for stack in [&x, &xy, &odd] {
        plant(&store, stack).await.unwrap();
    }

    for (query, expected) in [
        (StackQuery { ids: vec![x.id, root.id], ..ours() }, "x root"),
        (StackQuery { names: words("xy X nested"), ..ours() }, "xy"),
        (StackQuery { actions: vec![Action::Update], ..ours() }, "x"),
        (StackQuery { phases: vec![Phase::Failed, Phase::Complete], ..ours() }, "xy x"),
        (StackQuery { nested: true, parents: vec![root.id], ..ours() }, "nested"),
        (StackQuery { owners: words("ann"), ..ours() }, "x"),
        (StackQuery { tags: words("x y y"), ..ours() }, "xy"),
        (StackQuery { tags_any: words("y %'\0💥"), ..ours() }, "odd xy"),
        (StackQuery { not_tags: words("x y"), ..ours() }, "odd x root"),
        (StackQuery { not_tags_any: words("x y"), ..ours() }, "odd root"),
        (StackQuery { tags: words("x"), not_tags_any: words("y"), ..ours() }, "x"),
    ] {
        assert_eq!(names(&store, &query).await, expected, "{query:?}");
        let page = StackQuery { marker: Some(root.id), limit: Some(0), ..query };
        assert_eq!(store.count_stacks(&page).await, Ok(words(expected).len() as u64), "{page:?}");
    }

    database.execute("UPDATE stacks SET body = id WHERE owner IS NULL").await;
    assert!(store.stacks(&ours()).await.is_err());
    assert_eq!(
        names(&store, &StackQuery { not_tags: words("y"), tags: words("x"), ..ours() }).await,
        "x"
    );
}

#[tokio::test]
async fn the_tags_that_are_found_follow_the_record() {
    let (database, store, root) = tree().await;
    let nested = Stack { tags: words("old"), ..child(&root, "nested") };
    write(&store, root.id, |changes| changes.stacks.inserted.push(nested.clone())).await.unwrap();
    for (tags, expected) in [("old", "nested root"), ("new old", "nested root"), ("new", "")] {
        let both = [&root, &nested].map(|stack| Stack { tags: words(tags), ..stack.clone() });
        write(&store, root.id, |changes| changes.stacks.updated.extend(both)).await.unwrap();
        let query = StackQuery { nested: true, tags: words("old"), ..ours() };
        assert_eq!(names(&store, &query).await, expected);
    }
    write(&store, root.id, |changes| changes.stacks.removed.push(nested.id)).await.unwrap();
    assert_eq!(database.integers("SELECT COUNT(*) FROM stack_tags").await, [1]);
}

#[tokio::test]
async fn stacks_that_outgrow_a_sort_buffer_are_sorted_by_their_whole_name() {
    let database = TestDatabase::create().await;
    let store = database.open().await;
    let state = failed(&"x".repeat(400 << 10));
    let large =
        |last| Stack { state: state.clone(), ..stack(&format!("{}{last}", "🦀".repeat(254))) };
    let [second, first] = ['😁', '😀'].map(large);
    for stack in [&second, &first] {
        plant(&store, stack).await.unwrap();
    }
    let sort = vec![StackKey::UpdatedAt, StackKey::Name];
    let query = StackQuery { sort, ascending: true, ..ours() };
    assert!(store.stacks(&query).await.unwrap() == [first.summary(), second.summary()]);
}

#[tokio::test]
async fn a_list_follows_a_stack_of_any_size_and_opens_no_large_body() {
    let database = TestDatabase::create().await;
    let (store, mut root) = (database.open().await, stack("root"));
    plant(&store, &root).await.unwrap();
    let sizes = (13_000..17_000).step_by(97).chain([0, 16_000, 10, 1 << 20]);
    for (turn, bytes) in (0..).zip(sizes) {
        root.definition.parameters.insert("p".into(), "x".repeat(bytes).into());
        root.timeout_secs = turn;
        write(&store, root.id, |changes| changes.stacks.updated.push(root.clone())).await.unwrap();
        assert_eq!(store.stacks(&ours()).await.unwrap(), [root.summary()]);
    }

    database.execute("DELETE FROM stack_summaries").await;
    assert_eq!(store.stacks(&ours()).await.unwrap(), [root.summary()], "as format 1 has it");

    write(&store, root.id, |changes| changes.stacks.updated.push(root.clone())).await.unwrap();
    database.execute("UPDATE stacks SET body = SUBSTR(body, 1, 20000)").await;
    assert_eq!(store.stacks(&ours()).await.unwrap(), [root.summary()]);
    write(&store, root.id, |changes| changes.stacks.removed.push(root.id)).await.unwrap();
    assert_eq!(database.integers("SELECT COUNT(*) FROM stack_summaries").await, [0]);
}

#[tokio::test]
async fn every_order_of_stacks_can_be_walked_by_marker() {
    use StackKey::{CreatedAt, Name, Phase, UpdatedAt};
    let (_database, store, _root) = tree().await;
    let at = |name, created, updated: Option<i64>| Stack {
        created_at: Timestamp(created),
        updated_at: updated.map(Timestamp),
        ..stack(name)
    };
    let foreign = Stack { project: "elsewhere".into(), ..stack("m") };
    let z = Stack { state: failed("no"), ..at("Z", 3, Some(4)) };
    for stack in [&z, &at("b", 2, Some(9)), &at("a", 2, None), &foreign] {
        plant(&store, stack).await.unwrap();
    }

    for (sort, expected) in [
        (vec![], "root Z b a"),
        (vec![Name], "Z a b root"),
        (vec![Phase], "Z root b a"),
        (vec![CreatedAt], "root b a Z"),
        (vec![CreatedAt, Name, CreatedAt], "root a b Z"),
        (vec![UpdatedAt], "root a Z b"),
    ] {
        for ascending in [true, false] {
            let mut query = StackQuery { sort: sort.clone(), ascending, limit: Some(1), ..ours() };
            let mut walked = Vec::new();
            while let Some(stack) = store.stacks(&query).await.unwrap().pop() {
                assert!(walked.len() < 4, "{query:?} goes round");
                walked.insert(if ascending { walked.len() } else { 0 }, stack.name);
                query.marker = Some(stack.id);
            }
            assert_eq!(walked.join(" "), expected, "{query:?}");
        }
    }
    let query = StackQuery { sort: vec![Name], marker: Some(foreign.id), ..ours() };
    assert_eq!(names(&store, &query).await, "");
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

#[tokio::test]
#[ignore = "needs the servers of tests/servers/databases"]
async fn postgres_reads_only_a_page_of_a_table_that_it_has_not_analysed() {
    const READ: &str = "SELECT SUM(idx_tup_read)::bigint FROM pg_stat_user_indexes
        WHERE relname = 'events' HAVING SUM(idx_scan) >= 2";
    let database = TestDatabase::create_on(&variable("SETTLE_TEST_POSTGRES")).await;
    let (store, root) = (database.open().await, stack("root"));
    plant(&store, &root).await.unwrap();
    let newest = (1..=100).map(|at| event(&root, at, ""));
    write(&store, root.id, |changes| changes.events.extend(newest)).await.unwrap();
    let id = root.id.0.simple();
    let older = format!(
        r"ALTER TABLE events SET (autovacuum_enabled = off);
        INSERT INTO events SELECT '\x{id}', -at, '\x{id}', 'CREATE', 'COMPLETE', 0,
            repeat('x', 400)::bytea FROM generate_series(1, 100000) AS at"
    );
    database.execute(&older).await;

    for stack in [None, Some(root.id)] {
        let query = EventQuery { stack, newest_first: true, limit: 100, ..all_events(root.id) };
        assert_eq!(store.events(&query).await.unwrap().len(), 100);
    }
    // A connection reports its counts when it ends.
    database.disconnect_all().await;
    eventually(async || !database.integers(READ).await.is_empty()).await;
    assert_eq!(database.integers(READ).await, [200]);
}
