//! The notifications that wait in the database. `tests/notifications/run` has a real broker.

use std::time::Duration;

use serde_json::Value;
use settle_converge::Retention;
use settle_schema::{Contents, Store};
use tokio::net::TcpListener;

use crate::{
    sandbox::{Sandbox, until},
    tenants::Tenants,
};

/// The URL of a port that hangs up on everyone.
async fn broken_broker() -> String {
    let broker = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("rabbit://user:swordfish@{}/", broker.local_addr().unwrap());
    tokio::spawn(async move { while broker.accept().await.is_ok() {} });
    url
}

async fn unsent(store: &Store) -> Vec<Value> {
    let message = |contents| match contents {
        Contents::Own(message) => message,
        _ => panic!("a notification holds its own message"),
    };
    store.notifications(100).await.unwrap().into_iter().map(|it| message(it.contents)).collect()
}

#[tokio::test]
async fn they_outlast_a_broker_that_is_down_a_crash_and_a_purge_until_they_are_turned_off() {
    let sandbox = Sandbox::new().await;
    sandbox.run("up chain.yaml --name before").await.exits(0);
    let url = broken_broker().await;
    let mut server = sandbox.serve(&format!("serve --log-level debug --notify-url {url}")).await;
    let run = async |words| sandbox.run(&format!("{words} --server {}", server.url)).await;
    run("up chain.yaml").await.exits(0);
    run("up chain.yaml -p fail=true").await.exits(1);
    server.process.says("notifications are kept until they can be sent").await;
    assert!(!server.process.stop("KILL").await.stderr.contains("swordfish"));
    // A process that knows no broker leaves them too.
    sandbox.run("down chain").await.exits(0);

    let store = sandbox.store().await;
    let purge = Retention { deleted: Some(Duration::ZERO), events: None };
    purge.purge(&store).await.unwrap();
    let messages = unsent(&store).await;
    let kinds = messages.iter().map(|it| it["event_type"].as_str().unwrap());
    assert_eq!(
        Vec::from_iter(kinds.map(|it| it.trim_start_matches("orchestration.stack."))),
        [
            "create.start",
            "create.end",
            "update.start",
            "update.error",
            "delete.start",
            "delete.end"
        ]
    );
    let (error, payload) = (&messages[3], &messages[3]["payload"]);
    assert_eq!([&error["priority"], &payload["state"]], ["ERROR", "UPDATE_FAILED"]);
    assert_eq!([&payload["stack_name"], &payload["tenant_id"]], ["chain", "default"]);

    let server = sandbox.serve("serve --notify-url off").await;
    sandbox.run(&format!("up chain.yaml --name after --server {}", server.url)).await.exits(0);
    until(async || {
        purge.purge(&store).await.unwrap();
        unsent(&store).await.is_empty()
    })
    .await;
}

#[tokio::test]
async fn they_name_the_stacks_project_and_the_user_who_asked() {
    let it = Tenants::with_flags("", &format!("--notify-url {}", broken_broker().await)).await;
    it.create("ann", "chain.yaml").await;
    it.run("root", "down chain --project red").await.exits(0);
    let messages = unsent(&it.sandbox.store().await).await;
    let named = |it: &Value| {
        ["tenant_id", "username", "user_identity"].map(|key| it["payload"][key].clone())
    };
    let (ann, root) = (["red", "ann", "ann-id"], ["red", "root", "root-id"]);
    assert_eq!(Vec::from_iter(messages.iter().map(named)), [ann, ann, root, root]);
}

#[tokio::test]
async fn a_bad_url_stops_the_start_and_is_not_quoted() {
    let sandbox = Sandbox::new().await;
    for (url, complaint) in [
        ("kafka://user:swordfish@127.0.0.1/", "write it as in rabbit://"),
        ("rabbit://user:swordfish@127.0.0.1:port/", "write it as in rabbit://"),
        ("rabbit://user:swordfish@127.0.0.1:0/?ssl=yes", "true or false"),
        ("rabbit://user:swordfish@127.0.0.1:0/?tpoic=a", "its options are"),
    ] {
        let refused = sandbox.settle("worker").env("SETTLE_NOTIFY_URL", url).run().await;
        assert!(!refused.exits(2).saying(complaint).stderr.contains("swordfish"));
    }
}
