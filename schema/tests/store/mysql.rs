//! What needs a MySQL. That server is optional, so `--skip mysql::` leaves these out.

use std::time::Duration;

use settle_schema::{testing::TestDatabase, *};

use crate::{fixtures::*, hosts, servers, tls};

fn server() -> String {
    variable("SETTLE_TEST_MYSQL")
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the MySQL of tests/servers/databases"]
async fn a_server_that_is_too_old_is_refused_with_both_versions() {
    let why = servers::refusal_of(&server(), "5.7.9").await;
    assert!(why.contains("is MySQL 5.7.9, and Settle needs MySQL 8.0 or later"), "{why}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the MySQL of tests/servers/databases"]
async fn an_overtaken_start_blocks_and_undoes_nothing() {
    servers::an_overtaken_start_blocks_and_undoes_nothing(&server()).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the MySQL of tests/servers/databases"]
async fn a_silent_host_is_passed_over_and_a_lost_one_is_left() {
    hosts::passes_over_and_leaves_hosts(&server()).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the MySQL of tests/servers/databases"]
async fn the_server_is_checked_as_far_as_ssl_mode_says() {
    tls::checks_as_far_as_ssl_mode_says(&server(), "performance_schema").await;
}

/// The server takes a password's hash only once it has been sent the password itself.
#[tokio::test]
#[ignore = "needs the MySQL of tests/servers/databases"]
async fn a_user_with_only_its_database_logs_in_by_caching_sha2_with_and_without_tls() {
    for mode in ["disabled", "required"] {
        let database = TestDatabase::create_on(&server()).await;
        let mut url = url::Url::parse(&format!("{}?ssl-mode={mode}", database.url())).unwrap();
        let user = format!("u{}", rand::random::<u64>());
        let grant = format!(
            "CREATE USER {user} IDENTIFIED WITH caching_sha2_password BY 'hunter2';
            GRANT ALL ON {}.* TO {user}",
            &url.path()[1..]
        );
        database.execute(&grant).await;
        url.set_username(&user).unwrap();
        let mut open = async |password| {
            url.set_password(Some(password)).unwrap();
            Store::open(url.as_str(), TestDatabase::keys(), Options::default()).await
        };
        let wrong = open("hunter3").await;
        assert!(matches!(&wrong, Err(Error::Setup(why)) if why.contains("denied")), "{wrong:?}");
        plant(&open("hunter2").await.unwrap(), &stack("first")).await.unwrap();
        database.execute(&format!("DROP USER {user}")).await;
    }
}

#[tokio::test]
#[ignore = "needs the MySQL of tests/servers/databases"]
async fn the_idle_limit_ends_with_its_transaction() {
    const KEPT: &str = "SELECT COUNT(*) FROM performance_schema.threads
        WHERE processlist_db = DATABASE() AND processlist_command = 'Sleep' AND processlist_time > 2";
    let (database, root) = (TestDatabase::create_on(&server()).await, stack("root"));
    let options = Options { idle_in_transaction: Duration::from_secs(1), ..Options::default() };
    let open = async || Store::open(database.url(), TestDatabase::keys(), options).await.unwrap();
    let (commits, rolls_back) = (open().await, open().await);
    plant(&commits, &root).await.unwrap();
    rolls_back.begin(root.id).await.unwrap().rollback().await;
    eventually(async || database.integers(KEPT).await == [2]).await;
}

#[tokio::test]
#[ignore = "needs the MySQL of tests/servers/databases"]
async fn only_a_page_is_read_of_a_table_that_has_not_been_analysed() {
    const READ: &str = "SELECT CAST(count_fetch AS SIGNED)
        FROM performance_schema.table_io_waits_summary_by_table
        WHERE object_schema = DATABASE() AND object_name = 'events'";
    let database = TestDatabase::create_on(&server()).await;
    let (store, root) = (database.open().await, stack("root"));
    plant(&store, &root).await.unwrap();
    let newest = (1..=100).map(|at| event(&root, at, ""));
    write(&store, root.id, |changes| changes.events.extend(newest)).await.unwrap();
    let id = root.id.0.simple();
    let older = format!(
        "ALTER TABLE events STATS_AUTO_RECALC = 0; SET cte_max_recursion_depth = 20000;
        INSERT INTO events
            WITH RECURSIVE counter (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < 20000)
            SELECT x'{id}', -n, x'{id}', 'CREATE', 'COMPLETE', 0, REPEAT('x', 400) FROM counter"
    );
    database.execute(&older).await;

    for stack in [None, Some(root.id)] {
        let query = EventQuery { stack, newest_first: true, limit: 100, ..all_events(root.id) };
        assert_eq!(store.events(&query).await.unwrap().len(), 100);
    }
    assert_eq!(database.integers(READ).await, [200]);
}
