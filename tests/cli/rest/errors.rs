//! Bad requests: each gets a 4xx in Heat's shape, and changes nothing.

use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::client::{Reply, Rest};
use crate::{sandbox::patiently, templates::CHAIN};

#[tokio::test]
async fn a_malformed_body_is_refused() {
    let rest = Rest::start("").await;
    let deep = format!(r#"{{"template": {}"#, "[".repeat(100_000));
    let wide = format!(r#"{{"template": [{}0]}}"#, "0,".repeat(1 << 20));
    for (body, kind, words) in [
        (&b""[..], "HTTPBadRequest", "No stack name"),
        (b"{", "HTTPBadRequest", "not valid JSON"),
        (b"[]", "HTTPBadRequest", "JSON object"),
        (b"{\"stack_name\": \"\xff\"}", "HTTPBadRequest", "not valid JSON"),
        (deep.as_bytes(), "HTTPBadRequest", "not valid JSON"),
        (wide.as_bytes(), "RequestLimitExceeded", "values"),
        (&vec![b' '; (64 << 20) + 1], "RequestLimitExceeded", "64 MiB"),
    ] {
        Reply::to(rest.request("POST", "stacks").body(body.to_vec())).await.fails(400, kind, words);
    }
    for (field, value, kind, words) in [
        ("stack_name", json!(5), "HTTPBadRequest", "stack_name"),
        ("stack_name", json!("a/b"), "StackValidationFailed", "name"),
        ("template", json!([]), "HTTPBadRequest", "template"),
        ("template", json!({}), "InvalidTemplateVersion", "version"),
        ("environment", json!(5), "HTTPBadRequest", "environment"),
        ("environment_files", json!([5]), "HTTPBadRequest", "environment_files"),
        ("environment_files", json!(["gone"]), "StackValidationFailed", "gone"),
        ("files", json!("a"), "HTTPBadRequest", "files"),
        ("parameters", json!([]), "HTTPBadRequest", "parameters"),
        ("parameters", json!({"other": 1}), "UnknownUserParameter", "other"),
        ("tags", json!("x".repeat(81)), "StackValidationFailed", "80"),
        ("timeout_mins", json!(-1), "HTTPBadRequest", "timeout_mins"),
        ("timeout_mins", json!(u64::MAX), "HTTPBadRequest", "timeout_mins"),
        ("disable_rollback", json!("perhaps"), "HTTPBadRequest", "disable_rollback"),
        ("converge", json!(false), "HTTPBadRequest", "converge"),
        ("adopt_stack_data", json!("{}"), "StackValidationFailed", "no template"),
        ("files_container", json!("box"), "NotSupported", "files_container"),
    ] {
        let mut body = json!({"stack_name": "web", "template": CHAIN});
        body[field] = value;
        rest.call("POST", "stacks", body).await.fails(400, kind, words);
    }
    assert_eq!(rest.read("stacks?show_deleted=true").await, json!({"stacks": []}));
}

#[tokio::test]
async fn a_body_of_unstated_length_is_cut_off_at_the_limit() {
    let rest = Rest::start("").await;
    let mut socket = TcpStream::connect(rest.server.address()).await.unwrap();
    let size = (64 << 20) + 1;
    let request = format!(
        "POST /v1/demo/stacks HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\
         transfer-encoding: chunked\r\n\r\n{size:x}\r\n{}",
        " ".repeat(size)
    );
    socket.write_all(request.as_bytes()).await.unwrap();
    let mut answer = String::new();
    patiently(socket.read_to_string(&mut answer)).await.unwrap();
    assert!(answer.starts_with("HTTP/1.1 400") && answer.contains("64 MiB"), "{answer}");
}

#[tokio::test]
async fn a_wrong_address_is_refused_under_an_id_that_the_log_has() {
    let mut rest = Rest::start("").await;
    for (method, path, status, kind, words) in [
        ("GET", "/nowhere", 404, "HTTPNotFound", "no such route"),
        ("POST", "/healthz", 404, "HTTPNotFound", "no such route"),
        ("GET", "stacks/a/b/c", 404, "HTTPNotFound", "no such route"),
        ("DELETE", "stacks", 405, "HTTPMethodNotAllowed", "GET,POST"),
        ("GET", "stacks/%ff", 400, "HTTPBadRequest", "UTF-8"),
        ("GET", "stacks?name=%00", 400, "HTTPBadRequest", "NUL"),
        ("GET", "stacks?limit=-1", 400, "HTTPBadRequest", "limit"),
        ("GET", "stacks?sort_dir=up", 400, "HTTPBadRequest", "sort_dir"),
        ("GET", "stacks?show_nested=2", 400, "HTTPBadRequest", "show_nested"),
        ("GET", "resource_types?name=(", 400, "StackValidationFailed", "regular expression"),
        ("POST", "stacks/a/b/snapshots", 404, "EntityNotFound", "Stack"),
    ] {
        let reply = rest.call(method, path, Value::Null).await.fails(status, kind, words);
        rest.server.process.says(reply.header("x-openstack-request-id")).await;
    }
}

#[tokio::test]
async fn an_unknown_grpc_service_is_still_unimplemented() {
    let rest = Rest::start("").await;
    let request = rest.request("POST", "/no.Such/Call").header("content-type", "application/grpc");
    let response = request.send().await.unwrap();
    assert_eq!(response.status(), 200);
    assert_eq!(response.headers()["grpc-status"], (tonic::Code::Unimplemented as i32).to_string());
}
