//! The command line at a server with `--auth keystone`.

use axum::{
    Router,
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::sandbox::{Sandbox, Settle};

/// Takes the password `right`, and makes no trusts. A token is its user's name.
async fn keystone(method: Method, uri: Uri, headers: HeaderMap, body: String) -> Response {
    if !uri.path().ends_with("/auth/tokens") {
        return StatusCode::FORBIDDEN.into_response();
    }
    let body: Value = serde_json::from_str(&body).unwrap_or_default();
    let identity = &body["auth"]["identity"];
    let user = match method {
        Method::GET => headers["x-subject-token"].to_str().unwrap(),
        _ if identity["password"]["user"]["password"] == "right" => {
            identity["password"]["user"]["name"].as_str().unwrap()
        }
        _ => return StatusCode::UNAUTHORIZED.into_response(),
    };
    let token = json!({"token": {
        "issued_at": "2000-01-01T00:00:00Z",
        "expires_at": "2999-01-01T00:00:00Z",
        "user": {"id": user, "name": user},
        "project": {"id": format!("{user}s-project")},
        "roles": [{"id": "1", "name": "member"}, {"id": "2", "name": "reader"}],
    }});
    ([("x-subject-token", user)], token.to_string()).into_response()
}

#[tokio::test]
async fn a_command_sends_its_token_which_names_the_project() {
    let sandbox = Sandbox::new().await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let auth_url = format!("http://{}/v3", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(keystone)).into_future());
    let login = |command: Settle, user: &str, password: &str| {
        let command = command.env("OS_AUTH_URL", &auth_url).env("OS_PROJECT_ID", "any");
        let command = command.env("OS_USER_DOMAIN_ID", "default").env("OS_USERNAME", user);
        command.env("OS_PASSWORD", password)
    };
    let serve = |password| login(sandbox.settle("serve --auth keystone"), "settle", password);
    serve("wrong").run().await.exits(2).saying("needs the service user's login");
    let server = serve("right").serve().await;
    let remote = |words| sandbox.settle(words).env("SETTLE_SERVER", &server.url);
    let by = |user, words| login(remote(words), user, "right").run();

    // The server would refuse a password.
    assert_eq!(by("ann", "up chain.yaml --json").await.exits(0).json()["project"], "anns-project");
    assert_eq!(by("bob", "list --json").await.exits(0).json(), json!([]));
    by("bob", "show chain --project anns-project").await.exits(2);
    remote("list").run().await.exits(2).saying("needs a Keystone token: set the OS_*");
    login(remote("list"), "ann", "wrong").run().await.exits(2).saying("cannot log in to Keystone");
    by("ann", "down chain").await.exits(0);
}
