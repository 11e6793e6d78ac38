//! Saved plans, queues, protection and history, as a team's pipelines use them.

use crate::sandbox::{Sandbox, assert_screen, transcript};

const APP: &str = "\
heat_template_version: 2021-04-16
parameters:
  size: {type: string, default: small}
  password: {type: string, hidden: true, default: hunter2}
resources:
  data: {type: OS::Heat::TestResource, protect: true, properties: {value: {get_param: password}}}
  web: {type: OS::Heat::TestResource, properties: {value: {get_param: size}, update_replace: true}}
";

const USER: &str = "\
heat_template_version: 2021-04-16
resources: {app: {type: Settle::StackReference, properties: {stack: app}}}
";

const GATED: &str = "resource_registry: {resources: {web: {hooks: pre-update}}}";

#[tokio::test]
async fn a_stack_is_planned_applied_protected_moved_and_reverted() {
    let sandbox = Sandbox::new().await;
    sandbox.write("app.yaml", APP);
    sandbox.write("renamed.yaml", APP.replace("  data:", "  disk:"));
    sandbox.write("moved.yaml", APP.replace("  data:", "  disk:") + "moved: {data: disk}\n");
    sandbox.write("front.yaml", APP.replace("  web:", "  front:"));
    sandbox.run("plan app.yaml --out first.plan").await.exits(0);
    assert!(!std::fs::read_to_string(sandbox.path("first.plan")).unwrap().contains("hunter2"));
    sandbox.run("apply first.plan").await.exits(0);
    sandbox.run("plan app.yaml -p size=large --out large.plan").await.exits(0);
    let refusals = [
        "apply first.plan",
        "apply app.yaml",
        "plan app.yaml --out app.yaml",
        "plan front.yaml --name app",
        "up renamed.yaml --name app --yes",
        "plan moved.yaml --name app",
        "down app",
        "protect app",
        "down app",
        "unprotect app",
    ];
    assert_screen!("guards", transcript(&sandbox, &refusals).await);

    sandbox.run("up moved.yaml --name app -p size=medium --yes").await.exits(0);
    sandbox.run("apply large.plan").await.exits(1).saying("has changed since this plan was made");
    sandbox.run("revert app 1").await.exits(1).saying("give --yes to go on");
    sandbox.run("revert app 1 --yes").await.exits(0).saying("move data");
    assert_screen!(
        "history",
        transcript(&sandbox, &["history app", "history app 2", "revert app 9"]).await
    );
}

#[tokio::test]
async fn another_pipelines_operation_is_left_alone_or_waited_for() {
    let sandbox = Sandbox::new().await;
    sandbox.write("app.yaml", APP);
    sandbox.write("gated.yaml", GATED);
    let server = sandbox.serve("serve").await;
    let settle = |words: &str| sandbox.settle(&format!("{words} --server {}", server.url));
    settle("up app.yaml --if-idle").run().await.exits(0);
    settle("plan app.yaml --out late.plan").run().await.exits(0);
    let mut first = settle("up app.yaml -e gated.yaml -p size=first --yes").spawn();
    first.says("pre-update").await;

    settle("up app.yaml --if-idle").run().await.exits(1).saying("is left to that operation");
    settle("plan app.yaml --out late.plan").run().await.exits(1).saying("would not hold");
    assert!(!sandbox.path("late.plan").exists());
    sandbox.write("user.yaml", USER);
    let mut user = settle("plan user.yaml").spawn();
    user.says("waiting: resources.app: stack app is UPDATE_IN_PROGRESS").await;
    let mut second = settle("up app.yaml -p size=second --queue --yes").spawn();
    second.says("waiting, since stack app is UPDATE_IN_PROGRESS").await;
    settle("signal app web --clear-hook pre-update").run().await.exits(0);
    second.end().await.exits(0);
    first.end().await.exits(0);
    user.end().await.exits(0);
    let history = settle("history app --json").run().await.exits(0).json();
    let results =
        Vec::from_iter(history.as_array().unwrap().iter().map(|it| it["status"].as_str().unwrap()));
    assert_eq!(results, ["CREATE_COMPLETE", "UPDATE_COMPLETE", "UPDATE_COMPLETE"]);
}

#[tokio::test]
async fn an_apply_that_is_killed_is_taken_up_by_the_same_command() {
    let sandbox = Sandbox::new().await;
    sandbox.write("app.yaml", APP);
    sandbox.write("gated.yaml", GATED);
    sandbox.run("up app.yaml").await.exits(0);
    sandbox.run("plan app.yaml -e gated.yaml -p size=large --out large.plan").await.exits(0);
    let mut first = sandbox.settle("apply large.plan").spawn();
    first.says("pre-update").await;
    first.stop("KILL").await;
    let mut second = sandbox.settle("apply large.plan").spawn();
    second.says("pre-update").await;
    sandbox.run("signal app web --clear-hook pre-update").await.exits(0);
    second.end().await.exits(0);
    assert_eq!(sandbox.json("history app").await.as_array().unwrap().len(), 2);
}
