//! What one port serves, and how it stops.

use axum::routing::get;
use settle_converge::Engine;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tonic::service::Routes;
use tonic_health::pb::health_server::HealthServer;
use tonic_reflection::server::Builder;

use crate::{grpc::Service, health::Health};

/// The front doors of one process.
pub struct Api {
    engine: Engine,
    closing: CancellationToken,
    changes: TaskTracker,
}

impl Api {
    /// Opens the doors to this engine.
    pub fn new(engine: Engine) -> Self {
        Self { engine, closing: CancellationToken::new(), changes: TaskTracker::new() }
    }

    /// The `Orchestration` service alone. A client in the same process can call it with no socket.
    pub fn orchestration(&self) -> Routes {
        let service = Service::new(self.engine.clone(), self.closing.clone(), self.changes.clone());
        Routes::new(service.into_server())
    }

    /// Everything for a port: `Orchestration`, gRPC health and reflection, and `/healthz`.
    pub fn routes(&self) -> Routes {
        const VALID: &str = "descriptors that were compiled into the binary are valid";
        let reflection = || {
            Builder::configure()
                .register_encoded_file_descriptor_set(settle_proto::FILE_DESCRIPTOR_SET)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
                .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
        };
        let health = Health::new(self.engine.store().clone(), self.closing.clone());
        self.orchestration()
            .add_service(HealthServer::new(health.clone()))
            .add_service(reflection().build_v1().expect(VALID))
            .add_service(reflection().build_v1alpha().expect(VALID))
            .into_axum_router()
            .route("/healthz", get(move || health.clone().over_http()))
            .into()
    }

    /// Ends the streams, refuses new changes, and waits for the changes that have begun.
    pub async fn close(&self) {
        self.closing.cancel();
        self.changes.close();
        self.changes.wait().await;
    }
}
