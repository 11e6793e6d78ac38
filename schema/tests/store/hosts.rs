//! A URL with several hosts. Real clusters lose real nodes in `tests/chaos`.

use std::net::SocketAddr;

use settle_schema::{testing::TestDatabase, *};
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    task::{JoinHandle, JoinSet},
};

use crate::fixtures::*;

/// Another way to a server, which ends with all its connections when it is aborted.
async fn relay(server: String) -> (SocketAddr, JoinHandle<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let task = tokio::spawn(async move {
        let mut connections = JoinSet::new();
        while let Ok((mut client, _)) = listener.accept().await {
            let mut server = TcpStream::connect(&server).await.unwrap();
            connections.spawn(async move { copy_bidirectional(&mut client, &mut server).await });
        }
    });
    (address, task)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the servers of tests/servers/databases"]
async fn a_silent_host_is_passed_over_and_a_lost_one_is_left() {
    for server in ["SETTLE_TEST_POSTGRES", "SETTLE_TEST_MARIADB"].map(variable) {
        passes_over_and_leaves_hosts(&server).await;
    }
}

pub(crate) async fn passes_over_and_leaves_hosts(server: &str) {
    let database = TestDatabase::create_on(server).await;
    let real = database.url().split(['@', '/']).nth(3).unwrap();
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let [(one, first), (two, second)] = [relay(real.into()).await, relay(real.into()).await];
    let url =
        database.url().replace(real, &format!("{},{one},{two}", silent.local_addr().unwrap()));

    let store = Store::open(&url, TestDatabase::keys(), Options::default()).await.unwrap();
    let (before, after) = (stack("before"), stack("after"));
    plant(&store, &before).await.unwrap();
    first.abort();
    first.await.unwrap_err();
    eventually(async || plant(&store, &after).await.is_ok()).await;
    let both = store.read(&[Key::Stack(before.id), Key::Stack(after.id)]).await.unwrap();
    assert_eq!(both.stacks, [before, after]);

    second.abort();
    eventually(async || {
        let names_all = |why: &str| [one, two].iter().all(|it| why.contains(&it.to_string()));
        matches!(store.now().await, Err(Error::Unavailable(why)) if names_all(&why))
    })
    .await;
}
