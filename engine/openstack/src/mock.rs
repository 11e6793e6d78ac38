//! A scripted cloud on loopback. It logs anyone in, gives the answers that a test has lined up,
//! and records what it was asked.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, Method, Uri};
use axum::response::Response;
use parking_lot::Mutex;
use serde_json::json;
use settle_resources::Provider;
use settle_resources::testing::FakeContext;
use settle_template::Value;

use crate::catalog;
use crate::client::Cloud;
use crate::credentials::{Credentials, Domain, Interface, Login, Principal};

/// An id that needs no look-up.
pub(crate) const ID: &str = "11111111-1111-4111-8111-111111111111";
/// The route of a login.
pub(crate) const LOGIN: &str = "POST /v3/auth/tokens";
/// The routes of the version documents.
pub(crate) const NOVA_VERSIONS: &str = "GET /v2.1/";
pub(crate) const CINDER_VERSIONS: &str = "GET /v3/";

#[derive(Clone)]
pub(crate) enum Answer {
    Json(u16, Value),
    Text(u16, &'static str),
    Redirect(&'static str),
    /// A 429 that names a pause, in seconds.
    SlowDown(u32),
    /// The connection breaks.
    Lost,
    /// Nothing ever comes.
    Silent,
}

#[derive(Clone)]
pub(crate) struct Request {
    /// The method and the path.
    pub(crate) route: String,
    pub(crate) query: String,
    pub(crate) token: String,
    /// Its header `OpenStack-API-Version`.
    pub(crate) version: String,
    pub(crate) body: Value,
}

#[derive(Default)]
struct Script {
    answers: HashMap<String, VecDeque<Answer>>,
    requests: Vec<Request>,
    tokens: usize,
}

#[derive(Clone)]
pub(crate) struct Mock {
    pub(crate) url: String,
    script: Arc<Mutex<Script>>,
}

impl Mock {
    pub(crate) async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mock = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            script: Arc::default(),
        };
        let login = [Answer::Json(201, mock.token())];
        mock.on(LOGIN, login.clone()).on("GET /v3/auth/tokens", login);
        let cinder = json!({"versions": [{"min_version": "3.0", "version": "3.71"}]});
        mock.nova_has("2.1", "2.104").ok(CINDER_VERSIONS, cinder);
        let app = axum::Router::new().fallback(serve).with_state(mock.clone());
        tokio::spawn(axum::serve(listener, app).into_future());
        mock
    }

    /// The body of a login's reply.
    pub(crate) fn token(&self) -> Value {
        let service = |kind, path| {
            let endpoint = json!({"interface": "public", "region": "One", "url": format!("{}{path}", self.url)});
            json!({"type": kind, "endpoints": [endpoint]})
        };
        json!({"token": {
            "issued_at": "2001-01-01T00:00:00.000000Z",
            "expires_at": "2001-01-01T01:00:00.000000Z",
            "user": {"id": "u1", "name": "demo"},
            "roles": [{"id": "r1", "name": "member"}],
            "project": {"id": "p1"},
            "catalog": [
                service("network", "/"),
                service("compute", "/v2.1"),
                service("image", ""),
                service("volumev3", "/v3"),
                service("orchestration", "/v1/p1"),
            ],
        }})
    }

    /// Sets the answers to a method and path, in order. The last one repeats.
    pub(crate) fn on(&self, route: &str, answers: impl IntoIterator<Item = Answer>) -> &Self {
        self.script.lock().answers.insert(route.to_owned(), answers.into_iter().collect());
        self
    }

    pub(crate) fn ok(&self, route: &str, body: Value) -> &Self {
        self.on(route, [Answer::Json(200, body)])
    }

    /// Sets Nova's first and last microversion.
    pub(crate) fn nova_has(&self, first: &str, last: &str) -> &Self {
        self.ok(NOVA_VERSIONS, json!({"version": {"min_version": first, "version": last}}))
    }

    pub(crate) fn requests(&self, route: &str) -> Vec<Request> {
        self.script
            .lock()
            .requests
            .iter()
            .filter(|request| request.route == route)
            .cloned()
            .collect()
    }

    pub(crate) fn bodies(&self, route: &str) -> Vec<Value> {
        self.requests(route).into_iter().map(|request| request.body).collect()
    }

    /// The route of every request but the logins and the discovery of versions.
    pub(crate) fn calls(&self) -> Vec<String> {
        let script = self.script.lock();
        script
            .requests
            .iter()
            .map(|request| request.route.clone())
            .filter(|route| ![LOGIN, NOVA_VERSIONS, CINDER_VERSIONS].contains(&route.as_str()))
            .collect()
    }

    pub(crate) fn credentials(&self) -> Credentials {
        let user = Principal::Name { name: "demo".into(), domain: Domain::Id("default".into()) };
        Credentials {
            auth_url: self.url.clone(),
            method: Login::Password { user, password: "hunter2".into() },
            project: Some(Principal::Id { id: "p1".into() }),
            region: None,
            interface: Interface::Public,
            ca_pem: None,
            insecure: false,
            trust_id: None,
            client_pem: None,
            overrides: [].into(),
        }
    }

    pub(crate) fn cloud(&self) -> Cloud {
        Cloud::new(self.credentials()).unwrap()
    }

    pub(crate) fn context(&self) -> FakeContext {
        FakeContext { cloud: Some(Arc::new(self.cloud())), ..FakeContext::default() }
    }
}

/// The built-in type with this name.
pub(crate) fn kind(name: &str) -> Arc<dyn Provider> {
    catalog().get(name).unwrap().clone()
}

/// An error as Neutron words it.
pub(crate) fn error(status: u16, message: &str) -> Answer {
    Answer::Json(status, json!({"NeutronError": {"type": "Error", "message": message}}))
}

async fn serve(
    State(mock): State<Mock>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let route = format!("{method} {}", uri.path());
    let header = |name| headers.get(name).map_or("", |it| it.to_str().unwrap()).to_owned();
    let (answer, token) = {
        let mut script = mock.script.lock();
        script.tokens += usize::from(route == LOGIN);
        let answer = script.answers.get_mut(&route).and_then(|queue| {
            if queue.len() > 1 { queue.pop_front() } else { queue.front().cloned() }
        });
        script.requests.push(Request {
            route,
            query: uri.query().unwrap_or_default().to_owned(),
            token: header("x-auth-token"),
            version: header("openstack-api-version"),
            body: serde_json::from_slice(&body).unwrap_or_default(),
        });
        (answer, format!("token-{}", script.tokens))
    };
    let reply = Response::builder().header("x-subject-token", token);
    let reply = match answer.unwrap_or(Answer::Text(418, "the test did not expect this call")) {
        Answer::Json(status, body) => reply.status(status).body(body.to_string().into()),
        Answer::Text(status, text) => reply.status(status).body(text.into()),
        Answer::Redirect(place) => reply.status(307).header("location", place).body(Body::empty()),
        Answer::SlowDown(pause) => {
            reply.status(429).header("retry-after", pause).body(Body::empty())
        }
        Answer::Lost => {
            reply.body(Body::from_stream(futures::stream::iter([Err::<Bytes, _>("lost")])))
        }
        Answer::Silent => std::future::pending().await,
    };
    reply.unwrap()
}
