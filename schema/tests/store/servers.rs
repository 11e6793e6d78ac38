//! What only a server can do to a start: be too old, or take it beside others with no lock.

use std::sync::Arc;

use settle_schema::{testing::TestDatabase, *};
use tokio::{
    io::{self, AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{ReadHalf, WriteHalf},
    },
    sync::Barrier,
};

use crate::fixtures::*;

/// The URL of a relay to the database. All that passes, either way, goes through `edit`.
async fn through<F: Future<Output = Vec<u8>> + Send>(
    database: &TestDatabase,
    edit: impl Fn(Vec<u8>) -> F + Clone + Send + 'static,
) -> String {
    async fn pass<F: Future<Output = Vec<u8>>>(
        mut from: ReadHalf<'_>,
        mut to: WriteHalf<'_>,
        edit: impl Fn(Vec<u8>) -> F,
    ) -> io::Result<()> {
        loop {
            let mut bytes = Vec::with_capacity(64 << 10);
            if from.read_buf(&mut bytes).await? == 0 {
                return to.shutdown().await;
            }
            let edited = edit(bytes);
            to.write_all(&edited.await).await?;
        }
    }
    let mut url = url::Url::parse(database.url()).unwrap();
    let server = format!("{}:{}", url.host_str().unwrap(), url.port().unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let mut server = TcpStream::connect(&server).await.unwrap();
            let edits = (edit.clone(), edit.clone());
            tokio::spawn(async move {
                let (client, server) = (client.split(), server.split());
                tokio::join!(pass(client.0, server.1, edits.0), pass(server.0, client.1, edits.1))
            });
        }
    });
    url.into()
}

fn find(bytes: &[u8], part: &[u8]) -> Option<usize> {
    bytes.windows(part.len()).position(|window| window == part)
}

/// Why a start is refused by a server that gives its version as `old`. It must have made no table.
pub(crate) async fn refusal_of(server: &str, old: &'static str) -> String {
    let database = TestDatabase::create_on(server).await;
    let (query, options) = match is_on(&database, "postgres") {
        true => ("SELECT convert_to(current_setting('server_version'), 'UTF8')", "sslmode=disable"),
        false => ("SELECT VERSION()", ""),
    };
    let real = database.blobs(query).await.remove(0);
    let url = through(&database, move |mut bytes| {
        if let Some(at) = find(&bytes, &real) {
            let padded = format!("{old:0$}", real.len());
            bytes[at..at + real.len()].copy_from_slice(padded.as_bytes());
        }
        std::future::ready(bytes)
    });
    let url = format!("{}?{options}", url.await);
    let opened = Store::open(&url, TestDatabase::keys(), Options::default()).await;
    database.execute("CREATE TABLE settle_format (still_missing INTEGER)").await;
    let Err(Error::Setup(why)) = opened else { panic!("{opened:?}") };
    why
}

/// What becomes of a start that is held up as it sends this SQL, for as long as `meanwhile` takes.
async fn start_held_at(
    database: &TestDatabase,
    sql: &'static str,
    meanwhile: impl Future<Output = ()>,
) -> Result<Store, Error> {
    let gate = Arc::new(Barrier::new(2));
    let relay_gate = Arc::clone(&gate);
    let url = through(database, move |bytes| {
        let gate = Arc::clone(&relay_gate);
        async move {
            if find(&bytes, sql.as_bytes()).is_some() {
                gate.wait().await;
                gate.wait().await;
            }
            bytes
        }
    });
    let url = url.await;
    let others = async {
        gate.wait().await;
        meanwhile.await;
        gate.wait().await;
    };
    let both =
        async { tokio::join!(Store::open(&url, TestDatabase::keys(), Options::default()), others) };
    tokio::time::timeout(std::time::Duration::from_secs(60), both).await.unwrap().0
}

pub(crate) async fn an_overtaken_start_blocks_and_undoes_nothing(server: &str) {
    let database = TestDatabase::create_on(server).await;
    let root = stack("early");
    let rival = async { plant(&database.open().await, &root).await.unwrap() };
    let late = start_held_at(&database, "EXISTS trees", rival).await.unwrap();
    assert_eq!(late.stack_named(PROJECT, "early").await, Ok(Some(root)));
    assert_eq!(late.keyring().digest(b"x"), database.open().await.keyring().digest(b"x"));

    database.execute("UPDATE settle_format SET version = 1; DROP TABLE stack_summaries").await;
    let newer_release = database.execute("UPDATE settle_format SET version = 99");
    let late = start_held_at(&database, "EXISTS stack_summaries", newer_release).await;
    assert!(matches!(late, Err(Error::NewerFormat { found: 99, .. })), "{late:?}");
    assert_eq!(database.integers("SELECT version FROM settle_format").await, [99]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the servers of tests/servers/databases"]
async fn a_server_that_is_too_old_is_refused_with_both_versions() {
    let why = refusal_of(&variable("SETTLE_TEST_POSTGRES"), "10.9").await;
    assert!(why.contains("is PostgreSQL 10.9, and Settle needs PostgreSQL 11 or later"), "{why}");
    let why = refusal_of(&variable("SETTLE_TEST_MARIADB"), "10.4.9-MariaDB").await;
    assert!(why.contains("is MariaDB 10.4.9, and Settle needs MariaDB 10.5 or later"), "{why}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the servers of tests/servers/databases"]
async fn on_mariadb_an_overtaken_start_blocks_and_undoes_nothing() {
    an_overtaken_start_blocks_and_undoes_nothing(&variable("SETTLE_TEST_MARIADB")).await;
}
