//! Calls that last longer than their tokens.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use axum::{
    Router,
    extract::State,
    http::{Method, StatusCode},
    response::IntoResponse,
};
use futures::TryStreamExt;
use serde_json::json;
use settle_proto::v1;
use tokio::net::TcpListener;
use tonic::{Code, Request};

use crate::sandbox::{Sandbox, patiently};

/// Accepts any token until it is `revoked`. Each has expired already, so that nothing is cached.
async fn keystone(State(revoked): State<Arc<AtomicBool>>, method: Method) -> impl IntoResponse {
    let validates = method == Method::GET;
    let token = json!({"token": {
        "issued_at": "2001-01-01T00:00:00Z",
        "expires_at": if validates { "2001-01-01T01:00:00Z" } else { "2999-01-01T00:00:00Z" },
        "user": {"id": "ann", "name": "ann"},
        "project": {"id": "default"},
        "roles": [{"id": "1", "name": "reader"}],
    }});
    let refuses = validates && revoked.load(SeqCst);
    let status = if refuses { StatusCode::NOT_FOUND } else { StatusCode::OK };
    (status, [("x-subject-token", "token")], token.to_string())
}

#[tokio::test]
async fn a_stream_ends_when_its_token_does() {
    let sandbox = Sandbox::new().await;
    sandbox.run("up chain.yaml").await.exits(0);
    let revoked = Arc::<AtomicBool>::default();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let serve = (sandbox.settle("serve --auth keystone"))
        .env("OS_AUTH_URL", &format!("http://{}/v3", listener.local_addr().unwrap()))
        .env("OS_PROJECT_ID", "services")
        .env("OS_USER_DOMAIN_ID", "default")
        .env("OS_USERNAME", "settle")
        .env("OS_PASSWORD", "password");
    let app = Router::new().fallback(keystone).with_state(revoked.clone());
    tokio::spawn(axum::serve(listener, app).into_future());
    let server = serve.serve().await;

    let endless = v1::WatchEventsRequest { stack: "chain".into(), ..Default::default() };
    let mut request = Request::new(endless);
    request.metadata_mut().insert("authorization", "Bearer token".parse().unwrap());
    let mut stream = server.client().await.watch_events(request).await.unwrap().into_inner();
    assert_eq!(patiently(stream.try_next()).await.unwrap().unwrap().events.len(), 6);

    revoked.store(true, SeqCst);
    assert_eq!(patiently(stream.try_next()).await.unwrap_err().code(), Code::Unauthenticated);
}
