//! What an operator relies on: metrics, the purge, the doctor, and the refusal of overload.

use serde_json::json;
use settle_proto::v1::{ListStacksRequest, WatchEventsRequest};
use tokio::{io::AsyncWriteExt, net::TcpStream};
use tonic::Code;
use tonic_types::StatusExt;

use super::client::Rest;
use crate::sandbox::until;

/// The value of the line that begins with this name and these labels.
async fn metric(rest: &Rest, name: &str) -> Option<f64> {
    let text = rest.request("GET", "/metrics").send().await.unwrap().text().await.unwrap();
    text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok())
}

/// A request that has sent all but the last byte of its body.
async fn stalled(rest: &Rest, bytes: usize) -> TcpStream {
    let mut connection = TcpStream::connect(rest.server.address()).await.unwrap();
    let head = format!(
        "POST /v1/demo/stacks HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n",
        bytes + 1
    );
    connection.write_all((head + &" ".repeat(bytes)).as_bytes()).await.unwrap();
    connection
}

#[tokio::test]
async fn metrics_tell_of_the_process_and_of_the_deployment() {
    const COMPLETE: &str = r#"settle_stacks{action="CREATE",status="COMPLETE"}"#;
    let rest = Rest::start("--keep-deleted 1s").await;
    let stack = rest.create("one", json!({})).await;
    rest.create("two", json!({})).await;
    for (name, value) in [
        (COMPLETE, 2.0),
        ("settle_workers", 1.0),
        ("settle_database_up", 1.0),
        ("settle_oldest_due_seconds", 0.0),
        ("settle_takeovers_total", 0.0),
        ("settle_escaped_errors_total", 0.0),
    ] {
        assert_eq!(metric(&rest, name).await, Some(value), "{name}");
    }
    for name in ["settle_step_seconds_count", "settle_commit_seconds_count"] {
        assert!(metric(&rest, name).await >= Some(4.0), "{name}");
    }

    // A deleted stack is shown by its id until it is purged.
    rest.call("DELETE", &stack, json!(null)).await.is(204);
    until(async || rest.get(&stack).await.status == 404).await;
    until(async || metric(&rest, COMPLETE).await == Some(1.0)).await;
}

#[tokio::test]
async fn the_doctor_objects_to_a_deployment_without_workers_until_one_joins() {
    let rest = Rest::start("--no-worker").await;
    let stack = rest.begin("one", json!({})).await;
    until(async || metric(&rest, "settle_oldest_due_seconds").await > Some(0.0)).await;
    assert_eq!(rest.sandbox.json("workers").await, json!([]));
    let report = rest.sandbox.run("doctor --json").await.exits(1).saying("problems: 1").json();
    assert_eq!(report["problems"][0]["problem"], "it is in progress, and no worker is alive");
    assert!(stack.ends_with(report["problems"][0]["stack_id"].as_str().unwrap()));

    let worker = rest.sandbox.serve("worker").await;
    rest.sandbox.run("doctor").await.exits(0).saying("problems: 0");
    let listed = rest.sandbox.run(&format!("workers --server {}", rest.server.url)).await.exits(0);
    assert!(listed.stdout.trim_end().ends_with(&worker.url), "{listed:?}");
}

#[tokio::test]
async fn too_many_requests_are_told_when_to_return_and_probes_and_signals_still_pass() {
    let rest = Rest::start("--max-requests 1").await;
    let mut client = rest.server.client().await;
    let mut hog = stalled(&rest, 1).await;
    until(async || {
        let refused = rest.get("stacks").await.status == 503;
        if !refused {
            // It may have been refused itself, for the sake of that very request.
            hog = stalled(&rest, 1).await;
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
        refused
    })
    .await;
    let refusal = rest.get("stacks").await.is(503);
    assert_eq!(refusal.header("retry-after"), "1");
    assert_eq!(refusal.body["error"]["type"], "HTTPServiceUnavailable");
    let status = client.list_stacks(ListStacksRequest::default()).await.unwrap_err();
    assert_eq!(status.code(), Code::Unavailable);
    assert_eq!(status.get_details_retry_info().unwrap().retry_delay.unwrap().as_secs(), 1);

    assert!(metric(&rest, "settle_refused_requests_total").await >= Some(3.0));
    assert_eq!(rest.request("GET", "/readyz").send().await.unwrap().status(), 200);
    rest.call("POST", "/guest/unknown/signal", json!({})).await.is(404);
    drop(hog);
    until(async || rest.get("stacks").await.status == 200).await;
}

#[tokio::test]
async fn a_project_whose_uploads_fill_the_server_locks_no_other_out() {
    let (rest, mut hogs) = (Rest::start("--max-requests 16").await, Vec::new());
    until(async || {
        hogs.push(stalled(&rest, 1).await);
        rest.get("stacks").await.status == 503
    })
    .await;
    rest.read("/v1/other/stacks").await;
}

#[tokio::test]
async fn streams_have_a_limit_of_their_own() {
    let rest = Rest::start("--max-requests 1").await;
    rest.create("one", json!({})).await;
    let mut client = rest.server.client().await;
    let watch =
        WatchEventsRequest { project: "demo".into(), stack: "one".into(), ..Default::default() };
    let mut streams = Vec::new();
    for _ in 0..16 {
        streams.push(client.watch_events(watch.clone()).await.unwrap());
    }
    assert_eq!(client.watch_events(watch.clone()).await.unwrap_err().code(), Code::Unavailable);
    rest.read("stacks").await;
    streams.pop();
    until(async || client.watch_events(watch.clone()).await.is_ok()).await;
}

#[tokio::test]
async fn large_bodies_share_a_budget_that_small_ones_do_not_need() {
    let rest = Rest::start("--max-request-size 1 --max-template-size 1").await;
    let large =
        json!({"template": format!("heat_template_version: 2021-04-16{}", " ".repeat(900_000))});
    let mut hogs = Vec::new();
    until(async || {
        hogs.push(stalled(&rest, 1_000_000).await);
        rest.call("POST", "validate", large.clone()).await.status == 503
    })
    .await;
    rest.create("small", json!({})).await;
    hogs.clear();
    until(async || rest.call("POST", "validate", large.clone()).await.status == 200).await;
}
