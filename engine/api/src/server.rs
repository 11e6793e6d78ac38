//! The routes of one port.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{StatusCode, header::CONTENT_TYPE},
    middleware::{Next, from_fn_with_state},
    response::Response,
    routing::get,
};
use settle_converge::Engine;
use settle_schema::{Store, memory::Budget};
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;
use tonic_health::pb::health_server::HealthServer;
use tonic_reflection::server::Builder;

use crate::{
    grpc,
    health::Health,
    prometheus::Exporter,
    request::{ApiSettings, RequestLayer},
    rest,
};

/// The APIs of one process.
pub struct Api {
    layer: Arc<RequestLayer>,
    store: Store,
    memory: Budget,
    hides_metrics: bool,
    shutdown: CancellationToken,
}

impl Api {
    /// Serves this engine, with the default settings.
    pub fn new(engine: Engine) -> Self {
        Self::with_settings(engine, ApiSettings::default())
    }

    /// Serves this engine.
    pub fn with_settings(engine: Engine, settings: ApiSettings) -> Self {
        let (store, shutdown) = (engine.store().clone(), CancellationToken::new());
        let memory = engine.memory().clone();
        Self {
            hides_metrics: settings.hides_metrics,
            layer: RequestLayer::new(engine, settings, shutdown.clone()),
            store,
            memory,
            shutdown,
        }
    }

    /// The `Orchestration` service alone. A client in the same process can call it with no socket.
    pub fn orchestration(&self) -> Routes {
        Routes::new(grpc::server(self.layer.clone()))
    }

    /// Health and metrics alone: for the port of a process that is only a worker.
    pub fn health(&self) -> Routes {
        // tonic's own answer is an HTTP 200, which a probe with a wrong path takes for health.
        // gRPC clients read a 404 as UNIMPLEMENTED.
        self.with_probes(axum::Router::new().fallback(async || StatusCode::NOT_FOUND)).into()
    }

    /// The metrics alone, for a port of their own.
    pub fn metrics(&self) -> Routes {
        self.with_metrics(axum::Router::new().fallback(async || StatusCode::NOT_FOUND)).into()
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
        let layer = self.layer.clone();
        let fallback = async move |request: Request| match is_grpc(&request) {
            true => tonic::Status::unimplemented("no such service").into_http(),
            false => rest::answer(layer, request).await,
        };
        let apis = self
            .orchestration()
            .add_service(reflection().build_v1().expect(VALID))
            .add_service(reflection().build_v1alpha().expect(VALID))
            .into_axum_router()
            .route_layer(from_fn_with_state(self.layer.clone(), grpc::check_token))
            .fallback(fallback.clone())
            .layer(from_fn_with_state(self.layer.clone(), admit));
        self.with_probes(apis).method_not_allowed_fallback(fallback).into()
    }

    /// Ends the streams, refuses new changes, and gives those that have begun a moment to end.
    pub async fn close(&self) {
        self.shutdown.cancel();
        self.layer.drain().await;
    }

    /// Adds health and metrics. They are outside admission control, so they answer under any load.
    fn with_probes(&self, others: axum::Router) -> axum::Router {
        let health = Health::new(self.store.clone(), self.shutdown.clone());
        let probes = Routes::from(others)
            .add_service(HealthServer::new(health.clone()))
            .into_axum_router()
            .route("/healthz", get(async || "ok\n"))
            .route("/readyz", get(move || health.clone().over_http()));
        if self.hides_metrics { probes } else { self.with_metrics(probes) }
    }

    fn with_metrics(&self, others: axum::Router) -> axum::Router {
        let exporter =
            Exporter::new(self.store.clone(), self.memory.clone(), self.shutdown.clone());
        others.route("/metrics", get(move || exporter.clone().scrape()))
    }
}

async fn admit(State(layer): State<Arc<RequestLayer>>, request: Request, next: Next) -> Response {
    let refuse = if is_grpc(&request) { grpc::refuse } else { rest::refuse };
    layer.admit(request, next).await.unwrap_or_else(refuse)
}

fn is_grpc(request: &Request) -> bool {
    let kind = request.headers().get(CONTENT_TYPE);
    kind.is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc"))
}
