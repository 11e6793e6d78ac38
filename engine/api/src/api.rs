//! What one port serves, and how it stops.

use std::{sync::Arc, time::Duration};

use axum::{extract::Request, http::StatusCode, middleware::from_fn, routing::get};
use settle_converge::Engine;
use settle_proto::v1::orchestration_server::OrchestrationServer;
use tokio::time::timeout;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tonic::service::Routes;
use tonic_health::pb::health_server::HealthServer;
use tonic_reflection::server::Builder;
use url::{Host, Url};

use crate::{
    Auth, grpc::Service, health::Health, load::Load, rest::Door, scrape::Scrape, site::SiteCheck,
};

/// A change that takes longer is waiting for a cloud or a database. It commits whole or not at all.
const GRACE: Duration = Duration::from_secs(3);

/// What the operator decides about the front doors. By default nobody is authenticated, and
/// nothing is hidden or fetched.
#[derive(Clone, Debug)]
pub struct ApiSettings {
    /// How callers are authenticated.
    pub auth: Auth,
    /// Without authentication, the names that the server answers to, besides those of loopback and
    /// the host of the public URL.
    pub hosts: Vec<Host>,
    /// Whether it also answers to any IP address, as it must if others can reach it. Only a name
    /// can be pointed at it by a stranger.
    pub any_address: bool,
    /// A stack with one of these tags is left out of lists, unless hidden stacks are asked for.
    pub hidden_tags: Vec<String>,
    /// The prefixes of the URLs that the server may fetch for its callers.
    pub fetch: Vec<Url>,
    /// Whether the port speaks TLS, which decides the scheme of links.
    pub tls: bool,
    /// How many requests are answered at once. More are refused, with a hint to try again.
    pub max_requests: usize,
}

impl Default for ApiSettings {
    fn default() -> Self {
        let (auth, hosts, any_address, hidden_tags, fetch) = Default::default();
        Self { auth, hosts, any_address, hidden_tags, fetch, tls: false, max_requests: 1024 }
    }
}

/// The front doors of one process.
pub struct Api {
    engine: Engine,
    settings: Arc<ApiSettings>,
    closing: CancellationToken,
    changes: TaskTracker,
    signals: TaskTracker,
    load: Load,
}

impl Api {
    /// Opens the doors to this engine, with the default settings.
    pub fn new(engine: Engine) -> Self {
        Self::with_settings(engine, ApiSettings::default())
    }

    /// Opens the doors to this engine.
    pub fn with_settings(engine: Engine, settings: ApiSettings) -> Self {
        let (changes, signals) = (TaskTracker::new(), TaskTracker::new());
        let load = Load::new(settings.max_requests, changes.clone(), signals.clone());
        Self {
            engine,
            settings: Arc::new(settings),
            closing: CancellationToken::new(),
            changes,
            signals,
            load,
        }
    }

    /// The `Orchestration` service alone. A client in the same process can call it with no socket.
    pub fn orchestration(&self) -> Routes {
        Routes::new(self.service())
    }

    /// Health and metrics alone: for the port of a process that is only a worker.
    pub fn health(&self) -> Routes {
        // tonic's own answer is an HTTP 200, which a probe with a wrong path takes for health.
        // gRPC clients read a 404 as UNIMPLEMENTED.
        self.watched(axum::Router::new().fallback(async || StatusCode::NOT_FOUND)).into()
    }

    /// Adds what must answer under any load.
    fn watched(&self, others: axum::Router) -> axum::Router {
        let (store, closing) = (self.engine.store(), &self.closing);
        let health = Health::new(store.clone(), closing.clone());
        let scrape = Scrape::new(store.clone(), closing.clone());
        Routes::from(others)
            .add_service(HealthServer::new(health.clone()))
            .into_axum_router()
            .route("/healthz", get(async || "ok\n"))
            .route("/readyz", get(move || health.clone().over_http()))
            .route("/metrics", get(move || scrape.clone().answer()))
    }

    /// Everything for a public port: `Orchestration`, health, reflection and Heat's API.
    pub fn routes(&self) -> Routes {
        const VALID: &str = "descriptors that were compiled into the binary are valid";
        let reflection = || {
            Builder::configure()
                .register_encoded_file_descriptor_set(settle_proto::FILE_DESCRIPTOR_SET)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
                .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
        };
        let door = Door {
            engine: self.engine.clone(),
            settings: self.settings.clone(),
            closing: self.closing.clone(),
            changes: self.changes.clone(),
            signals: self.signals.clone(),
        };
        let gate = self.gate();
        let rest = move |request: Request| door.clone().answer(request);
        let load = self.load.clone();
        let site = SiteCheck { engine: self.engine.clone(), settings: self.settings.clone() };
        let doors = Routes::new(self.service())
            .add_service(reflection().build_v1().expect(VALID))
            .add_service(reflection().build_v1alpha().expect(VALID))
            .into_axum_router()
            .route_layer(from_fn(move |request, next| gate.clone().screen(request, next)))
            .fallback(rest.clone())
            .layer(from_fn(move |request, next| site.clone().screen(request, next)))
            .layer(from_fn(move |request, next| load.clone().admit(request, next)));
        self.watched(doors).method_not_allowed_fallback(rest).into()
    }

    /// Ends the streams, refuses new changes, and gives those that have begun a moment to end.
    pub async fn close(&self) {
        self.closing.cancel();
        self.changes.close();
        self.signals.close();
        _ = timeout(GRACE, futures::future::join(self.changes.wait(), self.signals.wait())).await;
    }

    fn service(&self) -> OrchestrationServer<Service> {
        self.gate().into_server()
    }

    fn gate(&self) -> Service {
        let Self { engine, settings, closing, changes, load, .. } = self;
        Service::new(
            engine.clone(),
            settings.clone(),
            closing.clone(),
            changes.clone(),
            load.clone(),
        )
    }
}
