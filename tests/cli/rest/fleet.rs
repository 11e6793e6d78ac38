//! Many guests that signal at the same moment, while workers are killed.

use futures::future::join_all;
use serde_json::{Value, json};

use super::{
    client::{Rest, link},
    guest::Work,
};
use crate::sandbox::{Server, until};

const SIZE: usize = 27;

const FLEET: &str = "
heat_template_version: 2021-04-16
resources:
  servers:
    type: OS::Heat::ResourceGroup
    properties: {count: 27, resource_def: {type: OS::Heat::DeployedServer}}
  config:
    type: OS::Heat::SoftwareConfig
    properties: {config: greet, outputs: [{name: result}, {name: complaint, error_output: true}]}
  deploy:
    type: OS::Heat::SoftwareDeploymentGroup
    properties: {config: {get_resource: config}, servers: {get_attr: [servers, refs_map]}}
outputs:
  results: {value: {get_attr: [deploy, result]}}
";

async fn worker(rest: &Rest) -> Server {
    rest.sandbox.serve("worker --lease 2s --dispatch spread --log-level off").await
}

/// Begins a fleet, and gives it with each server's URL and work.
async fn begin(rest: &Rest) -> (String, Vec<(String, Work)>) {
    let stack = rest.begin("fleet", json!({ "template": FLEET })).await;
    let group = rest.reaches(&format!("{stack}/resources/servers"), "CREATE_COMPLETE").await;
    let group = link(&group, "nested").unwrap();
    let mut guests = Vec::new();
    for at in 0..SIZE {
        let url = rest.metadata_url(&format!("{group}/resources/{at}")).await;
        let work = rest.work(&url, "CREATE").await;
        guests.push((url, work));
    }
    (stack, guests)
}

#[tokio::test]
async fn no_signal_is_lost_and_no_config_runs_twice_while_workers_are_killed() {
    let rest = Rest::start("--no-worker --dispatch spread --log-level error").await;
    let (one, other) = tokio::join!(worker(&rest), worker(&rest));
    let (stack, guests) = begin(&rest).await;

    let signals = guests.iter().enumerate().map(async |(at, (_, work))| {
        let reply = work.answer(&rest, json!({ "result": at })).await;
        assert_eq!(reply.is(200).body["stored"], true);
    });
    let kills = async {
        // Once the first answer is in, so that the workers die while they handle the others.
        until(async || {
            rest.read("software_deployments").await.to_string().contains("Outputs received")
        })
        .await;
        tokio::join!(one.process.stop("KILL"), other.process.stop("KILL"))
    };
    tokio::join!(join_all(signals), kills);
    let _second = worker(&rest).await;

    rest.settles(&stack, "CREATE_COMPLETE").await;
    let expected = Value::from_iter((0..SIZE).map(|at| (at.to_string(), at)));
    assert_eq!(rest.output(&stack, "results").await, expected);
    for (url, work) in &guests {
        assert_eq!(rest.read(url).await["deployments"], json!([work.0]));
    }
}

#[tokio::test]
async fn one_failure_with_900_kb_of_output_fails_a_stack_that_can_then_be_deleted() {
    let rest = Rest::start("--sweep off --log-level off").await;
    let (stack, guests) = begin(&rest).await;
    let text = "磁盘💥é".repeat(75_000);
    let signals = guests.iter().enumerate().map(async |(at, (_, work))| {
        let failure = json!({"complaint": text, "deploy_stderr": text, "deploy_status_code": 1});
        work.answer(&rest, if at == 13 { failure } else { json!({}) }).await.is(200);
    });
    join_all(signals).await;
    let reason = rest.fails_to_create(&stack).await;
    assert!(reason.contains("resources.deploy.resources[13]: ") && reason.ends_with(&text));
    rest.delete(&stack).await;
}
