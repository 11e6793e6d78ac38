//! `settle key`, and files that a mistyped path must not make.

use std::fs;

use crate::sandbox::Sandbox;

const KEY: &str = "home/.local/share/settle/key";

#[tokio::test]
async fn the_key_is_rotated_under_running_processes() {
    let sandbox = Sandbox::new().await;
    let front = sandbox.serve("serve --no-worker").await;
    let worker = sandbox.serve("worker --sweep off").await;
    let remote = async |words| sandbox.json(&format!("{words} --server {}", front.url)).await;
    let created = remote("up chain.yaml").await;
    let old = fs::read_to_string(sandbox.path(KEY)).unwrap();

    sandbox.run("key add").await.exits(0).saying("settle key reseal");
    let (resealed, _) =
        tokio::join!(sandbox.json("key reseal"), remote("up chain.yaml --name busy -p wait=0.5"));
    assert!(resealed["resealed"].as_u64().unwrap() > 0 && resealed["damaged"] == 0, "{resealed}");
    let both = fs::read_to_string(sandbox.path(KEY)).unwrap();
    sandbox.write(KEY, both.strip_prefix(&old).unwrap());
    sandbox.write("old.key", old);
    sandbox.run("worker --key-file old.key").await.exits(2).saying("sealed with another key");

    // A process that only ever had the new key still hands tasks to one that began with the old.
    let late = sandbox.serve("serve --no-worker").await;
    let again = sandbox.json(&format!("up chain.yaml --server {}", late.url)).await;
    assert_eq!(again["outputs"], created["outputs"]);
    assert_eq!(remote("up chain.yaml -p word=new").await["outputs"]["word"], "new");
    worker.process.stop("TERM").await.exits(0);
    for stack in ["chain", "busy"] {
        sandbox.run(&format!("events {stack} --nested")).await.exits(0);
        sandbox.run(&format!("down {stack}")).await.exits(0);
    }
}

#[tokio::test]
async fn only_commands_that_begin_something_make_a_file_that_is_named() {
    let sandbox = Sandbox::new().await;
    sandbox.run("up chain.yaml").await.exits(0);
    for words in ["list", "show chain", "events chain", "down chain", "key reseal"] {
        let ran = sandbox.run(&format!("{words} --database sqlite://typo/settle.db")).await;
        ran.exits(2).saying("there is no database at typo/settle.db");
        sandbox.run(&format!("{words} --key-file typo/key")).await.exits(2).saying("typo/key");
    }
    sandbox.run("key add --key-file typo/key").await.exits(2).saying("typo/key");
    assert!(!sandbox.path("typo").exists());
    sandbox.settle("list").env("SETTLE_DATABASE", "").run().await.exits(0);
}
