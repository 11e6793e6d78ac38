//! A Keystone that lets anyone in, and a Neutron that has only networks.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard},
};

use axum::{
    Router,
    extract::State as Shared,
    http::{Method, StatusCode, Uri},
    response::IntoResponse,
};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::sandbox::Settle;

pub(crate) const PROJECT_ID: &str = "0123456789abcdef0123456789abcdef";

#[derive(Default)]
pub(crate) struct State {
    pub(crate) networks: BTreeMap<String, Value>,
    /// How many deletes have arrived.
    pub(crate) deletes: usize,
    /// While set, a delete that has arrived gets no answer.
    pub(crate) holds_deletes: bool,
    /// While set, the next create fails with 503, and is kept here.
    pub(crate) lost_create: Option<Value>,
}

#[derive(Clone)]
pub(crate) struct Neutron {
    pub(crate) url: String,
    state: Arc<Mutex<State>>,
}

impl Neutron {
    pub(crate) async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let neutron = Self { url, state: Arc::default() };
        let routes = Router::new().fallback(answer).with_state(neutron.clone());
        tokio::spawn(async { axum::serve(listener, routes).await });
        neutron
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(crate) fn ids(&self) -> Vec<String> {
        self.state().networks.keys().cloned().collect()
    }

    pub(crate) fn login(&self, command: Settle) -> Settle {
        let command = command.env("OS_AUTH_URL", &format!("{}/v3", self.url));
        command.env("OS_USERNAME", "u").env("OS_PASSWORD", "unchecked").env("OS_PROJECT_NAME", "p")
    }

    pub(crate) fn create(&self, mut network: Value) -> Value {
        let id = uuid::Uuid::now_v7().to_string();
        (network["id"], network["status"]) = (json!(id), json!("ACTIVE"));
        self.state().networks.insert(id, network.clone());
        network
    }

    async fn call(&self, method: Method, id: &str, given: Value) -> (StatusCode, Value) {
        if method == Method::DELETE {
            self.state().deletes += 1;
            while self.state().holds_deletes {
                tokio::time::sleep(std::time::Duration::from_millis(10)).await;
            }
        } else if method == Method::POST {
            if let Some(lost @ Value::Null) = &mut self.state().lost_create {
                *lost = given;
                return (StatusCode::SERVICE_UNAVAILABLE, Value::Null);
            }
            return (StatusCode::CREATED, json!({"network": self.create(given)}));
        }
        let networks = &mut self.state().networks;
        match networks.get_mut(id) {
            _ if id.is_empty() => {
                (StatusCode::OK, json!({"networks": Vec::from_iter(networks.values())}))
            }
            None => (
                StatusCode::NOT_FOUND,
                json!({"NeutronError": {"type": "NetworkNotFound", "message": "none"}}),
            ),
            Some(_) if method == Method::DELETE => (StatusCode::OK, json!(networks.remove(id))),
            Some(network) => {
                for (key, value) in given.as_object().into_iter().flatten() {
                    network[key] = value.clone();
                }
                (StatusCode::OK, json!({"network": network}))
            }
        }
    }
}

async fn answer(
    Shared(neutron): Shared<Neutron>,
    method: Method,
    uri: Uri,
    body: String,
) -> impl IntoResponse {
    let (status, reply) = match uri.path().strip_prefix("/v2.0/networks") {
        Some(id) => {
            let given = serde_json::from_str::<Value>(&body).unwrap_or_default()["network"].take();
            neutron.call(method, id.trim_matches('/'), given).await
        }
        None => {
            let endpoint = json!({"interface": "public", "region": "One", "url": neutron.url});
            let token = json!({
                "user": {"id": "1", "name": "u"}, "project": {"id": PROJECT_ID},
                "roles": [{"id": "1", "name": "member"}],
                "catalog": [{"type": "network", "endpoints": [endpoint]}],
                "issued_at": "2000-01-01T00:00:00Z", "expires_at": "2000-01-02T00:00:00Z",
            });
            (StatusCode::CREATED, json!({"token": token}))
        }
    };
    (status, [("x-subject-token", "t"), ("content-type", "application/json")], reply.to_string())
}
