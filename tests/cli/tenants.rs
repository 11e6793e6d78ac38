//! A server with `--auth keystone`, and a small cloud with a few users. A token is its user's name.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, MutexGuard},
};

use axum::{
    Router,
    extract::State as Shared,
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::{
    neutron::Neutron,
    sandbox::{Ran, Sandbox, Server, Settle, patiently, until},
};

/// Each has a name, a project and roles. A user's id is `NAME-id`.
const USERS: [(&str, &str, &str); 9] = [
    ("settle", "services", "service admin"),
    ("ann", "red", "member reader"),
    ("bob", "red", "member reader ops"),
    ("rita", "red", "reader"),
    ("nora", "red", "none"),
    ("guest", "red", "heat_stack_user"),
    ("eve", "blue", "member reader"),
    ("root", "admins", "admin member reader"),
    ("ruth", "red", "admin member reader"),
];

#[derive(Default)]
pub(crate) struct State {
    /// Those who have left. Their tokens and trusts no longer work.
    pub(crate) gone: BTreeSet<&'static str>,
    /// A trust's id is its trustor's name.
    pub(crate) trusts: BTreeSet<String>,
    pub(crate) containers: BTreeSet<String>,
}

#[derive(Clone)]
pub(crate) struct Cloud {
    url: String,
    pub(crate) neutron: Neutron,
    state: Arc<Mutex<State>>,
}

impl Cloud {
    pub(crate) async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let cloud = Self { url, neutron: Neutron::start().await, state: Arc::default() };
        let routes = Router::new().fallback(answer).with_state(cloud.clone());
        tokio::spawn(axum::serve(listener, routes).into_future());
        cloud
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(crate) fn login(&self, command: Settle, user: &str) -> Settle {
        let command = command.env("OS_AUTH_URL", &format!("{}/v3", self.url));
        let command = command.env("OS_PROJECT_ID", "any").env("OS_USER_DOMAIN_ID", "default");
        command.env("OS_USERNAME", user).env("OS_PASSWORD", "unchecked")
    }

    fn token(&self, name: &str) -> Option<Response> {
        let is_here = !self.state().gone.contains(name);
        let (_, project, roles) = USERS.iter().find(|user| user.0 == name && is_here)?;
        let service = |kind, url: String| json!({"type": kind, "endpoints": [{"interface": "public", "region": "One", "url": url}]});
        let token = json!({"token": {
            "issued_at": "2000-01-01T00:00:00Z",
            "expires_at": "2999-01-01T00:00:00Z",
            "user": {"id": format!("{name}-id"), "name": name},
            "project": {"id": project},
            "roles": Vec::from_iter(roles.split(' ').map(|it| json!({"id": it, "name": it}))),
            "catalog": [
                service("network", self.neutron.url.clone()),
                service("object-store", format!("{}/v1/AUTH_{project}", self.url)),
            ],
        }});
        Some(([("x-subject-token", name)], token.to_string()).into_response())
    }
}

async fn answer(
    Shared(cloud): Shared<Cloud>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let body: Value = serde_json::from_str(&body).unwrap_or_default();
    let header = |name: &str| headers[name].to_str().unwrap();
    let found = |it: bool| it.then(|| StatusCode::NO_CONTENT.into_response());
    let answer = match (method.as_str(), &Vec::from_iter(uri.path().split('/').skip(1))[..]) {
        ("GET", ["v3", "auth", "tokens"]) => cloud.token(header("x-subject-token")),
        ("POST", ["v3", "auth", "tokens"]) => {
            let user = body["auth"]["identity"]["password"]["user"]["name"].as_str();
            let trustor = body["auth"]["scope"]["OS-TRUST:trust"]["id"].as_str();
            cloud.token(trustor.or(user).unwrap())
        }
        ("POST", ["v3", "OS-TRUST", "trusts"]) => {
            cloud.state().trusts.insert(header("x-auth-token").into());
            Some(json!({"trust": {"id": header("x-auth-token")}}).to_string().into_response())
        }
        ("DELETE", ["v3", "OS-TRUST", "trusts", id]) => found(cloud.state().trusts.remove(*id)),
        ("PUT", ["v1", _, name]) => {
            cloud.state().containers.insert((*name).into());
            Some(StatusCode::CREATED.into_response())
        }
        ("DELETE", ["v1", _, name]) => found(cloud.state().containers.remove(*name)),
        ("GET", ["v1", _, name]) if cloud.state().containers.contains(*name) => {
            Some("[]".into_response())
        }
        (_, ["v1", _, name]) => found(cloud.state().containers.contains(*name)),
        _ => None,
    };
    // Without the header it would be taken for a proxy's 404.
    answer.unwrap_or_else(|| (StatusCode::NOT_FOUND, [("x-trans-id", "1")]).into_response())
}

pub(crate) struct Tenants {
    pub(crate) server: Server,
    pub(crate) sandbox: Sandbox,
    pub(crate) cloud: Cloud,
}

impl Tenants {
    /// Serves with this policy file, unless it is empty.
    pub(crate) async fn start(policy: &str) -> Self {
        Self::with_flags(policy, "").await
    }

    pub(crate) async fn with_flags(policy: &str, flags: &str) -> Self {
        let (sandbox, cloud) = (Sandbox::new().await, Cloud::start().await);
        let mut serve = sandbox.settle(&format!("serve --auth keystone --log-format json {flags}"));
        if !policy.is_empty() {
            sandbox.write("policy.yaml", policy);
            serve = serve.arg("--policy-file=policy.yaml");
        }
        Self { server: cloud.login(serve, "settle").serve().await, sandbox, cloud }
    }

    /// Runs a command, which speaks gRPC.
    pub(crate) async fn run(&self, user: &str, words: &str) -> Ran {
        let command = self.sandbox.settle(words).env("SETTLE_SERVER", &self.server.url);
        self.cloud.login(command, user).run().await
    }

    pub(crate) async fn json(&self, user: &str, words: &str) -> Value {
        self.run(user, &format!("{words} --json")).await.exits(0).json()
    }

    /// Calls Heat's API with `METHOD PATH`, in the user's own project. It follows no redirect.
    pub(crate) async fn rest(&self, user: &str, call: &str, body: Value) -> Reply {
        let (method, path) = call.split_once(' ').unwrap();
        let project = USERS.iter().find(|it| it.0 == user).unwrap().1;
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]);
        let client = client.redirect(reqwest::redirect::Policy::none()).build().unwrap();
        let url = format!("{}/v1/{project}/{path}", self.server.url);
        let request = client.request(method.parse().unwrap(), url).header("x-auth-token", user);
        let request = if body.is_null() { request } else { request.json(&body) };
        let response = patiently(request.send()).await.unwrap();
        Reply {
            status: response.status().as_u16(),
            request: response.headers()["x-openstack-request-id"].to_str().unwrap().into(),
            body: response.json().await.unwrap_or_default(),
        }
    }

    pub(crate) async fn get(&self, user: &str, path: &str) -> Reply {
        self.rest(user, &format!("GET {path}"), Value::Null).await
    }

    /// Makes a stack from a file, and gives its path in Heat's API.
    pub(crate) async fn create(&self, user: &str, file: &str) -> String {
        let stack = self.json(user, &format!("up {file}")).await;
        format!("stacks/{}/{}", stack["name"].as_str().unwrap(), stack["id"].as_str().unwrap())
    }

    pub(crate) async fn settles(&self, stack: &str, status: &str) {
        let mut shown = Value::Null;
        until(async || {
            shown = self.get("root", stack).await.is(200).body["stack"].take();
            !shown["stack_status"].as_str().unwrap().ends_with("IN_PROGRESS")
        })
        .await;
        assert_eq!(shown["stack_status"], status, "{shown:#}");
    }
}

#[derive(Debug)]
pub(crate) struct Reply {
    status: u16,
    pub(crate) request: String,
    pub(crate) body: Value,
}

impl Reply {
    #[track_caller]
    pub(crate) fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{self:#?}");
        self
    }

    /// It is a 403 whose message holds these words.
    #[track_caller]
    pub(crate) fn forbids(self, words: &str) {
        let message = self.is(403).body["error"]["message"].to_string();
        assert!(message.contains(words), "no {words:?} in {message}");
    }
}

/// A gRPC request with a user's token.
pub(crate) fn by<T>(user: &str, message: T) -> tonic::Request<T> {
    let mut request = tonic::Request::new(message);
    request.metadata_mut().insert("x-auth-token", user.parse().unwrap());
    request
}
