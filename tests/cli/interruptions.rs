//! Commands that are killed, interrupted or cut off from their server.

use serde_json::json;

use crate::{
    proxy::Proxy,
    sandbox::{Sandbox, until},
    templates::{CHAIN, WAITING},
};

#[tokio::test]
async fn up_carries_on_after_it_was_killed() {
    let sandbox = Sandbox::new().await;
    let mut up = sandbox.settle("up chain.yaml -p wait=5").spawn();
    up.says(WAITING).await;
    up.stop("KILL").await;
    let killed = sandbox.json("show chain").await;
    assert_eq!(killed["status"], "CREATE_IN_PROGRESS");

    let resumed = sandbox.run("up chain.yaml -p wait=5 --json").await;
    let resumed = resumed.exits(0).saying("note: joining the operation").json();
    assert_eq!(resumed["status"], "CREATE_COMPLETE");
    assert_eq!(resumed["operation_id"], killed["operation_id"]);
    assert_eq!(resumed["outputs"]["word"], "one");
}

#[tokio::test]
async fn ctrl_c_retires_the_worker_and_says_how_to_go_on() {
    let sandbox = Sandbox::new().await;
    let mut up = sandbox.settle("up chain.yaml -p wait=-1").spawn();
    up.says(WAITING).await;
    up.stop("INT")
        .await
        .exits(130)
        .saying("in progress: second\n")
        .saying("again to resume")
        .saying("`settle cancel chain`");
    assert!(sandbox.store().await.peers().await.unwrap().is_empty());

    let waiting = &sandbox.json("resources chain").await[1];
    assert_eq!(waiting["status"], "CREATE_IN_PROGRESS");
    assert_eq!(sandbox.json("cancel chain").await["status"], "CREATE_FAILED");
}

#[tokio::test]
async fn up_refuses_a_stack_that_is_half_deleted() {
    let sandbox = Sandbox::new().await;
    sandbox.write("chain.yaml", CHAIN.replace("{create:", "{delete: -1, create:"));
    sandbox.run("up chain.yaml").await.exits(0);
    let mut down = sandbox.settle("down chain").spawn();
    down.says(WAITING).await;
    down.stop("TERM").await.exits(143);
    sandbox.run("up chain.yaml").await.exits(2).saying("run `settle down chain` first");
}

#[tokio::test]
async fn a_broken_stream_is_resumed_with_no_event_lost_or_repeated() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve").await;
    sandbox
        .run(&format!("up chain.yaml -p wait=-1 --no-wait --server {}", server.url))
        .await
        .exits(0);
    let proxy = Proxy::new(server.address(), None).await;
    let mut follower =
        sandbox.settle(&format!("events chain --follow --server {}", proxy.url)).spawn();
    follower.prints(WAITING).await;

    proxy.cut();
    follower.says("trying again").await;
    sandbox.run(&format!("cancel chain --server {}", server.url)).await.exits(0);
    assert_eq!(follower.end().await.exits(0).stdout, sandbox.run("events chain").await.stdout);
}

#[tokio::test]
async fn a_change_whose_answer_is_lost_is_repeated_under_its_id() {
    let sandbox = Sandbox::new().await;
    sandbox.run("up chain.yaml").await.exits(0);
    let server = sandbox.serve("serve").await;
    let proxy = Proxy::new(server.address(), Some(b"req-")).await;
    let down = sandbox.settle(&format!("down chain --server {}", proxy.url)).spawn();
    until(async || sandbox.json("list").await == json!([])).await;

    // Under a new id, the repeat would find no such stack.
    proxy.cut();
    down.end().await.exits(0).saying("trying again").saying("DELETE_COMPLETE");
}
