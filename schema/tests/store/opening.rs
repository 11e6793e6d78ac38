//! URLs, the first start, and databases that must be refused.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use futures::future::join_all;
use settle_schema::{testing::TestDatabase, *};

use crate::fixtures::*;

const NEWER: Error = Error::NewerFormat { found: 99, supported: 2 };

async fn open(url: &str) -> Result<Store, Error> {
    Store::open(url, TestDatabase::keys(), Options::default()).await
}

#[tokio::test(flavor = "multi_thread")]
async fn many_first_starts_set_up_one_database() {
    let database = TestDatabase::create().await;
    let starts = (0..8).map(|n| {
        let url = database.url().to_owned();
        tokio::spawn(async move { plant(&open(&url).await?, &stack(&n.to_string())).await })
    });
    for outcome in join_all(starts).await {
        assert_eq!(outcome.unwrap(), Ok(()));
    }
    assert_eq!(database.integers("SELECT COUNT(*) FROM stacks").await, [8]);
}

#[tokio::test(flavor = "multi_thread")]
async fn many_starts_upgrade_one_database() {
    let (database, store, root) = tree().await;
    drop(store);
    database.execute("UPDATE settle_format SET version = 1; DROP TABLE stack_summaries").await;
    for store in join_all((0..8).map(|_| open(database.url()))).await {
        assert_eq!(store.unwrap().stack_named(PROJECT, "root").await, Ok(Some(root.clone())));
    }
    assert_eq!(database.integers("SELECT version FROM settle_format").await, [2]);
}

#[tokio::test(flavor = "multi_thread")]
async fn of_first_starts_with_different_keys_one_wins() {
    let database = TestDatabase::create().await;
    let start =
        |_| Store::open(database.url(), KeyFile::from_secret(&rand::random()), Options::default());
    let errors = join_all((0..4).map(start)).await.into_iter().filter_map(Result::err);
    assert_eq!(Vec::from_iter(errors), [Error::WrongKey, Error::WrongKey, Error::WrongKey]);
}

#[tokio::test]
async fn a_set_up_that_broke_off_is_finished_by_the_next_start() {
    let database = TestDatabase::create().await;
    if is_on(&database, "mysql") {
        // MySQL and MariaDB keep the tables that were made before the break.
        database.open().await;
        database.execute("DELETE FROM settle_format; DROP TABLE receipts, workers").await;
    } else {
        if let Some(path) = database.url().strip_prefix("sqlite://") {
            fs::write(path, "").unwrap();
        }
        database.execute("CREATE TABLE workers (obstacle INTEGER)").await;
        assert!(matches!(open(database.url()).await, Err(Error::Setup(_))));
        database.execute("DROP TABLE workers").await;
    }
    let store = database.open().await;
    assert_eq!(store.peers().await, Ok(Vec::new()));
    plant(&store, &stack("first")).await.unwrap();
}

#[tokio::test]
async fn a_newer_format_is_refused_whatever_the_key_and_nothing_is_put_back() {
    let (database, store, _) = tree().await;
    drop(store);
    database.execute("UPDATE settle_format SET version = 99; DROP TABLE workers").await;
    assert_eq!(open(database.url()).await.err(), Some(NEWER));
    let stranger =
        Store::open(database.url(), KeyFile::from_secret(&rand::random()), Options::default());
    assert_eq!(stranger.await.err(), Some(NEWER));
    assert_eq!(database.integers("SELECT version FROM settle_format").await, [99]);
    database.execute("CREATE TABLE workers (still_missing INTEGER)").await;
}

#[tokio::test]
async fn a_newer_sqlite_file_is_left_byte_for_byte() {
    for journal in ["DELETE", "WAL"] {
        let database = TestDatabase::sqlite();
        let path = &database.url()["sqlite://".len()..];
        drop(database.open().await);
        let upgrade = "UPDATE settle_format SET version = 99";
        database.execute(&format!("PRAGMA journal_mode = {journal}; {upgrade}")).await;
        let before = fs::read(path).unwrap();
        assert_eq!(open(database.url()).await.err(), Some(NEWER));
        assert!(fs::read(path).unwrap() == before, "{journal}");
    }
}

#[tokio::test]
async fn the_log_that_a_newer_release_left_in_a_crash_is_not_folded_in() {
    let (live, crashed) = (TestDatabase::sqlite(), TestDatabase::sqlite());
    let store = live.open().await;
    plant(&store, &stack("keeps-the-log-open")).await.unwrap();
    live.execute("UPDATE settle_format SET version = 99").await;
    let files = |it: &TestDatabase| ["", "-wal"].map(|end| format!("{}{end}", &it.url()[9..]));
    for (from, to) in files(&live).iter().zip(files(&crashed)) {
        fs::copy(from, to).unwrap();
    }
    let contents = || files(&crashed).map(|file| fs::read(file).unwrap());
    let before = contents();
    assert_eq!(open(crashed.url()).await.err(), Some(NEWER));
    assert!(contents() == before);
}

#[tokio::test]
async fn an_sqlite_file_and_its_folder_are_made_for_the_owner_alone() {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("odd ?#%41 folder");
    let store = open(&format!("sqlite://{}/settle.db", folder.display())).await.unwrap();
    plant(&store, &stack("first")).await.unwrap();
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(&folder), 0o700);
    for file in ["settle.db", "settle.db-wal", "settle.db-shm"] {
        assert_eq!(mode(&folder.join(file)), 0o600, "{file}");
    }
}

#[tokio::test]
async fn what_is_no_database_is_refused_and_left_alone() {
    let home = tempfile::tempdir().unwrap();
    let (path, text) = (home.path().join("notes"), "not a database\n".repeat(100));
    fs::write(&path, &text).unwrap();
    for path in [&path, home.path()] {
        let outcome = open(&format!("sqlite://{}", path.display())).await;
        assert!(matches!(outcome, Err(Error::Setup(_))), "{outcome:?}");
    }
    assert_eq!(fs::read_to_string(&path).unwrap(), text);
}

#[tokio::test]
async fn a_bad_login_or_a_missing_database_is_not_transient() {
    let database = TestDatabase::create().await;
    let mut urls = [(); 2].map(|()| url::Url::parse(database.url()).unwrap());
    if is_on(&database, "sqlite") {
        // SQLite has no login. What is missing there is a folder that cannot be made.
        database.open().await;
        urls = urls.map(|url| format!("{url}/below-a-file").parse().unwrap());
    } else {
        urls[0].set_username("nobody").unwrap();
        urls[0].set_password(Some("hunter2")).unwrap();
        urls[1].set_path("settle_test_missing");
    }
    for url in urls {
        let error = open(url.as_str()).await.unwrap_err();
        assert!(matches!(&error, Error::Setup(why) if !why.contains("hunter2")), "{error}");
    }
}

#[tokio::test]
async fn a_server_that_hangs_up_or_never_answers_is_unavailable() {
    let check = async |scheme| {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("{scheme}://me:hunter2@{}/settle", listener.local_addr().unwrap());
        let (rude, ()) = tokio::join!(open(&url), async { drop(listener.accept().await) });
        let silent = open(&url).await;
        for error in [rude.unwrap_err(), silent.unwrap_err()] {
            assert!(error.is_transient() && !error.to_string().contains("hunter2"), "{error}");
        }
    };
    tokio::join!(check("postgres"), check("mysql"));
}

#[tokio::test]
async fn a_url_that_cannot_be_honoured_is_refused_by_name_without_its_password() {
    // The port is ours, so not even a URL that slips through reaches anything else.
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let host = listener.local_addr().unwrap().to_string();
    for (url, complaint) in [
        ("settle.db", "must begin with"),
        ("oracle://me:hunter2@HOST/db", "must begin with"),
        ("sqlite://", "path of a file"),
        ("sqlite://:memory:", "path of a file"),
        ("postgres://me:hunter2@HOST/db?sslmode=required", "one of: disable, prefer, require"),
        ("postgres://me:hunter2@HOST/db?sslmode=require&sslmode=disable", "given twice"),
        ("postgresql://me:hunter2@HOST/db?sslmode=verify-ca", "needs a file as sslrootcert"),
        ("postgres://me:hunter2@HOST/db?sslmode=require&sslrootcert=system", "needs a file"),
        ("postgres://me:hunter2@HOST/db?sslmode=prefer&sslrootcert=ca.pem", "insists on TLS"),
        ("postgres://me:hunter2@HOST/db?sslrootcert=absent.pem", "absent.pem"),
        ("postgres://me:hunter2@HOST/db?sslrootcert=Cargo.toml", "no authority is trusted"),
        ("postgres://me:hunter2@HOST/db?sslcert=me.pem", "\"sslcert\" is not supported"),
        ("mysql://me:hunter2@HOST/db?verify_ca=true", "use ssl-mode and ssl-ca"),
        ("mysql://me:hunter2@HOST/db?sslmode=require", "use ssl-mode and ssl-ca"),
        ("mariadb://me:hunter2@HOST/db?ssl-mode=REQUIRED&socket=absent", "socket file"),
        ("postgres://me:hunter2@HOST/db?host=127.0.0.1", "several hosts before the path"),
        ("mysql://me:hunter2@HOST,/db", "empty item"),
        ("mysql://me:hunter2@HOST,127.0.0.1:port/db", "port"),
        ("postgres://me:hunter2@HOST/db?colour=red", "colour"),
        ("mysql://me:hunter2@HOST/db?colour=red", "colour"),
        ("mysql://me:1?hunter2=@HOST/db", "%3F"),
        ("mysql://me:hunter2@HOST", "no database"),
        ("postgres:///db", "no host"),
    ] {
        let error = open(&url.replace("HOST", &host)).await.unwrap_err();
        let Error::BadUrl(why) = &error else { panic!("{url}: {error}") };
        assert!(why.contains(complaint) && !why.contains("hunter2"), "{url}: {why}");
    }
}
