//! Readiness, over gRPC and plain HTTP. A process is ready if it can reach its database.

use std::time::Duration;

use axum::http::StatusCode;
use futures::{StreamExt, stream, stream::BoxStream};
use settle_proto::v1::orchestration_server::SERVICE_NAME;
use settle_schema::Store;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};
use tonic_health::pb::{
    HealthCheckRequest, HealthCheckResponse, health_check_response::ServingStatus, health_server,
};

/// A probe should fail quickly, and not wait for a database connection.
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
const WATCH_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) struct Health {
    store: Store,
    shutdown: CancellationToken,
}

impl Health {
    pub(crate) fn new(store: Store, shutdown: CancellationToken) -> Self {
        Self { store, shutdown }
    }

    pub(crate) async fn over_http(self) -> (StatusCode, &'static str) {
        match self.status("").await {
            ServingStatus::Serving => (StatusCode::OK, "ok\n"),
            _ => (StatusCode::SERVICE_UNAVAILABLE, "unavailable\n"),
        }
    }

    async fn status(&self, service: &str) -> ServingStatus {
        if !["", SERVICE_NAME].contains(&service) {
            return ServingStatus::ServiceUnknown;
        }
        if self.shutdown.is_cancelled() {
            return ServingStatus::NotServing;
        }
        match timeout(PROBE_TIMEOUT, self.store.now()).await {
            Ok(Ok(_)) => return ServingStatus::Serving,
            Ok(Err(error)) => tracing::warn!(%error, "the health check failed"),
            Err(_) => tracing::warn!("the database did not answer the health check in time"),
        }
        ServingStatus::NotServing
    }

    /// The first status that differs from `last`, or `None` once the process is shutting down.
    async fn change(&self, service: &str, last: Option<ServingStatus>) -> Option<ServingStatus> {
        loop {
            let status = self.status(service).await;
            if Some(status) != last {
                return Some(status);
            }
            // A check that began before the shutdown may still say SERVING, so check once more.
            if self.shutdown.is_cancelled() && status != ServingStatus::Serving {
                return None;
            }
            self.shutdown.run_until_cancelled(sleep(WATCH_INTERVAL)).await;
        }
    }
}

#[tonic::async_trait]
impl health_server::Health for Health {
    type WatchStream = BoxStream<'static, Result<HealthCheckResponse, Status>>;

    async fn check(
        &self,
        request: Request<HealthCheckRequest>,
    ) -> Result<Response<HealthCheckResponse>, Status> {
        match self.status(&request.get_ref().service).await {
            ServingStatus::ServiceUnknown => Err(Status::not_found("no such service")),
            status => Ok(Response::new(HealthCheckResponse { status: status.into() })),
        }
    }

    async fn watch(
        &self,
        request: Request<HealthCheckRequest>,
    ) -> Result<Response<Self::WatchStream>, Status> {
        let start = (self.clone(), request.into_inner().service, None);
        let changes = stream::unfold(start, |(health, service, last)| async move {
            let status = health.change(&service, last).await?;
            let response = HealthCheckResponse { status: status.into() };
            Some((Ok(response), (health, service, Some(status))))
        });
        Ok(Response::new(changes.boxed()))
    }
}
