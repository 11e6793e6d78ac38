//! The metrics of requests, and their own port.

use reqwest::StatusCode;
use serde_json::Value;
use settle_proto::v1;

use crate::{sandbox::Sandbox, tenants::Tenants};

async fn get(url: &str) -> (StatusCode, String) {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let reply = client.get(url).send().await.unwrap();
    (reply.status(), reply.text().await.unwrap())
}

#[tokio::test]
async fn requests_are_counted_by_labels_that_no_caller_can_make_up() {
    let it = Tenants::start("").await;
    let stack = it.create("ann", "chain.yaml").await;
    it.get("ann", &stack).await.is(200);
    it.get("ann", "stacks/made-up").await.is(404);
    it.rest("ann", "MADEUP made-up", Value::Null).await.is(404);
    it.get("nora", "stacks").await.is(403);
    it.server.client().await.list_stacks(v1::ListStacksRequest::default()).await.unwrap_err();

    let (_, text) = get(&format!("{}/metrics", it.server.url)).await;
    for (method, route, code) in [
        ("GET", "stacks/{stack}/{id}", "200"),
        ("GET", "stacks/{stack}", "404"),
        ("other", "other", "404"),
        ("GET", "stacks", "403"),
        ("gRPC", "CreateStack", "Ok"),
        ("gRPC", "other", "Unauthenticated"),
    ] {
        let labels = format!("method=\"{method}\",route=\"{route}\",code=\"{code}\"");
        let line = format!("settle_request_seconds_count{{{labels}}} ");
        assert!(text.contains(&line), "no {line} in {text}");
    }
    assert!(!text.to_lowercase().contains("made-up") && !text.contains("MADEUP"));
}

#[tokio::test]
async fn their_own_port_has_only_metrics_and_the_other_has_none() {
    let sandbox = Sandbox::new().await;
    for command in ["serve", "worker"] {
        let words = format!("{command} --metrics-listen 127.0.0.1:0 --log-format json");
        let mut server = sandbox.serve(&words).await;
        let log = server.process.says("metrics_url").await;
        let ready: Value = serde_json::from_str(log.lines().last().unwrap()).unwrap();
        let own = ready["fields"]["metrics_url"].as_str().unwrap();
        assert!(get(&format!("{own}/metrics")).await.1.contains("settle_database_up 1"));
        assert_eq!(get(&format!("{own}/v1/default/stacks")).await.0, StatusCode::NOT_FOUND);
        assert_eq!(get(&format!("{}/metrics", server.url)).await.0, StatusCode::NOT_FOUND);
        assert_eq!(get(&format!("{}/readyz", server.url)).await.0, StatusCode::OK);
        server.process.stop("TERM").await.exits(0);
    }
}
