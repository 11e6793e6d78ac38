//! Suspend, check, snapshots, hooks, abandon and adopt.

use std::fs;

use crate::sandbox::Sandbox;

#[tokio::test]
async fn a_stack_is_suspended_checked_and_taken_back_to_a_snapshot() {
    let sandbox = Sandbox::new().await;
    sandbox.run("up chain.yaml").await.exits(0);
    for (command, status) in [("suspend", "SUSPEND"), ("resume", "RESUME"), ("check", "CHECK")] {
        assert_eq!(
            sandbox.json(&format!("{command} chain")).await["status"],
            format!("{status}_COMPLETE")
        );
    }
    let made = sandbox.json("snapshot create chain --name nightly").await;
    let id = made["operation_id"].as_str().unwrap();
    let listed = sandbox.json("snapshot list chain").await;
    assert_eq!(
        [&listed[0]["id"], &listed[0]["name"], &listed[0]["status"]],
        [id, "nightly", "CREATE_COMPLETE"]
    );

    sandbox.run("up chain.yaml -p word=two").await.exits(0);
    sandbox.run(&format!("snapshot restore chain {id}")).await.exits(0);
    assert_eq!(sandbox.json("outputs chain word").await, "one");
    sandbox.run(&format!("snapshot delete chain {id}")).await.exits(0);
    sandbox
        .run(&format!("snapshot restore chain {id}"))
        .await
        .exits(2)
        .saying("could not be found");
}

#[tokio::test]
async fn a_stack_is_abandoned_and_adopted_through_a_file() {
    let sandbox = Sandbox::new().await;
    sandbox.run("up chain.yaml -p word=two").await.exits(0);
    let before = sandbox.json("resources chain").await;
    assert!(!sandbox.json("export chain").await.to_string().contains("hunter2"));
    sandbox.run("abandon chain chain.yaml").await.exits(2).saying("chain.yaml");
    sandbox.run("abandon chain chain.json").await.exits(0);
    assert!(fs::read_to_string(sandbox.path("chain.json")).unwrap().contains("hunter2"));

    assert_eq!(sandbox.json("adopt heir chain.json").await["status"], "ADOPT_COMPLETE");
    assert_eq!(sandbox.json("resources heir").await[1]["physical_id"], before[1]["physical_id"]);
    assert_eq!(sandbox.json("outputs heir word").await, "two");
}

#[tokio::test]
async fn a_hook_is_cleared_from_another_command() {
    let sandbox = Sandbox::new().await;
    sandbox.write("hook.yaml", "resource_registry: {resources: {second: {hooks: pre-create}}}");
    let mut up = sandbox.settle("up chain.yaml -e hook.yaml").spawn();
    up.says("paused until Hook pre-create is cleared").await;
    sandbox.run("signal chain second --clear-hook post-create").await.exits(2);
    sandbox.run("signal chain second --clear-hook pre-create").await.exits(0);
    up.end().await.exits(0);
}
